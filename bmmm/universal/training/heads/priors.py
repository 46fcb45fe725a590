"""The encoder's outputs as they are for a language that it was not trained on.

For a language that a network held out, that network supplies them. For the others, the encoder is
far more accurate than it will be in use, so each word takes the output for a word of a held-out
language with the same gold tag and a similar frequency.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.sparse import count_pairs
from bmmm.text.corpus import Corpus
from bmmm.text.upos import UPOS
from bmmm.universal.fit import build_word_table
from bmmm.universal.training.folds import HELD_OUT_FOLDS
from bmmm.universal.weights import EncoderWeights

# A word draws from the donors within this fraction of its own rank by frequency.
DONOR_RANK_WINDOW = 0.08
MIN_DONOR_WINDOW = 12


def get_tag_ids(corpus: Corpus) -> Array:
    """Return the UPOS index of each token's gold tag. Any other tag is X."""
    if corpus.tags is None:
        raise ValueError("the corpus has no tags to train on")
    tag_ids = [UPOS.index(tag if tag in UPOS else "X") for tag in corpus.tags.words]
    return np.array(tag_ids)[corpus.tags.ids]


def select_held_out_encoder(encoder: EncoderWeights, language: str) -> EncoderWeights | None:
    """Return the networks of `encoder` that were trained without `language`, if there are any."""
    for fold_index, languages in enumerate(HELD_OUT_FOLDS):
        if language in languages:
            return replace(encoder, networks=encoder.networks[fold_index :: len(HELD_OUT_FOLDS)])
    return None


@dataclass(frozen=True)
class EncodedText:
    """A tagged text and the encoder's output.

    Attributes:
        corpus: The text.
        normalized_ids: The normalized id of each of `corpus.words`.
        log_probabilities: The output for each normalized word.
        tag_counts: Its gold tag counts, of shape (n_words, n_upos).
    """

    corpus: Corpus
    normalized_ids: Array
    log_probabilities: Array
    tag_counts: Array

    @classmethod
    def from_corpus(cls, corpus: Corpus, encoder: EncoderWeights) -> Self:
        """Run `encoder` on the tagged `corpus`."""
        table = build_word_table(corpus, encoder, seed=0, jobs=1)
        word_ids = table.normalized_ids[corpus.ids]
        tag_counts = count_pairs(word_ids, get_tag_ids(corpus), (table.n_words, len(UPOS)))
        log_probabilities = table.log_probabilities.astype(np.float32)
        return cls(corpus, table.normalized_ids, log_probabilities, tag_counts.toarray())


class PriorSimulator:
    """Draws outputs from those for `donors`, which are texts in held-out languages."""

    def __init__(self, donors: list[EncodedText]) -> None:
        tag_counts = np.concatenate([donor.tag_counts for donor in donors])
        order = np.argsort(tag_counts.sum(axis=1), kind="stable")
        self._counts = tag_counts.sum(axis=1)[order]
        self._tag_ids = tag_counts.argmax(axis=1)[order]
        self._outputs = np.concatenate([donor.log_probabilities for donor in donors])[order]

    def sample_priors(self, text: EncodedText, rng: np.random.Generator) -> Array:
        """Return simulated log probabilities for each normalized word of `text`."""
        priors = text.log_probabilities.copy()
        for tag_id in np.unique(self._tag_ids):
            donor_ids = np.flatnonzero(self._tag_ids == tag_id)
            word_ids = np.flatnonzero(text.tag_counts.argmax(axis=1) == tag_id)
            counts = text.tag_counts[word_ids].sum(axis=1)
            starts = np.searchsorted(self._counts[donor_ids], counts, "left")
            stops = np.searchsorted(self._counts[donor_ids], counts, "right")
            margins = MIN_DONOR_WINDOW + (DONOR_RANK_WINDOW * (len(donor_ids) - stops)).astype(int)
            indices = rng.integers(
                (starts - margins).clip(0), (stops + margins).clip(1, len(donor_ids))
            )
            priors[word_ids] = self._outputs[donor_ids[indices]]
        return priors
