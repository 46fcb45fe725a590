"""Test `Model.cut`."""

import pytest
from sampler_methods import METHOD_OPTIONS, fit_named_model, get_class_name

import bmmm

PINS = {"balkon": "N", "balked": "V", "the": 3, "a": 4, "in": 8}


@pytest.fixture(scope="module")
def named_model(toy_corpus):
    return fit_named_model(toy_corpus)


@pytest.fixture(scope="module", params=["bootstrap", "paper"])
def pinned_model(request, toy_corpus, tmp_path_factory):
    """Return a reloaded model with nine classes, five of which have a pinned word."""
    path = tmp_path_factory.mktemp("pinned") / "model"
    bmmm.fit(toy_corpus, 9, pinned=PINS, **METHOD_OPTIONS[request.param]).save(path)
    return bmmm.load(path)


@pytest.mark.parametrize("n_classes", [1, 4, 5])
def test_cut_equals_a_fit_with_that_n_classes(toy_corpus, toy_directory, n_classes):
    model = bmmm.load(toy_directory / "toy.bmmm").cut(n_classes)
    assert model.classes == bmmm.fit(toy_corpus, n_classes).classes
    assert len(set(model.classes.values())) == n_classes


def test_paper_model_can_be_cut_only_to_fewer_classes(toy_corpus):
    model = bmmm.fit(toy_corpus, 8, **METHOD_OPTIONS["paper"])
    assert set(model.cut(3).classes.values()) == {0, 1, 2}
    with pytest.raises(bmmm.InputError, match="from 1 to 8"):
        model.cut(9)


def test_cut_keeps_names(named_model):
    model = named_model.cut(7)
    names = [get_class_name(model, word) for word in ("the", "balkon", "in")]
    assert names == ["DET", "NOUN", "ADP"]


def test_cut_warns_about_dropped_names(named_model):
    with pytest.warns(bmmm.Notice, match="dropped: ADJ, ADP, DET, NOUN, VERB"):
        assert named_model.cut(1).names == ["0"]


def test_cut_keeps_pins(pinned_model):
    model = pinned_model.cut(6)
    assert model.tag([["balkon", "balked", "the", "a"]], names=True) == [["N", "V", "3", "4"]]
    assert model.spec.pinned == {word: model.classes[word] for word in PINS}
    assert len(set(model.spec.pinned.values())) == 5


def test_cut_warns_when_it_merges_pinned_classes(pinned_model):
    with pytest.warns(bmmm.Notice) as notices:
        assert len(pinned_model.cut(2).spec.pinned) == 5
    assert "pinned to 5 classes" in str(notices[0].message)
