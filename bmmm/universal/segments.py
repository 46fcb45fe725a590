"""Split a corpus into short, homogeneous segments, like those that the encoder was trained on."""

from itertools import pairwise

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.sparse import count_pairs
from bmmm.text.corpus import Corpus

MAX_SEGMENT_TOKENS = 64_000
N_SAMPLED_SEGMENTS = 4
# Change points are searched for between blocks of tokens, by the counts of the most frequent words.
BLOCK_TOKENS = 250
MIN_SEGMENT_BLOCKS = 16
N_PROFILE_WORDS = 400
# The distance that indicates a change of orthography.
ORTHOGRAPHY_CHANGE_DISTANCE = 0.4
# The distance that indicates a change of genre. It applies to a span that must be split anyway.
GENRE_CHANGE_DISTANCE = 0.11


def _find_change_points(cumulative_counts: Array, start: int, stop: int) -> list[int]:
    """Return the first block of each segment from block `start` to `stop`, by binary segmentation.

    `cumulative_counts` has shape (n_blocks + 1, N_PROFILE_WORDS).
    """
    candidates = np.arange(start + MIN_SEGMENT_BLOCKS, stop - MIN_SEGMENT_BLOCKS + 1)
    if not len(candidates):
        return [start]
    n_left_blocks = candidates - start
    n_right_blocks = stop - candidates
    left_counts = cumulative_counts[candidates] - cumulative_counts[start]
    right_counts = cumulative_counts[stop] - cumulative_counts[candidates]
    left_rates = left_counts / (n_left_blocks[:, None] * BLOCK_TOKENS)
    right_rates = right_counts / (n_right_blocks[:, None] * BLOCK_TOKENS)
    # The squared Hellinger distance between the two sides' distributions of frequent words.
    distances = ((left_rates**0.5 - right_rates**0.5) ** 2).sum(axis=1)
    distances /= (left_rates + right_rates).sum(axis=1).clip(1e-9)

    is_too_long = (stop - start) * BLOCK_TOKENS > MAX_SEGMENT_TOKENS
    is_change = distances > (GENRE_CHANGE_DISTANCE if is_too_long else ORTHOGRAPHY_CHANGE_DISTANCE)
    if not is_change.any():
        return [start]
    change_point = candidates[(is_change * distances * n_left_blocks * n_right_blocks).argmax()]
    return [
        *_find_change_points(cumulative_counts, start, change_point),
        *_find_change_points(cumulative_counts, change_point, stop),
    ]


def find_segment_spans(
    corpus: Corpus, n_sampled_segments: int = N_SAMPLED_SEGMENTS
) -> list[tuple[int, int]]:
    """Return the (start, stop) token indices of each segment of `corpus`.

    The segments cover the corpus, unless `n_sampled_segments` would hold under half of its tokens.
    Then they are an evenly spaced sample of that many.
    """
    n_tokens = corpus.n_tokens
    if n_tokens > 2 * n_sampled_segments * MAX_SEGMENT_TOKENS:
        starts = np.linspace(0, n_tokens - MAX_SEGMENT_TOKENS, n_sampled_segments).astype(int)
        return [(start, start + MAX_SEGMENT_TOKENS) for start in starts.tolist()]

    n_blocks = -(-n_tokens // BLOCK_TOKENS)
    token_indices = np.flatnonzero(corpus.ids < N_PROFILE_WORDS)
    block_counts = count_pairs(
        token_indices // BLOCK_TOKENS + 1,
        corpus.ids[token_indices],
        (n_blocks + 1, N_PROFILE_WORDS),
    )
    first_blocks = _find_change_points(block_counts.toarray().cumsum(axis=0), 0, n_blocks)
    boundaries = [*(BLOCK_TOKENS * block for block in first_blocks), n_tokens]
    spans: list[tuple[int, int]] = []
    for start, stop in pairwise(boundaries):
        n_segments = -((start - stop) // MAX_SEGMENT_TOKENS)
        spans += pairwise(np.linspace(start, stop, n_segments + 1).astype(int).tolist())
    return spans


def extract_segment(corpus: Corpus, start: int, stop: int) -> tuple[Corpus, Array]:
    """Return the tokens from `start` to `stop` as a corpus, and its words' ids in `corpus`."""
    first_sentence, stop_sentence = np.searchsorted(corpus.offsets, [start + 1, stop])
    offsets = np.unique([start, *corpus.offsets[first_sentence:stop_sentence], stop]) - start
    distinct_ids, local_ids = np.unique(corpus.ids[start:stop], return_inverse=True)
    words = [corpus.words[word_id] for word_id in distinct_ids.tolist()]
    segment = Corpus.from_ids(words, local_ids, offsets)
    word_ids = np.empty(len(words), np.int64)
    word_ids[segment.ids] = corpus.ids[start:stop]
    return segment, word_ids
