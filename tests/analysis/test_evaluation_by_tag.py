"""Accuracy, precision and recall of named tags."""

from dataclasses import astuple

import numpy as np
import pytest

import bmmm


def test_scores_match_scikit_learn():
    metrics = pytest.importorskip("sklearn.metrics")
    rng = np.random.default_rng(0)
    predicted = rng.choice(list("NVAZ"), 300).tolist()
    gold = rng.choice(list("NVAY"), 300).tolist()
    # The last token has no gold tag, so it must not be scored.
    scores = bmmm.evaluate([*predicted, "N"], [*gold, "_"])
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(gold, predicted))
    assert set(scores.by_tag) == set("NVAYZ")
    expected = metrics.precision_recall_fscore_support(
        gold, predicted, labels=list(scores.by_tag), average=None, zero_division=0
    )
    actual = np.array([astuple(tag_scores) for tag_scores in scores.by_tag.values()])
    assert actual == pytest.approx(np.transpose(expected))


def test_unnamed_classes_have_no_accuracy():
    assert bmmm.evaluate([0, 1], [0, 1]).accuracy is None


def test_classes_may_share_a_name():
    scores = bmmm.evaluate([0, 1, 2], list("NNN"), names="NNV")
    assert scores.accuracy == 2 / 3
    assert scores.n_classes == 3
