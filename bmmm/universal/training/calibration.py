"""Temperature scaling of the encoder's probabilities, on held-out languages."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import brentq

from bmmm._util.arrays import Array, softmax
from bmmm.universal.training.examples import TrainingExample
from bmmm.universal.weights import EncoderWeights

MIN_INVERSE_TEMPERATURE = 0.2
MAX_INVERSE_TEMPERATURE = 5
PROBABILITY_FLOOR = 1e-6


def _compute_overconfidence(
    log_probabilities: Array, tag_counts: Array, inverse_temperature: float
) -> float:
    """Return the mean confidence minus the accuracy, over the tokens of one text."""
    predicted_tags = log_probabilities.argmax(axis=1)
    n_correct = np.take_along_axis(tag_counts, predicted_tags[:, None], 1).sum()
    confidences = softmax(inverse_temperature * log_probabilities).max(axis=1)
    return (confidences @ tag_counts.sum(axis=1) - n_correct) / tag_counts.sum()


def fit_inverse_temperature(
    validation_pairs: Sequence[tuple[EncoderWeights, TrainingExample]],
) -> float:
    """Return the inverse temperature at which the mean confidence equals the mean accuracy.

    Args:
        validation_pairs: Encoders, each with an example in a language that it was not trained on.

    Returns:
        The solution, or 1 if there are no pairs or there is no solution within the bounds.
    """
    if not validation_pairs:
        return 1.0
    predictions = []
    for weights, example in validation_pairs:
        probabilities = weights.predict(example.graph).probabilities
        predictions.append(
            (np.log(probabilities + PROBABILITY_FLOOR), example.tag_counts.toarray())
        )

    def compute_mean_error(inverse_temperature: float) -> float:
        errors = [
            _compute_overconfidence(log_probabilities, tag_counts, inverse_temperature)
            for log_probabilities, tag_counts in predictions
        ]
        return float(np.mean(errors))

    if (
        compute_mean_error(MIN_INVERSE_TEMPERATURE)
        < 0
        < compute_mean_error(MAX_INVERSE_TEMPERATURE)
    ):
        return brentq(compute_mean_error, MIN_INVERSE_TEMPERATURE, MAX_INVERSE_TEMPERATURE)
    return 1.0
