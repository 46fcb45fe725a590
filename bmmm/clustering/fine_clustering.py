"""The fine-grained classes that a model keeps, from which any number of classes can be merged."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bmmm._util.arrays import Array, sum_by_group
from bmmm._util.sparse import Sparse, count_pairs
from bmmm.clustering.kernel_kmeans import cluster_classes, pool_similarity
from bmmm.clustering.similarity import compute_similarity
from bmmm.text.counts import Counts

N_SINGLETON_WORDS = 300


def split_frequent_words(
    labels: Array, is_pinned: Array | None = None, min_classes: int = 1
) -> tuple[Array, Array]:
    """Move each of the `N_SINGLETON_WORDS` most frequent words into a singleton class.

    Such a word has enough tokens to be clustered on its own statistics.

    Args:
        labels: The sampled class of each word, most frequent first.
        is_pinned: A mask of the words that must stay in their sampled classes.
        min_classes: More words are split off if that is needed to reach this number of classes.

    Returns:
        Each word's fine class, and each fine class's parent: the sampled class that it came from.
    """
    word_ids = np.arange(len(labels))
    parent_labels = np.unique(labels, return_inverse=True)[1]
    can_split = np.ones(len(labels), bool) if is_pinned is None else ~is_pinned
    is_singleton = can_split & (word_ids < N_SINGLETON_WORDS)
    remaining_ids = np.flatnonzero(~is_singleton)
    # Splitting off every remaining word of a class would not add a class, so the first one stays.
    first_ids = remaining_ids[np.unique(parent_labels[remaining_ids], return_index=True)[1]]
    can_split[first_ids] = False
    n_missing = max(min_classes - np.count_nonzero(is_singleton) - len(first_ids), 0)
    is_singleton[np.flatnonzero(can_split & ~is_singleton)[:n_missing]] = True
    class_keys = np.where(is_singleton, word_ids, len(labels) + parent_labels)
    _, member_ids, fine_labels = np.unique(class_keys, return_index=True, return_inverse=True)
    return fine_labels.astype(np.int32), parent_labels[member_ids]


@dataclass(frozen=True)
class FineClasses:
    """A fine-grained partition of the sampled words, and the similarity of its classes.

    Attributes:
        labels: Each sampled word's fine class, of shape (n_sampled,).
        sizes: Each fine class's token count, of shape (n_fine,).
        similarity: The similarity of each pair of fine classes, of shape (n_fine, n_fine).
    """

    labels: Array
    sizes: Array
    similarity: Array

    @classmethod
    def from_labels(
        cls,
        text: Counts,
        labels: Array,
        is_pinned: Array | None = None,
        min_classes: int = 1,
        translation_counts: Sequence[Sparse] = (),
        jobs: int = 1,
        linear_scale: float = 1.0,
    ) -> Self:
        """Split the frequent words from their sampled classes, and compute the similarity.

        Args:
            text: The word and bigram counts.
            labels: The sampled class of each of the `len(labels)` most frequent words.
            is_pinned: As in `split_frequent_words`.
            min_classes: As in `split_frequent_words`.
            translation_counts: As in `compute_similarity`.
            jobs: The number of threads.
            linear_scale: As in `compute_similarity`.
        """
        labels, parent_classes = split_frequent_words(labels, is_pinned, min_classes)
        sizes = sum_by_group(labels, text.frequencies[: len(labels)], len(parent_classes))
        similarity = compute_similarity(
            text, labels, parent_classes, translation_counts, jobs, linear_scale
        )
        return cls(labels, sizes, similarity)

    def merge_classes(self, n_classes: int, pins: Array | None = None) -> Array:
        """Return the class into which each fine class is merged, in shape (n_fine,).

        Args:
            n_classes: The number of classes to merge into.
            pins: The class that each sampled word is pinned to, or -1.
        """
        fixed_labels = np.full(len(self.sizes), -1)
        if pins is not None:
            fixed_labels[self.labels[pins >= 0]] = pins[pins >= 0]
        return cluster_classes(self.similarity, self.sizes, n_classes, fixed_labels)

    def pool_classes(self, labels: Array, frequencies: Array, n_classes: int) -> FineClasses:
        """Return another partition of the same words, with a similarity averaged from this one.

        Args:
            labels: Each sampled word's class in the other partition.
            frequencies: Each sampled word's token count.
            n_classes: The number of classes in the other partition.
        """
        token_counts = count_pairs(labels, self.labels, (n_classes, len(self.sizes)), frequencies)
        similarity = pool_similarity(self.similarity, token_counts)
        return FineClasses(labels, token_counts.sum(axis=1), similarity)
