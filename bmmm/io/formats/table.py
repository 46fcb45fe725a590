"""Tables with one sentence per row: CSV, TSV, verse lists, and Leipzig and Tatoeba files."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import override

from bmmm._util.errors import InputError
from bmmm.io.dialects import MAX_TITLE_ROWS, Dialect, TableRow, detect_dialect
from bmmm.io.formats.base import FileHead
from bmmm.io.formats.documents import DocumentFormat, DocumentSentence
from bmmm.text.tokenizer import detect_unspaced_script
from bmmm.text.verses import REFERENCE_PATTERN, parse_reference

# Conventional column names, in order of preference.
TEXT_COLUMN_NAMES = ("text", "sentence", "transcription", "utterance", "content", "verse_text")
ID_COLUMN_NAMES = ("sent_id", "sentence_id", "ref", "reference", "vref", "id", "verse_id", "verse")
REFERENCE_COLUMN_NAMES = ("book", "chapter", "verse")

N_HEAD_LINES = 400
N_TEXT_SAMPLE_ROWS = 300
N_ID_SAMPLE_ROWS = 20
MIN_KEYED_LINE_FRACTION = 0.9
MIN_UNIFORM_WIDTH_FRACTION = 0.7
MIN_DISTINCT_KEY_FRACTION = 0.9
MIN_TITLE_REPEAT_FRACTION = 0.6

_ID_TEMPLATES = ("", "{}", "{} {}", "{} {}:{}")  # Indexed by the number of id columns.
_VERSE_NUMBER = re.compile(r"\d{1,3}[a-z]?(-\d{1,3})?")
_SENTENCE_LIKE = re.compile("[ \u200b]|..[。！？]$|\\w{4}[.!?]$")
_CSV_HEADER = re.compile(rf'(?:^|[,;])"?(?:{"|".join(TEXT_COLUMN_NAMES)})"?(?:$|[,;])', re.I)
# `id,sentence` or `sentence,label`.
_KEYED_CSV_LINE = re.compile(r'"?[\w.: ]{0,20}\d"?[,;][^\d\s]|.*[.!?"][,;]\w+$')


def _is_id(cell: str) -> bool:
    return cell.isdecimal() or bool(REFERENCE_PATTERN.fullmatch(cell))


def _is_comment(row: TableRow, dialect: Dialect) -> bool:
    """Return whether `row` is `# comment` or `# key:<TAB>value` in a TSV file."""
    if dialect.delimiter != "\t" or not row.cells[0].startswith("#"):
        return False
    return len(row.cells) == 1 or row.cells[0].endswith(":")


def _is_csv(head: FileHead) -> bool:
    """Return whether a file with few tabs is CSV, from its suffix, header or rows."""
    if head.suffix == ".csv" or (_CSV_HEADER.search(head.lines[0]) and " " not in head.lines[0]):
        return True
    n_keyed = sum(bool(_KEYED_CSV_LINE.match(line)) for line in head.lines)
    return len(head.lines) > 1 and n_keyed > MIN_KEYED_LINE_FRACTION * len(head.lines)


def _parse_head_rows(head: FileHead, dialect: Dialect) -> list[TableRow]:
    rows = []
    with suppress(InputError):  # The head may end inside a quoted cell.
        for row in dialect.parse_rows(head.all_lines[:N_HEAD_LINES], head.name):
            if not _is_comment(row, dialect):
                rows.append(row)
    return rows


def _find_sentence_columns(rows: list[list[str]]) -> list[int]:
    """Return the columns that mostly hold sentences and have over a third of the largest's size."""
    sample = rows[:N_TEXT_SAMPLE_ROWS]
    column_sizes = {}
    for column in range(max(map(len, rows), default=0)):
        cells = [row[column] for row in sample if column < len(row) and row[column]]
        cells = [cell for cell in cells if not _is_id(cell)]
        n_sentences = sum(bool(_SENTENCE_LIKE.search(cell)) for cell in cells)
        is_text = 2 * n_sentences > len(cells) or detect_unspaced_script(" ".join(cells))
        if is_text and 3 * len(cells) > len(sample):
            column_sizes[column] = sum(len(cell.encode()) for cell in cells)
    max_size = max(column_sizes.values(), default=0)
    return [column for column, size in column_sizes.items() if 3 * size > max_size]


def _is_title_column(rows: list[list[str]], column: int) -> bool:
    """Return whether most cells in `column` repeat the one above, as the title of a text does."""
    cells = [row[column] for row in rows if column < len(row)]
    n_repeats = sum(above == cell for above, cell in pairwise(cells))
    return n_repeats > MIN_TITLE_REPEAT_FRACTION * len(cells)


def _find_header(rows: list[list[str]], text_column: int | str | None) -> int | None:
    """Return the index in `rows` of the header, which title rows may precede, if there is one."""
    column_names = {*TEXT_COLUMN_NAMES, *ID_COLUMN_NAMES}
    if isinstance(text_column, str):
        column_names.add(text_column.lower())
    for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
        if column_names.intersection(map(str.lower, row)):
            # After a row with an id, the name is only the value of a data cell.
            if index == 0 or not any(_is_id(cells[0]) for cells in rows[: index + 1]):
                return index
            break
    # A header with unknown names consists of single words.
    first_row = rows[0]
    if len(rows) <= 2 or len(first_row) <= 1:
        return None
    if any(" " in cell or _is_id(cell) for cell in first_row):
        return None
    return None if detect_unspaced_script(" ".join(first_row)) else 0


def _find_id_columns(names: list[str], body: list[list[str]], text_column: int) -> list[int]:
    """Return the columns of the sentence id: none, one, book and reference, or three for a verse.

    Args:
        names: The header's cells in lowercase, or an empty list.
        body: The rows below the header.
        text_column: The index of the column with the sentences.
    """
    if set(REFERENCE_COLUMN_NAMES) <= set(names):
        return [names.index(name) for name in REFERENCE_COLUMN_NAMES]
    rows = [row for row in body if len(row) > text_column]
    columns = dict(enumerate(zip(*rows, strict=False)))
    columns.pop(text_column, None)

    def has_matching_majority(column: int, pattern: re.Pattern[str]) -> bool:
        n_matches = sum(bool(pattern.fullmatch(cell)) for cell in columns.get(column, ()))
        return 2 * n_matches > len(rows)

    # The book, chapter and verse precede or follow the text.
    for book_column in (text_column - 3, text_column + 1):
        id_columns = [book_column, book_column + 1, book_column + 2]
        if book_column in columns and all(
            has_matching_majority(column, _VERSE_NUMBER) for column in id_columns[1:]
        ):
            sample_id = _ID_TEMPLATES[3].format(*(columns[column][-1] for column in id_columns))
            if book_column < text_column or (not names and parse_reference(sample_id)):
                return id_columns
    references = [column for column in columns if has_matching_majority(column, REFERENCE_PATTERN)]
    if text_column == 2 and references == [1] and columns[1][0][:1].isdigit():
        return [0, 1]  # The book, then `chapter:verse`.

    candidates = [column for column in references if column < text_column]
    candidates += [names.index(name) for name in ID_COLUMN_NAMES if name in names]
    # A time such as 10:30 matches the pattern too, so a later column must name its book.
    candidates += [column for column in references if re.search(r"[^\W\d]", columns[column][-1])]
    has_unique_keys = 0 in columns and len(set(columns[0])) > MIN_DISTINCT_KEY_FRACTION * len(rows)
    if has_unique_keys and not _find_sentence_columns([row[:1] for row in rows]):
        candidates.append(0)
    return [column for column in candidates if column != text_column][:1]


class TableFormat(DocumentFormat):
    """A delimited table, in which each row is a sentence. Column indices count from 0.

    Attributes:
        dialect: The delimiter and quoting.
        first_data_line: The number of the line after the header, or 0 if there is no header.
        n_columns: The width of the widest row in the head. A wider row is an error.
        text_column: The index of the column with the sentences.
        id_columns: The indices of the columns that form the sentence id.
        has_numeric_ids: Whether the last id column must contain a digit.
    """

    name = "table"
    supported_options = ("text_column",)
    may_be_tokenized = True

    def __init__(self, head: FileHead) -> None:
        super().__init__(head)
        self.dialect = detect_dialect(head.lines, head.suffix)
        head_rows = _parse_head_rows(head, self.dialect) or [TableRow(0, [""])]
        rows = [row.cells for row in head_rows]
        header_index = _find_header(rows, self.read_options.text_column)
        if header_index is None:
            names = []
            body = rows
            self.first_data_line = 0
        else:
            names = [name.lower() for name in rows[header_index]]
            body = rows[header_index + 1 :]
            self.first_data_line = head_rows[header_index].number + 1
        self.n_columns = max(map(len, [names, *body]))
        self.text_column = self._select_text_column(names, body)
        self.id_columns = _find_id_columns(names, body, self.text_column)
        self.has_numeric_ids = False
        if self.id_columns:
            column = self.id_columns[-1]
            sample = body[:N_ID_SAMPLE_ROWS]
            self.has_numeric_ids = all(_is_id(row[column]) for row in sample if len(row) > column)

    def __str__(self) -> str:
        return f"table (column {self.text_column + 1})"

    @classmethod
    @override
    def matches_head(cls, head: FileHead) -> bool:
        if head.options.word_column or head.options.tag_column or not head.lines:
            return False
        if head.options.text_column:
            return True
        if 2 * len(head.rows) < len(head.lines) and not _is_csv(head):
            return False
        dialect = detect_dialect(head.lines, head.suffix)
        rows = [row.cells for row in _parse_head_rows(head, dialect)]
        if len(rows) == 1 and dialect.delimiter != "\t" and _CSV_HEADER.search(head.lines[0]):
            return " " not in head.lines[0]  # A header with no rows is an empty table.
        may_have_header = len(rows) > 1 and not _is_id(rows[0][0])
        sentence_columns = _find_sentence_columns(rows[1:] if may_have_header else rows)
        if not sentence_columns or dialect.delimiter != "\t":
            return bool(sentence_columns)

        # Rows of a word and its gloss are grouped by blank lines, and any numbering restarts.
        keys = [row[0] for row in rows]
        has_ids = sum(map(_is_id, keys)) > len(rows) / 2
        is_grouped = head.has_blank_lines and 3 * head.text.count("\n\n") < 2 * len(rows)
        if is_grouped and sentence_columns[0] > 0 and (not has_ids or keys.count("1") > 1):
            return sum(row[-1].count(" ") > 2 for row in rows) > len(rows) / 2
        # Text with tabs between its tokens has rows of varying width.
        n_uniform = max(Counter(map(len, rows)).values())
        return has_ids or n_uniform > MIN_UNIFORM_WIDTH_FRACTION * len(rows)

    def _select_text_column(self, names: list[str], body: list[list[str]]) -> int:
        """Select by the option, or by a conventional name, or the only column with sentences."""
        selection = self.read_options.text_column
        if isinstance(selection, str):
            self.check_selection("text column", selection.lower(), names)
            return names.index(selection.lower())
        if selection is not None:
            column_numbers = [str(index + 1) for index in range(self.n_columns)]
            self.check_selection("text column", str(selection), column_numbers)
            return int(selection) - 1
        columns = _find_sentence_columns(body)
        for column in (names.index(name) for name in TEXT_COLUMN_NAMES if name in names):
            # A column named `text` may have the title of the text that each sentence is from.
            rivals = [other for other in columns if not _is_title_column(body, other)]
            if not (rivals and _is_title_column(body, column)):
                return column
            columns = sorted({column, *columns})
        if len(columns) != 1:
            examples = (
                next(row[column] for row in body if len(row) > column) for column in columns
            )
            choices = " and ".join(
                f"{column + 1} ({example:.30})"
                for column, example in zip(columns, examples, strict=True)
            )
            location = f"columns {' '.join(choices.split())}" if columns else "no column"
            raise InputError(
                f"{self.file_name} has sentences in {location}: choose the text with --text-column"
            )
        return columns[0]

    @override
    def extract_sentences(self, lines: Iterator[str]) -> Iterator[DocumentSentence]:
        id_template = _ID_TEMPLATES[len(self.id_columns)]
        for row in self.dialect.parse_rows(lines, self.file_name):
            if row.number < self.first_data_line or _is_comment(row, self.dialect):
                continue
            n_cells = len(row.cells)
            if n_cells > self.n_columns:
                message = f"found {n_cells} columns, expected {self.n_columns}"
                raise self.create_error(row.number, message)
            cells = row.cells + [""] * (self.n_columns - n_cells)
            keys = [cells[column] for column in self.id_columns]
            has_misplaced_text = n_cells <= self.text_column and row.cells[-1].count(" ") > 2
            has_invalid_id = (
                self.has_numeric_ids and keys[-1] and not re.search(r"\d", keys[-1][:25])
            )
            if has_misplaced_text or has_invalid_id:
                message = f"expected an id and a text, not {row.cells[0][:40]!r}"
                raise self.create_error(row.number, message)
            sentence_id = id_template.format(*keys) or str(row.number)
            yield DocumentSentence(sentence_id, cells[self.text_column])
