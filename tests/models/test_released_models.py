"""Models that earlier releases saved. The files in tests/released must never be rewritten."""

import json
from pathlib import Path

import pytest

import bmmm
from bmmm.io.archive import FORMAT_VERSION, read_archive
from bmmm.io.tag_status import TOKEN_LABEL

RELEASED_DIRECTORY = Path(__file__).parent.parent / "released"
NEW_SENTENCES = [["The", "zorpon", "zorped", "near", "a", "balkon", "."]]


def read_expected_values(path):
    return json.loads(path.with_suffix(".json").read_text())


def parametrize_released_models(required_key="classes"):
    """Run a test on each file whose expected values have `required_key`, loaded and resaved."""
    paths = sorted(RELEASED_DIRECTORY.glob("*.zip"))
    cases = [
        pytest.param((path, is_resaved), id=f"{path.stem}-{'resaved' if is_resaved else 'loaded'}")
        for path in paths
        if required_key in read_expected_values(path)
        for is_resaved in (False, True)
    ]
    assert cases, required_key
    return pytest.mark.parametrize("released", cases, indirect=True)


@pytest.fixture
def released(request, tmp_path):
    """Return a released model, its expected values, and its path."""
    path, is_resaved = request.param
    if "mposm" in path.name:
        pytest.importorskip("torch")
    model = bmmm.load(path)
    if is_resaved:
        model.save(tmp_path / "resaved")
        version, _ = read_archive(tmp_path / "resaved")
        assert version == FORMAT_VERSION
        model = bmmm.load(tmp_path / "resaved")
    return model, read_expected_values(path), path


def decode_stored_examples(path):
    """Decode the sentences of a model file without the migration code. Only version 1 has any."""
    version, state = read_archive(path)
    if version > 1:
        return []
    words, _, _, word_ids, _ = state["counts"]
    text = " ".join([*words, "\n"][word_id] for word_id in word_ids)
    return [line.split() for line in text.split("\n") if line.strip()]


def convert_sentences_to_json(answers):
    return json.loads(json.dumps(list(answers.sentences.items())))


@parametrize_released_models()
def test_classes_and_predictions_are_unchanged(released):
    model, expected, _ = released
    assert model.classes == expected["classes"]
    assert model.names == expected["names"]
    assert model.paths == expected["paths"]
    assert model.tag(NEW_SENTENCES) == expected["tags"]
    distribution = model.distribution(expected.get("distribution_word", "balkon"))
    assert distribution == pytest.approx(expected["distribution"], abs=1e-4)


@parametrize_released_models()
def test_examples_pins_and_answers_are_preserved(released):
    model, expected, path = released
    is_version_1 = path.name.startswith("1-")
    assert bool(model.examples) == is_version_1
    assert model.examples == expected.get("examples", decode_stored_examples(path))
    assert getattr(model, "answers", None) == expected.get("answers")
    if is_version_1:  # It stored only the number of pins, so some cannot be recovered.
        assert model.spec.pinned.keys() <= expected.get("pinned", {}).keys()
    else:
        assert model.spec.pinned.keys() == expected["pinned"].keys()


@parametrize_released_models("settings")
def test_settings_are_preserved(released):
    model, expected, _ = released
    assert {key: model.settings[key] for key in expected["settings"]} == expected["settings"]


@parametrize_released_models("sentences")
def test_sentence_tags_are_unchanged(released):
    model, expected, _ = released
    assert model.tag(expected["sentences"], names=True) == expected["sentence_tags"]


@parametrize_released_models("labelled_sentences")
def test_annotations_are_preserved(released):
    model, expected, _ = released
    assert convert_sentences_to_json(model.answers) == expected["labelled_sentences"]
    inactive = model.answers.aside
    inactive_json = inactive and {
        "words": inactive,
        "sentences": convert_sentences_to_json(inactive),
    }
    assert inactive_json == expected["inactive_answers"]
    assert model.glosses == expected["glosses"]
    assert model.estimated_accuracy == pytest.approx(expected["estimated_accuracy"], 1e-4)


@parametrize_released_models("history")
def test_log_entries_and_conflicts_are_preserved(released):
    model, expected, _ = released
    assert list(map(str, model.conflicts)) == expected["conflicts"]
    for word, expected_entries in expected["history"].items():
        entries = [
            [entry.id, list(entry.tags), list(entry.replaces), entry.origin]
            for entry in model.log.get_history(word)
        ]
        assert entries == expected_entries


@parametrize_released_models("glossed_text")
def test_tags_from_new_glosses_are_unchanged(released, tmp_path):
    model, expected, _ = released
    path = tmp_path / "glossed.conllu"
    path.write_text(expected["glossed_text"])
    corpus = bmmm.read_corpus(path)
    assert model.tag(corpus, names=True) == expected["glossed_tags"]
    assert model.tag(corpus.without("glosses"), names=True) != expected["glossed_tags"]


def test_every_format_version_has_a_released_model():
    versions = {read_archive(path)[0] for path in RELEASED_DIRECTORY.glob("*.zip")}
    assert versions == set(range(1, FORMAT_VERSION + 1))


def test_version_1_spec_is_reconstructed(toy_model):
    model = bmmm.load(RELEASED_DIRECTORY / "1-guided.zip")
    assert model.spec.features == toy_model.spec.features
    assert len(model.spec.translation) == 1
    # The other two pinned words would have been fixed anyway, so their pins cannot be inferred.
    assert model.spec.pinned == {"balkon": 1}
    assert len(model.examples) == 12


def test_cut_of_version_1_model_keeps_names_and_known_pins():
    model = bmmm.load(RELEASED_DIRECTORY / "1-guided.zip")
    with pytest.warns(bmmm.Notice, match="did not record 2 of its pins"):
        cut_model = model.cut(7)
    assert cut_model.examples == []
    assert cut_model.classes["balkon"] == 1
    assert cut_model.tag([["the"]], names=True) == [["DET"]]


def test_version_2_labels_survive_an_edit_of_their_sentence():
    model = bmmm.load(RELEASED_DIRECTORY / "2-universal-sentences.zip")
    token = max(model.answers.tokens, key=lambda token: len(token.sentence) - token.position)
    words = list(token.sentence)
    words[-2] += "s"
    corpus = bmmm.Corpus([words])
    assert model.find_answered_tokens(corpus)[token.position] == TOKEN_LABEL
    assert model.tag(corpus, names=True)[0][token.position] in model.answers.tokens[token]
