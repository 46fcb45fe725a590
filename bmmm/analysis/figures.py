"""Matplotlib figures of a model, which `bmmm.plots` exports.

They require the `report` extra, but no display. Each figure is sized to fit its labels.
"""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
lazy from matplotlib.figure import Figure

from bmmm._util.arrays import normalize_rows
from bmmm._util.errors import import_optional
from bmmm._util.table_display import sanitize_text
from bmmm.analysis.plot_data import (
    AxisLabel,
    ContingencyTable,
    build_class_labels,
    build_confusion_table,
    compute_tree_layout,
    count_transitions,
    rank_class_sizes,
    split_trace,
)
from bmmm.io.corpus_reader import CorpusSource
from bmmm.models.base import Model
lazy from bmmm.analysis.model_selection import ClassCurve

MAX_AXIS_LABELS = 300  # An axis with more labels shows an evenly spaced subset.
MAX_LABEL_LENGTH = 32
LABEL_FONT_SIZE = 9
MAX_MARKED_POINTS = 99
LINE_COLOR = "#345"
LEFT_TO_RIGHT_MARK = "\u200e"

# Sizes, in inches.
DEFAULT_WIDTH = 6.4
DEFAULT_HEIGHT = 3.2
PANEL_WIDTH = 3.2
MIN_HEATMAP_WIDTH = 5.4
MIN_LABELED_HEIGHT = 4.8
COLORBAR_WIDTH = 1
MARGIN_SIZE = 2.4
LABEL_SPACING = 0.17


def _create_figure(
    title: str, width: float = DEFAULT_WIDTH, height: float = DEFAULT_HEIGHT, n_panels: int = 1
) -> tuple[Figure, Any]:
    """Return a figure and its axes, which are an array if `n_panels` is more than 1."""
    figure_module = import_optional("matplotlib.figure", "report")
    figure = figure_module.Figure((width, height), layout="constrained")
    figure.suptitle(title)
    return figure, figure.subplots(1, n_panels)


def _compute_figure_extent(n_labels: int, min_extent: float) -> float:
    """Return the width or height, in inches, that fits `n_labels` tick labels."""
    return max(min_extent, MARGIN_SIZE + LABEL_SPACING * min(n_labels, MAX_AXIS_LABELS))


def _format_tick_label(label: AxisLabel) -> str:
    # Left-to-right marks stop a right-to-left word from reordering the adjacent words.
    name, *words = label
    if words:
        name += f"{LEFT_TO_RIGHT_MARK}:"
    return sanitize_text(f"{LEFT_TO_RIGHT_MARK} ".join([name, *words]), MAX_LABEL_LENGTH)


def _set_tick_labels(axis: Any, labels: Sequence[AxisLabel], **style: Any) -> None:
    """Label `axis`. The labels come from the corpus, so they are never parsed as mathtext."""
    positions = range(0, len(labels), ceil(len(labels) / MAX_AXIS_LABELS))
    texts = [_format_tick_label(labels[position]) for position in positions]
    axis.set_ticks(positions, texts, parse_math=False, size=LABEL_FONT_SIZE, **style)


def _plot_heatmap(title: str, table: ContingencyTable, y_label: str, x_label: str) -> Figure:
    n_rows, n_columns = table.counts.shape
    width = _compute_figure_extent(n_columns, MIN_HEATMAP_WIDTH) + COLORBAR_WIDTH
    height = _compute_figure_extent(n_rows, MIN_LABELED_HEIGHT)
    figure, axes = _create_figure(title, width, height)
    fractions = normalize_rows(table.counts)
    image = axes.imshow(fractions, cmap="Blues", vmin=0, aspect="auto", interpolation="nearest")
    figure.colorbar(image, label="fraction of the row", aspect=max(20, n_rows), pad=0.02)
    _set_tick_labels(axes.yaxis, table.row_labels)
    _set_tick_labels(axes.xaxis, table.column_labels, rotation=90)
    axes.set(ylabel=y_label, xlabel=x_label)
    return figure


def _read_confusion_table(model: Model, source: CorpusSource) -> ContingencyTable:
    corpus = model.read(source)
    return build_confusion_table(model, corpus, model.label_tokens(corpus))


def plot_tree(model: Model) -> Figure:
    """Plot the dendrogram of the classes of `model`."""
    height = _compute_figure_extent(model.n_classes, MIN_LABELED_HEIGHT)
    figure, axes = _create_figure("Merge tree", height=height)
    leaves, merges = compute_tree_layout(model)
    for distance, upper_x, upper_y, lower_x, lower_y in merges:
        x_values = upper_x, distance, distance, lower_x
        y_values = upper_y, upper_y, lower_y, lower_y
        axes.plot(x_values, y_values, color=LINE_COLOR, linewidth=1)
    class_labels = build_class_labels(model, n_words=3)
    _set_tick_labels(axes.yaxis, [class_labels[leaf] for leaf in leaves])
    axes.set(xlabel="distance", xlim=(0, None), ylim=(len(leaves), -1))
    return figure


def plot_transitions(model: Model) -> Figure:
    """Plot the class transition probabilities in the training text of `model`."""
    return _plot_heatmap("Transitions", count_transitions(model), "class", "next class")


def plot_trace(model: Model) -> Figure:
    """Plot the log joint by sweep, or a network's loss by epoch, with a panel for each stage."""
    step_name, metric_name, stages = split_trace(model)
    width = max(DEFAULT_WIDTH, PANEL_WIDTH * len(stages))
    figure, panels = _create_figure("Trace", width, n_panels=len(stages) or 1)
    for axes, stage in zip(np.atleast_1d(panels), stages, strict=False):
        marker = "." if len(stage.values) <= MAX_MARKED_POINTS else ""
        axes.plot(stage.steps, stage.values, color=LINE_COLOR, marker=marker)
        axes.set(xlabel=step_name, ylabel=metric_name)
        axes.set_title(stage.title, size=10, pad=14)
        axes.xaxis.get_major_locator().set_params(integer=True)
    return figure


def plot_confusion(model: Model, corpus: CorpusSource) -> Figure:
    """Plot the confusion matrix of the classes of `model` against the gold tags of `corpus`."""
    table = _read_confusion_table(model, corpus)
    return _plot_heatmap("Classes against gold tags", table, "class", "gold tag")


def plot_sizes(model: Model, corpus: CorpusSource) -> Figure:
    """Plot token count against rank, for the classes of `model` and the gold tags of `corpus`."""
    figure, axes = _create_figure("Class sizes")
    for series_name, ranking in rank_class_sizes(_read_confusion_table(model, corpus)).items():
        sizes = np.array([size for _, size in ranking])
        axes.plot(np.arange(len(sizes)) + 1, sizes, marker="o", markersize=4, label=series_name)
    axes.set(xlabel="rank", ylabel="tokens", yscale="log")
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.legend()
    return figure


def plot_curve(class_curve: ClassCurve) -> Figure:
    """Plot `class_curve`, the result of `bmmm.suggest_classes`."""
    figure, axes = _create_figure("How many classes?")
    axes.plot(class_curve.n_classes, class_curve.coverage, color=LINE_COLOR, marker=".")
    axes.axvline(class_curve.suggestion, linestyle=":", label="suggested")
    axes.set(xlabel="classes", ylabel="coverage")
    axes.legend()
    return figure
