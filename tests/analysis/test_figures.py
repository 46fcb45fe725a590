"""The Matplotlib figures of `bmmm.plots`."""

from itertools import pairwise

import pytest

import bmmm

pytest.importorskip("matplotlib")


def test_transitions_has_row_for_sentence_start(toy_model):
    fractions = bmmm.plots.transitions(toy_model).axes[0].images[0].get_array()
    # Every toy sentence starts with a determiner.
    assert fractions[-1, toy_model.classes["the"]] == 1


def test_confusion_has_dominant_tag_in_each_row(toy_model, toy_corpus):
    fractions = bmmm.plots.confusion(toy_model, toy_corpus).axes[0].images[0].get_array()
    assert fractions.max(axis=1).min() > 0.9


def test_sizes_sum_to_token_count(toy_model, toy_corpus):
    lines = bmmm.plots.sizes(toy_model, toy_corpus).axes[0].lines
    assert [line.get_ydata().sum() for line in lines] == [toy_corpus.n_tokens] * 2


def test_tree_has_line_for_each_merge(toy_model):
    assert len(bmmm.plots.tree(toy_model).axes[0].lines) == 5


def test_trace_plots_log_joint(toy_model):
    panels = bmmm.plots.trace(toy_model).axes
    values = [value for panel in panels for value in panel.lines[0].get_ydata()]
    assert values == toy_model.trace["log_joint"].tolist()


def test_curve_has_point_for_each_class_count(toy_model):
    figure = bmmm.plots.curve(bmmm.suggest_classes(toy_model, 5))
    assert len(figure.axes[0].lines[0].get_xdata()) == 5


@pytest.fixture(scope="module")
def large_model(toy_corpus):
    model = bmmm.fit(toy_corpus, 70, sweeps=5)
    model.names = {0: "$x^$"}  # Matplotlib fails on this if it parses it as mathtext.
    return model


@pytest.mark.parametrize(("plot_name", "expected_count"), [("tree", 70), ("transitions", 71)])
def test_every_class_is_labeled_without_overlap(large_model, plot_name, expected_count):
    figure = getattr(bmmm.plots, plot_name)(large_model)
    figure.draw_without_rendering()
    labels = figure.axes[0].get_yticklabels()
    assert len(labels) == expected_count
    assert min(label.get_size() for label in labels) >= 9
    for first, second in pairwise(labels):
        assert not first.get_window_extent().overlaps(second.get_window_extent())
