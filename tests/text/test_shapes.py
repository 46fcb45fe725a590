"""Word shape flags and features."""

import pytest

from bmmm.text.char_array import CharArray
from bmmm.text.shapes import ALPHANUMERIC, compute_shape_features, compute_shape_flags


@pytest.mark.parametrize("word", ["watangara", "watang'ara", "apa'", "'ochkin", "ma:kai", "kai˜"])
def test_letter_punctuation_does_not_change_the_shape(word):
    assert compute_shape_flags(CharArray([word])).tolist() == [ALPHANUMERIC]


@pytest.mark.parametrize("word", ["'", "etc.", "3:16"])
def test_other_punctuation_changes_the_shape(word):
    assert compute_shape_flags(CharArray([word])).tolist() != [ALPHANUMERIC]


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("名", set()),
        (",", {"punctuation", "comma"}),
        ("`", {"punctuation"}),
        ("$", {"symbol"}),
        ("3.5", {"digit", "number", "mark"}),
        ("五", {"digit"}),
        ("UN", {"capital", "all capitals", "cased"}),
        ("anti-UN", {"inner capital", "cased", "hyphen", "mark"}),
        ("maʼa", {"cased", "apostrophe"}),
    ],
)
def test_shape_features(word, expected):
    features = compute_shape_features([word])
    assert {name for name, values in features.items() if values[0]} == expected
