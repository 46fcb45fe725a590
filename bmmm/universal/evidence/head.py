"""The head: a small network that revises tag log probabilities by one kind of `Evidence`.

With the prior log probabilities p, the evidence's distributions D_k and its features x,

    h = relu([√exp(p), √D_k, x] · W_hidden + b_hidden)
    logits = p + h · W_output + Σ_j (h · W_gate)_j V_j,

where the vectors V_j are p, D_k and log D_k. A gate treats all tags alike, so what the head learns
about the reliability of evidence carries over to tags that are rare in its training languages.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bmmm._util.arrays import Array, log_softmax, normalize_rows
from bmmm._util.parallel import map_batches
from bmmm.text.upos import UPOS

type HeadParameters = Mapping[str, Any]  # NumPy arrays, or torch tensors in training.

BATCH_SIZE = 2_048
MIN_LOG_PROBABILITY = -12
DISTRIBUTION_SMOOTHING = 0.02
_PUNCT_ID = UPOS.index("PUNCT")


class Evidence(NamedTuple):
    """What a translation or a gloss indicates about each of n_rows words or tokens.

    Attributes:
        distributions: The UPOS probabilities of the translating words, of shape
            (n_rows, n_distributions, n_upos). A distribution is zero if it is unknown.
        features: The other inputs, of shape (n_rows, n_features).
    """

    distributions: Array
    features: Array


def compute_agreement(log_probabilities: Array, distributions: Array, counts: Array) -> float:
    """Return Cohen's kappa between the prior and the evidence, which is 0 for wrong evidence.

    Punctuation is excluded, because it aligns even with the translation of another text.

    Args:
        log_probabilities: The prior, of shape (n_rows, n_upos).
        distributions: The evidence's tag probabilities, of the same shape.
        counts: The number of tokens that each row stands for.
    """
    prior = np.exp(log_probabilities)
    weights = counts * distributions.any(axis=1) * (1 - prior[:, _PUNCT_ID])
    weights = normalize_rows(weights)
    observed = weights @ (prior * distributions).sum(axis=1)
    expected = (weights @ prior) @ (weights @ distributions)
    return float((observed - expected) / (1.001 - expected))


def compute_confidence(log_probabilities: Array, counts: Array) -> float:
    """Return the standardized mean confidence of a prior, whose rows stand for `counts` tokens.

    It is high for a text that the encoder finds easy, where evidence deserves less weight.
    """
    confidences = np.exp(log_probabilities.max(axis=1))
    is_word = log_probabilities.argmax(axis=1) != _PUNCT_ID
    return float(10 * (normalize_rows(counts * is_word) @ confidences - 0.65))


def build_head_inputs(log_probabilities: Array, evidence: Evidence) -> tuple[Array, Array]:
    """Return the hidden layer's inputs, and the vectors V of shape (n_rows, n_gates, n_upos)."""
    prior = log_probabilities.clip(MIN_LOG_PROBABILITY)[:, None]
    distributions = evidence.distributions
    roots = np.sqrt(np.hstack([np.exp(prior), distributions]))
    inputs = np.hstack([*roots.swapaxes(0, 1), evidence.features], dtype=np.float32)
    log_distributions = np.log1p(distributions / DISTRIBUTION_SMOOTHING)
    return inputs, np.hstack([prior, distributions, log_distributions], dtype=np.float32)


def run_head(parameters: HeadParameters, inputs: Any, vectors: Any) -> Any:
    """Return logits of shape (n_rows, n_upos), for the result of `build_head_inputs`."""
    hidden = (inputs @ parameters["hidden.weight"] + parameters["hidden.bias"]).clip(min=0)
    gates = hidden @ parameters["gate.weight"] + parameters["gate.bias"]
    gated_sum = (gates[:, :, None] * vectors).sum(1)
    return vectors[:, 0] + hidden @ parameters["output.weight"] + gated_sum


def apply_head(parameters: HeadParameters, log_probabilities: Array, evidence: Evidence) -> Array:
    """Return `log_probabilities`, of shape (n_rows, n_upos), revised by `evidence`."""

    def revise_batch(batch: slice) -> Array:
        batch_evidence = Evidence(evidence.distributions[batch], evidence.features[batch])
        inputs = build_head_inputs(log_probabilities[batch], batch_evidence)
        return log_softmax(run_head(parameters, *inputs))

    return np.concatenate(map_batches(revise_batch, len(log_probabilities), BATCH_SIZE))
