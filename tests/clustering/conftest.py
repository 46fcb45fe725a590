"""Fixtures for the fixed reference text, and the values that are stored for it."""

from pathlib import Path

import numpy as np
import pytest

import bmmm
from bmmm.clustering.class_features import build_class_graph

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "reference"


@pytest.fixture(scope="session")
def reference():
    return dict(np.load(REFERENCE_DIRECTORY / "similarity.npz"))


@pytest.fixture(scope="session")
def reference_corpus():
    return bmmm.read_corpus(REFERENCE_DIRECTORY / "text.tsv")


@pytest.fixture
def reference_graph(reference_corpus, reference):
    return build_class_graph(reference_corpus, reference["labels"], reference["parent_classes"])
