"""Read words with their tags or classes: spreadsheets, dictionaries and other tools' tables."""

import codecs
import logging
import os
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from bmmm._util.errors import InputError, warn_user
from bmmm.io.column_detection import WordListLayout, detect_layout, is_word_list
from bmmm.io.dialects import TableRow, detect_dialect
from bmmm.io.dictionary_entries import WordListEntry, split_tags
from bmmm.io.formats.base import HEAD_BYTES
from bmmm.io.input_files import (
    PathLike,
    get_display_name,
    get_suffix,
    open_decompressed,
    read_lines,
)
from bmmm.io.lift import is_lift, iter_lift_entries
from bmmm.io.mdf import is_mdf, iter_mdf_entries
from bmmm.io.sheet_columns import is_dictionary_header, parse_confirmation
from bmmm.io.spreadsheets import is_workbook, parse_table, read_workbook
from bmmm.io.tag_status import join_tag_words
from bmmm.text.counts import normalize_nfc

logger = logging.getLogger(__name__)

_MISDECODED_BOM = codecs.BOM_UTF8.decode("latin-1")

type EntryReader = Callable[[PathLike, str], Iterator[WordListEntry]]

# For each dictionary format: a test of a file's first bytes, and a reader of (path, encoding).
DICTIONARY_READERS: tuple[tuple[Callable[[bytes], bool], EntryReader], ...] = (
    (is_lift, iter_lift_entries),
    (is_mdf, iter_mdf_entries),
)


class WordListTable(NamedTuple):
    """A table of words and tags. `name` has its file and, in a workbook of several, its sheet."""

    name: str
    layout: WordListLayout

    def get_column(self, column: int) -> list[str]:
        """Return each data row's cell at the index `column`."""
        return [cells[column] if column < len(cells) else "" for _, cells in self.layout.data_rows]

    def find_column(self, name: str) -> list[str] | None:
        """Return each data row's cell under the header `name`, or None if there is no such one."""
        header = self.layout.header
        return self.get_column(header.index(name)) if name in header else None


def find_dictionary_reader(path: PathLike) -> EntryReader | None:
    """Return the reader of the dictionary at `path`, or None if it is any other file, or a pipe."""
    if not os.path.isfile(path) or is_workbook(path):
        return None
    with open_decompressed(path) as file:
        head = file.read(HEAD_BYTES)
    return next((reader for matches, reader in DICTIONARY_READERS if matches(head)), None)


def _build_table(rows: list[TableRow], vocabulary: Container[str], name: str) -> WordListTable:
    if rows[0].cells[0].startswith(_MISDECODED_BOM):
        raise InputError(
            f"{name} was opened as Western text and not as UTF-8, which garbles its words: "
            "open the original as UTF-8, or use an xlsx output"
        )
    rows = [row for row in rows if len(row.cells) > 1 or not row.cells[0].startswith("#")]
    return WordListTable(name, detect_layout(rows, vocabulary, name))


def _read_workbook_tables(path: PathLike, vocabulary: Container[str]) -> list[WordListTable]:
    """Return each sheet that is a word list, or if none clearly is, the longest."""
    sheets = {name: rows for name, rows in read_workbook(path).items() if rows}
    if len(sheets) < 2:
        return [_build_table(rows, vocabulary, str(path)) for rows in sheets.values()]
    names = [name for name, rows in sheets.items() if is_word_list(rows, vocabulary)]
    names = names or [max(sheets, key=lambda name: len(sheets[name]))]
    for name in sheets:
        if name not in names:
            logger.info(f"skipped {path}, sheet {name!r}: it has no header such as word, tag")
    return [_build_table(sheets[name], vocabulary, f"{path}, sheet {name!r}") for name in names]


def read_word_tables(
    path: PathLike, encoding: str = "utf-8", vocabulary: Container[str] = ()
) -> list[WordListTable]:
    """Return the tables of a workbook or a text file. The arguments are those of `read_entries`."""
    if is_workbook(path):
        return _read_workbook_tables(path, vocabulary)
    file_name = get_display_name(path)
    lines = read_lines(path, encoding)
    dialect = detect_dialect(lines, get_suffix(path), allow_spaces=True)
    rows = parse_table(lines, dialect, file_name)
    if not rows:
        return []
    table = _build_table(rows, vocabulary, file_name)
    for number, cells in table.layout.data_rows:
        if len(cells) == 1 and not dialect.has_any_delimiter(lines[number - 1]):
            raise InputError(
                f"{file_name}, line {number}: expected a word and its class, not {cells[0][:60]!r}"
            )
    return [table]


def _find_guesses(table: WordListTable, cells: list[str]) -> list[bool]:
    """Return whether each of the tag `cells` is bmmm's guess, neither changed nor confirmed."""
    if not is_dictionary_header(table.layout.header):
        return [False] * len(cells)
    no_cells = [""] * len(cells)
    return [
        cell == guess
        and not answer
        and not parse_confirmation(confirmation, f"{table.name}, row {row.number}")
        for row, cell, guess, answer, confirmation in zip(
            table.layout.data_rows,
            cells,
            table.find_column("guess") or cells,
            table.find_column("taught") or no_cells,
            table.find_column("confirmed") or no_cells,
            strict=True,
        )
    ]


def _iter_entries(
    path: PathLike, encoding: str, vocabulary: Container[str]
) -> Iterator[WordListEntry]:
    if read_dictionary := find_dictionary_reader(path):
        yield from read_dictionary(path, encoding)
        return
    split_cell = cache(split_tags)
    for table in read_word_tables(path, encoding, vocabulary):
        words = table.get_column(table.layout.word_column)
        cells = table.get_column(table.layout.tag_column)
        rows = zip(table.layout.data_rows, words, cells, _find_guesses(table, cells), strict=True)
        for row, word, cell, is_guess in rows:
            if word and cell:
                for tag in split_cell(cell):
                    yield WordListEntry(row.number, word, tag, is_guess=is_guess)


def read_entries(
    path: PathLike, encoding: str = "utf-8", vocabulary: Container[str] = ()
) -> list[WordListEntry]:
    """Return an entry for each tag of each word in a word list. Rows with no tag are skipped.

    Args:
        path: A TSV, CSV or xlsx table, Brown `paths`, or a Toolbox dictionary.
        encoding: The encoding of a text file that is neither UTF-8 nor marked as UTF-16.
        vocabulary: The corpus's words, which identify the word column if there is no header.

    Raises:
        InputError: The list is malformed, or has no entries.
    """
    entries = list(_iter_entries(path, encoding, vocabulary))
    if not entries:
        raise InputError(
            f"{get_display_name(path)} is empty, or no word in it has a class or tag yet"
        )
    return entries


def read_word_list(
    path: PathLike, encoding: str = "utf-8", vocabulary: Container[str] = ()
) -> dict[str, list[str]]:
    """Map each word, in NFC, to its distinct tags. The arguments are those of `read_entries`."""
    return _group_tags(read_entries(path, encoding, vocabulary))


def _group_tags(entries: Iterable[WordListEntry]) -> dict[str, list[str]]:
    tags_by_word: dict[str, list[str]] = {}
    first_spellings: dict[str, str] = {}
    for _, spelling, tag, *_ in entries:
        word = normalize_nfc(spelling)
        # Another tool may classify canonically equivalent spellings separately. The first is used.
        if first_spellings.setdefault(word, spelling) != spelling:
            continue
        tags = tags_by_word.setdefault(word, [])
        if (name := join_tag_words(tag)) not in tags:
            tags.append(name)
    return tags_by_word


def read_classes(
    path: PathLike, encoding: str = "utf-8", vocabulary: Container[str] = ()
) -> dict[str, str]:
    """Read each word's class from a class table or any other word list.

    Args:
        path: A TSV, CSV or xlsx table, Brown `paths`, or a Toolbox dictionary.
        encoding: The encoding of a text file that is neither UTF-8 nor marked as UTF-16.
        vocabulary: The corpus's words, which identify the word column if there is no header.

    Returns:
        The class of each word. A word with several gets the first, and a `Notice` is issued.
    """
    tags_by_word = read_word_list(path, encoding, vocabulary)
    ambiguous_words = [word for word, tags in tags_by_word.items() if len(tags) > 1]
    if ambiguous_words:
        warn_user(
            f"{get_display_name(path)} gives several classes to {len(ambiguous_words):,} words, "
            f"such as {ambiguous_words[0]!r}: the first class of each is used"
        )
    return {word: tags[0] for word, tags in tags_by_word.items()}


def read_pins(
    path: PathLike, vocabulary: Container[str], encoding: str = "utf-8"
) -> dict[str, str]:
    """Return the class of each listed word that is in `vocabulary` and has exactly one class.

    The arguments are those of `read_entries`. Unconfirmed guesses in bmmm's word list are not
    pins. A `Notice` counts any other words that are skipped.

    Raises:
        InputError: No listed word is in `vocabulary`.
    """
    file_name = get_display_name(path)
    entries = read_entries(path, encoding, vocabulary)
    tags_by_word = _group_tags(entry for entry in entries if not entry.is_guess)
    known_words = {word: tags for word, tags in tags_by_word.items() if word in vocabulary}
    if tags_by_word and not known_words:
        example = next(iter(tags_by_word))
        raise InputError(f"no word of {file_name}, such as {example!r}, is in the corpus")
    pins = {word: tags[0] for word, tags in known_words.items() if len(tags) == 1}
    message = (
        f"read {file_name}: {len(pins):,} words are pinned; skipped "
        f"{len(tags_by_word) - len(known_words):,} that the text lacks, "
        f"and {len(known_words) - len(pins):,} with several classes"
    )
    if len(pins) == len(tags_by_word):
        logger.info(message)
    else:
        warn_user(message)
    return pins


def read_tag_mapping(
    path: PathLike, tags: Container[str], encoding: str = "utf-8"
) -> dict[str, str]:
    """Read a table that maps each of a corpus's tags to a new tag.

    Args:
        path: A word list whose words are the old tags.
        tags: The corpus's tags, which identify their column if there is no header.
        encoding: The encoding of a text file that is neither UTF-8 nor marked as UTF-16.

    Raises:
        InputError: A tag is mapped to two different tags.
    """
    mapping: dict[str, str] = {}
    for line_number, old_tag, new_tag, *_ in read_entries(path, encoding, tags):
        if mapping.setdefault(normalize_nfc(old_tag), new_tag) != new_tag:
            raise InputError(
                f"{get_display_name(path)}, line {line_number}: {old_tag!r} is mapped to two tags"
            )
    return mapping
