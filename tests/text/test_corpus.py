"""Building a corpus from token lists, and counting its contexts."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmmm import Corpus, InputError


def test_single_pass_iterables_are_accepted():
    sentences = [["b", "a"], [], ["a"]]
    corpus = Corpus(iter(sentence) for sentence in sentences)
    assert corpus.words == ["a", "b"]
    assert list(corpus) == sentences
    assert corpus[-1] == ["a"]


@pytest.mark.parametrize(
    ("sentence", "message"),
    [
        ("a sentence", "sentence='a sentence' must be a list of tokens"),
        (None, "sentence=None must be a list of tokens"),
        ([["a"]], r"sentence=\[\['a'\]\] must be a list of strings"),
        ([1], "token=1 must be a non-empty string"),
        ([""], "token='' must be a non-empty string"),
    ],
)
def test_invalid_sentence_is_rejected(sentence, message):
    with pytest.raises(InputError, match=message):
        Corpus([sentence])


@given(
    st.lists(st.lists(st.sampled_from("abcd"), max_size=5), max_size=6),
    st.sampled_from([-3, -2, -1, 1, 2, 3]),
)
def test_count_neighbours_matches_a_counter(sentences, offset):
    expected = Counter(
        (word, sentence[index + offset] if 0 <= index + offset < len(sentence) else None)
        for sentence in sentences
        for index, word in enumerate(sentence)
    )
    corpus = Corpus(sentences)
    words = [*corpus.words, None]
    entries = corpus.count_neighbours(offset).todok().items()
    assert {(words[row], words[column]): count for (row, column), count in entries} == expected
