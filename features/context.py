"""Distributional features: a word's frequent neighbours, or the classes of all its neighbours."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from bmmm import registry
from bmmm._util.arrays import Array
from bmmm._util.sparse import Sparse, encode_one_hot
from bmmm._util.validation import check_integer
from bmmm.features.base import FeatureKind
from bmmm.sampler.blocks import Block
from bmmm.text.corpus import Corpus
from bmmm.text.counts import Counts, factorize, find_ids

BOUNDARY_COLUMN = "(sentence edge)"
MAX_WINDOW = 100


@dataclass(kw_only=True)
class NeighbourFeature(FeatureKind):
    """A feature that counts one value for each neighbour, in a block for each offset.

    Subclasses define `columns` and `get_vocabulary`.

    Attributes:
        window: The number of neighbours on each side.
        damping: The exponent that is applied to the count of each (word, neighbour) pair.
    """

    window: int = 1
    damping: float = 1.0

    def __post_init__(self) -> None:
        check_integer("window", self.window, 1, MAX_WINDOW)

    @property
    def needs_tokens(self) -> bool:
        """Whether the window is wider than the bigrams that `Counts` holds."""
        return self.window > 1

    @property
    def offsets(self) -> list[int]:
        """The neighbours' positions relative to the word."""
        return [offset for offset in range(-self.window, self.window + 1) if offset]

    @property
    def columns(self) -> list[str]:
        """The column names, without the sentence boundary."""
        raise NotImplementedError

    def get_vocabulary(self) -> tuple[list[str], Array]:
        """Return the words that count as neighbours, and the column of each, or -1."""
        raise NotImplementedError

    @cached_property
    def columns_by_word(self) -> dict[str, int]:
        """`get_vocabulary` as a dictionary."""
        words, column_ids = self.get_vocabulary()
        return dict(zip(words, column_ids.tolist(), strict=True))

    def get_word_columns(self, corpus: Counts) -> tuple[Array, list[str]]:
        """Return the column, or -1, that each of `corpus.words` counts in, and `columns`."""
        words, column_ids = self.get_vocabulary()
        if corpus.words[: len(words)] != words:
            return find_ids(self.columns_by_word, corpus.words), self.columns
        # The training corpus needs no lookups.
        return np.append(column_ids, np.full(len(corpus.words) - len(words), -1)), self.columns

    def get_neighbour_columns(self, corpus: Counts) -> tuple[Array, list[str]]:
        """Return `get_word_columns`, with the sentence boundary as the last word and column."""
        column_ids, columns = self.get_word_columns(corpus)
        return np.append(column_ids, len(columns)), [*columns, BOUNDARY_COLUMN]

    def blocks(self, corpus: Counts) -> list[Block]:
        """Return a block for each offset, with a row for each of `corpus.words`."""
        encoding, columns = self._encode_neighbours(corpus)
        blocks = []
        for offset in self.offsets:
            pair_counts = corpus.count_neighbours(offset, self.damping)
            blocks.append(self._create_block(offset, pair_counts @ encoding, columns))
        return blocks

    def compute_word_blocks(self, corpus: Counts, word_ids: Array) -> list[Block]:
        """Return a block for each offset, with a row for each of `word_ids`."""
        encoding, columns = self._encode_neighbours(corpus)
        blocks = []
        for offset in self.offsets:
            pair_counts = corpus.count_neighbours(offset, self.damping)[word_ids]
            blocks.append(self._create_block(offset, pair_counts @ encoding, columns))
        return blocks

    def compute_token_blocks(self, corpus: Corpus) -> list[Block]:
        """Return a block for each offset, with a row for each token of `corpus`."""
        encoding, columns = self._encode_neighbours(corpus)
        return [
            self._create_block(offset, encoding[corpus.get_neighbour_ids(offset)], columns)
            for offset in self.offsets
        ]

    def _encode_neighbours(self, corpus: Counts) -> tuple[Sparse, list[str]]:
        """Return a one-hot matrix of shape (n_words + 1, n_columns), and the column names."""
        column_ids, columns = self.get_neighbour_columns(corpus)
        return encode_one_hot(column_ids, len(columns)), columns

    def _create_block(self, offset: int, matrix: Sparse, columns: list[str]) -> Block:
        return Block(f"{self.name}{offset:+}", matrix, columns, group=self.name)


@dataclass(kw_only=True)
class Context(NeighbourFeature):
    """A word's neighbours among the most frequent words.

    Attributes:
        n_words: The number of context words.
        words: The context words. By default `learn` takes them from the training corpus.
    """

    name: ClassVar[str] = "context"
    n_words: int = 100
    words: list[str] = field(default_factory=list, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("n_words", self.n_words, 1, reason="the number of context words")

    def learn(self, corpus: Counts) -> Self:
        """Return a copy whose context words are the most frequent words of `corpus`."""
        return replace(self, words=self.words or corpus.words[: self.n_words])

    @property
    def columns(self) -> list[str]:
        """The context words."""
        return self.words

    def get_vocabulary(self) -> tuple[list[str], Array]:
        """Return the context words, each of which has its own column."""
        return self.words, np.arange(len(self.words))


@dataclass(kw_only=True)
class NeighbourClasses(NeighbourFeature):
    """The classes of a word's neighbours, so that rare neighbours are counted too.

    Attributes:
        n_classes: The number of classes.
        seed: The seed for inducing the classes.
        words: The words that have a class.
        labels: The class of each of `words`, from 0. By default `learn` induces the classes.
    """

    name: ClassVar[str] = "neighbour_classes"
    n_classes: int = 64
    seed: int = 0
    words: list[str] = field(default_factory=list, repr=False)
    labels: Array | None = field(default=None, repr=False, compare=False)

    @classmethod
    def of(cls, classes: Mapping[str, object], **options: Any) -> Self:
        """Create the feature from existing classes.

        Args:
            classes: The class of each word, such as `model.classes`.
            **options: `window`, `damping` and `weight`.
        """
        class_keys, labels = factorize(classes.values())
        if all(isinstance(key, int) and key >= 0 for key in class_keys):
            labels = np.array(class_keys)[labels]
        n_classes = int(labels.max(initial=0)) + 1
        return cls(words=list(classes), labels=labels, n_classes=n_classes, **options)

    @property
    def columns(self) -> list[str]:
        """The column name of each class."""
        return [f"class {label}" for label in range(self.n_classes)]

    def learn(self, corpus: Counts) -> Self:
        """Return the feature with classes induced from `corpus`, unless it has `labels`."""
        if self.labels is not None:
            return self
        model = registry.fit(corpus, min(self.n_classes, len(corpus.words)), seed=self.seed)
        return replace(self, words=corpus.words, labels=model.labels, n_classes=model.n_classes)

    def get_vocabulary(self) -> tuple[list[str], Array]:
        """Return `words` and `labels`."""
        assert self.labels is not None, "call learn() first"
        return self.words, self.labels
