import io
import os
import pickle
import random
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pytest

import bmmm
from bmmm import InputError
from bmmm.features.builtin import NAMED_FEATURES
from bmmm.io import archive
from bmmm.io.checkpoint import compute_fingerprint

NEW_SENTENCES = [["The", "zorpon", "zorped", "near", "a", "balkon", "."]]
MIXTURE_METHODS = ["bootstrap", "paper", "tokens"]
SCHEMA_PATH = Path(__file__).parents[2] / "docs/model-file.md"
N_CORRUPTIONS = int(os.environ.get("BMMM_EXAMPLES", 100))


@pytest.fixture
def model_members(toy_directory):
    """Return the content of each member of the toy model's zip file."""
    with zipfile.ZipFile(toy_directory / "toy.bmmm") as file:
        return {name: file.read(name) for name in file.namelist()}


def build_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)
    return buffer.getvalue()


def replace_random_byte(data, rng):
    index = rng.randrange(len(data))
    return data[:index] + bytes([rng.choice([*b"019-", 0, 127, 255])]) + data[index + 1 :]


def try_load(path):
    try:
        return bmmm.load(path)
    except InputError:
        return None


def collect_keys(value):
    """Return the keys of all mappings that are nested in `value`."""
    if isinstance(value, Mapping):
        return set(value).union(*map(collect_keys, value.values()))
    if isinstance(value, list):
        return set().union(*map(collect_keys, value))
    return set()


def find_undocumented_keys(state):
    page = SCHEMA_PATH.read_text()
    return {key for key in collect_keys(state) if f"`{key}`" not in page}


@pytest.mark.parametrize("method", MIXTURE_METHODS)
def test_model_survives_a_round_trip(toy_corpus, tmp_path, method):
    model = bmmm.fit(toy_corpus, 6, method=method, sweeps=10)
    model.names = {0: "名詞"}
    model.save(tmp_path / "saved")
    loaded = bmmm.load(tmp_path / "saved")
    assert loaded.classes == model.classes
    assert loaded.names == model.names
    assert loaded.paths == model.paths
    assert loaded.tag(NEW_SENTENCES) == model.tag(NEW_SENTENCES)
    assert repr(loaded.show("balkon")) == repr(model.show("balkon"))
    assert pickle.loads(pickle.dumps(loaded)).tag(NEW_SENTENCES) == model.tag(NEW_SENTENCES)
    loaded.save(tmp_path / "resaved")
    assert (tmp_path / "resaved").read_bytes() == (tmp_path / "saved").read_bytes()


@pytest.mark.parametrize("method", MIXTURE_METHODS)
def test_new_model_holds_no_sentence(method):
    fingerprints = set()
    # These texts have the same words and bigrams, but no sentence in common.
    for lines in (["a x b", "c x d"], ["a x d", "c x b"]):
        corpus = bmmm.Corpus([["a"], ["b"], ["c"], ["d"], *map(str.split, lines)])
        model = bmmm.fit(corpus, 1, method=method, features="context", sweeps=2)
        assert model.examples == []
        fingerprints.add(compute_fingerprint({**model.to_state(), "trace": None}))
    assert len(fingerprints) == 1


@pytest.mark.parametrize("method", ["bootstrap", "tokens"])
def test_mixture_schema_is_documented(toy_corpus, method):
    state = bmmm.fit(toy_corpus, method=method, features=list(NAMED_FEATURES), sweeps=2).to_state()
    state["trace"] = {}
    state["spec"]["reading"] = {}
    state["parameters"]["count_table"]["priors"] = {}
    assert find_undocumented_keys(state) == set()


def test_universal_schema_is_documented(toy_corpus):
    model = bmmm.fit(toy_corpus, method="universal").teach(toy_corpus[:3])
    parameters = model.to_state()["parameters"]
    assert find_undocumented_keys(parameters) == set()


def test_other_files_are_rejected(toy_directory, model_members, write_file):
    data = (toy_directory / "toy.bmmm").read_bytes()
    del model_members["bmmm.json"]
    contents = [b"", data[:-30], data[:100], b"a\tb\n", pickle.dumps({}), build_zip(model_members)]
    for content in contents:
        with pytest.raises(InputError, match="not a bmmm model"):
            bmmm.load(write_file("invalid", content))


def test_newer_format_version_is_rejected(model_members, write_file):
    path = write_file("newer", build_zip(model_members | {"bmmm.json": '{"version": 99}'}))
    with pytest.raises(InputError, match="version 99"):
        bmmm.load(path)


def test_oversized_model_is_rejected(toy_directory, monkeypatch):
    monkeypatch.setattr(archive, "MAX_MODEL_BYTES", 1_000)
    with pytest.raises(InputError, match="over the limit"):
        bmmm.load(toy_directory / "toy.bmmm")


def test_pickled_array_is_not_executed(model_members, write_file, tmp_path):
    marker_path = tmp_path / "executed"

    class DirectoryCreator:
        def __reduce__(self):
            return os.mkdir, (str(marker_path),)

    buffer = io.BytesIO()
    np.save(buffer, np.array([DirectoryCreator()]), allow_pickle=True)
    with pytest.raises(InputError):
        bmmm.load(write_file("pickled", build_zip(model_members | {"0.npy": buffer.getvalue()})))
    assert not marker_path.exists()


def test_corrupt_file_is_rejected_or_loads_unchanged(toy_directory, write_file):
    """Checksums cover the members, so a corruption that loads must be in unused zip metadata."""
    data = (toy_directory / "toy.bmmm").read_bytes()
    expected = compute_fingerprint(bmmm.load(write_file("intact", data)).to_state())
    rng = random.Random(0)
    n_rejected = 0
    for _ in range(N_CORRUPTIONS):
        model = try_load(write_file("corrupt", replace_random_byte(data, rng)))
        if model is None:
            n_rejected += 1
        else:
            assert compute_fingerprint(model.to_state()) == expected
    assert n_rejected > N_CORRUPTIONS / 2


def test_corrupt_member_with_valid_checksum_is_rejected_or_usable(model_members, write_file):
    rng = random.Random(0)
    n_loaded = 0
    for _ in range(N_CORRUPTIONS):
        name = rng.choice([*model_members, *["bmmm.json"] * 20])
        members = model_members | {name: replace_random_byte(model_members[name], rng)}
        model = try_load(write_file("corrupt", build_zip(members)))
        if model is not None:
            n_loaded += 1
            assert set(model.tag(NEW_SENTENCES)[0]) <= set(range(model.n_classes))
            assert len(model.paths) == model.n_classes
    assert 0.1 * N_CORRUPTIONS < n_loaded < 0.9 * N_CORRUPTIONS
