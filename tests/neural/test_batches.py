"""The conversion of a corpus to batches."""

import numpy as np
import pytest
import torch
from neural_helpers import build_network

import bmmm
from bmmm.neural import CONFIGS
from bmmm.neural.batches import MAX_SEQUENCE_LENGTH
from bmmm.neural.layers import create_generator
from bmmm.neural.vocabulary import NetworkVocabulary


@pytest.fixture
def ragged_corpus(toy_corpus):
    """Return a corpus with empty sentences, and one that is split into three sequences."""
    return bmmm.Corpus([[], ["long"] * (2 * MAX_SEQUENCE_LENGTH + 1), *toy_corpus[:78], []])


def test_long_sentence_is_split(ragged_corpus):
    _, inputs = build_network(ragged_corpus)
    assert inputs.sequence_lengths.max() == MAX_SEQUENCE_LENGTH


@pytest.mark.parametrize(("rechunk", "n_copies"), [(False, 1), (True, 2)])
def test_equal_shards_cover_each_token_once_per_copy(ragged_corpus, rechunk, n_copies):
    _, inputs = build_network(ragged_corpus, rechunk=rechunk, batch_size=21)
    shards = [list(inputs.iter_epoch_batches([0], rank, world_size=2)) for rank in range(2)]
    assert len(shards[0]) == len(shards[1])
    token_indices = torch.cat([batch.tokens.token_indices for shard in shards for batch in shard])
    assert np.bincount(token_indices).tolist() == [n_copies] * ragged_corpus.n_tokens


@pytest.mark.parametrize("rechunk", [False, True])
def test_only_rechunking_adds_sequence_boundaries(ragged_corpus, rechunk):
    _, inputs = build_network(ragged_corpus, rechunk=rechunk, batch_size=21)
    spans = inputs.iter_shuffled_spans(np.random.default_rng(0))
    all_starts = np.concatenate([starts for starts, _ in spans])
    assert (set(all_starts) != set(inputs.sequence_starts)) == rechunk


def test_word_vector_is_the_mean_of_its_token_vectors(toy_corpus):
    token_vectors = torch.rand(toy_corpus.n_tokens, 3, generator=create_generator(0)).half()
    vocabulary = NetworkVocabulary.from_corpus(toy_corpus)
    inputs = vocabulary.encode_corpus(toy_corpus, CONFIGS["paper"], token_vectors)
    word_ids = np.array([0, 7])
    actual = inputs.encoder_vectors[inputs.build_word_batch(word_ids).mean_vector_indices]
    expected = [token_vectors[toy_corpus.ids == word_id].mean(0) for word_id in word_ids]
    torch.testing.assert_close(actual, torch.stack(expected))
