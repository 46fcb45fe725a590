"""Tag probabilities for word types, from the encoder's predictions and the user's answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bmmm._util.arrays import Array, softmax
from bmmm._util.parallel import limit_blas_threads
from bmmm.text.counts import Counts
from bmmm.universal.adaptation.examples import AdaptationExamples
from bmmm.universal.adaptation.gaussian_process import GaussianProcess
from bmmm.universal.adaptation.hashed_features import WordRepresentations
from bmmm.universal.annotation.constraints import TagConstraints, mask_disallowed_tags
from bmmm.universal.word_table import WordLookup, WordTable


@dataclass(frozen=True)
class WordClassifier:
    """Predicts each word's tag, whatever its context.

    Attributes:
        constraints: The word table, the tag set and the answers.
        gaussian_process: The adaptation to the answers, or None to use the table's predictions.
        residual_process: A term that is added to those logits, or None. See `adaptation.fit`.
    """

    constraints: TagConstraints
    gaussian_process: GaussianProcess | None = None
    residual_process: GaussianProcess | None = None

    @classmethod
    def fit(cls, constraints: TagConstraints, examples: AdaptationExamples) -> Self:
        """Estimate the mapping from UPOS to the tag set, then fit to `examples`."""
        words = examples.words
        tag_set = constraints.tag_set
        tag_mapping = tag_set.estimate_tag_mapping(words.probabilities, examples.word_targets)
        tag_counts = examples.sum_by_word(examples.compute_tag_counts(tag_mapping))
        return cls(constraints, GaussianProcess.fit(words, tag_counts, tag_mapping))

    @property
    def word_table(self) -> WordTable:
        """The predictions before adaptation."""
        return self.constraints.word_table

    @cached_property
    def table_logits(self) -> Array:
        """The unconstrained logits of each normalized word of the table."""
        with limit_blas_threads():
            if self.gaussian_process is None and self.residual_process is None:
                return self.word_table.log_probabilities.astype(np.float32)
            return self.predict_word_logits(self.word_table.representations)

    def restore_table_logits(self, logits: Array) -> None:
        """Set `table_logits` to saved `logits`, or raise `ValueError` if their size differs."""
        shape = (self.word_table.n_words, len(self.constraints.tag_set.names))
        vars(self)["table_logits"] = logits.astype(np.float32, copy=False).reshape(shape)

    def predict_word_logits(self, words: WordRepresentations) -> Array:
        """Return the unconstrained logits of `words`, with shape (len(words), n_tags)."""
        logits = words.log_probabilities
        if self.gaussian_process is not None:
            logits = self.gaussian_process.predict_logits(words)
        if self.residual_process is not None:
            logits = logits + self.residual_process.predict_residuals(words)
        return logits

    def predict_unconstrained_logits(self, lookup: WordLookup) -> Array:
        """Return the logits of each word of `lookup`, whatever tags its answer allows."""
        oov_words = lookup.oov_representations
        oov_logits = None if oov_words is None else self.predict_word_logits(oov_words)
        return lookup.gather_values(self.table_logits, oov_logits)

    def predict_logits(self, text: Counts, lookup: WordLookup) -> Array:
        """Return logits of shape (len(text.words), n_tags), with -inf for disallowed tags.

        `lookup` is the result of `word_table.look_up_text(text)`.
        """
        masks = self.constraints.compute_word_masks(text, lookup)
        return mask_disallowed_tags(self.predict_unconstrained_logits(lookup), masks)

    @cached_property
    def probabilities(self) -> Array:
        """The tag probabilities of each word of the training text, as it was written."""
        table = self.word_table
        return softmax(self.predict_logits(table.counts, table.training_lookup))
