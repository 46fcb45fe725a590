"""Features of the spelling of each class's most frequent words."""

from dataclasses import dataclass

import numpy as np

from bmmm._util.arrays import Array, compute_offsets, normalize_rows
from bmmm._util.sparse import Sparse, count_pairs, normalize_sparse_rows, replace_values
from bmmm.clustering.class_graph import ClassGraph, wrap_matrix
from bmmm.features.paradigm import enumerate_splits
from bmmm.text.char_array import CharArray, group_keys
from bmmm.text.counts import Counts
from bmmm.text.shapes import ALPHANUMERIC, CAPITAL, DIGIT, HYPHEN, PUNCTUATION, compute_shape_flags

MAX_WORDS_PER_CLASS = 150
MIN_STEM_LENGTH = 4
MAX_AFFIX_LENGTH = 3


@dataclass(frozen=True)
class _WordSample:
    """The most frequent words of each class.

    Attributes:
        words: The words, grouped by class.
        characters: The same words in lower case.
        labels: Each word's class.
        weights: The square root of each word's frequency.
        total_weights: The sum of `weights` in each class, at least 1.
    """

    words: list[str]
    characters: CharArray
    labels: Array
    weights: Array
    total_weights: Array

    def compute_class_means(self, values: Array) -> Array:
        """Return each class's weighted mean of `values`, which has an element for each word."""
        sums = np.bincount(self.labels, values * self.weights, len(self.total_weights))
        return sums / self.total_weights


def _select_words(text: Counts, labels: Array, n_classes: int) -> _WordSample:
    # The words are sorted by frequency already, and a stable sort of int16 is a radix sort.
    order = np.argsort(labels.astype(np.int16), kind="stable")
    ranks_in_class = np.arange(len(order)) - compute_offsets(np.bincount(labels))[labels[order]]
    word_ids = order[ranks_in_class < MAX_WORDS_PER_CLASS]
    words = [text.words[word_id] for word_id in word_ids.tolist()]
    weights = np.sqrt(text.frequencies[word_ids])
    total_weights = np.bincount(labels[word_ids], weights, n_classes).clip(1)
    characters = CharArray.from_lowercased(words)
    return _WordSample(words, characters, labels[word_ids], weights, total_weights)


def _add_shape_features(graph: ClassGraph, sample: _WordSample) -> None:
    """Add each class's mean word length, and its fraction of words with each shape flag."""
    log_lengths = np.log(sample.characters.lengths.clip(1, 30))
    centered_lengths = log_lengths - np.average(log_lengths, weights=sample.weights)
    length_deviation = np.average(centered_lengths**2, weights=sample.weights) ** 0.5
    flags = compute_shape_flags(CharArray(sample.words))
    is_alphanumeric = flags & ALPHANUMERIC > 0
    has_punctuation = flags & (PUNCTUATION | HYPHEN) > 0
    graph.class_features |= {
        "word_length": sample.compute_class_means(log_lengths) - 1.3,
        "relative_length": sample.compute_class_means(centered_lengths) / (length_deviation + 0.1),
        "punctuation": sample.compute_class_means(~is_alphanumeric),
        "digit": sample.compute_class_means(flags & DIGIT > 0),
        "capital": sample.compute_class_means(flags & CAPITAL > 0),
        "internal_punctuation": sample.compute_class_means(has_punctuation & is_alphanumeric),
    }


def _add_affix_features(graph: ClassGraph, sample: _WordSample) -> None:
    """Add the features of each class's distribution over affixes of a fixed length."""
    starts = sample.characters.starts
    ends = sample.characters.ends
    spans = {f"suffix{length}": (np.maximum(ends - length, starts), ends) for length in (1, 2, 3)}
    spans["prefix2"] = starts, np.minimum(starts + 2, ends)
    for name, span in spans.items():
        _, affix_ids, type_counts = group_keys(sample.characters.hash_spans(*span))
        counts = count_pairs(sample.labels, affix_ids, (len(graph.sizes), len(type_counts)))
        roots = normalize_sparse_rows(counts).sqrt()
        overlaps = (roots @ roots.T).toarray()  # Bhattacharyya coefficients.
        log_frequencies = np.log1p(1e3 * type_counts[affix_ids] / len(sample.words))
        graph.pair_features[f"{name}_overlap"] = wrap_matrix(overlaps)
        graph.class_features |= {
            f"{name}_frequency": sample.compute_class_means(log_frequencies) / 3 - 0.5,
            f"{name}_mean_overlap": 4 * overlaps @ normalize_rows(sample.total_weights),
            f"{name}_concentration": roots.power(4).sum(axis=1) ** 0.5,
        }


def _compute_shared_column_pmi(counts: Sparse) -> Array:
    """Return the smoothed log ratio of the columns that two rows share to the expected number."""
    indicators = replace_values(counts, np.ones(counts.nnz))
    shared_counts = (indicators @ indicators.T).toarray()
    np.fill_diagonal(shared_counts, 0)
    totals = shared_counts.sum(axis=1) + 3
    expected_counts = np.outer(totals, totals / totals.sum())
    return np.log((shared_counts + 0.5) / (expected_counts + 0.5))


def _add_stem_features(graph: ClassGraph, sample: _WordSample) -> None:
    """Add the features of the stems that words share.

    A stem is a word without up to `MAX_AFFIX_LENGTH` characters at its end (an initial stem) or at
    its start (a final stem).
    """
    characters = sample.characters
    word_indices, split_indices = enumerate_splits(characters, MIN_STEM_LENGTH, MAX_AFFIX_LENGTH)
    starts = characters.starts[word_indices]
    ends = characters.ends[word_indices]
    affix_lengths = ends - split_indices
    spans = {"initial_stem": (starts, split_indices), "final_stem": (starts + affix_lengths, ends)}
    for name, span in spans.items():
        _, stem_ids, type_counts = group_keys(characters.hash_spans(*span))
        n_other_words = type_counts[stem_ids] - 1
        is_shared = n_other_words > 0
        shape = len(graph.sizes), len(type_counts)
        counts = count_pairs(sample.labels[word_indices][is_shared], stem_ids[is_shared], shape)
        family_sizes = np.bincount(word_indices, n_other_words, len(sample.words))
        mean_log_sizes = sample.compute_class_means(np.log1p(family_sizes))
        graph.pair_features[f"{name}_pmi"] = wrap_matrix(_compute_shared_column_pmi(counts))
        graph.class_features[f"{name}_family_size"] = mean_log_sizes / 2


def add_spelling_features(graph: ClassGraph, text: Counts, labels: Array) -> None:
    """Add word shape, affix and stem features to `graph`, in place.

    Args:
        graph: The graph to extend.
        text: The words and their frequencies.
        labels: The class of each of the `len(labels)` most frequent words.
    """
    sample = _select_words(text, labels, len(graph.sizes))
    _add_shape_features(graph, sample)
    _add_affix_features(graph, sample)
    _add_stem_features(graph, sample)
