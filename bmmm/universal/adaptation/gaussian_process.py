"""Gaussian process classification of words, with the encoder's log probabilities as the mean.

A word's logit for a tag is the encoder's, plus a function with the prior covariance

    k(i, j) = a · e_ij + b · c_ij + d · e_ij · c_ij + hashed_features_i · hashed_features_j,

where e_ij = exp(γ (cos(embedding_i, embedding_j) - 1)), c_ij is the same for the context
embeddings, a, b and d are the variances below, and γ is `KERNEL_CONCENTRATION`. The first three
terms get finite features by the Nyström method, with the training words as landmarks. A training
word that the encoder predicts correctly and confidently has almost no effect.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.parallel import map_batches
from bmmm.universal.adaptation.hashed_features import WordRepresentations
from bmmm.universal.adaptation.regression import (
    FeatureGroup,
    LinearWeights,
    fit_softmax_regression,
    mix_hashes,
)

EMBEDDING_VARIANCE = 24.0
CONTEXT_VARIANCE = 10.0
INTERACTION_VARIANCE = 12.0
KERNEL_CONCENTRATION = 3.0
MIN_KERNEL_EIGENVALUE = 0.1
MAX_LANDMARKS = 400
LANDMARK_SALT = 300
BATCH_SIZE = 1_024


def evaluate_kernel(vectors: Array, landmark_vectors: Array) -> Array:
    """Return the kernel between each of the unit `vectors` and each of `landmark_vectors`."""
    exponents = vectors @ (KERNEL_CONCENTRATION * landmark_vectors.T)
    exponents -= KERNEL_CONCENTRATION
    return np.exp(exponents, out=exponents)


def compute_prior_logits(words: WordRepresentations, tag_mapping: Array) -> Array:
    """Return the prior mean: the log UPOS probabilities of `words` after `tag_mapping`."""
    return np.log(words.probabilities @ tag_mapping + 1e-4)


@dataclass(frozen=True)
class Landmarks:
    """The words on which the Nyström approximation is based, as in `WordRepresentations`."""

    embeddings: Array
    context_embeddings: Array

    @classmethod
    def from_words(cls, words: WordRepresentations) -> Self:
        """Select up to `MAX_LANDMARKS` of `words` by hash, so a new word replaces at most one."""
        priorities = mix_hashes(words.hashes, LANDMARK_SALT)
        rows = np.sort(np.argsort(priorities, kind="stable")[:MAX_LANDMARKS])
        return cls(words.embeddings[rows], words.context_embeddings[rows])

    def __len__(self) -> int:
        return len(self.embeddings)

    def compute_covariances(self, embeddings: Array, context_embeddings: Array) -> Array:
        """Return the kernel between words and the landmarks, with shape (n_words, n_landmarks)."""
        word_kernel = evaluate_kernel(embeddings, self.embeddings)
        context_kernel = evaluate_kernel(context_embeddings, self.context_embeddings)
        covariances = INTERACTION_VARIANCE * context_kernel
        covariances += EMBEDDING_VARIANCE
        covariances *= word_kernel
        context_kernel *= CONTEXT_VARIANCE
        covariances += context_kernel
        return covariances

    @cached_property
    def whitening_matrix(self) -> Array:
        """An inverse square root of the landmarks' covariance matrix."""
        covariances = self.compute_covariances(self.embeddings, self.context_embeddings)
        eigenvalues, eigenvectors = np.linalg.eigh(covariances)
        return eigenvectors / np.sqrt(eigenvalues.clip(MIN_KERNEL_EIGENVALUE))

    def compute_features(self, words: WordRepresentations) -> Array:
        """Return the Nyström features of `words`, whose inner products approximate the kernel."""
        covariances = self.compute_covariances(words.embeddings, words.context_embeddings)
        return covariances @ self.whitening_matrix


@dataclass(frozen=True)
class GaussianProcess:
    """The maximum a posteriori function.

    Attributes:
        tag_mapping: P(tag | UPOS tag), of shape (n_upos, n_tags). A residual's has no rows.
        landmarks: The Nyström landmarks.
        weights: The dense weights multiply the covariances with the landmarks.
    """

    tag_mapping: Array
    landmarks: Landmarks
    weights: LinearWeights

    @classmethod
    def fit(
        cls,
        words: WordRepresentations,
        targets: Array,
        tag_mapping: Array,
        offsets: Array | None = None,
    ) -> Self:
        """Fit the function that is added to the prior logits `offsets`.

        Args:
            words: The training words.
            targets: Their fractional tag counts, of shape (len(words), n_tags).
            tag_mapping: The attribute of that name.
            offsets: An array of the same shape as `targets`, by default the prior mean.
        """
        if offsets is None:
            offsets = compute_prior_logits(words, tag_mapping)
        landmarks = Landmarks.from_words(words)
        features = FeatureGroup(landmarks.compute_features(words), words.hashed_features)
        (weights,) = fit_softmax_regression([features], offsets, targets)
        return cls.from_regression(tag_mapping, landmarks, weights)

    @classmethod
    def from_regression(
        cls, tag_mapping: Array, landmarks: Landmarks, weights: LinearWeights
    ) -> Self:
        """Convert regression `weights` whose dense rows are for the Nyström features."""
        dense_weights = landmarks.whitening_matrix @ weights.dense
        return cls(tag_mapping, landmarks, replace(weights, dense=dense_weights))

    def predict_logits(self, words: WordRepresentations) -> Array:
        """Return unnormalized log probabilities, with shape (len(words), n_tags)."""
        return compute_prior_logits(words, self.tag_mapping) + self.predict_residuals(words)

    def predict_residuals(self, words: WordRepresentations) -> Array:
        """Return the logits less their prior mean, with shape (len(words), n_tags)."""
        logits = self.weights.score_hashed_features(words.hashed_features)

        def add_dense_terms(batch: slice) -> None:
            covariances = self.landmarks.compute_covariances(
                words.embeddings[batch], words.context_embeddings[batch]
            )
            logits[batch] += covariances @ self.weights.dense

        map_batches(add_dense_terms, len(words), BATCH_SIZE)
        return logits

    def to_state(self) -> dict[str, Any]:
        """Return the arrays to save, under the keys of the model file format."""
        return {
            "tag_mapping": self.tag_mapping,
            "embeddings": self.landmarks.embeddings,
            "context_embeddings": self.landmarks.context_embeddings,
            "weights": self.weights.to_state(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], n_tags: int, embedding_size: int) -> Self:
        """Restore the result of `to_state`, or raise `ValueError` if it has other dimensions."""
        embeddings = state["embeddings"].reshape(-1, embedding_size)
        context_embeddings = state["context_embeddings"].reshape(
            len(embeddings), 2 * embedding_size
        )
        return cls(
            state["tag_mapping"].reshape(-1, n_tags),
            Landmarks(embeddings, context_embeddings),
            LinearWeights.from_state(state["weights"], len(embeddings), n_tags),
        )
