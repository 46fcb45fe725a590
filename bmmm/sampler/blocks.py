"""The count block, which is the sampler's only view of a feature."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from bmmm._util.arrays import Array, compute_offsets
from bmmm._util.sparse import Sparse, build_csr, encode_one_hot


@dataclass(frozen=True)
class Block:
    """The counts of one multinomial's values, with a row for each word type.

    Attributes:
        name: The block's name, such as "context-1".
        matrix: A CSR matrix of non-negative integer counts, of shape (n_words, len(columns)).
        columns: The name of each value.
        weight: The multiplier of the block's log-likelihood.
        group: Blocks of one group share their prior β. By default a block has its own.
        min_types: A fit drops the columns that are nonzero for fewer word types than this.
    """

    name: str
    matrix: Sparse
    columns: list[str]
    weight: float = 1.0
    group: str = ""
    min_types: int = 0

    @cached_property
    def column_ids(self) -> dict[str, int]:
        """The index of each name in `columns`."""
        return {column: index for index, column in enumerate(self.columns)}

    def select_rows(self, row_indices: Array) -> Self:
        """Return a block with a copy of the rows at `row_indices`."""
        return replace(self, matrix=self.matrix[row_indices])

    def select_first_rows(self, n_rows: int) -> Self:
        """Return a block with a view of the first `n_rows` rows."""
        row_offsets = self.matrix.indptr[: n_rows + 1]
        n_entries = self.matrix.indptr[n_rows]
        counts = self.matrix.data[:n_entries]
        column_indices = self.matrix.indices[:n_entries]
        matrix = build_csr(counts, column_indices, row_offsets, len(self.columns))
        return replace(self, matrix=matrix)

    def align_columns(self, reference: Block) -> Self:
        """Return the same counts under the columns of `reference`. Other columns are dropped."""
        if reference.columns == self.columns:
            return self
        new_ids = [reference.column_ids.get(column, -1) for column in self.columns]
        return self._remap_columns(np.array(new_ids, np.int32), reference.columns)

    def drop_rare_columns(self, word_ids: Array | None = None) -> Self:
        """Return a block without the columns that fewer than `min_types` word types have.

        Args:
            word_ids: The word type of each row, if the rows are tokens.
        """
        if not self.min_types:
            return self
        matrix = self.matrix
        if word_ids is not None and self.min_types > 1:
            matrix = encode_one_hot(word_ids, int(word_ids.max()) + 1).T.tocsr() @ matrix
        type_counts = np.bincount(matrix.indices, minlength=len(self.columns))
        is_kept = type_counts >= self.min_types
        if is_kept.all():
            return self
        new_ids = np.where(is_kept, np.cumsum(is_kept) - 1, -1)
        return self._remap_columns(new_ids, list(compress(self.columns, is_kept.tolist())))

    def _remap_columns(self, new_ids: Array, columns: list[str]) -> Self:
        """Move column i to index `new_ids[i]` of `columns`, or drop it if that is -1."""
        column_indices = new_ids[self.matrix.indices]
        is_kept = column_indices >= 0
        row_offsets = compute_offsets(is_kept)[self.matrix.indptr]
        counts = self.matrix.data[is_kept]
        matrix = build_csr(counts, column_indices[is_kept], row_offsets, len(columns))
        return replace(self, matrix=matrix, columns=columns)
