"""Corpora and fitted models that the universal tests share, and must not modify."""

import pytest

import bmmm
from bmmm.text.demo import load_demo_sentences


@pytest.fixture(scope="session")
def english_corpus():
    return bmmm.Corpus(load_demo_sentences()[:1_200])


@pytest.fixture(scope="session")
def english_model(english_corpus):
    return bmmm.fit(english_corpus, method="universal")


@pytest.fixture(scope="session")
def toy_universal_model(toy_corpus):
    return bmmm.fit(toy_corpus, method="universal")
