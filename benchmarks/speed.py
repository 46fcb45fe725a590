"""Time whole processes on the Brown corpus beside the peers, and small fits in Python."""

import argparse
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median

from corpora import CORPORA, load_corpus
from harness import BMMM_COMMAND, measure_best_time, measure_process, print_header, print_row
from peer_clusterers import add_peer_options, get_peer_binaries, run_peer, write_plain_text

import bmmm

MAX_SMALL_CORPUS_TOKENS = 125_000
PAPER_CLASS_COUNT = 45
TABLE_NAMES = ("peers", "paper", "small", "other")
PROCESS_COLUMNS = ("K", "program", "median seconds", "range", "times slower", "target")
# How many times slower than bmmm a program should be, by program and K.
TARGET_RATIOS = frozendict({("ClusterCat", 45): 6, ("ClusterCat", 256): 10, ("baseline", 45): 1.5})


def _print_durations(n_classes: int, durations: dict[str, list[float]]) -> None:
    """Print the `durations` of each program, and their ratio to those of "bmmm"."""
    for program, seconds in durations.items():
        spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
        ratio = median(seconds) / median(durations["bmmm"])
        target = TARGET_RATIOS.get((program, n_classes), "")
        print_row(n_classes, program, f"{median(seconds):.2f}", spread, f"{ratio:.2f}", target)


def _measure_fit(python: str, text_path: Path, n_classes: int, *options: object) -> float:
    """Return the seconds that the bmmm of the interpreter `python` takes to fit `text_path`."""
    model_path = text_path.with_name("model")
    model_path.unlink(missing_ok=True)
    arguments = "fit", text_path, "--jobs", 2, "-k", n_classes, "-o", model_path, *options
    return measure_process(python, "-P", "-m", "bmmm", *arguments).seconds


def print_peer_table(
    text_path: Path, class_counts: list[int], n_runs: int, peer_binaries: dict[str, str]
) -> None:
    """Print process times for each of `class_counts`. Peers other than ClusterCat run once."""
    print_header(*PROCESS_COLUMNS)
    _measure_fit(sys.executable, text_path, class_counts[0])  # This compiles the kernels.
    for n_classes in class_counts:
        # The runs are interleaved, so that variation in machine load affects all programs.
        durations: dict[str, list[float]] = defaultdict(list)
        for run_index in range(n_runs):
            durations["bmmm"].append(_measure_fit(sys.executable, text_path, n_classes))
            for peer, binary in peer_binaries.items():
                if peer == "ClusterCat" or run_index == 0:
                    _, cost = run_peer(peer, binary, text_path, n_classes)
                    durations[peer].append(cost.seconds)
        _print_durations(n_classes, durations)


def print_paper_table(text_path: Path, n_runs: int, baseline_python: str | None) -> None:
    """Print process times of the method "paper", beside the bmmm of `baseline_python` if any."""
    print_header(*PROCESS_COLUMNS)
    interpreters = {"bmmm": sys.executable}
    if baseline_python:
        interpreters["baseline"] = baseline_python
    arguments = text_path, PAPER_CLASS_COUNT, "--method", "paper"
    for python in interpreters.values():  # This compiles the kernels.
        _measure_fit(python, *arguments, "--sweeps", 1, "--features", "context")
    durations: dict[str, list[float]] = defaultdict(list)
    for _ in range(n_runs):
        for program, python in interpreters.items():
            durations[program].append(_measure_fit(python, *arguments))
    _print_durations(PAPER_CLASS_COUNT, durations)


def print_small_fit_table(n_runs: int) -> None:
    """Print the best of `n_runs` times to fit each small corpus from token lists."""
    print_header("corpus", "tokens", "types", "`bmmm.fit`, seconds")
    for name in CORPORA:
        corpus, n_classes = load_corpus(name)
        if corpus.n_tokens < MAX_SMALL_CORPUS_TOKENS:
            seconds = measure_best_time(n_runs, partial(bmmm.fit, list(corpus), n_classes))
            print_row(name, f"{corpus.n_tokens:,}", f"{len(corpus.words):,}", f"{seconds:.2f}")


def print_brown_table() -> None:
    """Print the times of feature extraction and the report."""
    corpus, _ = load_corpus("brown")
    print_header("Brown corpus", "seconds")
    seconds = measure_best_time(1, partial(bmmm.features.extract, corpus[:]))
    print_row("`extract`: context, affixes, orthography", f"{seconds:.2f}")
    with tempfile.TemporaryDirectory() as directory:
        model_path = Path(directory, "model")
        report_path = Path(directory, "report.html")
        bmmm.fit(corpus, 45).save(model_path)
        arguments = "report", model_path, *corpus.sources, "-o", report_path
        seconds = measure_process(*BMMM_COMMAND, *arguments).seconds
        megabytes = report_path.stat().st_size / 1e6
        print_row(f"`bmmm report` with gold tags, K = 45 ({megabytes:.1f} MB)", f"{seconds:.1f}")


def main() -> None:
    """Print the selected tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLE_NAMES, default=TABLE_NAMES)
    parser.add_argument("-k", "--classes", type=int, nargs="+", default=[45, 256])
    parser.add_argument("--runs", type=int, default=5, help="of each process; small fits get 3")
    parser.add_argument("--baseline", metavar="PYTHON", help="an interpreter with another bmmm")
    add_peer_options(parser)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        text_path = write_plain_text(load_corpus("brown")[0], Path(directory, "brown.txt"))
        if "peers" in arguments.tables:
            peer_binaries = get_peer_binaries(arguments)
            print_peer_table(text_path, arguments.classes, arguments.runs, peer_binaries)
        if "paper" in arguments.tables:
            print_paper_table(text_path, arguments.runs, arguments.baseline)
    if "small" in arguments.tables:
        print_small_fit_table(min(arguments.runs, 3))
    if "other" in arguments.tables:
        print_brown_table()


if __name__ == "__main__":
    main()
