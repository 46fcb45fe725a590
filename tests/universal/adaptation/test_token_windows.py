"""The context terms of the token regression."""

import numpy as np
import pytest

import bmmm
from bmmm.universal.adaptation import token_classifier, token_windows


@pytest.fixture(scope="module")
def labeled_model(toy_corpus, toy_universal_model):
    return toy_universal_model.teach(toy_corpus[:40])


@pytest.mark.parametrize("tokens_per_row", [0, 1e9], ids=["tabulated", "hashed"])
def test_scorer_equals_the_product_of_features_and_weights(
    toy_corpus, labeled_model, tokens_per_row, monkeypatch
):
    monkeypatch.setattr(token_windows, "MIN_TOKENS_PER_TABLE_ROW", tokens_per_row)
    tagger = labeled_model.tagger
    lookup = labeled_model.word_table.look_up_text(toy_corpus)
    windows = token_windows.TokenWindows(tagger.word_classifier, toy_corpus, lookup)
    weights = tagger.context_weights
    token_indices = np.arange(0, toy_corpus.n_tokens, 3)
    expected = windows.extract_dense_features(token_indices) @ weights.dense
    expected += weights.score_hashed_features(windows.extract_hashed_features(token_indices))
    logits = np.zeros_like(expected)
    token_windows.ContextScorer(windows, [weights, weights]).add_logits(logits, token_indices)
    assert logits == pytest.approx(2 * expected, abs=1e-4)


def test_threads_do_not_change_the_tags(toy_corpus, labeled_model, monkeypatch):
    expected = labeled_model.tag(toy_corpus)
    monkeypatch.setattr(token_classifier, "BATCH_SIZE", 100)
    assert labeled_model.tag(toy_corpus) == expected


def test_saved_word_logits_give_the_same_probabilities_without_recomputation(
    toy_corpus, labeled_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(token_classifier, "MIN_WORDS_FOR_SAVED_LOGITS", 0)
    labeled_model.save(tmp_path / "model.bmmm")
    loaded = bmmm.load(tmp_path / "model.bmmm")
    expected = labeled_model.predict_token_probabilities(toy_corpus)
    assert np.array_equal(loaded.predict_token_probabilities(toy_corpus), expected)
    assert "representations" not in vars(loaded.word_table)
    answer = {toy_corpus.words[5]: "X"}
    assert loaded.teach(answer).tag(toy_corpus) == labeled_model.teach(answer).tag(toy_corpus)
