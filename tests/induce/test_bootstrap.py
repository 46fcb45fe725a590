"""Test the default method."""

import numpy as np
import pytest
from sampler_methods import compute_accuracy

import bmmm
from bmmm.text.counts import Counts


def scale_counts(corpus, min_tokens):
    """Return the counts of `corpus`, repeated until it has more than `min_tokens`."""
    n_copies = min_tokens // corpus.n_tokens + 1
    return Counts(corpus.words, corpus.frequencies * n_copies, corpus.bigrams * n_copies, {})


LENGTH_CASES = [(250_000, 24), (600_000, 10), (10**6, 6), (10**9, 5)]


@pytest.mark.parametrize(("n_tokens", "n_sweeps"), LENGTH_CASES)
def test_long_text_gets_fewer_sweeps_by_default(toy_corpus, n_tokens, n_sweeps, tmp_path):
    bmmm.fit(scale_counts(toy_corpus, n_tokens), 6).save(tmp_path / "model")
    model = bmmm.load(tmp_path / "model")
    assert len(model.trace["log_joint"]) == model.settings["sweeps"] == n_sweeps


@pytest.mark.parametrize("n_tokens", dict(LENGTH_CASES))
def test_explicit_sweeps_apply_at_any_text_length(toy_corpus, n_tokens):
    model = bmmm.fit(scale_counts(toy_corpus, n_tokens), 6, sweeps=24)
    assert len(model.trace["log_joint"]) == 24


def test_no_class_is_empty(toy_corpus):
    assert len(set(bmmm.fit(toy_corpus, 60).classes.values())) == 60


def test_accuracy_is_robust_to_many_random_hapaxes(mte_corpus, mte_model):
    code_points = np.random.default_rng(0).integers(ord("a"), ord("z") + 1, (200_000, 8), np.uint8)
    noise_sentences = code_points.view("S8").astype(str).reshape(-1, 10).tolist()
    noisy_model = bmmm.fit([*noise_sentences, *mte_corpus], 12)
    baseline = compute_accuracy(mte_model, mte_corpus)
    assert compute_accuracy(noisy_model, mte_corpus) > baseline - 0.03


def test_fit_recovers_200_hidden_markov_states():
    n_states = 200
    n_sentences = 20_000
    rng = np.random.default_rng(0)
    successors = rng.integers(n_states, size=(n_states, 8))
    states = np.empty((n_sentences, 10), int)
    current_states = rng.integers(n_states, size=n_sentences)
    for position in range(states.shape[1]):
        current_states = successors[current_states, rng.integers(8, size=n_sentences)]
        states[:, position] = current_states
    code_points = rng.integers(ord("a"), ord("z") + 1, (n_states, 30, 8), np.uint8)
    words_by_state = code_points.view("S8")[..., 0].astype(str)
    sentences = words_by_state[states, rng.geometric(0.4, states.shape) % 30].tolist()
    tags = bmmm.fit(sentences, n_states).tag(sentences)
    assert bmmm.evaluate(tags, states.tolist()).many_to_one > 0.97
