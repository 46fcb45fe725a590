"""Read and write TSV, CSV and xlsx tables, so that a spreadsheet program keeps text as text."""

import codecs
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import reduce
from itertools import batched, chain, islice, zip_longest
from pathlib import Path
from typing import Any
lazy import zipfile
lazy import zlib

lazy import python_calamine
lazy import xlsxwriter

from bmmm._util.errors import InputError
from bmmm._util.garbage_collection import pause_garbage_collection
from bmmm.io.dialects import Dialect, build_row, detect_dialect
from bmmm.io.dialects import TableRow as TableRow
from bmmm.io.input_files import (
    COMPRESSION_SUFFIXES,
    PathLike,
    get_display_name,
    get_suffix,
    read_lines,
)
from bmmm.io.output_files import open_atomic_output, open_text_output

MAX_SHEET_ROWS = 1 << 20
MAX_CELL_LENGTH = 32_767
MAX_SHEET_BYTES = 1 << 30
MAX_SHEET_CELLS = 1 << 25  # calamine allocates the whole rectangle, with its empty cells.
MAX_READ_COLUMNS = 200
CSV_BATCH_ROWS = 5_000
N_WIDTH_SAMPLE_ROWS = 200
MIN_COLUMN_WIDTH = 10
MAX_COLUMN_WIDTH = 60
# A fixed date, so that equal tables give equal bytes.
WORKBOOK_DATE = datetime(2000, 1, 1)
ESCAPE_PREFIX_LENGTH = 200  # Only this many characters determine whether a cell is escaped.

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
# Text that a spreadsheet would convert to a formula, a Boolean, an error, a date or a number
# (except a plain integer, which is displayed unchanged). Leading apostrophes match too, so that
# escaping is reversible.
_CONVERTIBLE_TEXT = re.compile(
    rf"'*(?:[=+\-@\t\r].*|true|false|#[a-z/\d]+[!?]|#n/a|"
    rf"(?=(?:[\W\d]|{_MONTH}|[ap]m\b|(?<=\d)[et](?=[\d+-]))+$)"
    r"(?!(?:0|[1-9]\d{0,10})$).*\d.*)",
    re.I | re.S,
)
# These are frequent words, so they stay unescaped. A spreadsheet changes only their case.
_BOOLEAN_WORDS = frozenset({"true", "True", "false", "False"})
# xlsx writes `_xHHHH_` for a character that XML forbids, and for the `_` that starts such a code.
_XLSX_RESERVED_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SHEET_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')
_SHEET_HEAD_BYTES = 4_096
_XLSX_ESCAPE_LENGTH = len("_xHHHH_")

type Cell = str | int | float


def _escape_cell(cell: Cell) -> Cell:
    """Prefix an apostrophe to text that a spreadsheet would convert."""
    if isinstance(cell, str) and _CONVERTIBLE_TEXT.fullmatch(cell, 0, ESCAPE_PREFIX_LENGTH):
        return cell if cell in _BOOLEAN_WORDS else f"'{cell}"
    return cell


def _unescape_cell(cell: str) -> str:
    if cell.startswith("'") and _CONVERTIBLE_TEXT.fullmatch(cell[1 : ESCAPE_PREFIX_LENGTH + 1]):
        return cell[1:]
    return cell


def _unescape_rows(rows: Iterable[TableRow]) -> list[TableRow]:
    return [TableRow(number, list(map(_unescape_cell, cells))) for number, cells in rows]


def is_workbook(path: PathLike) -> bool:
    """Return whether `path` has the suffix or the content of an xlsx workbook, or is ODS."""
    if get_suffix(path) in (".xlsx", ".xlsm", ".ods"):
        return True
    if not os.path.isfile(path):
        return False
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return "xl/workbook.xml" in archive.namelist()
    return False


def _format_cell_value(value: Any) -> str:
    """Convert a value from calamine to the text that a spreadsheet displays."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, python_calamine.CellError):
        return value.value
    return str(value).removesuffix(".0")


def _read_sheet(sheet: Any) -> list[TableRow]:
    rows = (
        build_row(number, map(_format_cell_value, values[:MAX_READ_COLUMNS]))
        for number, values in enumerate(sheet.to_python(False, preserve_errors=True), 1)
    )
    return _unescape_rows(row for row in rows if row.cells)


def _check_workbook_size(path: PathLike) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_SHEET_BYTES:
            raise InputError(f"{path} is not a readable xlsx workbook: it has over 1 GiB of XML")
        for name in archive.namelist():
            with archive.open(name) as member:
                match = _SHEET_DIMENSION.search(member.read(_SHEET_HEAD_BYTES))
            if match:
                n_columns = reduce(lambda n, letter: 26 * n + letter - ord("A") + 1, match[1], 0)
                if n_columns * int(match[2]) > MAX_SHEET_CELLS:
                    raise InputError(
                        f"{path} has a sheet that extends to cell {match[1].decode()}"
                        f"{match[2].decode()}: delete its unused rows and columns"
                    )


@pause_garbage_collection()
def read_workbook(path: PathLike) -> dict[str, list[TableRow]]:
    """Return the non-empty rows of each sheet of a workbook, as text, by the sheet's name."""
    try:
        _check_workbook_size(path)
        with open(path, "rb") as file, python_calamine.load_workbook(file) as workbook:
            return {
                name: _read_sheet(workbook.get_sheet_by_name(name, load_merged_cells=False))
                for name in workbook.sheet_names
            }
    except (zipfile.BadZipFile, zlib.error, python_calamine.CalamineError) as error:
        raise InputError(f"{path} is not a readable xlsx workbook: {error}") from error


def parse_table(lines: list[str], dialect: Dialect, file_name: str) -> list[TableRow]:
    """Parse a delimited table, and undo the escaping of `write_table` if `dialect` is quoted.

    Args:
        lines: The file's lines.
        dialect: The delimiter and quoting.
        file_name: The file's name, for messages.
    """
    rows = dialect.parse_rows(lines, file_name)
    return _unescape_rows(rows) if dialect.is_quoted else list(rows)


def read_table(path: PathLike, encoding: str = "utf-8") -> list[TableRow]:
    """Return the non-empty rows of a table, as text. This is the inverse of `write_table`.

    Args:
        path: An xlsx workbook, of which the longest sheet is read, a TSV file, or a CSV file with
            commas or semicolons.
        encoding: The encoding of a text file that is neither UTF-8 nor marked as UTF-16.
    """
    if is_workbook(path):
        return max(read_workbook(path).values(), key=len, default=[])
    lines = read_lines(path, encoding)
    return parse_table(lines, detect_dialect(lines, get_suffix(path)), get_display_name(path))


def _format_csv_cell(cell: Cell) -> str:
    """Escape and quote `cell`. `csv.writer` takes several times as long on a long cell."""
    text = str(_escape_cell(cell))
    if '"' in text or "," in text or "\n" in text or "\r" in text:
        return '"' + text.replace('"', '""') + '"'
    return text


def _format_csv_column(cells: Sequence[Cell]) -> Iterator[str]:
    """Yield the text of each of `cells`, many of which are often equal."""
    texts = {cell: _format_csv_cell(cell) for cell in set(cells)}
    return map(texts.__getitem__, cells)


def _iter_csv_blocks(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Iterator[bytes]:
    yield codecs.BOM_UTF8  # Excel needs it to detect UTF-8.
    for batch in batched(chain([header], rows), CSV_BATCH_ROWS, strict=False):
        columns = map(_format_csv_column, zip_longest(*batch, fillvalue=""))
        yield "\r\n".join([*map(",".join, zip(*columns, strict=True)), ""]).encode()


def encode_csv(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> bytes:
    """Return the CSV file that `write_table` would write for this `header` and these `rows`."""
    return b"".join(_iter_csv_blocks(header, rows))


def _exceeds_cell_limit(text: str) -> bool:
    """Return whether `text` is too long for xlsx, which counts UTF-16 code units after escaping."""
    n_escapes = len(_XLSX_RESERVED_CHARACTER.findall(text))
    n_code_units = len(text.encode("utf-16-le", "surrogatepass")) // 2
    return n_code_units + n_escapes * (_XLSX_ESCAPE_LENGTH - 1) > MAX_CELL_LENGTH


def _write_sheet_rows(sheet: Any, rows: list[Sequence[Cell]], path: PathLike) -> None:
    """Write `rows` to `sheet`. Strings are never interpreted, and empty ones are omitted."""
    max_unchecked_length = MAX_CELL_LENGTH // _XLSX_ESCAPE_LENGTH
    for row_index, row in enumerate(rows):
        for column, cell in enumerate(row):
            if not isinstance(cell, str):
                sheet.write_number(row_index, column, cell)
            elif 0 < len(cell) <= max_unchecked_length and cell[0] not in "'<":
                sheet.write_string(row_index, column, cell)
            elif cell:
                # Workbooks are unescaped on reading too, so a leading apostrophe must be escaped.
                text = str(_escape_cell(cell)) if cell[0] == "'" else cell
                if _exceeds_cell_limit(text):
                    raise InputError(
                        f"{path}, row {row_index + 1}: a cell would exceed xlsx's limit of "
                        f"{MAX_CELL_LENGTH:,} characters: use CSV"
                    )
                if text.startswith("<r>") and text.endswith("</r>"):
                    # XlsxWriter would copy this string into the file as markup.
                    sheet.write_rich_string(row_index, column, text[0], text[1], text[2:])
                else:
                    sheet.write_string(row_index, column, text)


def _write_workbook(path: PathLike, rows: list[Sequence[Cell]]) -> None:
    if Path(path).suffix.lower() in COMPRESSION_SUFFIXES:
        raise InputError(f"cannot write {path}: an xlsx file is compressed already")
    if len(rows) > MAX_SHEET_ROWS:
        raise InputError(f"{path} would exceed xlsx's limit of {MAX_SHEET_ROWS:,} rows: use CSV")
    content = io.BytesIO()
    workbook = xlsxwriter.Workbook(content, {"in_memory": True})
    workbook.set_properties({"created": WORKBOOK_DATE})
    text_format = workbook.add_format({"num_format": "@"})  # What the user types stays text too.
    sheet = workbook.add_worksheet("bmmm")
    sheet.freeze_panes(1, 0)
    for column, cells in enumerate(zip(*rows[:N_WIDTH_SAMPLE_ROWS], strict=False)):
        content_width = max(len(str(cell)) for cell in cells) + 2
        width = min(max(content_width, MIN_COLUMN_WIDTH), MAX_COLUMN_WIDTH)
        sheet.set_column(column, column, width, text_format if isinstance(cells[-1], str) else None)
    _write_sheet_rows(sheet, rows, path)
    workbook.close()
    with open_atomic_output(path) as file:
        file.write(content.getbuffer())


@pause_garbage_collection()
def write_table(
    path: PathLike, header: Sequence[str], rows: Iterable[Sequence[Cell]], format: str | None = None
) -> None:
    """Write a table whose strings a spreadsheet program will not convert.

    In CSV, an apostrophe precedes each string that would become a formula, a number or a date.

    Args:
        path: The output file.
        header: The column names.
        rows: The cells of each row.
        format: "xlsx" or "csv". By default it is xlsx if `path` has that suffix, and else CSV.
    """
    if (format or get_suffix(path).removeprefix(".")) == "xlsx":
        _write_workbook(path, [header, *islice(rows, MAX_SHEET_ROWS)])
        return
    with open_text_output(path) as file:
        for block in _iter_csv_blocks(header, rows):
            file.write(block)
