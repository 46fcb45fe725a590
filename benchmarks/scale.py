"""Time `bmmm fit` processes on synthetic text of increasing size, optionally beside ClusterCat."""

import argparse
import tempfile
from collections.abc import Mapping
from itertools import product
from pathlib import Path

import numpy as np
from harness import (
    BMMM_COMMAND,
    ProcessCost,
    format_scores,
    measure_process,
    print_header,
    print_row,
)
from peer_clusterers import add_peer_options, encode_peer_classes, run_peer
from scipy import sparse
from synthetic_text import get_synthetic_text, read_class_table

import bmmm

type Classes = Mapping[str, object]


def run_bmmm(
    text_path: Path, n_classes: int, min_count: int, jobs: int
) -> tuple[Classes, ProcessCost]:
    """Run `bmmm fit` with these options, and return each word's class and the process's cost."""
    with tempfile.TemporaryDirectory() as directory:
        model_path = Path(directory, "model.bmmm")
        options = "-k", n_classes, "--min-count", min_count, "--jobs", jobs, "-o", model_path
        cost = measure_process(*BMMM_COMMAND, "fit", text_path, *options)
        return bmmm.load(model_path).classes, cost


def format_result(classes: Classes, cost: ProcessCost, text_path: Path) -> tuple[str, str, str]:
    """Format the time, the memory, and the scores of `classes` against the planted classes."""
    if not classes:
        return f"stopped at {cost.seconds:.0f}", "", ""
    words, planted_labels, counts = zip(*read_class_table(text_path), strict=True)
    coordinates = encode_peer_classes(classes, words), np.array(planted_labels)
    scores = bmmm.Scores.from_table(sparse.coo_array((np.array(counts), coordinates)).tocsr())
    percentages = 100 * scores.many_to_one, 100 * scores.v_measure
    return f"{cost.seconds:.1f}", f"{cost.megabytes:,.0f}", format_scores(percentages)


def main() -> None:
    """Print a row for each size, K and tool."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="the cache of synthetic texts")
    parser.add_argument("--tokens", type=int, nargs="+", default=[10_000_000, 100_000_000])
    parser.add_argument("-k", "--classes", type=int, nargs="+", default=[256, 800])
    parser.add_argument("--min-count", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=2)
    add_peer_options(parser, ["ClusterCat"])
    parser.add_argument(
        "--timeout-factor", type=float, help="stop ClusterCat at this multiple of bmmm's time"
    )
    arguments = parser.parse_args()
    print_header("tokens", "types", "bigrams", "K", "tool", "seconds", "peak MB", "M-1 / VM")
    for n_tokens, n_classes in product(arguments.tokens, arguments.classes):
        text_path = get_synthetic_text(arguments.directory, n_tokens, n_classes)
        settings = n_classes, arguments.min_count, arguments.jobs
        classes, cost = run_bmmm(text_path, *settings)
        counts = bmmm.count_corpus(text_path)
        sizes = f"{n_tokens:,}", f"{len(counts.words):,}", f"{counts.bigrams.nnz:,}", n_classes
        print_row(*sizes, "bmmm", *format_result(classes, cost, text_path))
        if arguments.clustercat:
            timeout = arguments.timeout_factor and arguments.timeout_factor * cost.seconds
            result = run_peer("ClusterCat", arguments.clustercat, text_path, *settings, timeout)
            print_row(*sizes, "ClusterCat", *format_result(*result, text_path))


if __name__ == "__main__":
    main()
