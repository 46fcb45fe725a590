"""Clustering metrics, against scikit-learn and brute force."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from bmmm import Corpus, InputError, Scores, evaluate

N_CLASSES = 5
N_TAGS = 4

label_tag_pairs = st.lists(
    st.tuples(st.integers(0, N_CLASSES - 1), st.integers(0, N_TAGS - 1)), min_size=1, max_size=40
)


def compute_best_accuracy(pairs, mappings):
    n_correct = max(sum(mapping[label] == tag for label, tag in pairs) for mapping in mappings)
    return n_correct / len(pairs)


@given(label_tag_pairs)
def test_entropy_metrics_match_scikit_learn(pairs):
    predicted, gold = zip(*pairs, strict=True)
    scores = evaluate(predicted, gold)
    actual = scores.homogeneity, scores.completeness, scores.v_measure
    expected = metrics.homogeneity_completeness_v_measure(gold, predicted)
    assert actual == pytest.approx(expected, abs=1e-9)

    gold_entropy = metrics.mutual_info_score(gold, gold)
    predicted_entropy = metrics.mutual_info_score(predicted, predicted)
    nats = gold_entropy + predicted_entropy - 2 * metrics.mutual_info_score(gold, predicted)
    assert scores.variation_of_information == pytest.approx(nats / math.log(2), abs=1e-9)


@given(label_tag_pairs)
def test_mapped_accuracies_match_brute_force(pairs):
    scores = evaluate(*zip(*pairs, strict=True))
    all_mappings = itertools.product(range(N_TAGS), repeat=N_CLASSES)
    injective_mappings = itertools.permutations(range(N_CLASSES))
    assert scores.many_to_one == pytest.approx(compute_best_accuracy(pairs, all_mappings))
    assert scores.one_to_one == pytest.approx(compute_best_accuracy(pairs, injective_mappings))


@pytest.mark.parametrize(
    ("predicted", "gold", "expected"),
    [([0, 1, 0, 1], [0, 0, 1, 1], 0), ([7, 7, 7], "aab", 0), ([7, 7], "aa", 1)],
    ids=["independent", "one class", "one class and one tag"],
)
def test_v_measure_in_degenerate_cases(predicted, gold, expected):
    assert evaluate(predicted, gold).v_measure == expected


def test_counts_beyond_int32_do_not_overflow():
    table = np.array([[3, 1], [0, 2]])
    scores = Scores.from_table(table * 2**33)
    assert scores.n_tokens == 6 * 2**33
    assert (scores.many_to_one, scores.one_to_one) == pytest.approx((5 / 6, 5 / 6))
    assert scores.v_measure == pytest.approx(Scores.from_table(table).v_measure)


def test_flat_nested_and_array_labels_give_equal_scores():
    gold = [["D", "N"], ["D", "V", "V"]]
    expected = evaluate([0, 1, 0, 1, 1], "DNDVV")
    assert expected.many_to_one == 0.8
    assert evaluate([["x", "y"], ["x", "y", "y"]], gold) == expected
    assert evaluate(np.array([5, 9, 5, 9, 9]), Corpus(gold)) == expected


WORDS = ["run", "run", "ran", ".", "?!"]
GOLD_TAGS = ["NN", "VB", "VBD", "P", "P"]


def test_type_upper_bound_allows_one_tag_per_word():
    assert evaluate([0] * 5, GOLD_TAGS, words=WORDS).type_upper_bound == 0.8


def test_mapping_and_punctuation_filter_apply_before_scoring():
    mapping = {"NN": "N", "VB": "V", "VBD": "V", "P": "P"}
    scores = evaluate([0] * 5, GOLD_TAGS, words=WORDS, mapping=mapping, punctuation=False)
    assert scores.n_tokens == 3
    assert scores.many_to_one == pytest.approx(2 / 3)


def test_tokens_without_gold_tag_are_not_scored():
    assert evaluate([0, 0, 0, 1], ["A", "_", "_", "B"]) == evaluate([0, 1], ["A", "B"])


@pytest.mark.parametrize(
    ("predicted", "gold", "options", "message"),
    [
        ([0], None, {}, "no gold tags"),
        ([0], ["A", "B"], {}, "1 labels but 2"),
        ([[0], [0, 0]], [["A", "B"], ["A"]], {}, "sentence 1"),
        ([0], ["A"], {"mapping": {"B": "C"}}, "lacks 'A'"),
        ([0], ["A"], {"punctuation": False}, "words="),
        ([], [], {}, "no tokens"),
    ],
)
def test_invalid_input_is_rejected(predicted, gold, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(predicted, gold, **options)
