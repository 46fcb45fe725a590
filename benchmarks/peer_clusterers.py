"""Run other word clustering programs, whose binaries the user supplies."""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain, product
from pathlib import Path

import numpy as np
from harness import ProcessCost, measure_process

import bmmm
from bmmm._util.arrays import Array

PEER_BINARIES = {
    "ClusterCat": "the binary of jonsafari/clustercat",
    "Brown": "the wcluster binary of percyliang/brown-cluster",
    "Clark": "cluster_neyessenmorph of ninjin/clark_pos_induction",
}
# The settings in its README, and the class prior that is its frequency model. Words with at most
# five tokens share a class, which scores better than clustering them.
CLARK_OPTIONS = ("-s", 5, "-m", 5, "-i", 10, "-p", 1)


def add_peer_options(parser: argparse.ArgumentParser, names: Iterable[str] = PEER_BINARIES) -> None:
    """Add to `parser` an option for the binary of each peer in `names`."""
    for name in names:
        parser.add_argument(f"--{name.lower()}", help=PEER_BINARIES[name])


def get_peer_binaries(arguments: argparse.Namespace) -> dict[str, str]:
    """Return the binaries that the parsed `arguments` name, by peer."""
    binaries = {name: getattr(arguments, name.lower(), None) for name in PEER_BINARIES}
    return {name: binary for name, binary in binaries.items() if binary}


def run_peer(
    name: str,
    binary: str,
    text_path: Path,
    n_classes: int,
    min_count: int = 1,
    n_threads: int = 2,
    timeout: float | None = None,
) -> tuple[dict[str, str], ProcessCost]:
    """Cluster a text with a peer.

    Args:
        name: A key of `PEER_BINARIES`.
        binary: The path of the peer's program.
        text_path: A file from `write_plain_text`.
        n_classes: The number of classes.
        min_count: The minimum word frequency. Clark's program has its own.
        n_threads: The number of threads. Clark's program has one.
        timeout: The seconds after which the peer is killed.

    Returns:
        Each word's class, which is empty after a timeout, and the cost of the process.
    """
    with tempfile.TemporaryDirectory() as directory:
        table_path = Path(directory, "paths")
        if name == "Clark":
            tokens_path = Path(directory, "tokens")
            words_by_code = _write_clark_input(text_path, tokens_path)
            options = *CLARK_OPTIONS, tokens_path, tokens_path, n_classes
            cost = measure_process(binary, *options, timeout=timeout, output_path=table_path)
        else:
            if name == "ClusterCat":
                options = "-c", n_classes, "--min-count", min_count, "--in", text_path
                options += "--out", table_path
            else:
                options = "--c", n_classes, "--min-occur", min_count, "--text", text_path
                options += "--output_dir", directory
            cost = measure_process(binary, *options, "--threads", n_threads, timeout=timeout)
        if timeout and cost.seconds >= timeout:
            return {}, cost
        # ClusterCat truncates long words, even within a UTF-8 sequence.
        lines = table_path.read_text("utf-8", "replace").split("\n")[:-1]
    if name == "Clark":
        rows = (line.split(" ") for line in lines)
        return {words_by_code[code]: label for code, label, _ in rows if code}, cost
    rows = (line.split("\t") for line in lines)
    return dict(row[:2] if name == "ClusterCat" else row[1::-1] for row in rows), cost


def _write_clark_input(text_path: Path, output_path: Path) -> dict[str, str]:
    """Write one ASCII-coded word a line, and return the word for each code.

    The most frequent characters are coded as one byte each, so that Clark's morphology model works
    for any alphabet.
    """
    sentences = [line.split(" ") for line in text_path.read_text("utf-8").split("\n") if line]
    words = dict.fromkeys(chain.from_iterable(sentences))
    single_codes = list(map(chr, range(33, 123)))
    escaped_codes = map("".join, product("{|}~", single_codes, single_codes))
    available_codes = chain(single_codes, escaped_codes)
    characters = Counter("".join(words)).most_common()
    table = {ord(character): next(available_codes) for character, _ in characters}
    codes = {word: word.translate(table) for word in words}
    blocks = ("".join(f"{codes[word]}\n" for word in sentence) for sentence in sentences)
    output_path.write_text("\n".join(blocks))
    return {code: word for word, code in codes.items()}


def _escape_spaces(word: str) -> str:
    return word.replace(" ", "_")


def write_plain_text(corpus: bmmm.Corpus, path: Path) -> Path:
    """Write `corpus` to `path` with one sentence a line, and return `path`."""
    lines = (" ".join(map(_escape_spaces, sentence)) + "\n" for sentence in corpus)
    path.write_text("".join(lines), "utf-8")
    return path


def encode_peer_classes(classes: Mapping[str, object], words: Iterable[str]) -> Array:
    """Return a class id for each of `words`. Those missing from `classes` share one id."""
    class_ids: dict[object, int] = {}
    labels = (classes.get(_escape_spaces(word)) for word in words)
    return np.array([class_ids.setdefault(label, len(class_ids)) for label in labels])
