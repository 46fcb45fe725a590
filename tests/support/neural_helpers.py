"""Small networks and assertions for the tests of `bmmm.neural`."""

from unittest import mock

import numpy as np
import pytest
import torch

import bmmm
from bmmm.io import archive
from bmmm.neural import Config, fit
from bmmm.neural.layers import create_generator
from bmmm.neural.network import MaskedPosNetwork, NetworkSizes
from bmmm.neural.objectives import (
    DenseMaskedWordLoss,
    DistillationLoss,
    MaskedWordLoss,
    ReconstructionLoss,
)
from bmmm.neural.vocabulary import NetworkVocabulary

SMALL_SETTINGS = frozendict(
    word_dim=8,
    char_dim=4,
    feature_dim=8,
    tag_dim=8,
    hidden_dim=16,
    learning_rate=0.02,
    pretraining_epochs=1,
    epochs=2,
    min_steps=1,
    check_every=1,
    batch_size=40,
)
# With these options, a fit of the toy corpus takes a fraction of a second.
SMALL_OPTIONS = SMALL_SETTINGS | {"config": "paper", "n_classes": 6, "device": "cpu"}
CONTEXT_SETTINGS = [
    {"width": width, "mask_rate": mask_rate} for width in (None, 1, 2) for mask_rate in (0.3, None)
]
OOV_SENTENCES = [["the", "zorpish", "zorpon", "zorped", "."], [], ["Ж" * 100]]
requires_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


def fit_small_model(corpus, **options):
    """Fit MPoSM with `SMALL_OPTIONS`, overridden by `options`."""
    return fit(corpus, **SMALL_OPTIONS | options)


def fit_with_interruptions(corpus, checkpoint, n_epochs, **options):
    """Run `fit_small_model`, interrupting it and resuming it after each of its `n_epochs`."""
    write_archive = archive.write_archive

    def write_and_interrupt(*arguments):
        write_archive(*arguments)
        raise KeyboardInterrupt

    with mock.patch.object(archive, "write_archive", write_and_interrupt):
        for _ in range(n_epochs):
            with pytest.raises(KeyboardInterrupt):
                fit_small_model(corpus, checkpoint=checkpoint, **options)
        return fit_small_model(corpus, checkpoint=checkpoint, **options)


def build_network(corpus, n_classes=4, **settings):
    """Return a small untrained network, and `corpus` encoded as its input."""
    config = Config(**SMALL_SETTINGS | settings)
    vocabulary = NetworkVocabulary.from_corpus(corpus, config.features)
    n_features = 0 if vocabulary.features is None else vocabulary.features.shape[1]
    sizes = NetworkSizes(n_classes, len(corpus.words), len(vocabulary.alphabet), n_features)
    network = MaskedPosNetwork(config, sizes, create_generator(0))
    # Large embeddings make the output sensitive to a wrong or leaked tag.
    network.embeddings.data *= 100
    network.context.embeddings.data *= 20
    return network, vocabulary.encode_corpus(corpus, config)


def build_full_batch(inputs):
    """Return one training batch with every sequence of `inputs`."""
    rng = np.random.default_rng(0)
    return inputs.build_training_batch(inputs.sequence_starts, inputs.sequence_lengths, rng)


def create_objectives(network, teacher_tags):
    """Return one objective of each class for `network`. The last is the reconstruction loss."""
    return [
        MaskedWordLoss(network, None, create_generator(0)),
        DenseMaskedWordLoss(network, None, create_generator(0)),
        DistillationLoss(network, None, teacher_tags),
        ReconstructionLoss(network, None, teacher_tags),
    ]


def compute_many_to_one(model, corpus):
    """Return the many-to-one accuracy of `model` on the gold tags of `corpus`."""
    return bmmm.evaluate(model.tag(corpus), corpus.tags).many_to_one


def compute_relative_error(actual, expected):
    """Return the norm of the difference of two tensors, divided by that of `expected`."""
    return ((actual - expected).norm() / expected.norm()).item()


def assert_models_equal(actual, expected):
    """Assert that two models have identical weights and traces."""
    torch.testing.assert_close(
        actual.network.state_dict(), expected.network.state_dict(), atol=0, rtol=0
    )
    np.testing.assert_equal(actual.trace, expected.trace)


def run_reference_lstm(inputs, input_weights, recurrent_weights, bias):
    """Return the final hidden state of torch's LSTM cell, applied to each row of `inputs`."""
    hidden = cell = inputs.new_zeros(1, recurrent_weights.shape[1])
    for row in inputs:
        hidden, cell = torch.lstm_cell(
            row[None], (hidden, cell), input_weights, recurrent_weights, bias, 0 * bias
        )
    return hidden[0]


def run_reference_character_lstm(layer, character_ids):
    """Compute the output of the `CharacterLSTM` `layer` for one word, without a trie."""
    embeddings = layer.letters[character_ids]
    final_states = [
        run_reference_lstm(
            inputs, layer.input[direction].T, layer.recurrent[direction].T, layer.bias[direction]
        )
        for direction, inputs in enumerate([embeddings, embeddings.flip(0)])
    ]
    return torch.cat(final_states)
