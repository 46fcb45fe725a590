"""Measure the time and memory of teaching many labels, one more answer, and a large dictionary."""

import argparse
import random
import shlex
import tempfile
from functools import partial
from pathlib import Path

from corpora import get_corpora_directory, truncate_corpus
from harness import BMMM_COMMAND, measure_best_time, measure_process, print_header, print_row

import bmmm


def write_labeled_sentences(corpus: bmmm.Corpus, path: Path) -> None:
    """Write the words and gold tags of `corpus` to `path`, as two columns."""
    sentences = (
        "".join(f"{word}\t{tag}\n" for word, tag in zip(words, tags, strict=True))
        for words, tags in zip(corpus, corpus.tags, strict=True)
    )
    path.write_text("\n".join(sentences))


def write_dictionary(corpus: bmmm.Corpus, n_entries: int, path: Path) -> None:
    """Write a word list to `path`: the words of `corpus`, then random compounds of them."""
    tags = {
        word: tag
        for words, sentence_tags in zip(corpus, corpus.tags, strict=True)
        for word, tag in zip(words, sentence_tags, strict=True)
        if word.isalpha()
    }
    words = list(tags)
    rng = random.Random(0)
    while len(tags) < n_entries:
        modifier, head = rng.choices(words, k=2)
        tags.setdefault(modifier + head.lower(), tags[head])
    path.write_text("".join(f"{word}\t{tag}\n" for word, tag in list(tags.items())[:n_entries]))


def print_answer_latency(model_path: Path, word: str) -> None:
    """Print the time of one more answer for `word` in Python, on the model at `model_path`."""
    model = bmmm.load(model_path)
    first = measure_best_time(1, partial(model.teach, {word: "X"}))
    later = measure_best_time(2, partial(model.teach, {word: "SYM"}))
    print(f"\nOne more answer in Python: {first:.2f} s just after loading, then {later:.2f} s")


def main() -> None:
    """Print the cost of each `bmmm teach` process, on the English Web Treebank."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, default=22_000, help="the number of labelled tokens")
    parser.add_argument("--entries", type=int, default=300_000, help="the dictionary's size")
    parser.add_argument("--command", type=shlex.split, help="another release's bmmm")
    parser.add_argument("--skip", nargs="*", choices=["treebank", "dictionary"], default=[])
    arguments = parser.parse_args()
    run_command = partial(measure_process, *(arguments.command or BMMM_COMMAND))
    text_path = get_corpora_directory() / "ewt.conllu.gz"
    corpus = bmmm.read_corpus(text_path)
    labeled = truncate_corpus(corpus, arguments.labels)

    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)

        def measure_teaching(label: str, model_name: str, source: Path, output_name: str) -> None:
            cost = run_command(
                "teach", directory / model_name, source, "-o", directory / output_name
            )
            print_row(label, f"{cost.seconds:.1f}", f"{cost.megabytes:,.0f}")

        run_command("fit", text_path, "--method", "universal", "-o", directory / "untaught.bmmm")
        print_header("bmmm teach", "seconds", "MB")
        source = directory / "source.tsv"
        write_labeled_sentences(labeled, source)
        measure_teaching(f"{labeled.n_tokens:,} tokens", "untaught.bmmm", source, "labeled.bmmm")
        source.write_text(f"{corpus.words[-1]}\tX\n")
        measure_teaching("then one more answer", "labeled.bmmm", source, "answered.bmmm")
        if "treebank" not in arguments.skip:
            measure_teaching(f"{corpus.n_tokens:,} tokens", "untaught.bmmm", text_path, "all.bmmm")
        if "dictionary" not in arguments.skip:
            write_dictionary(corpus, arguments.entries, source)
            measure_teaching(f"{arguments.entries:,} words", "untaught.bmmm", source, "words.bmmm")
        if not arguments.command:
            print_answer_latency(directory / "labeled.bmmm", corpus.words[-1])


if __name__ == "__main__":
    main()
