"""Thread pools and the BLAS thread limit."""

from contextvars import ContextVar
from threading import get_ident

import numpy  # noqa: F401 - It loads BLAS.
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from bmmm._util.parallel import call_in_parallel, limit_blas_threads, limit_jobs, map_batches


def get_blas_thread_count():
    return min(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


def test_parallel_calls_can_nest_in_a_blas_limit():
    get_limited_count = limit_blas_threads()(get_blas_thread_count)
    with threadpool_limits(2, "blas"):
        with limit_blas_threads():
            assert call_in_parallel([get_limited_count] * 2, 2) == [1, 1]
        assert get_blas_thread_count() == 2


def test_parallel_calls_inherit_context_variables():
    variable = ContextVar("variable", default="default")
    with variable.set("inherited"):
        assert call_in_parallel([variable.get, variable.get], 2) == ["inherited"] * 2


@pytest.mark.parametrize("n_items", [0, 1, 3, 100])
def test_batches_cover_the_items_in_order(n_items):
    items = list(range(n_items))
    batches = map_batches(items.__getitem__, n_items, 3)
    assert batches == ([items[start : start + 3] for start in range(0, n_items, 3)] or [[]])


def test_job_limit_applies_to_batches():
    with limit_jobs(1):
        assert len(set(map_batches(lambda _: get_ident(), 10_000, 1))) == 1
