"""Summaries of classes and of single words."""

import pytest

import bmmm
from bmmm import InputError
from bmmm.analysis.inspection import find_similar_words, summarize_classes


@pytest.fixture(scope="module")
def markup_model():
    return bmmm.fit([["<script>", "\x1b[2J"]])


def test_summary_has_suffixes_neighbours_and_size(toy_corpus, toy_model):
    verbs = summarize_classes(toy_model)[toy_model.classes["balked"]]
    assert "-ed" in verbs.suffixes
    assert "in" in verbs.right_neighbours
    assert verbs.n_tokens == len(toy_corpus)


def test_summary_lists_sentence_boundary_as_neighbour(toy_model):
    determiners = summarize_classes(toy_model)[toy_model.classes["the"]]
    assert "(sentence edge)" in determiners.left_neighbours


def test_similar_words_share_part_of_speech(toy_model):
    assert {word[-2:] for word in find_similar_words(toy_model, "balked")} == {"ed"}


@pytest.mark.parametrize("feature", ["affixes", "neighbour_classes"])
def test_feature_evidence_favors_assigned_class(toy_model, feature):
    label = toy_model.classes["balked"]
    assert toy_model.evidence("balked")[feature].argmax() == label
    assert summarize_classes(toy_model)[label].label == label


def test_show_rejects_unknown_word(toy_model):
    with pytest.raises(InputError, match="has not seen"):
        toy_model.show("absent")


def test_html_escapes_words(markup_model):
    for html in (markup_model._repr_html_(), markup_model.show("<script>")._repr_html_()):
        assert "<script>" not in html
        assert "&lt;script&gt;" in html


def test_terminal_output_escapes_control_characters(markup_model):
    assert "\x1b" not in repr(markup_model.show())
