"""Padding of batches to the fixed shape of a CUDA graph."""

import numpy as np
import pytest
import torch
from neural_helpers import build_full_batch, build_network, create_objectives
from torch.utils._pytree import tree_map_only

from bmmm.neural.batches import TrainingBatch
from bmmm.neural.padding import measure_tokens, measure_words, pad_tokens, pad_words


def pad_batch(batch, token_sizes, word_sizes):
    words, log_weights = pad_words(batch.words, batch.log_weights, word_sizes)
    return TrainingBatch(words, log_weights, pad_tokens(batch.tokens, token_sizes))


def compute_loss_and_gradients(objective, batch):
    loss = objective(batch, None)
    return loss, torch.autograd.grad(loss, list(objective.parameters()), materialize_grads=True)


@pytest.mark.parametrize("extra_size", [0, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"width": 2, "tie": False},
        {"word_inputs": True, "mask_rate": None},
        {"width": 2, "mask_rate": None, "features": ("affixes",), "feature_loss": 0.3},
    ],
    ids=str,
)
def test_padding_preserves_loss_and_gradients(toy_corpus, settings, extra_size):
    network, inputs = build_network(toy_corpus[:9], **settings)
    batch = build_full_batch(inputs)
    token_sizes = measure_tokens(batch.tokens) + extra_size
    padded_batch = pad_batch(batch, token_sizes, measure_words(batch.words) + extra_size)
    for objective in create_objectives(network, torch.arange(inputs.n_tokens) % 4):
        torch.testing.assert_close(
            compute_loss_and_gradients(objective, padded_batch),
            compute_loss_and_gradients(objective, batch),
        )


def test_padded_batches_differ_only_in_tensor_values(toy_corpus):
    _, inputs = build_network(toy_corpus[:20], features=("affixes",), batch_size=2)
    batches = list(inputs.iter_epoch_batches([0]))
    token_sizes = np.max([measure_tokens(batch.tokens) for batch in batches], 0)
    word_sizes = np.max([measure_words(batch.words) for batch in batches], 0)
    first, *others = (pad_batch(batch, token_sizes, word_sizes) for batch in batches)
    for other in others:
        assert tree_map_only(torch.Tensor, len, other) == tree_map_only(torch.Tensor, len, first)
