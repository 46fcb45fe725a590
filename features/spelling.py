"""Spelling features: orthographic flags, affixes, and the word's identity."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.validation import check_integer
from bmmm.features.base import EncodedValues, WordFeature
from bmmm.sampler.blocks import Block
from bmmm.text._spelling import factorize_affixes
from bmmm.text.char_array import CharArray
from bmmm.text.corpus import Corpus
from bmmm.text.counts import Counts
from bmmm.text.shapes import (
    ALPHANUMERIC,
    CAPITAL,
    DIGIT,
    HYPHEN,
    LETTER_PUNCTUATION,
    PUNCTUATION,
    compute_shape_flags,
    compute_word_shape,
)

MORPHOLOGY_GROUP = "morphology"
FLAG_NAMES = frozendict(
    {CAPITAL: "capital", HYPHEN: "hyphen", DIGIT: "digit", PUNCTUATION: "punctuation"}
)
_FLAG_COLUMN = np.array(list(FLAG_NAMES), np.uint8)[:, None]
# ALPHANUMERIC is the highest bit of a shape.
N_SHAPES = 2 * ALPHANUMERIC
# For fewer words than this, a Python loop is faster than the vectorized shape function.
_MIN_VECTORIZED_WORDS = 32


def _format_shape(shape: int) -> str:
    """Return the column name for the bit flags in `shape`, such as "capital+digit"."""
    names = [name for flag, name in FLAG_NAMES.items() if shape & flag]
    if not shape & ALPHANUMERIC:
        names.append("no letter or digit")
    return "+".join(names) or "plain"


_SHAPE_NAMES = tuple(map(_format_shape, range(N_SHAPES)))


@dataclass(kw_only=True)
class Orthography(WordFeature):
    """Flags for an initial capital, a hyphen, a digit and punctuation, by Unicode category.

    Attributes:
        joint: Whether the combination of flags is one value. Otherwise each flag is a block.
        letter_marks: The punctuation characters that count as letters in a word, as in `ng'ombe`.
    """

    name: ClassVar[str] = "orthography"
    joint: bool = False
    letter_marks: str = LETTER_PUNCTUATION

    def encode_words(self, words: list[str]) -> list[EncodedValues]:
        """Return the flags of `words`, as one block if `joint`, or else as one for each flag."""
        if len(words) < _MIN_VECTORIZED_WORDS:
            shapes = np.array(
                [compute_word_shape(word, self.letter_marks) for word in words], np.uint8
            )
        else:
            shapes = compute_shape_flags(CharArray(words), self.letter_marks)
        if self.joint:
            return [EncodedValues("shape", list(_SHAPE_NAMES), shapes, min_types=1)]
        flag_values = np.sign(shapes & _FLAG_COLUMN)
        return [
            EncodedValues(name, ["no", "yes"], flag_values[index], group=MORPHOLOGY_GROUP)
            for index, name in enumerate(FLAG_NAMES.values())
        ]


@dataclass(kw_only=True)
class Affixes(WordFeature):
    """A word's last and first characters, in lower case.

    Attributes:
        suffixes: The suffix lengths. Each gives a block.
        prefixes: The prefix lengths. Each gives a block.
        min_types: A fit drops the affixes that occur in fewer word types.
    """

    name: ClassVar[str] = "affixes"
    suffixes: tuple[int, ...] = (1, 2, 3)
    prefixes: tuple[int, ...] = (2,)
    min_types: int = 3

    def __post_init__(self) -> None:
        for name, lengths in (("suffixes", self.suffixes), ("prefixes", self.prefixes)):
            for index, length in enumerate(lengths):
                check_integer(f"{name}[{index}]", length, 1)

    def encode_words(self, words: list[str]) -> list[EncodedValues]:
        """Return the affixes of `words`, as a block for each length."""
        names, affixes, affix_ids, _ = self._find_affixes(words)
        return [EncodedValues(name, affixes[i], affix_ids[i]) for i, name in enumerate(names)]

    def blocks(self, corpus: Counts) -> list[Block]:
        """Return a block for each length, without the affixes that are rare in `corpus`."""
        return self._build_sorted_blocks(corpus.words, self.min_types)

    def compute_token_blocks(self, corpus: Corpus) -> list[Block]:
        """Return a block for each length, with a row for each token of `corpus`."""
        # This also runs on new text, so rare affixes are left for `Extractor.fit` to drop.
        return [
            replace(block.select_rows(corpus.ids), min_types=self.min_types)
            for block in self._build_sorted_blocks(corpus.words, min_types=1)
        ]

    def _find_affixes(self, words: list[str]) -> tuple[list[str], list[list[str]], Array, Array]:
        """Return the block names, and then the results of `factorize_affixes`."""
        lengths = {f"suffix{length}": -length for length in self.suffixes}
        lengths |= {f"prefix{length}": length for length in self.prefixes}
        characters = CharArray.from_lowercased(words)
        return list(lengths), *factorize_affixes(characters, list(lengths.values()))

    def _build_sorted_blocks(self, words: list[str], min_types: int) -> list[Block]:
        """Return blocks of the affixes that `min_types` words have, with columns in hash order.

        A fit's floating-point sums, and so its result for a seed, depend on the column order.
        """
        blocks = []
        for name, affixes, affix_ids, keys in zip(*self._find_affixes(words), strict=True):
            kept_ids = np.flatnonzero(np.bincount(affix_ids) >= min_types)
            kept_ids = kept_ids[keys[kept_ids].argsort()]
            columns = [affixes[affix_id] for affix_id in kept_ids.tolist()]
            column_ids = np.full(len(affixes), -1)
            column_ids[kept_ids] = np.arange(len(columns))
            blocks.append(EncodedValues(name, columns, column_ids[affix_ids]).to_block(len(words)))
        return blocks


@dataclass(kw_only=True)
class Word(WordFeature):
    """The word's identity. It is uninformative for types, but relates the tokens of one word."""

    name: ClassVar[str] = "word"

    def encode_words(self, words: list[str]) -> list[EncodedValues]:
        """Return one block in which each of `words` is its own value."""
        return [EncodedValues(self.name, words, np.arange(len(words)))]
