"""Compare `compute_similarity` with the formulas in docs/methods.md, evaluated class by class.

The oracle reads the weights file itself, and calls no function of `similarity.py`.
"""

from importlib.resources import files
from itertools import product

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

from bmmm.clustering.class_features import build_class_graph
from bmmm.clustering.fine_clustering import split_frequent_words
from bmmm.clustering.similarity import compute_similarity

N_NETWORKS = 3


@pytest.fixture(scope="module")
def classes(toy_corpus):
    """Return the labels and parents of enough fine classes to be scored in several chunks."""
    return split_frequent_words(np.arange(len(toy_corpus.words)) % 5)


@pytest.fixture(scope="module")
def graph(toy_corpus, classes):
    return build_class_graph(toy_corpus, *classes)


@pytest.fixture(scope="module")
def pair_features(graph):
    return {
        name: feature(slice(None), slice(None)) for name, feature in graph.pair_features.items()
    }


def embed_class_by_class(parameters, inputs, adjacency):
    embeddings = [
        np.maximum(row @ parameters["input.weight"] + parameters["input.bias"], 0) for row in inputs
    ]
    layers = (parameters[name] for name in ("self.weight", "self.bias", "message.weight"))
    for self_weights, bias, message_weights in zip(*layers, strict=True):
        previous = np.array(embeddings)
        for class_id, embedding in enumerate(previous):
            update = embedding @ self_weights + bias
            for edge_weights, weights in zip(adjacency, message_weights, strict=True):
                neighbour_mean = edge_weights[class_id] @ previous
                update += neighbour_mean @ weights
            embeddings[class_id] = embedding + np.maximum(update, 0)
    return embeddings


@pytest.fixture(scope="module")
def expected_logits(graph, pair_features):
    """Return each network's logits in float64, looking up the features by their stored names."""
    archive = dict(np.load(files("bmmm.clustering") / "similarity.npz"))
    inputs = np.array([graph.class_features[name] for name in archive.pop("class_feature_names")]).T
    adjacency = [graph.adjacency[name] for name in archive.pop("edge_type_names")]
    pair_inputs = np.dstack([pair_features[name] for name in archive.pop("pair_feature_names")])
    logits = np.zeros((N_NETWORKS, len(inputs), len(inputs)))
    for network in range(N_NETWORKS):
        parameters = {name: stacked[network].astype(float) for name, stacked in archive.items()}
        embeddings = embed_class_by_class(parameters, inputs, adjacency)
        for (row, first), (column, second) in product(enumerate(embeddings), repeat=2):
            distances = abs((first - second) @ parameters["projection.weight"])
            hidden = pair_inputs[row, column] @ parameters["pair.weight"] + parameters["pair.bias"]
            hidden += distances @ parameters["distance.weight"]
            hidden += (first + second) @ parameters["class.weight"]
            output = np.maximum(hidden, 0) @ parameters["output.weight"]
            logits[network, row, column] = output + parameters["output.bias"][0]
    return logits


def compute_balanced_probabilities(logits, sizes):
    probabilities = expit(logits).mean(axis=0)
    row_means = np.average(probabilities, axis=1, weights=sizes)
    mean = np.average(row_means, weights=sizes)
    return (mean**2 / np.outer(row_means, row_means)) ** 0.45 * probabilities


def compute_linear_term(pair_features):
    type_cosines = pair_features["left_class_cosine"] + pair_features["right_class_cosine"]
    token_cosines = pair_features["left_token_cosine"] + pair_features["right_token_cosine"]
    return 0.04 * type_cosines + 0.03 * token_cosines + 0.03 * pair_features["same_parent"]


@pytest.mark.parametrize("linear_scale", [1.0, 2.5])
def test_similarity_matches_the_oracle(
    toy_corpus, classes, graph, pair_features, expected_logits, linear_scale
):
    expected = compute_balanced_probabilities(expected_logits, graph.sizes)
    expected += linear_scale * compute_linear_term(pair_features)
    similarity = compute_similarity(toy_corpus, *classes, linear_scale=linear_scale)
    np.testing.assert_allclose(similarity, expected, rtol=0, atol=1e-4)


def test_similarity_with_a_translation_matches_the_oracle(
    toy_corpus, classes, graph, pair_features, expected_logits
):
    labels, parent_classes = classes
    link_counts = np.random.default_rng(0).integers(1, 30, (len(labels), 7))
    class_counts = np.zeros((len(parent_classes), 7))
    np.add.at(class_counts, labels, np.sqrt(link_counts))
    vectors = np.sqrt(class_counts / class_counts.sum(axis=1, keepdims=True))
    vectors -= np.sqrt(class_counts.sum(axis=0) / class_counts.sum())
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = vectors @ vectors.T
    expected = compute_balanced_probabilities(expected_logits + 4 * (cosines - 0.25), graph.sizes)
    expected += compute_linear_term(pair_features) + 0.1 * cosines
    similarity = compute_similarity(toy_corpus, *classes, [sparse.csr_array(link_counts)])
    np.testing.assert_allclose(similarity, expected, rtol=0, atol=1e-3)


def test_similarity_does_not_depend_on_jobs(toy_corpus, classes):
    np.testing.assert_array_equal(
        compute_similarity(toy_corpus, *classes, jobs=2), compute_similarity(toy_corpus, *classes)
    )
