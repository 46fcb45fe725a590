# cython: annotation_typing=False, boundscheck=False, wraparound=False, initializedcheck=False
# cython: cdivision=True
"""The inner loops of Ward's method and Hartigan's method, which take one small step at a time.

Cython compiles this module with the types in `_merging.pxd`. Without a C compiler, Numba compiles
its loops.
"""

import cython

from bmmm._util.arrays import Array

INFINITE_COST = float("inf")
MIN_GAIN = 1e-9
MIN_WEIGHT = 1e-300


def merge_nearest_neighbours(
    costs: Array, weights: Array, chain: Array, pairs: Array, merge_costs: Array
) -> None:
    """Run Ward's method, with the nearest-neighbour chain algorithm.

    Args:
        costs: The symmetric cost of merging each pair of items, with an infinite diagonal. It is
            overwritten.
        weights: Each item's positive weight. It is overwritten.
        chain: Scratch space, int64 of shape (n_items,).
        pairs: The output: a member of each cluster of each merge, in shape (n_items - 1, 2).
        merge_costs: The output: the cost of each merge.
    """
    n_items = len(weights)
    length = 0
    for step in range(n_items - 1):
        if not length:
            chain[0] = 0
            for item in range(n_items):
                if weights[item] > weights[chain[0]]:
                    chain[0] = item
            length = 1
        while length < n_items:  # Extend the chain until it ends in mutual nearest neighbours.
            last = chain[length - 1]
            nearest = 0
            for item in range(n_items):
                if costs[last, item] < costs[last, nearest]:
                    nearest = item
            if length > 1 and not costs[last, nearest] < costs[last, chain[length - 2]]:
                break
            chain[length] = nearest
            length += 1
        length -= 2
        first = min(chain[length], chain[length + 1])
        second = max(chain[length], chain[length + 1])
        cost = costs[first, second]
        pairs[step, 0] = first
        pairs[step, 1] = second
        merge_costs[step] = cost
        # The Lance-Williams update. The merged cluster takes the index `second`.
        for item in range(n_items):
            weight = weights[item]
            first_term = (weight + weights[first]) * costs[first, item]
            second_term = (weight + weights[second]) * costs[second, item]
            total_weight = weight + weights[first] + weights[second]
            costs[second, item] = (first_term + second_term - weight * cost) / total_weight
        for item in range(n_items):
            costs[item, second] = costs[second, item]
            costs[item, first] = INFINITE_COST
        weights[second] += weights[first]
        weights[first] = 0


def _find_best_cluster(
    affinities: Array,
    class_id: int,
    current: int,
    weight: float,
    self_affinity: float,
    cluster_weights: Array,
    objectives: Array,
) -> int:
    """Return the cluster in which `class_id`, now in `current`, adds most to the objective."""
    # The current cluster is compared with that cluster without the class.
    decrease = 2 * affinities[class_id, current] - self_affinity - objectives[current]
    best_gain = decrease / max(cluster_weights[current] - weight, MIN_WEIGHT) + MIN_GAIN
    best_cluster = current
    for cluster in range(len(objectives)):
        increase = 2 * affinities[class_id, cluster] + self_affinity - objectives[cluster]
        gain = increase / (cluster_weights[cluster] + weight)
        if gain > best_gain and cluster != current:
            best_gain = gain
            best_cluster = cluster
    return best_cluster


def move_classes(
    similarity: Array,
    weights: Array,
    cluster_ids: Array,
    affinities: Array,
    numerators: Array,
    cluster_weights: Array,
    objectives: Array,
    member_counts: Array,
    class_ids: Array,
    is_dry_run: bool,
) -> int:
    """Move each of `class_ids` to its best cluster, and update the clusters' statistics in place.

    Args:
        similarity: The kernel matrix s.
        weights: Each class's weight m.
        cluster_ids: Each class's cluster.
        affinities: Σ_{b in g} m_b s(a, b) for each class a (rows) and cluster g.
        numerators: Σ_{a in g} m_a affinities[a, g] for each cluster g.
        cluster_weights: Each cluster's sum of `weights`.
        objectives: `numerators` / `cluster_weights`.
        member_counts: Each cluster's number of classes. The last one never leaves.
        class_ids: The classes to try. Those that move are copied to its start.
        is_dry_run: Whether to only find the classes that would move.

    Returns:
        The number of classes that move.
    """
    n_moved = 0
    for index in range(len(class_ids)):
        class_id = class_ids[index]
        current = cluster_ids[class_id]
        weight = weights[class_id]
        self_affinity = weight * similarity[class_id, class_id]
        best = _find_best_cluster(
            affinities, class_id, current, weight, self_affinity, cluster_weights, objectives
        )
        if best == current or member_counts[current] == 1:
            continue
        class_ids[n_moved] = class_id
        n_moved += 1
        if is_dry_run:
            continue
        cluster_ids[class_id] = best
        for sign in range(-1, 2, 2):
            cluster = best if sign > 0 else current
            change = 2 * sign * affinities[class_id, cluster] + self_affinity
            numerators[cluster] += weight * change
            for other in range(len(weights)):
                affinities[other, cluster] += sign * weight * similarity[class_id, other]
            cluster_weights[cluster] += sign * weight
            member_counts[cluster] += sign
            objectives[cluster] = numerators[cluster] / max(cluster_weights[cluster], MIN_WEIGHT)
    return n_moved


if not cython.compiled:
    from bmmm._util.jit import compile_module_loops

    compile_module_loops(
        globals(), ["merge_nearest_neighbours", "move_classes"], ["_find_best_cluster"]
    )
