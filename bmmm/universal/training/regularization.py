"""Per-step regularization of the encoder: affix mirroring, dropout and input noise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from bmmm.universal.encoder import COLUMNS_PER_INPUT, N_LAYERS
from bmmm.universal.graph import MESSAGE_SIZE, Graph, compute_mirror_permutation

DROPOUT_RATE = 0.1
INPUT_NOISE_SCALE = 0.3  # In standard deviations of each input.
N_NOISY_WORDS = 300

_INPUT_WEIGHT = "input.hidden.weight"
_LAYERS = tuple(f"layer{index}" for index in range(N_LAYERS))

type Parameters = dict[str, Tensor]


def _compute_mirror_indices(names: Sequence[str], block_size: int) -> Tensor:
    """Return the mirror permutation of an axis that has `block_size` indices for each name."""
    permutation = torch.from_numpy(compute_mirror_permutation(names))
    return (permutation[:, None] * block_size + torch.arange(block_size)).ravel()


def mirror_parameters(parameters: Parameters, graph: Graph) -> Parameters:
    """Permute `parameters`, which is equivalent to swapping prefixes and suffixes in `graph`."""
    input_indices = _compute_mirror_indices(graph.input_names, COLUMNS_PER_INPUT)
    message_indices = _compute_mirror_indices(graph.edge_type_names, MESSAGE_SIZE)
    mirrored = dict(parameters)
    mirrored[_INPUT_WEIGHT] = parameters[_INPUT_WEIGHT][input_indices]
    for layer in _LAYERS:
        for name in (f"{layer}.message.weight", f"{layer}.message.bias"):
            mirrored[name] = parameters[name][..., message_indices]
        name = f"{layer}.neighbour.weight"
        mirrored[name] = parameters[name][message_indices]
    return mirrored


def _drop_rows(matrix: Tensor, block_size: int = 1) -> Tensor:
    """Zero random blocks of `block_size` consecutive rows, and rescale the others."""
    is_kept = torch.rand(len(matrix) // block_size, 1, device=matrix.device) > DROPOUT_RATE
    return matrix * is_kept.repeat_interleave(block_size, 0) / (1 - DROPOUT_RATE)


def apply_dropout(parameters: Parameters) -> Parameters:
    """Return `parameters` with dropout on the inputs and the hidden units.

    All words of a text share one mask, so it is applied to the weights, not the activations.
    """
    masked = dict(parameters)
    masked[_INPUT_WEIGHT] = _drop_rows(parameters[_INPUT_WEIGHT], COLUMNS_PER_INPUT)
    for block in ("input", *_LAYERS):
        name = f"{block}.projection.weight"
        masked[name] = _drop_rows(parameters[name])
    return masked


def add_input_noise(graph: Graph, rng: np.random.Generator) -> Graph:
    """Return `graph` with Gaussian noise on the inputs of its most frequent words.

    There are few frequent words, so the encoder could otherwise memorize each by its inputs.
    """
    inputs = graph.inputs.astype(np.float32)
    frequent_inputs = inputs[:N_NOISY_WORDS]
    noise = rng.standard_normal(frequent_inputs.shape, np.float32)
    frequent_inputs += INPUT_NOISE_SCALE * frequent_inputs.std(axis=0) * noise
    return replace(graph, inputs=inputs)
