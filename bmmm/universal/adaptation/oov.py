"""A classifier for out-of-vocabulary (OOV) words, distilled from the encoder's predictions.

The encoder needs the graph of a whole text, so it cannot tag a new word in isolation. A softmax
regression on spelling and neighbours is fitted to its predictions for the text's rare words.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bmmm._util.arrays import Array, log_softmax
from bmmm._util.parallel import limit_blas_threads
from bmmm._util.sparse import Sparse
from bmmm.text.counts import Counts
from bmmm.text.upos import UPOS
from bmmm.universal.adaptation.hashed_features import BigramList, WordContexts
from bmmm.universal.adaptation.regression import FeatureGroup, LinearWeights, fit_softmax_regression

MAX_RARE_WORDS = 6_000
MAX_RARE_FREQUENCY = 5
MAX_STEPS = 25
MIN_WORDS_PER_FEATURE = 2
HASHED_FEATURE_SCALE = 0.45
DENSE_FEATURE_SCALE = 2.0
# The shapes that are features, and the tag that each implies even if no training word has it.
SHAPE_TAGS = frozendict(punctuation="PUNCT", symbol="SYM", number="NUM", capital=None)
SHAPE_PRIOR_LOGIT = 10.0
SHAPE_PRIOR_LOGITS = SHAPE_PRIOR_LOGIT * np.array(
    [[tag == implied for tag in UPOS] for implied in SHAPE_TAGS.values()], np.float32
)
# The mean tag probabilities on each side, an intercept, and the shapes.
N_DENSE_FEATURES = 2 * len(UPOS) + 1 + len(SHAPE_TAGS)


def _select_training_words(text: Counts, encoded_ids: Array) -> Array:
    """Return the frequent non-alphabetic words, then an evenly spaced sample of the rare words."""
    n_frequent = int(np.count_nonzero(text.frequencies[encoded_ids] > MAX_RARE_FREQUENCY))
    frequent_ids, rare_ids = np.split(encoded_ids, [min(n_frequent, len(encoded_ids) // 2)])
    # New numbers and punctuation resemble the frequent ones, which may be the only examples.
    nonalphabetic_ids = [
        word_id for word_id in frequent_ids.tolist() if not text.words[word_id][0].isalpha()
    ]
    stride = -(-len(rare_ids) // MAX_RARE_WORDS)
    return np.append(np.array(nonalphabetic_ids, int), rare_ids[::stride])


def _extract_dense_features(contexts: WordContexts, probabilities: Array) -> tuple[Array, Array]:
    """Return the dense features of the words of `contexts`, and their shapes' prior logits."""
    shape_flags = np.array([contexts.shapes[name] for name in SHAPE_TAGS]).T
    intercept = np.ones((len(shape_flags), 1), bool)
    neighbour_probabilities = contexts.compute_neighbour_means(probabilities)
    features = np.concatenate([neighbour_probabilities, intercept, shape_flags], axis=1)
    return DENSE_FEATURE_SCALE * features, shape_flags @ SHAPE_PRIOR_LOGITS


@dataclass(frozen=True)
class OovClassifier:
    """Predicts a word's UPOS tag from its spelling, its neighbours and their probabilities."""

    weights: LinearWeights

    @classmethod
    def fit(
        cls, text: Counts, encoded_ids: Array, word_hashes: Array, probabilities: Array
    ) -> Self:
        """Fit the classifier to the encoder's predictions.

        Args:
            text: The normalized training text.
            encoded_ids: The words that have predictions, most frequent first.
            word_hashes: The result of `hash_vocabulary(text.words)`.
            probabilities: UPOS probabilities for each word of `text` and the sentence boundary, or
                zeros if it has none.
        """
        word_ids = _select_training_words(text, encoded_ids)
        contexts = WordContexts(BigramList.from_counts(text), word_ids)
        hashed_features = contexts.extract_hashed_features(word_hashes)
        dense_features, prior_logits = _extract_dense_features(contexts, probabilities)
        features = FeatureGroup(
            dense_features, HASHED_FEATURE_SCALE * hashed_features, min_rows=MIN_WORDS_PER_FEATURE
        )
        with limit_blas_threads():
            (weights,) = fit_softmax_regression(
                [features], prior_logits, probabilities[word_ids], MAX_STEPS
            )
        return cls(weights)

    def predict_log_probabilities(
        self, contexts: WordContexts, hashed_features: Sparse, probabilities: Array
    ) -> Array:
        """Return UPOS log probabilities, with shape (len(contexts.words), n_upos).

        Args:
            contexts: The words to classify.
            hashed_features: The result of `contexts.extract_hashed_features`.
            probabilities: As for `fit`, for the text of `contexts`.
        """
        dense_features, logits = _extract_dense_features(contexts, probabilities)
        logits += dense_features @ self.weights.dense
        hashed_logits = self.weights.score_hashed_features(hashed_features)
        return log_softmax(logits + HASHED_FEATURE_SCALE * hashed_logits)

    def to_state(self) -> dict[str, Any]:
        """Return the arrays to save."""
        return self.weights.to_state()

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Restore the result of `to_state`."""
        return cls(LinearWeights.from_state(state, N_DENSE_FEATURES, len(UPOS)))
