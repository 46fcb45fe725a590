"""Compare kernel k-means with brute-force evaluation of its objective."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmmm.clustering.kernel_kmeans import cluster_classes, compute_coverage

N_CLASSES = 14
for_each_seed = pytest.mark.parametrize("seed", range(8))


def generate_classes(seed, n_classes=N_CLASSES):
    """Return a random positive definite similarity matrix, and the classes' sizes."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(n_classes, 3))
    return points @ points.T + np.eye(n_classes), rng.integers(1, 999, n_classes)


def compute_objective(similarity, sizes, cluster_ids):
    objective = 0
    for cluster_id in set(cluster_ids.tolist()):
        weights = sizes * (cluster_ids == cluster_id)
        objective += weights @ similarity @ weights / weights.sum()
    return objective


def compute_greedy_objectives(similarity, sizes):
    """Return the objective of 1, 2, ... clusters under Ward's method, by trying every merge."""
    cluster_ids = np.arange(len(sizes))
    objectives = [compute_objective(similarity, sizes, cluster_ids)]
    while pairs := list(itertools.combinations(set(cluster_ids.tolist()), 2)):
        candidates = [np.where(cluster_ids == old, new, cluster_ids) for old, new in pairs]
        cluster_ids = max(candidates, key=lambda ids: compute_objective(similarity, sizes, ids))
        objectives.append(compute_objective(similarity, sizes, cluster_ids))
    return np.array(objectives[::-1])


@for_each_seed
def test_coverage_is_the_rescaled_ward_objective(seed):
    similarity, sizes = generate_classes(seed)
    objectives = compute_greedy_objectives(similarity, sizes)
    expected = (objectives - objectives[0]) / (objectives[-1] - objectives[0])
    assert compute_coverage(similarity, sizes) == pytest.approx(expected)


@for_each_seed
def test_clustering_is_at_least_as_good_as_ward(seed):
    similarity, sizes = generate_classes(seed)
    n_clusters = 2 + seed % 4
    objective = compute_objective(similarity, sizes, cluster_classes(similarity, sizes, n_clusters))
    assert objective >= compute_greedy_objectives(similarity, sizes)[n_clusters - 1] - 1e-6


@for_each_seed
def test_no_single_move_improves_the_clustering(seed):
    similarity, sizes = generate_classes(seed)
    n_clusters = 2 + seed % 4
    cluster_ids = cluster_classes(similarity, sizes, n_clusters)
    objective = compute_objective(similarity, sizes, cluster_ids)
    for class_id, cluster_id in itertools.product(range(N_CLASSES), range(n_clusters)):
        moved_ids = np.where(np.arange(N_CLASSES) == class_id, cluster_id, cluster_ids)
        assert compute_objective(similarity, sizes, moved_ids) <= objective + 1e-6


@for_each_seed
def test_clusters_are_numbered_by_decreasing_size(seed):
    similarity, sizes = generate_classes(seed)
    n_clusters = 2 + seed % 4
    cluster_sizes = np.bincount(cluster_classes(similarity, sizes, n_clusters), sizes, n_clusters)
    assert cluster_sizes[-1] > 0
    assert (np.diff(cluster_sizes) <= 0).all()


@given(st.integers(0, 999), st.integers(1, 8), st.data())
def test_fixed_classes_keep_their_labels_and_no_cluster_is_empty(seed, n_clusters, data):
    similarity, sizes = generate_classes(seed, 20)
    labels = data.draw(st.lists(st.integers(0, n_clusters - 1), max_size=10))
    fixed_labels = np.random.default_rng(seed).permutation(labels + [-1] * (20 - len(labels)))
    cluster_ids = cluster_classes(similarity, sizes, n_clusters, fixed_labels)
    assert (cluster_ids == fixed_labels)[fixed_labels >= 0].all()
    assert set(cluster_ids.tolist()) == set(range(n_clusters))
