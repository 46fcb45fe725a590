"""`bmmm.neural.fit`: accuracy on the toy grammar, entry points and validation."""

import subprocess
import sys
from dataclasses import replace

import pytest
from neural_helpers import (
    OOV_SENTENCES,
    SMALL_SETTINGS,
    assert_models_equal,
    compute_many_to_one,
    fit_small_model,
)

import bmmm
from bmmm import InputError
from bmmm.neural import CONFIGS, fit
from bmmm.sampler.count_table import CountTable


def assert_grammar_is_learned(model, corpus):
    assert compute_many_to_one(model, corpus) > 0.99
    known_sentence = ["the", "balkish", "balkon", "balked", "."]
    assert model.tag(OOV_SENTENCES)[0] == model.tag([known_sentence])[0]


def test_paper_config_learns_grammar_from_scratch(toy_corpus):
    model = fit_small_model(toy_corpus, pretraining_epochs=12, hidden_dim=32, dropout=0.0)
    assert compute_many_to_one(model, toy_corpus) > 0.85
    assert model.trace["loss"][-1] < model.trace["loss"][0]


def test_default_config_learns_grammar_without_the_sampler(toy_corpus, monkeypatch):
    monkeypatch.setattr(CountTable, "__init__", lambda *_, **__: pytest.fail("the sampler ran"))
    model = fit(toy_corpus, n_classes=6, pretraining_epochs=2, epochs=1)
    assert_grammar_is_learned(model, toy_corpus)


@pytest.mark.parametrize("config", ["default", "refine"])
def test_fit_from_bmmm_consensus_learns_grammar(toy_corpus, config):
    model = fit(toy_corpus, 6, config=config, bmmm_runs=3, epochs=1, min_steps=20)
    assert_grammar_is_learned(model, toy_corpus)


@pytest.mark.parametrize(
    "settings",
    [{"features": []}, {"width": None, "mask_rate": 0.2}, {"word_inputs": True}, {"tie": False}],
    ids=str,
)
def test_default_config_learns_with_overridden_settings(toy_corpus, settings):
    model = fit(toy_corpus, 6, pretraining_epochs=2, epochs=1, **settings)
    assert compute_many_to_one(model, toy_corpus) > 0.8


@pytest.mark.parametrize("config", ["default", "refine", "paper", "linear"])
@pytest.mark.parametrize("sentences", [[["a"]], [[], ["a", "b", "a"]], [["a", "b", "c"] * 100]])
def test_degenerate_corpus_can_be_fitted(config, sentences):
    model = fit(sentences, config=config, pretraining_epochs=1, epochs=1, min_steps=2)
    tags = model.tag([*sentences, ["new"]])
    assert list(map(len, tags)) == [*map(len, sentences), 1]


def test_generic_fit_and_saved_spec_give_the_same_model(toy_corpus):
    corpus = toy_corpus[:40]
    options = SMALL_SETTINGS | {"config": "paper", "device": "cpu"}
    model = fit(corpus, 5, **options)
    assert model.n_classes == 5
    assert model.settings["config"]["epochs"] == 2
    assert_models_equal(bmmm.fit(corpus, 5, method="mposm", **options), model)
    assert_models_equal(bmmm.fit(corpus, spec=model.spec), model)


def test_cli_options_reach_the_config(toy_directory, run_cli, tmp_path, monkeypatch):
    # The command has no options for these sizes, which only affect the running time.
    monkeypatch.setitem(CONFIGS, "linear", replace(CONFIGS["linear"], **SMALL_SETTINGS))
    options = "--method mposm --config linear --epochs 1 --restarts 2 --device cpu -k 3"
    run_cli("fit", toy_directory / "toy.txt", *options.split(), "-o", "model.bmmm")
    config = bmmm.load(tmp_path / "model.bmmm").network.config
    assert config.pretraining == "linear"
    assert config.epochs == 1
    assert config.restarts == 2


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"config": "best"}, "config='best' must be one of"),
        ({"epoch": 3}, "no parameter 'epoch': did you mean 'epochs'"),
        ({"nonexistent": 3}, "setting='nonexistent' must be one of"),
        ({"epochs": 0}, "epochs=0 must be an integer >= 1"),
        ({"mask_rate": 1.5}, "mask_rate=1.5 must be"),
        ({"dropout": "high"}, "dropout='high' must be"),
        ({"device": "abacus"}, "device='abacus' must be"),
        ({"device": "cuda:99"}, "device='cuda:99' must be"),
        ({"n_classes": 1000}, "n_classes=1000 must be"),
        ({"init": "random"}, "init='random' must be a fitted model or its file"),
        ({"init": {"the": "DET"}}, "must be a fitted model or its file"),
        ({"pinned": {"the": 0}}, "pinned.* does not apply"),
        ({"seed": -1}, "seed=-1 must be"),
        ({"features": ["colour"]}, "features='colour' must be"),
        ({"vectors": "a", "encoder": "b"}, "vectors='a' or encoder='b', not both"),
        ({"config": "finetune"}, "fine-tuning .* requires an encoder"),
        ({"encoder_learning_rate": -1}, "encoder_learning_rate=-1 must be"),
        ({"checkpoint": "no/such/directory"}, "does not exist"),
        ({"learning_rate": 1e30}, r"lower learning_rate=1e\+30"),
    ],
)
def test_invalid_option_is_rejected(toy_corpus, options, expected_message):
    with pytest.raises(InputError, match=expected_message):
        fit_small_model(toy_corpus[:40], **options)


def test_empty_corpus_is_rejected():
    with pytest.raises(InputError, match="empty"):
        fit([[]])


def test_import_without_torch_names_the_extra():
    script = "import sys; sys.modules['torch'] = None; import bmmm; bmmm.neural"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "'neural' extra" in result.stderr
