"""Measure time, memory and accuracy, and print Markdown tables."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

import bmmm
from bmmm._util.arrays import Array

BMMM_COMMAND = (sys.executable, "-m", "bmmm")
# A child's peak memory starts at its parent's, so this small process is the parent.
_MEASURE_SCRIPT = """
import resource, subprocess, sys, time
timeout = float(sys.argv[1]) or None
start = time.perf_counter()
try:
    subprocess.run(sys.argv[3:], stdout=open(sys.argv[2], "wb"), check=True, timeout=timeout)
except subprocess.TimeoutExpired:
    pass
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)
"""


@dataclass(frozen=True)
class ProcessCost:
    """The wall time, the peak resident memory and the CPU time of a process."""

    seconds: float
    megabytes: float
    cpu_seconds: float


def measure_process(
    *command: object, timeout: float | None = None, output_path: object = os.devnull
) -> ProcessCost:
    """Run a command on Linux and return its cost, or exit if it fails.

    Args:
        *command: The program and its arguments.
        timeout: The seconds after which the process is killed.
        output_path: The file that receives its standard output.
    """
    arguments = map(str, (timeout or 0, output_path, *command))
    result = subprocess.run(
        [sys.executable, "-c", _MEASURE_SCRIPT, *arguments], capture_output=True, text=True
    )
    if result.returncode:
        sys.exit(f"{command} failed: {result.stderr[-2000:]}")
    return ProcessCost(*map(float, result.stdout.split()))


def measure_best_time(
    n_runs: int, function: Callable[[], object], clock: Callable[[], float] = time.perf_counter
) -> float:
    """Return the shortest time by `clock`, in seconds, of `n_runs` calls of `function`."""
    durations = []
    for _ in range(n_runs):
        start = clock()
        function()
        durations.append(clock() - start)
    return min(durations)


def compute_percent_scores(token_labels: Array, corpus: bmmm.Corpus) -> Array:
    """Return the many-to-one accuracy and V-measure of `token_labels` on `corpus`, in percent."""
    scores = bmmm.evaluate(token_labels, corpus.tags)
    return 100 * np.array([scores.many_to_one, scores.v_measure])


def score_model(model: bmmm.Model, corpus: bmmm.Corpus) -> Array:
    """Return `compute_percent_scores` for the labels that `model` gives to `corpus`."""
    return compute_percent_scores(model.label_tokens(corpus), corpus)


def fit_and_score(corpus: bmmm.Corpus, n_classes: int, n_seeds: int, **options: object) -> Array:
    """Fit `corpus` with seeds from 0 and these `options`. Return scores of shape (n_seeds, 2)."""
    models = (bmmm.fit(corpus, n_classes, seed=seed, **options) for seed in range(n_seeds))
    return np.array([score_model(model, corpus) for model in models])


def format_numbers(values: Iterable[float]) -> list[str]:
    """Format each of `values` with one decimal."""
    return [f"{value:.1f}" for value in values]


def format_scores(scores: Iterable[float]) -> str:
    """Format `scores` as one cell, such as "82.4 / 67.1"."""
    return " / ".join(format_numbers(scores))


def print_header(*cells: object) -> None:
    """Start a Markdown table with these header `cells`."""
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def print_row(*cells: object) -> None:
    """Print `cells` as a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)
