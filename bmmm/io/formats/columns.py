"""Column files: one token per line, with tab-separated fields and blank lines between sentences."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, override

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.errors import InputError
from bmmm.io._tokens import split_fields
from bmmm.io.byte_spans import ByteSpans
from bmmm.io.formats.base import FORMAT_TEXT_HINT, ChunkTokens, FileHead, Format, split_tokens
from bmmm.io.formats.column_heuristics import (
    MIN_UNIFORM_WIDTH_FRACTION,
    BoundaryColumn,
    ColumnCells,
    find_boundary_column,
    find_modal_width,
    has_tag_column,
    is_tag_column,
    select_tag_column,
    select_word_column,
    validate_word_column,
)
from bmmm.io.input_files import Chunk

N_SAMPLE_ROWS = 1_000
MIN_ONE_WORD_LINE_FRACTION = 0.7
MIN_RECTANGULAR_FRACTION = 0.9

_COMMENT = re.compile(r"# ?[\w.]+ ?=.*|# [^\t]+")
# Where token rows have tabs, any `#` line without a tab is a comment too.
_TABBED_FILE_COMMENT = re.compile(rf"#[^\t]+|{_COMMENT.pattern}")
# Where spaces separate the fields, `# SYM` is a word and its tag.
_SPACED_FILE_COMMENT = re.compile(r"# \S+ .+")
_XML_TAG = re.compile(r"</?[a-zA-Z]\w*(?: [^\t]*)?/?>")
_BOUNDARY_XML_TAG = re.compile(r"</?(s|p|doc|text)\b")
_SENTENCE_ID = re.compile(r'(?:# ?sent_id ?=|<s [^>]*?\bid=")([^"]*)')
_SENTENCE_ID_PREFIXES = (b"#se", b"# se", b"<s ")


@dataclass(frozen=True, kw_only=True)
class TokenRows(ChunkTokens):
    """The tokens of a chunk of a column file, with all of their fields.

    Attributes:
        fields: Every field of the chunk.
        first_fields: The index in `fields` of each token's first field.
        widths: The number of fields of each token.
        metadata_lines: The non-blank lines that are not tokens, such as comments.
        metadata_offsets: The number of tokens before each of `metadata_lines`.
    """

    fields: ByteSpans
    first_fields: Array
    widths: Array
    metadata_lines: ByteSpans
    metadata_offsets: Array

    def get_column(self, column: int) -> ByteSpans:
        """Return each token's field at the index `column`, which every row must have."""
        return self.fields.take(self.first_fields + column)

    def select_metadata(self, *prefixes: bytes) -> Iterator[tuple[int, str]]:
        """Return the offset and text of each metadata line that starts with one of `prefixes`."""
        indices = self.metadata_lines.find_prefixed(*prefixes)
        lines = self.metadata_lines.take(indices).to_strings()
        return zip(self.metadata_offsets[indices].tolist(), lines, strict=True)

    def factorize_column(self, column: int) -> tuple[list[str], Array]:
        """Return `get_column(column).factorize()`, which is cached."""
        if column not in self._factorized_columns:
            self._factorized_columns[column] = self.get_column(column).factorize()
        return self._factorized_columns[column]

    @cached_property
    def _factorized_columns(self) -> dict[int, tuple[list[str], Array]]:
        return {}


class ColumnsFormat(Format):
    """A column file. Column indices count from 0.

    Attributes:
        is_tab_separated: Whether only tabs separate fields. Otherwise spaces do too.
        n_columns: The most frequent number of fields in the head.
        has_xml_tags: Whether a line such as `<s>` is markup and not a word.
        word_column: The index of the words.
        tag_column: The index of the tags, if there are any.
        min_columns: The number of fields that every token row must have.
        boundary_column: The source of sentence boundaries, if there are no blank lines.
    """

    name = "columns"
    supported_options: ClassVar[tuple[str, ...]] = ("word_column", "tag_column")

    def __init__(self, head: FileHead) -> None:
        super().__init__(head)
        lines = [line for line in head.lines[:N_SAMPLE_ROWS] if not self._is_metadata(line)]
        n_spaced = sum(" " in line for line in lines)
        self.is_tab_separated = (
            bool(head.rows) or 2 * n_spaced <= len(lines) or self.name == "conllu"
        )
        rows = [line.split("\t") if self.is_tab_separated else split_tokens(line) for line in lines]
        rows = [row for row in rows if len(row) > 1] or rows or [[""]]
        width_counts = Counter(map(len, rows))
        self.n_columns = max(width_counts, key=lambda width: (width_counts[width], width))
        # In a one-column file, <s> is a word unless the file also has </s>.
        self.has_xml_tags = self.n_columns > 1 or ("</s>" in head.lines and head.text[0] == "<")

        columns = list(zip(*(row for row in rows if len(row) == self.n_columns), strict=True))
        self.word_column, self.tag_column = self._select_columns(columns)
        self.min_columns = max(self.word_column, self.tag_column or 0) + 1
        self.boundary_column: BoundaryColumn | None = None
        if not head.has_blank_lines:
            self.boundary_column = find_boundary_column(columns, self.word_column, self.tag_column)
        is_detected = not (self.read_options.format or self.read_options.word_column)
        if is_detected and type(self) is ColumnsFormat and self.n_columns > 1:
            validate_word_column(columns, self.word_column, self.file_name)

    @classmethod
    @override
    def matches_head(cls, head: FileHead) -> bool:
        rows = head.rows
        lines = head.lines
        if rows and (head.options.word_column or head.options.tag_column):
            return True
        if rows or head.has_blank_lines or "</s>" in lines:
            lines = [line for line in lines if not cls._is_metadata(line)]
        if not rows:
            has_boundaries = (
                head.has_blank_lines or "</s>" in head.lines or "# sent_id" in head.text
            )
            n_one_word = sum(" " not in line for line in lines)
            return has_boundaries and n_one_word >= MIN_ONE_WORD_LINE_FRACTION * len(lines) > 0
        if 2 * len(rows) < len(lines) and head.suffix not in (".tsv", ".conll"):
            return False
        return _has_token_rows(head)

    @staticmethod
    def _is_metadata(line: str) -> bool:
        """Return whether a non-blank line of the head is a comment or an XML tag."""
        return line[0] in "#<" and bool(_COMMENT.fullmatch(line) or _XML_TAG.fullmatch(line))

    def _select_columns(self, columns: list[ColumnCells]) -> tuple[int, int | None]:
        """Return the indices of the word column and of the tag column."""
        word_column = select_word_column(columns, self.read_options)
        return word_column, select_tag_column(columns, word_column, self.read_options)

    def _classify_lines(
        self, chunk: Chunk, lines: ByteSpans, first_field_ends: Array
    ) -> tuple[Array, Array]:
        """Return which of the non-blank `lines` are metadata, and which of those end a sentence."""
        is_metadata = np.zeros(len(lines.starts), bool)
        is_boundary = np.zeros(len(lines.starts), bool)
        first_bytes = np.frombuffer(lines.data, np.uint8)[lines.starts]
        if not self.is_tab_separated:
            comment = _SPACED_FILE_COMMENT
        else:
            comment = _TABBED_FILE_COMMENT if self.n_columns > 1 else _COMMENT
        candidates = np.flatnonzero(first_bytes == ord("#"))
        is_metadata[candidates] = lines.take(candidates).apply_predicate(comment.fullmatch)
        if self.has_xml_tags:
            candidates = np.flatnonzero(first_bytes == ord("<"))
            candidate_lines = lines.take(candidates)
            is_metadata[candidates] = candidate_lines.apply_predicate(_XML_TAG.fullmatch)
            is_boundary[candidates] = candidate_lines.apply_predicate(_BOUNDARY_XML_TAG.match)
        return is_metadata, is_boundary & is_metadata

    @override
    def parse_chunk(self, chunk: Chunk) -> TokenRows:
        starts, ends, line_offsets = split_fields(chunk.data, self.is_tab_separated)
        fields = ByteSpans(chunk.data, starts, ends)
        line_widths = np.diff(line_offsets)
        nonblank_lines = np.flatnonzero(line_widths)
        line_first_fields = line_offsets[nonblank_lines]
        line_last_fields = line_offsets[1:][nonblank_lines] - 1
        lines = ByteSpans(chunk.data, starts[line_first_fields], ends[line_last_fields])
        is_metadata, ends_sentence = self._classify_lines(chunk, lines, ends[line_first_fields])

        token_lines = nonblank_lines[~is_metadata]
        widths = line_widths[token_lines]
        if len(short_rows := np.flatnonzero(widths < self.min_columns)):
            row = short_rows[0]
            message = f"too few columns: found {widths[row]}, expected {self.min_columns}"
            raise chunk.create_error(token_lines[row], message)
        first_fields = line_offsets[token_lines]
        words = fields.take(first_fields + self.word_column)
        if len(empty_rows := np.flatnonzero(words.starts == words.ends)):
            message = f"column {self.word_column + 1} has no word"
            raise chunk.create_error(token_lines[empty_rows[0]], message)

        is_boundary = line_widths == 0
        is_boundary[-1] = False  # What follows the last line end is not a blank line.
        is_boundary[nonblank_lines] = ends_sentence
        breaks = np.searchsorted(token_lines, np.flatnonzero(is_boundary))
        if self.boundary_column is not None:
            cells = fields.take(first_fields + self.boundary_column.column)
            sentence_starts = _find_sentence_starts(cells, self.boundary_column.start_value)
            breaks = np.union1d(breaks, sentence_starts)
        return TokenRows(
            words,
            breaks,
            None if self.tag_column is None else fields.take(first_fields + self.tag_column),
            fields=fields,
            first_fields=first_fields,
            widths=widths,
            metadata_lines=lines.take(is_metadata),
            metadata_offsets=np.searchsorted(token_lines, nonblank_lines[is_metadata]),
        )

    @override
    def extract_sentence_ids(self, chunk: Chunk, tokens: ChunkTokens) -> dict[int, str]:
        assert isinstance(tokens, TokenRows)
        return {
            offset: match[1].strip()
            for offset, line in tokens.select_metadata(*_SENTENCE_ID_PREFIXES)
            if (match := _SENTENCE_ID.match(line))
        }

    def select_class_column(self, rows: TokenRows, names: Sequence[str]) -> int:
        """Return the index at which to write classes with these `names`: after the widest row."""
        return int(rows.widths.max())

    def annotate_rows(
        self, rows: TokenRows, labels: Array, names: Sequence[str], column: int
    ) -> bytes:
        """Return the chunk of `rows` with a class name in each token row.

        Args:
            rows: The parsed chunk.
            labels: Each token's index in `names`, with shape (n_tokens,).
            names: The name of each class.
            column: The index at which to write the name. Earlier fields are unchanged, later
                ones are removed, and shorter rows are padded with empty fields.
        """
        data = rows.fields.data
        n_kept_fields = np.minimum(rows.widths, column)
        kept_ends = rows.fields.ends[rows.first_fields + n_kept_fields - 1]
        row_ends = rows.fields.ends[rows.first_fields + rows.widths - 1]
        # Extend each row over its trailing white space, so that it is replaced too.
        byte_values = np.frombuffer(data + b"\n", np.uint8)
        if len(padded_rows := np.flatnonzero(~_is_line_end(byte_values[row_ends]))):
            line_ends = np.flatnonzero(_is_line_end(byte_values))
            row_ends[padded_rows] = line_ends[np.searchsorted(line_ends, row_ends[padded_rows])]

        delimiter = "\t" if self.is_tab_separated else " "
        n_missing_fields = column - n_kept_fields
        suffixes = [
            delimiter * (n_missing + 1) + name
            for n_missing in range(n_missing_fields.max(initial=0) + 1)
            for name in names
        ]
        row_suffixes = ByteSpans.from_strings(suffixes).take(n_missing_fields * len(names) + labels)
        return ByteSpans(data, kept_ends, row_ends).replace_spans(row_suffixes)


def _is_line_end(byte_values: Array) -> Array:
    return (byte_values == ord("\n")) | (byte_values == ord("\r"))


def _find_sentence_starts(cells: ByteSpans, start_value: str | None) -> Array:
    """Return the indices of `cells` that equal `start_value`, or if it is None, that change."""
    if start_value:
        return np.flatnonzero(cells.apply_predicate(start_value.__eq__))
    _, value_ids = cells.factorize()
    return np.flatnonzero(np.diff(value_ids, prepend=0))


def _has_token_rows(head: FileHead) -> bool:
    """Return whether the tab-separated rows are tokens with fields, and not sentences of tokens.

    Raises:
        InputError: The rows could be either.
    """
    rows = head.rows
    width, n_uniform = find_modal_width(rows)
    if width == 2 and n_uniform >= MIN_UNIFORM_WIDTH_FRACTION * len(rows):
        return True
    if has_tag_column(rows, head.has_blank_lines):
        return True
    if n_uniform < MIN_RECTANGULAR_FRACTION * len(rows):  # Rows may lack their last fields.
        max_width_range = 8 if head.has_blank_lines else 2
        if max(map(len, rows)) - min(map(len, rows)) > max_width_range:
            return False
        return has_tag_column([row[:2] for row in rows], head.has_blank_lines)
    is_one_tagged_row = len(rows) == 1 and any(is_tag_column([cell]) for cell in rows[0][1:])
    if head.has_blank_lines or is_one_tagged_row or rows[0][0].isdecimal():
        return True
    raise InputError(
        f"{head.name} may hold columns or sentences: pass --format columns, or {FORMAT_TEXT_HINT}"
    )
