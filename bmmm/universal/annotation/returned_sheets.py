"""Parse a word list or a tagged text that comes back from a user, to a row for each target."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from bmmm._util.errors import InputError
from bmmm.io.dialects import TableRow, detect_dialect
from bmmm.io.input_files import PathLike, get_display_name, get_suffix, read_lines
from bmmm.io.sheet_columns import (
    TAGGED_TEXT_COLUMNS,
    is_dictionary_header,
    parse_confirmation,
    parse_context,
    parse_export_id,
)
from bmmm.io.spreadsheets import is_workbook
from bmmm.io.word_lists import WordListTable, read_word_tables
from bmmm.text.corpus import NO_TAG
from bmmm.text.counts import normalize_nfc
from bmmm.text.shapes import is_punctuation
from bmmm.universal.annotation.answers import AnnotationTarget, SentenceWords, TokenTarget
lazy from bmmm.universal.model import UniversalModel

MIN_WORD_LIST_DISTINCT_FRACTION = 0.9
MAX_RUNS_PER_SENTENCE = 1.5  # More runs of each sentence id show that the rows were sorted.
N_WORD_COLUMN_SAMPLE_ROWS = 1_000
_FIRST_CONLL_ROW = re.compile(r"1(-\d+)?(\t[^\t]*){9,}$")
_NON_TOKEN_ID = re.compile(r"\d+[-.]\d+")


@dataclass
class ReturnedSheet:
    """The rows of a table, as parallel lists.

    Attributes:
        name: The file and the sheet, for messages.
        row_numbers: The number of each row.
        targets: Each row's word or token.
        cells: Each row's tags, as the user left them.
        columns: The table's other named columns.
        is_export: Whether the header shows that bmmm wrote the table.
        is_plain_text: Whether the rows are those of a column file, which has no header.
        export_id: The export id in the header, or "".
    """

    name: str
    row_numbers: list[int]
    targets: Sequence[AnnotationTarget]
    cells: list[str]
    columns: dict[str, list[str]] = field(default_factory=dict)
    is_export: bool = False
    is_plain_text: bool = False
    export_id: str = ""

    def get_location(self, index: int) -> str:
        """Return the location of the row at `index`, for messages."""
        return f"{self.name}, row {self.row_numbers[index]}"

    def get_column(self, name: str) -> list[str]:
        """Return the column `name`, or empty cells if the table lacks it."""
        return self.columns.get(name) or [""] * len(self.cells)

    def find_confirmed_rows(self) -> set[int]:
        """Return the indices of the rows that say yes under `confirmed`."""
        return {
            index
            for index, cell in enumerate(self.columns.get("confirmed", ()))
            if cell and parse_confirmation(cell, self.get_location(index))
        }


def _restore_word(cell: str, vocabulary: Container[str]) -> str:
    """Return the word in NFC, and in its own case if a spreadsheet took it for a Boolean."""
    if cell in ("TRUE", "FALSE") and cell not in vocabulary:
        return next((word for word in (cell.lower(), cell.title()) if word in vocabulary), cell)
    return normalize_nfc(cell)


def _group_sentence_rows(sheet: ReturnedSheet, positions: list[int] | None) -> list[list[int]]:
    """Return the indices of each sentence's rows, in the order of its tokens."""
    sentence_ids = sheet.columns["sentence"]
    indices = range(len(sentence_ids))
    if positions is not None:
        sorted_indices = sorted(indices, key=lambda index: (sentence_ids[index], positions[index]))
        return [list(group) for _, group in groupby(sorted_indices, sentence_ids.__getitem__)]
    groups = [list(group) for _, group in groupby(indices, sentence_ids.__getitem__)]
    if len(groups) > MAX_RUNS_PER_SENTENCE * len(set(sentence_ids)):
        raise InputError(
            f"{sheet.name} is sorted and has no column 'position', so its sentences cannot be "
            "rebuilt: restore the order of its rows"
        )
    return groups


def _parse_positions(sheet: ReturnedSheet) -> list[int] | None:
    """Return the index of each row's token in its sentence, or None if the column was deleted."""
    if "position" not in sheet.columns:
        return None
    cells = [cell.removesuffix(".0") for cell in sheet.columns["position"]]
    for index, cell in enumerate(cells):
        if not cell.isdecimal() or not int(cell):
            raise InputError(
                f"{sheet.get_location(index)}: 'position' must be an integer >= 1, not {cell!r:.40}"
            )
    return [int(cell) - 1 for cell in cells]


def _locate_tokens(sheet: ReturnedSheet, words: list[str]) -> list[TokenTarget]:
    """Return each row's token, from its context or else from the other rows of its sentence."""
    positions = _parse_positions(sheet)
    contexts = sheet.get_column("context")
    sentences = {cell: tuple(parse_context(normalize_nfc(cell))) for cell in set(contexts) if cell}
    targets = {}
    for indices in _group_sentence_rows(sheet, positions):
        row_words = tuple(words[index] for index in indices)
        for rank, index in enumerate(indices):
            sentence_id = sheet.columns["sentence"][index]
            sentence = sentences.get(contexts[index], ())
            if positions and sentence[positions[index] :][:1] == (words[index],):
                targets[index] = TokenTarget(sentence_id, sentence, positions[index])
            else:
                targets[index] = TokenTarget(sentence_id, row_words, rank)
    if positions and "guess" in sheet.columns:
        for index, target in targets.items():
            is_edited = sheet.cells[index] != sheet.columns["guess"][index]
            if is_edited and target.position != positions[index]:
                raise InputError(
                    f"{sheet.get_location(index)}: the token cannot be located, because its "
                    "'context' is missing or edited, and so are other rows of its sentence"
                )
    return [targets[index] for index in range(len(words))]


def _convert_table(table: WordListTable, vocabulary: Container[str]) -> ReturnedSheet:
    word_column, tag_column, rows, header = table.layout
    rows = [row for row in rows if word_column < len(row.cells) and row.cells[word_column]]
    table = table._replace(layout=table.layout._replace(data_rows=rows))
    words = [_restore_word(cell, vocabulary) for cell in table.get_column(word_column)]
    sheet = ReturnedSheet(
        table.name, [row.number for row in rows], words, table.get_column(tag_column)
    )
    is_tagged_text = set(TAGGED_TEXT_COLUMNS) <= set(header)
    if is_tagged_text or is_dictionary_header(header) or {"word", "tag", "guess"} <= set(header):
        sheet.is_export = True
        sheet.export_id = parse_export_id(header)
        sheet.columns = {name: table.get_column(header.index(name)) for name in header}
    if is_tagged_text:
        sheet.targets = _locate_tokens(sheet, words)
    return sheet


def _has_labeled_sentences(lines: list[str]) -> bool:
    """Return whether tab-separated `lines` are labeled sentences, and not a word list.

    A word list may have blank lines too, but it rarely repeats a row, and its groups do not end
    with punctuation.
    """
    lines = [line.strip() for line in lines]
    rows = [line for line in lines if "\t" in line]
    if not rows or {"word", "guess"} <= set(rows[0].split("\t")):
        return False
    if _FIRST_CONLL_ROW.match(rows[0]) or any(row.endswith(f"\t{NO_TAG}") for row in rows):
        return True
    final_lines = [line for line, next_line in pairwise([*lines, ""]) if line and not next_line]
    n_final_punctuation = sum(is_punctuation(line.split("\t")[0]) for line in final_lines)
    has_repeated_rows = len(set(rows)) < MIN_WORD_LIST_DISTINCT_FRACTION * len(rows)
    ends_with_punctuation = 2 * n_final_punctuation > len(final_lines)
    return len(final_lines) > 1 and (has_repeated_rows or ends_with_punctuation)


def _iter_sentence_rows(lines: list[str], name: str) -> Iterator[list[TableRow]]:
    """Yield the token rows of each sentence of a column file."""
    rows = list(detect_dialect(lines, ".tsv").parse_rows(lines, name))
    # Consecutive rows have the same difference between their number and their index.
    for _, group in groupby(enumerate(rows), lambda item: item[1].number - item[0]):
        sentence_rows = [
            row
            for _, row in group
            if len(row.cells) > 1 and (len(row.cells) < 10 or not _NON_TOKEN_ID.match(row.cells[0]))
        ]
        if sentence_rows:
            yield sentence_rows


def _find_class_column(rows: list[TableRow], tag_names: Container[str]) -> int | None:
    """Return the last column in which most of `rows` have one of `tag_names`, if there is one."""
    tag_counts = Counter(
        column for row in rows for column, cell in enumerate(row.cells) if cell in tag_names
    )
    return max((key for key, count in tag_counts.items() if 2 * count > len(rows)), default=None)


def read_column_file(
    lines: list[str], name: str, vocabulary: Container[str] = (), tag_names: Container[str] = ()
) -> ReturnedSheet:
    """Read the last column of a column file, where `tag` writes, but for any notes after it.

    Args:
        lines: The file's lines.
        name: Its name, for messages.
        vocabulary: The model's words, which identify the word column.
        tag_names: The model's tags, which tell its column from notes.
    """
    sentences = list(_iter_sentence_rows(lines, name))
    rows = [row for sentence_rows in sentences for row in sentence_rows]
    known_counts = Counter(
        column
        for row in rows[:N_WORD_COLUMN_SAMPLE_ROWS]
        for column, cell in enumerate(row.cells[:-1])
        if cell in vocabulary and not cell.isdecimal()
    )
    word_column = max(sorted(known_counts), key=known_counts.__getitem__, default=0)
    targets = []
    for number, sentence_rows in enumerate(sentences, 1):
        sentence: SentenceWords = tuple(
            _restore_word(cells[min(word_column, len(cells) - 1)] or NO_TAG, vocabulary)
            for _, cells in sentence_rows
        )
        targets += [TokenTarget(str(number), sentence, index) for index in range(len(sentence))]
    column = _find_class_column(rows[:N_WORD_COLUMN_SAMPLE_ROWS], tag_names)
    cells = [cells[-1] if column is None else "".join(cells[column:][:1]) for _, cells in rows]
    return ReturnedSheet(name, [row.number for row in rows], targets, cells, is_plain_text=True)


def read_returned_sheets(
    path: PathLike, model: UniversalModel, encoding: str = "utf-8"
) -> list[ReturnedSheet]:
    """Return the tables of a workbook, a CSV or TSV file, or a column file.

    Args:
        path: The file.
        model: The model, whose words and tags identify the columns if there is no header.
        encoding: The encoding of a text file that is neither UTF-8 nor marked as UTF-16.
    """
    vocabulary = model.counts.word_ids
    if not is_workbook(path) and get_suffix(path) != ".csv":
        lines = read_lines(path, encoding)
        if get_suffix(path).startswith(".conll") or _has_labeled_sentences(lines):
            return [read_column_file(lines, get_display_name(path), vocabulary, set(model.names))]
    tables = read_word_tables(path, encoding, vocabulary)
    return [_convert_table(table, vocabulary) for table in tables]
