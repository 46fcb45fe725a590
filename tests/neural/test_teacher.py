"""Pretraining on another model's tags."""

import numpy as np
import pytest
from neural_helpers import fit_small_model

import bmmm
from bmmm.neural import fit
from bmmm.neural.teacher import compute_consensus


def compute_tag_agreement(model, teacher, corpus):
    return (model.label_tokens(corpus) == teacher.label_tokens(corpus)).mean()


def test_consensus_corrects_independent_errors():
    rng = np.random.default_rng(0)
    true_labels = rng.integers(5, size=500)
    noisy_clusterings = [
        np.where(rng.random(500) < 0.2, rng.integers(5, size=500), true_labels) for _ in range(9)
    ]
    permuted_clusterings = [rng.permutation(5)[labels] for labels in noisy_clusterings]
    consensus = compute_consensus(permuted_clusterings, np.ones(500), 5)
    assert bmmm.evaluate(consensus, true_labels).one_to_one > 0.99


@pytest.mark.parametrize("config", ["default", "refine"])
def test_anchored_config_preserves_init_tags(toy_corpus, toy_model, config):
    model = fit(toy_corpus, config=config, init=toy_model, epochs=1, min_steps=20)
    assert compute_tag_agreement(model, toy_model, toy_corpus) > 0.99


def test_init_file_determines_class_ids(toy_corpus, toy_model, toy_directory):
    model = fit_small_model(toy_corpus, init=toy_directory / "toy.bmmm", pretraining_epochs=3)
    assert compute_tag_agreement(model, toy_model, toy_corpus) > 0.95


def test_init_transfers_pins_and_names(toy_corpus):
    teacher = bmmm.fit(toy_corpus, 6, pinned={"balkon": "V", "balked": "V"})
    teacher.names[teacher.classes["the"]] = "DET"
    model = fit_small_model(toy_corpus, init=teacher, pretraining_epochs=3)
    assert model.tag([["the", "balkon"]], names=True) == [["DET", "V"]]


def test_n_classes_must_match_init(toy_corpus, toy_model):
    with pytest.raises(bmmm.InputError, match="n_classes=5 must be 6, the number of classes in"):
        fit(toy_corpus, n_classes=5, init=toy_model)
