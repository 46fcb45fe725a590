"""Applies any built-in features to a short text, without building sparse matrices.

`Extractor.transform` takes milliseconds in SciPy's constructors, however few the words are. This
module gives the same counts as Python lists. The features themselves are defined only by their
`encode_words` or `columns_by_word`, which both paths use.
"""

from collections.abc import Sequence

from bmmm.features.base import WordFeature
from bmmm.features.builtin import is_built_in
from bmmm.features.context import BOUNDARY_COLUMN, NeighbourFeature
from bmmm.features.extractor import Extractor
from bmmm.sampler.blocks import Block

type Token = tuple[Sequence[str], int]
"""A token, as its sentence and its position there."""
type ColumnLists = list[list[int]]
"""One block: for each row, its column ids, each repeated as many times as it counts."""


def can_list_columns(extractor: Extractor) -> bool:
    """Return whether every feature is built in, and every block's column names are unique."""
    has_unique_names = all(
        len(block.column_ids) == len(block.columns) for block in extractor.layout
    )
    return has_unique_names and all(map(is_built_in, extractor.features))


def list_columns(
    extractor: Extractor, words: list[str], tokens_by_row: Sequence[Sequence[Token]]
) -> list[ColumnLists]:
    """Return the counts of each block in `extractor.layout`.

    Args:
        extractor: An extractor for which `can_list_columns` is true.
        words: The word of each row.
        tokens_by_row: The tokens whose neighbours each row counts.
    """
    blocks: list[ColumnLists] = []
    for feature, layout in zip(extractor.features, extractor.layouts, strict=True):
        if isinstance(feature, WordFeature):
            blocks += _list_spelling_columns(feature, layout, words)
        elif isinstance(feature, NeighbourFeature):
            blocks += _list_neighbour_columns(feature, layout, tokens_by_row)
        else:  # This is an `Alignment`, and new text has no translation.
            blocks += [[[] for _ in words] for _ in layout]
    return blocks


def _list_spelling_columns(
    feature: WordFeature, layout: list[Block], words: list[str]
) -> list[ColumnLists]:
    blocks = []
    for values, block in zip(feature.encode_words(words), layout, strict=True):
        column_ids = [block.column_ids.get(values.columns[i]) for i in values.column_ids.tolist()]
        if values.row_indices is None:
            blocks.append([[] if column_id is None else [column_id] for column_id in column_ids])
            continue
        rows: ColumnLists = [[] for _ in words]
        for row, column_id in zip(values.row_indices.tolist(), column_ids, strict=True):
            if column_id is not None:
                rows[row].append(column_id)
        blocks.append(rows)
    return blocks


def _list_neighbour_columns(
    feature: NeighbourFeature, layout: list[Block], tokens_by_row: Sequence[Sequence[Token]]
) -> list[ColumnLists]:
    blocks = []
    for offset, block in zip(feature.offsets, layout, strict=True):
        # A block's columns are the feature's, and then the boundary unless the method dropped it.
        boundary_id = block.column_ids.get(BOUNDARY_COLUMN, -1)
        rows = []
        for tokens in tokens_by_row:
            column_ids: list[int] = []
            for neighbour, count in _count_neighbours(tokens, offset).items():
                column_id = (
                    boundary_id if neighbour is None else feature.columns_by_word.get(neighbour, -1)
                )
                if column_id >= 0:
                    column_ids += [column_id] * round(count**feature.damping)
            rows.append(column_ids)
        blocks.append(rows)
    return blocks


def _count_neighbours(tokens: Sequence[Token], offset: int) -> dict[str | None, int]:
    """Count the words at `offset` from `tokens`. None is the sentence boundary."""
    counts: dict[str | None, int] = {}
    for sentence, position in tokens:
        index = position + offset
        neighbour = sentence[index] if 0 <= index < len(sentence) else None
        counts[neighbour] = counts.get(neighbour, 0) + 1
    return counts
