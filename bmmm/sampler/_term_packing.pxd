# The C types of _term_packing.py.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

ctypedef uint32_t[::1] Packed
ctypedef float[::1] Floats
ctypedef double[::1] Doubles
ctypedef int64_t[::1] Integers
ctypedef const int64_t[::1] Indices

@cython.locals(increment=int64_t)
cdef inline void _unroll_count(
    Packed factors, int64_t start, uint32_t first_factor, int64_t count
) noexcept nogil

@cython.locals(index=int64_t)
cdef inline int64_t _close_run(
    Packed factors, int64_t n_factors, Packed divisors, int64_t n_divisors, Packed run_bounds,
    int64_t run,
) noexcept nogil

@cython.locals(
    n_terms=int64_t, block_index=int64_t, block=int64_t, first_row=int64_t, total=int64_t,
    entry=int64_t,
)
cdef inline int64_t _gather_terms(
    int64_t word_id, const int64_t[:, ::1] entry_offsets, const int32_t[::1] columns, Indices counts,
    Indices block_offsets, Indices block_order, Integers word_terms,
) noexcept nogil

@cython.locals(
    max_small_count=int64_t, n_runs=int64_t, n_factors=int64_t, n_large=int64_t, n_shared=int64_t,
    run_start=int64_t, run_weight=double, word_index=int64_t, word_id=int64_t, n_terms=int64_t,
    n_divisors=int64_t, term=int64_t, row=int64_t, count=int64_t, shared_id=int64_t, is_total=bint,
    weight=double,
)
cdef void _pack_words(
    Packed run_offsets, Packed run_bounds, Floats run_weights, Packed factors, Packed large_offsets,
    Packed large_rows, Doubles large_counts, Doubles large_weights, Packed shared_offsets,
    Packed shared_ids, Indices word_ids, const int64_t[:, ::1] entry_offsets,
    const int32_t[::1] columns, Indices counts, Indices block_offsets, Indices block_order,
    const double[::1] row_weights, Indices first_shared_ids, int increment_bits, Packed divisors,
    Integers word_terms,
) noexcept nogil

@cython.locals(
    run_offsets=Packed, run_bounds=Packed, run_weights=Floats, factors=Packed, large_offsets=Packed,
    large_rows=Packed, large_counts=Doubles, large_weights=Doubles, shared_offsets=Packed,
    shared_ids=Packed, divisors=Packed, word_terms=Integers,
)
cpdef pack_terms(
    terms, Indices word_ids, const int64_t[:, ::1] entry_offsets, const int32_t[::1] columns,
    Indices counts, Indices block_offsets, Indices block_order, const double[::1] row_weights,
    Indices first_shared_ids, int increment_bits, int64_t max_word_terms,
)
