"""One specification serves the API, the commands and the model file."""

import dataclasses

import pytest

import bmmm
from bmmm import InputError, registry
from bmmm.features import Affixes, Context
from bmmm.induce.bootstrap import SCHEDULE
from bmmm.models.token_mixture import TokenModel

AFFIXES = Affixes(suffixes=(2,), weight=0.5)
NEW_TEXT = "The dog barked.\n"
NEW_TOKENS = ["The", "dog", "barked", "."]


@pytest.fixture(scope="module")
def saved_model(toy_corpus, tmp_path_factory):
    """Return a model with many options and its path. Its segmentation file no longer exists."""
    directory = tmp_path_factory.mktemp("spec")
    segmentation = directory / "segments"
    segmentation.write_text("1 balk/STM + on/SUF\n")
    options = {"window": 2, "segmentation": segmentation, "seed": 3, "sweeps": 10, "chains": 2}
    model = bmmm.fit(toy_corpus, 7, features=["context", AFFIXES], pinned={"the": 6}, **options)
    model.save(directory / "model")
    segmentation.unlink()
    return model, directory / "model"


def test_spec_holds_configured_features(saved_model):
    model, _ = saved_model
    assert model.spec.features[:2] == (Context(window=2, n_words=300, damping=0.7), AFFIXES)


def test_spec_is_immutable(toy_model):
    with pytest.raises(dataclasses.FrozenInstanceError):
        toy_model.spec.seed = 1


def test_loaded_spec_reproduces_the_model_file(saved_model, toy_corpus, tmp_path):
    model, path = saved_model
    spec = bmmm.load(path).spec
    assert spec == model.spec
    bmmm.fit(toy_corpus, spec=spec).save(tmp_path / "refitted")
    assert (tmp_path / "refitted").read_bytes() == path.read_bytes()


def test_argument_overrides_spec(saved_model, toy_corpus):
    _, path = saved_model
    spec = bmmm.load(path).spec
    assert bmmm.fit(toy_corpus, spec=spec, seed=4).spec == dataclasses.replace(spec, seed=4)


@pytest.fixture
def raw_text_path(toy_corpus, write_file):
    """Return the toy text with its final punctuation attached."""
    lines = (f"{' '.join(words)}{punctuation}\n" for *words, punctuation in toy_corpus)
    return write_file("raw.txt", "".join(lines))


def test_cli_tag_inherits_tokenization(raw_text_path, run_cli, write_file):
    run_cli("fit", raw_text_path, "--tokenize", "-k", 6, "-o", "model")
    write_file("new.txt", NEW_TEXT)
    assert run_cli("tag", "model", "new.txt").split()[::2] == NEW_TOKENS
    assert run_cli("tag", "model", "new.txt", "--no-tokenize").split()[::2] == NEW_TEXT.split()


def test_loaded_and_derived_models_inherit_tokenization(raw_text_path, write_file, tmp_path):
    bmmm.fit(raw_text_path, 6, tokenize=True).save(tmp_path / "model")
    loaded = bmmm.load(tmp_path / "model")
    new_path = write_file("new.txt", NEW_TEXT)
    for model in (loaded, loaded.cut(4), bmmm.fit(raw_text_path, init=loaded)):
        assert list(model.read(new_path)) == [NEW_TOKENS]
        assert len(model.tag(new_path)[0]) == len(NEW_TOKENS)
        assert len(model.probabilities(new_path)[0]) == len(NEW_TOKENS)


def test_inherited_tokenization_skips_column_files(raw_text_path, write_file):
    model = bmmm.fit(raw_text_path, 6, tokenize=True)
    assert list(model.read(write_file("rows.tsv", "etc.\tX\nthe\tDET\n"))) == [["etc.", "the"]]


def test_feature_table_inherits_tokenization(raw_text_path, write_file):
    table = bmmm.features.extract(raw_text_path, tokenize=True)
    assert table.transform(write_file("new.txt", NEW_TEXT)).words == NEW_TOKENS


def test_registry_entry_defines_a_method(toy_corpus, monkeypatch, tmp_path):
    methods = frozendict({**registry.METHODS, "custom": registry.METHODS["tokens"]})
    monkeypatch.setattr(registry, "METHODS", methods)
    monkeypatch.setattr("bmmm.induce.fit.METHODS", methods)
    bmmm.fit(toy_corpus, method="custom", sweeps=2).save(tmp_path / "model")
    model = bmmm.load(tmp_path / "model")
    assert model.method == "custom"
    assert type(model) is TokenModel
    monkeypatch.undo()
    with pytest.raises(InputError, match="unknown method 'custom'"):
        bmmm.load(tmp_path / "model")


def test_automatic_sweep_count_is_chosen_anew_for_another_text(toy_model, toy_corpus, monkeypatch):
    monkeypatch.setattr(type(SCHEDULE), "choose_sweep_count", lambda *_: 9)
    assert toy_model.settings["sweeps"] != 9
    assert bmmm.fit(toy_corpus, spec=toy_model.spec).settings["sweeps"] == 9
