"""Test the splitting of frequent words into singleton classes."""

import numpy as np

from bmmm.clustering.fine_clustering import N_SINGLETON_WORDS, split_frequent_words

WORD_IDS = np.arange(N_SINGLETON_WORDS + 20)
LABELS = WORD_IDS % 2 * 7
IS_PINNED = WORD_IDS == 3


def test_frequent_words_become_singletons_unless_pinned():
    fine_labels, _ = split_frequent_words(LABELS, IS_PINNED)
    assert np.bincount(fine_labels).tolist() == [1] * (N_SINGLETON_WORDS - 1) + [10, 11]
    assert fine_labels[3] == fine_labels[-1]


def test_parent_classes_are_the_renumbered_sampled_classes():
    fine_labels, parent_classes = split_frequent_words(LABELS, IS_PINNED)
    np.testing.assert_array_equal(parent_classes[fine_labels], LABELS // 7)


def test_more_words_are_split_to_reach_min_classes():
    min_classes = N_SINGLETON_WORDS + 9
    _, parent_classes = split_frequent_words(LABELS, IS_PINNED, min_classes)
    assert len(parent_classes) == min_classes
