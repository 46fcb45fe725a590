"""Test the renaming of classes, and the immutability of a model's other attributes."""

import copy
import json
import pickle

import pytest
from sampler_methods import fit_named_model

import bmmm


@pytest.fixture(scope="module")
def shared_model(toy_corpus):
    return fit_named_model(toy_corpus)


@pytest.fixture
def model(shared_model):
    return copy.deepcopy(shared_model)


def test_mapping_swaps_names_simultaneously(model):
    model.names = {"NOUN": "VERB", "VERB": "NOUN"}
    assert model.names[model.classes["balkon"]] == "VERB"
    assert model.names[model.classes["balked"]] == "NOUN"


def test_shared_name_renames_all_its_classes(model):
    noun_label = model.classes["balkon"]
    verb_label = model.classes["balked"]
    model.names[noun_label] = "VERB"
    model.names = {"VERB": "WORD"}
    assert model.tag([["balkon", "balked"]], names=True) == [["WORD", "WORD"]]
    assert f"{noun_label} WORD" in repr(model.show())
    assert f"{verb_label} WORD" in repr(model.show("balked"))


@pytest.mark.parametrize(
    ("names", "message"),
    [({0: "A", "X": "Y"}, "no class 'X'"), ({6: "Y"}, "0 to 5"), (["A"], "1 names for 6")],
)
def test_invalid_names_are_rejected_atomically(model, names, message):
    expected = list(model.names)
    with pytest.raises(bmmm.InputError, match=message):
        model.names = names
    assert model.names == expected


def test_name_with_whitespace_is_rejected(model):
    expected = list(model.names)
    with pytest.raises(bmmm.InputError, match="without whitespace"):
        model.names[0] = "two words"
    assert model.names == expected


def test_show_aligns_wide_and_combining_characters(toy_corpus):
    model = bmmm.fit(toy_corpus, 3)
    model.names = ["名詞", "e\u0301", "VERB"]
    rows = [line for line in repr(model.show()).splitlines() if "%" in line]
    first_columns = [row[: row.index("%") - 5].rstrip() for row in rows]
    assert first_columns == ["0 名詞", "   1 e\u0301", "2 VERB"]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("model.classes['the'] = 5", "pinned="),
        ("model.classes.update(the=5)", "pinned="),
        ("del model.classes['the']", "pinned="),
        ("model.classes = {}", "pinned="),
        ("model.names.append('X')", "one name for each class"),
        ("model.names[:2] = ['X']", "5 names for 6"),
        ("model.labels[0] = 5", "read-only"),
        ("model.settings['seed'] = 1", "does not support item assignment"),
        ("model.spec.pinned['the'] = 1", "does not support item assignment"),
        ("model.priors['alpha'] = 1", "does not support item assignment"),
        ("model.paths[0] = '1'", "read-only"),
    ],
)
def test_unsupported_mutation_raises(model, statement, message):
    with pytest.raises((TypeError, ValueError), match=message):
        exec(statement, {"model": model})


@pytest.mark.parametrize("attribute", ["names", "classes", "settings", "paths"])
def test_attribute_round_trips_through_json_and_pickle(model, attribute):
    value = getattr(model, attribute)
    assert json.loads(json.dumps(value)) == value
    assert pickle.loads(pickle.dumps(value)) == value


def test_deep_copy_has_independent_names(model):
    model_copy = copy.deepcopy(model)
    model_copy.names[0] = "X"
    assert model_copy.names[0] == "X"
    assert model.names[0] != "X"
