"""The data of each plot, which both the HTML report and the Matplotlib figures draw."""

from typing import NamedTuple

import numpy as np
lazy from scipy.cluster.hierarchy import leaves_list

from bmmm._util.arrays import Array
from bmmm._util.sparse import count_pairs
from bmmm.analysis.evaluation import check_gold_tags
from bmmm.clustering.class_features import count_class_bigrams
from bmmm.io.formats.base import NO_TAG
from bmmm.models.base import Model
from bmmm.text.corpus import Corpus

type AxisLabel = list[str]  # A name, followed by any example words.


class ContingencyTable(NamedTuple):
    """Token counts of shape (n_rows, n_columns), with a label for each row and column."""

    counts: Array
    row_labels: list[AxisLabel]
    column_labels: list[AxisLabel]


class TraceStage(NamedTuple):
    """A stage of a fit, within which the values of the objective are comparable."""

    title: str
    steps: list[int]
    values: list[float]


def get_most_frequent_words(model: Model, n_words: int) -> list[list[str]]:
    """Return up to `n_words` of the most frequent words of each class."""
    word_ids = np.argsort(model.labels, kind="stable")
    class_starts = np.searchsorted(model.labels[word_ids], range(1, model.n_classes))
    return [
        [model.words[word_id] for word_id in member_ids[:n_words]]
        for member_ids in np.split(word_ids, class_starts)
    ]


def build_class_labels(model: Model, n_words: int = 1) -> list[AxisLabel]:
    """Return each class's name, followed by up to `n_words` of its most frequent words."""
    words_by_class = get_most_frequent_words(model, n_words)
    return [[name, *words] for name, words in zip(model.names, words_by_class, strict=True)]


def compute_tree_layout(model: Model) -> tuple[list[int], list[list[float]]]:
    """Lay out the dendrogram of `model.tree`, with distance on the x axis and one row per leaf.

    Returns:
        The classes from top to bottom, and for each merge, its distance followed by the
        coordinates of its children: [distance, upper_x, upper_y, lower_x, lower_y].
    """
    leaves = leaves_list(model.tree).tolist() if model.n_classes > 1 else [0]
    coordinates = [(0.0, float(row)) for row in np.argsort(leaves)]
    merges = []
    for upper_node, lower_node, distance, _ in model.tree.tolist():
        upper_x, upper_y = coordinates[int(upper_node)]
        lower_x, lower_y = coordinates[int(lower_node)]
        merges.append([distance, upper_x, upper_y, lower_x, lower_y])
        coordinates.append((distance, (upper_y + lower_y) / 2))
    return leaves, merges


def count_transitions(model: Model) -> ContingencyTable:
    """Count the training text's class bigrams. The last row and column are sentence boundaries."""
    class_labels = build_class_labels(model)
    counts = count_class_bigrams(model.counts, model.labels, model.n_classes)
    return ContingencyTable(counts, [*class_labels, ["(start)"]], [*class_labels, ["(end)"]])


def build_confusion_table(model: Model, corpus: Corpus, labels: Array) -> ContingencyTable:
    """Count tokens by class and gold tag, with the classes sorted by their most frequent tag.

    Args:
        model: The model that predicted `labels`.
        corpus: A corpus with gold tags.
        labels: The class of each token of `corpus`.
    """
    gold_tags = check_gold_tags(corpus.confirmed_tags)
    tag_ids = [tag_id for tag_id, tag in enumerate(gold_tags.words) if tag != NO_TAG]
    shape = model.n_classes, len(gold_tags.words)
    counts = count_pairs(labels, gold_tags.ids, shape).toarray()[:, tag_ids]
    class_order = np.argsort(counts.argmax(axis=1), kind="stable")
    class_labels = build_class_labels(model)
    return ContingencyTable(
        counts[class_order],
        row_labels=[class_labels[label] for label in class_order],
        column_labels=[[gold_tags.words[tag_id]] for tag_id in tag_ids],
    )


def _rank_by_size(labels: list[AxisLabel], sizes: Array) -> list[tuple[str, int]]:
    pairs = [(label[0], int(size)) for label, size in zip(labels, sizes, strict=True) if size]
    return sorted(pairs, key=lambda pair: -pair[1])


def rank_class_sizes(confusion_table: ContingencyTable) -> dict[str, list[tuple[str, int]]]:
    """Return (name, n_tokens) for the "predicted" classes and the "gold" tags, largest first."""
    counts, class_labels, tag_labels = confusion_table
    return {
        "predicted": _rank_by_size(class_labels, counts.sum(axis=1)),
        "gold": _rank_by_size(tag_labels, counts.sum(axis=0)),
    }


def _format_stage_title(stage_index: int, n_stages: int, is_neural: bool) -> str:
    if n_stages == 1:
        return ""
    if is_neural:
        return f"Start {stage_index + 1}"
    return "With more features" if stage_index else "With the first features"


def split_trace(model: Model) -> tuple[str, str, list[TraceStage]]:
    """Split `model.trace` at each restart of a network, or where a sampler gains features.

    Returns:
        The name of a step ("epoch" or "sweep"), the name of the metric, and the stages.
    """
    trace = model.trace
    is_neural = "loss" in trace
    metric_key = "loss" if is_neural else "log_joint"
    step_name = "epoch" if is_neural else "sweep"
    values = trace.get(metric_key, np.zeros(0))
    steps = trace.get("epoch", np.arange(len(values)) + 1)
    # A feature's column is NaN until the feature is added, which changes the log joint's scale.
    n_finite_columns = sum(np.isfinite(column) for column in trace.values())
    stage_keys = np.atleast_1d(trace.get("restart", n_finite_columns))
    stage_starts = np.flatnonzero(np.diff(stage_keys)) + 1
    indices_by_stage = np.split(np.arange(len(values)), stage_starts)
    stages = []
    for stage_index, indices in enumerate(indices_by_stage):
        indices = indices[np.isfinite(values[indices])]
        if len(indices):
            title = _format_stage_title(stage_index, len(indices_by_stage), is_neural)
            stages.append(TraceStage(title, steps[indices].tolist(), values[indices].tolist()))
    return step_name, metric_key.replace("_", " "), stages
