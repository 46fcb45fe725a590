"""Fixtures for the adapter tests."""

import pytest

import bmmm
from bmmm.registry import METHODS


@pytest.fixture(scope="session", params=[*METHODS, "taught"])
def any_model(request, toy_corpus):
    """Return a model of each method, and a universal model with a token-level tagger."""
    if request.param == "taught":
        return bmmm.fit(toy_corpus, method="universal").teach(toy_corpus[:20])
    if request.param == "mposm":
        pytest.importorskip("torch")
        return bmmm.load(request.config.rootpath / "tests/released/2-mposm.zip")
    options = {} if request.param == "universal" else {"n_classes": 6, "sweeps": 20}
    return bmmm.fit(toy_corpus, method=request.param, **options)


@pytest.fixture(scope="session")
def oov_sentences(toy_corpus):
    """Return in-vocabulary sentences, and others in which "zug" is once a noun and often a verb."""
    noun_context = ["the", "zug", "balked", "."]
    verb_contexts = [["the", "balkon", "zug", "in", "a", "bampon", "."]] * 30
    return [toy_corpus[0], noun_context, [], *verb_contexts, toy_corpus[1]]
