"""Treebank augmentation."""

from collections import Counter
from copy import deepcopy
from itertools import chain
from random import Random

import pytest

from bmmm.text.upos import UPOS
from bmmm.universal.training.augmentation import vocabulary
from bmmm.universal.training.augmentation.pipeline import (
    GRAMMAR_TRANSFORMATIONS,
    STYLE_TRANSFORMATIONS,
    augment_treebank,
)

each_transformation = pytest.mark.parametrize(
    "transformation", [*GRAMMAR_TRANSFORMATIONS, *STYLE_TRANSFORMATIONS]
)


@pytest.fixture
def treebank(generate_toy_text):
    """Return toy sentences, with extra ones that have capitals, adjacent nouns or two clauses."""
    sentences = [
        list(zip(words, tags, strict=True))
        for words, tags in zip(*generate_toy_text(80), strict=True)
    ]
    nouns = [("Ann", "PROPN"), ("walkon", "NOUN"), ("Bo", "PROPN")]
    coordinated = [[*sentence[:-1], ("and", "CCONJ"), *sentence] for sentence in sentences[:10]]
    return [nouns + sentence[-4:] for sentence in sentences[:40]] + coordinated + sentences


def count_tags(sentences):
    return Counter(tag for _, tag in chain(*sentences))


@each_transformation
def test_transformation_changes_text(transformation, treebank):
    assert any(transformation(treebank, Random(seed)) != treebank for seed in range(12))


@each_transformation
def test_transformation_keeps_verbs_and_valid_tokens(transformation, treebank):
    for seed in range(12):
        transformed = transformation(treebank, Random(seed))
        tag_counts = count_tags(transformed)
        n_new_verbs = tag_counts["VERB"] - count_tags(treebank)["VERB"]
        n_lost_adjectives = count_tags(treebank)["ADJ"] - tag_counts["ADJ"]
        is_paraphrase = transformation is vocabulary.paraphrase_modifiers
        assert n_new_verbs in ((0, n_lost_adjectives) if is_paraphrase else (0,))
        assert set(tag_counts) <= set(UPOS)
        assert all(word for word, _ in chain(*transformed))


def test_augmentation_does_not_modify_input(treebank):
    expected = deepcopy(treebank)
    for seed in range(30):
        augment_treebank(treebank, Random(seed), is_extended=True)
    assert treebank == expected
