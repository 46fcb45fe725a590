"""Frozen Hugging Face encoders."""

import json
import pickle
import shutil
from string import ascii_lowercase

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from neural_helpers import compute_many_to_one, fit_small_model

import bmmm
from bmmm import InputError
from bmmm.io.archive import read_archive
from bmmm.models.migration import migrate_state
from bmmm.neural import NeuralModel, fit
from bmmm.neural.encoder import PretrainedEncoder, iter_windows

CPU = torch.device("cpu")


def test_token_vector_is_the_mean_over_layers_and_subwords(encoder):
    sentences = [["the", "cat", "sat"], [], ["a", "?"], ["on", "the", "longest", "mat"]]
    expected = []
    for sentence in filter(None, sentences):
        inputs = encoder.tokenizer(sentence, is_split_into_words=True, return_tensors="pt")
        layers = encoder.model(inputs["input_ids"], output_hidden_states=True).hidden_states
        for position in range(len(sentence)):
            indices = [index for index, word in enumerate(inputs.word_ids()) if word == position]
            expected.append(sum(layer[0, indices].mean(0) for layer in layers) / len(layers))
    actual = encoder.encode_corpus(bmmm.Corpus(sentences)).float()
    torch.testing.assert_close(actual, torch.stack(expected), atol=5e-3, rtol=2e-3)
    assert encoder.window_size <= 512


def scale_hidden_states(monkeypatch, factor):
    compute_layer_mean = PretrainedEncoder._compute_layer_mean
    monkeypatch.setattr(
        PretrainedEncoder,
        "_compute_layer_mean",
        lambda *arguments: factor * compute_layer_mean(*arguments),
    )


def test_normalized_vectors_are_scale_invariant(bert_encoder, monkeypatch):
    corpus = bmmm.Corpus([["a", "cat"]])
    expected = bert_encoder.encode_corpus(corpus, normalize=True)
    assert expected[0].square().mean().item() == pytest.approx(0.25, abs=1e-3)
    scale_hidden_states(monkeypatch, 1e6)
    actual = bert_encoder.encode_corpus(corpus, normalize=True)
    torch.testing.assert_close(actual, expected, atol=2e-3, rtol=0)


def test_large_values_do_not_overflow_float16(bert_encoder, monkeypatch):
    scale_hidden_states(monkeypatch, 1e6)
    assert bert_encoder.encode_corpus(bmmm.Corpus([["a", "cat"]])).isfinite().all()


def test_long_sentence_is_encoded_in_overlapping_windows(bert_encoder):
    words = list(ascii_lowercase * 4)
    sentence_vectors = bert_encoder.encode_corpus(bmmm.Corpus([words]))
    windows = iter_windows(0, len(words), bert_encoder.window_size)
    for start, output_start, output_stop, stop in windows:
        window_vectors = bert_encoder.encode_corpus(bmmm.Corpus([words[start:stop]]))
        expected = window_vectors[output_start - start : output_stop - start]
        actual = sentence_vectors[output_start:output_stop]
        torch.testing.assert_close(actual, expected, atol=5e-3, rtol=0)


def test_words_with_no_subwords_or_more_than_a_window_get_vectors(bert_encoder):
    vectors = bert_encoder.encode_corpus(bmmm.Corpus([["\u200b", "x" * 90]]))
    assert vectors.any(1).all()


@given(st.integers(0, 60), st.integers(1, 20))
def test_windows_cover_each_subword_once_with_context(length, window_size):
    start = 5
    stop = start + length
    margin = window_size // 4
    covered_indices = []
    for window in iter_windows(start, stop, window_size):
        covered_indices += range(window.output_start, window.output_stop)
        assert window.length == min(window_size, length)
        assert window.start == start or window.output_start - window.start >= margin
        assert window.stop == stop or window.stop - window.output_stop >= margin
    assert covered_indices == list(range(start, stop))


def test_encoder_runs_once_for_all_restarts_and_the_training_tags(
    toy_corpus, bert_directory, monkeypatch
):
    corpus = toy_corpus[:80]
    calls = []
    encode_corpus = PretrainedEncoder.encode_corpus

    def log_call(*arguments, **options):
        calls.append(arguments)
        return encode_corpus(*arguments, **options)

    monkeypatch.setattr(PretrainedEncoder, "encode_corpus", log_call)
    fit_small_model(corpus, encoder=bert_directory, restarts=2, char_dim=0).label_tokens(corpus)
    assert len(calls) == 1


def test_contextual_tags_are_reproduced_after_loading(toy_corpus, bert_directory, tmp_path):
    corpus = toy_corpus[:80]
    model = fit_small_model(corpus, encoder=bert_directory, restarts=2, char_dim=0)
    token_labels = model.label_tokens(corpus)
    assert (token_labels != model.labels[corpus.ids]).any()
    model.save(tmp_path / "model.bmmm")
    assert bmmm.load(tmp_path / "model.bmmm").label_tokens(corpus).tolist() == token_labels.tolist()


def test_default_config_learns_with_an_encoder(toy_corpus, bert_directory):
    model = fit(toy_corpus, 6, encoder=bert_directory, pretraining_epochs=2, epochs=1)
    assert compute_many_to_one(model, toy_corpus) > 0.8
    # A list of sentences is not in the label cache, so it is encoded again.
    assert model.tag(list(toy_corpus)) == model.tag(toy_corpus)


@pytest.mark.usefixtures("transformers")
def test_directory_without_an_encoder_is_rejected(tmp_path):
    with pytest.raises(InputError, match="cannot load the encoder"):
        PretrainedEncoder.from_pretrained(str(tmp_path), CPU)


@pytest.fixture
def relative_path_model(toy_corpus, bert_directory, tmp_path, monkeypatch):
    """Return a model fitted in `tmp_path` with encoder="bert", and saved there as model.bmmm."""
    shutil.copytree(bert_directory, tmp_path / "bert")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    model = fit_small_model(toy_corpus[:20], encoder="bert", char_dim=0, epochs=1)
    model.save("model.bmmm")
    return model


def test_relative_encoder_path_is_stored_as_absolute(
    relative_path_model, toy_corpus, tmp_path, monkeypatch
):
    expected = relative_path_model.tag(toy_corpus[20:30])
    monkeypatch.chdir(tmp_path.parent)
    assert bmmm.load(tmp_path / "model.bmmm").tag(toy_corpus[20:30]) == expected
    assert pickle.loads(pickle.dumps(relative_path_model)).tag(toy_corpus[20:30]) == expected


def test_use_encoder_locates_a_moved_directory(relative_path_model, toy_corpus, tmp_path):
    expected = relative_path_model.tag(toy_corpus[20:30])
    (tmp_path / "bert").rename(tmp_path / "moved")
    model = bmmm.load(tmp_path / "model.bmmm")
    with pytest.raises(InputError, match=r"no such directory.*use_encoder"):
        model.tag(toy_corpus[20:30])
    model.use_encoder(tmp_path / "moved")
    assert model.tag(toy_corpus[20:30]) == expected


def test_version_1_encoder_is_never_downloaded(transformers, pytestconfig, monkeypatch):
    local_files_only_flags = []

    def fail_to_load(name, **options):
        local_files_only_flags.append(options["local_files_only"])
        raise OSError("not found")

    monkeypatch.setattr(transformers.AutoModel, "from_pretrained", fail_to_load)
    _, state = read_archive(pytestconfig.rootpath / "tests/released/1-mposm.zip")
    state["settings"]["encoder"] = "models/bert"
    with pytest.raises(InputError, match="use_encoder"):
        NeuralModel.from_state(migrate_state(1, state)).tag([["new"]])
    assert local_files_only_flags == [True]


@pytest.mark.usefixtures("relative_path_model")
def test_custom_encoder_code_is_rejected_without_a_prompt(run_cli, write_file, tmp_path):
    config = json.loads((tmp_path / "bert/config.json").read_text())
    config["model_type"] = "custom"
    config["auto_map"] = {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}
    marker_path = tmp_path / "marker"
    write_file("bert/config.json", json.dumps(config))
    write_file("bert/custom.py", f"open({str(marker_path)!r}, 'w')")
    write_file("new.txt", "the zorpon\n")
    output = run_cli("tag", "model.bmmm", "new.txt", stdin=b"y\n" * 3, expected_error="never runs")
    assert output == ""
    assert not marker_path.exists()
