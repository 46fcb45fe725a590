"""The paradigm feature: the other endings of a word's stem, such as -ed and -ing for `walks`."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from bmmm._util.arrays import Array, argsort_descending, concatenate_ranges
from bmmm.features.base import EncodedValues, WordFeature
from bmmm.text._spelling import ParadigmIndex
from bmmm.text.char_array import CharArray, group_keys
from bmmm.text.counts import Counts

MIN_STEM_LENGTH = 3
MAX_ENDING_LENGTH = 4


def enumerate_splits(
    characters: CharArray,
    min_stem_length: int = MIN_STEM_LENGTH,
    max_ending_length: int = MAX_ENDING_LENGTH,
) -> tuple[Array, Array]:
    """List every split of each word into a stem and a possibly empty ending.

    Args:
        characters: The words.
        min_stem_length: The minimum number of characters in a stem.
        max_ending_length: The maximum number of characters in an ending.

    Returns:
        For each split, its word id, and the index in `characters` where its ending starts.
    """
    n_splits = np.clip(characters.lengths - min_stem_length + 1, 0, max_ending_length + 1)
    word_ids = np.repeat(np.arange(len(n_splits)), n_splits)
    return word_ids, concatenate_ranges(characters.ends - n_splits + 1, n_splits)


def _enumerate_distinct_splits(characters: CharArray) -> tuple[Array, Array]:
    """Return `enumerate_splits`, with each word once even if lowercasing has repeated it."""
    representative_ids, _, _ = group_keys(characters.hash_spans(characters.starts, characters.ends))
    is_representative = np.zeros(len(characters.lengths), bool)
    is_representative[representative_ids] = True
    word_ids, split_indices = enumerate_splits(characters)
    is_kept = is_representative[word_ids]
    return word_ids[is_kept], split_indices[is_kept]


@dataclass(kw_only=True)
class Paradigm(WordFeature):
    """The other endings that a word's stem takes in the training corpus.

    Attributes:
        n_endings: The number of most frequent endings to use.
        n_values: The maximum number of endings for each word.
        endings: The learned endings, most frequent first.
        stem_keys: For each learned (stem, ending) pair, the stem's hash, in ascending order.
        stem_endings: For each of those pairs, the index in `endings`, ascending within a stem.
    """

    name: ClassVar[str] = "paradigm"
    n_endings: int = 200
    n_values: int = 6
    endings: list[str] = field(default_factory=list, repr=False)
    stem_keys: Array | None = field(default=None, repr=False, compare=False)
    stem_endings: Array | None = field(default=None, repr=False, compare=False)

    @cached_property
    def columns(self) -> list[str]:
        """The column name of each ending."""
        return [f"-{ending}" for ending in self.endings]

    def learn(self, corpus: Counts) -> Self:
        """Return a copy that holds the endings of each stem that has several in `corpus`."""
        characters = CharArray.from_lowercased(corpus.words)
        word_ids, split_indices = _enumerate_distinct_splits(characters)

        # Keep the splits whose stem occurs with more than one ending.
        stem_keys = characters.hash_spans(characters.starts[word_ids], split_indices)
        stem_examples, stem_ids, stem_counts = group_keys(stem_keys)
        kept = np.flatnonzero(stem_counts[stem_ids] > 1)
        stem_ids = stem_ids[kept]
        split_indices = split_indices[kept]
        word_ends = characters.ends[word_ids[kept]]

        # Rank the endings by their number of stems.
        ending_keys = characters.hash_spans(split_indices, word_ends)
        ending_examples, ending_ids, ending_counts = group_keys(ending_keys)
        top_ending_ids = argsort_descending(ending_counts)[: self.n_endings]
        ranks = np.full(len(ending_counts), -1)
        ranks[top_ending_ids] = np.arange(len(top_ending_ids))
        ending_ranks = ranks[ending_ids]

        n_rank_bits = len(top_ending_ids).bit_length()
        packed_pairs = np.sort((stem_ids << n_rank_bits | ending_ranks)[ending_ranks >= 0])
        top_examples = ending_examples[top_ending_ids]
        return replace(
            self,
            endings=characters.get_strings(split_indices[top_examples], word_ends[top_examples]),
            stem_keys=stem_keys[stem_examples[packed_pairs >> n_rank_bits]],
            stem_endings=packed_pairs & (1 << n_rank_bits) - 1,
        )

    def encode_words(self, words: list[str]) -> list[EncodedValues]:
        """Return up to `n_values` other endings for each of `words`, as one block."""
        characters = CharArray.from_lowercased(words)
        row_indices, ending_ids = self._index.find_other_endings(
            characters.code_points, characters.ends, self.n_values
        )
        return [EncodedValues(self.name, self.columns, ending_ids, row_indices)]

    @cached_property
    def _index(self) -> ParadigmIndex:
        assert self.stem_keys is not None, "call learn() first"
        assert self.stem_endings is not None, "call learn() first"
        endings = CharArray(self.endings)
        ending_keys = endings.hash_spans(endings.starts, endings.ends)
        return ParadigmIndex(
            ending_keys, self.stem_keys, self.stem_endings, MIN_STEM_LENGTH, MAX_ENDING_LENGTH
        )

    def __getstate__(self) -> dict[str, Any]:
        # The index cannot be pickled, and is rebuilt on demand.
        return {name: value for name, value in vars(self).items() if name != "_index"}
