"""Summaries of a model's classes, and of the evidence for one word's class."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bmmm._util.arrays import Array, argsort_descending, sum_by_group
from bmmm._util.sparse import Sparse, build_csr, count_pairs, encode_one_hot
from bmmm._util.table_display import Display, DisplayTable
from bmmm.features.context import Context
from bmmm.models.base import Model
from bmmm.text.counts import factorize

N_CONTEXT_WORDS = 500
MIN_DIVERGENCE_TERM = 0.02  # In nats.

MAX_SUFFIX_WORDS = 100_000
SUFFIX_LENGTHS = (3, 2, 1)
MIN_STEM_LENGTH = 2
MIN_SUFFIX_TYPES = 5
N_CANDIDATES_PER_SUFFIX = 4

# Added to each word's context count, so that a hapax cannot be a perfect match by accident.
SIMILARITY_PRIOR_COUNT = 2

N_CANDIDATE_CLASSES = 4
N_WORDS_PER_CANDIDATE = 6


@dataclass(frozen=True)
class ClassSummary:
    """The size and the distinctive features of one class.

    Attributes:
        label: The class's number.
        name: The class's name.
        n_types: The number of its word types.
        n_tokens: The number of its tokens in the training text.
        words: Its most frequent words.
        suffixes: Its most distinctive suffixes, such as "-ed".
        left_neighbours: The most distinctive words that precede its words.
        right_neighbours: The most distinctive words that follow its words.
    """

    label: int
    name: str
    n_types: int
    n_tokens: int
    words: list[str]
    suffixes: list[str]
    left_neighbours: list[str]
    right_neighbours: list[str]


def _find_distinctive_columns(
    counts: Sparse, max_columns: int, min_count: int = 2
) -> list[list[int]]:
    """Return each row's columns with the largest terms in KL(row || column marginal)."""
    marginal = counts.sum(axis=0) / max(counts.sum(), 1)
    columns_by_row = []
    for start, end in pairwise(counts.indptr):
        columns = counts.indices[start:end]
        row_counts = counts.data[start:end]
        probabilities = row_counts / max(row_counts.sum(), 1)
        terms = probabilities * np.log(probabilities / marginal[columns])
        terms[row_counts < min_count] = 0
        ranking = argsort_descending(terms)[:max_columns]
        columns_by_row.append(columns[ranking[terms[ranking] > MIN_DIVERGENCE_TERM]].tolist())
    return columns_by_row


def _count_contexts(model: Model, offset: int) -> tuple[Sparse, list[str]]:
    """Count the frequent words at `offset` from each word.

    Returns:
        The counts, of shape (n_words, n_contexts), and the name of each context.
    """
    feature = Context(n_words=N_CONTEXT_WORDS).learn(model.counts)
    column_ids, column_names = feature.get_neighbour_columns(model.counts)
    neighbour_counts = model.counts.count_neighbours(offset)
    return neighbour_counts @ encode_one_hot(column_ids, len(column_names)), column_names


def _find_distinctive_neighbours(
    model: Model, membership: Sparse, offset: int, n_neighbours: int
) -> list[list[str]]:
    """Return each class's most distinctive words at `offset`."""
    context_counts, context_names = _count_contexts(model, offset)
    columns_by_class = _find_distinctive_columns(membership @ context_counts, n_neighbours)
    return [[context_names[column] for column in columns] for columns in columns_by_class]


def _find_distinctive_suffixes(model: Model, n_suffixes: int) -> list[list[str]]:
    """Return each class's most distinctive suffixes, none of which ends with another."""
    words = model.words[:MAX_SUFFIX_WORDS]
    suffixes, suffix_ids = factorize(
        word[-length:].lower() if len(word) >= MIN_STEM_LENGTH + length else ""
        for length in SUFFIX_LENGTHS
        for word in words
    )
    labels = np.tile(model.labels[:MAX_SUFFIX_WORDS], len(SUFFIX_LENGTHS))
    type_counts = count_pairs(labels, suffix_ids, (model.n_classes, len(suffixes)))
    n_candidates = N_CANDIDATES_PER_SUFFIX * n_suffixes
    suffixes_by_class = []
    for columns in _find_distinctive_columns(type_counts, n_candidates, MIN_SUFFIX_TYPES):
        selected: list[str] = []
        for column in columns:
            suffix = suffixes[column]
            is_redundant = any(
                suffix.endswith(other) or other.endswith(suffix) for other in selected
            )
            if suffix and not is_redundant:
                selected.append(suffix)
        suffixes_by_class.append([f"-{suffix}" for suffix in selected[:n_suffixes]])
    return suffixes_by_class


def summarize_classes(model: Model, n_words: int = 10, n_features: int = 4) -> list[ClassSummary]:
    """Return a summary of each class, in label order.

    Args:
        model: The model to summarize.
        n_words: The maximum number of words for each class.
        n_features: The maximum number of suffixes, and of neighbours on each side.
    """
    membership = encode_one_hot(model.labels, model.n_classes).T.tocsr()  # (n_classes, n_words)
    token_counts = sum_by_group(model.labels, model.counts.frequencies, model.n_classes).tolist()
    suffixes = _find_distinctive_suffixes(model, n_features)
    left_neighbours = _find_distinctive_neighbours(model, membership, -1, n_features)
    right_neighbours = _find_distinctive_neighbours(model, membership, 1, n_features)
    summaries = []
    for label, name in enumerate(model.names):
        word_ids = membership.indices[membership.indptr[label] : membership.indptr[label + 1]]
        summary = ClassSummary(
            label=label,
            name=name,
            n_types=len(word_ids),
            n_tokens=token_counts[label],
            words=[model.words[word_id] for word_id in word_ids[:n_words]],
            suffixes=suffixes[label],
            left_neighbours=left_neighbours[label],
            right_neighbours=right_neighbours[label],
        )
        summaries.append(summary)
    return summaries


def _compute_bhattacharyya(counts: Sparse, row: int) -> Array:
    """Return the smoothed Bhattacharyya coefficient of `row` with each row of `counts`."""
    totals = np.repeat(counts.sum(axis=1) + SIMILARITY_PRIOR_COUNT, np.diff(counts.indptr))
    roots = build_csr(np.sqrt(counts.data / totals), counts.indices, counts.indptr, counts.shape[1])
    return roots @ roots[[row]].toarray()[0]


def find_similar_words(model: Model, word: str, n_words: int = 10) -> list[str]:
    """Return the `n_words` training words whose distributions are most similar to that of `word`.

    The similarity compares the neighbouring words and their classes on each side, and adds 1 for
    a word of the same class.
    """
    word_id = model.get_word_id(word)
    # The sentence boundary is an extra word, in an extra class.
    class_indicators = encode_one_hot(np.append(model.labels, model.n_classes), model.n_classes + 1)
    similarities = np.zeros(len(model.words))
    for offset in (-1, 1):
        word_contexts, _ = _count_contexts(model, offset)
        class_contexts = model.counts.count_neighbours(offset) @ class_indicators
        similarities += _compute_bhattacharyya(word_contexts, word_id)
        similarities += _compute_bhattacharyya(class_contexts, word_id)
    similarities += model.labels == model.labels[word_id]
    ranking = argsort_descending(similarities)
    return [model.words[other_id] for other_id in ranking[ranking != word_id][:n_words]]


def _format_class(model: Model, label: int) -> str:
    """Return a class's number, followed by its name if it has one."""
    name = model.names[label]
    return name if name == str(label) else f"{label} {name}"


def show_classes(model: Model, n_words: int) -> Display:
    """Return a table with a row for each class of `model`, which lists up to `n_words` words."""
    n_tokens = model.counts.n_tokens
    header = ["class", "tokens", "types", "words", "endings", "before it", "after it"]
    rows = [
        [
            _format_class(model, summary.label),
            f"{summary.n_tokens / n_tokens:.1%}",
            f"{summary.n_types:,}",
            summary.words,
            summary.suffixes,
            summary.left_neighbours,
            summary.right_neighbours,
        ]
        for summary in summarize_classes(model, n_words)
    ]
    title = f"{model.n_classes} classes of {len(model.words):,} words in {n_tokens:,} tokens"
    return Display(f"{title} ({model.method})", [DisplayTable(header, rows, n_aligned=3)])


def _build_candidate_table(model: Model, word: str, label: int) -> DisplayTable:
    """Build a table of the evidence for `label`, the class of `word`, and the runners-up."""
    probabilities = model.distribution(word)
    evidence = model.evidence(word)
    total_scores: Array = sum(evidence.values()) if evidence else probabilities  # type: ignore[assignment]
    alternatives = [other for other in argsort_descending(total_scores) if other != label]
    rows = []
    for candidate in [label, *alternatives][:N_CANDIDATE_CLASSES]:
        member_ids = np.flatnonzero(model.labels == candidate)[:N_WORDS_PER_CANDIDATE]
        rows.append(
            [
                _format_class(model, candidate),
                f"{probabilities[candidate]:.3f}",
                *(f"{scores[candidate] - scores[label]:+.1f}" for scores in evidence.values()),
                [model.words[member_id] for member_id in member_ids],
            ]
        )
    header = ["class", "probability", *evidence, "words"]
    note = "Each feature's evidence is in nats, relative to the word's class." if evidence else ""
    return DisplayTable(header, rows, n_aligned=len(header) - 1, note=note)


def show_word(model: Model, word: str, n_words: int) -> Display:
    """Return tables of the evidence for the class of `word`, and of `n_words` similar words."""
    word_id = model.get_word_id(word)
    label = model.labels[word_id]
    frequency = model.counts.frequencies[word_id]
    title = f"{model.words[word_id]}: class {_format_class(model, label)}, frequency {frequency:,}"
    candidate_table = _build_candidate_table(model, word, label)
    similar_words = find_similar_words(model, word, n_words)
    similarity_table = DisplayTable(["most like it"], [[similar_words]], n_aligned=0)
    return Display(title, [candidate_table, similarity_table])
