"""Custom tag sets."""

import numpy as np
import pytest

import bmmm
from bmmm.text.upos import UPOS


def test_conventional_names_map_to_upos_without_answers(english_model):
    model = english_model.teach({"the": "other"}, tags=["n", "v", "other"])
    assert model.tag([["the", "object", "returns"]], names=True) == [["other", "n", "v"]]


def test_added_tag_leaves_other_words_unchanged(english_model):
    model = english_model.teach({"boom": "IDEO"}, tags=[*english_model.names, "IDEO"])
    assert model.tag([["the", "boom"]], names=True) == [["DET", "IDEO"]]
    assert np.mean(model.labels == english_model.labels) > 0.97


def test_answers_are_inactive_while_their_tags_are_absent(
    toy_corpus, toy_universal_model, tmp_path
):
    original = toy_universal_model.teach({"the": "X", "balkon": "NOUN"}, toy_corpus[:2])
    with pytest.warns(bmmm.Notice, match="set aside"):
        original.teach({"a": "d"}, tags=["noun", "d"]).save(tmp_path / "model.bmmm")
    custom = bmmm.load(tmp_path / "model.bmmm")
    assert custom.answers == {"a": "d", "balkon": "noun"}
    assert custom.answers.aside == {"the": "X"}

    with pytest.warns(bmmm.Notice, match="with d are set aside"):
        restored = custom.teach(tags=UPOS)
    assert restored.answers.to_target_dict() == original.answers.to_target_dict()
    assert restored.tag(toy_corpus) == original.tag(toy_corpus)


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        ("NOUN", "tags='NOUN' must be a list"),
        (["NOUN"], r"len\(tags\)=1 must be an integer from 2 to 200"),
        (["NOUN", "_"], "'_' means no label"),
    ],
)
def test_invalid_tag_sets_are_rejected(toy_universal_model, tags, message):
    with pytest.raises(bmmm.InputError, match=message):
        toy_universal_model.teach(tags=tags)
