"""L2-regularized softmax regression on dense and hashed features, with fixed logit offsets.

The loss is

    -Σ_i Σ_t targets_it log softmax(offsets_i + x_i W)_t + |W|² / 2,

so a feature's scale is the standard deviation of its Gaussian prior. The loss is convex, and does
not depend on the order of the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.lbfgs import minimize_lbfgs
from bmmm._util.sparse import Sparse, build_csr, encode_one_hot

HASH_BITS = 22
N_HASHED_COLUMNS = 1 << HASH_BITS
MAX_DUAL_ROWS = 600
MAX_STEPS = 60
# The typical second derivative of the cross-entropy in a logit, for the preconditioner.
SOFTMAX_CURVATURE = 0.02
MIN_GRAM_EIGENVALUE = 1e-2


def mix_hashes(hashes: Array, salt: Array | int) -> Array:
    """Rehash 64-bit `hashes` with a multiply-xorshift function that depends on `salt`."""
    hashes = hashes + (salt << 40)
    hashes *= 0x9E3779B97F4A7C15
    hashes ^= hashes >> 29
    hashes *= 0xBF58476D1CE4E5B9
    hashes ^= hashes >> 32
    return hashes


def hash_to_columns(hashes: Array, salt: Array | int) -> Array:
    """Map 64-bit `hashes` to feature columns. Each feature template has its own `salt`."""
    return (mix_hashes(hashes, salt) >> 64 - HASH_BITS).astype(np.int32)


def _build_column_lookup(columns: Array) -> Array:
    """Return each hashed column's 1-based index in `columns`, or 0 if it is absent."""
    lookup = np.zeros(N_HASHED_COLUMNS, np.int32)
    lookup[columns] = np.arange(1, len(columns) + 1)
    return lookup


def _renumber_columns(features: Sparse, column_lookup: Array, n_columns: int) -> Sparse:
    """Renumber the columns of `features`. Column 0 collects those that the lookup lacks."""
    return build_csr(
        features.data, column_lookup.take(features.indices), features.indptr, n_columns + 1
    )


@dataclass(frozen=True)
class LinearWeights:
    """The weights of a regression.

    Attributes:
        dense: The weights of the dense features, of shape (n_dense_features, n_tags).
        columns: The hashed columns that have weights.
        sparse: Their weights, of shape (1 + len(columns), n_tags). Row 0 is zero, and serves all
            other columns.
    """

    dense: Array
    columns: Array
    sparse: Array

    @cached_property
    def _column_lookup(self) -> Array:
        return _build_column_lookup(self.columns)

    def get_column_weights(self, columns: Array) -> Array:
        """Return a new array with the weights of each of the hashed `columns`."""
        return self.sparse.take(self._column_lookup.take(columns), axis=0)

    def score_hashed_features(self, features: Sparse) -> Array:
        """Return the logits that hashed `features` contribute, with shape (n_rows, n_tags)."""
        return _renumber_columns(features, self._column_lookup, len(self.columns)) @ self.sparse

    def to_state(self) -> dict[str, Any]:
        """Return the arrays to save."""
        return {"dense": self.dense, "columns": self.columns, "sparse": self.sparse}

    @classmethod
    def from_state(cls, state: dict[str, Any], n_dense_features: int, n_tags: int) -> Self:
        """Restore the result of `to_state`, or raise `ValueError` if it has other dimensions."""
        columns = state["columns"]
        if not (columns >> HASH_BITS == 0).all():
            raise ValueError(f"a hashed column is outside the range 0 to {N_HASHED_COLUMNS - 1}")
        return cls(
            dense=state["dense"].reshape(n_dense_features, n_tags),
            columns=columns,
            sparse=state["sparse"].reshape(len(columns) + 1, n_tags),
        )

    def __getstate__(self) -> dict[str, Any]:
        # Omit the cached lookup table, which takes 16 MB.
        return self.to_state()


class FeatureGroup(NamedTuple):
    """Features that examples may share, as the tokens of one word do.

    Attributes:
        dense: An array of shape (n_rows, n_dense_features).
        hashed: A matrix of shape (n_rows, N_HASHED_COLUMNS).
        row_indices: The row of each example, or None if each example has its own.
        min_rows: A hashed column gets weights only if at least this many rows have it.
    """

    dense: Array
    hashed: Sparse
    row_indices: Array | None = None
    min_rows: int = 1


def _build_merging_basis(features: Sparse) -> Sparse:
    """Return orthonormal columns that merge the columns of `features` that only one row has.

    At the optimum, the weights of a row's own columns are proportional to their values, so one
    parameter serves them all. They are over half of the hashed columns.
    """
    transpose = features.T.tocsr()
    n_columns = transpose.shape[0]
    is_shared = np.diff(transpose.indptr) > 1
    n_shared = int(np.count_nonzero(is_shared))
    own_entries = transpose.indptr[:-1][~is_shared]
    own_rows, merged_ids = np.unique(transpose.indices[own_entries], return_inverse=True)
    own_values = transpose.data[own_entries]
    norms = np.sqrt(np.bincount(merged_ids, own_values**2)).clip(1e-9)
    values = np.ones(n_columns, np.float32)
    values[~is_shared] = own_values / norms[merged_ids]
    new_columns = np.cumsum(is_shared) - 1
    new_columns[~is_shared] = n_shared + merged_ids
    return build_csr(values, new_columns, np.arange(n_columns + 1), int(n_shared) + len(own_rows))


class _DesignBlock:
    """The design matrix of a `FeatureGroup`, whose shared rows are stored and multiplied once.

    Its columns are the dense features, then the hashed `columns` in `_build_merging_basis`.
    """

    def __init__(self, group: FeatureGroup) -> None:
        columns, row_counts = np.unique(group.hashed.indices, return_counts=True)
        self.columns = columns[row_counts >= group.min_rows]
        column_lookup = _build_column_lookup(self.columns)
        compact_features = _renumber_columns(group.hashed, column_lookup, len(self.columns))
        features = compact_features[:, 1:].astype(np.float32, copy=False)
        self._basis = _build_merging_basis(features)
        self._sparse = features @ self._basis
        self._sparse_transpose = self._sparse.T.tocsr()
        self._dense = group.dense.astype(np.float32, copy=False)
        self._row_indices = group.row_indices
        self._summing_matrix = None
        if group.row_indices is not None:
            one_hot = encode_one_hot(group.row_indices, len(group.dense))
            self._summing_matrix = one_hot.T.tocsr().astype(np.float32)
        self.n_columns = self._dense.shape[1] + self._sparse.shape[1]

    def _expand_rows(self, row_values: Array) -> Array:
        if self._row_indices is None:
            return row_values
        return row_values.take(self._row_indices, axis=0)

    def _sum_examples(self, values: Array) -> Array:
        return values if self._summing_matrix is None else self._summing_matrix @ values

    def multiply_weights(self, weights: Array) -> Array:
        """Return X @ `weights`, with a row for each example."""
        n_dense = self._dense.shape[1]
        return self._expand_rows(self._dense @ weights[:n_dense] + self._sparse @ weights[n_dense:])

    def multiply_transpose(self, values: Array) -> list[Array]:
        """Return Xᵀ @ `values`, as its dense rows and its hashed rows."""
        row_values = self._sum_examples(values)
        return [self._dense.T @ row_values, self._sparse_transpose @ row_values]

    def sum_squares(self, example_weights: Array) -> Array:
        """Return the sum of each column's squares, weighted by `example_weights`."""
        row_weights = self._sum_examples(example_weights)
        dense_sums = (self._dense * self._dense).T @ row_weights
        return np.concatenate([dense_sums, self._sparse_transpose.power(2) @ row_weights])

    def compute_gram(self) -> Array:
        """Return X @ Xᵀ."""
        gram = self._dense @ self._dense.T + (self._sparse @ self._sparse_transpose).toarray()
        return self._expand_rows(self._expand_rows(gram).T)

    def build_weights(self, weights: Array) -> LinearWeights:
        """Convert `weights`, which have a row for each column."""
        dense_weights, sparse_weights = np.split(weights, [self._dense.shape[1]])
        sparse_weights = np.pad(self._basis @ sparse_weights, ((1, 0), (0, 0)))
        return LinearWeights(dense_weights, self.columns, sparse_weights)


class _DenseBlock(NamedTuple):
    """A design matrix that is one dense array."""

    matrix: Array

    @property
    def n_columns(self) -> int:
        return int(self.matrix.shape[1])

    def multiply_weights(self, weights: Array) -> Array:
        return self.matrix @ weights

    def multiply_transpose(self, values: Array) -> list[Array]:
        return [self.matrix.T @ values]

    def sum_squares(self, example_weights: Array) -> Array:
        return (self.matrix * self.matrix).T @ example_weights


def _minimize_loss(
    blocks: Sequence[_DesignBlock | _DenseBlock], offsets: Array, targets: Array, max_steps: int
) -> list[Array]:
    """Minimize the loss, and return the weights of each of `blocks`."""
    row_totals = targets.sum(axis=1, keepdims=True)
    split_indices = np.cumsum([block.n_columns for block in blocks])[:-1]
    # Jacobi preconditioning: the curvature is far greater for frequent features than for rare ones.
    curvatures = np.concatenate([block.sum_squares(row_totals) for block in blocks])
    scales = ((1 + SOFTMAX_CURVATURE * curvatures) ** -0.5).astype(np.float32)
    # NumPy reduces a short last axis slowly, so the softmax works on transposed arrays.
    targets_by_tag = np.ascontiguousarray(targets.T)
    example_totals = row_totals[:, 0]

    def compute_loss(point: Array) -> tuple[float, Array]:
        weights = point * scales
        logits = offsets.copy()
        for block, block_weights in zip(blocks, np.split(weights, split_indices), strict=True):
            logits += block.multiply_weights(block_weights)
        logits = np.ascontiguousarray(logits.T)
        logits -= logits.max(axis=0)
        loss = float(np.vdot(weights, weights)) / 2 - float(np.vdot(targets_by_tag, logits))
        residuals = np.exp(logits, out=logits)
        partition_sums = residuals.sum(axis=0)
        loss += float(example_totals @ np.log(partition_sums))
        residuals *= example_totals / partition_sums
        residuals -= targets_by_tag
        residuals = np.ascontiguousarray(residuals.T)
        start = 0
        for block in blocks:
            for gradient in block.multiply_transpose(residuals):
                weights[start : start + len(gradient)] += gradient
                start += len(gradient)
        weights *= scales
        return loss, weights

    initial_point = np.zeros((len(scales), targets.shape[1]), np.float32)
    return np.split(minimize_lbfgs(compute_loss, initial_point, max_steps) * scales, split_indices)


def _solve_dual(
    blocks: Sequence[_DesignBlock], offsets: Array, targets: Array, max_steps: int
) -> list[Array]:
    """Optimize in the span of the rows, which holds the optimum by the representer theorem."""
    gram = np.sum([block.compute_gram() for block in blocks], axis=0)
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    singular_values = np.sqrt(eigenvalues.clip(MIN_GRAM_EIGENVALUE))
    design = _DenseBlock(eigenvectors * singular_values)
    (coordinates,) = _minimize_loss([design], offsets, targets, max_steps)
    dual_weights = eigenvectors / singular_values @ coordinates
    return [np.concatenate(block.multiply_transpose(dual_weights)) for block in blocks]


def fit_softmax_regression(
    groups: Sequence[FeatureGroup], offsets: Array, targets: Array, max_steps: int = MAX_STEPS
) -> list[LinearWeights]:
    """Fit the weights of each of `groups` jointly, by L-BFGS.

    Args:
        groups: The features.
        offsets: The logits at zero weights, of shape (n_examples, n_tags).
        targets: Tag counts, which may be fractional, of shape (n_examples, n_tags).
        max_steps: The iteration limit.
    """
    blocks = [_DesignBlock(group) for group in groups]
    offsets = offsets.astype(np.float32, copy=False)
    targets = targets.astype(np.float32, copy=False)
    if not len(targets):
        weights = [np.zeros((block.n_columns, targets.shape[1]), np.float32) for block in blocks]
    elif len(targets) > MAX_DUAL_ROWS:
        weights = _minimize_loss(blocks, offsets, targets, max_steps)
    else:
        weights = _solve_dual(blocks, offsets, targets, max_steps)
    return [block.build_weights(values) for block, values in zip(blocks, weights, strict=True)]
