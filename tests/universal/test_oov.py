"""Tagging words that the encoder did not see."""

from functools import partial

import numpy as np
import pytest

import bmmm
from bmmm.models import word_classes
from bmmm.universal import fit, segments


def test_oov_words_are_tagged_by_spelling_and_context(english_model):
    words = ["The", "zorpon", "is", "quickly", "frobnicated", "by", "37", "glorpers", "."]
    tags = dict(zip(words, english_model.tag([words], names=True)[0], strict=True))
    expected = {
        "The": "DET",
        "zorpon": "NOUN",
        "quickly": "ADV",
        "frobnicated": "VERB",
        "37": "NUM",
        "glorpers": "NOUN",
    }
    assert {word: tags[word] for word in expected} == expected


def test_shapes_absent_from_training_get_their_prior_tags(toy_universal_model):
    tags = toy_universal_model.tag([["the", "25", "balked", "«", "€", "."]], names=True)[0]
    assert [tags[position] for position in (1, 3, 4)] == ["NUM", "PUNCT", "SYM"]


@pytest.fixture(scope="module")
def sampled_model(english_corpus):
    """Return a model fitted as for a long text: on sampled segments, and with pruned bigrams."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(segments, "MAX_SEGMENT_TOKENS", 6_000)
        monkeypatch.setattr(
            fit, "build_word_table", partial(fit.build_word_table, n_sampled_segments=1)
        )
        monkeypatch.setattr(word_classes, "MAX_STORED_BIGRAMS", 3_000)
        return bmmm.fit(english_corpus, method="universal")


def find_unencoded_word_ids(model):
    table = model.word_table
    return np.flatnonzero(np.isin(table.normalized_ids, table.unencoded_ids))


def test_fit_tags_unsampled_words_with_oov_classifier(english_model, sampled_model):
    word_ids = find_unencoded_word_ids(sampled_model)
    assert len(word_ids) > 200
    assert np.mean(sampled_model.labels[word_ids] == english_model.labels[word_ids]) > 0.55


def test_sampled_model_learns_identically_after_saving(sampled_model, tmp_path):
    sampled_model.save(tmp_path / "model.bmmm")
    loaded = bmmm.load(tmp_path / "model.bmmm")
    answers = {sampled_model.words[find_unencoded_word_ids(sampled_model)[0]]: "X"}
    assert loaded.teach(answers).classes == sampled_model.teach(answers).classes
