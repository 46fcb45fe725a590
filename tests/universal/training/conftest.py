"""Fixtures for the training tests."""

import pytest

from bmmm.universal.inputs.build import build_graph


@pytest.fixture(scope="session")
def toy_graph(toy_corpus):
    graph, _ = build_graph(toy_corpus)
    return graph
