"""Test the tags and probabilities that sampler-based models predict for new text."""

import numpy as np
import pytest
from sampler_methods import METHOD_OPTIONS

import bmmm
from bmmm.models.base import Tagger


@pytest.fixture(scope="module")
def models(toy_corpus):
    return {name: bmmm.fit(toy_corpus, 6, **options) for name, options in METHOD_OPTIONS.items()}


def test_oov_words_are_classified_by_spelling_and_context(toy_model):
    classes = toy_model.classes
    tags = toy_model.tag(
        [["The", "zorpish", "zorpon", "zorped", "."], [], ["a", "qqq", "balked", "!"]]
    )
    assert tags[0] == [classes[word] for word in ("the", "balkish", "balkon", "balked", ".")]
    assert tags[1] == []
    assert tags[2][1] == classes["balkon"]


def test_oov_word_between_oov_words_is_classified_by_spelling(toy_model):
    assert toy_model.tag([["qqq", "zorped", "qqq"]])[0][1] == toy_model.classes["balked"]


def test_empty_text_has_no_tags(toy_model):
    assert toy_model.tag([]) == []


@pytest.mark.parametrize("method", METHOD_OPTIONS)
def test_probabilities_are_normalized_and_agree_with_tags(models, method):
    sentences = [["The", "zorpon", "balked", "."], [], ["a"]]
    probabilities = models[method].probabilities(sentences)
    assert [matrix.shape for matrix in probabilities] == [(4, 6), (0, 6), (1, 6)]
    assert np.concatenate(probabilities).sum(axis=1) == pytest.approx(1)
    best_labels = [matrix.argmax(axis=1).tolist() for matrix in probabilities]
    assert best_labels == models[method].tag(sentences)


@pytest.mark.parametrize("method", METHOD_OPTIONS)
def test_probabilities_accept_empty_input(models, method):
    assert models[method].probabilities([]) == []
    assert models[method].probabilities([[]])[0].shape == (0, 6)


@pytest.mark.parametrize("method", ["bootstrap", "paper"])
def test_type_level_probabilities_equal_word_distributions(toy_corpus, models, method):
    model = models[method]
    (probabilities,) = model.probabilities([toy_corpus.words])
    expected = np.array([model.distribution(word) for word in toy_corpus.words])
    assert probabilities == pytest.approx(expected)


def test_token_tagger_overrides_word_classes_but_not_pins(toy_corpus, write_file, tmp_path):
    class PreviousTokenTagger(Tagger):
        def predict_probabilities(self, word_classes, corpus):
            probabilities = word_classes.predict_word_probabilities(corpus)[corpus.ids]
            return np.roll(probabilities, 1, axis=0)

    model = bmmm.fit(toy_corpus, 6, pinned={".": 5})
    sentence = ["the", "balkon", "balked", "."]
    (word_labels,) = model.tag([sentence])
    model.tagger = PreviousTokenTagger()
    assert model.tag([sentence]) == [[5, word_labels[0], word_labels[1], 5]]
    bmmm.tag_files(model, write_file("input.txt", " ".join(sentence)), tmp_path / "output")
    assert f"balked\t{word_labels[1]}\n" in (tmp_path / "output").read_text()


def test_raw_text_is_not_reported_as_a_missing_file(toy_model):
    with pytest.raises(bmmm.InputError, match="a string is read as a path"):
        toy_model.tag("Some raw text.")
    with pytest.raises(FileNotFoundError):
        toy_model.tag("my text.txt")
