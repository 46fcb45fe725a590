"""The encoder's input features, against direct counts."""

import pytest

from bmmm import Corpus
from bmmm.universal.inputs.build import build_graph


@pytest.fixture(scope="module")
def get_input():
    """Return a function from a word and an input's name to its value in a small corpus."""
    sentences = [["we", "saw", "Ann", ",", "we", "ran", "."], ["Ann", "saw", "walks", "walk"]]
    corpus = Corpus(sentences * 2 + [["once"]])
    graph, node_ids = build_graph(corpus)
    return lambda word, name: graph.inputs[
        node_ids[corpus.word_ids[word]], graph.input_names.index(name)
    ]


@pytest.mark.parametrize(
    ("word", "input_name", "expected"),
    [
        ("we", "left_boundary", 0.5),
        ("we", "left_comma", 0.5),
        ("we", "right_boundary", 0),
        ("once", "is_hapax", 1),
        ("ran", "is_hapax", 0),
        ("walks", "has_word_as_prefix", 1),
        ("walk", "has_word_as_prefix", 0),
        ("Ann", "capitalized_medial_fraction", pytest.approx(2 / 2.3)),
        ("saw", "sentence_position", pytest.approx(1.5 / 7 + 1.5 / 4 - 1)),
    ],
)
def test_input_matches_direct_count(get_input, word, input_name, expected):
    assert get_input(word, input_name) == expected


def test_recurrence_is_higher_for_repeated_word(get_input):
    assert get_input("we", "recurrence_6") > get_input("ran", "recurrence_6")
