"""Hashed features of glosses, through which an answer spreads to words with similar glosses.

A word has the mean features of its tokens' glosses. A glossed token has those of its own gloss
instead. The salts and the templates are part of the model file format.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from bmmm._util.arrays import Array, compute_offsets, concatenate_ranges
from bmmm._util.sparse import Sparse, build_csr, count_pairs, normalize_sparse_rows
from bmmm.models.word_classes import check_ids
from bmmm.text.char_array import find_keys
from bmmm.text.corpus import Corpus
from bmmm.text.counts import factorize, normalize_nfc
from bmmm.universal.adaptation.hashed_features import (
    HashedEntries,
    build_hashed_matrix,
    hash_tokens,
    hash_vocabulary,
)

# The prior variance of each template. A gloss's elements share theirs.
WHOLE_GLOSS_VARIANCE = 16.0
ELEMENT_VARIANCE = 32.0
PATTERN_VARIANCE = 8.0
GLOSS_SALT = 400

_ELEMENT_PATTERN = re.compile(r"\d|[^\W\d_]+")
_LEXICAL_PATTERN = re.compile(r"(?<![^\W_])[^\W\d_A-Z]+(?:[_ ,][^\W\d_]+)*")


def _iter_gloss_features(gloss: str) -> Iterator[tuple[str, float]]:
    """Yield the name and the variance of each feature of `gloss`."""
    yield f"gloss {gloss.casefold()}", WHOLE_GLOSS_VARIANCE
    # As in "*-PFV.1SG" for "give-PFV.1SG".
    yield f"pattern {_LEXICAL_PATTERN.sub('*', gloss)}", PATTERN_VARIANCE
    elements = dict.fromkeys(_ELEMENT_PATTERN.findall(gloss.casefold()))
    for element in elements:
        yield f"element {element}", ELEMENT_VARIANCE / len(elements) ** 0.5


def _extract_gloss_features(glosses: list[str]) -> Sparse:
    """Return the hashed features of `glosses`, of which there is at least one and none is empty."""
    features = [
        (row, name, variance)
        for row, gloss in enumerate(glosses)
        for name, variance in _iter_gloss_features(gloss)
    ]
    rows, names, variances = zip(*features, strict=True)
    entries = HashedEntries(
        np.array(rows),
        hash_vocabulary(list(names))[:-1],
        np.full(len(rows), GLOSS_SALT, np.uint64),
        np.array(variances),
    )
    return build_hashed_matrix([entries], len(glosses))


def _select_rows(features: Sparse, rows: Array) -> Sparse:
    """Return `rows` of `features`, with an empty row for -1."""
    lengths = np.append(np.diff(features.indptr), 0)[rows]
    entries = concatenate_ranges(features.indptr[rows], lengths)
    row_offsets = compute_offsets(lengths)
    return build_csr(
        features.data[entries], features.indices[entries], row_offsets, features.shape[1]
    )


class TokenGlosses(NamedTuple):
    """The glosses of some tokens.

    Attributes:
        glosses: The distinct glosses, none of them empty.
        gloss_ids: The index in `glosses` of each token's gloss, or -1 if it has none.
    """

    glosses: list[str]
    gloss_ids: Array

    @classmethod
    def from_corpus(cls, corpus: Corpus) -> Self | None:
        """Return the glosses of all tokens of `corpus`, or None if no token has one."""
        glosses, gloss_ids = factorize(chain([""], *corpus.glosses or ()))
        if len(glosses) == 1:
            return None
        return cls(list(map(normalize_nfc, glosses[1:])), gloss_ids[1:] - 1)


class GlossDeviations(NamedTuple):
    """How the gloss features of some tokens differ from their words' means.

    Attributes:
        features: A row for each distinct pair of a word and a gloss, which is empty for no gloss.
        pair_indices: The row of each token.
        first_indices: A token for each row.
    """

    features: Sparse
    pair_indices: Array
    first_indices: Array


@dataclass(frozen=True)
class GlossTable:
    """The glosses of a training text.

    Attributes:
        glosses: The distinct glosses.
        counts: The number of tokens of each normalized word with each gloss.
        token_hashes: The distinct `hash_tokens` of the tokens of words with several glosses,
            after dropout. A label has no gloss of its own, so this is how it gets one.
        token_gloss_ids: The gloss of each of those tokens.
    """

    glosses: list[str]
    counts: Sparse
    token_hashes: Array
    token_gloss_ids: Array

    @classmethod
    def from_corpus(cls, corpus: Corpus, normalized_ids: Array) -> Self | None:
        """Collect the glosses of `corpus`, whose words have `normalized_ids`, or return None."""
        if (token_glosses := TokenGlosses.from_corpus(corpus)) is None:
            return None
        glosses, gloss_ids = token_glosses
        token_indices = np.flatnonzero(gloss_ids >= 0)
        word_ids = normalized_ids[corpus.ids[token_indices]]
        shape = (int(normalized_ids.max()) + 1, len(glosses))
        counts = count_pairs(word_ids, gloss_ids[token_indices], shape)
        token_indices = token_indices[np.diff(counts.indptr)[word_ids] > 1]
        hashes, first_indices = np.unique(hash_tokens(corpus, token_indices), return_index=True)
        token_indices = token_indices[first_indices]
        # Gloss dropout: a label lacks its gloss as often as its word's tokens do. Otherwise the
        # glosses would explain the labels, and the context of an unglossed token would not count.
        n_tokens = np.bincount(normalized_ids, corpus.frequencies)
        glossed_fractions = (counts.sum(axis=1) / n_tokens)[
            normalized_ids[corpus.ids[token_indices]]
        ]
        is_kept = hashes / 2.0**64 <= glossed_fractions
        return cls(glosses, counts, hashes[is_kept], gloss_ids[token_indices[is_kept]])

    @cached_property
    def word_features(self) -> Sparse:
        """The mean gloss features of each normalized word."""
        return normalize_sparse_rows(self.counts) @ _extract_gloss_features(self.glosses)

    def find_glosses(self, corpus: Corpus, token_indices: Array) -> TokenGlosses:
        """Return the glosses that `token_indices` had in the training text.

        A token gets none if its word has only one, since it then equals the word's mean.
        """
        matches = find_keys(self.token_hashes, hash_tokens(corpus, token_indices))
        return TokenGlosses(self.glosses, np.append(self.token_gloss_ids, -1)[matches])

    def compute_deviations(self, normalized_ids: Array, tokens: TokenGlosses) -> GlossDeviations:
        """Compare `tokens` with the means of their words, whose `normalized_ids` may be OOV."""
        keys = normalized_ids.astype(np.int64) * (len(tokens.glosses) + 1) + tokens.gloss_ids
        _, first_indices, pair_indices = np.unique(keys, return_index=True, return_inverse=True)
        gloss_ids = tokens.gloss_ids[first_indices]
        word_ids = normalized_ids[first_indices]
        n_words = self.counts.shape[0]
        word_ids = np.where((gloss_ids >= 0) & (word_ids < n_words), word_ids, -1)
        features = _select_rows(_extract_gloss_features(tokens.glosses), gloss_ids)
        features -= _select_rows(self.word_features, word_ids)
        return GlossDeviations(features, pair_indices, first_indices)

    def to_state(self) -> dict[str, Any]:
        """Return the values to save."""
        return {
            "glosses": self.glosses,
            "counts": self.counts,
            "token_hashes": self.token_hashes,
            "token_gloss_ids": self.token_gloss_ids,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], n_words: int) -> Self:
        """Restore the result of `to_state`, for a table with `n_words` normalized words."""
        table = cls(**state)
        if table.counts.shape != (n_words, len(table.glosses)):
            raise ValueError(f"the gloss counts do not match {n_words} words and the glosses")
        gloss_ids = np.append(table.token_gloss_ids, 0)
        check_ids(gloss_ids, len(table.token_hashes) + 1, len(table.glosses))
        return table
