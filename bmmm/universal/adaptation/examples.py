"""Convert word answers and weighted tokens to training examples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bmmm._util.arrays import Array, normalize_rows, softmax
from bmmm._util.sparse import encode_one_hot
from bmmm.universal.adaptation.gaussian_process import compute_prior_logits
from bmmm.universal.adaptation.hashed_features import WordRepresentations
from bmmm.universal.adaptation.label_weights import WeightedTokens
from bmmm.universal.annotation.constraints import TagConstraints
from bmmm.universal.evidence.dictionary import StemIndex, estimate_stem_tags

# The number of examples at which target smoothing has decayed to zero.
SMOOTHING_DECAY_EXAMPLES = 40
# The limit for the answered words in the text, and also for the others.
MAX_ANSWER_EXAMPLES = 5_000
# The number of frequent unanswered words that are searched for stems.
MAX_STEM_CANDIDATES = 10_000


def _select_evenly(indices: Array) -> Array:
    return indices[:: 1 + len(indices) // (MAX_ANSWER_EXAMPLES + 1)]


@dataclass(frozen=True)
class AdaptationExamples:
    """Training examples, each for one answered word or one labeled token.

    Attributes:
        words: The words of the examples.
        word_indices: The index in `words` of each example.
        targets: Uniform distributions over the allowed tags, of shape (n_examples, n_tags).
        weights: The weight of each example.
    """

    words: WordRepresentations
    word_indices: Array
    targets: Array
    weights: Array

    @classmethod
    def from_answers(cls, constraints: TagConstraints, weight: float = 1) -> Self:
        """Collect the word answers of `constraints`, or a sample of many, each with `weight`."""
        table = constraints.word_table
        lookup, normalized_ids, masks = constraints.answered_words
        n_in_text = np.searchsorted(normalized_ids, table.n_words)
        groups = np.split(np.arange(len(normalized_ids)), [n_in_text])
        rows = np.concatenate([_select_evenly(group) for group in groups])
        words = table.gather_representations(lookup, normalized_ids[rows])
        weights = np.full(len(rows), weight, float)
        answers = cls(words, np.arange(len(rows)), normalize_rows(masks[rows]), weights)
        if constraints.stem_index is None:
            return answers
        return answers._add_stem_matches(constraints, constraints.stem_index, weight)

    def _add_stem_matches(
        self, constraints: TagConstraints, stem_index: StemIndex, weight: float
    ) -> Self:
        """Return these answers, followed by the unanswered words that contain an answered one."""
        table = constraints.word_table
        answered_ids = constraints.answered_words.normalized_ids
        candidate_ids = np.setdiff1d(np.arange(table.n_words), answered_ids)[:MAX_STEM_CANDIDATES]
        forms = table.normalized_counts.words
        matches = stem_index.match_words(list(map(forms.__getitem__, candidate_ids.tolist())))
        if not len(matches.word_indices):
            return self
        words = table.representations[candidate_ids[matches.word_indices]]
        tag_mapping = constraints.tag_set.estimate_tag_mapping(
            self.words.probabilities, self.targets
        )
        priors = softmax(compute_prior_logits(words, tag_mapping))
        targets, reliabilities = estimate_stem_tags(matches, priors)
        stems = type(self)(words, np.arange(len(words)), targets, weight * reliabilities)
        return self.concatenate_rows(stems)

    @classmethod
    def from_tokens(cls, constraints: TagConstraints, tokens: WeightedTokens) -> Self:
        """Collect `tokens`, which come from `constraints`. One without a mask has a zero target."""
        corpus = constraints.labeled_sentences.corpus
        token_ids = tokens.lookup.normalized_ids[corpus.ids[tokens.token_indices]]
        normalized_ids, word_indices = np.unique(token_ids, return_inverse=True)
        words = constraints.word_table.gather_representations(tokens.lookup, normalized_ids)
        return cls(words, word_indices, normalize_rows(tokens.masks), tokens.weights)

    def concatenate_rows(self, other: Self) -> Self:
        """Return these examples, followed by those of `other`."""
        return type(self)(
            WordRepresentations.concatenate_rows([self.words, other.words]),
            np.append(self.word_indices, len(self.words) + other.word_indices),
            np.vstack([self.targets, other.targets]),
            np.append(self.weights, other.weights),
        )

    def __len__(self) -> int:
        return len(self.word_indices)

    @cached_property
    def word_targets(self) -> Array:
        """The mean target of each of `words`, scaled down if its total weight is below 1."""
        counts = self.sum_by_word(self.weights[:, None] * self.targets)
        return counts / counts.sum(axis=1, keepdims=True).clip(1)

    def sum_by_word(self, values: Array) -> Array:
        """Sum `values`, which have a row for each example, into a row for each of `words`."""
        return encode_one_hot(self.word_indices, len(self.words)).T @ values

    def compute_tag_counts(self, tag_mapping: Array) -> Array:
        """Return the weighted targets, with those that confirm the prior interpolated toward it.

        With few examples, one confirmation would move all similar words toward its tag, and no
        counterexample would offset that. A contradiction instead gets up to twice its weight, since
        the encoder tends to mistag a whole class of words. `tag_mapping` is P(tag | UPOS tag).
        """
        targets = self.targets
        if (smoothing := 1 - self.weights.sum() / SMOOTHING_DECAY_EXAMPLES) > 0:
            priors = softmax(compute_prior_logits(self.words, tag_mapping))[self.word_indices]
            guess_targets = np.take_along_axis(targets, priors.argmax(axis=1)[:, None], axis=1)
            confirmation_shifts = (guess_targets == 1) * (priors - targets)
            targets = targets + smoothing * (confirmation_shifts + (guess_targets == 0) * targets)
        return self.weights[:, None] * targets
