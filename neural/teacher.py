"""The teacher's tags for pretraining: a fitted model's, or the consensus of several BMMM runs."""

import numpy as np

from bmmm._util.arrays import Array, normalize_rows
from bmmm._util.validation import reject_parameter
from bmmm.induce.fit import fit
from bmmm.induce.initialization import Initialization, resolve_initialization
from bmmm.models.base import Model
from bmmm.models.spec import Spec
from bmmm.text.corpus import Corpus

# Added to each confusion probability, so that no single run can rule out a class.
CONFUSION_SMOOTHING = 0.01


def compute_consensus(clusterings: list[Array], frequencies: Array, n_classes: int) -> Array:
    """Combine several clusterings of the words into one.

    The clustering that best predicts the others is the reference, and defines the classes. Each
    clustering is modeled as a noisy observation with its own P(observed class | reference class),
    and each word gets its maximum-likelihood class given all the observations.

    Args:
        clusterings: Each run's class for each word. Class ids need not correspond between runs.
        frequencies: Each word's number of tokens.
        n_classes: The number of classes in every clustering.

    Returns:
        Each word's class.
    """

    def build_contingency_table(row_labels: Array, column_labels: Array) -> Array:
        cell_indices = row_labels.astype(np.int64) * n_classes + column_labels
        return np.bincount(cell_indices, frequencies, n_classes**2).reshape(n_classes, n_classes)

    def count_predicted_tokens(labels: Array) -> float:
        return sum(build_contingency_table(labels, other).max(1).sum() for other in clusterings)

    reference_labels = max(clusterings, key=count_predicted_tokens)
    log_likelihoods = np.zeros((len(frequencies), n_classes))
    for labels in clusterings:
        confusion = normalize_rows(build_contingency_table(reference_labels, labels))
        log_likelihoods += np.log(confusion + CONFUSION_SMOOTHING).T[labels]
    return log_likelihoods.argmax(1)


def resolve_teacher(corpus: Corpus, spec: Spec, n_runs: int) -> tuple[Initialization, Array | None]:
    """Resolve the initialization of a fit, and compute its teacher's tags.

    Args:
        corpus: The training corpus.
        spec: The fit's spec. Its `init`, if it is set, is the teacher.
        n_runs: The number of BMMM runs whose consensus is the teacher otherwise.

    Returns:
        The initialization, and a tag for each token, or None to train from scratch.
    """
    init = spec.init
    if init is not None and not isinstance(init, Model):
        reject_parameter("init", init, "a fitted model or its file when method='mposm'")
    if init is not None and spec.n_classes not in (None, init.n_classes):
        requirement = f"{init.n_classes}, the number of classes in init"
        reject_parameter("n_classes", spec.n_classes, requirement)
    initialization = resolve_initialization(corpus, spec)
    if init is not None:
        return initialization, init.label_tokens(corpus)
    if not n_runs:
        return initialization, None
    n_classes = initialization.n_classes
    seeds = range(spec.seed * n_runs, (spec.seed + 1) * n_runs)
    clusterings = [fit(corpus, n_classes, seed=seed, progress=False).labels for seed in seeds]
    word_labels = compute_consensus(clusterings, corpus.frequencies, n_classes)
    return initialization, word_labels[corpus.ids]
