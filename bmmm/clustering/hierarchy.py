"""Ward's agglomerative clustering of classes, and Brown-style bit paths through its tree."""

from typing import NamedTuple

import numpy as np

from bmmm._util.arrays import Array
lazy from bmmm.clustering._merging import merge_nearest_neighbours


class WardMerge(NamedTuple):
    """The merge of two clusters, each identified by the index of one of its members."""

    first: int
    second: int
    cost: float


def compute_ward_merges(costs: Array, weights: Array) -> list[WardMerge]:
    """Run Ward's method, with the nearest-neighbour chain algorithm.

    Args:
        costs: The cost of merging each pair of items, of shape (n_items, n_items).
        weights: Each item's positive weight, of shape (n_items,).

    Returns:
        The n_items - 1 merges, by increasing cost.
    """
    # Any asymmetry, even from rounding, could make the chain cycle.
    costs = np.minimum(costs, costs.T, dtype=np.float64, order="C")
    np.fill_diagonal(costs, np.inf)
    n_items = len(costs)
    pairs = np.empty((n_items - 1, 2), np.int64)
    merge_costs = np.empty(n_items - 1)
    chain = np.empty(n_items, np.int64)
    merge_nearest_neighbours(costs, weights.astype(np.float64), chain, pairs, merge_costs)
    merges = map(WardMerge, *pairs.T.tolist(), merge_costs.tolist(), strict=True)
    return sorted(merges, key=lambda merge: merge.cost)


def build_linkage(similarity: Array) -> Array:
    """Return Ward's linkage of the classes, after normalizing `similarity` to cosines.

    SciPy's own `linkage` takes longer to import than a small text takes to fit.

    Args:
        similarity: The classes' similarity, of shape (n_classes, n_classes).

    Returns:
        A linkage matrix in SciPy's format, of shape (n_classes - 1, 4).
    """
    n_classes = len(similarity)
    diagonal = similarity.diagonal().astype(float).clip(1e-9)
    squared_distances = (2 - 2 * similarity / np.sqrt(np.outer(diagonal, diagonal))).clip(0)
    linkage = np.zeros((n_classes - 1, 4))
    node_sizes = [1] * n_classes
    roots = np.arange(n_classes)  # The highest node so far above each class.
    for step, merge in enumerate(compute_ward_merges(squared_distances, np.ones(n_classes))):
        left, right = sorted(roots[[merge.first, merge.second]])
        node_sizes.append(node_sizes[left] + node_sizes[right])
        linkage[step] = left, right, max(merge.cost, 0) ** 0.5, node_sizes[-1]
        roots[(roots == left) | (roots == right)] = n_classes + step
    return linkage


def compute_tree_paths(linkage: Array) -> list[str]:
    """Return each class's path from the root of `linkage`, as a string of 0s and 1s."""
    n_classes = len(linkage) + 1
    paths = [""] * (2 * n_classes - 1)
    children = linkage[:, :2].astype(int).tolist()
    for step in reversed(range(len(linkage))):
        for bit, child in enumerate(children[step]):
            paths[child] = paths[n_classes + step] + str(bit)
    return [path or "0" for path in paths[:n_classes]]
