"""Inputs that depend on token positions: position in the sentence, burstiness and agreement."""

from collections.abc import Mapping

import numpy as np

from bmmm._util.arrays import Array
from bmmm.text.char_array import group_keys
from bmmm.text.corpus import Corpus
from bmmm.universal.graph import GraphBuilder

MAX_UNIT_LENGTH = 200
# The windows, in tokens, within which a recurrence is counted.
WORD_RECURRENCE_WINDOWS = (2, 6, 20, 100, 500)
STEM_RECURRENCE_WINDOWS = (10, 100)
N_SIMILARITY_COMPONENTS = 16


def _sum_by_word(corpus: Corpus, token_values: Array) -> Array:
    return np.bincount(corpus.ids, token_values, len(corpus.words))


def add_position_features(builder: GraphBuilder, corpus: Corpus) -> None:
    """Add each word's mean position in the sentences and clauses of `corpus`, and their length."""
    inputs = builder.inputs
    counts = corpus.frequencies
    punctuation_ends = np.flatnonzero(inputs["is_punctuation"][corpus.ids]) + 1
    clause_offsets = np.union1d(corpus.offsets, punctuation_ends)
    for unit, offsets in (("sentence", corpus.offsets), ("clause", clause_offsets)):
        unit_lengths = np.diff(offsets)
        lengths = np.repeat(unit_lengths, unit_lengths)
        starts = np.repeat(offsets[:-1], unit_lengths)
        positions = (np.arange(len(starts)) - starts + 0.5) / lengths
        center_distances = abs(positions - 0.5)
        log_lengths = np.log(lengths.clip(1, MAX_UNIT_LENGTH))
        inputs |= {
            f"{unit}_position": 2 * _sum_by_word(corpus, positions) / counts - 1,
            f"{unit}_center_distance": 4 * _sum_by_word(corpus, center_distances) / counts - 1,
            f"{unit}_length": _sum_by_word(corpus, log_lengths) / counts - log_lengths.mean(),
        }


def _compute_burstiness(
    corpus: Corpus, group_ids: Array, windows: tuple[int, ...]
) -> dict[int, Array]:
    """Return, for each window, the log ratio of observed to expected recurrences within it.

    `group_ids` assigns each word to a group, and any word of the group counts as a recurrence.
    """
    token_groups = group_ids[corpus.ids]
    group_sizes = np.bincount(group_ids, corpus.frequencies)
    order = np.argsort(token_groups, kind="stable")
    sorted_groups = token_groups[order]
    is_recurrence = np.diff(sorted_groups) == 0
    gaps = np.diff(order)[is_recurrence]
    gap_groups = sorted_groups[1:][is_recurrence]
    log_ratios = {}
    for window in windows:
        observed = np.bincount(gap_groups, gaps <= window, len(group_sizes))
        expected = (group_sizes - 1) * (1 - (1 - group_sizes / corpus.n_tokens) ** window)
        log_ratios[window] = np.log((observed + 0.5) / (expected + 0.5))[group_ids]
    return log_ratios


def add_recurrence_features(
    builder: GraphBuilder, corpus: Corpus, stem_hashes: Mapping[str, Array]
) -> None:
    """Add the burstiness of words and stems. Nouns are bursty, since they recur with their topic.

    Args:
        builder: The graph under construction.
        corpus: The normalized segment.
        stem_hashes: For "suffix" and "prefix", a hash of that end of each word.
    """
    word_ids = np.arange(len(corpus.words))
    for window, values in _compute_burstiness(corpus, word_ids, WORD_RECURRENCE_WINDOWS).items():
        builder.inputs[f"recurrence_{window}"] = values
    for affix_type, hashes in stem_hashes.items():
        _, stem_ids, _ = group_keys(hashes)
        burstiness = _compute_burstiness(corpus, stem_ids, STEM_RECURRENCE_WINDOWS)
        for window, values in burstiness.items():
            builder.inputs[f"{affix_type}_recurrence_{window}"] = values


def _compute_match_lift(
    corpus: Corpus, labelings: Array, first_ids: Array, second_ids: Array, is_counted: Array
) -> Array:
    """Return the log ratio of observed to expected label matches, over each word's tokens.

    Args:
        corpus: The normalized segment.
        labelings: Word labels of shape (n_labelings, n_words). Matches are averaged over the rows.
        first_ids: For each token, the id of a word near it, or of the sentence boundary.
        second_ids: For each token, the id to compare that with.
        is_counted: Which tokens to count.
    """
    padded = np.pad(labelings.astype(np.int64), ((0, 0), (0, 1)), constant_values=-1)
    is_match = [labels[first_ids] == labels[second_ids] for labels in padded]
    matches = np.mean(is_match, axis=0) * is_counted
    base_rate = matches.sum() / max(is_counted.sum(), 1) + 0.003
    expected = _sum_by_word(corpus, is_counted) * base_rate
    return np.log((_sum_by_word(corpus, matches) + 1) / (expected + 1))


def add_agreement_features(
    builder: GraphBuilder,
    corpus: Corpus,
    chain_labels: Array,
    affix_hashes: Mapping[str, Array],
    context_vectors: Array,
) -> None:
    """Add agreement (a word matches its neighbour) and coordination (its neighbours match).

    Args:
        builder: The graph under construction.
        corpus: The normalized segment.
        chain_labels: The BMMM classes, of shape (n_chains, n_words). The first chain is coarsest.
        affix_hashes: For "suffix" and "prefix", a hash of that affix of each word.
        context_vectors: Each word's principal components of context.
    """
    inputs = builder.inputs
    center = corpus.ids
    second_left, left, right, second_right = map(corpus.get_neighbour_ids, (-2, -1, 1, 2))
    is_word = np.append(~inputs["is_punctuation"], False)
    is_between_words = is_word[left] & is_word[right]

    comparisons = {
        "across": (left, right, is_between_words),
        "left": (center, left, is_word[left]),
        "right": (center, right, is_word[right]),
    }
    affix_labelings = {affix_type: hashes[None] for affix_type, hashes in affix_hashes.items()}
    for label_type, labelings in {"class": chain_labels, **affix_labelings}.items():
        for name, comparison in comparisons.items():
            lift = _compute_match_lift(corpus, labelings, *comparison)
            inputs[f"{label_type}_match_{name}"] = lift

    # Two-word conjuncts, as in "a cat and a dog".
    for side, compared_ids in (("left", (second_left, right)), ("right", (left, second_right))):
        lift = _compute_match_lift(corpus, chain_labels[:1], *compared_ids, is_between_words)
        inputs[f"parallel_match_{side}"] = lift

    vectors = context_vectors[:, :N_SIMILARITY_COMPONENTS]
    left_vectors = vectors[left[is_between_words]]
    right_vectors = vectors[right[is_between_words]]
    cosines = np.einsum("ij,ij->i", left_vectors, right_vectors)
    centered_cosines = cosines - cosines.sum() / max(len(cosines), 1)
    totals = np.bincount(center[is_between_words], centered_cosines, len(vectors))
    inputs["cosine_across"] = 8 * totals / (_sum_by_word(corpus, is_between_words) + 2)
