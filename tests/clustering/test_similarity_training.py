"""Test the similarity network's data augmentation, targets and training loop."""

import numpy as np
import pytest

from bmmm.clustering.similarity import (
    compute_pair_logits,
    embed_classes,
    load_ensemble,
    save_ensemble,
)
lazy from bmmm.clustering import similarity_training

pytest.importorskip("torch")


@pytest.mark.parametrize(
    ("names_key", "reference_key"),
    [
        ("class_feature_names", "mirrored_class_features"),
        ("edge_type_names", "mirrored_edge_types"),
        ("pair_feature_names", "mirrored_pair_features"),
    ],
)
def test_mirror_indices_match_the_reference(reference_graph, reference, names_key, reference_key):
    names = reference_graph.get_feature_names()[names_key]
    assert similarity_training.compute_mirror_indices(names) == reference[reference_key].tolist()


def test_target_is_the_probability_of_equal_tags_with_half_credit_for_coarse_ones(reference_graph):
    token_labels = np.array([0, 1, 2, 2, -1])
    tags = ["NOUN", "PROPN", "NOUN", "VERB", "ADJ"]
    example = similarity_training.SimilarityExample.from_graph(reference_graph, token_labels, tags)
    targets = example.tag_vectors @ example.tag_vectors.T
    np.testing.assert_allclose(targets, [[1, 0.5, 0.5], [0.5, 1, 0.25], [0.5, 0.25, 0.5]])


def test_saved_ensemble_predicts_its_training_targets(
    reference_corpus, reference_graph, reference, tmp_path
):
    graph = reference_graph
    token_labels = reference["labels"][reference_corpus.ids]
    tags = [tag for sentence in reference_corpus.tags for tag in sentence]
    example = similarity_training.SimilarityExample.from_graph(graph, token_labels, tags)
    path = tmp_path / "similarity.npz"
    save_ensemble(similarity_training.train_ensemble([example], n_steps=100, n_networks=1), path)

    (parameters,), feature_names = load_ensemble(path)
    assert feature_names == load_ensemble().feature_names
    adjacency = list(graph.adjacency.values())
    embeddings = embed_classes(parameters, graph.stack_class_features(), adjacency)
    logits = compute_pair_logits(parameters, embeddings, embeddings, graph.stack_pair_features())
    targets = (example.tag_vectors @ example.tag_vectors.T).numpy()
    assert np.corrcoef(logits.ravel(), targets.ravel())[0, 1] > 0.7
