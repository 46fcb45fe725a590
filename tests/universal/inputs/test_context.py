"""Nearest-neighbour search."""

import numpy as np
import pytest

from bmmm.universal.inputs.context import find_nearest_neighbours


def test_nearest_neighbours_match_full_sort():
    vectors = np.random.default_rng(0).random((600, 5)).astype(np.float32)
    all_similarities = vectors @ vectors.T
    np.fill_diagonal(all_similarities, -1)
    indices, similarities = find_nearest_neighbours(vectors)
    assert similarities == pytest.approx(-np.sort(-all_similarities)[:, :8], abs=1e-5)
    assert np.take_along_axis(all_similarities, indices, 1) == pytest.approx(similarities, abs=1e-5)
