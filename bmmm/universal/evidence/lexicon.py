"""UPOS lexicons of the languages that glosses and translations are usually written in."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from bmmm._util.arrays import Array, argsort_descending, normalize_rows
from bmmm.text.upos import UPOS
from bmmm.universal.adaptation.hashed_features import hash_vocabulary
from bmmm.universal.adaptation.regression import mix_hashes

TAG_FRACTION_SCALE = 64
SUFFIX_LENGTH = 3
# A word's tag counts are smoothed with this many tokens of the rare words that share its suffix.
SUFFIX_PRIOR_COUNT = 0.5
LOWERCASE_PROPN_SCALE = 0.1
# The fraction of a text's distinct words that the first lexicon must list, and that a further
# lexicon must add.
MIN_COVERAGE = 0.25
MIN_ADDED_COVERAGE = 0.12

_NAME_TAG_IDS = [UPOS.index("PROPN"), UPOS.index("X")]


def hash_words(words: Iterable[str]) -> Array:
    """Return a 32-bit hash of each of `words`."""
    return mix_hashes(hash_vocabulary(list(words))[:-1], 0).astype(np.uint32)


def format_suffix_key(word: str) -> str:
    """Return the key of the entry for the suffix of `word`. No word starts with a space."""
    return f" {word[-SUFFIX_LENGTH:]}"


class LexiconMatches(NamedTuple):
    """The result of `TagLexicon.look_up_words`, with a row for each word.

    Attributes:
        distributions: UPOS probabilities. A row is zero if the word and its suffix are unlisted.
        counts: The word's count in the lexicon, or 0.
    """

    distributions: Array
    counts: Array


class TagLexicon(NamedTuple):
    """An entry for each lower-case word and each suffix of a language.

    Attributes:
        hashes: The result of `hash_words`, in ascending order.
        tag_fractions: UPOS probabilities times `TAG_FRACTION_SCALE`, as uint8.
        counts: The number of tokens, as uint16.
    """

    hashes: Array
    tag_fractions: Array
    counts: Array

    @classmethod
    def merge_lexicons(cls, lexicons: Sequence[Self]) -> Self:
        """Return the union of `lexicons`. Of equal words, the most frequent entry is kept."""
        empty = (
            np.zeros(0, np.uint32),
            np.zeros((0, len(UPOS)), np.uint8),
            np.zeros(0, np.uint16),
        )
        merged = cls(*map(np.concatenate, zip(empty, *lexicons, strict=True)))
        order = argsort_descending(merged.counts.astype(np.int32))
        _, first_indices = np.unique(merged.hashes[order], return_index=True)
        return cls(*(values[order[first_indices]] for values in merged))

    def remove_words(self, words: Iterable[str]) -> Self:
        """Return the lexicon without the entries of the lower-case `words`."""
        is_kept = ~np.isin(self.hashes, hash_words(words))
        return type(self)(*(values[is_kept] for values in self))

    def gather_entries(self, hashes: Array) -> LexiconMatches:
        """Return the unsmoothed entry for each of `hashes`."""
        matches = LexiconMatches(
            np.zeros((len(hashes), len(UPOS)), np.float32),
            np.zeros(len(hashes), np.float32),
        )
        indices = np.searchsorted(self.hashes, hashes)
        rows = np.flatnonzero(indices < np.searchsorted(self.hashes, hashes, "right"))
        matches.distributions[rows] = self.tag_fractions[indices[rows]] / TAG_FRACTION_SCALE
        matches.counts[rows] = self.counts[indices[rows]]
        return matches

    def look_up_words(self, words: Sequence[str]) -> LexiconMatches:
        """Return the entries of `words` in any case, with backoff to their suffixes."""
        lowercased = list(map(str.lower, words))
        matches = self.gather_entries(hash_words(lowercased))
        suffixes = self.gather_entries(hash_words(map(format_suffix_key, lowercased)))
        tag_counts = matches.counts[:, None] * matches.distributions
        tag_counts += SUFFIX_PRIOR_COUNT * suffixes.distributions
        is_lowercase = np.array(list(map(str.islower, words)), bool)
        tag_counts[is_lowercase, UPOS.index("PROPN")] *= LOWERCASE_PROPN_SCALE
        return matches._replace(distributions=normalize_rows(tag_counts))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Restore the result of `_asdict`, or raise `ValueError` if the shapes differ."""
        n_entries = len(state["hashes"])
        return cls(
            state["hashes"].reshape(n_entries),
            state["tag_fractions"].reshape(n_entries, len(UPOS)),
            state["counts"].reshape(n_entries),
        )


def select_lexicon(lexicons: Sequence[TagLexicon], words: Iterable[str]) -> TagLexicon:
    """Merge those of `lexicons` whose languages the lower-case `words` are in, which may be none.

    Names and foreign words do not count, since every lexicon lists some from other languages.
    """
    hashes = hash_words(word for word in words if word.islower())
    is_listed = np.zeros((len(lexicons), len(hashes)), bool)
    for row, lexicon in enumerate(lexicons):
        matches = lexicon.gather_entries(hashes)
        is_name = matches.distributions[:, _NAME_TAG_IDS].sum(axis=1) > 0.5
        is_listed[row] = (matches.counts > 0) & ~is_name
    selected: list[TagLexicon] = []
    for _ in lexicons:
        best_row = int(is_listed.sum(axis=1).argmax())
        min_coverage = MIN_ADDED_COVERAGE if selected else MIN_COVERAGE
        if is_listed[best_row].sum() <= min_coverage * len(hashes):
            break
        selected.append(lexicons[best_row])
        is_listed &= ~is_listed[best_row]
    return TagLexicon.merge_lexicons(selected)
