"""The encoder's predictions for a text's vocabulary, and their extension to other words.

A `word_id` indexes the words of a text as they were written. A `normalized_id` indexes the table's
normalized words, and in a `WordLookup` it continues past them to the out-of-vocabulary (OOV) words.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from bmmm._util.arrays import Array, scale_to_unit_length
from bmmm.models.word_classes import check_ids
from bmmm.text.counts import Counts, factorize
from bmmm.text.normalization import Normalizer
from bmmm.text.upos import UPOS
from bmmm.universal.adaptation.gloss_features import GlossTable
from bmmm.universal.adaptation.hashed_features import (
    BigramList,
    WordContexts,
    WordRepresentations,
    hash_vocabulary,
)
from bmmm.universal.adaptation.oov import OovClassifier
from bmmm.universal.evidence.gloss_classifier import GlossClassifier

OOV_BATCH_SIZE = 50_000


@dataclass(frozen=True)
class WordLookup:
    """The result of looking up a text's words in a `WordTable`.

    Attributes:
        normalized_ids: The id of each word. Ids from the table's `n_words` on are OOV words.
        oov_forms: The normalized form of each OOV word.
        represent_oov_words: Computes the representations at some indices of `oov_forms`. It is None
            if there are no OOV words.
    """

    normalized_ids: Array
    oov_forms: list[str] = field(default_factory=list)
    represent_oov_words: Callable[[Array], WordRepresentations] | None = None

    @cached_property
    def oov_representations(self) -> WordRepresentations | None:
        """The representations of all `oov_forms`, or None if there are none."""
        if self.represent_oov_words is None:
            return None
        return self.represent_oov_words(np.arange(len(self.oov_forms)))

    def gather_values(self, table_values: Array, oov_values: Array | None) -> Array:
        """Return a new array with a value for each word of the text.

        Args:
            table_values: A value for each normalized word of the table.
            oov_values: A value for each of `oov_forms`. It may be None if there are none.
        """
        if oov_values is None or not self.oov_forms:
            return table_values[self.normalized_ids]
        is_oov = self.normalized_ids >= len(table_values)
        values = table_values[np.where(is_oov, 0, self.normalized_ids)]
        values[is_oov] = oov_values[self.normalized_ids[is_oov] - len(table_values)]
        return values


@dataclass(frozen=True)
class WordTable:
    """Predictions for each normalized word of the training text, most frequent first.

    Attributes:
        counts: The training text as it was written.
        normalized_counts: The normalized training text.
        normalized_ids: The normalized id of each of `counts.words`.
        encoded_ids: The normalized ids that the encoder saw. It sees only a sample of a long text.
        log_probabilities: UPOS log probabilities, of shape (n_words, n_upos). Those of
            `unencoded_ids` come from the OOV classifier.
        embeddings: The principal components of the encoder's embeddings, for each of `encoded_ids`.
        majority_tag_fractions: For each of `encoded_ids`, the predicted fraction of its tokens that
            have its most frequent tag.
        fitted_oov_classifier: The OOV classifier, or None to fit one on first use.
        gloss_table: The glosses of the training text's tokens, or None if it has none.
        gloss_classifier: Classifies a token by its own gloss. It is None in the same case.
    """

    counts: Counts
    normalized_counts: Counts
    normalized_ids: Array
    encoded_ids: Array
    log_probabilities: Array
    embeddings: Array
    majority_tag_fractions: Array
    fitted_oov_classifier: OovClassifier | None = None
    gloss_table: GlossTable | None = None
    gloss_classifier: GlossClassifier | None = None

    @property
    def n_words(self) -> int:
        """The number of normalized words."""
        return len(self.normalized_counts.words)

    @property
    def training_lookup(self) -> WordLookup:
        """The lookup of the training text's own words."""
        return WordLookup(self.normalized_ids)

    @cached_property
    def unencoded_ids(self) -> Array:
        """The normalized ids that the encoder did not see."""
        return np.flatnonzero(np.bincount(self.encoded_ids, minlength=self.n_words) == 0)

    @cached_property
    def representative_word_ids(self) -> Array:
        """The id in `counts` of the most frequent form of each normalized word."""
        return np.unique(self.normalized_ids, return_index=True)[1]

    @cached_property
    def word_hashes(self) -> Array:
        """A hash of each normalized word, followed by that of the sentence boundary."""
        return hash_vocabulary(self.normalized_counts.words)

    @cached_property
    def oov_classifier(self) -> OovClassifier:
        """The classifier for words that the encoder did not see."""
        return self.fitted_oov_classifier or OovClassifier.fit(
            self.normalized_counts, self.encoded_ids, self.word_hashes, self._padded_probabilities
        )

    @cached_property
    def representations(self) -> WordRepresentations:
        """The representation of every normalized word."""
        return self.build_representations(np.arange(self.n_words))

    @cached_property
    def _normalizer(self) -> Normalizer:
        return Normalizer(self.counts, self.normalized_counts.words, self.normalized_ids)

    def _pad_unencoded_rows(self, encoded_values: Array) -> Array:
        """Expand a row for each of `encoded_ids` to one for each normalized word, with zeros.

        A last row of zeros serves the sentence boundary and the id -1.
        """
        padded = np.zeros((self.n_words + 1, encoded_values.shape[1]), np.float32)
        padded[self.encoded_ids] = encoded_values
        return padded

    @cached_property
    def _padded_probabilities(self) -> Array:
        probabilities = np.exp(self.log_probabilities[self.encoded_ids], dtype=np.float32)
        return self._pad_unencoded_rows(probabilities)

    @cached_property
    def _padded_embeddings(self) -> Array:
        return self._pad_unencoded_rows(self.embeddings)

    @cached_property
    def _tag_centroids(self) -> Array:
        """The mean embedding of each UPOS tag, from which missing embeddings are imputed."""
        probabilities = self._padded_probabilities[self.encoded_ids]
        totals = probabilities.T @ self._padded_embeddings[self.encoded_ids]
        return totals / (probabilities.sum(axis=0)[:, None] + 1e-3)

    def build_representations(self, normalized_ids: Array) -> WordRepresentations:
        """Compute the representations of the table's words with these `normalized_ids`."""
        contexts = WordContexts(BigramList.from_counts(self.normalized_counts), normalized_ids)
        log_probabilities = self.log_probabilities[normalized_ids].astype(np.float32)
        embeddings = self._padded_embeddings[normalized_ids]
        is_missing = ~embeddings.any(axis=1)
        embeddings[is_missing] = np.exp(log_probabilities[is_missing]) @ self._tag_centroids
        hashed_features = contexts.extract_hashed_features(self.word_hashes)
        if self.gloss_table is not None:
            hashed_features += self.gloss_table.word_features[normalized_ids]
        return WordRepresentations(
            log_probabilities,
            scale_to_unit_length(embeddings),
            scale_to_unit_length(contexts.compute_neighbour_means(self._padded_embeddings)),
            hashed_features,
            self.word_hashes[normalized_ids],
        )

    def _iter_oov_representations(
        self, text: BigramList, word_ids: Array, word_hashes: Array, normalized_ids: Array
    ) -> Iterator[WordRepresentations]:
        """Yield batches of representations that the OOV classifier predicts.

        Args:
            text: A normalized text.
            word_ids: The words of `text` to classify.
            word_hashes: The result of `hash_vocabulary(text.words)`.
            normalized_ids: The id in the table of each word of `text`, or -1.
        """
        padded_ids = np.concatenate([normalized_ids, [-1]])
        probabilities = self._padded_probabilities[padded_ids]
        embeddings = self._padded_embeddings[padded_ids]
        for start in range(0, max(len(word_ids), 1), OOV_BATCH_SIZE):
            batch_ids = word_ids[start : start + OOV_BATCH_SIZE]
            contexts = WordContexts(text, batch_ids)
            hashed_features = contexts.extract_hashed_features(word_hashes)
            log_probabilities = self.oov_classifier.predict_log_probabilities(
                contexts, hashed_features, probabilities
            )
            yield WordRepresentations(
                log_probabilities,
                scale_to_unit_length(np.exp(log_probabilities) @ self._tag_centroids),
                scale_to_unit_length(contexts.compute_neighbour_means(embeddings)),
                hashed_features,
                word_hashes[batch_ids],
            )

    def _represent_oov_words(
        self, text: Counts, forms: list[str], form_ids: Array, table_ids: Array, oov_indices: Array
    ) -> WordRepresentations:
        """Compute the representations of some OOV words of a new text.

        Args:
            text: The text as it was written.
            forms: Its distinct normalized words.
            form_ids: The index in `forms` of each of `text.words`.
            table_ids: The id in the table of each of `forms`, or -1.
            oov_indices: Indices among the `forms` that the table lacks.
        """
        merged = BigramList.from_counts(text).merge_words(forms, form_ids)
        word_ids = (table_ids < 0).nonzero()[0][oov_indices]
        batches = self._iter_oov_representations(
            merged, word_ids, hash_vocabulary(forms), table_ids
        )
        return WordRepresentations.concatenate_rows(list(batches))

    def predict_unencoded_words(self) -> Array:
        """Return the OOV classifier's UPOS log probabilities for each of `unencoded_ids`."""
        batches = self._iter_oov_representations(
            BigramList.from_counts(self.normalized_counts),
            self.unencoded_ids,
            self.word_hashes,
            np.arange(self.n_words),
        )
        return np.concatenate([batch.log_probabilities for batch in batches])

    def find_normalized_ids(self, text: Counts) -> Array:
        """Return the normalized id of each word of `text`, or `n_words` for an OOV word."""
        return np.minimum(self.look_up_text(text).normalized_ids, self.n_words)

    def look_up_text(self, text: Counts) -> WordLookup:
        """Normalize the words of `text` as in training, and list those that the table lacks."""
        training_ids = self.counts.find_ids(text.words)
        if (training_ids >= 0).all():
            return WordLookup(self.normalized_ids[training_ids])
        word_forms, word_table_ids = self._normalizer.map_words(text)
        if (word_table_ids >= 0).all():
            return WordLookup(word_table_ids)
        forms, form_ids = factorize(word_forms)
        table_ids = np.empty(len(forms), np.int64)
        table_ids[form_ids] = word_table_ids
        oov_ids = np.flatnonzero(table_ids < 0)
        normalized_ids = table_ids.copy()
        normalized_ids[oov_ids] = self.n_words + np.arange(len(oov_ids))
        return WordLookup(
            normalized_ids[form_ids],
            [forms[form_id] for form_id in oov_ids.tolist()],
            partial(self._represent_oov_words, text, forms, form_ids, table_ids),
        )

    def look_up_words(self, words: list[str]) -> WordLookup:
        """Look up `words` that have no context."""
        bigrams = sparse.csr_array((len(words) + 1, len(words) + 1), dtype=np.int64)
        return self.look_up_text(Counts(words, np.ones(len(words), np.int64), bigrams, {}))

    def gather_representations(
        self, lookup: WordLookup, normalized_ids: Array
    ) -> WordRepresentations:
        """Return the representations of ascending `normalized_ids`, which come from `lookup`."""
        is_oov = normalized_ids >= self.n_words
        batches = [self.representations[normalized_ids[~is_oov]]]
        if lookup.represent_oov_words is not None and is_oov.any():
            batches.append(lookup.represent_oov_words(normalized_ids[is_oov] - self.n_words))
        return WordRepresentations.concatenate_rows(batches)

    def to_state(self) -> dict[str, Any]:
        """Return the values to save, under the keys of the model file format."""
        return {
            "words": self.normalized_counts.words,
            "normalized_ids": self.normalized_ids,
            "encoded_ids": self.encoded_ids,
            "log_probabilities": self.log_probabilities,
            "embeddings": self.embeddings,
            "majority_tag_fractions": self.majority_tag_fractions,
            "oov_classifier": self.oov_classifier.to_state(),
            "gloss_table": self.gloss_table and self.gloss_table.to_state(),
            "gloss_classifier": self.gloss_classifier and self.gloss_classifier.to_state(),
        }

    @classmethod
    def from_state(cls, counts: Counts, state: dict[str, Any]) -> Self:
        """Restore the result of `to_state`, for the training text with these `counts`."""
        words = state["words"]
        normalized_ids = state["normalized_ids"]
        encoded_ids = state["encoded_ids"]
        check_ids(normalized_ids, len(counts.words), len(words))
        check_ids(encoded_ids, len(encoded_ids), len(words))
        return cls(
            counts=counts,
            normalized_counts=counts.merge_words(words, normalized_ids),
            normalized_ids=normalized_ids,
            encoded_ids=encoded_ids,
            log_probabilities=state["log_probabilities"].reshape(len(words), len(UPOS)),
            embeddings=state["embeddings"].reshape(len(encoded_ids), -1),
            majority_tag_fractions=state["majority_tag_fractions"].reshape(len(encoded_ids)),
            fitted_oov_classifier=OovClassifier.from_state(state["oov_classifier"]),
            gloss_classifier=state["gloss_classifier"]
            and GlossClassifier.from_state(state["gloss_classifier"], len(words)),
            gloss_table=state["gloss_table"]
            and GlossTable.from_state(state["gloss_table"], len(words)),
        )
