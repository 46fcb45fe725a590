"""Fixtures for the tests of `bmmm.induce`."""

import pytest

import bmmm


@pytest.fixture(scope="session")
def mte_corpus(corpora_directory):
    return bmmm.read_corpus(corpora_directory / "mte-en.tsv.gz")


@pytest.fixture(scope="session")
def mte_model(mte_corpus):
    return bmmm.fit(mte_corpus, 12)
