"""`Model.to_frame`."""

import numpy as np
import pytest

import bmmm

pytest.importorskip("pandas")

NUMBER_LIKE_WORDS = ["NaN", "007", "None", "1e5"]


def test_frame_matches_model(any_model):
    frame = any_model.to_frame(probabilities=True).set_index("word")
    assert list(frame.index) == any_model.words
    assert frame["number"].to_dict() == any_model.classes
    assert frame["count"].sum() == any_model.counts.n_tokens
    row = frame.loc["the"]
    label = any_model.classes["the"]
    assert row["class"] == any_model.names[label]
    assert row["path"] == any_model.paths[label]
    probabilities = [row[f"p{index}"] for index in range(any_model.n_classes)]
    np.testing.assert_allclose(probabilities, any_model.distribution("the"), atol=1e-6)


def test_frame_keeps_words_as_strings():
    frame = bmmm.fit([NUMBER_LIKE_WORDS], 2).to_frame()
    assert list(frame.columns) == ["word", "class", "count", "number", "path"]
    assert frame["word"].tolist() == NUMBER_LIKE_WORDS


def test_modifying_frame_does_not_modify_model():
    model = bmmm.fit([NUMBER_LIKE_WORDS], 2)
    expected_labels = model.labels.tolist()
    frame = model.to_frame()
    frame.loc[:, ["count", "number"]] = 9
    assert model.labels.tolist() == expected_labels
    assert model.counts.n_tokens == 4
