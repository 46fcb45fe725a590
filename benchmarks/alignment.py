"""Measure the gain from an English translation, and the speed of word alignment."""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from corpora import CORPORA, get_corpora_directory
from harness import (
    fit_and_score,
    format_scores,
    measure_best_time,
    print_header,
    print_row,
    score_model,
)
from synthetic_text import get_synthetic_text, respell_text

import bmmm
from bmmm.features import Alignment, Morfessor, extract

# V-measure in the authors' slides: base, +morph, the mean over partners, the best partner +morph.
PUBLISHED = {
    "bg": (54.4, 54.5, 53.1, 55.7),
    "hu": (53.3, 54.8, 53.3, 55.9),
    "ro": (53.9, 52.3, 56.2, 54.5),
}


def load_parallel_corpus(
    language: str, n_sentences: int | None = None
) -> tuple[bmmm.Corpus, bmmm.Corpus, int]:
    """Return the first `n_sentences` in `language`, their English translation, and K."""
    stem = get_corpora_directory() / "parallel" / f"{language}-en"
    corpus = bmmm.read_corpus(f"{stem}.{language}.tsv.gz")
    english = bmmm.read_corpus(f"{stem}.en.txt.gz")
    return corpus[:n_sentences], english[:n_sentences], CORPORA[f"mte-{language}"][1]


def print_default_table(languages: list[str], n_seeds: int, n_sentences: int | None) -> None:
    """Print the default method's scores with and without the translation."""
    title = f"{n_sentences or 'all'} sentences"
    print_header(title, "alone", "with English", "gain", "linked", "seconds")
    table = []
    for language in languages:
        corpus, english, n_classes = load_parallel_corpus(language, n_sentences)
        baseline = fit_and_score(corpus, n_classes, n_seeds).mean(axis=0)
        start = time.perf_counter()
        models = [
            bmmm.fit(corpus, n_classes, seed=seed, translation=english) for seed in range(n_seeds)
        ]
        seconds = (time.perf_counter() - start) / n_seeds
        scores = np.mean([score_model(model, corpus) for model in models], axis=0)
        table.append([baseline, scores, scores - baseline])
        linked_fraction = models[0].settings["linked"][0]
        cells = map(format_scores, table[-1])
        print_row(language, *cells, f"{linked_fraction:.0%}", f"{seconds:.1f}")
    print_row("**mean**", *map(format_scores, np.mean(table, axis=0)), "", "")


def print_paper_table(languages: list[str], n_seeds: int) -> None:
    """Print the V-measure of the paper's feature sets beside the published values."""
    print_header("V-measure (published)", "base", "+morph", "+aligns", "+aligns +morph")
    for language in languages:
        corpus, english, n_classes = load_parallel_corpus(language)
        morfessor = Morfessor().learn(corpus)
        alignment = Alignment(english)
        feature_sets = [], [morfessor], [alignment], [alignment, morfessor]
        cells = []
        for extra_features, published in zip(feature_sets, PUBLISHED[language], strict=True):
            features = ["context", *extra_features]
            scores = fit_and_score(corpus, n_classes, n_seeds, method="paper", features=features)
            cells.append(f"{scores[:, 1].mean():.1f} ({published})")
        print_row(language, *cells)


def print_speed_table(n_tokens: int, texts_directory: Path | None) -> None:
    """Time alignment alone, and the whole feature, which also induces the translation's classes."""
    with tempfile.TemporaryDirectory() as directory:
        corpus = bmmm.read_corpus(get_synthetic_text(Path(directory), n_tokens))
    respelt_words = list(map(respell_text, corpus.words))
    respelt_corpus = bmmm.Corpus.from_ids(respelt_words, corpus.ids, corpus.offsets)
    bitexts = {f"{n_tokens:,} synthetic tokens": (corpus, respelt_corpus)}
    if texts_directory:
        paths = texts_directory / "swahili-nt.xml.gz", texts_directory / "english-nt.tsv.gz"
        bitexts["Swahili and English New Testaments"] = tuple(map(bmmm.read_corpus, paths))
    print_header("seconds, best of three", "links", "feature")
    for name, (corpus, translation) in bitexts.items():
        alignment = Alignment(translation)
        functions = partial(alignment.link_tokens, corpus), partial(extract, corpus, [alignment])
        print_row(name, *(f"{measure_best_time(3, function):.2f}" for function in functions))


def main() -> None:
    """Print the table that the command line selects."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", choices=["default", "paper", "speed"], default="default")
    parser.add_argument("--languages", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--tokens", type=int, default=1_000_000, help="synthetic, for the speed")
    parser.add_argument("--texts", type=Path, help="the directory of New Testaments, for the speed")
    arguments = parser.parse_args()
    if arguments.table == "paper":
        print_paper_table(arguments.languages, arguments.seeds)
    elif arguments.table == "speed":
        print_speed_table(arguments.tokens, arguments.texts)
    else:
        for n_sentences in (None, 1_000):
            print_default_table(arguments.languages, arguments.seeds, n_sentences)


if __name__ == "__main__":
    main()
