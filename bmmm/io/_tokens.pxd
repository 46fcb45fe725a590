# The C types of _tokens.py.
# Cython warns about `inline` here, but honours it, and the loops need it for speed.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

ctypedef const uint8_t[::1] Text
ctypedef const int64_t[::1] Indices
ctypedef uint8_t[::1] Buffer
ctypedef int32_t[::1] Ids
ctypedef int64_t[::1] Integers
ctypedef int64_t[:, ::1] Matrix

cdef int64_t BATCH_SIZE, PREFIX_BYTES, HASH_MULTIPLIER

cdef bint _is_line_end(uint8_t byte) noexcept nogil
cdef bint _is_blank(uint8_t byte) noexcept nogil
cdef int64_t _skip_bom(Text text, int64_t index) noexcept nogil

@cython.locals(
    size=int64_t, n_candidates=int64_t, index=int64_t, n_fields=int64_t, n_lines=int64_t,
    next_start=int64_t, candidate=int64_t, byte=uint8_t, field_start=int64_t, field_end=int64_t,
)
cdef int64_t _find_fields(
    Text text, bint at_tabs, Integers starts, Integers ends, Integers line_offsets
) noexcept nogil

@cython.locals(
    text=Text, starts=Integers, ends=Integers, line_offsets=Integers,
    n_lines=int64_t,
)
cpdef split_fields(bytes data, bint at_tabs)

@cython.locals(total_length=int64_t, n_invalid=int64_t, index=int64_t)
cdef int64_t _sum_span_lengths(int64_t size, Indices starts, Indices ends) noexcept nogil

@cython.locals(total_length=int64_t)
cdef int64_t _validate_spans(int64_t size, Indices starts, Indices ends) except -1

@cython.locals(position=int64_t, span=int64_t, index=int64_t)
cdef void _copy_spans(Text text, Indices starts, Indices ends, Buffer output) noexcept nogil

@cython.locals(text=Text, output=Buffer)
cpdef join_spans(bytes data, Indices starts, Indices ends)

cdef inline uint32_t _load_four_bytes(Text text, int64_t index) noexcept nogil

@cython.locals(prefix=uint64_t)
cdef inline int64_t _load_prefix(Text text, int64_t start, int64_t length) noexcept nogil

@cython.locals(product=uint64_t)
cdef inline uint64_t _mix_bits(uint64_t value) noexcept nogil

@cython.locals(value=uint64_t, offset=int64_t)
cdef inline uint64_t _hash_span(Text text, int64_t start, int64_t length, int64_t prefix) noexcept nogil

@cython.locals(offset=int64_t)
cdef inline bint _has_same_tail(
    Text text, int64_t start, int64_t length, Buffer words, int64_t word_start
) noexcept nogil

@cython.locals(
    size=int64_t, slot_mask=int64_t, lane=int64_t, start=int64_t, length=int64_t, prefix=int64_t,
    slot=int64_t, entry=int64_t, word_id=int64_t, word_start=int64_t, offset=int64_t,
)
cdef int64_t _intern_batch(
    Text text, Indices starts, Indices ends, int64_t first, Ids ids, Matrix slots,
    Buffer words, Integers offsets, int64_t n_words, Matrix scratch,
) noexcept nogil

cdef void _intern_spans(
    Text text, Indices starts, Indices ends, Ids ids, Matrix slots,
    Buffer words, Integers offsets, Integers progress, Matrix scratch,
) noexcept nogil

cdef class Interner:
    cdef object _words, _slots, _offsets, _n_words

    @cython.locals(
        text=Text, ids=Ids, words=Buffer, progress=Integers,
        scratch=Matrix, slots=Matrix, offsets=Integers,
    )
    cpdef add_spans(self, bytes data, Indices starts, Indices ends)
