"""The memory layout of the count table.

The table has a column for each class. Row 0 holds the class sizes. Then each block has a row for
each of its values, and a row of totals. The columns are scored in tiles of one to four SIMD
vectors, and padded to a whole number of tiles.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from bmmm._util.arrays import Array, compute_offsets

CACHE_LINE_BYTES = 64
VECTOR_WIDTH = 16
MAX_VECTORS_PER_TILE = 4
# The kernel is compiled separately for each tile width, so the default method uses only this one.
DEFAULT_TILE_WIDTH = 32


def allocate_aligned(
    shape: tuple[int, ...], dtype: type, allocate: Callable[..., Array] = np.zeros
) -> Array:
    """Return an array from `allocate` that starts on a cache line, so that no load spans two."""
    size = math.prod(shape)
    buffer = allocate(size + CACHE_LINE_BYTES, dtype)
    start = -buffer.ctypes.data % CACHE_LINE_BYTES // buffer.itemsize
    return buffer[start : start + size].reshape(shape)


def compute_block_offsets(column_counts: Sequence[int]) -> Array:
    """Return each block's first table row, then the number of table rows.

    The totals of block b are in row `offsets[b + 1] - 1`.

    Args:
        column_counts: The number of values in each block.
    """
    return compute_offsets(np.array(column_counts, np.int64) + 1) + 1


def compute_row_weights(block_offsets: Array, block_weights: Sequence[float] | Array) -> Array:
    """Return each table row's weight in a score: 1, or its block's, which is negated for totals.

    Args:
        block_offsets: The result of `compute_block_offsets`.
        block_weights: The weight of each block.
    """
    row_weights = np.append(1.0, np.repeat(block_weights, np.diff(block_offsets)))
    row_weights[block_offsets[1:] - 1] *= -1
    return row_weights
