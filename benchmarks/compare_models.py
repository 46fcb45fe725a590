"""Compare the accuracy, time and memory of BMMM and MPoSM on tagged corpora.

    python benchmarks/compare_models.py sv.conllu --models bmmm default paper --seeds 3

The default corpora are the four udt files in the directory BMMM_CORPORA. Each fit runs in a new
process, to isolate its peak memory. Only the last column uses gold tags for model selection.
"""

import argparse
import ast
import resource
import time
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from typing import Any

from corpora import get_corpora_directory
from harness import print_header, print_row

import bmmm
from bmmm._util.arrays import Array

METRIC_NAMES = (
    "many-to-one",
    "V-measure",
    "seconds",
    "CPU seconds",
    "peak MB",
    "many-to-one, epoch chosen by accuracy",
)


def measure_fit(
    path: Path, model_name: str, seed: int, arguments: argparse.Namespace
) -> list[float]:
    """Fit `model_name` to the corpus at `path`, and return a value for each of `METRIC_NAMES`."""
    corpus = bmmm.read_corpus(path, tag_column=arguments.tag_column)
    if corpus.tags is None:
        raise SystemExit(f"{path} has no gold tags")
    check_accuracies: list[float] = []

    def store_accuracy(_check: object, labels: Array) -> None:
        check_accuracies.append(bmmm.evaluate(labels, corpus.tags).many_to_one)

    n_classes = arguments.classes or len(corpus.tags.words)
    options: dict[str, Any] = {"n_classes": n_classes, "seed": seed, "progress": False}
    if model_name == "bmmm":
        fit = bmmm.fit
    else:
        fit = bmmm.neural.fit
        options |= dict(arguments.set, config=model_name, on_check=store_accuracy)

    wall_start = time.perf_counter()
    cpu_start = time.process_time()
    model = fit(corpus, **options)
    wall_seconds = time.perf_counter() - wall_start
    cpu_seconds = time.process_time() - cpu_start

    scores = bmmm.evaluate(model.label_tokens(corpus), corpus.tags)
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux reports kB.
    oracle_accuracy = max([scores.many_to_one, *check_accuracies])
    return [
        100 * scores.many_to_one,
        100 * scores.v_measure,
        wall_seconds,
        cpu_seconds,
        peak_megabytes,
        100 * oracle_accuracy,
    ]


def parse_setting(text: str) -> tuple[str, object]:
    """Parse "name=value". The value is a Python literal, or otherwise a string."""
    name, _, value = text.partition("=")
    try:
        return name, ast.literal_eval(value)
    except ValueError, SyntaxError:
        return name, value


def print_metrics(labels: Iterable[object], metrics: Iterable[float]) -> None:
    """Print a table row of `labels`, then `metrics`."""
    print_row(*labels, *(f"{metric:.2f}" for metric in metrics))


def main() -> None:
    """Print a row for each model, corpus and seed, and each model's means."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", nargs="*", type=Path)
    parser.add_argument(
        "--models", nargs="+", default=["bmmm", "default"], help="bmmm, or MPoSM configurations"
    )
    parser.add_argument("--seeds", type=int, default=1, help="the number of seeds, from 0")
    parser.add_argument("--classes", type=int, help="by default, the number of gold tags")
    parser.add_argument("--tag-column", type=int)
    parser.add_argument(
        "--set", type=parse_setting, nargs="+", default=[], help="name=value for bmmm.neural.fit"
    )
    arguments = parser.parse_args()
    paths = arguments.corpora or sorted(get_corpora_directory().glob("udt-*"))

    print_header("model", "corpus", "seed", *METRIC_NAMES)
    for model_name in arguments.models:
        results = []
        for path, seed in product(paths, range(arguments.seeds)):
            with ProcessPoolExecutor(1, get_context("spawn")) as executor:
                metrics = executor.submit(measure_fit, path, model_name, seed, arguments).result()
            results.append(metrics)
            print_metrics((model_name, path.name.split(".")[0], seed), metrics)
        print_metrics((model_name, "mean", ""), map(fmean, zip(*results, strict=True)))


if __name__ == "__main__":
    main()
