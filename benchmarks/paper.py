"""Compare `method="paper"` with the published figures: feature ablation, variants and seeds."""

import argparse
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from corpora import PUBLISHED_BMMM, load_corpus
from harness import (
    fit_and_score,
    format_numbers,
    format_scores,
    print_header,
    print_row,
    score_model,
)

import bmmm
from bmmm._util.arrays import Array
from bmmm.features import Context, Morfessor
from bmmm.text.counts import Counts

# The paper lists one tag fewer than these corpora have.
CORPORA_WITH_EXTRA_TAG = ("mte-bg", "mte-hu", "mte-ro")


class ContextWithBoundary(Context):
    """Keeps the sentence boundary, which the method removes only from `Context` itself."""


class ContextWithOtherWords(Context):
    """As in the authors' Java code: one extra value for all other words, and no boundary."""

    def get_neighbour_columns(self, corpus: Counts) -> tuple[Array, list[str]]:
        """Return the column of each word and of the boundary, and the column names."""
        values, names = self.get_word_columns(corpus)
        return np.append(np.where(values < 0, len(names), values), -1), [*names, "(other)"]


@cache
def train_morfessor(corpus_name: str) -> Morfessor:
    """Return the Morfessor feature, trained on the corpus `corpus_name`."""
    return Morfessor().learn(load_corpus(corpus_name)[0])


def print_ablation_table(corpus_names: list[str], n_seeds: int, sweeps: int) -> None:
    """Print the scores of each feature set in the authors' slides, with windows of 1 and 2."""
    feature_sets = ["base", "+morph", "+morph(ext)"]
    print_header("corpus", "published", *feature_sets, *(f"{name} ±2" for name in feature_sets))
    table = []
    for name in corpus_names:
        extra_features = [train_morfessor(name), "orthography"]
        scores = [PUBLISHED_BMMM[name]]
        for window in (1, 2):
            for n_extra_features in range(3):
                features = [Context(window=window), *extra_features[:n_extra_features]]
                options = {"method": "paper", "features": features, "sweeps": sweeps}
                scores.append(fit_and_score(*load_corpus(name), n_seeds, **options).mean(axis=0))
        table.append(scores)
        print_row(name, *map(format_scores, scores))
    print_row("**mean**", *map(format_scores, np.mean(table, axis=0)))


def iter_variants(
    corpus_name: str, segmentation_directory: Path | None
) -> Iterator[tuple[str, bmmm.Corpus, int, dict[str, object]]]:
    """Yield (name, corpus, n_classes, fit options) for the default and each single change to it."""
    corpus, n_classes = load_corpus(corpus_name)
    spelling_features = [train_morfessor(corpus_name), "orthography"]
    defaults: dict[str, object] = {"features": ["context", *spelling_features]}
    yield "default", corpus, n_classes, defaults
    contexts = {
        "the boundary as a context": ContextWithBoundary(),
        "a value for all other words": ContextWithOtherWords(),
    }
    for name, context in contexts.items():
        yield name, corpus, n_classes, {"features": [context, *spelling_features]}
    lowercase_corpus = bmmm.Corpus(map(str.lower, sentence) for sentence in corpus)
    lowercase_corpus.tags = corpus.tags
    yield "lower case", lowercase_corpus, n_classes, defaults
    yield "the paper's K", corpus, n_classes - (corpus_name in CORPORA_WITH_EXTRA_TAG), defaults
    yield '`init="frequent"`', corpus, n_classes, defaults | {"init": "frequent"}
    yield "`chains=4`", corpus, n_classes, defaults | {"chains": 4}
    if segmentation_directory:
        flatcat = Morfessor(segmentation_directory / f"{corpus_name}.seg").learn(corpus)
        features = ["context", flatcat, "orthography"]
        yield "labelled suffixes", corpus, n_classes, {"features": features}


def print_variant_table(
    corpus_names: list[str], n_seeds: int, sweeps: int, segmentation_directory: Path | None
) -> None:
    """Print the V-measure of each variant from `iter_variants`."""
    table = {"published": [PUBLISHED_BMMM[name] for name in corpus_names]}
    for name in corpus_names:
        for variant, corpus, n_classes, options in iter_variants(name, segmentation_directory):
            options = options | {"method": "paper", "sweeps": sweeps}
            scores = fit_and_score(corpus, n_classes, n_seeds, **options)
            table.setdefault(variant, []).append(scores.mean(axis=0))
    print_header("V-measure", *corpus_names, "mean M-1 / VM")
    for variant, scores in table.items():
        v_measures = format_numbers(v_measure for _, v_measure in scores)
        print_row(variant, *v_measures, format_scores(np.mean(scores, axis=0)))


def print_seed_table(n_seeds: int, sweeps: int) -> None:
    """Print the spread of single chains on conllx-nl, and its correlation with the log joint."""
    corpus, n_classes = load_corpus("conllx-nl")
    print_header("many-to-one", "lowest", "mean", "highest", "correlation with the log joint")
    contexts = {"default": Context(), "the boundary as a context": ContextWithBoundary()}
    for name, context in contexts.items():
        features = [context, train_morfessor("conllx-nl"), "orthography"]
        accuracies = []
        log_joints = []
        for seed in range(n_seeds):
            options = {"features": features, "sweeps": sweeps, "seed": seed}
            model = bmmm.fit(corpus, n_classes, method="paper", **options)
            accuracies.append(score_model(model, corpus)[0])
            log_joints.append(model.trace["log_joint"][-1])
        summary = format_numbers([min(accuracies), np.mean(accuracies), max(accuracies)])
        print_row(name, *summary, f"{np.corrcoef(accuracies, log_joints)[0, 1]:.2f}")


def main() -> None:
    """Print the table that the command line selects."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", choices=["ablation", "variants", "seeds"], default="ablation")
    parser.add_argument("--corpora", nargs="+", choices=PUBLISHED_BMMM, default=[*PUBLISHED_BMMM])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--sweeps", type=int, default=2_000)
    parser.add_argument(
        "--segmentations", type=Path, help="a directory with a FlatCat file CORPUS.seg for each"
    )
    arguments = parser.parse_args()
    settings = arguments.seeds, arguments.sweeps
    if arguments.table == "ablation":
        print_ablation_table(arguments.corpora, *settings)
    elif arguments.table == "variants":
        print_variant_table(arguments.corpora, *settings, arguments.segmentations)
    else:
        print_seed_table(*settings)


if __name__ == "__main__":
    main()
