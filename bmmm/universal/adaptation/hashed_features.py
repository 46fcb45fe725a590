"""Word features for adaptation: the encoder's outputs, and hashed spelling and neighbours.

Saved weights refer to hashed columns, so the salts and the order of the templates are part of the
model file format.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from bmmm._util.arrays import Array, compute_offsets
from bmmm._util.parallel import map_batches
from bmmm._util.sparse import Sparse, build_csr, count_pairs, get_row_indices
from bmmm.text.char_array import CharArray
from bmmm.text.corpus import Corpus
from bmmm.text.counts import Counts
from bmmm.text.shapes import compute_shape_features
from bmmm.universal.adaptation.regression import N_HASHED_COLUMNS, hash_to_columns, mix_hashes
from bmmm.universal.inputs.morphology import hash_ngrams, strip_diacritics

# The prior variance of each feature template. Those of affixes are for each of `AFFIX_LENGTHS`.
AFFIX_LENGTHS = (1, 2, 3, 4)
SUFFIX_VARIANCES = (2.0, 3.0, 6.0, 6.0)
PREFIX_VARIANCES = (1.0, 2.0, 8.0, 8.0)
TRIGRAM_VARIANCE = 13.0
SHAPE_VARIANCE = 1.5
NEIGHBOUR_VARIANCE = 14.0
_TEMPLATE_VARIANCES = np.array([SHAPE_VARIANCE, *SUFFIX_VARIANCES, *PREFIX_VARIANCES])

COUNT_DAMPING = 0.7  # The exponent of bigram counts.
MAX_TRIGRAMS_PER_WORD = 16
NEIGHBOUR_SALTS = np.array([99, 101], np.uint64)  # For the left and the right.
BATCH_SIZE = 4_096  # In words. The temporary arrays of a batch fit in the cache.


def hash_vocabulary(words: list[str]) -> Array:
    """Return a 64-bit hash of each of `words`, followed by 0 for the sentence boundary."""
    characters = CharArray(words)
    hashes = np.zeros(len(words) + 1, np.uint64)
    hashes[:-1] = characters.hash_spans(characters.starts, characters.ends)
    return hashes


def hash_sentences(corpus: Corpus) -> Array:
    """Return a 64-bit hash of the words of each sentence of `corpus`."""
    offsets = corpus.offsets
    positions = np.arange(len(corpus.ids)) - np.repeat(offsets[:-1], np.diff(offsets))
    word_hashes = mix_hashes(hash_vocabulary(corpus.words), 1)
    token_hashes = mix_hashes(word_hashes[corpus.ids] + positions.view(np.uint64), 2)
    prefix_sums = np.append(np.uint64(0), np.cumsum(token_hashes, dtype=np.uint64))
    return np.diff(prefix_sums[offsets])


def hash_tokens(corpus: Corpus, token_indices: Array) -> Array:
    """Return a 64-bit hash of the sentence and the position of each of `token_indices`."""
    sentence_indices = np.searchsorted(corpus.offsets, token_indices, "right") - 1
    positions = token_indices - corpus.offsets[sentence_indices]
    return hash_sentences(corpus)[sentence_indices] + positions.view(np.uint64)


class HashedEntries(NamedTuple):
    """The entries of a hashed feature matrix, in any order.

    Attributes:
        rows: The row of each entry.
        hashes: Its feature's 64-bit hash.
        salts: The number of its feature's template.
        variances: Its squared value.
    """

    rows: Array
    hashes: Array
    salts: Array
    variances: Array


def build_hashed_matrix(groups: Sequence[HashedEntries], n_rows: int) -> Sparse:
    """Collect the entries of all `groups`, into shape (n_rows, N_HASHED_COLUMNS)."""
    rows, hashes, salts, variances = map(np.concatenate, zip(*groups, strict=True))
    order = rows.argsort(kind="stable")
    return build_csr(
        np.sqrt(variances, dtype=np.float32)[order],
        hash_to_columns(hashes, salts)[order],
        compute_offsets(np.bincount(rows, minlength=n_rows)),
        N_HASHED_COLUMNS,
    )


def _extract_spelling_entries(words: list[str], shapes: Array) -> list[HashedEntries]:
    """Hash the character trigrams of `words`, then their `shapes` and affixes."""
    characters = strip_diacritics(words)
    trigram_rows, trigram_hashes = hash_ngrams(characters, 3, MAX_TRIGRAMS_PER_WORD)
    trigram_variances = TRIGRAM_VARIANCE / (np.bincount(trigram_rows)[trigram_rows] + 2)
    trigram_salts = np.zeros(len(trigram_rows), np.uint64)

    starts = characters.starts[:, None]
    ends = characters.ends[:, None]
    lengths = np.minimum(ends - starts, AFFIX_LENGTHS)
    hashes = np.concatenate(
        [
            shapes @ (np.uint64(1) << np.arange(shapes.shape[1], dtype=np.uint64))[:, None],
            characters.hash_spans(ends - lengths, ends),
            characters.hash_spans(starts, starts + lengths),
        ],
        axis=1,
    )
    rows, templates = np.divmod(np.arange(hashes.size), hashes.shape[1])
    variances = _TEMPLATE_VARIANCES[templates]
    return [
        HashedEntries(trigram_rows, trigram_hashes, trigram_salts, trigram_variances),
        HashedEntries(rows, hashes.ravel(), (templates + 1).view(np.uint64), variances),
    ]


class BigramList(NamedTuple):
    """The bigrams of a normalized text, as a list in which a bigram may be repeated.

    Attributes:
        words: The vocabulary. The id `len(words)` is the sentence boundary.
        first_ids: The first word of each bigram.
        second_ids: Its second word.
        counts: Its count.
    """

    words: list[str]
    first_ids: Array
    second_ids: Array
    counts: Array

    @classmethod
    def from_counts(cls, text: Counts) -> Self:
        """List the bigrams of `text`."""
        if isinstance(text, Corpus):
            stream = text.insert_boundaries()
            return cls(text.words, stream[:-1], stream[1:], np.ones(len(stream) - 1, np.int64))
        bigrams = text.bigrams
        return cls(text.words, get_row_indices(bigrams), bigrams.indices, bigrams.data)

    def merge_words(self, words: list[str], new_ids: Array) -> Self:
        """Return the list with word i replaced by `words[new_ids[i]]`."""
        new_ids = np.concatenate([new_ids, [len(words)]])
        return type(self)(words, new_ids[self.first_ids], new_ids[self.second_ids], self.counts)


class WordContexts:
    """Some words of a normalized text, with their shapes and the distributions of their neighbours.

    Args:
        text: The text.
        word_ids: The distinct words of `text` to describe.

    Attributes:
        words: Those words.
        shapes: Their `compute_shape_features`.
    """

    def __init__(self, text: BigramList, word_ids: Array) -> None:
        self.words = [text.words[word_id] for word_id in word_ids.tolist()]
        self.shapes = compute_shape_features(self.words)
        # Row 2i counts the left neighbours of word i, and row 2i + 1 its right neighbours.
        n_columns = len(text.words) + 1
        left_rows = np.full(n_columns, -2)
        left_rows[word_ids] = 2 * np.arange(len(word_ids))
        rows = np.concatenate([left_rows[text.second_ids], left_rows[text.first_ids] + 1])
        (kept,) = (rows >= 0).nonzero()
        neighbours = count_pairs(
            rows[kept],
            np.concatenate([text.first_ids, text.second_ids])[kept],
            (2 * len(word_ids), n_columns),
            text.counts.take(kept, mode="wrap"),
        )
        self._rows = get_row_indices(neighbours)
        self._damped_counts = neighbours.data.astype(np.float32) ** COUNT_DAMPING
        self._totals = np.bincount(self._rows, self._damped_counts)[self._rows]
        neighbours.data = (self._damped_counts / self._totals).astype(np.float32)
        self._distributions = neighbours

    def compute_neighbour_means(self, values: Array) -> Array:
        """Concatenate the means of `values` over each word's left and its right neighbours.

        Args:
            values: A float32 row for each word of the text, then one for the sentence boundary.

        Returns:
            An array of shape (len(words), 2 * values.shape[1]).
        """
        return (self._distributions @ values).reshape(len(self.words), 2 * values.shape[1])

    def extract_hashed_features(self, word_hashes: Array) -> Sparse:
        """Return spelling and neighbour features, with shape (len(words), N_HASHED_COLUMNS).

        `word_hashes` is the result of `hash_vocabulary` for the whole text.
        """
        shapes = np.array(list(self.shapes.values())).T
        neighbours = self._distributions

        def extract_batch(batch: slice) -> Sparse:
            entries = slice(neighbours.indptr[2 * batch.start], neighbours.indptr[2 * batch.stop])
            rows = self._rows[entries]
            neighbour_entries = HashedEntries(
                (rows >> 1) - batch.start,
                word_hashes[neighbours.indices[entries]],
                NEIGHBOUR_SALTS[rows & 1],
                NEIGHBOUR_VARIANCE * self._damped_counts[entries] / (self._totals[entries] + 1),
            )
            words = self.words[batch]
            groups = [*_extract_spelling_entries(words, shapes[batch]), neighbour_entries]
            return build_hashed_matrix(groups, len(words))

        matrices = map_batches(extract_batch, len(self.words), BATCH_SIZE)
        return matrices[0] if len(matrices) == 1 else sparse.vstack(matrices, "csr")


@dataclass(frozen=True)
class WordRepresentations:
    """The inputs of the word classifier, with a row for each word.

    Attributes:
        log_probabilities: The UPOS log probabilities before adaptation.
        embeddings: The words' embeddings, of unit length.
        context_embeddings: The mean embeddings of the left and right neighbours, concatenated and
            scaled to unit length.
        hashed_features: The result of `WordContexts.extract_hashed_features`, and any gloss
            features.
        hashes: A 64-bit hash of each word.
    """

    log_probabilities: Array
    embeddings: Array
    context_embeddings: Array
    hashed_features: Sparse
    hashes: Array

    def __len__(self) -> int:
        return len(self.log_probabilities)

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(
            self.log_probabilities[rows],
            self.embeddings[rows],
            self.context_embeddings[rows],
            self.hashed_features[rows],
            self.hashes[rows],
        )

    @cached_property
    def probabilities(self) -> Array:
        """The UPOS probabilities, of shape (n_words, n_upos)."""
        return np.exp(self.log_probabilities)

    @classmethod
    def concatenate_rows(cls, batches: Sequence[Self]) -> Self:
        """Stack the rows of `batches`, in order."""
        if len(batches) == 1:
            return batches[0]
        return cls(
            np.concatenate([batch.log_probabilities for batch in batches]),
            np.concatenate([batch.embeddings for batch in batches]),
            np.concatenate([batch.context_embeddings for batch in batches]),
            sparse.vstack([batch.hashed_features for batch in batches], "csr"),
            np.concatenate([batch.hashes for batch in batches]),
        )
