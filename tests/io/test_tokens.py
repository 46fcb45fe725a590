"""The compiled field splitter and interner, compared with pure Python."""

import importlib.util
import re
from itertools import batched, pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sample_files import FUZZED_BYTES

from bmmm.io import _tokens


@pytest.fixture(scope="module", params=["installed", "numba"])
def module(request):
    """Return the module as installed, or its source as it runs where there is no C compiler."""
    if request.param == "installed":
        return _tokens
    source_path = Path(_tokens.__file__).with_name("_tokens.py")
    spec = importlib.util.spec_from_file_location(_tokens.__name__, source_path)
    source_module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(source_module)
    return source_module


def split_fields_in_python(data, at_tabs):
    lines = []
    for raw_line in re.split(rb"\r\n|\r|\n", data):
        line = raw_line.removeprefix(b"\xef\xbb\xbf")
        if at_tabs and line.strip():
            lines.append([field.strip() for field in line.rstrip().split(b"\t")])
        else:
            lines.append(line.split())
    return lines


def slice_spans(data, starts, ends):
    return [data[start:end] for start, end in zip(starts, ends, strict=True)]


@given(FUZZED_BYTES, st.booleans())
def test_split_fields_matches_python(module, data, at_tabs):
    starts, ends, line_offsets = module.split_fields(data, at_tabs)
    fields = slice_spans(data, starts, ends)
    lines = [fields[start:end] for start, end in pairwise(line_offsets)]
    assert lines == split_fields_in_python(data, at_tabs)


@given(FUZZED_BYTES, st.booleans())
def test_join_spans_matches_python(module, data, at_tabs):
    starts, ends, _ = module.split_fields(data, at_tabs)
    assert module.join_spans(data, starts, ends) == b"".join(slice_spans(data, starts, ends))


@given(st.integers(0, 10**6), st.integers(0, 4_000))
def test_interner_matches_a_dict(module, seed, n_spans):
    rng = np.random.default_rng(seed)
    data = rng.integers(2, size=500, dtype=np.uint8).tobytes()
    starts = rng.integers(480, size=n_spans)
    ends = starts + rng.integers(20, size=n_spans)
    index = {}
    expected = [index.setdefault(word, len(index)) for word in slice_spans(data, starts, ends)]
    assert module.Interner().add_spans(data, starts, ends).tolist() == expected


@pytest.mark.parametrize(("start", "end"), [(-1, 1), (2, 1), (0, 4)])
def test_out_of_bounds_spans_are_rejected(module, start, end):
    for function in (module.join_spans, module.Interner().add_spans):
        with pytest.raises(ValueError, match="outside"):
            function(b"abc", np.array([start]), np.array([end]))


def test_interner_keeps_ids_across_calls_and_table_growth(module):
    words = [b"w%d" % (index * 7 % 5_000) * (index % 5) for index in range(12_000)]
    interner = module.Interner()
    index = {}
    for batch in batched(words, 700, strict=False):
        offsets = np.cumsum([0, *map(len, batch)])
        ids = interner.add_spans(b"".join(batch), offsets[:-1], offsets[1:])
        assert ids.tolist() == [index.setdefault(word, len(index)) for word in batch]
    assert interner.get_words() == [word.decode() for word in index]
