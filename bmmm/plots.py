"""Matplotlib figures of a model. They require the `report` extra."""

from bmmm.analysis.figures import plot_confusion as confusion
from bmmm.analysis.figures import plot_curve as curve
from bmmm.analysis.figures import plot_sizes as sizes
from bmmm.analysis.figures import plot_trace as trace
from bmmm.analysis.figures import plot_transitions as transitions
from bmmm.analysis.figures import plot_tree as tree

__all__ = ["confusion", "curve", "sizes", "trace", "transitions", "tree"]
