"""The shipped encoder weights."""

import numpy as np
import pytest

from bmmm import Corpus
from bmmm.universal.encoder import get_parameter_shapes
from bmmm.universal.inputs.build import build_graph
from bmmm.universal.weights import SHIPPED_WEIGHTS_PATH, load_shipped_weights


@pytest.fixture(scope="module")
def toy_graph(toy_corpus):
    graph, _ = build_graph(toy_corpus)
    return graph


def predict_tags(graph):
    return load_shipped_weights().predict(graph).probabilities.argmax(axis=1)


def test_predictions_are_invariant_to_substitution_cipher(toy_corpus, toy_graph):
    cipher = str.maketrans("abcdefghijklmnopqrstuvwxyz", "бвгдежзиклмнпрстуфхцчшщэюя")
    enciphered = Corpus([word.translate(cipher) for word in sentence] for sentence in toy_corpus)
    enciphered_graph, _ = build_graph(enciphered)
    is_same_tag = predict_tags(toy_graph) == predict_tags(enciphered_graph)
    assert np.average(is_same_tag, weights=toy_graph.frequencies) > 0.95


def test_parameter_shapes_match_graph(toy_graph):
    expected = get_parameter_shapes(len(toy_graph.input_names), len(toy_graph.edge_type_names))
    for parameters in load_shipped_weights().networks:
        assert {name: values.shape for name, values in parameters.items()} == expected


def test_weights_file_is_under_five_megabytes():
    assert SHIPPED_WEIGHTS_PATH.stat().st_size < 5_000_000
