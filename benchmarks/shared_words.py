"""Measure what the words shared with training languages add, on relatives that were held out."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from corpora import get_corpora_directory, load_corpus, truncate_corpus
from harness import format_numbers, print_header, print_row

import bmmm
from bmmm.text.upos import UPOS
from bmmm.universal.fit import build_word_table
from bmmm.universal.weights import load_shipped_weights

# Each file's language is outside the training set, and has these relatives in it.
RELATIVES = {
    "world/dev/erzya.tsv.gz": "Komi, Finnish",
    "world/dev/estonian.tsv.gz": "Finnish",
    "world/dev/manx.tsv.gz": "Irish, Scottish Gaelic",
    "interlinear/dev/tupinamba.conllu.gz": "Guajajara",
}
N_BULGARIAN_TOKENS = 25_000
# The UPOS tags that count as correct for each of MULTEXT-East's coarse tags.
COARSE_TAGS = {
    "A": "ADJ",
    "C": "CCONJ SCONJ",
    "I": "INTJ",
    "M": "NUM",
    "N": "NOUN PROPN",
    "P": "PRON DET",
    "PU": "PUNCT",
    "Q": "PART ADV AUX",
    "R": "ADV",
    "S": "ADP",
    "V": "VERB AUX",
    "Y": "X",
}


def iter_texts() -> Iterator[tuple[str, str, bmmm.Corpus]]:
    """Yield each available text, after its name and its relatives."""
    bulgarian = truncate_corpus(load_corpus("mte-bg")[0], N_BULGARIAN_TOKENS)
    yield "bulgarian", "Russian, Belarusian", bulgarian
    for name, relatives in RELATIVES.items():
        if (path := get_corpora_directory() / name).exists():
            corpus = bmmm.read_corpus(path).without("glosses", "translations")
            yield path.name.partition(".")[0], relatives, corpus


def compute_accuracy(labels: np.ndarray, corpus: bmmm.Corpus) -> float:
    """Return the percentage of the UPOS indices `labels` that fit the gold tags of `corpus`."""
    pairs = zip(labels.tolist(), chain(*corpus.tags), strict=True)
    return 100 * np.mean([UPOS[label] in COARSE_TAGS.get(tag, tag).split() for label, tag in pairs])


def main() -> None:
    """Print each text's accuracy by the encoder alone and by a whole fit, over three seeds."""
    print_header("language", "relatives in training", "encoder alone", "with shared words")
    for language, relatives, corpus in iter_texts():
        accuracies = []
        for seed in range(3):
            table = build_word_table(corpus, load_shipped_weights(), seed, jobs=1)
            encoder_labels = table.log_probabilities.argmax(axis=1)[
                table.normalized_ids[corpus.ids]
            ]
            model = bmmm.fit(corpus, method="universal", seed=seed, use_tags=False)
            labelings = encoder_labels, model.label_tokens(corpus)
            accuracies.append([compute_accuracy(labels, corpus) for labels in labelings])
        print_row(language, relatives, *format_numbers(np.mean(accuracies, axis=0)))


if __name__ == "__main__":
    main()
