"""The input of the similarity network: a graph with a node for each class."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from bmmm._util.arrays import Array, normalize_rows, scale_to_unit_length

# Maps a slice of rows and a slice of columns to that block of a symmetric class-by-class matrix.
# With thousands of classes, the full matrices of all the features would take too much memory.
type PairFeature = Callable[[slice, slice], Array]


@dataclass
class ClassGraph:
    """The features of a text's classes. The network's weights depend on each dict's order.

    Attributes:
        sizes: Each class's token count, at least 1, of shape (n_classes,).
        class_features: The node features, each of shape (n_classes,).
        adjacency: The edge weights for each edge type, of shape (n_classes, n_classes). Row a
            weights the messages that class a receives.
        pair_features: The features of pairs of classes.
    """

    sizes: Array
    class_features: dict[str, Array] = field(default_factory=dict)
    adjacency: dict[str, Array] = field(default_factory=dict)
    pair_features: dict[str, PairFeature] = field(default_factory=dict)

    def get_feature_names(self) -> dict[str, list[str]]:
        """Return the three lists of names, under the keys that store them with the weights."""
        return {
            "class_feature_names": list(self.class_features),
            "edge_type_names": list(self.adjacency),
            "pair_feature_names": list(self.pair_features),
        }

    def stack_class_features(self) -> Array:
        """Return the class features as float32, of shape (n_classes, n_class_features)."""
        return np.stack(list(self.class_features.values()), axis=1, dtype=np.float32)

    def stack_pair_features(self, rows: slice = slice(None), columns: slice = slice(None)) -> Array:
        """Return the features of `rows` × `columns`, in shape (n_rows, n_columns, n_features)."""
        return np.stack([feature(rows, columns) for feature in self.pair_features.values()], axis=2)


def wrap_matrix(matrix: Array) -> PairFeature:
    """Return the pair feature whose values are the entries of the symmetric `matrix`."""
    return lambda rows, columns: matrix[rows, columns]


def wrap_inner_products(vectors: Array) -> PairFeature:
    """Return the pair feature whose values are the inner products of the rows of `vectors`."""
    return lambda rows, columns: vectors[rows] @ vectors[columns].T


def embed_distributions(counts: Array) -> Array:
    """Return a centred, unit-length Hellinger embedding of each row of `counts`.

    It is the square root of the row's distribution minus that of the pooled rows' distribution.
    """
    pooled = normalize_rows(counts.sum(axis=0))
    return scale_to_unit_length(np.sqrt(normalize_rows(counts)) - np.sqrt(pooled))
