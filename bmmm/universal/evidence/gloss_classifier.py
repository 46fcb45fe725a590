"""Tag probabilities for a token, given its word and its own gloss."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bmmm._util.arrays import Array
from bmmm.text.upos import UPOS
from bmmm.universal.evidence.glosses import GlossedTokens, GlossParser
from bmmm.universal.evidence.head import Evidence, apply_head, compute_agreement, compute_confidence

MAX_AGREEMENT = 0.3
MAX_CONSISTENCY = 0.7
# Both statistics are shrunk upwards, with this weight in (word, gloss) pairs.
PRIOR_PAIR_COUNT = 20
# Glosses are rejected below these fractions of the maximum. Real glosses seldom fall below half.
MIN_RELATIVE_AGREEMENT = 0.15
MIN_RELATIVE_CONSISTENCY = 0.6


def compute_text_features(
    glossed: GlossedTokens, evidence: Evidence, priors: Array, linked_fraction: float
) -> Array:
    """Return the inputs from which the head infers how reliable a text's glosses are.

    Args:
        glossed: The text's glossed tokens.
        evidence: The evidence for each of their (word, gloss) pairs.
        priors: The log probabilities of each word of the text, before the glosses.
        linked_fraction: The fraction of tokens that a translation links. The priors include that
            evidence, which the glosses partly repeat.
    """
    counts = glossed.counts
    distributions = evidence.distributions[:, 0]
    agreement = compute_agreement(priors[glossed.word_ids], distributions, np.sqrt(counts))
    # The fraction of the repeated tokens of a word that also repeat one of its glosses.
    n_repeated_words = counts.sum() - len(np.unique(glossed.word_ids))
    n_repeated_pairs = counts.sum() - len(counts)
    consistency = (n_repeated_pairs + PRIOR_PAIR_COUNT) / (n_repeated_words + PRIOR_PAIR_COUNT)
    n_tagged = distributions.any(axis=1).sum()
    agreement += (MAX_AGREEMENT - agreement) * PRIOR_PAIR_COUNT / (n_tagged + PRIOR_PAIR_COUNT)
    features = [agreement / MAX_AGREEMENT, consistency / MAX_CONSISTENCY, n_tagged, linked_fraction]
    confidence = compute_confidence(priors[glossed.word_ids], counts)
    return np.array([*np.array(features).clip(0, 1), confidence], np.float32)


def is_glossing_reliable(text_features: Array) -> bool:
    """Return whether the result of `compute_text_features` is better than for shuffled glosses."""
    agreement, consistency, has_tags, *_ = text_features
    if has_tags:
        return bool(agreement > MIN_RELATIVE_AGREEMENT)
    return bool(consistency > MIN_RELATIVE_CONSISTENCY)


def append_shared_features(
    evidence: Evidence, word_counts: Array, text_features: Array
) -> Evidence:
    """Add the count of each row's word, and the result of `compute_text_features`."""
    repeated = np.tile(text_features, (len(word_counts), 1))
    features = np.column_stack([evidence.features, np.log(word_counts) / 2, repeated])
    return Evidence(evidence.distributions, features)


@dataclass(frozen=True)
class GlossClassifier:
    """A copy of the gloss head and its inputs, with which a saved model reads new glosses.

    Attributes:
        parser: The lexicon and the abbreviations.
        parameters: The head's parameters.
        text_features: The result of `compute_text_features` for the training text.
        priors: Each normalized word's log probabilities before the glosses, in float16.
    """

    parser: GlossParser
    parameters: dict[str, Array]
    text_features: Array
    priors: Array

    def predict_log_probabilities(
        self, evidence: Evidence, priors: Array, word_counts: Array
    ) -> Array:
        """Return UPOS log probabilities for each row of the `parser`'s `evidence`.

        `priors` and `word_counts` are those of each row's word.
        """
        evidence = append_shared_features(evidence, word_counts, self.text_features)
        return apply_head(self.parameters, priors.astype(np.float32), evidence)

    def to_state(self) -> dict[str, Any]:
        """Return the values to save, under the keys of the model file format."""
        return {
            "parser": self.parser.to_state(),
            "parameters": self.parameters,
            "text_features": self.text_features,
            "priors": self.priors,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], n_words: int) -> Self:
        """Restore the result of `to_state`, for a table of `n_words` normalized words."""
        classifier = cls(
            GlossParser.from_state(state["parser"]),
            state["parameters"],
            state["text_features"],
            state["priors"].reshape(n_words, len(UPOS)),
        )
        # This raises an error at load time if the parameters have the wrong shapes.
        evidence = classifier.parser.compute_evidence(["a"])
        classifier.predict_log_probabilities(evidence, classifier.priors[:1], np.ones(1))
        return classifier
