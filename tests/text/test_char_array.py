"""Character arrays and key lookup, compared with strings and dictionaries."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bmmm.text.char_array import CharArray, find_keys


@given(st.lists(st.text("aAΣσİIßẞǅ'", min_size=1) | st.text(min_size=1)))
def test_from_lowercased_matches_str_lower_of_each_word(words):
    characters = CharArray.from_lowercased(words)
    expected = [word.lower() for word in words]
    assert characters.get_strings(characters.starts, characters.ends) == expected


@given(st.integers(0, 500), st.integers(0, 2000), st.sampled_from([np.uint64, np.int64]))
def test_find_keys_matches_a_dict(table_size, n_queries, dtype):
    rng = np.random.default_rng(table_size + n_queries)
    all_keys = np.append(rng.integers(1, 2**64, 999, np.uint64), np.uint64(0)).astype(dtype)
    table = rng.permutation(all_keys)[:table_size]
    queries = rng.choice(all_keys, n_queries)
    index_by_key = {key: index for index, key in enumerate(table.tolist())}
    expected = [index_by_key.get(key, -1) for key in queries.tolist()]
    assert find_keys(table, queries).tolist() == expected
