"""Pausing the garbage collector."""

import gc

import pytest

from bmmm._util.garbage_collection import pause_garbage_collection


def test_collector_resumes_after_the_outermost_block_even_on_error():
    with pytest.raises(KeyError), pause_garbage_collection():
        with pause_garbage_collection():
            pass
        assert not gc.isenabled()
        raise KeyError
    assert gc.isenabled()
