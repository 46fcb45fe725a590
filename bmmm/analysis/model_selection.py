"""Unsupervised selection of the number of classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.errors import InputError
from bmmm._util.table_display import Display, DisplayTable
from bmmm._util.validation import check_integer
from bmmm.clustering.kernel_kmeans import compute_coverage
from bmmm.induce.fit import fit
from bmmm.io.corpus_reader import CorpusSource
from bmmm.models.base import Model
from bmmm.models.mixture import MixtureModel
from bmmm.text.counts import Counts

MIN_COVERAGE_GAIN = 0.015
BAR_WIDTH = 30


@dataclass(frozen=True, repr=False)
class ClassCurve:
    """Coverage as a function of the number of classes.

    Attributes:
        n_classes: The evaluated numbers of classes, from 1 upwards.
        coverage: For each of `n_classes`, the fraction of the variance among the fine classes
            that the merged classes explain. It is 0 with one class, and 1 with no merging.
        suggestion: The number of classes beyond which one more adds less than 0.015 of coverage.
        model: The evaluated model. `model.cut(k)` gives a model with any k in `n_classes`.
    """

    n_classes: Array
    coverage: Array
    suggestion: int
    model: Model

    def _build_display(self) -> Display:
        rows = []
        for n_classes, coverage in zip(self.n_classes, self.coverage, strict=True):
            bar = "█" * round(BAR_WIDTH * coverage)
            marker = " suggested" if n_classes == self.suggestion else ""
            rows.append([str(n_classes), f"{coverage:.3f}", bar + marker])
        table = DisplayTable(["K", "coverage", ""], rows, n_aligned=2)
        return Display(f"Suggested number of classes: {self.suggestion}", [table])

    def __repr__(self) -> str:
        return repr(self._build_display())

    def _repr_html_(self) -> str:
        return self._build_display()._repr_html_()


def suggest_classes(
    source: Model | CorpusSource | Counts, most: int = 40, **options: Any
) -> ClassCurve:
    """Suggest a number of classes, without gold tags.

    Args:
        source: A model of the default method, or a corpus to fit one to.
        most: The maximum number of classes to evaluate.
        **options: Arguments of `bmmm.fit`, if `source` is a corpus.

    Returns:
        The coverage curve, with its suggestion.
    """
    check_integer("most", most, 1)
    model = source if isinstance(source, Model) else fit(source, **options)
    if not isinstance(model, MixtureModel) or (fine_classes := model.fine_classes) is None:
        raise InputError(
            f"the curve needs the default method's fine classes, got method={model.method!r}"
        )
    n_classes = np.arange(1, min(most, len(fine_classes.sizes)) + 1)
    coverage = compute_coverage(fine_classes.similarity, fine_classes.sizes)[:most]
    suggestion = int(n_classes[np.argmax(coverage - MIN_COVERAGE_GAIN * n_classes)])
    return ClassCurve(n_classes, coverage, suggestion, model)
