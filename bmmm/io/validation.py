"""Reject input that is not running text, so that tags, ids and markup are never fitted as words.

Every chunk is sampled: all of a small one, and every hundredth part of a large one. This module
checks the layout of the lines, and `token_validation` checks the parsed tokens.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bmmm._util.errors import InputError
from bmmm.io.formats import FORMATS
from bmmm.io.formats.base import FORMAT_TEXT_HINT, ChunkTokens, FileHead, Format, split_tokens
from bmmm.io.formats.column_heuristics import has_tag_column
from bmmm.io.formats.columns import ColumnsFormat
from bmmm.io.formats.prose import ProseFormat, is_wrapped_prose
from bmmm.io.formats.text import TextFormat
from bmmm.io.formats.xml import XmlFormat, is_xml
from bmmm.io.input_files import Chunk
from bmmm.io.token_validation import reject_invalid_words, reject_word_lists
from bmmm.text.translations import clear_repeated_lines

BITEXT_SEPARATOR = "|||"
_MORFESSOR_ENTRY_PATTERN = re.compile(r"\d+ \S+( \+ \S+)*")
# The start of each unsupported format that would otherwise pass for words, and its description.
_UNSUPPORTED_FORMATS = frozendict(
    {
        r'File type ?= ?"ooTextFile': "a Praat TextGrid: import it into ELAN, and pass the .eaf",
        r"@UTF8\b|@Begin$": "a CHAT transcript: import it into ELAN, and pass the .eaf",
        r"WEBVTT\b|\d+\n[\d:,.]{12} --> ": "a subtitle file: import it into ELAN, or save its text",
    }
)
_CONFLICT_START = b"<<<<<<< "
_FILE_START_BYTES = 1 << 14
_LARGE_CHUNK_BYTES = 1 << 20
# The windows of lines in which a change of format is sought.
_N_REGULAR_WINDOWS = 5
_MIN_WINDOW_LINES = 4
_WINDOW_LINES = 20
_MAX_WINDOW_LINES = 200
_WINDOW_BYTES = 2_000


class BitextError(InputError):
    """A file of `source ||| target` lines was read as monolingual text."""


class _LineWindow(NamedTuple):
    """Consecutive lines of a chunk: the index of the first, and their byte range."""

    line_index: int
    start: int
    end: int


def reject_unsupported_format(head: FileHead) -> None:
    """Reject a file that starts as one of `_UNSUPPORTED_FORMATS` does."""
    # Praat writes UTF-16, whose ASCII characters alternate with NUL when it is read as UTF-8.
    start = "\n".join(filter(None, head.text[:200].replace("\0", "").splitlines()))
    for pattern, description in _UNSUPPORTED_FORMATS.items():
        if re.match(pattern, start, re.MULTILINE):
            raise InputError(f"{head.name} is {description}")


def reject_merge_conflicts(chunk: Chunk) -> Chunk:
    """Return `chunk`, unless one of its lines starts a version control system's merge conflict."""
    if b"<" not in chunk.data:  # The search for one byte is ten times as fast.
        return chunk
    start = -1
    while (start := chunk.data.find(_CONFLICT_START, start + 1)) >= 0:
        if start == 0 or chunk.data[start - 1] in b"\r\n":
            message = "this starts a merge conflict (<<<<<<<): resolve it, and save the file"
            raise chunk.create_error(len(chunk.data[:start].splitlines()), message)
    return chunk


def validate_head(head: FileHead, format_class: type[Format]) -> None:
    """Reject unsupported files that a format without markup would otherwise accept.

    Args:
        head: The start of the file.
        format_class: The format that matched it.
    """
    if issubclass(format_class, XmlFormat):
        return
    if format_class is ColumnsFormat and not head.rows:
        _reject_unparsed_layout(head)
    if is_xml(head) and format_class is not ColumnsFormat:
        raise InputError(
            f"{head.name} is XML or HTML, but not USX, CES, FLEx or ELAN: save it as text"
        )
    if 2 * sum(BITEXT_SEPARATOR in line for line in head.lines) > len(head.lines):
        raise BitextError(
            f"{head.name} contains two languages, as source ||| target: pass it to `bmmm fit` as "
            f"the only file (bmmm.read_bitext in Python), or {FORMAT_TEXT_HINT}"
        )
    entries = [line for line in head.lines[:200] if not line.startswith("#")]
    has_entries = len(entries) > 1 and all(map(_MORFESSOR_ENTRY_PATTERN.fullmatch, entries))
    if has_entries and " + " in head.text:
        raise InputError(f"{head.name} is a Morfessor file, not a text: pass it to --segmentation")


def _reject_unparsed_layout(head: FileHead) -> None:
    """Reject tag columns that are not tab-separated, and hard-wrapped prose."""
    lines = [line for line in head.lines[:300] if not line.startswith("# ")]
    if lines and has_tag_column(list(map(split_tokens, lines)), head.has_blank_lines):
        raise InputError(
            f"{head.name} seems to contain words and tags separated by spaces: pass --format "
            f"columns (or conll, if the rows are numbered), or {FORMAT_TEXT_HINT}"
        )
    if len(lines) > 2 and sum(" " not in line for line in lines) >= 0.9 * len(lines):
        for delimiter in ",;":
            rows = [line.replace('"', "").split(delimiter) for line in lines[1:]]
            if has_tag_column([row for row in rows if any(row)] or rows, head.has_blank_lines):
                raise InputError(
                    f"{head.name} seems to have columns split by {delimiter!r}, and none has "
                    "sentences: restore the text column, or for rows of tokens, save it with tabs"
                )
    if len(lines) > 8 and is_wrapped_prose(head):
        raise InputError(
            f"{head.name} is prose whose lines are wrapped: pass --tokenize --format prose to "
            f"split it into sentences, or {FORMAT_TEXT_HINT}"
        )


def _sample_windows(chunk: Chunk, tokens: ChunkTokens) -> Iterator[_LineWindow]:
    """Yield evenly spaced windows of lines, and those most likely to be tabular."""
    token_offsets = np.concatenate([[0], tokens.breaks])
    line_indices = np.flatnonzero(np.diff(token_offsets))  # The non-empty lines.
    n_lines = len(line_indices)
    if n_lines < _MIN_WINDOW_LINES:
        return
    line_starts = tokens.words.starts[token_offsets[line_indices]]

    # Each window's first line is mapped to its end line. Both count only non-empty lines.
    regular_starts = np.linspace(0, max(n_lines - _WINDOW_LINES, 0), _N_REGULAR_WINDOWS + 1)[1:]
    windows = {int(first): int(first) + _WINDOW_LINES for first in regular_starts}

    # The longest run of lines with equal token counts may be a table.
    line_lengths = np.diff(token_offsets)[line_indices]
    run_offsets = np.concatenate([[0], np.flatnonzero(np.diff(line_lengths)) + 1, [n_lines]])
    longest_run = np.diff(run_offsets).argmax()
    run_start, run_end = run_offsets[longest_run : longest_run + 2]
    if run_end - run_start >= _WINDOW_LINES:
        windows[run_start] = min(run_end, run_start + _MAX_WINDOW_LINES)

    # So may the lines from the first tab onwards.
    if (tab_index := chunk.data.find(b"\t")) >= 0:
        first = max(int(np.searchsorted(line_starts, tab_index, "right")) - 1, 0)
        n_tabs = chunk.data.count(b"\t", tab_index, tab_index + _WINDOW_BYTES)
        windows[first] = first + max(n_tabs // 4, _MIN_WINDOW_LINES)

    byte_offsets = np.append(line_starts, len(chunk.data))
    for first, end in reversed(windows.items()):
        if 0 < first <= n_lines - _MIN_WINDOW_LINES:
            yield _LineWindow(
                line_indices[first], byte_offsets[first], byte_offsets[min(end, n_lines)]
            )


def _validate_plain_text(data: bytes, location: str, format: Format, detect_others: bool) -> None:
    """Validate some lines of a plain text file as if they were a file's head.

    Args:
        data: The lines.
        location: The file and line, for messages.
        format: The file's format.
        detect_others: Whether to reject lines that match another supported format.
    """
    head = FileHead(data, location, "", format.read_options)
    for candidate in FORMATS.values() if detect_others else ():
        if candidate not in (TextFormat, ProseFormat) and candidate.matches_head(head):
            raise InputError(
                f"{location}: the text turns into the format {candidate.name} here: "
                f"move that part to a separate file, or {FORMAT_TEXT_HINT}"
            )
    validate_head(head, TextFormat)
    _reject_unparsed_layout(head)


def _reject_embedded_formats(chunk: Chunk, format: Format, tokens: ChunkTokens) -> None:
    """Reject a chunk of plain text if any sampled part has the structure of another format."""
    data = chunk.data
    is_first_chunk = chunk.first_line == 1
    if is_first_chunk:
        file_start = data
        if len(data) > _FILE_START_BYTES:
            file_start = data[:_FILE_START_BYTES].rpartition(b"\n")[0]
        _validate_plain_text(file_start, chunk.source_name, format, detect_others=False)

    windows = list(_sample_windows(chunk, tokens))
    if not is_first_chunk and len(tokens.breaks) > _MIN_WINDOW_LINES:
        windows.insert(0, _LineWindow(0, 0, _WINDOW_BYTES))
    # A file that starts with tabs and was detected as text may use them between words.
    detect_others = not is_first_chunk or b"\t" not in data[:200]

    def find_error(start: int, end: int, location: str) -> str | None:
        try:
            _validate_plain_text(data[start:end], location, format, detect_others)
        except InputError as error:
            return str(error)
        return None

    for line_index, start, end in windows:
        location = f"{chunk.source_name}, line {chunk.first_line + line_index}"
        if not (message := find_error(start, end, location)):
            continue
        if len(data) > _LARGE_CHUNK_BYTES:
            # A large corpus may quote a short list or table, so a later window must fail too.
            later_start = data.find(b"\n", start + len(data) // 200) + 1
            if not find_error(later_start, later_start + end - start, location):
                continue
        raise InputError(message)  # Never a BitextError, since only part of the file is one.


def validate_chunk(chunk: Chunk, format: Format, tokens: ChunkTokens) -> None:
    """Raise an `InputError` unless the `tokens` that `format` found in `chunk` are running text."""
    if format.is_translation and type(format) is TextFormat:
        data = clear_repeated_lines(chunk.data)
        if data != chunk.data:  # Placeholder lines are not validated.
            chunk = replace(chunk, data=data)
            tokens = format.parse_chunk(chunk)
    if not len(tokens):
        return
    untokenized = tokens.untokenized or tokens
    if type(format) is TextFormat:
        _reject_embedded_formats(chunk, format, untokenized)
    reject_invalid_words(chunk, format, untokenized)
    reject_word_lists(chunk, format, tokens)
