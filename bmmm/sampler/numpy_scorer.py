"""The conditional of `terms.py` in NumPy, for a few words that the table does not count.

It avoids the import of Numba and the set-up of the kernel's inputs, which dominate for few words.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from bmmm._util.arrays import Array
from bmmm.sampler.blocks import Block
from bmmm.sampler.count_table import CountTable
from bmmm.sampler.layout import compute_block_offsets, compute_row_weights

_CLASS_SIZE_ROW = 0


class NumpyScorer:
    """Scores words against a count table.

    Args:
        table: The table. It must not change afterwards.
        layout: The table's blocks, for their columns and weights.
    """

    def __init__(self, table: CountTable, layout: Sequence[Block]) -> None:
        self._table = table
        self._priors = table.compute_row_priors()
        offsets = compute_block_offsets([len(block.columns) for block in layout])
        # Each block has a table row for each of its columns, and then one for its total.
        self._block_rows = [(start, stop - 1) for start, stop in pairwise(offsets.tolist())]
        self._weights = compute_row_weights(offsets, [block.weight for block in layout])

    def score_columns(self, blocks: Sequence[Sequence[Sequence[int]]]) -> Array:
        """Return unnormalized log probabilities, of shape (n_words, n_classes).

        Args:
            blocks: For each block and word, the column ids, each as many times as it counts.
        """
        # A term is weight * log(count + prior + step), with the weight, count and prior of a row.
        term_rows: list[int] = []
        term_steps: list[int] = []
        word_starts = []
        for word_blocks in zip(*blocks, strict=True):
            word_starts.append(len(term_rows))
            term_rows.append(_CLASS_SIZE_ROW)
            term_steps.append(0)
            for (first_row, total_row), column_ids in zip(
                self._block_rows, word_blocks, strict=True
            ):
                for index, column_id in enumerate(column_ids):
                    term_rows += first_row + column_id, total_row
                    n_repeats = column_ids[:index].count(column_id) if index else 0
                    term_steps += n_repeats, index
        rows = np.fromiter(term_rows, np.intp, len(term_rows))
        steps = np.fromiter(term_steps, float, len(term_steps))
        counts = self._table.counts.take(rows, axis=0)[:, : self._table.n_classes]
        terms = np.log(counts + (self._priors[rows] + steps)[:, None])
        terms *= self._weights[rows][:, None]
        return np.add.reduceat(terms, word_starts)
