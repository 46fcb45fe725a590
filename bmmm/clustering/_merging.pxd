# The C types of _merging.py.

cimport cython
from libc.stdint cimport int64_t

ctypedef double[::1] Doubles
ctypedef double[:, ::1] Matrix
ctypedef int64_t[::1] Integers

cdef double INFINITE_COST, MIN_GAIN, MIN_WEIGHT

@cython.locals(
    n_items=int64_t, length=int64_t, step=int64_t, item=int64_t, last=int64_t, nearest=int64_t,
    first=int64_t, second=int64_t, cost=double, weight=double, first_term=double,
    second_term=double, total_weight=double,
)
cpdef void merge_nearest_neighbours(
    Matrix costs, Doubles weights, Integers chain, int64_t[:, ::1] pairs, Doubles merge_costs
)

@cython.locals(
    decrease=double, best_gain=double, best_cluster=int64_t, cluster=int64_t, increase=double,
    gain=double,
)
cdef int64_t _find_best_cluster(
    Matrix affinities, int64_t class_id, int64_t current, double weight, double self_affinity,
    Doubles cluster_weights, Doubles objectives,
) noexcept

@cython.locals(
    n_moved=int64_t, index=int64_t, class_id=int64_t, current=int64_t, weight=double,
    self_affinity=double, best=int64_t, sign=int64_t, cluster=int64_t, change=double, other=int64_t,
)
cpdef int64_t move_classes(
    Matrix similarity, Doubles weights, Integers cluster_ids, Matrix affinities, Doubles numerators,
    Doubles cluster_weights, Doubles objectives, Integers member_counts, Integers class_ids,
    bint is_dry_run,
)
