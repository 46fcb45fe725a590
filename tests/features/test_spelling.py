from collections import Counter

import pytest
from feature_helpers import get_row_counts
from hypothesis import given
from hypothesis import strategies as st

import bmmm
from bmmm.features import Affixes, extract


@pytest.mark.parametrize(
    ("word", "expected_flags"),
    [
        ("Москва", {"capital"}),
        ("Ἀθῆναι", {"capital"}),
        ("iPod", set()),
        ("ǅem", {"capital"}),
        ("हिन्दी", set()),
        ("مُحَمَّد", set()),
        ("한글", set()),
        ("१२", {"digit"}),
        ("٣٫٥", {"digit", "punctuation"}),
        ("।", {"punctuation"}),
        ("x‐ray", {"hyphen"}),
    ],
)
def test_orthography_follows_unicode_categories(word, expected_flags):
    columns = get_row_counts(extract([[word]], "orthography"), word)
    flags = {column.removesuffix("=yes") for column in columns if column.endswith("=yes")}
    assert flags == expected_flags


def list_affix_columns(word):
    suffixes = [f"suffix{length}={word.lower()[-length:]}" for length in (1, 2, 3)]
    return [*suffixes, f"prefix2={word.lower()[:2]}"]


@given(st.lists(st.text("abAé한", min_size=1, max_size=7), min_size=1, max_size=40))
def test_affixes_match_string_slicing(words):
    table = extract([words], [Affixes(min_types=2)])
    n_types = Counter(column for word in set(words) for column in list_affix_columns(word))
    for word in set(words):
        expected = {column: 1 for column in list_affix_columns(word) if n_types[column] >= 2}
        assert get_row_counts(table, word) == expected


def test_min_types_counts_types_in_a_token_model():
    sentences = [["walked", "talked", "the", "the", "the", "runs"]]
    feature = Affixes(suffixes=(2,), prefixes=(), min_types=2)
    extractor = bmmm.fit(sentences, 2, method="tokens", features=feature, sweeps=2).extractor
    assert extractor.layout[0].columns == ["ed"]
    assert extractor.transform(bmmm.Corpus([["hoped"]]), per_token=True)[0].matrix.sum() == 1


def test_vectorized_orthography_matches_single_words():
    words = [
        f"{stem}{ending}" for stem in ("Ab", "x-y", "7", "ng'o", "$") for ending in "abcdefgh!"
    ]
    table = extract([words], "orthography")
    for word in words:
        assert get_row_counts(table, word) == get_row_counts(extract([[word]], "orthography"), word)


def test_affix_longer_than_every_word_is_the_word():
    table = extract([["Ab", "c"]], [Affixes(suffixes=(10**6,), prefixes=(), min_types=1)])
    assert get_row_counts(table, "Ab") == {"suffix1000000=ab": 1}
