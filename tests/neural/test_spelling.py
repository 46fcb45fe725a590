"""The character Bi-LSTM over a trie."""

import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from neural_helpers import run_reference_character_lstm

from bmmm.neural.layers import create_generator
from bmmm.neural.spelling import CharacterLSTM, PrefixTrie, encode_spellings


@settings(max_examples=25)
@given(st.lists(st.text("abc?", min_size=1, max_size=5), min_size=1, max_size=8), st.integers(1, 3))
def test_trie_lstm_matches_reference_values_and_gradients(words, stride):
    layer = CharacterLSTM(3, 3, create_generator(0)).double()
    spellings = encode_spellings(words, "abc")
    word_ids = np.arange(len(words))[::stride]
    tries = [PrefixTrie(spellings), PrefixTrie([spelling[::-1] for spelling in spellings])]

    actual = layer([trie.extract_subtrie(word_ids) for trie in tries])
    expected = torch.stack(
        [run_reference_character_lstm(layer, spellings[word_id]) for word_id in word_ids]
    )
    torch.testing.assert_close(actual, expected)

    parameters = list(layer.parameters())
    grad_output = torch.rand(actual.shape, generator=create_generator(1), dtype=torch.float64)
    torch.testing.assert_close(
        torch.autograd.grad(actual, parameters, grad_output),
        torch.autograd.grad(expected, parameters, grad_output),
    )
