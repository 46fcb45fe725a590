# The C types of _spelling.py. Products of hashes are unsigned, so that overflow is defined.
# Cython warns about `inline` here, but honours it, and the loops need it for speed.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

ctypedef const uint32_t[::1] CodePoints
ctypedef const int64_t[::1] Indices
ctypedef int32_t[::1] Slots
ctypedef int32_t[:, ::1] IdMatrix
ctypedef int64_t[:, ::1] Matrix

cdef int64_t SIGNED_HASH_BASE

@cython.locals(key=uint64_t, index=int64_t)
cdef inline int64_t _hash_span(CodePoints code_points, int64_t start, int64_t end) noexcept nogil

@cython.locals(first=int64_t, size=int64_t, half=int64_t)
cdef inline int64_t _find_key(Indices keys, int64_t key) noexcept nogil

@cython.locals(
    slot_mask=int64_t, slot=int64_t, n_affixes=int64_t, word_id=int64_t, start=int64_t, end=int64_t,
    key=int64_t, product=uint64_t,
)
cdef int64_t _factorize_block(
    CodePoints code_points, Indices word_ends, int64_t length, Slots slots, Matrix spans,
    IdMatrix affix_ids, Matrix keys, int64_t block,
) noexcept nogil

@cython.locals(
    code_points=CodePoints, word_ends=Indices, text=str, n_words=object, slots=Slots, spans=Matrix,
    affix_ids=IdMatrix, keys=Matrix, block=int64_t, length=int64_t, n_affixes=int64_t, index=int64_t,
)
cpdef factorize_affixes(characters, list lengths)

@cython.locals(
    n_pairs=int64_t, start=int64_t, word_id=int64_t, end=int64_t, best_start=int64_t,
    best_size=int64_t, best_ending=int64_t, first_split=int64_t, split=int64_t, ending=int64_t,
    stem=int64_t, limit=int64_t, index=int64_t,
)
cdef int64_t _find_other_endings(
    Indices ending_keys, Indices ending_ids, Indices stem_keys, Matrix stem_spans,
    Indices stem_endings, int64_t min_stem_length, int64_t max_ending_length,
    CodePoints code_points, Indices word_ends, int64_t max_values, Matrix pairs,
) noexcept nogil

cdef class ParadigmIndex:
    cdef Indices _ending_keys, _ending_ids, _stem_keys, _stem_endings
    cdef Matrix _stem_spans
    cdef int64_t _min_stem_length, _max_ending_length

    @cython.locals(pairs=Matrix, n_pairs=int64_t)
    cpdef find_other_endings(self, CodePoints code_points, Indices word_ends, int64_t max_values)
