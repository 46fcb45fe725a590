"""Fine-tuning of a tiny Hugging Face encoder, and saving of its tuned weights."""

import pickle

import numpy as np
import pytest
import torch
from neural_helpers import (
    assert_models_equal,
    compute_many_to_one,
    fit_small_model,
    fit_with_interruptions,
)

import bmmm
from bmmm import InputError
from bmmm.neural import Config
from bmmm.neural.encoder import PretrainedEncoder
from bmmm.neural.fine_tuning import EncoderTuner
from bmmm.neural.vocabulary import NetworkVocabulary

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def options(bert_directory):
    return {"config": "finetune", "encoder": bert_directory, "encoder_learning_rate": 0.01}


@pytest.fixture(scope="module")
def tuned_model(toy_corpus, options):
    return fit_small_model(toy_corpus[:40], **options)


def get_encoder_weights(model):
    return model.to_state()["parameters"]["encoder_weights"]


def create_tuner(encoder, corpus, **settings):
    """Return a tuner, and a batch of every sentence of `corpus` in reverse order."""
    vocabulary = NetworkVocabulary.from_corpus(corpus)
    inputs = vocabulary.encode_corpus(corpus, Config(**settings), encoder.encode_corpus(corpus))
    spans = (inputs.sequence_starts[::-1].copy(), inputs.sequence_lengths[::-1].copy())
    batch = inputs.build_training_batch(*spans, np.random.default_rng(0))
    return EncoderTuner(encoder, corpus, inputs), inputs, batch


def test_full_batch_has_the_vectors_and_gradients_of_separate_sentences(encoder):
    corpus = bmmm.Corpus([["the", "cat"], ["a"], ["a"], ["a", "cat", "sat", "on", "the", "cat"]])
    tuner, _, batch = create_tuner(encoder, corpus)
    tuner.stored_vectors.add_(0.5)  # As if the weights had changed since they were stored.
    token_vectors = []
    for sentence in corpus:
        inputs = encoder.tokenizer(sentence, is_split_into_words=True, return_tensors="pt")
        layers = encoder.model(inputs["input_ids"], output_hidden_states=True).hidden_states
        states = sum(layers)[0] / len(layers)
        for position in range(len(sentence)):
            token_vectors.append(states[[word == position for word in inputs.word_ids()]].mean(0))
    token_vectors = torch.stack(token_vectors)
    means = [token_vectors[corpus.ids == word_id].mean(0) for word_id in range(len(corpus.words))]
    expected = torch.cat([token_vectors[batch.tokens.token_indices], torch.stack(means)])
    actual = torch.cat(tuner(batch))
    torch.testing.assert_close(actual, expected, atol=5e-3, rtol=0)

    grad_output = torch.arange(actual.numel()).sin().view_as(actual)
    actual_gradients, expected_gradients = (
        torch.autograd.grad(vectors, list(tuner.weights), grad_output, materialize_grads=True)
        for vectors in (actual, expected)
    )
    assert any(gradient.any() for gradient in actual_gradients)
    torch.testing.assert_close(actual_gradients, expected_gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("exact", [False, True])
def test_mean_vectors_do_not_depend_on_the_contexts_in_the_batch(toy_corpus, bert_encoder, exact):
    tuner, inputs, _ = create_tuner(bert_encoder, toy_corpus[:40], exact=exact)
    spans = (inputs.sequence_starts[:2], inputs.sequence_lengths[:2])
    batch = inputs.build_training_batch(*spans, np.random.default_rng(0))
    _, mean_vectors = tuner(batch)
    expected = inputs.encoder_vectors[batch.words.mean_vector_indices].float()
    torch.testing.assert_close(mean_vectors, expected, atol=5e-3, rtol=0)


def test_encoder_learns_the_teacher_tags_when_nothing_else_is_trained(toy_corpus, options):
    corpus = toy_corpus[:40]
    options = options | {"init": bmmm.fit(toy_corpus, 6), "learning_rate": 1e-30}
    options |= {"dropout": 0.0, "rechunk": False, "min_steps": 20, "epochs": 1, "anchor": 1.0}
    tuned_model = fit_small_model(corpus, **options)
    frozen_model = fit_small_model(corpus, **options | {"encoder_learning_rate": 0})
    assert (
        compute_many_to_one(tuned_model, corpus) > compute_many_to_one(frozen_model, corpus) + 0.2
    )


def test_encoder_is_frozen_in_mlm_and_then_has_its_own_learning_rate(
    toy_corpus, options, bert_encoder
):
    """Adam's first step changes a weight by at most its learning rate."""
    settings = {"pretraining_epochs": 2, "epochs": 1, "rechunk": False}
    model = fit_small_model(toy_corpus[:40], **options | settings)
    initial_weights = bert_encoder.copy_tunable_weights()
    changes = [
        abs(array - initial_weights[name]).max()
        for name, array in get_encoder_weights(model).items()
    ]
    assert max(changes) == pytest.approx(options["encoder_learning_rate"], rel=1e-3)


def test_saved_and_pickled_models_tag_with_the_tuned_weights(tuned_model, toy_corpus, tmp_path):
    sentences = list(toy_corpus[:40])  # A list is not in the label cache.
    expected = tuned_model.tag(toy_corpus[:40])
    tuned_model.save(tmp_path / "model.bmmm")
    loaded = bmmm.load(tmp_path / "model.bmmm")
    loaded.use_encoder(loaded.settings["encoder"])
    assert loaded.tag(sentences) == expected
    assert pickle.loads(pickle.dumps(tuned_model)).tag(sentences) == expected

    state = tuned_model.to_state()
    del state["parameters"]["encoder_weights"]
    assert type(tuned_model).from_state(state).tag(sentences) != expected


def test_encoder_of_the_lowest_loss_is_kept(toy_corpus, options):
    corpus = toy_corpus[:20]
    labels_by_check = {}
    model = fit_small_model(corpus, restarts=3, on_check=labels_by_check.__setitem__, **options)
    best_check = min(labels_by_check, key=lambda check: check.loss)
    assert best_check != list(labels_by_check)[-1]
    for text in (corpus, toy_corpus[:20]):  # Only the first is in the label cache.
        assert model.label_tokens(text).tolist() == labels_by_check[best_check].tolist()


def test_each_restart_begins_with_the_pretrained_weights(toy_corpus, options, monkeypatch):
    weights_by_step = []
    forward = EncoderTuner.forward

    def log_weights(tuner, batch):
        weights_by_step.append(torch.cat([tuner.weights[-3].detach(), tuner.stored_vectors[0]]))
        return forward(tuner, batch)

    monkeypatch.setattr(EncoderTuner, "forward", log_weights)
    fit_small_model(toy_corpus[:20], restarts=2, **options)
    is_pretrained = [torch.equal(weights, weights_by_step[0]) for weights in weights_by_step]
    assert is_pretrained == [True, False, True, False]


def test_resuming_after_every_epoch_matches_uninterrupted_fit(toy_corpus, options, tmp_path):
    corpus = toy_corpus[:20]
    options = options | {"restarts": 2}
    expected = fit_small_model(corpus, **options)
    actual = fit_with_interruptions(corpus, tmp_path / "checkpoint", n_epochs=6, **options)
    assert_models_equal(actual, expected)
    np.testing.assert_equal(get_encoder_weights(actual), get_encoder_weights(expected))


def test_bfloat16_encoder_is_tuned_in_float32(toy_corpus, options, tmp_path):
    encoder = PretrainedEncoder.from_pretrained(options["encoder"], CPU)
    encoder.model.bfloat16().save_pretrained(tmp_path)
    encoder.tokenizer.save_pretrained(tmp_path)
    corpus = toy_corpus[:20]
    model = fit_small_model(corpus, **options | {"encoder": tmp_path})
    assert {array.dtype.name for array in get_encoder_weights(model).values()} == {"float32"}
    assert model.tag(list(corpus)) == model.tag(corpus)


def test_encoder_of_another_architecture_is_rejected(tuned_model, bert_encoder, tmp_path):
    model = pickle.loads(pickle.dumps(tuned_model))
    other = type(bert_encoder.model).from_pretrained(model.settings["encoder"], num_hidden_layers=1)
    other.save_pretrained(tmp_path)
    bert_encoder.tokenizer.save_pretrained(tmp_path)
    model.use_encoder(tmp_path)
    with pytest.raises(InputError, match=r"architecture of the encoder that was fine-tuned.*use_"):
        model.tag([["new"]])
