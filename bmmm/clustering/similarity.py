"""The similarity of two classes: mainly, the probability that they share a part of speech.

Classes that differ in gender, case or number have different neighbours, so distributional
similarity alone merges them late. An ensemble of small graph neural networks therefore estimates,
from a `ClassGraph`, the probability p(a, b) that a token of each class has the same tag.
`similarity_training.py` trains them. With d(a) the mean of p(a, b) over all tokens,

    similarity(a, b) = p(a, b) · [mean(d)² / d(a) d(b)]^BALANCE_EXPONENT + a small linear term.

With known tags and an exponent of 1/2, the first term would be proportional to
Σ_t P(t|a) P(t|b) / P(t). So merging by it preserves the χ² statistic of classes and tags, which
gives a rare part of speech as much weight as a frequent one.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.parallel import limit_blas_threads, map_in_threads
from bmmm._util.sparse import Sparse, encode_one_hot
from bmmm._util.validation import check_feature_names
from bmmm.clustering.class_features import build_class_graph
from bmmm.clustering.class_graph import ClassGraph, embed_distributions
from bmmm.text.counts import Counts

type ArrayOrTensor = Any  # A NumPy array, or in training a torch tensor.

WEIGHTS_PATH = Path(__file__).with_name("similarity.npz")
N_LAYERS = 2
BALANCE_EXPONENT = 0.45
# The linear term's pair features, which separate classes of one part of speech when K is large.
LINEAR_WEIGHTS = frozendict(
    same_parent=0.03,
    left_class_cosine=0.04,
    right_class_cosine=0.04,
    left_token_cosine=0.03,
    right_token_cosine=0.03,
)
# The effect of the cosine between two classes' distributions over a translation's classes.
TRANSLATION_LOGIT_WEIGHT = 4.0
TRANSLATION_NEUTRAL_COSINE = 0.25
TRANSLATION_LINEAR_WEIGHT = 0.1
_MAX_LOGIT = 20
_PAIRS_PER_CHUNK = 1 << 13
_MIN_ROWS_PER_CHUNK = 16


class SimilarityEnsemble(NamedTuple):
    """Networks that differ only in their training seed. Their mean has a lower variance.

    Attributes:
        networks: Each network's parameters, by name.
        feature_names: The `ClassGraph.get_feature_names` of the training examples.
    """

    networks: list[dict[str, Array]]
    feature_names: dict[str, list[str]]


@cache
def load_ensemble(path: Path = WEIGHTS_PATH) -> SimilarityEnsemble:
    """Load the ensemble that `save_ensemble` wrote to `path`, with float32 parameters."""
    with np.load(path) as archive:
        feature_names = {key: archive[key].tolist() for key in archive if key.endswith("_names")}
        stacked = {
            key: archive[key].astype(np.float32) for key in archive if key not in feature_names
        }
    networks = [
        dict(zip(stacked, parameters, strict=True))
        for parameters in zip(*stacked.values(), strict=True)
    ]
    return SimilarityEnsemble(networks, feature_names)


def save_ensemble(ensemble: SimilarityEnsemble, path: Path) -> None:
    """Write `ensemble` to the .npz file `path`, with each parameter stacked along a new axis 0."""
    arrays: dict[str, Any] = {
        name: np.array([network[name] for network in ensemble.networks], np.float16)
        for name in ensemble.networks[0]
    }
    arrays |= ensemble.feature_names
    np.savez_compressed(path, **arrays)


def embed_classes(
    parameters: Mapping[str, ArrayOrTensor],
    class_features: ArrayOrTensor,
    adjacency: Sequence[ArrayOrTensor],
) -> ArrayOrTensor:
    """Run one network's residual message-passing layers.

    Args:
        parameters: The network's parameters.
        class_features: The node features, of shape (n_classes, n_class_features).
        adjacency: The weights of each edge type, of shape (n_classes, n_classes).

    Returns:
        The embeddings, of shape (n_classes, embedding_size).
    """
    inputs = class_features @ parameters["input.weight"] + parameters["input.bias"]
    embeddings = inputs.clip(min=0)
    for layer in range(N_LAYERS):
        update = embeddings @ parameters["self.weight"][layer] + parameters["self.bias"][layer]
        for edge_type, edge_weights in enumerate(adjacency):
            messages = embeddings @ parameters["message.weight"][layer, edge_type]
            update = update + edge_weights @ messages
        embeddings = embeddings + update.clip(min=0)
    return embeddings


def compute_pair_logits(
    parameters: Mapping[str, ArrayOrTensor],
    row_embeddings: ArrayOrTensor,
    column_embeddings: ArrayOrTensor,
    pair_features: ArrayOrTensor,
) -> ArrayOrTensor:
    """Return the log odds that two classes have the same tag, in shape (n_rows, n_columns).

    Args:
        parameters: The network's parameters.
        row_embeddings: The first classes' embeddings, of shape (n_rows, embedding_size).
        column_embeddings: The second classes' embeddings, of shape (n_columns, embedding_size).
        pair_features: The pairs' features, of shape (n_rows, n_columns, n_pair_features).
    """
    projection = parameters["projection.weight"]
    distances = abs((row_embeddings @ projection)[:, None] - column_embeddings @ projection)
    hidden = pair_features @ parameters["pair.weight"]
    hidden += distances @ parameters["distance.weight"]
    hidden += (row_embeddings @ parameters["class.weight"] + parameters["pair.bias"])[:, None]
    hidden += column_embeddings @ parameters["class.weight"]
    return hidden.clip(min=0) @ parameters["output.weight"] + parameters["output.bias"]


def _score_pairs(
    graph: ClassGraph, translation_embeddings: list[Array], jobs: int
) -> tuple[Array, Array]:
    """Return p(a, b) and the linear term, each of shape (n_classes, n_classes)."""
    networks, expected_names = load_ensemble()
    for key, names in graph.get_feature_names().items():
        check_feature_names(key, names, expected_names[key])
    class_features = graph.stack_class_features()
    adjacency = list(graph.adjacency.values())
    all_embeddings = [embed_classes(network, class_features, adjacency) for network in networks]
    feature_indices = {name: index for index, name in enumerate(graph.pair_features)}
    n_translations = len(translation_embeddings)
    n_classes = len(graph.sizes)
    n_rows = max(_PAIRS_PER_CHUNK // n_classes, _MIN_ROWS_PER_CHUNK)
    probabilities = np.zeros((n_classes, n_classes), np.float32)
    linear_terms = np.zeros((n_classes, n_classes), np.float32)

    def score_chunk(first_row: int) -> None:
        rows = slice(first_row, first_row + n_rows)
        columns = slice(first_row, None)  # The upper triangle is enough.
        pair_features = graph.stack_pair_features(rows, columns)
        logits = np.array(
            [
                compute_pair_logits(network, embeddings[rows], embeddings[columns], pair_features)
                for network, embeddings in zip(networks, all_embeddings, strict=True)
            ]
        )
        linear_term = sum(
            weight * pair_features[..., feature_indices[name]]
            for name, weight in LINEAR_WEIGHTS.items()
        )
        for vectors in translation_embeddings:
            cosines = vectors[rows] @ vectors[columns].T
            centered_cosines = cosines - TRANSLATION_NEUTRAL_COSINE
            logits += TRANSLATION_LOGIT_WEIGHT * centered_cosines / n_translations
            linear_term += TRANSLATION_LINEAR_WEIGHT * cosines / n_translations
        sigmoids = 1 / (1 + np.exp(-logits.clip(-_MAX_LOGIT, _MAX_LOGIT)))
        probabilities[rows, columns] = np.mean(sigmoids, axis=0)
        linear_terms[rows, columns] = linear_term

    list(map_in_threads(score_chunk, range(0, n_classes, n_rows), jobs))
    return _mirror_upper_triangle(probabilities), _mirror_upper_triangle(linear_terms)


def _mirror_upper_triangle(matrix: Array) -> Array:
    return np.triu(matrix) + np.triu(matrix, 1).T


def compute_similarity(
    text: Counts,
    labels: Array,
    parent_classes: Array,
    translation_counts: Sequence[Sparse] = (),
    jobs: int = 1,
    linear_scale: float = 1.0,
) -> Array:
    """Return the similarity of each pair of classes, in shape (n_classes, n_classes).

    Args:
        text: The word and bigram counts.
        labels: The class of each of the `len(labels)` most frequent words.
        parent_classes: For each class, the sampled class from which it was split.
        translation_counts: For each translation, how often each word of `text` is aligned to each
            of the translation's classes.
        jobs: The number of threads. It does not affect the result.
        linear_scale: The multiplier of the linear term. It should grow with the number of classes,
            because hundreds of classes differ by context more than by tag.
    """
    # BLAS rounds differently with more threads, which could change a merge.
    with limit_blas_threads():
        graph = build_class_graph(text, labels, parent_classes, jobs)
        membership = encode_one_hot(labels, len(parent_classes)).T
        translation_embeddings = [
            embed_distributions((membership @ counts[: len(labels)].sqrt()).toarray())
            for counts in translation_counts
        ]
        probabilities, linear_terms = _score_pairs(graph, translation_embeddings, jobs)
        token_fractions = (graph.sizes / graph.sizes.sum()).astype(np.float32)
        row_means = probabilities @ token_fractions
        scales = (token_fractions @ row_means / row_means) ** BALANCE_EXPONENT
    return probabilities * np.outer(scales, scales) + linear_scale * linear_terms
