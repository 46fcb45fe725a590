"""`count_pairs`, compared with a `Counter`."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmmm._util.sparse import count_pairs

SHAPE = (3, 4)


# Small counts are packed into the sort keys, and large ones take the `argsort` path.
@pytest.mark.parametrize("max_count", [None, 9, 2**59])
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), max_size=12))
def test_count_pairs_matches_a_counter(max_count, pairs):
    counts = [
        1 if max_count is None else max_count // (index + 1) + 1 for index in range(len(pairs))
    ]
    expected = Counter()
    for pair, count in zip(pairs, counts, strict=True):
        expected[pair] += count
    row_indices, column_indices = np.array(pairs, np.int64).reshape(-1, 2).T
    count_array = None if max_count is None else np.array(counts, np.int64)
    matrix = count_pairs(row_indices, column_indices, SHAPE, count_array)
    assert matrix.shape == SHAPE
    assert matrix.has_canonical_format
    assert dict(matrix.todok().items()) == expected


@pytest.mark.parametrize("count", [3, 2**31, 2**61])
def test_large_counts_are_exact(count):
    counts = np.array([count, 1, count + 1])
    matrix = count_pairs(np.array([1, 0, 1]), np.array([2, 0, 2]), (2, 3), counts)
    assert matrix.toarray().tolist() == [[1, 0, 0], [0, 0, 2 * count + 1]]
