"""Sentence pairs as arrays of stem ids, and the detection of misaligned pairs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bmmm._util.arrays import Array, compute_offsets
from bmmm._util.sparse import Sparse, count_pairs, encode_one_hot
from bmmm.io.bitext import Bitext
from bmmm.text.corpus import Corpus
from bmmm.text.counts import factorize

MAX_SENTENCE_LENGTH = 1_000
# Words are truncated, since a small bitext has too few tokens of each inflected form to align it.
STEM_LENGTH = 4

_MIN_PAIRS_TO_TEST = 20
_SHIFTS = (-3, -2, -1, 1, 2, 3)
_LENGTH_PENALTY = 3
_MIN_COOCCURRENCES = 3
_MIN_LIFT = 2
_MIN_DICE = 0.2
# With this drift, a pair adds to the CUSUM unless it outscores two of every three shifted pairs.
_CUSUM_DRIFT = 0.35
_CUSUM_THRESHOLD = 12.0
_MIN_MATCH_Z_SCORE = 2.5


@dataclass(frozen=True)
class BitextSide:
    """One language's side of the sentence pairs.

    Attributes:
        token_indices: Each token's index in its corpus.
        stem_ids: Each token's stem.
        offsets: Pair i has the tokens from `offsets[i]` to `offsets[i + 1]`.
        n_stems: The number of distinct stems.
    """

    token_indices: Array
    stem_ids: Array
    offsets: Array
    n_stems: int

    @classmethod
    def from_corpus(
        cls, corpus: Corpus, token_indices: Array, offsets: Array, is_kept: Array
    ) -> Self:
        """Encode one side of a `Bitext`.

        Args:
            corpus: The side's corpus.
            token_indices: The tokens of all pairs, concatenated.
            offsets: The start of each pair in `token_indices`, then the end of the last.
            is_kept: For each pair, whether to include it.
        """
        stems, word_stem_ids = factorize(word[:STEM_LENGTH].lower() for word in corpus.words)
        lengths = np.diff(offsets)
        token_indices = token_indices[: offsets[-1]][is_kept.repeat(lengths)]
        stem_ids = word_stem_ids[corpus.ids[token_indices]]
        return cls(token_indices, stem_ids, compute_offsets(lengths[is_kept]), len(stems))

    @property
    def n_pairs(self) -> int:
        """The number of sentence pairs."""
        return len(self.offsets) - 1

    @property
    def pair_indices(self) -> Array:
        """The pair of each token."""
        return np.arange(self.n_pairs).repeat(np.diff(self.offsets))


def encode_sides(bitext: Bitext) -> tuple[BitextSide, BitextSide, Array]:
    """Encode the pairs of `bitext` that have 1 to `MAX_SENTENCE_LENGTH` tokens on both sides.

    Returns:
        The source side, the target side, and the indices of those pairs in `bitext`.
    """
    lengths = np.diff([bitext.source_offsets, bitext.target_offsets])
    is_kept: Array = np.array(((lengths > 0) & (lengths <= MAX_SENTENCE_LENGTH)).all(axis=0))
    return (
        BitextSide.from_corpus(bitext.source, bitext.source_tokens, bitext.source_offsets, is_kept),
        BitextSide.from_corpus(bitext.target, bitext.target_tokens, bitext.target_offsets, is_kept),
        np.flatnonzero(is_kept),
    )


def find_misaligned_ranges(source: BitextSide, target: BitextSide) -> list[tuple[int, int]]:
    """Return the (start, stop) ranges of pairs that score no better than shifted pairs do.

    Each pair adds to a CUSUM test the fraction of the shifted targets that outscore its own
    target, minus the fraction that score lower.
    """
    if source.n_pairs < _MIN_PAIRS_TO_TEST:
        return []
    scores = _score_shifted_pairs(source, target)
    signs = np.sign(scores[1:] - scores[0])
    increments = (signs + _CUSUM_DRIFT * abs(signs)).mean(axis=0).tolist()
    ranges = []
    cusum = 0.0
    peak = 0.0
    start = 0
    stop = 0
    for pair_index, increment in enumerate([*increments, -np.inf]):  # -inf closes the last range.
        cusum += increment
        if cusum > peak:
            peak = cusum
            stop = pair_index + 1
        if cusum <= max(0, peak - _CUSUM_THRESHOLD):
            if peak > _CUSUM_THRESHOLD:
                ranges.append((start, stop))
            cusum = 0.0
            peak = 0.0
            start = pair_index + 1
    return ranges


def detect_random_pairing(source: BitextSide, target: BitextSide) -> bool:
    """Return whether the pairs as a whole fail to outscore shifted pairs, by a one-sided z-test."""
    if source.n_pairs < _MIN_PAIRS_TO_TEST:
        return False
    scores = _score_shifted_pairs(source, target)
    margins = np.sign(scores[0] - scores[1:]).mean(axis=0)
    return bool(margins.mean() * len(margins) ** 0.5 < _MIN_MATCH_Z_SCORE * margins.std())


def _score_shifted_pairs(source: BitextSide, target: BitextSide) -> Array:
    """Score each source sentence against its own target (row 0) and each shifted target.

    A score is the number of stems whose dictionary translation is present, minus a penalty for
    an unusual length ratio. The dictionary is induced by two-fold cross-validation.

    Returns:
        An array of shape (1 + n_shifts, n_pairs).
    """
    n_pairs = source.n_pairs
    source_matrix = _build_incidence_matrix(source)
    target_matrix = _build_incidence_matrix(target)
    source_log_lengths = np.log(np.diff(source.offsets) + 2.0)
    target_log_lengths = np.log(np.diff(target.offsets) + 2.0)
    mean_log_ratio = source_log_lengths.mean() - target_log_lengths.mean()
    scores = np.empty((1 + len(_SHIFTS), n_pairs))
    for fold in (0, 1):
        train_pairs = np.arange(fold, n_pairs, 2)
        test_pairs = np.arange(1 - fold, n_pairs, 2)
        dictionary = _induce_dictionary(source_matrix[train_pairs], target_matrix[train_pairs])
        predicted_stems = source_matrix[test_pairs] @ dictionary
        for row, shift in enumerate((0, *_SHIFTS)):
            shifted_pairs = (test_pairs + shift) % n_pairs
            n_matches = predicted_stems.multiply(target_matrix[shifted_pairs]).sum(axis=1)
            log_ratios = source_log_lengths[test_pairs] - target_log_lengths[shifted_pairs]
            scores[row, test_pairs] = n_matches - _LENGTH_PENALTY * abs(log_ratios - mean_log_ratio)
    return scores


def _build_incidence_matrix(side: BitextSide) -> Sparse:
    """Return a matrix of shape (n_pairs, n_stems) that is 1 where a pair contains a stem."""
    counts = count_pairs(side.pair_indices, side.stem_ids, (side.n_pairs, side.n_stems))
    return counts.astype(bool).astype(np.float32)


def _induce_dictionary(source_matrix: Sparse, target_matrix: Sparse) -> Sparse:
    """Map each source stem to the target stem with the highest Dice coefficient, if it is high.

    Returns:
        A matrix of shape (n_source_stems, n_target_stems), with at most one 1 in each row.
    """
    n_pairs = source_matrix.shape[0]
    cooccurrences = (source_matrix.T @ target_matrix).tocsc()
    entries = np.flatnonzero(cooccurrences.data >= _MIN_COOCCURRENCES)
    source_stems = cooccurrences.indices[entries]
    target_stems = cooccurrences.indptr.searchsorted(entries, "right") - 1
    joint_counts = cooccurrences.data[entries]
    source_counts = source_matrix.sum(axis=0)[source_stems]
    target_counts = target_matrix.sum(axis=0)[target_stems]
    dice = 2 * joint_counts / (source_counts + target_counts)
    has_high_lift = joint_counts * n_pairs > _MIN_LIFT * source_counts * target_counts
    is_associated = has_high_lift & (dice > _MIN_DICE)
    # The highest coefficient is assigned last, and so overwrites the others.
    order = np.flatnonzero(is_associated)[dice[is_associated].argsort(kind="stable")]
    translations = np.full(cooccurrences.shape[0], -1)
    translations[source_stems[order]] = target_stems[order]
    return encode_one_hot(translations, cooccurrences.shape[1])
