"""Evidence from a dictionary, whose headwords are often stems.

A word matches the longest headword that it contains, ignoring case, tone marks and hyphens. With
some probability, its reliability, a match has the word's tag. Otherwise it is a coincidence. EM
estimates the reliability of each type of match from its agreement with the model's predictions, so
that a dictionary whose stems do not help has little effect.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bmmm._util.arrays import Array, concatenate_ranges, normalize_rows
from bmmm._util.sparse import encode_one_hot
from bmmm.text.char_array import CharArray, find_keys
from bmmm.universal.inputs.morphology import strip_diacritics

# Answers are a dictionary if at least this many are for words that the text lacks.
MIN_ABSENT_HEADWORDS = 50
MIN_STEM_LENGTH = 2
# A shorter headword often matches by coincidence.
MIN_RELIABLE_HEADWORD_LENGTH = 4
MAX_STEM_LENGTH = 16
# Matches are of one type if they agree in their length and their start, up to these limits.
MAX_TYPE_LENGTH = 5
MAX_TYPE_START = 2
N_EM_ITERATIONS = 20
# Each type's estimate includes this many coincidences, so that a rare type has a low reliability.
COINCIDENCE_PRIOR_COUNT = 2.0

_SEPARATOR_DELETIONS = dict.fromkeys(map(ord, "-‐‑–=·"))


class StemMatches(NamedTuple):
    """The words that contain a headword.

    Attributes:
        word_indices: The index of each such word.
        stem_ids: Its stem in the `StemIndex`.
        masks: The tags that its headword allows, with those of headwords that fold to the same.
        match_types: Its type of match.
    """

    word_indices: Array
    stem_ids: Array
    masks: Array
    match_types: Array


def _fold_words(words: list[str]) -> CharArray:
    return strip_diacritics(
        [word if word.isalpha() else word.translate(_SEPARATOR_DELETIONS) or word for word in words]
    )


@dataclass(frozen=True)
class StemIndex:
    """The distinct stems that a dictionary's headwords fold to.

    Attributes:
        headwords: The headwords as they were written.
        stem_ids: The stem of each headword.
        hashes: The hash of each stem.
        masks: The tags that each stem's headwords allow, of shape (n_stems, n_tags).
    """

    headwords: list[str]
    stem_ids: Array
    hashes: Array
    masks: Array

    @classmethod
    def from_headwords(cls, headwords: list[str], masks: Array) -> Self:
        """Index `headwords`, whose allowed tags are the rows of `masks`."""
        stems = _fold_words(headwords)
        hashes, stem_ids = np.unique(
            stems.hash_spans(stems.starts, stems.ends), return_inverse=True
        )
        return cls(headwords, stem_ids, hashes, encode_one_hot(stem_ids, len(hashes)).T @ masks > 0)

    def match_words(self, words: list[str]) -> StemMatches:
        """Find the first of the longest stems in each of `words`."""
        characters = _fold_words(words)
        matched_ids = np.full(len(words), -1)
        match_types = np.zeros(len(words), int)
        for length in range(MAX_STEM_LENGTH, MIN_STEM_LENGTH - 1, -1):
            n_spans = (characters.lengths - length + 1).clip(0) * (matched_ids < 0)
            starts = concatenate_ranges(characters.starts, n_spans)
            span_ids = find_keys(self.hashes, characters.hash_spans(starts, starts + length))
            spans = np.flatnonzero(span_ids >= 0)
            span_words = np.repeat(np.arange(len(words)), n_spans)[spans]
            word_indices, first_indices = np.unique(span_words, return_index=True)
            spans = spans[first_indices]
            matched_ids[word_indices] = span_ids[spans]
            start_types = (starts[spans] - characters.starts[word_indices]).clip(max=MAX_TYPE_START)
            stem_types = start_types * MAX_TYPE_LENGTH + min(length, MAX_TYPE_LENGTH)
            match_types[word_indices] = stem_types * (characters.lengths[word_indices] > length)
        word_indices = np.flatnonzero(matched_ids >= 0)
        stem_ids = matched_ids[word_indices]
        return StemMatches(word_indices, stem_ids, self.masks[stem_ids], match_types[word_indices])

    def find_headwords(self, words: list[str]) -> list[list[str]]:
        """Return the headwords that each of `words` matches."""
        headwords: list[list[str]] = [[] for _ in words]
        matches = self.match_words(words)
        for word_index, stem_id in zip(matches.word_indices, matches.stem_ids, strict=True):
            headword_ids = np.flatnonzero(self.stem_ids == stem_id).tolist()
            headwords[word_index] = [self.headwords[headword_id] for headword_id in headword_ids]
        return headwords


def estimate_stem_tags(matches: StemMatches, priors: Array) -> tuple[Array, Array]:
    """Return the posterior tag probabilities of the matched words, and each match's reliability.

    Args:
        matches: At least one match.
        priors: The tag probabilities of the matched words, of shape (n_matches, n_tags).
    """
    stem_tags = normalize_rows(matches.masks)
    likelihood_ratios = stem_tags / stem_tags.mean(axis=0).clip(1e-9)
    agreements = (priors * likelihood_ratios).sum(axis=1)
    match_types = matches.match_types
    type_counts = np.bincount(match_types) + COINCIDENCE_PRIOR_COUNT
    reliabilities = np.full(len(priors), 0.5)
    for _ in range(N_EM_ITERATIONS):
        evidence = reliabilities * agreements
        responsibilities = evidence / (evidence + 1 - reliabilities)
        reliabilities = (np.bincount(match_types, responsibilities) / type_counts)[match_types]
    likelihoods = 1 + reliabilities[:, None] * (likelihood_ratios - 1)
    return normalize_rows(priors * likelihoods), reliabilities
