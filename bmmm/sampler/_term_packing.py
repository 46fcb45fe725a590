# cython: annotation_typing=False, boundscheck=False, wraparound=False, initializedcheck=False
"""Pack counts into the bit fields and runs that `terms.py` describes.

Cython compiles this module with the types in `_term_packing.pxd`. Without a C compiler, Numba
compiles its loops, which makes the first run on a machine slower.
"""

from typing import Any

import cython
import numpy as np

from bmmm._util.arrays import Array


def _unroll_count(factors: Array, start: int, first_factor: int, count: int) -> None:
    """Write `count` consecutive factors, from `first_factor`, at index `start`."""
    factors[start] = first_factor
    if count > 1:  # Most counts are 1.
        for increment in range(1, count):
            factors[start + increment] = first_factor + increment


def _close_run(
    factors: Array, n_factors: int, divisors: Array, n_divisors: int, run_bounds: Array, run: int
) -> int:
    """Append a run's `divisors` to `factors`, set its bounds, and return the new `n_factors`."""
    for index in range(n_divisors):
        factors[n_factors + index] = divisors[index]
    run_bounds[2 * run + 1] = n_factors
    run_bounds[2 * run + 2] = n_factors + n_divisors
    return n_factors + n_divisors


def _gather_terms(
    word_id: int,
    entry_offsets: Array,
    columns: Array,
    counts: Array,
    block_offsets: Array,
    block_order: Array,
    word_terms: Array,
) -> int:
    """Write the table row and count of each of a word's terms to `word_terms`; return their number.

    No branch here depends on a loaded count, so the cache misses of all the blocks overlap.
    """
    word_terms[0] = 0  # The word counts once in row 0, the class sizes.
    word_terms[1] = 1
    n_terms = 1
    for block_index in range(len(block_order)):
        block = block_order[block_index]
        first_row = block_offsets[block]
        total = 0
        for entry in range(entry_offsets[word_id, block], entry_offsets[word_id + 1, block]):
            word_terms[2 * n_terms] = first_row + columns[entry]
            word_terms[2 * n_terms + 1] = counts[entry]
            total += counts[entry]
            n_terms += 1
        word_terms[2 * n_terms] = block_offsets[block + 1] - 1
        word_terms[2 * n_terms + 1] = total
        n_terms += 1
    return n_terms


def _pack_words(
    run_offsets: Array,
    run_bounds: Array,
    run_weights: Array,
    factors: Array,
    large_offsets: Array,
    large_rows: Array,
    large_counts: Array,
    large_weights: Array,
    shared_offsets: Array,
    shared_ids: Array,
    word_ids: Array,
    entry_offsets: Array,
    columns: Array,
    counts: Array,
    block_offsets: Array,
    block_order: Array,
    row_weights: Array,
    first_shared_ids: Array,
    increment_bits: int,
    divisors: Array,
    word_terms: Array,
) -> None:
    """Implement `pack_terms`, with buffers for one run's `divisors` and for `word_terms`."""
    max_small_count = 1 << increment_bits
    n_runs = 0
    n_factors = 0
    n_large = 0
    n_shared = 0
    run_start = 0
    run_weight = 1.0
    for word_index in range(len(word_ids)):
        word_id = word_ids[word_index]
        n_terms = _gather_terms(
            word_id, entry_offsets, columns, counts, block_offsets, block_order, word_terms
        )
        n_divisors = 0
        for term in range(n_terms):
            row = word_terms[2 * term]
            count = word_terms[2 * term + 1]
            shared_id = first_shared_ids[row] + count - 1
            if shared_id < first_shared_ids[row + 1]:  # This includes every count of 0.
                shared_ids[n_shared] = shared_id
                n_shared += count > 0
            elif count > max_small_count:
                large_rows[n_large] = row
                large_counts[n_large] = count
                large_weights[n_large] = row_weights[row]
                n_large += 1
            else:
                is_total = row_weights[row] < 0
                weight = -row_weights[row] if is_total else row_weights[row]
                if weight != run_weight and (n_factors > run_start or n_divisors):
                    run_weights[n_runs] = run_weight
                    n_factors = _close_run(
                        factors, n_factors, divisors, n_divisors, run_bounds, n_runs
                    )
                    n_runs += 1
                    run_start = n_factors
                    n_divisors = 0
                run_weight = weight
                if is_total:
                    _unroll_count(divisors, n_divisors, row << increment_bits, count)
                    n_divisors += count
                else:
                    _unroll_count(factors, n_factors, row << increment_bits, count)
                    n_factors += count
        if n_factors > run_start or n_divisors:
            run_weights[n_runs] = run_weight
            n_factors = _close_run(factors, n_factors, divisors, n_divisors, run_bounds, n_runs)
            n_runs += 1
            run_start = n_factors
        run_offsets[word_index + 1] = n_runs
        large_offsets[word_index + 1] = n_large
        shared_offsets[word_index + 1] = n_shared


def pack_terms(
    terms: Any,
    word_ids: Array,
    entry_offsets: Array,
    columns: Array,
    counts: Array,
    block_offsets: Array,
    block_order: Array,
    row_weights: Array,
    first_shared_ids: Array,
    increment_bits: int,
    max_word_terms: int,
) -> None:
    """Write the terms of `word_ids` into `terms`, with the GIL released.

    Args:
        terms: The output, a `WordTerms` whose arrays are large enough. Bounds are not checked.
        word_ids: The words to pack, in order.
        entry_offsets: Each word's first index into `columns` and `counts`, for each block.
            The shape is (n_words + 1, n_blocks).
        columns: The column of each nonzero count, within its block.
        counts: The nonzero counts.
        block_offsets: Each block's first table row, then the number of table rows.
        block_order: The order in which to pack the blocks.
        row_weights: Each table row's weight, which is negated for a row of totals.
        first_shared_ids: The id of each table row's first shared term, then their number.
        increment_bits: The number of low bits of a factor that hold its increment.
        max_word_terms: An upper bound on the number of terms of one word.
    """
    run_offsets, run_bounds, run_weights, factors = terms[:4]
    large_offsets, large_rows, large_counts, large_weights = terms[4:8]
    shared_offsets, shared_ids = terms[8:10]
    divisors = np.empty(len(block_order) << increment_bits, np.uint32)
    word_terms = np.empty(2 * max_word_terms, np.int64)
    with cython.nogil:
        _pack_words(
            run_offsets,
            run_bounds,
            run_weights,
            factors,
            large_offsets,
            large_rows,
            large_counts,
            large_weights,
            shared_offsets,
            shared_ids,
            word_ids,
            entry_offsets,
            columns,
            counts,
            block_offsets,
            block_order,
            row_weights,
            first_shared_ids,
            increment_bits,
            divisors,
            word_terms,
        )


if not cython.compiled:
    from bmmm._util.jit import compile_module_loops

    inline_names = ["_unroll_count", "_close_run", "_gather_terms"]
    compile_module_loops(globals(), ["_pack_words"], inline_names)
