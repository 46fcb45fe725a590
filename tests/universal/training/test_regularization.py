"""Affix mirroring."""

import re

import pytest

from bmmm.universal.encoder import COLUMNS_PER_INPUT, get_parameter_shapes
from bmmm.universal.graph import MESSAGE_SIZE

pytest.importorskip("torch")

import torch

from bmmm.universal.training.regularization import mirror_parameters

OPPOSITE_AFFIXES = {"prefix": "suffix", "suffix": "prefix"}


def swap_affix_blocks(tensor, names, block_size, axis):
    blocks = dict(zip(names, tensor.split(block_size, axis), strict=True))
    swapped_names = [
        re.sub("prefix|suffix", lambda match: OPPOSITE_AFFIXES[match[0]], name) for name in names
    ]
    assert swapped_names != list(names)
    return torch.cat([blocks[name] for name in swapped_names], axis)


def test_mirroring_swaps_every_prefix_and_suffix_block(toy_graph):
    input_names = toy_graph.input_names
    edge_type_names = toy_graph.edge_type_names
    shapes = get_parameter_shapes(len(input_names), len(edge_type_names))
    parameters = {name: torch.randn(shape) for name, shape in shapes.items()}
    mirrored = mirror_parameters(parameters, toy_graph)
    for name, tensor in parameters.items():
        # Identify the axes of inputs and of edge types by their lengths, not by parameter name.
        expected = tensor
        for axis, length in enumerate(tensor.shape):
            if length == len(input_names) * COLUMNS_PER_INPUT:
                expected = swap_affix_blocks(tensor, input_names, COLUMNS_PER_INPUT, axis)
            elif length == len(edge_type_names) * MESSAGE_SIZE:
                expected = swap_affix_blocks(tensor, edge_type_names, MESSAGE_SIZE, axis)
        assert torch.equal(mirrored[name], expected), name
