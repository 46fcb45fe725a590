"""Convert count blocks to the terms of each word's Gibbs conditional.

For a row of the count table (see `layout.py`), let n be its count in class k without the word, c
the word's count, and a the row's prior: β for a value, Fβ for the total of F values, and α for
the class sizes. Then

    log P(k) = Σ over rows of ± weight · log[(n + a)(n + a + 1) ... (n + a + c - 1)] + constant,

where totals take the minus sign. A small count is unrolled into its c factors, and factors of
equal weight form a run, in which many share one logarithm. A large count is stored as it is.

While the table is constant, a term depends only on its row and count. So a term that many words of
a batch have is *shared*: it is evaluated once for the batch, and each word only adds the result.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bmmm._util.arrays import Array, compute_offsets
from bmmm._util.errors import InputError
from bmmm.sampler._term_packing import pack_terms
from bmmm.sampler.blocks import Block
from bmmm.sampler.layout import compute_block_offsets, compute_row_weights

INCREMENT_BITS = 4
MAX_SMALL_COUNT = 1 << INCREMENT_BITS
# Factors, and indices of factors, are uint32.
MAX_TABLE_ROWS = 2 ** (32 - INCREMENT_BITS) - 1
MAX_TERMS = 2**32 // MAX_SMALL_COUNT - 1
MAX_FLOAT32_COUNT = 128  # The term of a larger count needs float64 to stay within 0.001 nats.
# Sharing saves time for a factor that a batch has this many times, and for a table row in which a
# batch has this many large counts.
MIN_SHARED_FACTORS = 16
MIN_SHARED_LARGE_COUNTS = 128
_SAMPLE_SIZE = 1_500  # The number of words from which those frequencies are estimated.


class SharedTerms(NamedTuple):
    """The terms that are evaluated once for a batch. A row has those of the counts 1, 2, and so on.

    Attributes:
        rows: The table row of each term.
        counts: The count of each term.
        weights: The signed weight of each term.
    """

    rows: Array
    counts: Array
    weights: Array


class WordTerms(NamedTuple):
    """The terms of a sequence of words, in the form that the kernel reads.

    Attributes:
        run_offsets: Word w has the runs `run_offsets[w]:run_offsets[w + 1]`.
        run_bounds: The numerator of run r is `factors[run_bounds[2r]:run_bounds[2r + 1]]`, and its
            denominator continues up to `run_bounds[2r + 2]`.
        run_weights: The weight of each run.
        factors: For each factor, `(table row << INCREMENT_BITS) + increment`, where the increment
            goes from 0 to c - 1.
        large_offsets: Word w has the large counts `large_offsets[w]:large_offsets[w + 1]`.
        large_rows: The table row of each large count.
        large_counts: The counts above `MAX_SMALL_COUNT`.
        large_weights: The signed weight of each large count.
        shared_offsets: Word w has `shared_ids[shared_offsets[w]:shared_offsets[w + 1]]`.
        shared_ids: Indices into `shared`.
        shared: The builder's shared terms.
    """

    run_offsets: Array
    run_bounds: Array
    run_weights: Array
    factors: Array
    large_offsets: Array
    large_rows: Array
    large_counts: Array
    large_weights: Array
    shared_offsets: Array
    shared_ids: Array
    shared: SharedTerms


class TermBuilder:
    """A builder of the terms of any subset of the rows of `blocks`, on any number of threads.

    Attributes:
        shared: The shared terms. There are none until `share_frequent_terms` is called.
    """

    def __init__(self, blocks: Sequence[Block]) -> None:
        matrices = [block.matrix for block in blocks]
        self._block_offsets = compute_block_offsets([matrix.shape[1] for matrix in matrices])
        if (n_rows := self._block_offsets[-1]) > MAX_TABLE_ROWS:
            raise InputError(
                f"too many feature values to sample: {n_rows:,}, over the limit of "
                f"{MAX_TABLE_ROWS:,}"
            )
        first_entries = compute_offsets(np.array([matrix.nnz for matrix in matrices], np.int64))
        entry_offsets = [
            matrix.indptr + first_entry
            for matrix, first_entry in zip(matrices, first_entries[:-1], strict=True)
        ]
        # A word's offsets into all the blocks are contiguous, because they are read together.
        self._entry_offsets = np.stack(entry_offsets, axis=1, dtype=np.int64)
        self._columns = np.concatenate([matrix.indices for matrix in matrices], dtype=np.int32)
        self._counts = np.concatenate([matrix.data for matrix in matrices], dtype=np.int64)
        self._entries_per_word = np.diff(sum(matrix.indptr.astype(np.int64) for matrix in matrices))
        weights = np.array([block.weight for block in blocks], np.float64)
        # Blocks of weight 1 come first, so that they share a run with the class sizes.
        self._block_order = np.lexsort((weights, weights != 1))
        self._row_weights = compute_row_weights(self._block_offsets, weights)
        self._set_shared_counts(np.zeros(n_rows, np.int64))

    def share_frequent_terms(self, batch_size: int) -> None:
        """Make `build_terms` share the terms that are frequent in `batch_size` typical words."""
        n_words = len(self._entries_per_word)
        stride = max(n_words // _SAMPLE_SIZE, 1)
        sample_ids = np.arange(stride // 2, n_words, stride)
        terms = self.build_terms(sample_ids)
        sample_fraction = len(sample_ids) / batch_size
        n_rows = self._block_offsets[-1]
        factor_counts = np.bincount(terms.factors[: terms.run_bounds[2 * terms.run_offsets[-1]]])
        min_factors = max(MIN_SHARED_FACTORS * sample_fraction, 1)
        frequent_factors = np.flatnonzero(factor_counts >= min_factors)
        max_counts = np.bincount(frequent_factors >> INCREMENT_BITS, minlength=n_rows)
        n_large = np.bincount(terms.large_rows[: terms.large_offsets[-1]], minlength=n_rows)
        max_counts[n_large >= max(MIN_SHARED_LARGE_COUNTS * sample_fraction, 1)] = MAX_FLOAT32_COUNT
        self._set_shared_counts(max_counts)

    def _set_shared_counts(self, max_counts: Array) -> None:
        """Share the terms of each table row whose count is at most its entry in `max_counts`."""
        self._first_shared_ids = compute_offsets(max_counts)
        rows = np.repeat(np.arange(len(max_counts), dtype=np.uint32), max_counts)
        counts = np.arange(1.0, len(rows) + 1) - self._first_shared_ids[rows]
        self.shared = SharedTerms(rows, counts, self._row_weights[rows])

    def build_terms(self, word_ids: Array) -> WordTerms:
        """Return the terms of the blocks' rows `word_ids`, in that order."""
        n_words = len(word_ids)
        terms_per_word = self._entries_per_word[word_ids] + len(self._block_offsets)
        n_terms = int(terms_per_word.sum())
        if n_terms > MAX_TERMS:
            raise InputError(f"too many words to sample ({n_words:,}): raise --min-count")
        # These sizes are upper bounds. Pages that are never written take no memory.
        terms = WordTerms(
            run_offsets=np.zeros(n_words + 1, np.uint32),
            run_bounds=np.zeros(2 * n_terms + 1, np.uint32),
            run_weights=np.empty(n_terms, np.float32),
            factors=np.empty(n_terms * MAX_SMALL_COUNT, np.uint32),
            large_offsets=np.zeros(n_words + 1, np.uint32),
            large_rows=np.empty(n_terms, np.uint32),
            large_counts=np.empty(n_terms),
            large_weights=np.empty(n_terms),
            shared_offsets=np.zeros(n_words + 1, np.uint32),
            shared_ids=np.empty(n_terms, np.uint32),
            shared=self.shared,
        )
        pack_terms(
            terms,
            word_ids.astype(np.int64),
            self._entry_offsets,
            self._columns,
            self._counts,
            self._block_offsets,
            self._block_order,
            self._row_weights,
            self._first_shared_ids,
            INCREMENT_BITS,
            int(terms_per_word.max(initial=0)),
        )
        return terms
