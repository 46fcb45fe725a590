"""Group many classes into a few clusters, by weighted kernel k-means.

With s the classes' similarity and m their token counts, the clusters g maximize

    Σ_g Σ_{a, b in g} m_a m_b s(a, b) / Σ_{a in g} m_a.

Ward's method gives the initial clusters, and Hartigan's method then moves single classes while the
objective increases. Each restart does the same with a few extra clusters first, and the best
result is kept.
"""

from functools import partial
from itertools import pairwise

import numpy as np

from bmmm._util.arrays import Array, argsort_descending, invert_permutation, sum_by_group
from bmmm._util.sparse import Sparse, encode_one_hot, normalize_sparse_rows
from bmmm.clustering.hierarchy import compute_ward_merges
lazy from bmmm.clustering._merging import move_classes

EXTRA_CLUSTER_COUNTS = (0, 1, 2, 4, 8, 16)  # One for each restart.
MAX_CLUSTERS_FOR_RESTARTS = 64
_MAX_PASSES = 20
_CANNOT_LINK_COST = 1e100


def _compute_ward_costs(similarity: Array, weights: Array) -> Array:
    """Return the decrease in the objective from merging each pair of classes."""
    diagonal = similarity.diagonal()
    return (diagonal[:, None] + diagonal - 2 * similarity) / (1 / weights[:, None] + 1 / weights)


def _build_weighted_membership(cluster_ids: Array, weights: Array, n_clusters: int) -> Sparse:
    """Return a matrix of shape (n_clusters, n_classes) with each class's weight in its cluster."""
    return encode_one_hot(cluster_ids, n_clusters).T.multiply(weights).tocsr()


def _refine_clusters(
    similarity: Array, weights: Array, cluster_ids: Array, n_clusters: int, is_fixed: Array
) -> float:
    """Update `cluster_ids` in place by Hartigan's method, and return the objective."""
    membership = _build_weighted_membership(cluster_ids, weights, n_clusters)
    affinities = np.ascontiguousarray((membership @ similarity).T)
    current_affinities = affinities[np.arange(len(cluster_ids)), cluster_ids]
    numerators = np.bincount(cluster_ids, weights * current_affinities, n_clusters)
    cluster_weights = np.bincount(cluster_ids, weights, n_clusters)
    objectives = numerators / cluster_weights.clip(1)
    member_counts = np.bincount(cluster_ids, minlength=n_clusters)
    statistics = affinities, numerators, cluster_weights, objectives, member_counts
    move = partial(move_classes, similarity, weights, cluster_ids, *statistics)
    for _ in range(_MAX_PASSES):
        candidate_ids = np.flatnonzero(~is_fixed)
        if not (n_candidates := move(candidate_ids, is_dry_run=True)):
            break
        move(candidate_ids[:n_candidates], is_dry_run=False)
    return float(objectives.sum())


def _cut_ward_tree(
    similarity: Array, weights: Array, cannot_link_ids: Array, cluster_counts: list[int]
) -> list[Array]:
    """Return each class's cluster under Ward's method, for each of the ascending `cluster_counts`.

    No two of the classes `cannot_link_ids` are merged.
    """
    n_classes = len(weights)
    costs = _compute_ward_costs(similarity, weights)
    costs[np.ix_(cannot_link_ids, cannot_link_ids)] = _CANNOT_LINK_COST
    merges = compute_ward_merges(costs, weights)
    roots = np.arange(n_classes)
    partitions = []
    for n_before, n_after in pairwise([n_classes, *reversed(cluster_counts)]):
        for merge in merges[n_classes - n_before : n_classes - n_after]:
            roots[roots == roots[merge.first]] = roots[merge.second]
        partitions.append(np.unique(roots, return_inverse=True)[1])
    return partitions[::-1]


def _remap_cluster_ids(
    cluster_ids: Array, sizes: Array, n_clusters: int, anchor_ids: Array, anchor_labels: Array
) -> Array:
    """Give the anchors' clusters `anchor_labels`, and the others the free numbers by size."""
    cluster_sizes = sum_by_group(cluster_ids, sizes, n_clusters)
    cluster_sizes[cluster_ids[anchor_ids]] = -1
    ranks = invert_permutation(argsort_descending(cluster_sizes))
    free_labels = np.setdiff1d(np.arange(n_clusters), anchor_labels)
    new_ids = np.append(free_labels, anchor_labels)[ranks]
    new_ids[cluster_ids[anchor_ids]] = anchor_labels
    return new_ids[cluster_ids]


def cluster_classes(
    similarity: Array, sizes: Array, n_clusters: int, fixed_labels: Array | None = None
) -> Array:
    """Partition the classes into `n_clusters` non-empty clusters.

    Args:
        similarity: The kernel matrix, of shape (n_classes, n_classes).
        sizes: Each class's token count, of shape (n_classes,).
        n_clusters: The number of clusters, at most n_classes.
        fixed_labels: The cluster that each class must be in, or -1 for any.

    Returns:
        Each class's cluster. Those without a fixed class are numbered by decreasing token count.
    """
    similarity = similarity.astype(np.float64, order="C")
    weights = sizes.clip(1).astype(np.float64)
    if fixed_labels is None:
        fixed_labels = np.full(len(sizes), -1)
    is_fixed = fixed_labels >= 0
    # The first class with each fixed label is an anchor, which the others with that label follow.
    anchor_labels, first_indices, anchor_indices = np.unique(
        fixed_labels[is_fixed], return_index=True, return_inverse=True
    )
    anchor_ids = np.flatnonzero(is_fixed)[first_indices]

    def run_restart(cluster_ids: Array, n_current: int) -> tuple[float, Array]:
        """Refine `n_current` clusters; if they are too many, merge them and refine again."""
        cluster_ids[is_fixed] = cluster_ids[anchor_ids[anchor_indices]]
        objective = _refine_clusters(similarity, weights, cluster_ids, n_current, is_fixed)
        if n_current == n_clusters:
            return objective, cluster_ids
        token_counts = _build_weighted_membership(cluster_ids, weights, n_current)
        cluster_similarity = pool_similarity(similarity, token_counts)
        cluster_weights = token_counts.sum(axis=1).clip(1)
        (merged_ids,) = _cut_ward_tree(
            cluster_similarity, cluster_weights, cluster_ids[anchor_ids], [n_clusters]
        )
        return run_restart(merged_ids[cluster_ids], n_clusters)

    extra_counts = EXTRA_CLUSTER_COUNTS if n_clusters <= MAX_CLUSTERS_FOR_RESTARTS else (0,)
    counts = [n_clusters + extra for extra in extra_counts if n_clusters + extra <= len(sizes)]
    partitions = _cut_ward_tree(similarity, weights, anchor_ids, counts)
    results = map(run_restart, partitions, counts, strict=True)
    _, cluster_ids = max(results, key=lambda result: result[0])
    return _remap_cluster_ids(cluster_ids, sizes, n_clusters, anchor_ids, anchor_labels)


def compute_coverage(similarity: Array, sizes: Array) -> Array:
    """Return the objective of Ward's 1, 2, ..., n_classes clusters, rescaled to go from 0 to 1.

    Args:
        similarity: The kernel matrix, of shape (n_classes, n_classes).
        sizes: Each class's token count, of shape (n_classes,).
    """
    weights = sizes.clip(1).astype(np.float64)
    costs = _compute_ward_costs(similarity.astype(np.float64), weights)
    merges = compute_ward_merges(costs, weights)
    gains = np.cumsum([0.0, *(max(merge.cost, 0) for merge in reversed(merges))])
    return gains / max(gains[-1], 1e-9)


def pool_similarity(similarity: Array, token_counts: Sparse) -> Array:
    """Return the token-weighted mean similarity of clusters, in shape (n_clusters, n_clusters).

    Args:
        similarity: The classes' similarity, of shape (n_classes, n_classes).
        token_counts: Each cluster's tokens from each class, of shape (n_clusters, n_classes).
    """
    proportions = normalize_sparse_rows(token_counts)
    return proportions @ (proportions @ similarity).T
