"""Determinism, model selection, early stopping and checkpoints."""

import json
import signal
import subprocess
import sys

import pytest
import torch
from neural_helpers import (
    SMALL_OPTIONS,
    assert_models_equal,
    fit_small_model,
    fit_with_interruptions,
)

from bmmm import InputError
from bmmm.neural.training import count_plateaus

KILLED_FIT_SCRIPT = """
import json, os, signal, sys, bmmm
def kill_at_second_epoch(check, tags):
    if check.epoch == 2:
        os.kill(os.getpid(), signal.SIGKILL)
corpus_path, checkpoint, options = sys.argv[1:]
bmmm.neural.fit(
    corpus_path, checkpoint=checkpoint, on_check=kill_at_second_epoch, **json.loads(options)
)
"""


def test_seed_determines_the_model(toy_corpus):
    model, repeated_model, other_model = (
        fit_small_model(toy_corpus[:80], seed=seed) for seed in (1, 1, 2)
    )
    assert_models_equal(repeated_model, model)
    assert other_model.trace["loss"][0] != model.trace["loss"][0]


def test_fit_does_not_use_the_global_generator(toy_corpus):
    initial_state = torch.get_rng_state()
    fit_small_model(toy_corpus[:80])
    assert torch.equal(torch.get_rng_state(), initial_state)


def test_weights_with_lowest_loss_are_selected_without_gold_tags(toy_corpus):
    corpus = toy_corpus[:80]
    labels_by_check = {}
    model = fit_small_model(corpus, restarts=4, seed=1, on_check=labels_by_check.__setitem__)
    best_check = min(labels_by_check, key=lambda check: check.loss)
    assert len(labels_by_check) == 8
    assert best_check != list(labels_by_check)[-1]
    assert model.label_tokens(corpus).tolist() == labels_by_check[best_check].tolist()
    untagged_sentences = list(corpus)
    assert_models_equal(fit_small_model(untagged_sentences, restarts=4, seed=1), model)


@pytest.mark.parametrize(("n_checks", "expected"), [(3, 0), (4, 1), (6, 1), (7, 2)])
def test_count_plateaus(n_checks, expected):
    losses = [3, 2, 2, 2, 1, 1, 1]
    assert count_plateaus(losses[:n_checks], max_stalled_checks=1) == expected


def test_training_stops_at_the_second_plateau(toy_corpus):
    model = fit_small_model(toy_corpus[:20], learning_rate=1e-30, patience=0, epochs=9)
    assert model.trace["epoch"].tolist() == [1, 2, 3]


@pytest.mark.parametrize("config", ["default", "paper", "linear"])
def test_resuming_after_every_epoch_matches_uninterrupted_fit(toy_corpus, config, tmp_path):
    corpus = toy_corpus[:40]
    options = {"config": config, "restarts": 2, "pretraining_epochs": 2, "epochs": 2}
    expected = fit_small_model(corpus, **options)
    actual = fit_with_interruptions(corpus, tmp_path / "checkpoint", n_epochs=8, **options)
    assert_models_equal(actual, expected)


@pytest.mark.parametrize("config", ["default", "paper", "linear"])
def test_checkpoint_of_another_seed_or_corpus_is_rejected(toy_corpus, config, tmp_path):
    options = {"config": config, "checkpoint": tmp_path / "checkpoint", "pretraining_epochs": 0}
    fit_small_model(toy_corpus[:40], seed=0, **options)
    for corpus, seed in ((toy_corpus[:40], 1), (toy_corpus[:41], 0)):
        with pytest.raises(InputError, match="not a checkpoint of this corpus"):
            fit_small_model(corpus, seed=seed, **options)


def test_resuming_after_sigkill_matches_uninterrupted_fit(toy_directory, tmp_path):
    corpus_path = toy_directory / "toy.txt"
    checkpoint = tmp_path / "checkpoint"
    arguments = [corpus_path, checkpoint, json.dumps(SMALL_OPTIONS)]
    result = subprocess.run([sys.executable, "-c", KILLED_FIT_SCRIPT, *arguments])
    assert result.returncode == -signal.SIGKILL

    checked_epochs = []
    resumed_model = fit_small_model(
        corpus_path,
        checkpoint=checkpoint,
        on_check=lambda check, _: checked_epochs.append(check.epoch),
    )
    assert checked_epochs == [2]
    assert_models_equal(resumed_model, fit_small_model(corpus_path))
