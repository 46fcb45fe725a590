"""Revise the encoder's predictions by all the evidence that a text has.

Shared words come first, then translations, then glosses. That chain runs twice: its first results
are pseudo-labels that improve the priors of the second.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bmmm._util.arrays import Array, log_softmax, softmax
from bmmm._util.sparse import encode_one_hot
from bmmm.text.upos import UPOS
from bmmm.universal.evidence.gloss_classifier import (
    GlossClassifier,
    compute_text_features,
    is_glossing_reliable,
)
from bmmm.universal.evidence.glosses import GlossedTokens, GlossParser
from bmmm.universal.evidence.head import Evidence, apply_head
from bmmm.universal.evidence.links import WordLinks
from bmmm.universal.evidence.propagation import propagate_pseudo_labels
from bmmm.universal.evidence.related_languages import TreebankLexicons, compute_familiarity
from bmmm.universal.evidence.weights import load_shipped_heads
from bmmm.universal.word_table import WordTable

# The strength, for `propagate_pseudo_labels`, of a gloss or of a link from every token.
FULL_STRENGTH = 4


@dataclass(frozen=True)
class TextEvidence:
    """The translations and glosses of a text.

    Attributes:
        table: The encoder's predictions.
        translations: The links to each translation, with the user's weight for it.
        glossed: The glossed tokens, by normalized word.
        lexicons: The frequent words of the training languages.
    """

    table: WordTable
    translations: Sequence[tuple[WordLinks, float]]
    glossed: GlossedTokens
    lexicons: TreebankLexicons

    @cached_property
    def shared_evidence(self) -> Array:
        """Each word's log likelihood ratios from `lexicons`. They are 0 for an unencoded word."""
        table = self.table
        encoded_ids = table.encoded_ids
        evidence = np.zeros(table.log_probabilities.shape, np.float32)
        evidence[encoded_ids] = self.lexicons.compute_evidence(
            [table.normalized_counts.words[word_id] for word_id in encoded_ids.tolist()],
            table.normalized_counts.frequencies[encoded_ids],
            np.exp(table.log_probabilities[encoded_ids], dtype=np.float32),
        )
        return evidence

    @cached_property
    def _parser(self) -> GlossParser:
        lexicons = list(load_shipped_heads().lexicons.values())
        return GlossParser.from_glosses(self.glossed.glosses, self.glossed.counts, lexicons)

    @cached_property
    def _gloss_evidence(self) -> Evidence:
        return self._parser.compute_evidence(self.glossed.glosses)

    @cached_property
    def _link_evidence(self) -> list[Evidence]:
        """The evidence of each translation, whose text statistics precede all pseudo-labels."""
        priors = log_softmax(self.table.log_probabilities + self.shared_evidence)
        return [links.compute_evidence(priors[links.word_ids]) for links, _ in self.translations]

    def compute_link_strengths(self) -> Array:
        """Return the strength of each word's evidence from the translations."""
        strengths = np.zeros(self.table.n_words)
        for links, weight in self.translations:
            strengths += weight * links.link_counts.sum(axis=1) / (1 + links.paired_counts)
        return FULL_STRENGTH * strengths

    def _apply_translations(self, priors: Array) -> Array:
        if not self.translations:
            return log_softmax(priors)
        logits = priors.copy()
        for (links, weight), evidence in zip(self.translations, self._link_evidence, strict=True):
            linked_priors = priors[links.word_ids]
            revised = apply_head(load_shipped_heads().link_head, linked_priors, evidence)
            # Translations are correlated, so their sum is discounted.
            scale = weight / len(self.translations) ** 0.5
            logits[links.word_ids] += scale * (revised - linked_priors)
        # The head expects the errors of a new language. In a training language, the prior also has
        # its treebank's conventions, so it keeps a mixture weight that equals its confidence.
        frequencies = self.table.normalized_counts.frequencies
        probabilities = np.exp(priors)
        prior_weights = probabilities.max(axis=1, keepdims=True)
        prior_weights *= compute_familiarity(self.shared_evidence, frequencies)
        mixture = prior_weights * probabilities + (1 - prior_weights) * softmax(logits)
        return log_softmax(np.log(mixture + 1e-9))

    def revise_predictions(self, priors: Array) -> tuple[Array, GlossClassifier | None]:
        """Return each word's revised log probabilities, and a classifier if glosses are used.

        A glossed word's probabilities are the mean over its glossed tokens.
        """
        log_probabilities = self._apply_translations(priors)
        glossed = self.glossed
        if not glossed.glosses:
            return log_probabilities, None
        evidence = self._gloss_evidence
        linked_fraction = max((links.linked_fraction for links, _ in self.translations), default=0)
        text_features = compute_text_features(glossed, evidence, log_probabilities, linked_fraction)
        if not is_glossing_reliable(text_features):
            return log_probabilities, None
        classifier = GlossClassifier(
            self._parser,
            load_shipped_heads().gloss_head,
            text_features,
            log_probabilities.astype(np.float16),
        )
        word_counts = self.table.normalized_counts.frequencies[glossed.word_ids]
        pair_log_probabilities = classifier.predict_log_probabilities(
            evidence, classifier.priors[glossed.word_ids], word_counts
        )
        word_ids, word_rows = np.unique(glossed.word_ids, return_inverse=True)
        pair_tag_counts = glossed.counts[:, None] * np.exp(pair_log_probabilities)
        tag_counts = encode_one_hot(word_rows, len(word_ids)).T @ pair_tag_counts
        log_probabilities[word_ids] = log_softmax(np.log(tag_counts + 1e-9))
        return log_probabilities, classifier


def apply_evidence(text_evidence: TextEvidence) -> WordTable:
    """Return a table with revised log probabilities, which also cover the unencoded words."""
    table = text_evidence.table
    encoded_ids = table.encoded_ids
    logits = table.log_probabilities[encoded_ids].astype(np.float32)
    shared_evidence = text_evidence.shared_evidence[encoded_ids]

    priors = np.full(table.log_probabilities.shape, -np.log(len(UPOS)), np.float32)
    priors[encoded_ids] = log_softmax(logits + shared_evidence)
    log_probabilities, classifier = text_evidence.revise_predictions(priors)
    is_glossed = np.isin(encoded_ids, text_evidence.glossed.word_ids) & (classifier is not None)
    strengths = np.ptp(shared_evidence, axis=1) + FULL_STRENGTH * is_glossed
    strengths += text_evidence.compute_link_strengths()[encoded_ids]
    targets = np.exp(log_probabilities[encoded_ids])
    logits[~is_glossed] = propagate_pseudo_labels(table, targets, strengths)[~is_glossed]
    priors[encoded_ids] = log_softmax(logits + shared_evidence)
    log_probabilities, classifier = text_evidence.revise_predictions(priors)
    table = replace(table, log_probabilities=log_probabilities.astype(np.float16))

    if len(unencoded_ids := table.unencoded_ids):
        priors[unencoded_ids] = table.predict_unencoded_words()
        log_probabilities, classifier = text_evidence.revise_predictions(priors)
        # The OOV classifier reads only the encoded rows, so the others can be filled in place.
        table.log_probabilities[unencoded_ids] = log_probabilities[unencoded_ids]
        table = replace(table, fitted_oov_classifier=table.oov_classifier)
    return replace(table, gloss_classifier=classifier)
