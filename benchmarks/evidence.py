"""Evaluate the method "universal" with glosses and translations: gains, harm and confidence."""

import argparse
import copy
from itertools import chain
from random import Random

import numpy as np
from corpora import get_corpora_directory
from harness import print_header, print_row
from universal import compute_accuracy, fit_universal

import bmmm

# Each has the accuracy of a fit, and is NaN if the language lacks the evidence.
COLUMNS = {
    "gains": ("text alone", "translation", "glosses", "all", "a fifth glossed", "a fifth labelled"),
    "wrong": ("text alone", "shuffled translation", "shuffled glosses", "shifted glosses"),
}


def replace_glosses(corpus: bmmm.Corpus, glosses: list[str]) -> bmmm.Corpus:
    """Return a copy of `corpus` with these `glosses`, one for each token."""
    corpus = copy.copy(corpus)
    corpus.glosses = corpus.split_by_sentence(np.array(glosses, object))
    return corpus


def build_variants(corpus: bmmm.Corpus, seed: int) -> dict[str, bmmm.Corpus]:
    """Return `corpus` with each subset and each corruption of its evidence, by column name."""
    rng = Random(seed)
    variants = {"text alone": corpus.without("glosses", "translations"), "all": corpus}
    if corpus.translations:
        variants["translation"] = corpus.without("glosses")
        (translation,) = map(list, corpus.translations.values())
        shuffled = bmmm.Corpus(rng.sample(translation, len(translation)))
        shuffled.is_inline = True
        variants["shuffled translation"] = corpus.without("glosses")
        variants["shuffled translation"].translations = {"en": shuffled}
    if corpus.glosses:
        glosses = list(chain(*corpus.glosses))
        n_glossed = corpus.offsets[len(corpus) // 5]
        untranslated = corpus.without("translations")
        variants |= {
            "glosses": untranslated,
            "a fifth glossed": replace_glosses(
                corpus, glosses[:n_glossed] + [""] * (len(glosses) - n_glossed)
            ),
            "shuffled glosses": replace_glosses(untranslated, rng.sample(glosses, len(glosses))),
            "shifted glosses": replace_glosses(untranslated, [*glosses[1:], ""]),
        }
    return variants


def measure_language(corpus: bmmm.Corpus, columns: tuple[str, ...], seed: int) -> np.ndarray:
    """Return the accuracy and the estimated accuracy for each of `columns`, in percent."""
    scores = np.full((len(columns), 2), np.nan)
    for name, variant in build_variants(corpus, seed).items():
        if name in columns:
            model = fit_universal(variant, seed=seed)
            estimate = 100 * model.estimated_accuracy
            scores[columns.index(name)] = compute_accuracy(model, variant), estimate
            if name == "all" and corpus.glosses:
                n_labeled = len(corpus) // 5
                taught = model.teach(corpus[:n_labeled])
                scores[-1, 0] = compute_accuracy(taught, corpus[n_labeled:])
    return scores


def print_means(name: str, values: np.ndarray) -> None:
    """Print the mean of each column of `values`, over the rows that are not NaN."""
    means = np.ma.masked_invalid(values).mean(axis=0).filled(np.nan)
    print_row(name, *("" if np.isnan(mean) else f"{mean:.1f}" for mean in means))


def main() -> None:
    """Print the table that the command line selects."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=COLUMNS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--split", choices=["dev", "train"], default="dev")
    arguments = parser.parse_args()
    columns = COLUMNS[arguments.table]
    print_header("language", *columns)
    scores_by_language = []
    for path in sorted((get_corpora_directory() / "interlinear" / arguments.split).iterdir()):
        corpus = bmmm.read_corpus(path)
        scores = [measure_language(corpus, columns, seed) for seed in range(arguments.seeds)]
        scores_by_language.append(np.array(scores))
        print_means(path.name.partition(".")[0], scores_by_language[-1][..., 0])
    accuracies, estimates = np.concatenate(scores_by_language).transpose(2, 0, 1)
    print_means("**mean**", accuracies)
    if arguments.table == "gains":
        is_translated, is_glossed = np.isfinite(accuracies[:, 1:3]).T
        print_means("**mean of those with glosses**", accuracies[is_glossed])
        print_means("**mean of those with both**", accuracies[is_glossed & is_translated])
    print_means("**mean gain over the text alone**", accuracies - accuracies[:, :1])
    print_means("**mean of `estimated_accuracy` minus accuracy**", estimates - accuracies)
    print_means("**mean absolute error of `estimated_accuracy`**", abs(estimates - accuracies))


if __name__ == "__main__":
    main()
