"""The context features of tokens, and the logits that a regression on them gives."""

from collections.abc import Sequence
from functools import reduce
from itertools import count
from operator import iadd

import numpy as np

from bmmm._util.arrays import Array, softmax
from bmmm._util.sparse import Sparse, build_csr
from bmmm.text.corpus import Corpus
from bmmm.universal.adaptation.gloss_features import GlossDeviations, TokenGlosses
from bmmm.universal.adaptation.hashed_features import hash_vocabulary
from bmmm.universal.adaptation.regression import (
    N_HASHED_COLUMNS,
    LinearWeights,
    hash_to_columns,
    mix_hashes,
)
from bmmm.universal.adaptation.tag_bigrams import append_boundary
from bmmm.universal.adaptation.word_classifier import WordClassifier
from bmmm.universal.word_table import WordLookup

# "word" or "tag", and an offset from the token.
type Attribute = tuple[str, int]
type Conjunction = tuple[Attribute, Attribute]

# The scale of the tag probabilities of the token at each offset.
NEIGHBOUR_SCALES = frozendict({-1: 1.5, 1: 1.5, -2: 0.7, 2: 0.7})
# The scale of each conjunction of two (attribute, offset) pairs. "tag" is the most probable tag.
CONJUNCTION_SCALES: frozendict[Conjunction, float] = frozendict(
    {
        (("word", 0), ("word", 0)): 1.5,
        (("word", -1), ("word", -1)): 1.0,
        (("word", 1), ("word", 1)): 1.0,
        (("word", 0), ("tag", -1)): 1.5,
        (("word", 0), ("tag", 1)): 1.5,
        (("word", 0), ("word", -1)): 1.5,
        (("word", 0), ("word", 1)): 1.5,
        (("tag", 0), ("tag", -1)): 0.7,
        (("tag", 0), ("tag", 1)): 0.7,
        (("tag", -1), ("tag", 1)): 0.5,
    }
)
CONJUNCTION_SALTS = frozendict(zip(CONJUNCTION_SCALES, count(200), strict=False))
# A conjunction's logits are tabulated if there are at least this many tokens for each table row.
MIN_TOKENS_PER_TABLE_ROW = 2


def _hash_conjunction(conjunction: Conjunction, first: Array, second: Array) -> Array:
    """Return the column for each pair of the attribute hashes `first` and `second`."""
    return hash_to_columns(3 * first + second, CONJUNCTION_SALTS[conjunction])


class TokenWindows:
    """The context window of each token of a corpus.

    Attributes:
        word_logits: The word classifier's logits, of shape (n_words, n_tags).
        probabilities: Its probabilities with the boundary, of shape (n_words + 1, n_tags + 1).
        word_ids: For each offset, the word id at that offset from each token.
        value_hashes: For "word" and "tag", the hash of each of its values.
    """

    def __init__(self, classifier: WordClassifier, corpus: Corpus, lookup: WordLookup) -> None:
        self._corpus = corpus
        self._lookup = lookup
        self._gloss_table = classifier.word_table.gloss_table
        self.word_logits = classifier.predict_logits(corpus, lookup)
        self.probabilities = append_boundary(softmax(self.word_logits))
        self.word_ids = {offset: corpus.get_neighbour_ids(offset) for offset in NEIGHBOUR_SCALES}
        self.word_ids[0] = corpus.ids
        word_hashes = lookup.gather_values(
            classifier.word_table.word_hashes[:-1], hash_vocabulary(lookup.oov_forms)
        )
        self._most_probable_tags = self.probabilities.argmax(axis=1)
        self.value_hashes = {
            "word": np.append(word_hashes, np.uint64(0)),
            "tag": mix_hashes(np.arange(self.probabilities.shape[1], dtype=np.uint64), 0),
        }

    def gather_value_ids(self, token_indices: Array | slice) -> dict[Attribute, Array]:
        """Return each attribute's index in `value_hashes`, for each of `token_indices`."""
        value_ids = {}
        for offset in (-1, 0, 1):
            word_ids = self.word_ids[offset][token_indices].astype(np.intp)
            value_ids["word", offset] = word_ids
            value_ids["tag", offset] = self._most_probable_tags.take(word_ids)
        return value_ids

    def compute_gloss_deviations(self, labeled_indices: Array | None) -> GlossDeviations | None:
        """Return the deviations of tokens' glosses, or None if the model or the corpus has none.

        Args:
            labeled_indices: Tokens of the labeled sentences, whose glosses are in the training
                text. None selects all tokens, with the corpus's own glosses.
        """
        if self._gloss_table is None:
            return None
        word_ids = self._corpus.ids
        if labeled_indices is None:
            glosses = TokenGlosses.from_corpus(self._corpus)
        else:
            glosses = self._gloss_table.find_glosses(self._corpus, labeled_indices)
            word_ids = word_ids[labeled_indices]
        normalized_ids = self._lookup.normalized_ids[word_ids]
        return glosses and self._gloss_table.compute_deviations(normalized_ids, glosses)

    def extract_dense_features(self, token_indices: Array) -> Array:
        """Concatenate the scaled tag probabilities of each token's neighbours."""
        return np.hstack(
            [
                scale * self.probabilities[self.word_ids[offset][token_indices]]
                for offset, scale in NEIGHBOUR_SCALES.items()
            ]
        )

    def extract_hashed_features(self, token_indices: Array | slice) -> Sparse:
        """Hash each token's conjunction features."""
        hashes = {
            attribute: self.value_hashes[attribute[0]].take(value_ids)
            for attribute, value_ids in self.gather_value_ids(token_indices).items()
        }
        columns = np.array(
            [
                _hash_conjunction((first, second), hashes[first], hashes[second])
                for first, second in CONJUNCTION_SCALES
            ]
        )
        n_conjunctions, n_tokens = columns.shape
        scales = np.tile(np.array(list(CONJUNCTION_SCALES.values()), np.float32), n_tokens)
        row_offsets = np.arange(n_tokens + 1) * n_conjunctions
        return build_csr(scales, columns.T.ravel(), row_offsets, N_HASHED_COLUMNS)


class ContextScorer:
    """Computes the context terms of a regression, for the tokens of `windows`.

    Args:
        windows: The tokens.
        terms: Context weights, whose logits are summed.
    """

    def __init__(self, windows: TokenWindows, terms: Sequence[LinearWeights]) -> None:
        self._windows = windows
        self._terms = terms
        # The logits that each word adds at each offset, and each pair's, or None to hash it.
        self._word_tables: dict[int, Array] = {}
        self._pair_tables: dict[Conjunction, Array | None] = {}
        if not terms:
            return
        dense_weights = np.sum([weights.dense for weights in terms], axis=0)
        weights_by_offset = dense_weights.reshape(len(NEIGHBOUR_SCALES), -1, dense_weights.shape[1])
        for (offset, scale), weights in zip(
            NEIGHBOUR_SCALES.items(), weights_by_offset, strict=True
        ):
            self._word_tables[offset] = windows.probabilities @ (scale * weights)
        for conjunction in CONJUNCTION_SCALES:
            first, second = (windows.value_hashes[name] for name, _ in conjunction)
            if conjunction[0] == conjunction[1]:
                offset = conjunction[0][1]
                logits = self._score_conjunction(conjunction, first, first)
                self._word_tables[offset] = logits + self._word_tables.get(offset, 0)
            elif MIN_TOKENS_PER_TABLE_ROW * len(first) * len(second) <= len(windows.word_ids[0]):
                pairs = (np.repeat(first, len(second)), np.tile(second, len(first)))
                self._pair_tables[conjunction] = self._score_conjunction(conjunction, *pairs)
            else:
                self._pair_tables[conjunction] = None

    def _score_conjunction(self, conjunction: Conjunction, first: Array, second: Array) -> Array:
        """Return the logits for each pair of the attribute hashes `first` and `second`."""
        columns = _hash_conjunction(conjunction, first, second)
        logits = reduce(iadd, (weights.get_column_weights(columns) for weights in self._terms))
        logits *= CONJUNCTION_SCALES[conjunction]
        return logits

    def add_logits(self, logits: Array, token_indices: Array | slice) -> None:
        """Add the context terms to the `logits` of `token_indices`, in place."""
        if not self._terms:
            return
        windows = self._windows
        for offset, word_table in self._word_tables.items():
            logits += word_table.take(windows.word_ids[offset][token_indices], axis=0)
        value_ids = windows.gather_value_ids(token_indices)
        for conjunction, table in self._pair_tables.items():
            first, second = conjunction
            if table is None:
                hashes = (windows.value_hashes[key[0]].take(value_ids[key]) for key in conjunction)
                logits += self._score_conjunction(conjunction, *hashes)
            else:
                n_second_values = len(windows.value_hashes[second[0]])
                logits += table.take(value_ids[first] * n_second_values + value_ids[second], axis=0)
