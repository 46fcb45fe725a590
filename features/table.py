"""Word-by-feature count matrices for other clustering algorithms."""

from dataclasses import dataclass, replace
from typing import Any, Self

from scipy import sparse

from bmmm._util.errors import InputError
from bmmm._util.sparse import Sparse
from bmmm.features.context import Context
from bmmm.features.extractor import Extractor
from bmmm.features.selection import FeatureDefaults, FeatureRequest, Features, resolve_read_options
from bmmm.features.spelling import Affixes, Orthography
from bmmm.io.corpus_reader import CorpusSource
from bmmm.io.input_files import PathLike
from bmmm.sampler.blocks import Block
from bmmm.text.counts import Counts
from bmmm.text.read_options import ReadOptions
lazy from bmmm.features.table_files import save_table

TABLE_DEFAULTS = FeatureDefaults((Context(), Affixes(), Orthography()))


@dataclass(frozen=True)
class FeatureTable:
    """The feature counts of a corpus's word types.

    Attributes:
        matrix: The counts, as a SciPy CSR array of shape (n_words, n_columns).
        words: The word of each row.
        columns: The name of each column, such as "context-1=the".
        spans: The columns of each feature.
        extractor: The fitted features.
        sources: The files of the corpus.
        read_options: The options that those files were read with.
    """

    matrix: Sparse
    words: list[str]
    columns: list[str]
    spans: dict[str, slice]
    extractor: Extractor
    sources: tuple[str, ...]
    read_options: ReadOptions

    @classmethod
    def from_blocks(cls, corpus: Counts, blocks: list[Block], extractor: Extractor) -> Self:
        """Concatenate the `blocks` that `extractor` computed for `corpus`."""
        matrix = sparse.hstack([block.matrix for block in blocks], format="csr")
        matrix.sort_indices()
        columns = [f"{block.name}={column}" for block in blocks for column in block.columns]
        spans = {}
        start = 0
        for name, layout in extractor.get_layouts_by_name().items():
            stop = start + sum(len(block.columns) for block in layout)
            spans[name] = slice(start, stop)
            start = stop
        return cls(
            matrix, corpus.words, columns, spans, extractor, corpus.sources, corpus.read_options
        )

    def transform(self, corpus: CorpusSource | Counts, **options: Any) -> Self:
        """Return a table with the same columns for another corpus.

        Args:
            corpus: A path, a `Corpus`, `Counts`, or an iterable of token lists.
            **options: The options of `read_corpus`. By default, files are tokenized as this
                table's were.
        """
        requested = ReadOptions.from_keywords(**options)
        read_options = resolve_read_options(requested, corpus, self.read_options)
        request = FeatureRequest(read_options=read_options)
        text, _ = request.load_inputs(corpus, TABLE_DEFAULTS, self.extractor.needs_tokens)
        return self.from_blocks(text, self.extractor.transform(text), self.extractor)

    def save(self, path: PathLike) -> None:
        """Write the table to `path`, as .npz, Matrix Market (.mtx), .tsv or .csv by its suffix."""
        save_table(self, path)

    def __repr__(self) -> str:
        return f"<FeatureTable: {len(self.words):,} words, {len(self.columns):,} columns>"


def extract(
    corpus: CorpusSource | Counts, features: Features | None = None, **options: Any
) -> FeatureTable:
    """Count the features of each word type.

    Args:
        corpus: A path, a `Corpus`, `Counts`, or an iterable of token lists.
        features: Feature names and configured features; by default context, affixes and
            orthography.
        **options: The options of `bmmm.fit` for reading, features and translations.
    """
    request = replace(FeatureRequest.pop_options(options, corpus), features=features)
    if options:
        raise InputError(f"{next(iter(options))} does not apply to extract")
    text, features = request.load_inputs(corpus, TABLE_DEFAULTS)
    extractor, blocks = Extractor.fit(text, features)
    return FeatureTable.from_blocks(text, blocks, extractor)
