"""Features from a word-aligned translation: the classes or neighbours of the linked words."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from bmmm import registry
from bmmm._util.arrays import Array
from bmmm._util.sparse import count_pairs
from bmmm._util.validation import check_choice, reject_parameter
from bmmm.features.base import FeatureKind
from bmmm.features.context import Context, NeighbourClasses
from bmmm.io.corpus_reader import CorpusSource, require_corpus
from bmmm.io.input_files import PathLike, collect_paths
from bmmm.sampler.blocks import Block
from bmmm.text.corpus import Corpus
from bmmm.text.counts import Counts, normalize_nfc
from bmmm.text.read_options import ReadOptions
lazy from bmmm.features.token_links import TokenLinks, link_tokens
lazy from bmmm.features.translation import read_translation

ALIGNED_CLASS_BLOCK = "aligned_class"
CLASS_COUNT_DAMPING = 0.7


class _BlockValues(NamedTuple):
    """The values of one block: a column, or -1, for each target token or for each link."""

    name: str
    column_ids: Array
    columns: list[str]


@dataclass(init=False)
class Alignment(FeatureKind):
    """Features from a sentence-aligned translation. Use one instance for each translation.

    Args:
        translation: A path, a corpus or token lists, with the text's verses or sentence ids, or
            else with a line for each of its lines. Of a `source ||| target` file, the target side
            is used.
        links: A Pharaoh or GIZA++ A3 file, or several to intersect. By default the built-in
            aligner links the tokens.
        weight: The factor on the log-likelihood.
        values: "classes" counts the classes of the linked words. "neighbours" counts their
            neighbours, as in the paper, and is the default for the methods "paper" and "tokens".
        classes: The translation's classes, as a model or a mapping, possibly from a larger corpus.
            By default they are induced from the translation.
        n_classes: The number of classes to induce.
        n_words: The number of context words, for "neighbours".
        seed: The seed for inducing the classes.
        linked: The fraction of the text's tokens that have a link, which `learn` sets.
        read_options: The options for reading the translation's files.
        **read_keywords: Single options, as for `read_corpus`: `format`, `encoding`, `tokenize`,
            `letters`, `text_column` and `tier`.
    """

    name: ClassVar[str] = "alignment"
    translation: CorpusSource | None = field(repr=False)
    links: PathLike | Sequence[PathLike] | None
    values: str | None
    classes: Any = field(repr=False)
    n_classes: int
    n_words: int
    seed: int
    linked: float | None
    read_options: ReadOptions

    def __init__(
        self,
        translation: CorpusSource | None,
        links: PathLike | Sequence[PathLike] | None = None,
        *,
        weight: float = 1.0,
        values: str | None = None,
        classes: Any = None,
        n_classes: int = 12,
        n_words: int = 100,
        seed: int = 0,
        linked: float | None = None,
        read_options: ReadOptions | None = None,
        **read_keywords: Any,
    ) -> None:
        if values is not None:
            check_choice("values", values, ("classes", "neighbours"))
        if read_options is not None:
            read_keywords = read_options.to_keywords() | read_keywords
        self.translation = translation
        self.links = links
        self.weight = weight
        self.values = values
        self.classes = classes
        self.n_classes = n_classes
        self.n_words = n_words
        self.seed = seed
        self.linked = linked
        self.read_options = ReadOptions.from_keywords(**read_keywords)
        # `learn` sets these: the training token of each link, and its values in each block.
        self._source_tokens: Array | None = None
        self._link_values: list[_BlockValues] = []

    @property
    def needs_tokens(self) -> bool:
        """Whether there is a translation to align the tokens with."""
        return self.translation is not None

    @property
    def input_paths(self) -> tuple[str, ...]:
        """The files of the translation and of the links."""
        return collect_paths(self.translation, self.links)

    def to_paper_variant(self) -> Self:
        """Return a copy in which `values` defaults to "neighbours"."""
        return replace(self, values=self.values or "neighbours")

    def link_tokens(self, corpus: Counts) -> TokenLinks:
        """Read the translation, and return the links between its tokens and those of `corpus`."""
        if self.translation is None:
            reject_parameter("translation", None, "a path, a corpus or token lists")
        source = require_corpus(corpus)
        target = read_translation(self.translation, self.read_options)
        return link_tokens(source, target, self.links, encoding=self.read_options.encoding)

    def resolve_classes(self, target: Corpus, fit_classes: Callable[[Corpus], Any]) -> Any:
        """Return the translation's classes: a model, or a dict whose keys are words in NFC.

        Args:
            target: The translation.
            fit_classes: A function that fits a model to `target`, for when `classes` is None.
        """
        if self.classes is None:
            return fit_classes(target)
        if isinstance(self.classes, Mapping):
            return {normalize_nfc(word): label for word, label in self.classes.items()}
        if not hasattr(self.classes, "label_tokens"):
            reject_parameter("classes", self.classes, "a model or a mapping")
        return self.classes

    def learn(self, corpus: Counts) -> Self:
        """Return a copy that holds the values of the links of `corpus`, and not the translation."""
        links = self.link_tokens(corpus)
        if self.values == "neighbours":
            target_values = self._compute_neighbour_values(links.bitext.target)
        else:
            target_values = [self._compute_class_values(links.bitext.target)]
        fitted = replace(self, translation=None, classes=None, linked=links.linked_fraction)
        fitted._source_tokens = links.source_tokens
        fitted._link_values = [
            _BlockValues(name, column_ids[links.target_tokens], columns)
            for name, column_ids, columns in target_values
        ]
        return fitted

    def strip_training_data(self) -> Alignment:
        """Return a feature with no blocks, since new text has no translation."""
        return Alignment(None, linked=self.linked)

    def blocks(self, corpus: Counts) -> list[Block]:
        """Return count blocks with a row for each word of the training `corpus`."""
        if not isinstance(corpus, Corpus):
            return []
        return self._count_links(corpus.ids, len(corpus.words))

    def compute_token_blocks(self, corpus: Corpus) -> list[Block]:
        """Return count blocks with a row for each token of the training `corpus`."""
        return self._count_links(np.arange(corpus.n_tokens), corpus.n_tokens)

    def _induce_classes(self, target: Corpus) -> Any:
        return registry.fit(target, min(self.n_classes, len(target.words)), seed=self.seed)

    def _compute_class_values(self, target: Corpus) -> _BlockValues:
        classes = self.resolve_classes(target, self._induce_classes)
        if isinstance(classes, dict):
            word_labels, columns = NeighbourClasses.of(classes).get_word_columns(target)
            return _BlockValues(ALIGNED_CLASS_BLOCK, word_labels[target.ids], columns)
        columns = [f"class {label}" for label in range(classes.n_classes)]
        return _BlockValues(ALIGNED_CLASS_BLOCK, classes.label_tokens(target), columns)

    def _compute_neighbour_values(self, target: Corpus) -> list[_BlockValues]:
        context = Context(n_words=self.n_words).learn(target)
        column_ids, columns = context.get_neighbour_columns(target)
        return [
            _BlockValues(
                f"aligned{offset:+}", column_ids[target.get_neighbour_ids(offset)], columns
            )
            for offset in context.offsets
        ]

    def _count_links(self, token_rows: Array, n_rows: int) -> list[Block]:
        """Count each link's values in the row that `token_rows` gives for its source token."""
        blocks = []
        for name, column_ids, columns in self._link_values:
            has_value = column_ids >= 0
            row_indices = token_rows[self._source_tokens][has_value]
            matrix = count_pairs(row_indices, column_ids[has_value], (n_rows, len(columns)))
            group = self.name
            if name == ALIGNED_CLASS_BLOCK:
                matrix.data = np.rint(matrix.data**CLASS_COUNT_DAMPING).astype(np.int64)
                group = ALIGNED_CLASS_BLOCK
            blocks.append(Block(name, matrix, columns, group=group))
        return blocks
