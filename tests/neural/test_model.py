"""Saving, loading and tagging with a fitted model."""

import pickle

import numpy as np
import pytest
from neural_helpers import OOV_SENTENCES, assert_models_equal, fit_small_model

import bmmm
from bmmm.features import WordFeature
from bmmm.neural import CONFIGS


class Suffix(WordFeature):
    def values(self, word):
        return [word[-2:]]


@pytest.mark.parametrize("config", [name for name in CONFIGS if name != "finetune"])
def test_model_round_trips_through_file_and_pickle(toy_corpus, config, tmp_path):
    model = fit_small_model(toy_corpus[:80], config=config)
    model.save(tmp_path / "model.bmmm")
    loaded = bmmm.load(tmp_path / "model.bmmm")
    unpickled = pickle.loads(pickle.dumps(model))
    assert_models_equal(loaded, model)
    assert loaded.classes == model.classes
    assert loaded.method == "mposm"

    for sentences in (toy_corpus[:80], toy_corpus[80:], OOV_SENTENCES):
        expected_tags = model.tag(sentences)
        assert loaded.tag(sentences) == expected_tags
        assert unpickled.tag(sentences) == expected_tags
        probabilities = loaded.probabilities(sentences)
        assert [rows.argmax(1).tolist() for rows in probabilities] == expected_tags
        assert np.concatenate(probabilities).sum(1) == pytest.approx(1)

    distribution = loaded.distribution("the")
    assert distribution.sum() == pytest.approx(1)
    assert distribution.argmax() == model.classes["the"]


@pytest.mark.parametrize("config", ["default", "paper"])
def test_forms_with_one_normalized_form_have_equal_probabilities(toy_corpus, config, tmp_path):
    sentences = [[words[0].capitalize(), *words[1:], "1984"] for words in toy_corpus[:80]]
    fit_small_model(sentences, config=config, fold=True).save(tmp_path / "model.bmmm")
    model = bmmm.load(tmp_path / "model.bmmm")

    def predict_sentence(sentence):
        return model.probabilities([sentence.split()])[0]

    expected = predict_sentence("the balkon 1984")
    np.testing.assert_allclose(predict_sentence("The balkon 2001"), expected, atol=1e-6)
    # A capital inside a sentence is kept, since it may mark a proper noun.
    assert not np.allclose(predict_sentence("the Balkon 1984"), expected, atol=1e-6)
    assert "The" in model.classes


def test_custom_feature_classifies_oov_words(toy_corpus, toy_model, tmp_path):
    options = {"char_dim": 0, "min_count": 20, "pretraining_epochs": 3}
    model = fit_small_model(toy_corpus, features=[Suffix()], init=toy_model, **options)
    model.save(tmp_path / "model.bmmm")
    loaded = bmmm.load(tmp_path / "model.bmmm", features=[Suffix()])
    assert loaded.tag([["zorpon", "zorped"]]) == toy_model.tag([["balkon", "balked"]])
