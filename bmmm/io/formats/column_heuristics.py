"""Heuristics that identify the columns of a file with one token per line. Indices count from 0."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bmmm._util.errors import InputError
from bmmm.text.read_options import ReadOptions
from bmmm.text.upos import is_common_tag

MIN_UNIFORM_WIDTH_FRACTION = 0.8
MIN_POSITION_CHANGE_FRACTION = 0.7
MIN_ROWS_FOR_TYPE_RATIO = 30
MAX_TAG_TO_WORD_TYPE_RATIO = 2.5

_TAG_SHAPE = re.compile(r"[A-Z][A-Z\d$*+|:=_.-]*|[^\w\s]+|\d+")
_DIGIT = re.compile(r"\d")
_WORD_HEADERS = frozenset({"word", "token", "form"})
_TAG_HEADERS = frozenset({"tag", "pos", "upos", "class", "label"})

type ColumnCells = tuple[str, ...]


class BoundaryColumn(NamedTuple):
    """A column that shows the sentence boundaries in a file without blank lines.

    Attributes:
        column: The column's index.
        start_value: The value that starts each sentence, if the column numbers the tokens. It is
            None if the column identifies the sentences, so that each change is a boundary.
    """

    column: int
    start_value: str | None


def find_modal_width(rows: list[list[str]]) -> tuple[int, int]:
    """Return the most frequent length among `rows`, and the number of rows that have it."""
    return Counter(map(len, rows)).most_common(1)[0]


def is_tag_column(cells: Sequence[str]) -> bool:
    """Return whether `cells` look like uppercase tags, or are mostly well-known tags."""
    n_capitalized = sum(cell[:1].isupper() for cell in cells)
    if 2 * n_capitalized >= len(cells) and all(map(_TAG_SHAPE.fullmatch, cells)):
        return True
    return len(cells) > 2 and 2 * sum(map(is_common_tag, cells)) > len(cells)


def has_tag_column(rows: list[list[str]], has_blank_lines: bool) -> bool:
    """Return whether the rows have a uniform width, and a column after the first may be tags.

    Args:
        rows: The fields of each line. There is at least one row.
        has_blank_lines: Whether blank lines separate groups of rows.
    """
    width, n_uniform = find_modal_width(rows)
    if width < 2 or n_uniform < max(2, MIN_UNIFORM_WIDTH_FRACTION * len(rows)):
        return False
    words, *other_columns = zip(*(row for row in rows if len(row) == width), strict=True)
    n_word_types = len(set(words))
    for cells in other_columns:
        has_few_values = 1 < len(set(cells)) < n_word_types / 3 and any(map(str.isalnum, cells))
        has_class_numbers = width == 2 and n_word_types > 3 and all(map(str.isdecimal, cells))
        if is_tag_column(cells) or has_class_numbers:
            return True
        if has_few_values and (has_blank_lines or width == 2):
            return True
    return False


def _is_lemma_column(words: ColumnCells, cells: ColumnCells) -> bool:
    """Return whether most alphabetic `words` share their first two letters with their cell."""
    pairs = [
        (word.lower(), cell.lower())
        for word, cell in zip(words, cells, strict=True)
        if word.isalpha()
    ]
    n_similar = sum(len(cell) > 1 and word[:2] == cell[:2] for word, cell in pairs)
    return 2 * n_similar > len(pairs)


def select_word_column(columns: list[ColumnCells], options: ReadOptions) -> int:
    """Return the index that `options` specify, or of the first of `columns` that is not numbers."""
    if options.word_column:
        return options.word_column - 1
    if len(columns) <= 2 and columns[0][:2] != ("1", "2"):
        return 0
    is_numeric = [all(map(str.isdecimal, cells)) for cells in columns]
    if len(columns) > 1 and is_numeric[1] and all(map(_DIGIT.search, columns[0])):
        is_numeric[0] = len(columns) > 3  # A sentence id precedes the token's position.
    return is_numeric.index(False) if False in is_numeric else 0


def select_tag_column(
    columns: list[ColumnCells], word_column: int, options: ReadOptions
) -> int | None:
    """Return the index of the tag column, or None if there is none.

    Unless `options` specify it, it is the first of `columns` after `word_column` that has neither
    lemmas nor glosses.
    """
    if options.tag_column:
        return options.tag_column - 1
    candidates = [
        index
        for index in range(word_column + 1, len(columns))
        if not _is_lemma_column(columns[word_column], columns[index])
    ]
    if not candidates:
        return None
    if len(candidates) == 1 or is_tag_column(columns[candidates[0]]):
        return candidates[0]
    first, second = candidates[:2]
    n_first_values = len(set(columns[first]))
    is_first_glosses = n_first_values > len(set(columns[word_column])) / 2 and (
        n_first_values > 3 * len(set(columns[second])) or is_tag_column(columns[second])
    )
    return second if is_first_glosses else first


def find_boundary_column(
    columns: list[ColumnCells], word_column: int, tag_column: int | None
) -> BoundaryColumn | None:
    """Find token positions, or else sentence ids, among the `columns` before `word_column`.

    The `tag_column` is never taken for sentence ids.
    """
    boundary_column = None
    for index, cells in enumerate(columns[:word_column]):
        n_changes = sum(map(str.__ne__, cells, cells[1:], strict=False))
        if all(map(str.isdecimal, cells)) and n_changes > MIN_POSITION_CHANGE_FRACTION * len(cells):
            boundary_column = BoundaryColumn(index, cells[0])
        elif boundary_column is None and len(set(cells)) == n_changes + 1 and index != tag_column:
            boundary_column = BoundaryColumn(index, None)
    return boundary_column


def validate_word_column(columns: list[ColumnCells], word_column: int, file_name: str) -> None:
    """Raise an `InputError` if the detected word column has ids, tags, quoting or a header.

    Args:
        columns: The cells of each column in the file's head.
        word_column: The index of the detected word column.
        file_name: The file's name, for messages.
    """
    words = columns[word_column]
    next_cells = columns[min(word_column + 1, len(columns) - 1)]
    n_word_types = len(set(words))
    n_next_types = len(set(next_cells))
    has_too_few_types = (
        len(words) >= MIN_ROWS_FOR_TYPE_RATIO
        and MAX_TAG_TO_WORD_TYPE_RATIO * n_word_types < n_next_types
    )
    has_tags_first = (
        len(words) > 2
        and n_word_types < n_next_types
        and all(map(_TAG_SHAPE.fullmatch, words))
        and not all(map(_TAG_SHAPE.fullmatch, next_cells))
    )
    if has_too_few_types or has_tags_first:
        raise InputError(
            f"{file_name} seems to have ids or tags first: pass --word-column and --tag-column"
        )
    if all(len(word) > 2 and word[0] == word[-1] == '"' for word in words):
        raise InputError(f"{file_name} has every word in quotation marks: save it unquoted")
    first_row = {cells[0].lower() for cells in columns}
    if first_row & _WORD_HEADERS and first_row & _TAG_HEADERS:
        raise InputError(f"{file_name}, line 1: this is a header, not a word: remove it")
