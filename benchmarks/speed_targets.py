"""Time the tasks that have a speed target, side by side with an earlier release and ClusterCat.

Each side fits its own models. A row is a whole process, unless its name says "in Python".
"""

import argparse
import math
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from corpora import get_corpora_directory, load_corpus, split_off_last_tenth
from harness import ProcessCost, measure_process, print_header, print_row
from peer_clusterers import add_peer_options, run_peer, write_plain_text
from read_speed import N_TESTAMENT_VERSES, RENDERERS, generate_verses
from synthetic_text import get_synthetic_text
from teaching_speed import write_dictionary
from universal import ENGLISH_FILE_NAME
from workload import Workload

import bmmm

N_TOKENS = 1_000_000
N_DICTIONARY_WORDS = 300_000
CLUSTERCAT_SPEEDUPS = frozendict({45: 6, 256: 10})  # By the number of classes.
NO_SLOWER = 1 / 1.1  # The speedup of a task that takes 10% longer.
# These scripts use only the public API of every release. Each prints a time in seconds.
READ_SCRIPT = """
import sys, time, bmmm
durations = []
for _ in range(5):
    start = time.perf_counter()
    bmmm.read_corpus(sys.argv[1])
    durations.append(time.perf_counter() - start)
print(min(durations))
"""
SENTENCE_SCRIPT = """
import sys, time, bmmm
model = bmmm.load(sys.argv[1])
vocabulary = set(model.words)
sentences = [words for words in bmmm.read_corpus(sys.argv[2]) if not vocabulary.issuperset(words)]
model.tag(sentences[:1])
start = time.perf_counter()
for sentence in sentences[:500]:
    model.tag([sentence])
print((time.perf_counter() - start) / len(sentences[:500]))
"""


class Inputs(Workload):
    """The input files, with `scale` times their usual sizes. See `Workload`."""

    def __init__(self, cache_directory: Path, directory: Path, scale: float) -> None:
        super().__init__(get_synthetic_text(cache_directory, int(scale * N_TOKENS)), directory)
        self.scale = scale

    @cached_property
    def brown_path(self) -> Path:
        """The Brown corpus as plain text."""
        return write_plain_text(load_corpus("brown")[0], self.directory / "brown.txt")

    @cached_property
    def brown_split_paths(self) -> list[Path]:
        """The first nine tenths of the Brown corpus, and the last."""
        parts = split_off_last_tenth(load_corpus("brown")[0])
        return [write_plain_text(part, self.directory / f"brown{len(part)}.txt") for part in parts]

    @cached_property
    def treebank_path(self) -> Path:
        """The English Web Treebank."""
        return get_corpora_directory() / "ewt.conllu.gz"

    @cached_property
    def english_dictionary_path(self) -> Path:
        """A word list of the treebank's words and their compounds."""
        path = self.directory / "english.tsv"
        n_words = int(self.scale * N_DICTIONARY_WORDS)
        write_dictionary(bmmm.read_corpus(self.treebank_path), n_words, path)
        return path

    @cached_property
    def toolbox_path(self) -> Path:
        """A Toolbox text of the size of a New Testament, without interlinear tiers."""
        verses = generate_verses(int(self.scale * N_TESTAMENT_VERSES))
        return self._write_text("toolbox.txt", RENDERERS["Toolbox"](verses))


class Release:
    """Runs the bmmm of the interpreter `python`, and keeps its models in `directory`."""

    def __init__(self, python: str, directory: Path) -> None:
        self.python = python
        self.directory = directory
        self._model_paths: dict[tuple, Path] = {}
        directory.mkdir()

    def measure_command(self, *arguments: object, suffix: str = ".bmmm") -> ProcessCost:
        """Return the cost of `bmmm` with these `arguments`, and a new output with `suffix`."""
        output_path = self.directory / f"out{suffix}"
        output_path.unlink(missing_ok=True)
        return measure_process(self.python, "-P", "-m", "bmmm", *arguments, "-o", output_path)

    def measure_script(self, script: str, *arguments: object) -> ProcessCost:
        """Return the time that `script` prints when it is run with `arguments`, and its memory."""
        output_path = self.directory / "seconds.txt"
        cost = measure_process(self.python, "-P", "-c", script, *arguments, output_path=output_path)
        return replace(cost, seconds=float(output_path.read_text()))

    def build_model(self, *arguments: object) -> Path:
        """Return the model that `bmmm` writes with these `arguments`. It runs only once."""
        if arguments not in self._model_paths:
            self.measure_command(*arguments)
            path = self.directory / f"model{len(self._model_paths)}.bmmm"
            self._model_paths[arguments] = (self.directory / "out.bmmm").rename(path)
        return self._model_paths[arguments]

    def fit_universal(self, text_path: Path) -> Path:
        """Return a universal model of `text_path`."""
        return self.build_model("fit", text_path, "--method", "universal")


class Target(NamedTuple):
    """A task and its limits.

    Attributes:
        name: The row's name.
        measure: Runs the task with a release.
        min_speedup: The required ratio of the other side's time to this release's.
        max_seconds: The limit of the time.
        max_megabytes: The limit of the peak memory.
        measure_peer: Runs the other side, if that is not the earlier release.
    """

    name: str
    measure: Callable[[Release], ProcessCost]
    min_speedup: float = 0
    max_seconds: float = math.inf
    max_megabytes: float = math.inf
    measure_peer: Callable[[], ProcessCost] | None = None

    def format_limits(self) -> str:
        """Return the limits as a table cell."""
        limits = {
            f"{self.min_speedup:.2g} times": self.min_speedup > 0,
            format_duration(self.max_seconds): self.max_seconds < math.inf,
            f"{self.max_megabytes:,.0f} MB": self.max_megabytes < math.inf,
        }
        return ", ".join(text for text, is_set in limits.items() if is_set)


def format_duration(seconds: float) -> str:
    """Format `seconds` with three digits and a unit."""
    return f"{1000 * seconds:.3g} ms" if seconds < 0.5 else f"{seconds:.3g} s"


def _iter_brown_targets(inputs: Inputs, clustercat: str | None) -> Iterator[Target]:
    def measure_fit(n_classes: int, method: str, release: Release) -> ProcessCost:
        options = "-k", n_classes, "--method", method, "--jobs", 2
        return release.measure_command("fit", inputs.brown_path, *options)

    for n_classes, speedup in CLUSTERCAT_SPEEDUPS.items() if clustercat else ():
        yield Target(
            f"default fit of the Brown corpus, K = {n_classes}, against ClusterCat",
            partial(measure_fit, n_classes, "bootstrap"),
            speedup,
            measure_peer=lambda k=n_classes: run_peer(
                "ClusterCat", clustercat, inputs.brown_path, k
            )[1],
        )
    yield Target("`paper` fit of the Brown corpus, K = 45", partial(measure_fit, 45, "paper"), 1.5)

    def measure_sentences(release: Release) -> ProcessCost:
        training_path, test_path = inputs.brown_split_paths
        model_path = release.fit_universal(training_path)
        return release.measure_script(SENTENCE_SCRIPT, model_path, test_path)

    name = "one Brown sentence with new words, `universal`, in Python"
    yield Target(name, measure_sentences, max_seconds=1e-3)


def _measure_translated_fit(
    text_path: Path, translation_path: Path, release: Release
) -> ProcessCost:
    options = "--method", "universal", "--translation", translation_path
    return release.measure_command("fit", text_path, *options)


def _iter_universal_targets(inputs: Inputs) -> Iterator[Target]:
    text_path = inputs.text_path

    def measure_export(suffix: str, release: Release) -> ProcessCost:
        model_path = release.fit_universal(text_path)
        return release.measure_command("export", model_path, text_path, suffix=suffix)

    def measure_tagging(release: Release) -> ProcessCost:
        model_path = release.fit_universal(text_path)
        taught_path = release.build_model("teach", model_path, inputs.labeled_sentences_path)
        return release.measure_command("tag", taught_path, text_path, suffix=".tsv")

    def measure_dictionary(release: Release) -> ProcessCost:
        model_path = release.fit_universal(inputs.treebank_path)
        return release.measure_command("teach", model_path, inputs.english_dictionary_path)

    yield Target("word list as xlsx", partial(measure_export, ".xlsx"), 3)
    yield Target("word list as CSV", partial(measure_export, ".csv"), 3)
    yield Target("tagging in context", measure_tagging, 2)
    yield Target(
        "`universal` with a translation",
        lambda release: _measure_translated_fit(text_path, inputs.translation_path, release),
        2,
    )
    yield Target("a dictionary of 300,000 words", measure_dictionary, 5, max_megabytes=1_000)


def _create_read_target(name: str, get_path: Callable[[], Path], speedup: float) -> Target:
    return Target(
        f"read {name}, in Python",
        lambda release: release.measure_script(READ_SCRIPT, get_path()),
        speedup,
    )


def list_targets(inputs: Inputs, clustercat: str | None, texts: Path | None) -> list[Target]:
    """Return the targets. Some need the `clustercat` binary, or the directory of real `texts`."""
    targets = [
        *_iter_brown_targets(inputs, clustercat),
        *_iter_universal_targets(inputs),
        _create_read_target("CoNLL-U", lambda: inputs.conllu_path, NO_SLOWER),
        _create_read_target("plain Toolbox", lambda: inputs.toolbox_path, NO_SLOWER),
    ]
    if texts:
        paths = texts / "swahili-nt.xml.gz", texts / ENGLISH_FILE_NAME
        targets += (
            _create_read_target("FLEx (Vatlongos)", lambda: texts / "vatlongos.flextext.gz", 2),
            Target("a New Testament with its English", partial(_measure_translated_fit, *paths), 1),
        )
    return targets


def print_comparison(target: Target, baseline: Release, current: Release, n_runs: int) -> None:
    """Print the best of `n_runs` alternating runs of `target` by each side."""
    measure_other = target.measure_peer or partial(target.measure, baseline)
    runs = [(measure_other(), target.measure(current)) for _ in range(n_runs)]
    other, cost = (min(costs, key=attrgetter("seconds")) for costs in zip(*runs, strict=True))
    speedup = other.seconds / cost.seconds
    is_met = (
        speedup >= target.min_speedup
        and cost.seconds < target.max_seconds
        and cost.megabytes < target.max_megabytes
    )
    print_row(
        target.name,
        *map(format_duration, (other.seconds, cost.seconds)),
        f"{cost.megabytes:,.0f}",
        f"{speedup:.2f}",
        target.format_limits(),
        "yes" if is_met else "**no**",
    )


def main() -> None:
    """Print the rows that the command line selects."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="the cache of synthetic texts")
    parser.add_argument("baseline", help="a Python interpreter that has the earlier release")
    parser.add_argument("--texts", type=Path, help="the directory of New Testaments and FLEx texts")
    parser.add_argument("--rows", default="", metavar="REGEX", help="only rows whose names match")
    parser.add_argument("--runs", type=int, default=3, help="of each side")
    parser.add_argument("--scale", type=float, default=1, help="of the synthetic inputs' sizes")
    add_peer_options(parser, ["ClusterCat"])
    arguments = parser.parse_args()
    print_header("task", "baseline", "now", "peak MB", "times as fast", "target", "met")
    with tempfile.TemporaryDirectory() as directory:
        inputs = Inputs(arguments.directory, Path(directory), arguments.scale)
        baseline = Release(arguments.baseline, Path(directory, "baseline"))
        current = Release(sys.executable, Path(directory, "current"))
        for target in list_targets(inputs, arguments.clustercat, arguments.texts):
            if re.search(arguments.rows, target.name):
                print_comparison(target, baseline, current, arguments.runs)


if __name__ == "__main__":
    main()
