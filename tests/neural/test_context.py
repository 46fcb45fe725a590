"""Sequence packing, and the receptive fields of the context encoders."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from neural_helpers import CONTEXT_SETTINGS, build_full_batch, build_network

from bmmm.neural.batches import MAX_SEQUENCE_LENGTH
from bmmm.neural.context import pack_sequences
from bmmm.neural.layers import create_generator


@given(st.lists(st.integers(1, 9), min_size=1, max_size=12), st.integers(1, 2))
def test_packed_sequences_are_contiguous_and_separated(lengths, gap):
    grid = pack_sequences(np.array(lengths), gap)
    sequence_ids = np.full(grid.n_rows * grid.n_columns, -1)
    sequence_ids[grid.cell_indices.numpy()] = np.repeat(np.arange(len(lengths)), lengths)
    for sequence_id, cells in enumerate(grid.cell_indices.split(lengths)):
        padded_cells = np.arange(-gap, len(cells) + gap) * grid.n_columns + cells[0].item()
        assert padded_cells[0] >= 0
        assert padded_cells[gap:-gap].tolist() == cells.tolist()
        expected_ids = [-1] * gap + [sequence_id] * len(cells) + [-1] * gap
        assert sequence_ids[padded_cells].tolist() == expected_ids


@pytest.mark.parametrize("word_inputs", [False, True])
@pytest.mark.parametrize("context_settings", CONTEXT_SETTINGS, ids=str)
@torch.no_grad()
def test_prediction_depends_only_on_unmasked_neighbours_in_its_sentence(
    toy_corpus, context_settings, word_inputs
):
    corpus = toy_corpus[:5]
    network, inputs = build_network(corpus, word_inputs=word_inputs, **context_settings)
    tokens = build_full_batch(inputs).tokens
    code_dim = network.config.hidden_dim if word_inputs else network.sizes.n_classes
    codes = torch.rand(corpus.n_tokens, code_dim, generator=create_generator(0))
    sentence_ids = np.repeat(np.arange(len(corpus)), inputs.sequence_lengths)
    has_mask = tokens.masked_indices is not None
    target_indices = tokens.masked_indices.numpy() if has_mask else np.arange(corpus.n_tokens)
    baseline = network.predict_from_context(codes, tokens, None)

    for perturbed_index in range(corpus.n_tokens):
        perturbed_codes = codes.index_fill(0, torch.tensor(perturbed_index), 3.0)
        predictions = network.predict_from_context(perturbed_codes, tokens, None)
        has_changed = (predictions != baseline).any(1).numpy()
        distances = abs(target_indices - perturbed_index)
        is_visible = sentence_ids[target_indices] == sentence_ids[perturbed_index]
        is_visible &= distances > 0
        is_visible &= distances <= (context_settings["width"] or MAX_SEQUENCE_LENGTH)
        is_visible &= not (has_mask and perturbed_index in target_indices)
        np.testing.assert_array_equal(has_changed, is_visible)
