"""Tag probabilities for tokens, from their words and their context.

A word with several allowed tags is disambiguated by the training text's tag bigrams: an adjacent
token with the tag probabilities q adds Σ_s q(s) log[P(t | s) / P(t)] to the logit of tag t.
Labeled tokens also fit a softmax regression on the word, its neighbours' probabilities, and
conjunctions of nearby words and most probable tags.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from bmmm._util.arrays import Array, softmax
from bmmm._util.parallel import map_batches
from bmmm._util.sparse import Sparse, build_csr
from bmmm.models.base import Tagger
from bmmm.models.word_classes import WordClasses
from bmmm.text.corpus import Corpus
from bmmm.universal.adaptation.examples import AdaptationExamples
from bmmm.universal.adaptation.gaussian_process import (
    GaussianProcess,
    Landmarks,
    compute_prior_logits,
)
from bmmm.universal.adaptation.gloss_features import GlossDeviations
from bmmm.universal.adaptation.gloss_offsets import compute_gloss_offsets
from bmmm.universal.adaptation.label_weights import WeightedTokens
from bmmm.universal.adaptation.local_offsets import LocalOffsets, pad_normalized_ids
from bmmm.universal.adaptation.regression import (
    N_HASHED_COLUMNS,
    FeatureGroup,
    LinearWeights,
    fit_softmax_regression,
)
from bmmm.universal.adaptation.tag_bigrams import append_boundary, compute_bigram_ratios
from bmmm.universal.adaptation.token_windows import (
    NEIGHBOUR_SCALES,
    ContextScorer,
    TokenWindows,
)
from bmmm.universal.adaptation.word_classifier import WordClassifier
from bmmm.universal.annotation.constraints import mask_disallowed_tags
from bmmm.universal.annotation.log import AnnotationLog

# A finite logit for disallowed tags, so that a token's label can override its word's answer.
MIN_LOGIT = -99
BATCH_SIZE = 1 << 13
# From this vocabulary size, computing the words' logits dominates tagging, so they are saved.
MIN_WORDS_FOR_SAVED_LOGITS = 30_000
# The probability that a token which the user left unlabeled beside a correction was checked.
UNLABELED_TOKEN_WEIGHT = 0.5
MAX_EXPECTED_ACCURACY = 0.97
# With more labels than this, a conjunction that occurs once gets no weights. Most occur once.
MAX_LABELS_FOR_SINGLETONS = 10_000


def _prepend_empty_rows(features: Sparse, n_rows: int) -> Sparse:
    row_offsets = np.pad(features.indptr, (n_rows, 0))
    return build_csr(features.data, features.indices, row_offsets, N_HASHED_COLUMNS)


def _add_gloss_deviations(
    word_group: FeatureGroup, word_indices: Array, deviations: GlossDeviations
) -> FeatureGroup:
    """Replace each labeled word's row with one for each of its glosses.

    Args:
        word_group: The features of the answered words, then of the labeled words.
        word_indices: The row of each answered word, then of each labeled token.
        deviations: Those of the labeled tokens.
    """
    n_answered = len(word_indices) - len(deviations.pair_indices)
    answer_rows = np.arange(n_answered)
    rows = np.append(answer_rows, word_indices[n_answered + deviations.first_indices])
    return FeatureGroup(
        word_group.dense[rows],
        word_group.hashed[rows] + _prepend_empty_rows(deviations.features, n_answered),
        np.append(answer_rows, n_answered + deviations.pair_indices),
    )


def _fit_regression(
    windows: TokenWindows,
    token_indices: Array,
    examples: AdaptationExamples,
    offsets: Array,
    tag_counts: Array,
    tag_mapping: Array,
) -> tuple[GaussianProcess, LinearWeights]:
    """Fit the word and context terms jointly.

    Args:
        windows: The labeled sentences.
        token_indices: The tokens of those sentences that are examples.
        examples: Any answered words, whose context features are zero, then those tokens.
        offsets: The logits of `examples` at zero weights.
        tag_counts: Their weighted targets.
        tag_mapping: The attribute of the resulting Gaussian process.
    """
    n_answered = len(examples) - len(token_indices)
    dense_context = np.pad(windows.extract_dense_features(token_indices), ((n_answered, 0), (0, 0)))
    hashed_context = _prepend_empty_rows(windows.extract_hashed_features(token_indices), n_answered)
    min_rows = 2 if len(token_indices) > MAX_LABELS_FOR_SINGLETONS else 1
    words = examples.words
    landmarks = Landmarks.from_words(words)
    word_group = FeatureGroup(
        landmarks.compute_features(words), words.hashed_features, examples.word_indices
    )
    if deviations := windows.compute_gloss_deviations(token_indices):
        word_group = _add_gloss_deviations(word_group, examples.word_indices, deviations)
    groups = [word_group, FeatureGroup(dense_context, hashed_context, min_rows=min_rows)]
    word_weights, context_weights = fit_softmax_regression(groups, offsets, tag_counts)
    return GaussianProcess.from_regression(tag_mapping, landmarks, word_weights), context_weights


@dataclass(frozen=True)
class TokenClassifier(Tagger):
    """Predicts each token's tag in context.

    Attributes:
        word_classifier: The source of each word's context-free probabilities.
        gaussian_process: The regression's term for a token's own word. It is None if no token is
            labeled.
        context_weights: The regression's weights for the context, or None in the same case.
        residual_weights: Further weights for the context, from the corrections, or None.
        label_digest: The digest of the sampled labels, if the regression was fitted to them alone.
        local_offsets: The effect of the pending labels, which the regressions ignore, or None.
    """

    word_classifier: WordClassifier
    gaussian_process: GaussianProcess | None = None
    context_weights: LinearWeights | None = None
    residual_weights: LinearWeights | None = None
    label_digest: str | None = None
    local_offsets: LocalOffsets | None = None

    @classmethod
    def fit(
        cls, word_classifier: WordClassifier, examples: AdaptationExamples, labels: WeightedTokens
    ) -> Self:
        """Fit the word and context terms jointly.

        Args:
            word_classifier: The result of `WordClassifier.fit` on `examples`.
            examples: Any answered words, then the tokens of `labels`.
            labels: The labeled tokens.
        """
        if not labels or word_classifier.gaussian_process is None:
            return cls(word_classifier)
        tag_mapping = word_classifier.gaussian_process.tag_mapping
        corpus = word_classifier.constraints.labeled_sentences.corpus
        terms = _fit_regression(
            TokenWindows(word_classifier, corpus, labels.lookup),
            labels.token_indices,
            examples,
            compute_prior_logits(examples.words, tag_mapping)[examples.word_indices],
            examples.compute_tag_counts(tag_mapping),
            tag_mapping,
        )
        return cls(word_classifier, *terms)

    def fit_residual(self, examples: AdaptationExamples, tokens: WeightedTokens) -> Self:
        """Return this classifier, which has no residual yet, with one that is fitted to `examples`.

        The target of a token without a mask is its current prediction, which resists a correction's
        generalization to tokens that the user saw and left alone.

        Args:
            examples: Any answered words, then `tokens`.
            tokens: The corrections, and the other tokens of their sentences.
        """
        word_classifier = self.word_classifier
        offsets = word_classifier.predict_word_logits(examples.words)[examples.word_indices]
        tag_counts = examples.weights[:, None] * examples.targets
        no_mapping = np.zeros((0, offsets.shape[1]), np.float32)
        if not tokens:
            process = GaussianProcess.fit(examples.words, tag_counts, no_mapping, offsets)
            return replace(self, word_classifier=replace(word_classifier, residual_process=process))

        corpus = word_classifier.constraints.labeled_sentences.corpus
        windows = TokenWindows(word_classifier, corpus, tokens.lookup)
        word_logits = self._joint_word_classifier.predict_unconstrained_logits(tokens.lookup)
        token_logits = word_logits[corpus.ids[tokens.token_indices]]
        ContextScorer(windows, self._context_terms).add_logits(token_logits, tokens.token_indices)
        if deviations := windows.compute_gloss_deviations(tokens.token_indices):
            token_logits += self._score_glosses(deviations)[deviations.pair_indices]
        offsets[-len(tokens) :] = token_logits

        is_unlabeled = ~tag_counts.any(axis=1)
        predictions = softmax(offsets[is_unlabeled])
        # The user passes over this many correct tokens for each one that she corrects.
        accuracy = min(softmax(token_logits).max(axis=1).mean(), MAX_EXPECTED_ACCURACY)
        scale = UNLABELED_TOKEN_WEIGHT * accuracy / (1 - accuracy)
        tag_counts[is_unlabeled] = scale * examples.weights[is_unlabeled, None] * predictions
        process, residual_weights = _fit_regression(
            windows, tokens.token_indices, examples, offsets, tag_counts, no_mapping
        )
        word_classifier = replace(word_classifier, residual_process=process)
        return replace(self, word_classifier=word_classifier, residual_weights=residual_weights)

    def fit_local_offsets(self, log: AnnotationLog) -> Self:
        """Return this classifier with new `local_offsets`, for the pending labels of `log`."""
        table = self.word_classifier.word_table
        predict = partial(self._predict_tokens, convert_logits=softmax, applies_labels=False)
        return replace(
            self, local_offsets=LocalOffsets.fit(table, log, predict, self.local_offsets)
        )

    @property
    def _context_terms(self) -> list[LinearWeights]:
        terms = (self.context_weights, self.residual_weights)
        return [weights for weights in terms if weights is not None]

    @cached_property
    def _tag_bigram_pmi(self) -> dict[int, Array]:
        """The pointwise mutual information between the tags at offsets -1 or 1 and at offset 0.

        Each array has shape (n_tags + 1, n_tags), and its last row is for the sentence boundary.
        """
        probabilities = append_boundary(self.word_classifier.probabilities)
        word_bigrams = self.word_classifier.word_table.counts.bigrams
        ratios = compute_bigram_ratios(word_bigrams, probabilities)
        return {offset: np.log(values).astype(np.float32) for offset, values in ratios.items()}

    @cached_property
    def _joint_word_classifier(self) -> WordClassifier:
        """The word classifier with the weights that were fitted jointly with the context's."""
        if self.gaussian_process is None:
            return self.word_classifier
        return replace(self.word_classifier, gaussian_process=self.gaussian_process)

    def _score_glosses(self, deviations: GlossDeviations) -> Array:
        """Return the logits that each row of `deviations.features` adds to its word's."""
        classifier = self._joint_word_classifier
        n_tags = len(classifier.constraints.tag_set.names)
        logits = np.zeros((len(deviations.first_indices), n_tags), np.float32)
        for process in filter(None, (classifier.gaussian_process, classifier.residual_process)):
            logits += process.weights.score_hashed_features(deviations.features)
        return logits

    def _predict_tokens(
        self, corpus: Corpus, convert_logits: Callable[[Array], Array], applies_labels: bool = True
    ) -> Array:
        """Apply `convert_logits` to the logits of each batch of tokens, and concatenate.

        Without `applies_labels`, token labels have no effect other than through the regressions.
        """
        constraints = self.word_classifier.constraints
        lookup = constraints.word_table.look_up_text(corpus)
        windows = TokenWindows(self.word_classifier, corpus, lookup)
        word_logits = windows.word_logits
        if self.gaussian_process is not None:
            word_logits = self._joint_word_classifier.predict_logits(corpus, lookup)
        context_scorer = ContextScorer(windows, self._context_terms)
        is_ambiguous = constraints.compute_word_masks(corpus, lookup).sum(axis=1) > 1
        deviations = windows.compute_gloss_deviations(None)
        gloss_logits = self._score_glosses(deviations) if deviations else np.zeros(0)
        gloss_offsets = compute_gloss_offsets(self.word_classifier, corpus, lookup)
        labeled_indices, token_masks = constraints.find_labeled_tokens(corpus)
        normalized_ids = pad_normalized_ids(constraints.word_table, lookup)

        def predict_batch(batch: slice) -> Array:
            logits = word_logits.take(corpus.ids[batch], axis=0)
            context_scorer.add_logits(logits, batch)
            if deviations:
                logits += gloss_logits.take(deviations.pair_indices[batch], axis=0)
            if gloss_offsets:
                offsets, offset_rows = gloss_offsets
                logits += offsets[offset_rows[batch]]

            ambiguous_rows = np.flatnonzero(is_ambiguous[corpus.ids[batch]])
            if len(ambiguous_rows):
                for offset, pmi in self._tag_bigram_pmi.items():
                    neighbour_ids = windows.word_ids[offset][batch.start + ambiguous_rows]
                    logits[ambiguous_rows] += windows.probabilities[neighbour_ids] @ pmi

            if not applies_labels:
                return convert_logits(logits)
            if self.local_offsets:
                ids = {key: normalized_ids[windows.word_ids[key][batch]] for key in (-1, 0, 1)}
                self.local_offsets.add_logits(logits, constraints.word_table, ids)
            batch_labels = slice(*np.searchsorted(labeled_indices, [batch.start, batch.stop]))
            labeled_rows = labeled_indices[batch_labels] - batch.start
            logits[labeled_rows] = mask_disallowed_tags(
                logits[labeled_rows].clip(MIN_LOGIT), token_masks[batch_labels]
            )
            return convert_logits(logits)

        return np.concatenate(map_batches(predict_batch, len(corpus.ids), BATCH_SIZE))

    def predict_probabilities(self, word_classes: WordClasses, corpus: Corpus) -> Array:
        """Return the tag probabilities of the tokens of `corpus`, with shape (n_tokens, n_tags)."""
        return self._predict_tokens(corpus, lambda logits: softmax(logits.astype(float)))

    def predict_labels(self, word_classes: WordClasses, corpus: Corpus) -> Array:
        """Return the index of the most probable tag of each token of `corpus`."""
        return self._predict_tokens(corpus, lambda logits: logits.argmax(axis=1))

    def _list_saved_logits(self) -> list[Array] | None:
        n_words = self.word_classifier.word_table.n_words
        if self.gaussian_process is None or n_words < MIN_WORDS_FOR_SAVED_LOGITS:
            return None
        return [self.word_classifier.table_logits, self._joint_word_classifier.table_logits]

    def to_state(self) -> dict[str, Any]:
        """Return the values to save, which include the word classifier's residual."""
        residual_process = self.word_classifier.residual_process
        return {
            "gaussian_process": self.gaussian_process and self.gaussian_process.to_state(),
            "context_weights": self.context_weights and self.context_weights.to_state(),
            "residual_process": residual_process and residual_process.to_state(),
            "residual_weights": self.residual_weights and self.residual_weights.to_state(),
            "label_digest": self.label_digest,
            "local_offsets": self.local_offsets and self.local_offsets.to_state(),
            "word_logits": self._list_saved_logits(),
        }

    @classmethod
    def from_state(cls, word_classifier: WordClassifier, state: dict[str, Any]) -> Self:
        """Restore the result of `to_state`, on top of a `word_classifier` that has no residual."""
        n_tags = len(word_classifier.constraints.tag_set.names)
        embedding_size = word_classifier.word_table.embeddings.shape[1]
        n_dense_features = len(NEIGHBOUR_SCALES) * (n_tags + 1)
        gaussian_process, residual_process = (
            state[key] and GaussianProcess.from_state(state[key], n_tags, embedding_size)
            for key in ("gaussian_process", "residual_process")
        )
        context_weights, residual_weights = (
            state[key] and LinearWeights.from_state(state[key], n_dense_features, n_tags)
            for key in ("context_weights", "residual_weights")
        )
        offsets = state.get("local_offsets")
        classifier = cls(
            replace(word_classifier, residual_process=residual_process),
            gaussian_process,
            context_weights,
            residual_weights,
            state["label_digest"],
            LocalOffsets.from_state(offsets, n_tags) if offsets else None,
        )
        # This is a cache, so a file need not have it.
        if (saved_logits := state.get("word_logits")) is not None:
            word_logits, joint_logits = saved_logits
            classifier.word_classifier.restore_table_logits(word_logits)
            classifier._joint_word_classifier.restore_table_logits(joint_logits)
        return classifier
