"""Time an exact Gibbs sweep on the Brown corpus beside the authors' Java code.

The settings are context features, K = 45 and one thread. Each program runs as a process with few
and with many sweeps. The difference excludes start-up, and includes the hyperparameter updates.
"""

import argparse
import tempfile
from pathlib import Path

from corpora import get_corpora_directory, load_corpus
from harness import BMMM_COMMAND, measure_process, print_header, print_row


def write_conll(path: Path) -> Path:
    """Write the Brown corpus to `path` in the nine columns that the Java code reads."""
    corpus, _ = load_corpus("brown")
    with open(path, "w", encoding="utf-8") as file:
        for words, tags in zip(corpus, corpus.tags, strict=True):
            for number, (word, tag) in enumerate(zip(words, tags, strict=True), 1):
                print(number, word, "_", tag, tag, tag, "_", 0, "_", sep="\t", file=file)
            print(file=file)
    return path


def measure_sweep(command: tuple, min_sweeps: int, max_sweeps: int) -> tuple[float, float]:
    """Return the ms per sweep and peak MB of a `command` that ends with its option for sweeps."""
    short_run = measure_process(*command, min_sweeps)
    long_run = measure_process(*command, max_sweeps)
    milliseconds = 1000 * (long_run.seconds - short_run.seconds) / (max_sweeps - min_sweeps)
    return milliseconds, long_run.megabytes


def main() -> None:
    """Print the time per sweep of each program."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--java", metavar="CLASSPATH", help="of christos-c/bmmm and its libraries")
    classpath = parser.parse_args().java
    print_header("program", "ms a sweep", "peak MB", "times slower")
    with tempfile.TemporaryDirectory() as directory:
        output_path = Path(directory, "output")
        command = *BMMM_COMMAND, "fit", get_corpora_directory() / "brown.tsv.gz", "-o", output_path
        command += "-k", 45, "--method", "paper", "--features", "context", "--jobs", 1, "--sweeps"
        measure_process(*command, 1)  # Compile the kernels.
        milliseconds, megabytes = measure_sweep(command, 10, 2_000)
        print_row("bmmm", f"{milliseconds:.2f}", f"{megabytes:.0f}", 1)
        if classpath:
            command = "java", "-cp", classpath, "tagInducer.Inducer", "-out", output_path
            command += "-in", write_conll(Path(directory, "brown.conll")), "-classes", 45, "-iters"
            java_milliseconds, megabytes = measure_sweep(command, 5, 20)
            ratio = java_milliseconds / milliseconds
            print_row("Java", f"{java_milliseconds:.0f}", f"{megabytes:.0f}", f"{ratio:.0f}")


if __name__ == "__main__":
    main()
