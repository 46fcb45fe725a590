"""The dense array type, and NumPy operations that several packages use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def compute_offsets(lengths: Array) -> Array:
    """Return the start of each of consecutive segments with these `lengths`, then the total."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=offsets[1:], dtype=np.int64)
    return offsets


def concatenate_ranges(starts: Array, lengths: Array) -> Array:
    """Concatenate `range(start, start + length)` for each pair of `starts` and `lengths`."""
    offsets = compute_offsets(lengths)
    return (starts - offsets[:-1]).repeat(lengths) + np.arange(offsets[-1])


def deduplicate_sorted(values: Array) -> Array:
    """Return the distinct elements of `values`, which are in ascending order."""
    return np.concatenate([values[:1], values[1:][values[1:] != values[:-1]]])


def sum_by_group(group_ids: Array, values: Array, n_groups: int) -> Array:
    """Sum the integer `values` by `group_ids`, into shape (n_groups,). It is exact up to 2^53."""
    return np.bincount(group_ids, values, n_groups).astype(np.int64)


def group_rows(*columns: Array) -> tuple[list[list[int]], Array]:
    """Return the distinct rows of the non-negative integer `columns`, and each row's index."""
    row_ids = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        n_values = int(column.max(initial=0)) + 1
        if row_ids.max(initial=0) >= np.iinfo(np.int64).max // n_values:
            _, row_ids = np.unique(row_ids, return_inverse=True)
        row_ids = row_ids * n_values + column
    if row_ids.max(initial=0) < 4 * len(row_ids):  # A dense table is faster than sorting.
        row_ids = compute_offsets(np.bincount(row_ids) > 0)[row_ids]
    else:
        _, row_ids = np.unique(row_ids, return_inverse=True)
    example_indices = np.empty(row_ids.max(initial=-1) + 1, np.int64)
    example_indices[row_ids] = np.arange(len(row_ids))
    rows = np.column_stack([column[example_indices].astype(np.int64) for column in columns])
    return rows.tolist(), row_ids


def argsort_descending(values: Array) -> Array:
    """Return the indices that sort `values` in descending order. The sort is stable."""
    return np.argsort(-values, kind="stable")


def invert_permutation(permutation: Array) -> Array:
    """Return the array `inverse` for which `inverse[permutation[i]] == i`."""
    inverse = np.empty(len(permutation), np.int32)
    inverse[permutation] = np.arange(len(permutation))
    return inverse


def normalize_rows(weights: Array) -> Array:
    """Scale non-negative `weights` to sum to 1 along the last axis. A zero row stays zero."""
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-9)


def scale_to_unit_length(vectors: Array) -> Array:
    """Divide each row of `vectors` by its L2 norm. A zero row stays zero."""
    return vectors / (np.sqrt((vectors * vectors).sum(axis=1, keepdims=True)) + 1e-6)


def compute_entropy_terms(probabilities: Array) -> Array:
    """Return -p log p, in nats, for each element p of `probabilities`. It is 0 where p is 0."""
    return -probabilities * np.log(np.where(probabilities > 0, probabilities, 1))


def compute_entropy(probabilities: Array) -> Array:
    """Return the entropy, in nats, of `probabilities` along the last axis."""
    return compute_entropy_terms(probabilities).sum(axis=-1)


def softmax(logits: Array) -> Array:
    """Convert each row of `logits` to probabilities."""
    return normalize_rows(np.exp(logits - logits.max(axis=1, keepdims=True)))


def log_softmax(logits: Array) -> Array:
    """Convert each row of `logits` to log probabilities."""
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
