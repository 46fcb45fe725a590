"""Compare the class hierarchy with SciPy's Ward linkage."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy

from bmmm.clustering.hierarchy import build_linkage, compute_ward_merges


@given(st.integers(2, 40), st.integers(0, 999))
def test_linkage_matches_scipy_on_unit_vectors(n_classes, seed):
    points = np.random.default_rng(seed).normal(size=(n_classes, 5))
    unit_vectors = points / np.linalg.norm(points, axis=1, keepdims=True)
    expected = hierarchy.linkage(unit_vectors, "ward")
    np.testing.assert_allclose(build_linkage(points @ points.T), expected)


@given(st.integers(2, 40), st.integers(0, 999))
def test_tied_distances_give_a_valid_linkage(n_classes, seed):
    points = np.eye(3)[np.random.default_rng(seed).integers(3, size=n_classes)]
    linkage = build_linkage(points @ points.T)
    assert hierarchy.is_valid_linkage(linkage)
    assert hierarchy.is_monotonic(linkage)
    assert linkage[-1, 3] == n_classes
    assert np.count_nonzero(linkage[:, 2]) == len(np.unique(points, axis=0)) - 1


def test_one_class_has_no_merges():
    assert build_linkage(np.ones((1, 1))).shape == (0, 4)


def test_ward_terminates_on_cyclic_asymmetric_costs():
    costs = np.array([[0, 1, 2], [2, 0, 1], [1, 2, 0]], float)
    assert len(compute_ward_merges(costs, np.ones(3))) == 2
