"""Initialization of the tagger by k-means."""

import numpy as np
import torch
from neural_helpers import build_network

import bmmm
from bmmm.neural.layers import create_generator
from bmmm.neural.quantization import quantize_logits


def test_each_cluster_of_logits_becomes_a_tag_with_the_same_embedding(toy_corpus):
    network, inputs = build_network(toy_corpus, n_classes=6, char_dim=0)
    word_tags = np.zeros(len(toy_corpus.words), int)
    word_tags[toy_corpus.ids] = toy_corpus.tags.ids
    network.embeddings.data[1:] = torch.rand(6, 8, generator=create_generator(0))[word_tags]
    expected_embeddings = network.tagger(network.embeddings[1:]) @ network.context.embeddings[:6]

    quantize_logits(network, inputs, np.random.default_rng(0))

    labels = network.tagger(network.embeddings[1:]).argmax(1)
    assert bmmm.evaluate(labels.numpy(), word_tags).one_to_one == 1
    torch.testing.assert_close(
        network.context.embeddings[labels], expected_embeddings, atol=1e-3, rtol=1e-3
    )
