"""Find the word column and the tag column of a word list. Indices count from 0."""

import re
from collections.abc import Container
from typing import NamedTuple

from bmmm._util.errors import InputError, warn_user
from bmmm.io.dialects import MAX_TITLE_ROWS, TableRow
from bmmm.text.counts import normalize_nfc
from bmmm.text.upos import is_common_tag

# Normalized column names, in order of preference.
WORD_HEADERS = (
    "word",
    "words",
    "form",
    "wordform",
    "token",
    "headword",
    "lexeme",
    "entry",
    "lemma",
)
TAG_HEADERS = (
    *("new tag", "tag", "tags", "class", "upos", "pos", "part of speech", "word class", "ps"),
    *("category", "grammatical category", "grammatical info", "xpos", "label", "cluster"),
)
ROW_NUMBER_HEADERS = ("", "id", "no", "#")
MAX_WIDE_TITLE_ROWS = 2  # The rows above a header that may be as wide as it is.
# Unless the first column looks like tags, the second is the words only if it has this many times
# the known words of the first or, with no known words, if the first has under this fraction of
# its distinct values.
MIN_SWAP_KNOWN_RATIO = 2.1
MAX_SWAP_DISTINCT_FRACTION = 0.4


class WordListLayout(NamedTuple):
    """The layout of a word list.

    Attributes:
        word_column: The index of the words.
        tag_column: The index of the tags.
        data_rows: The rows below any title and header.
        header: The normalized name of each column, or [] if no header was recognized.
    """

    word_column: int
    tag_column: int
    data_rows: list[TableRow]
    header: list[str]


class _ColumnProfile(NamedTuple):
    """Statistics of a column's non-empty cells. `n_known` counts distinct vocabulary words."""

    column: int
    n_cells: int
    n_distinct: int
    n_known: int
    is_numeric: bool
    has_common_tags: bool
    is_tag_like: bool


def _normalize_header(cell: str) -> str:
    return " ".join(re.sub(r"[_.:-]", " ", cell).lower().split())


def _find_named_column(names: list[str], headers: tuple[str, ...]) -> int | None:
    return next((names.index(header) for header in headers if header in names), None)


def _parse_header(cells: list[str]) -> tuple[int, int] | None:
    """Return (word_column, tag_column) if `cells` are a header with a known name for the tags."""
    names = [_normalize_header(cell) for cell in cells]
    tag_column = _find_named_column(names, TAG_HEADERS)
    if tag_column is None or len(cells) < 2:
        return None
    word_column = _find_named_column(names, WORD_HEADERS)
    if word_column is not None:
        return word_column, tag_column
    candidates = (
        column
        for column, name in enumerate(names)
        if name not in ROW_NUMBER_HEADERS and column != tag_column
    )
    word_column = next(candidates, 0)
    # `class NOUN` and `'s POS` are entries.
    if tag_column == 0 or (cells[tag_column] == "POS" and not cells[word_column].istitle()):
        return None
    return word_column, tag_column


def _find_named_layout(rows: list[TableRow]) -> WordListLayout | None:
    """Return the layout that the first header specifies, unless data rows precede that header."""
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        if columns := _parse_header(row.cells):
            n_wide_rows = sum(len(title.cells) >= len(row.cells) for title in rows[:index])
            if n_wide_rows > MAX_WIDE_TITLE_ROWS:
                return None
            return WordListLayout(
                *columns, rows[index + 1 :], list(map(_normalize_header, row.cells))
            )
    return None


def _profile_column(
    rows: list[list[str]], column: int, vocabulary: Container[str]
) -> _ColumnProfile:
    cells = [row[column] for row in rows if column < len(row) and row[column]]
    distinct_cells = set(cells)
    is_numeric = all(map(str.isdecimal, cells))
    has_common_tags = 2 * sum(map(is_common_tag, cells)) > len(cells)
    return _ColumnProfile(
        column=column,
        n_cells=len(cells),
        n_distinct=len(distinct_cells),
        n_known=sum(normalize_nfc(cell) in vocabulary for cell in distinct_cells),
        is_numeric=is_numeric,
        has_common_tags=has_common_tags,
        is_tag_like=has_common_tags or is_numeric or all(map(str.isupper, cells)),
    )


def _is_swapped(first: _ColumnProfile, second: _ColumnProfile, has_known_words: bool) -> bool:
    """Return whether the words are in the `second` column and not in the `first`."""
    if has_known_words:
        ratio = 1 if first.is_tag_like and not second.is_tag_like else MIN_SWAP_KNOWN_RATIO
        has_more_known_words = second.n_known >= max(1, ratio * first.n_known)
        return has_more_known_words and second.n_distinct >= first.n_distinct
    fraction = 1 if first.is_tag_like else MAX_SWAP_DISTINCT_FRACTION
    return first.n_distinct < fraction * second.n_distinct


def _infer_columns(rows: list[list[str]], vocabulary: Container[str]) -> tuple[int, int]:
    """Infer (word_column, tag_column) from the content of `rows`."""
    n_columns = max(map(len, rows))
    profiles = [_profile_column(rows, column, vocabulary) for column in range(n_columns)]
    has_counts = n_columns == 3 and profiles[2].is_numeric
    if has_counts and all(re.fullmatch("[01]+", row[0]) for row in rows):
        return 1, 0  # Brown clusters: path, word, count.

    candidates = [profile for profile in profiles if 2 * profile.n_cells > len(rows)]
    if len(candidates) < 2:
        candidates = [profile for profile in profiles if profile.n_cells]
    if len(candidates) > 2 and candidates[0].is_numeric and not candidates[1].is_numeric:
        candidates = candidates[1:]  # The first column numbers the rows.
    first, second, *later = candidates
    if _is_swapped(first, second, any(profile.n_known for profile in profiles)):
        first, second = second, first
    # A later numeric column has counts, not classes.
    tag_candidates = [second, *(profile for profile in later if not profile.is_numeric)]
    tags = min(
        tag_candidates, key=lambda profile: (not profile.has_common_tags, profile.n_distinct)
    )
    return first.column, tags.column


def _has_unknown_header(rows: list[list[str]], tag_column: int) -> bool:
    """Return whether the first tag lacks a property, such as case, that all other tags share."""
    first_tag, *other_tags = [row[tag_column] if tag_column < len(row) else "" for row in rows]
    other_tags = [tag for tag in other_tags if any(map(str.isalnum, tag))]
    if (
        len(other_tags) < 2
        or len(first_tag) <= 3
        or first_tag.isupper()
        or is_common_tag(first_tag)
    ):
        return False
    predicates = (str.isdecimal, str.isupper, str.islower, is_common_tag)
    return any(
        all(map(predicate, other_tags)) and not predicate(first_tag) for predicate in predicates
    )


def is_word_list(rows: list[TableRow], vocabulary: Container[str]) -> bool:
    """Return whether a workbook's sheet is a word list, and not a cover sheet or notes.

    Args:
        rows: The sheet's rows. They need a header, or else mostly known words.
        vocabulary: The corpus's words. If there are none, common tags identify a list instead.
    """
    if _find_named_layout(rows):
        return True
    cells = [row.cells for row in rows if sum(map(bool, row.cells)) > 1]
    if not cells:
        return False
    word_column, tag_column = _infer_columns(cells, vocabulary)
    if not vocabulary:
        return _profile_column(cells, tag_column, vocabulary).has_common_tags
    words = _profile_column(cells, word_column, vocabulary)
    return 2 * words.n_known >= words.n_distinct


def detect_layout(
    rows: list[TableRow], vocabulary: Container[str], file_name: str
) -> WordListLayout:
    """Find a word list's columns and data rows, from its header or else from its content.

    Args:
        rows: The table's rows, without comments.
        vocabulary: The corpus's words, which identify the word column if there is no header.
        file_name: The file's name, for messages.

    Raises:
        InputError: No row has two non-empty cells.
    """
    if layout := _find_named_layout(rows):
        return layout
    wide_rows = (index for index, row in enumerate(rows) if sum(map(bool, row.cells)) > 1)
    n_title_rows = next(wide_rows, None)
    if n_title_rows is None:
        raise InputError(f"{file_name}, line 1: expected a word and its class, in two columns")
    data_rows = rows[n_title_rows:]
    cells = [row.cells for row in data_rows]
    word_column, tag_column = _infer_columns(cells, vocabulary)
    if _has_unknown_header(cells, tag_column):
        header = data_rows.pop(0)
        warn_user(f"{file_name}, line {header.number}: this row is skipped as a header")
    return WordListLayout(word_column, tag_column, data_rows, [])
