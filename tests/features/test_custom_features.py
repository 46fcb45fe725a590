import numpy as np
import pytest
from feature_helpers import get_row_counts
from scipy import sparse

import bmmm
from bmmm import InputError
from bmmm.features import Block, FeatureKind, Orthography, WordFeature, extract

NEW_SENTENCES = [["The", "zorpon", "zorped", "near", "a", "balkon", "."]]


class Vowels(WordFeature):
    def values(self, word):
        return [character for character in word if character in "aeiou"]


class ScalarLength(WordFeature):
    def values(self, word):
        return len(word)


@pytest.fixture(scope="module")
def saved_model(toy_corpus, tmp_path_factory):
    model = bmmm.fit(toy_corpus, 6, features=["context", Vowels(weight=0.5)])
    path = tmp_path_factory.mktemp("custom") / "model"
    model.save(path)
    return model, path


def test_repeated_values_are_counted():
    assert get_row_counts(extract([["banana"]], [Vowels()]), "banana") == {"vowels=a": 3}


def test_loaded_model_uses_supplied_feature(saved_model):
    model, path = saved_model
    assert bmmm.load(path, features=[Vowels()]).tag(NEW_SENTENCES) == model.tag(NEW_SENTENCES)


def test_known_words_are_tagged_without_the_feature(saved_model, toy_corpus):
    model, path = saved_model
    assert bmmm.load(path).tag(toy_corpus) == model.tag(toy_corpus)


def test_unseen_words_require_the_feature(saved_model):
    _, path = saved_model
    with pytest.raises(InputError, match="vowels"):
        bmmm.load(path).tag(NEW_SENTENCES)


def test_built_in_features_after_a_custom_feature_are_restored(toy_corpus, tmp_path):
    model = bmmm.fit(toy_corpus, 6, features=[ScalarLength(), "paradigm", "context"])
    model.save(tmp_path / "model")
    loaded = bmmm.load(tmp_path / "model", features=[ScalarLength()])
    assert loaded.tag(NEW_SENTENCES) == model.tag(NEW_SENTENCES)
    assert loaded.spec == model.spec


@pytest.mark.parametrize("matrix", [[[1]], [[-1], [1]], [[0.5], [1]], [[np.nan], [1]]])
def test_invalid_block_is_rejected(matrix):
    class Invalid(FeatureKind):
        def blocks(self, corpus):
            return [Block("invalid", sparse.csr_array(np.array(matrix)), ["x"])]

    with pytest.raises(InputError, match="block invalid"):
        bmmm.fit([["a", "b"]], features=[Invalid()])


@pytest.mark.parametrize("name", ["Shape", "Suffix2", "Paradigm", "Context", "Morphology"])
def test_name_collision_with_a_built_in_block_does_not_change_the_fit(toy_corpus, name):
    def compute_log_joints(class_name):
        feature_class = type(class_name, (WordFeature,), {"values": lambda _, word: [len(word)]})
        features = [feature_class(), "context", "affixes", "orthography", Orthography()]
        return bmmm.fit(toy_corpus, 6, features=features).trace["log_joint"].tolist()

    assert compute_log_joints(name) == compute_log_joints("Length")
