"""Delimited text: detect its delimiter and quoting, and parse its rows."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, tee
from typing import NamedTuple

from bmmm._util.errors import MAX_TOKEN_LENGTH, InputError

MAX_TITLE_ROWS = 10  # A header is searched for within this many rows.
N_SNIFF_LINES = 500

_QUOTED_CELL = re.compile(r'"(?:[^"]|"")+"')
# A quoted cell may have tabs or line breaks. With both, it is more likely to be several rows.
_TSV_CELL = re.compile(r'"(?![\t\n])(?:(?:[^"\n]|"")+|(?:[^"\t]|"")+)"(?![^\t\n])|[^\t\n]+')
_DELIMITER_BEFORE_QUOTE = re.compile('[^ ][,;]"[^ ,;]')
_INNER_CSV_DELIMITER = re.compile(".[,;].")
_SPACED_PAIR = re.compile(r"^\S*\w +\w+$")  # `1,000 NUM`, whose comma is not a delimiter.
_MAX_CELL_LINES = 50
# The lines on which a quoted cell with line breaks starts and ends.
_OPEN_CELL = re.compile(r'"(?:[^"]|"")+')
_CLOSING_LINE = re.compile(r'(?:[^"\t]|"")*"(?=\t|$)')

type _RawRow = tuple[int, list[str]]  # The number of a row's first line, and its cells.


class TableRow(NamedTuple):
    """A non-empty row.

    Attributes:
        number: The number of its first line, or of its row in a workbook, counted from 1.
        cells: The stripped cells, without trailing empty ones.
    """

    number: int
    cells: list[str]


def build_row(number: int, cells: Iterable[str]) -> TableRow:
    """Return the row with this `number`, after stripping `cells` and dropping empty last ones."""
    stripped_cells = [cell.strip(" \t") for cell in cells]
    while stripped_cells and not stripped_cells[-1]:
        stripped_cells.pop()
    return TableRow(number, stripped_cells)


def _convert_spaces_to_tabs(line: str) -> str:
    return re.sub(" +", "\t", line.strip(" "))


def _parse_unquoted_rows(lines: Iterable[str]) -> Iterator[_RawRow]:
    """Split `lines` at tabs. A quoted cell with line breaks is still recognized.

    A spreadsheet quotes only the cells that need it, and the first may follow the sampled lines.
    """
    numbered_lines = tee(enumerate(lines, 1), 1)[0]
    for line_number, line in numbered_lines:
        cells = line.split("\t")
        while '"' in cells[-1] and len(cells) > 1 and _OPEN_CELL.fullmatch(cells[-1]):
            parts = [cells[-1]]
            closing = None
            for _, line in islice(tee(numbered_lines, 1)[0], _MAX_CELL_LINES):  # A lookahead.
                closing = _CLOSING_LINE.match(line)
                parts.append(closing[0] if closing else line)
                if closing or "\t" in line:
                    break
            if not closing:
                break
            cells[-1] = "\n".join(parts)[1:-1].replace('""', '"')
            cells += line[closing.end() :].split("\t")[1:]
            deque(islice(numbered_lines, len(parts) - 1), maxlen=0)
        yield line_number, cells


@dataclass(frozen=True)
class Dialect:
    """The syntax of a delimited text file.

    Attributes:
        delimiter: A tab, a comma or a semicolon.
        is_quoted: Whether `"` quotes cells. In most TSV files it is an ordinary character.
        is_space_separated: Whether each run of spaces is converted to a tab before parsing.
    """

    delimiter: str
    is_quoted: bool
    is_space_separated: bool = False

    def has_any_delimiter(self, line: str) -> bool:
        """Return whether `line` has a tab, a comma, a semicolon, or spaces that separate cells."""
        if self.is_space_separated:
            line = _convert_spaces_to_tabs(line)
        return bool(re.search("[\t,;]", line))

    def parse_rows(self, lines: Iterable[str], file_name: str) -> Iterator[TableRow]:
        """Yield the non-empty rows of `lines`, which have no line ends.

        Raises:
            InputError: The quoting is invalid. The message starts with `file_name`.
        """
        rows = (build_row(*row) for row in self.parse_raw_rows(lines, file_name))
        return (row for row in rows if row.cells)

    def parse_raw_rows(self, lines: Iterable[str], file_name: str) -> Iterator[_RawRow]:
        """Like `parse_rows`, but yield every row, with its cells unstripped."""
        if self.is_space_separated:
            lines = map(_convert_spaces_to_tabs, lines)
        if self.is_quoted:
            return self._parse_quoted_rows(lines, file_name)
        return _parse_unquoted_rows(lines)

    def _parse_quoted_rows(self, lines: Iterable[str], file_name: str) -> Iterator[_RawRow]:
        csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_TOKEN_LENGTH))
        terminated_lines = (f"{line.rstrip(' ')}\n" for line in lines)
        reader = csv.reader(
            terminated_lines, delimiter=self.delimiter, strict=True, skipinitialspace=True
        )
        line_number = 1
        try:
            for cells in reader:
                is_excel_directive = line_number == 1 and cells[:1] in (["sep="], ["sep=;"])
                if not is_excel_directive:
                    yield line_number, cells
                line_number = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{file_name}, line {line_number}: a quoted cell is not closed: {error}"
            ) from None


def _is_space_separated(lines: Sequence[str], suffix: str) -> bool:
    """Return whether no line has a tab, and at most half have a comma or semicolon delimiter."""
    nonblank_lines = [line for line in lines if line.strip()]
    if suffix == ".csv" or any("\t" in line for line in nonblank_lines):
        return False
    n_csv_lines = sum(
        bool(_INNER_CSV_DELIMITER.search(line)) and not _SPACED_PAIR.match(line)
        for line in nonblank_lines
    )
    return 2 * n_csv_lines <= len(nonblank_lines)


def _is_quoted_tsv(lines: Sequence[str], n_sample_lines: int) -> bool:
    """Return whether quotes always enclose whole cells, and are either frequent or needed."""
    text = "\n".join(lines)
    cells = [cell for cell in _TSV_CELL.findall(text) if '"' in cell] if '"' in text else []
    is_frequent = len(cells) >= n_sample_lines
    is_needed = any('""' in cell or "\t" in cell or "\n" in cell for cell in cells)
    return (is_frequent or is_needed) and all(map(_QUOTED_CELL.fullmatch, cells))


def _count_uniform_rows(lines: list[str], delimiter: str) -> int:
    """Return the most rows that `delimiter` splits into the same number of cells, at least 2."""
    width_counts: Counter[int] = Counter()
    with suppress(csv.Error):
        for cells in csv.reader(lines, delimiter=delimiter):
            # A delimiter before a quote within the first cell shows that the row was not split.
            if len(cells) > 1 and not _DELIMITER_BEFORE_QUOTE.search(cells[0]):
                width_counts[len(cells)] += 1
    return max(width_counts.values(), default=0)


def _has_tab_delimiter(lines: Sequence[str], n_tab_lines: int) -> bool:
    has_csv_header = "\t" not in lines[0] and re.fullmatch(r'[\w" ]+([,;][\w" ]+)+', lines[0])
    return 2 * n_tab_lines >= len(lines) and not has_csv_header


def detect_dialect(lines: Sequence[str], suffix: str, allow_spaces: bool = False) -> Dialect:
    """Detect the delimiter and quoting of a table.

    Args:
        lines: The file's lines, or its first lines.
        suffix: The file's lowercase extension, without any compression suffix.
        allow_spaces: Whether spaces may separate the cells, as in a word list.
    """
    if allow_spaces and _is_space_separated(lines, suffix):
        dialect = detect_dialect([_convert_spaces_to_tabs(line) for line in lines], suffix)
        return replace(dialect, is_space_separated=True)
    sample = [line for line in lines[:N_SNIFF_LINES] if line.strip()]
    n_tab_lines = sum("\t" in line for line in sample)
    # The cells of a CSV file may have tabs, but then its header has none.
    if n_tab_lines and (suffix != ".csv" or _has_tab_delimiter(sample, n_tab_lines)):
        return Dialect("\t", is_quoted=_is_quoted_tsv(lines, len(sample)))
    # Commas are more frequent than semicolons within text, so a tie selects the semicolon.
    uses_semicolons = _count_uniform_rows(sample, ";") >= max(_count_uniform_rows(sample, ","), 1)
    return Dialect(";" if uses_semicolons else ",", is_quoted=True)
