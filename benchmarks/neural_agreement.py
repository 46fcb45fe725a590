"""Reproduce the MPoSM paper's analyses: learning of agreement, and tag mutual information.

    python benchmarks/neural_agreement.py --config linear --restarts 2
    python benchmarks/neural_agreement.py --information

The first restart of a fit equals a fit with restarts=1, so one fit gives both results.
"""

import argparse
from pathlib import Path

import numpy as np
from compare_models import parse_setting
from corpora import CORPORA, get_corpora_directory
from harness import print_header, print_row

import bmmm
from bmmm._util.arrays import Array
from bmmm.neural import Check, agreement_corpus, tag_mutual_information
from bmmm.neural.agreement import DATASET_NAMES, TAGS

CONTEXT_OFFSETS = ((-2, -1), (1, 2), (-2, -1, 1, 2))


def measure_accuracies(
    dataset_name: str, seed: int, arguments: argparse.Namespace
) -> tuple[float, float]:
    """Return the many-to-one of the first restart and of all restarts, both selected by loss."""
    corpus = agreement_corpus(dataset_name, arguments.sentences, seed)
    first_restart_accuracies: dict[Check, float] = {}

    def store_accuracy(check: Check, labels: Array) -> None:
        if check.restart == 0:
            first_restart_accuracies[check] = bmmm.evaluate(labels, corpus.tags).many_to_one

    settings = {"pretraining_epochs": 1, "epochs": 1, **dict(arguments.set)}
    model = bmmm.neural.fit(
        corpus,
        n_classes=len(TAGS),
        seed=seed,
        config=arguments.config,
        restarts=arguments.restarts,
        on_check=store_accuracy,
        **settings,
    )
    best_check = min(first_restart_accuracies, key=lambda check: check.loss)
    final_accuracy = bmmm.evaluate(model.label_tokens(corpus), corpus.tags).many_to_one
    return first_restart_accuracies[best_check], final_accuracy


def print_agreement_table(arguments: argparse.Namespace) -> None:
    """Print the number of runs with perfect accuracy on each synthetic dataset."""
    print_header("set", "single runs", f"{arguments.restarts} restarts, chosen by loss")
    for name in arguments.sets:
        results = [measure_accuracies(name, seed, arguments) for seed in range(arguments.runs)]
        summaries = [
            f"{(column == 1).sum()} of {len(column)} perfect, mean {100 * column.mean():.1f}"
            for column in np.array(results).T
        ]
        print_row(name, *summaries)


def print_information_table(paths: list[Path], tag_column: int) -> None:
    """Print the paper's Table 7 for the tags in `tag_column` of each of `paths`."""
    print_header("corpus", *CONTEXT_OFFSETS)
    for path in paths:
        tags = bmmm.read_corpus(path, tag_column=tag_column).tags
        values = [
            tag_mutual_information(tags, offsets, unit="nats", within_sentences=True)
            for offsets in CONTEXT_OFFSETS
        ]
        print_row(path.name.split(".")[0], *(f"{value:.3f}" for value in values))


def main() -> None:
    """Print the table that the command line selects."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sets", nargs="+", default=DATASET_NAMES, choices=DATASET_NAMES)
    parser.add_argument("--sentences", type=int, default=40_000, help="the size of each set")
    parser.add_argument("--config", default="linear")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--restarts", type=int, default=2)
    parser.add_argument("--set", type=parse_setting, nargs="+", default=[], help="name=value")
    parser.add_argument(
        "--information",
        nargs="*",
        type=Path,
        metavar="CORPUS",
        help="print Table 7 instead, by default for the udt corpora",
    )
    parser.add_argument("--tag-column", type=int, default=5, help="for --information")
    arguments = parser.parse_args()
    if arguments.information is None:
        print_agreement_table(arguments)
    else:
        paths = arguments.information or [
            get_corpora_directory() / CORPORA[name][0] for name in CORPORA if name.startswith("udt")
        ]
        print_information_table(paths, arguments.tag_column)


if __name__ == "__main__":
    main()
