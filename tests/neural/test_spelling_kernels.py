"""The Triton kernels of the character Bi-LSTM, on a GPU or in Triton's interpreter."""

import numpy as np
import pytest
import torch
from neural_helpers import compute_relative_error, run_reference_character_lstm

from bmmm.neural import spelling
from bmmm.neural.devices import DeviceCopy, resolve_device
from bmmm.neural.layers import create_generator
from bmmm.neural.spelling import CharacterLSTM, PrefixTrie, encode_spellings

pytest.importorskip("triton")
ALPHABET = "abcdefgh"


def test_kernels_match_reference_values_and_gradients(monkeypatch):
    """There are several blocks of nodes and of units, and the directions differ in size."""
    device = resolve_device("auto")
    words = [first + second + "a" for first in ALPHABET[:5] for second in ALPHABET] + ["b", "ab?"]
    spellings = encode_spellings(words, ALPHABET)
    layer = CharacterLSTM(len(ALPHABET), 40, create_generator(0)).to(device)
    tries = [PrefixTrie(spellings), PrefixTrie([ids[::-1] for ids in spellings])]
    subtries = [trie.extract_subtrie(np.arange(len(words))) for trie in tries]
    if device.type == "cpu":
        monkeypatch.setattr(spelling, "supports_triton", lambda _: True)

    actual = layer(DeviceCopy(subtries, device).value)
    expected = torch.stack([run_reference_character_lstm(layer, ids) for ids in spellings])
    grad_output = torch.randn(actual.shape, generator=create_generator(1)).to(device)
    actual_gradients = torch.autograd.grad(actual, list(layer.parameters()), grad_output)
    expected_gradients = torch.autograd.grad(expected, list(layer.parameters()), grad_output)
    tolerance = 1e-5 if device.type == "cpu" else 3e-3  # A GPU multiplies in TensorFloat-32.
    for pair in zip((actual, *actual_gradients), (expected, *expected_gradients), strict=True):
        assert compute_relative_error(*pair) < tolerance
