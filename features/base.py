"""The base classes of features. Subclass `WordFeature` or `FeatureKind` for a custom feature."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import ClassVar, NamedTuple

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.errors import InputError
from bmmm._util.progress import create_progress_bar
from bmmm._util.sparse import count_pairs, encode_one_hot
from bmmm.sampler.blocks import Block
from bmmm.text.corpus import Corpus
from bmmm.text.counts import Counts, factorize

# On a terminal, creating a progress bar takes longer than encoding a sentence.
_MIN_WORDS_FOR_PROGRESS = 100


@dataclass(kw_only=True)
class FeatureKind:
    """A feature extractor, which converts a corpus to count blocks.

    Attributes:
        name: The feature's name, by default that of its class in lower case.
        weight: The factor on the log-likelihood of each of its blocks.
    """

    name: ClassVar[str] = ""
    weight: float = 1.0

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__.lower())

    @property
    def needs_tokens(self) -> bool:
        """Whether the feature requires a `Corpus`, and not only `Counts`."""
        return False

    @property
    def input_paths(self) -> tuple[str, ...]:
        """The files that the feature reads."""
        return ()

    def learn(self, corpus: Counts) -> FeatureKind:
        """Return a copy that is fitted to the training `corpus`, and can be applied to others."""
        return self

    def to_paper_variant(self) -> FeatureKind:
        """Return the feature with the defaults of the methods "paper" and "tokens"."""
        return self

    def strip_training_data(self) -> FeatureKind:
        """Return the feature without any state that applies only to the training corpus."""
        return self

    def blocks(self, corpus: Counts) -> list[Block]:
        """Return count blocks with a row for each of `corpus.words`."""
        raise NotImplementedError(f"{type(self).__name__} must define blocks(corpus)")

    def compute_word_blocks(self, corpus: Counts, word_ids: Array) -> list[Block]:
        """Return count blocks with a row for each of `word_ids`, which index `corpus.words`."""
        return [block.select_rows(word_ids) for block in self.blocks(corpus)]

    def compute_token_blocks(self, corpus: Corpus) -> list[Block]:
        """Return count blocks with a row for each token of `corpus`."""
        return [block.select_rows(corpus.ids) for block in self.blocks(corpus)]


class EncodedValues(NamedTuple):
    """The content of one block as plain arrays, which are cheaper to build than a sparse matrix.

    Attributes:
        name: The block's name.
        columns: The name of each column.
        column_ids: The column of each value. It may be -1, for none, if `row_indices` is None.
        row_indices: The row of each value, in ascending order, or None if each row has one value.
        group: See `Block`.
        min_types: See `Block`.
    """

    name: str
    columns: list[str]
    column_ids: Array
    row_indices: Array | None = None
    group: str = ""
    min_types: int = 0

    def to_block(self, n_rows: int) -> Block:
        """Count the values in a block with `n_rows` rows."""
        if self.row_indices is None:
            matrix = encode_one_hot(self.column_ids, len(self.columns))
        else:
            matrix = count_pairs(self.row_indices, self.column_ids, (n_rows, len(self.columns)))
        return Block(self.name, matrix, self.columns, group=self.group, min_types=self.min_types)


class WordFeature(FeatureKind):
    """A feature that depends only on a word's spelling. Subclasses define `values`."""

    def values(self, word: str) -> Iterable[object]:
        """Return any number of categorical values for `word`, usually one."""
        raise NotImplementedError(f"{type(self).__name__} must define values(word)")

    def encode_words(self, words: list[str]) -> list[EncodedValues]:
        """Return the values of `words` in each block. Override it to vectorize `values`."""
        values_by_word: list[list[object]] = []
        show_progress = len(words) >= _MIN_WORDS_FOR_PROGRESS
        with create_progress_bar(self.name, len(words), "word", show_progress) as progress_bar:
            for values in map(self.values, words):
                values_by_word.append([values] if isinstance(values, str | int) else list(values))
                progress_bar.update()
        columns, column_ids = factorize(map(str, chain.from_iterable(values_by_word)))
        row_indices = [row for row, values in enumerate(values_by_word) for _ in values]
        return [EncodedValues(self.name, columns, column_ids, np.array(row_indices, int))]

    def compute_spelling_blocks(self, words: list[str]) -> list[Block]:
        """Return count blocks with a row for each of `words`."""
        return [values.to_block(len(words)) for values in self.encode_words(words)]

    def blocks(self, corpus: Counts) -> list[Block]:
        """Return count blocks with a row for each of `corpus.words`."""
        return self.compute_spelling_blocks(corpus.words)

    def compute_word_blocks(self, corpus: Counts, word_ids: Array) -> list[Block]:
        """Return count blocks with a row for each of `word_ids`, which index `corpus.words`."""
        words = [corpus.words[word_id] for word_id in word_ids.tolist()]
        return self.compute_spelling_blocks(words)

    def compute_token_blocks(self, corpus: Corpus) -> list[Block]:
        """Return count blocks with a row for each token of `corpus`."""
        word_blocks = self.compute_spelling_blocks(corpus.words)
        return [block.select_rows(corpus.ids) for block in word_blocks]


class MissingFeature(FeatureKind):
    """The placeholder for a custom feature in a loaded model, since a model file holds no code."""

    def __init__(self, name: str, weight: float = 1.0) -> None:
        self.name = name  # type: ignore[misc]
        self.weight = weight

    def __repr__(self) -> str:
        return f"MissingFeature({self.name!r})"

    def blocks(self, corpus: Counts) -> list[Block]:
        """Raise an `InputError` that explains how to supply the feature."""
        raise InputError(
            f"the model needs the custom feature '{self.name}' to classify unseen words: "
            "open it with bmmm.load(path, features=[...])"
        )
