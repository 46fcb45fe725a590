"""Statistics of adjacent tags in an untagged text, from its words' tag probabilities."""

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.sparse import Sparse


def append_boundary(probabilities: Array) -> Array:
    """Add a row and a column for the sentence boundary, which has a tag of its own."""
    padded = np.zeros(np.add(probabilities.shape, 1), probabilities.dtype)
    padded[:-1, :-1] = probabilities
    padded[-1, -1] = 1
    return padded


def compute_bigram_ratios(word_bigrams: Sparse, probabilities: Array) -> dict[int, Array]:
    """Return P(t | s) / P(t), for the tag t of a token and the tag s at offset -1 or 1 from it.

    Args:
        word_bigrams: A text's bigram counts, with the sentence boundary last.
        probabilities: The result of `append_boundary` for its words.

    Returns:
        For each offset, an array of shape (n_tags + 1, n_tags). The last s is the boundary.
    """
    observed = probabilities.T @ (word_bigrams @ probabilities)
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / max(observed.sum(), 1)
    ratios = (observed + 1) / (expected + 1)
    return {-1: ratios[:, :-1], 1: ratios.T[:, :-1]}
