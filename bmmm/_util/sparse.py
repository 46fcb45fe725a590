"""Construction of CSR matrices, and arithmetic on their rows."""

import numpy as np
from scipy import sparse

from bmmm._util.arrays import Array, compute_entropy_terms, compute_offsets

type Sparse = sparse.csr_array


def build_csr(values: Array, column_indices: Array, row_offsets: Array, n_columns: int) -> Sparse:
    """Build a CSR matrix, with the 32-bit indices that scikit-learn requires where they fit.

    Args:
        values: The stored values, in row order.
        column_indices: The column of each value.
        row_offsets: The index of each row's first value, then `len(values)`.
        n_columns: The number of columns.
    """
    index_dtype = np.int32 if len(values) < 2**31 else np.int64
    indices = column_indices.astype(index_dtype, copy=False)
    indptr = row_offsets.astype(index_dtype, copy=False)
    return sparse.csr_array((values, indices, indptr), shape=(len(row_offsets) - 1, n_columns))


def encode_one_hot(labels: Array, n_columns: int) -> Sparse:
    """Encode `labels` as shape (len(labels), n_columns). A negative label gives an empty row."""
    has_label = labels >= 0
    column_indices = labels[has_label]
    ones = np.ones(len(column_indices), np.int64)
    return build_csr(ones, column_indices, compute_offsets(has_label), n_columns)


def count_pairs(
    row_indices: Array, column_indices: Array, shape: tuple[int, int], counts: Array | None = None
) -> Sparse:
    """Count the occurrences of each (row, column) pair.

    Args:
        row_indices: The row of each pair.
        column_indices: The column of each pair.
        shape: The shape of the result.
        counts: The integer multiplicity of each pair, by default 1.
    """
    n_column_bits = int(shape[1]).bit_length()
    n_spare_bits = 63 - n_column_bits - int(shape[0]).bit_length()
    keys = np.left_shift(row_indices, n_column_bits, dtype=np.int64)
    keys |= column_indices
    if counts is None:
        keys.sort()
    elif int(counts.max(initial=0)).bit_length() <= n_spare_bits:
        # `sort` is many times faster than `argsort`, so pack the counts into the keys' low bits.
        keys <<= n_spare_bits
        keys |= counts
        keys.sort()
        counts = keys & ((1 << n_spare_bits) - 1)
        keys >>= n_spare_bits
    else:
        order = keys.argsort()
        keys = keys[order]
        counts = counts[order]
    is_run_start = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=is_run_start[1:-1])
    if counts is not None and is_run_start.all():
        totals = counts
    else:
        (run_starts,) = is_run_start.nonzero()
        totals = np.diff(run_starts) if counts is None else np.add.reduceat(counts, run_starts[:-1])
        keys = keys[run_starts[:-1]]
    row_offsets = keys.searchsorted(np.arange(shape[0] + 1) << n_column_bits)
    keys &= (1 << n_column_bits) - 1
    return build_csr(totals, keys, row_offsets, shape[1])


def remap_entries(matrix: Sparse, new_ids: Array) -> tuple[Array, Array, Array]:
    """Return a square matrix's rows, columns and values, with index i replaced by `new_ids[i]`."""
    new_ids = new_ids.astype(np.int32, copy=False)
    return np.repeat(new_ids, np.diff(matrix.indptr)), new_ids[matrix.indices], matrix.data


def remap_matrix(matrix: Sparse, new_ids: Array, size: int) -> Sparse:
    """Move row and column i of `matrix` to `new_ids[i]` in shape (size, size), summing overlaps."""
    row_indices, column_indices, counts = remap_entries(matrix, new_ids)
    return count_pairs(row_indices, column_indices, (size, size), counts)


def get_row_indices(matrix: Sparse) -> Array:
    """Return the row index of each stored value of `matrix`."""
    return np.arange(matrix.shape[0]).repeat(matrix.indptr[1:] - matrix.indptr[:-1])


def sum_rows(matrix: Sparse, values: Array) -> Array:
    """Sum `values`, which has an element for each stored value of `matrix`, by row."""
    return np.bincount(get_row_indices(matrix), values, matrix.shape[0])


def replace_values(matrix: Sparse, values: Array) -> Sparse:
    """Return a float32 matrix with the sparsity pattern of `matrix` and these stored `values`."""
    return build_csr(values.astype(np.float32), matrix.indices, matrix.indptr, matrix.shape[1])


def normalize_sparse_rows(matrix: Sparse, power: float = 1.0, prior_count: float = 0.0) -> Sparse:
    """Raise the values of `matrix` to `power`, and divide each row by its sum + `prior_count`."""
    values = matrix.data.astype(np.float32) ** power
    totals = np.repeat(sum_rows(matrix, values) + prior_count, np.diff(matrix.indptr))
    return replace_values(matrix, values / totals)


def compute_row_entropies(counts: Sparse) -> Array:
    """Return the entropy, in nats, of the distribution given by each row of `counts`."""
    return sum_rows(counts, compute_entropy_terms(normalize_sparse_rows(counts).data))
