"""Displaying, copying and saving a universal model."""

import pickle

import numpy as np
import pytest

import bmmm
from bmmm.universal import weights

OOV_SENTENCES = [["The", "zorpon", "is", "quickly", "frobnicated", "by", "37", "glorpers", "."], []]


def test_show_displays_tag_names(english_model):
    assert "NOUN" in repr(english_model.show())
    assert "DET" in repr(english_model.show("the"))


def test_probabilities_are_normalized_and_agree_with_tags(english_model):
    probabilities, empty_probabilities = english_model.probabilities(OOV_SENTENCES)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities.argmax(axis=1).tolist() == english_model.tag(OOV_SENTENCES)[0]
    assert empty_probabilities.shape == (0, 17)


def test_copies_predict_identically_without_the_shipped_weights(
    english_model, tmp_path, monkeypatch
):
    english_model.save(tmp_path / "model.bmmm")
    expected_tags = english_model.teach({"the": "X"}).tag(OOV_SENTENCES)
    expected_probabilities = english_model.probabilities(OOV_SENTENCES)[0]
    monkeypatch.delattr(weights, "load_shipped_weights")
    for copy in (bmmm.load(tmp_path / "model.bmmm"), pickle.loads(pickle.dumps(english_model))):
        assert copy.teach({"the": "X"}).tag(OOV_SENTENCES) == expected_tags
        np.testing.assert_array_equal(copy.probabilities(OOV_SENTENCES)[0], expected_probabilities)


@pytest.mark.parametrize("method_name", ["questions", "teach"])
def test_other_models_suggest_the_universal_method(toy_model, method_name):
    with pytest.raises(bmmm.InputError, match="method='universal'"):
        getattr(toy_model, method_name)({})


def test_ask_command_suggests_the_universal_method(toy_directory, run_cli):
    model_path = toy_directory / "toy.bmmm"
    run_cli("ask", model_path, "-o", "questions.csv", expected_error="--method universal")


def test_commands_do_not_overwrite_a_taught_model(
    toy_universal_model, toy_directory, run_cli, tmp_path
):
    toy_universal_model.teach({"the": "X"}).save(tmp_path / "taught.bmmm")
    toy_universal_model.save(tmp_path / "untaught.bmmm")
    command = ["fit", toy_directory / "toy.txt", "-o", "taught.bmmm"]
    run_cli(*command, expected_error="answers would be lost")
    run_cli("teach", "untaught.bmmm", "--add-tags", "IDEO", "-o", "taught.bmmm")
    assert "the saved model keeps them" in run_cli.stderr
    assert bmmm.load(tmp_path / "taught.bmmm").answers == {"the": "X"}


def test_fit_command_keeps_the_answers_of_init(
    toy_universal_model, toy_directory, run_cli, tmp_path
):
    toy_universal_model.teach({"the": "X"}).save(tmp_path / "taught.bmmm")
    run_cli("fit", toy_directory / "toy.txt", "--init", "taught.bmmm", "-o", "refitted.bmmm")
    assert bmmm.load(tmp_path / "taught.bmmm").answers == {"the": "X"}
    assert bmmm.load(tmp_path / "refitted.bmmm").answers == {"the": "X"}
