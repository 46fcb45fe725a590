"""Thread pools. The compiled kernels release the GIL, and no result depends on scheduling."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any

lazy from joblib import cpu_count
lazy from threadpoolctl import ThreadpoolController

from bmmm._util.validation import check_integer

MAX_JOBS = 1024
# NumPy holds the GIL between operations, so more threads than this do not speed up batches.
MAX_BATCH_THREADS = 4
MIN_BATCHES_FOR_THREADS = 8

# The BLAS thread limit is process-wide, so only one thread at a time may set and restore it.
_BLAS_LIMIT_LOCK = threading.Lock()
_default_jobs = ContextVar("bmmm_default_jobs", default=0)
_is_blas_limited = ContextVar("bmmm_is_blas_limited", default=False)


def resolve_job_count(jobs: int | None) -> int:
    """Validate `jobs` and return it. None and -1 give the `limit_jobs` value, or all the cores."""
    if jobs is None or jobs == -1:
        return _default_jobs.get() or cpu_count()
    check_integer("jobs", jobs, 1, MAX_JOBS)
    return int(jobs)


def limit_jobs(jobs: int) -> AbstractContextManager[object]:
    """Return a context in which code that takes no thread count uses at most `jobs` threads."""
    return _default_jobs.set(jobs)


@cache
def _get_threadpool_controller() -> Any:
    return ThreadpoolController()


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Run BLAS on one thread. Its idle threads busy-wait, which takes cores from the sampler."""
    if _is_blas_limited.get():  # The enclosing block may be in a thread that waits for this one.
        yield
        return
    with (
        _BLAS_LIMIT_LOCK,
        _get_threadpool_controller().limit(limits=1, user_api="blas"),
        _is_blas_limited.set(True),
    ):
        yield


def call_in_parallel[Result](functions: Sequence[Callable[[], Result]], jobs: int) -> list[Result]:
    """Call `functions` on `jobs` threads, and return their results in order.

    The calling thread runs the last function, which should be the slowest. The others inherit its
    context variables.
    """
    if jobs == 1 or len(functions) < 2:
        return [function() for function in functions]
    with ThreadPoolExecutor(jobs - 1) as executor:
        futures = [executor.submit(copy_context().run, function) for function in functions[:-1]]
        last_result = functions[-1]()
        return [*(future.result() for future in futures), last_result]


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int
) -> Iterator[Result]:
    """Apply `function` to `items` on `jobs` threads, in order and with bounded read-ahead."""
    if jobs == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(jobs) as executor:
        yield from executor.map(function, items, buffersize=jobs)


def map_batches[Result](
    function: Callable[[slice], Result], n_items: int, batch_size: int
) -> list[Result]:
    """Apply `function` to consecutive slices of `range(n_items)`, on threads if there are many.

    Each slice has up to `batch_size` items. If `n_items` is 0, there is one empty slice.
    """
    starts = range(0, max(n_items, 1), batch_size)
    batches = [slice(start, min(start + batch_size, n_items)) for start in starts]
    if len(batches) < MIN_BATCHES_FOR_THREADS:
        return list(map(function, batches))
    with ThreadPoolExecutor(min(resolve_job_count(None), MAX_BATCH_THREADS)) as executor:
        return list(executor.map(function, batches))
