"""Test the suggested number of classes."""

import bmmm


def test_suggestion_is_near_the_toy_grammars_tag_count(toy_model):
    curve = bmmm.suggest_classes(toy_model, most=20)
    assert 5 <= curve.suggestion <= 9
    assert "suggested" in repr(curve)


def test_coverage_rises_from_zero(toy_model):
    curve = bmmm.suggest_classes(toy_model, most=20)
    assert curve.coverage[0] == 0
    assert curve.coverage[5] > 0.7


def test_one_word_corpus_suggests_one_class():
    assert bmmm.suggest_classes([["a"]]).suggestion == 1
