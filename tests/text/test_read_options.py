"""Validation and conversion of `ReadOptions`."""

import pytest

from bmmm import InputError
from bmmm.text.read_options import ReadOptions


@pytest.mark.parametrize(
    ("name", "value"),
    [("word_column", 0), ("tag_column", "2"), ("text_column", 0), ("letters", 1), ("tier", 1)],
)
def test_invalid_option_is_named(name, value):
    with pytest.raises(InputError, match=f"{name}={value!r} must be"):
        ReadOptions(**{name: value})


def test_pop_keywords_removes_only_read_options():
    keywords = {"tier": "tx", "format": None, "seed": 1}
    assert ReadOptions.pop_keywords(keywords) == ReadOptions(tier="tx")
    assert keywords == {"seed": 1}


@pytest.mark.parametrize(("tokenize", "expected"), [(None, "text"), (False, False)])
def test_only_an_explicit_default_overrides_a_trained_option(tokenize, expected):
    trained = ReadOptions(format="prose", tokenize=True, letters="'")
    overrides = ReadOptions.from_keywords(tokenize=tokenize).to_keywords()
    assert trained.derive_keywords(**overrides) == {"tokenize": expected, "letters": "'"}
