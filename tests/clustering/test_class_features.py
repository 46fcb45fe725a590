"""Compare class features with values computed directly from a small random text."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

import bmmm
from bmmm.clustering.class_features import build_class_graph

LABELS = {"walks": 0, "walked": 1, "talks": 0, "talked": 1, "the": 2, "a": 2, ",": 3, ".": 3}
BOUNDARY = 4


@pytest.fixture(scope="module")
def sentences():
    rng = np.random.default_rng(0)
    return [rng.choice(list(LABELS), rng.integers(1, 6)).tolist() for _ in range(40)]


@pytest.fixture(scope="module")
def word_bigrams(sentences):
    return Counter(pair for sentence in sentences for pair in pairwise([None, *sentence, None]))


@pytest.fixture(scope="module")
def graph(sentences):
    text = bmmm.Corpus(sentences)
    labels = np.array([LABELS[word] for word in text.words])
    return build_class_graph(text, labels, parent_classes=np.array([0, 0, 1, 2]))


@pytest.fixture(scope="module")
def pair_features(graph):
    return {
        name: feature(slice(None), slice(None)) for name, feature in graph.pair_features.items()
    }


def sum_by_class(word_bigrams, damping=1):
    counts = np.zeros((BOUNDARY + 1, BOUNDARY + 1))
    for (first, second), count in word_bigrams.items():
        counts[LABELS.get(first, BOUNDARY), LABELS.get(second, BOUNDARY)] += count**damping
    return counts


def test_pair_features_are_symmetric(pair_features):
    for name, matrix in pair_features.items():
        assert matrix == pytest.approx(matrix.T, abs=1e-6), name


@pytest.mark.parametrize("side", ["left", "right"])
def test_class_cosine_compares_centered_hellinger_vectors(pair_features, word_bigrams, side):
    damped_counts = sum_by_class(word_bigrams, damping=0.3)
    rows = (damped_counts.T if side == "left" else damped_counts)[:BOUNDARY]
    center = np.sqrt(rows.sum(axis=0) / rows.sum())
    first, second = (np.sqrt(row / row.sum()) - center for row in rows[1:3])
    expected = first @ second / np.sqrt((first @ first) * (second @ second))
    assert pair_features[f"{side}_class_cosine"][1, 2] == pytest.approx(expected, abs=1e-4)


def test_max_pmi_takes_the_more_frequent_order(pair_features, word_bigrams):
    counts = sum_by_class(word_bigrams)
    sizes = counts.sum(axis=1)
    observed_count = max(counts[0, 2], counts[2, 0])
    expected_count = sizes[0] * sizes[2] / sizes.sum()
    pmi = np.log((observed_count + 0.5) / (expected_count + 0.5))
    assert 2 * pair_features["max_pmi"][0, 2] == pytest.approx(pmi, abs=1e-5)


def test_neighbour_fractions_match_bigram_counts(graph, word_bigrams):
    counts = sum_by_class(word_bigrams)
    sizes = counts.sum(axis=1)[:BOUNDARY]
    features = graph.class_features
    assert features["left_boundary"] ** 2 == pytest.approx(counts[BOUNDARY, :BOUNDARY] / sizes)
    assert features["right_punctuation"] ** 2 == pytest.approx(counts[:BOUNDARY, 3] / sizes)


def test_distinct_ratio_is_bigram_types_per_token(graph, word_bigrams):
    n_bigram_types = sum(LABELS.get(first) == 2 for first, _ in word_bigrams)
    expected = n_bigram_types / sum_by_class(word_bigrams)[2].sum()
    assert graph.class_features["right_distinct_ratio"][2] == pytest.approx(expected)


def test_stem_pmi_counts_shared_stems(pair_features):
    # Classes 0 and 1 share "walk" and "talk". Each total is smoothed by 3, and each count by 0.5.
    expected = np.log((2 + 0.5) / (5 * 5 / 16 + 0.5))
    assert pair_features["initial_stem_pmi"][0, 1] == pytest.approx(expected)


def test_affix_overlap_is_one_for_equal_affixes_and_zero_for_disjoint_ones(pair_features):
    assert pair_features["suffix1_overlap"][:2, :2] == pytest.approx(np.eye(2))
    assert pair_features["prefix2_overlap"][0, 1] == pytest.approx(1)


def test_same_parent_marks_siblings(pair_features):
    assert pair_features["same_parent"][0].tolist() == [1, 1, 0, 0]


def test_punctuation_marks_the_class_without_letters(graph):
    assert graph.class_features["punctuation"] == pytest.approx([0, 0, 0, 1])
