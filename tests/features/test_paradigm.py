from collections import defaultdict

from feature_helpers import get_row_counts
from hypothesis import given
from hypothesis import strategies as st

from bmmm.features import Paradigm, extract


def list_splits(word):
    """Return the (stem, ending) splits of `word`, longest stem first."""
    word = word.lower()
    stem_lengths = range(max(3, len(word) - 4), len(word) + 1)
    return [(word[:length], word[length:]) for length in reversed(stem_lengths)]


@given(st.lists(st.text("abAé한", min_size=1, max_size=7), min_size=1, max_size=40))
def test_paradigm_matches_reference_implementation(words):
    endings_by_stem = defaultdict(set)
    for word in words:
        for stem, ending in list_splits(word):
            endings_by_stem[stem].add(ending)
    table = extract([words], [Paradigm(n_endings=500, n_values=500)])
    for word in set(words):
        stem, ending = max(
            list_splits(word), key=lambda split: len(endings_by_stem[split[0]]), default=("", "")
        )
        expected = {f"paradigm=-{other}" for other in endings_by_stem[stem] - {ending}}
        assert set(get_row_counts(table, word)) == expected
