"""Distributional features of each class's left and right neighbours, and the graph's edges."""

from typing import NamedTuple

import numpy as np

from bmmm._util.arrays import Array, compute_entropy, normalize_rows
from bmmm._util.sparse import encode_one_hot
from bmmm.clustering.class_graph import ClassGraph, embed_distributions, wrap_inner_products
from bmmm.text.counts import Counts

# The inverse temperature of the softmax over context cosines that weights the "similar" edges.
SIMILAR_EDGE_SCALE = 3


class _NeighbourCounts(NamedTuple):
    """Statistics of the neighbours on one side.

    Attributes:
        counts: The bigram counts, of shape (n_classes, n_classes + 1). The last column is the
            sentence boundary.
        damped_counts: The same with each word bigram's count damped, so closer to type counts.
        pmi: Half the smoothed pointwise mutual information of `counts`.
        n_distinct: The number of distinct neighbours of each word.
    """

    counts: Array
    damped_counts: Array
    pmi: Array
    n_distinct: Array


def _add_side_features(
    graph: ClassGraph,
    side: str,
    neighbours: _NeighbourCounts,
    labels: Array,
    parent_classes: Array,
    token_counts: Array,
) -> Array:
    """Add the features and edges of one `side`, "left" or "right", to `graph`.

    `token_counts` has the number of bigrams that each class, and the boundary, ends.

    Returns:
        An embedding of each class's distribution over its neighbours' parent classes.
    """
    n_parents = parent_classes.max() + 1
    parent_ids = np.append(parent_classes, n_parents)  # The boundary is its own parent.
    parent_membership = encode_one_hot(parent_ids, n_parents + 1).astype(np.float32)
    parent_counts = neighbours.counts @ parent_membership
    damped_parent_counts = neighbours.damped_counts @ parent_membership
    class_contexts = embed_distributions(neighbours.damped_counts)
    parent_contexts = embed_distributions(damped_parent_counts)
    token_contexts = embed_distributions(parent_counts)
    pooled_contexts = embed_distributions(parent_membership[:-1].T @ damped_parent_counts)
    graph.pair_features |= {
        f"{side}_class_cosine": wrap_inner_products(class_contexts),
        f"{side}_parent_cosine": wrap_inner_products(parent_contexts),
        f"{side}_token_cosine": wrap_inner_products(token_contexts),
        f"{side}_pooled_cosine": wrap_inner_products(pooled_contexts[parent_classes]),
    }

    features = graph.class_features
    probabilities = normalize_rows(neighbours.counts)
    class_probabilities = probabilities[:, :-1]
    for name in ("type_token_ratio", "word_frequency", "capital"):
        features[f"{side}_{name}"] = class_probabilities @ features[name].astype(np.float32)
    # The expected fraction of a neighbouring class's tokens that are adjacent to this class.
    coverage = (probabilities * neighbours.counts / token_counts).sum(axis=1)
    n_distinct = np.bincount(labels, neighbours.n_distinct[: len(labels)], len(parent_classes))
    features |= {
        f"{side}_boundary": probabilities[:, -1] ** 0.5,
        f"{side}_punctuation": (class_probabilities @ features["punctuation"]) ** 0.5,
        f"{side}_entropy": compute_entropy(normalize_rows(parent_counts)) / 2 - 1.3,
        f"{side}_type_entropy": compute_entropy(normalize_rows(damped_parent_counts)) / 2 - 1.5,
        f"{side}_mean_pmi": 2 * (probabilities * neighbours.pmi).sum(axis=1),
        f"{side}_max_probability": probabilities.max(axis=1),
        f"{side}_coverage": coverage**0.5,
        f"{side}_distinct_ratio": n_distinct / graph.sizes,
    }
    graph.adjacency[side] = normalize_rows(neighbours.damped_counts)[:, :-1]
    return parent_contexts


def _add_pmi_features(graph: ClassGraph, pmi: Array) -> None:
    """Add how often two classes are adjacent, from the `pmi` of each ordered pair of classes."""
    graph.class_features["self_pmi"] = pmi.diagonal()
    graph.pair_features |= {
        "max_pmi": lambda rows, columns: np.maximum(pmi[rows, columns], pmi.T[rows, columns]),
        "min_pmi": lambda rows, columns: np.minimum(pmi[rows, columns], pmi.T[rows, columns]),
    }


def _add_symmetry_features(graph: ClassGraph, left: Array, right: Array) -> None:
    """Add the cosines between the `left` and `right` context embeddings."""

    def compute_cross_cosines(rows: slice, columns: slice) -> Array:
        return np.maximum(left[rows] @ right[columns].T, right[rows] @ left[columns].T)

    graph.pair_features["cross_side_cosine"] = compute_cross_cosines
    graph.class_features["context_symmetry"] = (left * right).sum(axis=1)


def _add_pooling_edges(graph: ClassGraph, left: Array, right: Array, parent_classes: Array) -> None:
    """Add edges from classes with similar contexts, from sibling classes, and from all classes."""
    weights = np.sqrt(graph.sizes, dtype=np.float32)
    affinities = np.exp(SIMILAR_EDGE_SCALE * (left @ left.T + right @ right.T)) * weights
    np.fill_diagonal(affinities, 0)
    graph.adjacency |= {
        "similar": normalize_rows(affinities),
        "sibling": normalize_rows((parent_classes[:, None] == parent_classes) * weights),
        "global": np.broadcast_to(normalize_rows(weights), affinities.shape),
    }


def add_context_features(
    graph: ClassGraph,
    text: Counts,
    labels: Array,
    parent_classes: Array,
    bigrams: Array,
    damped_bigrams: Array,
) -> None:
    """Add the context features and all the edges to `graph`, in place.

    Args:
        graph: The graph to extend, which has its size and spelling features already.
        text: The word bigram counts.
        labels: The class of each of the `len(labels)` most frequent words.
        parent_classes: For each class, the sampled class from which it was split.
        bigrams: The result of `count_class_bigrams`, of shape (n_classes + 1, n_classes + 1).
        damped_bigrams: The same, with damping.
    """
    bigrams = bigrams.astype(np.float32)
    damped_bigrams = damped_bigrams.astype(np.float32)
    token_counts = bigrams.sum(axis=0).clip(1)
    expected_bigrams = np.outer(bigrams.sum(axis=1), normalize_rows(token_counts))
    pmi = np.log((bigrams + 0.5) / (expected_bigrams + 0.5)) / 2
    _add_pmi_features(graph, pmi[:-1, :-1])

    n_predecessors = np.bincount(text.bigrams.indices, minlength=len(labels))
    n_successors = np.diff(text.bigrams.indptr)
    sides = {
        "left": _NeighbourCounts(bigrams.T[:-1], damped_bigrams.T[:-1], pmi.T[:-1], n_predecessors),
        "right": _NeighbourCounts(bigrams[:-1], damped_bigrams[:-1], pmi[:-1], n_successors),
    }
    left_contexts, right_contexts = (
        _add_side_features(graph, side, neighbours, labels, parent_classes, token_counts)
        for side, neighbours in sides.items()
    )
    _add_symmetry_features(graph, left_contexts, right_contexts)
    _add_pooling_edges(graph, left_contexts, right_contexts, parent_classes)
