"""The type-level statistics of a text: its vocabulary, word frequencies and bigram counts."""

import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property
from itertools import count, repeat

import numpy as np

from bmmm._util.arrays import Array, argsort_descending, invert_permutation, sum_by_group
from bmmm._util.errors import MAX_TOKEN_LENGTH, MAX_VOCABULARY, InputError
from bmmm._util.sparse import Sparse, build_csr, remap_matrix
from bmmm._util.validation import reject_parameter
from bmmm.text.read_options import ReadOptions
from bmmm.text.writing_systems import WritingSystems


def factorize[Value: Hashable](values: Iterable[Value]) -> tuple[list[Value], Array]:
    """Return the distinct `values` in order of first appearance, and each value's index in them."""
    index: dict[Value, int] = defaultdict(count().__next__)
    ids = np.fromiter(map(index.__getitem__, values), np.int32)
    return list(index), ids


def build_index(words: Iterable[str]) -> dict[str, int]:
    """Map each of `words` to its position."""
    return dict(zip(words, count(), strict=False))


def find_ids(index: dict[str, int], words: Iterable[str]) -> Array:
    """Return the id in `index` of each of `words`, or -1 if it has none."""
    return np.fromiter(map(index.get, words, repeat(-1)), np.int64)


def normalize_nfc(word: str) -> str:
    """Return `word` in Unicode Normalization Form C."""
    return unicodedata.normalize("NFC", word)


def check_vocabulary_size(n_words: int) -> None:
    """Raise an `InputError` if `n_words` exceeds `MAX_VOCABULARY`."""
    if n_words > MAX_VOCABULARY:
        raise InputError(f"the text has over {MAX_VOCABULARY:,} distinct words, which is the limit")


def rank_words(
    forms: list[str], frequencies: Array
) -> tuple[list[str], Array, Array, dict[str, int]]:
    """Merge forms that are equal in NFC into words, and sort them by decreasing frequency.

    Args:
        forms: The distinct tokens, as written.
        frequencies: The token count of each form.

    Returns:
        The words, their frequencies, each form's word id, and the token count of each form that
        is not in NFC.
    """
    check_vocabulary_size(len(forms))
    longest_form = max(forms, key=len, default="")
    if len(longest_form) > MAX_TOKEN_LENGTH:
        raise InputError(
            f"the token '{longest_form[:20]}...' is over {MAX_TOKEN_LENGTH:,} characters"
        )
    if unicodedata.is_normalized("NFC", "\n".join(forms)):
        words = forms
        word_ids = np.arange(len(forms))
        spellings = {}
    else:
        words, word_ids = factorize(map(normalize_nfc, forms))
        spellings = {
            form: frequency
            for form, word_id, frequency in zip(forms, word_ids, frequencies.tolist(), strict=True)
            if form != words[word_id]
        }
        frequencies = sum_by_group(word_ids, frequencies, len(words))
    order = argsort_descending(frequencies)
    ranked_words = [words[word_id] for word_id in order.tolist()]
    return ranked_words, frequencies[order], invert_permutation(order)[word_ids], spellings


class Counts:
    """The statistics that a type-level model needs. Their size is independent of the token count.

    Attributes:
        words: The word types in NFC, by decreasing frequency, with ties in order of appearance.
        frequencies: The token count of each word.
        bigrams: Entry (i, j) counts word j following word i. The last row and column are the
            sentence boundary.
        spellings: The token count of each form that is not in NFC.
        sources: The absolute paths of the files that the text was read from.
        read_options: The options that they were read with.
        writing_systems: The language tags that they declare.
        format_description: Their format, with the tiers or the column that were selected.
    """

    read_options = ReadOptions()
    format_description = ""
    writing_systems = WritingSystems()

    def __init__(
        self, words: list[str], frequencies: Array, bigrams: Sparse, spellings: dict[str, int]
    ) -> None:
        self.words = words
        self.frequencies = frequencies
        self.bigrams = bigrams
        self.spellings = spellings
        self.sources: tuple[str, ...] = ()

    @property
    def boundary(self) -> int:
        """The id of the sentence boundary, which follows the last word id."""
        return len(self.words)

    @property
    def n_tokens(self) -> int:
        """The number of tokens."""
        return int(self.frequencies.sum())

    @cached_property
    def word_ids(self) -> dict[str, int]:
        """The id of each word."""
        return build_index(self.words)

    def find_ids(self, words: Iterable[str]) -> Array:
        """Return the id of each of `words`, which are in NFC, or -1 if it is not in the text."""
        return find_ids(self.word_ids, words)

    @property
    def bigram_matrix(self) -> Sparse | Array:
        """`bigrams` for use in matrix products, as a dense array if that is faster to build."""
        return self.bigrams

    def count_neighbours(self, offset: int, damping: float = 1.0) -> Sparse:
        """Count the words at a fixed offset from each word. The result is cached.

        Args:
            offset: The neighbour's position relative to the word, negative for the left.
            damping: Each count is raised to this power and rounded, because n repetitions of a
                phrase are not n independent observations.

        Returns:
            Counts of shape (n_words, n_words + 1). The last column is the sentence boundary.
        """
        key = (offset, damping)
        if key not in self._neighbour_cache:
            pairs = self._count_offset_pairs(offset)
            row_offsets = pairs.indptr[: self.boundary + 1]
            n_entries = row_offsets[-1]
            counts = pairs.data[:n_entries]
            if damping != 1:
                repeated_indices = np.flatnonzero(counts > 1)  # Most counts are 1.
                counts = counts.astype(np.int64)
                counts[repeated_indices] = np.rint(counts[repeated_indices] ** damping)
            self._neighbour_cache[key] = build_csr(
                counts, pairs.indices[:n_entries], row_offsets, pairs.shape[1]
            )
        return self._neighbour_cache[key]

    @cached_property
    def _neighbour_cache(self) -> dict[tuple[int, float], Sparse]:
        return {}

    def _count_offset_pairs(self, offset: int) -> Sparse:
        if abs(offset) != 1:
            reject_parameter(
                "offset", offset, "-1 or 1: wider contexts need read_corpus, not count_corpus"
            )
        return self.bigrams if offset > 0 else self.bigrams.T.tocsr()

    def merge_words(self, words: list[str], new_ids: Array) -> Counts:
        """Return the counts of the same text with word i replaced by `words[new_ids[i]]`."""
        frequencies = sum_by_group(new_ids, self.frequencies, len(words))
        new_boundary = len(words)
        bigrams = remap_matrix(self.bigrams, np.append(new_ids, new_boundary), new_boundary + 1)
        return Counts(words, frequencies, bigrams, {})

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.n_tokens:,} tokens, {len(self.words):,} types>"
