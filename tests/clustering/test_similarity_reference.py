"""Compare the similarity network's features and output for one fixed text with stored values.

The shipped weights depend on the definition and order of each feature. Regenerate
`reference/similarity.npz` only together with retrained weights.
"""

import pytest
from numpy.testing import assert_allclose

from bmmm.clustering import similarity

TOLERANCE = {"rtol": 2e-3, "atol": 1e-3}  # The reference is in half precision.


def test_features_match_the_reference(reference_graph, reference):
    graph = reference_graph
    assert_allclose(graph.stack_class_features(), reference["class_features"], **TOLERANCE)
    assert_allclose(list(graph.adjacency.values()), reference["adjacency"], **TOLERANCE)
    assert_allclose(graph.stack_pair_features(), reference["pair_features"], **TOLERANCE)


def test_logits_match_the_reference(reference_graph, reference):
    class_features = reference_graph.stack_class_features()
    adjacency = list(reference_graph.adjacency.values())
    pair_features = reference_graph.stack_pair_features()
    networks = similarity.load_ensemble().networks
    for parameters, expected in zip(networks, reference["logits"], strict=True):
        embeddings = similarity.embed_classes(parameters, class_features, adjacency)
        logits = similarity.compute_pair_logits(parameters, embeddings, embeddings, pair_features)
        assert_allclose(logits, expected, **TOLERANCE)


def test_similarity_matches_the_reference(reference_corpus, reference):
    actual = similarity.compute_similarity(
        reference_corpus, reference["labels"], reference["parent_classes"]
    )
    assert_allclose(actual, reference["similarity"], **TOLERANCE)


@pytest.mark.parametrize("attribute", ["class_features", "adjacency", "pair_features"])
def test_weights_reject_reordered_features(
    reference_corpus, reference_graph, reference, monkeypatch, attribute
):
    reordered = dict(reversed(getattr(reference_graph, attribute).items()))
    setattr(reference_graph, attribute, reordered)
    monkeypatch.setattr(similarity, "build_class_graph", lambda *_: reference_graph)
    with pytest.raises(RuntimeError, match="the weights do not match"):
        similarity.compute_similarity(
            reference_corpus, reference["labels"], reference["parent_classes"]
        )
