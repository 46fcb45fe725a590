"""Extract unsupervised, language-independent features of a text's classes.

The literal offsets and divisors here, in `spelling_features.py` and in `context_features.py` scale
each feature to about [-1, 1]. The clipping keeps a long text's features within the range of the
training texts. Changing any of these numbers requires retraining `similarity.npz`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.parallel import call_in_parallel
from bmmm._util.sparse import build_csr, encode_one_hot
from bmmm.clustering.class_graph import ClassGraph
from bmmm.clustering.context_features import add_context_features
from bmmm.clustering.spelling_features import add_spelling_features
from bmmm.text.counts import Counts

BIGRAM_DAMPING = 0.3


def count_class_bigrams(text: Counts, labels: Array, n_classes: int, damping: float = 1.0) -> Array:
    """Count how often class j follows class i.

    Args:
        text: The word bigram counts.
        labels: The class of each word of `text`, or -1 to ignore the word.
        n_classes: The number of classes.
        damping: The exponent that is applied to each word bigram's count.

    Returns:
        An array of shape (n_classes + 1, n_classes + 1). The last index is the sentence boundary.
    """
    membership = encode_one_hot(np.append(labels, n_classes), n_classes + 1)
    bigrams = text.bigrams
    if damping != 1:
        damped_counts = bigrams.data.astype(np.float32) ** damping
        bigrams = build_csr(damped_counts, bigrams.indices, bigrams.indptr, bigrams.shape[1])
    return (membership.T.tocsr() @ bigrams @ membership).toarray()


def _add_size_features(
    graph: ClassGraph, text: Counts, labels: Array, parent_classes: Array
) -> None:
    """Add the features of each class's token, type and hapax counts to `graph`."""
    sizes = graph.sizes
    n_classes = len(sizes)
    frequencies = text.frequencies[: len(labels)]
    type_counts = np.bincount(labels, minlength=n_classes).clip(1)
    word_weights = np.sqrt(frequencies)
    total_weights = np.bincount(labels, word_weights, n_classes).clip(1)
    log_frequencies = np.log(frequencies / text.n_tokens).clip(-10.5)
    log_frequency_sums = np.bincount(labels, word_weights * log_frequencies, n_classes)
    parent_type_counts = np.bincount(parent_classes, type_counts)[parent_classes]
    parent_sizes = np.bincount(parent_classes, sizes)[parent_classes]
    graph.class_features |= {
        "token_fraction": np.log(sizes / text.n_tokens).clip(-9) / 2 + 3,
        "token_count": np.log(sizes.clip(1, 3_000)) / 2 - 2.5,
        "type_count": np.log(type_counts.clip(1, 500)) / 3,
        "type_token_ratio": np.log(type_counts / sizes).clip(-7) / 2 + 1.5,
        "hapax_fraction": np.bincount(labels, frequencies == 1, n_classes) / total_weights,
        "word_frequency": log_frequency_sums / total_weights / 2 + 3.5,
        "parent_type_token_ratio": np.log(parent_type_counts / parent_sizes).clip(-7) / 2 + 1.5,
        "parent_type_fraction": np.log(parent_type_counts / len(labels)).clip(-9) / 2 + 2.5,
    }

    def compare_parents(rows: slice, columns: slice) -> Array:
        return (parent_classes[rows, None] == parent_classes[columns]).astype(np.float32)

    graph.pair_features["same_parent"] = compare_parents


def build_class_graph(
    text: Counts, labels: Array, parent_classes: Array, jobs: int = 1
) -> ClassGraph:
    """Extract all the features of a text's classes.

    Args:
        text: The word and bigram counts.
        labels: The class of each of the `len(labels)` most frequent words. Others are ignored.
        parent_classes: For each class, the sampled class from which it was split.
        jobs: The number of threads.
    """
    n_classes = len(parent_classes)
    graph = ClassGraph(np.bincount(labels, text.frequencies[: len(labels)], n_classes).clip(1))
    _add_size_features(graph, text, labels, parent_classes)
    padded_labels = np.pad(labels, (0, len(text.words) - len(labels)), constant_values=-1)
    tasks: list[Callable[[], Any]] = [
        partial(count_class_bigrams, text, padded_labels, n_classes),
        partial(count_class_bigrams, text, padded_labels, n_classes, BIGRAM_DAMPING),
        partial(add_spelling_features, graph, text, labels),
    ]
    bigrams, damped_bigrams, _ = call_in_parallel(tasks, jobs)
    add_context_features(graph, text, labels, parent_classes, bigrams, damped_bigrams)
    return graph
