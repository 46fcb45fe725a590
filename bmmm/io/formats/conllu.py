"""CoNLL-U, the format of Universal Dependencies, and CoNLL-U Plus, which declares its columns."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, Self, override

import numpy as np

from bmmm._util.arrays import Array, group_rows
from bmmm._util.errors import InputError
from bmmm.io.byte_spans import ByteSpans
from bmmm.io.formats.base import NO_TAG, ChunkLayers, ChunkTokens, FileHead
from bmmm.io.formats.column_heuristics import ColumnCells
from bmmm.io.formats.columns import ColumnsFormat, TokenRows
from bmmm.io.formats.conll import N_FIELDS, ConllFormat
from bmmm.io.input_files import Chunk
from bmmm.io.tag_status import MIN_COMPARED_ROWS, SourceTag, has_copied_tags
from bmmm.text.corpus import MultiwordToken
from bmmm.text.upos import UPOS

STANDARD_COLUMNS = (
    "ID",
    "FORM",
    "LEMMA",
    "UPOS",
    "XPOS",
    "FEATS",
    "HEAD",
    "DEPREL",
    "DEPS",
    "MISC",
)
TAG_COLUMNS = ("UPOS", "XPOS", "MISC")  # The columns that bmmm writes.
NO_SPACE_ATTRIBUTE = "SpaceAfter=No"
GLOSS_KEY = "Gloss"
ESCAPED_BAR = "&#124;"  # In a MISC value.
SOURCE_STATUS = "Source"
# The MISC keys of a `TagRecord`.
_STATUS_KEY = "Bmmm"
_UPOS_KEY = "BmmmUPOS"
_CLASS_KEY = "Class"
_FALLBACK_CLASS_KEY = "BmmmClass"  # For a token that has a `Class` of the user's.

# `text_ipa` and the like are other spellings of the text, and not translations.
LANGUAGE_CODE = re.compile(r"(?!(?:ipa|old|org|raw|seg|src|tok|url)\b)[a-z]{2,3}(?:-\w+)*")
_TRANSLATION_COMMENT = re.compile(r"# ?(text|translation)(?:_(\S+?)|\[([^]]+)\])? ?=(.*)")
_TRANSLATION_PREFIXES = (b"# text_", b"# text[", b"# tra", b"#text_", b"#text[", b"#tra")
_COLUMN_DECLARATION = re.compile(r"# ?global\.columns ?=(.*)")
_TOKEN_ROW = re.compile(
    rb"^\d+(?:\t[^\t\n]*){2}\t(?P<upos>[^\t\n]*)\t(?P<xpos>[^\t\n]*)\t.*", re.MULTILINE
)
_FINAL_CLASS = re.compile(rb"(?<=[\t|])Class=(?P<name>[^|\s]+)(?= *\r?$)", re.MULTILINE)
_RANGE_ROW = re.compile(r"(\d+)-(\d+)\t")


class TagRecord(NamedTuple):
    """What bmmm wrote in a token's row. It is stored in MISC, so that later edits are recognized.

    Attributes:
        status: "Guess", "Answer", or "Source" if the row kept its own tag. "" means no record.
        name: The name of the token's class.
        upos: For a model with a custom tag set, whose tags are in XPOS, the UPOS that was derived,
            or "Source" if the row kept its own. Otherwise it is "".
    """

    status: str = ""
    name: str = ""
    upos: str = ""

    @classmethod
    def split_misc(cls, misc: str) -> tuple[Self, list[str]]:
        """Return the record in the field `misc`, and the other attributes."""
        attributes = [] if misc in ("", NO_TAG) else misc.split("|")
        if f"{_STATUS_KEY}=" not in misc:
            return cls(), attributes

        def pop_value(key: str) -> str:
            for index in reversed(range(len(attributes))):
                if attributes[index].startswith(f"{key}="):
                    return attributes.pop(index).partition("=")[2]
            return ""

        status = pop_value(_STATUS_KEY)
        name = pop_value(_FALLBACK_CLASS_KEY) or pop_value(_CLASS_KEY)
        return cls(status, name, pop_value(_UPOS_KEY)), attributes

    def format_misc(self, attributes: list[str]) -> str:
        """Return a MISC field with the other `attributes`, then this record."""
        has_class = any(attribute.startswith(f"{_CLASS_KEY}=") for attribute in attributes)
        class_key = _FALLBACK_CLASS_KEY if has_class else _CLASS_KEY
        values = {_STATUS_KEY: self.status, _UPOS_KEY: self.upos, class_key: self.name}
        return "|".join(
            [*attributes, *(f"{key}={value}" for key, value in values.items() if value)]
        )

    def classify_tag(self, tag: str, is_upos: bool) -> SourceTag:
        """Return `tag` with its flags. It is the row's UPOS if `is_upos`, and otherwise XPOS."""
        if tag in ("", NO_TAG):
            return SourceTag()
        if is_upos and self.upos:
            return SourceTag(tag, tag == self.upos, tag == self.upos)
        is_exported = tag == self.name and self.status != SOURCE_STATUS
        return SourceTag(tag, is_exported and self.status == "Guess", is_exported)


def _add_missing_statuses(chunk: Chunk) -> Chunk:
    """Complete each `TagRecord` in the output of a release that recorded only the class.

    That release ended every row with `Class`, and copied the class to UPOS or XPOS unless the input
    had a tag there. A tag that equals the class is therefore a guess, unless the tags differ from
    the classes throughout, as those of a tagged input do.
    """
    first_row = _TOKEN_ROW.search(chunk.data)
    if not (first_row and _FINAL_CLASS.search(first_row[0])) or b"Bmmm=" in chunk.data:
        return chunk
    matches = []
    for row in _TOKEN_ROW.finditer(chunk.data):
        if match := _FINAL_CLASS.search(row[0]):
            matches.append(match["name"] in (row["upos"], row["xpos"]))
    if not any(matches):
        return chunk
    is_draft = len(matches) < MIN_COMPARED_ROWS or has_copied_tags(matches)
    record = f"{_STATUS_KEY}={'Guess' if is_draft else SOURCE_STATUS}|".encode()
    return replace(chunk, data=_FINAL_CLASS.sub(record + rb"\g<0>", chunk.data))


def _find_declared_columns(head: FileHead) -> list[str]:
    match = _COLUMN_DECLARATION.match(head.text)
    return match[1].split() if match else []


class ConlluFormat(ConllFormat):
    """CoNLL-U. The tags are UPOS, or else XPOS. Glosses and spacing are read from MISC.

    Attributes:
        column_names: The file's columns, followed by those of `TAG_COLUMNS` that it lacks.
        n_added_columns: The number of the latter, which `prepare_chunks` adds to every row.
    """

    name = "conllu"
    suffixes = (".conllu", ".conllup")
    supported_options = (*ConllFormat.supported_options, "tag_tier", "gloss_tier")

    def __init__(self, head: FileHead) -> None:
        names = _find_declared_columns(head) or list(STANDARD_COLUMNS)
        if "FORM" not in names:
            raise InputError(f"{head.name}, line 1: global.columns has no FORM")
        self.column_names = (*names, *(name for name in TAG_COLUMNS if name not in names))
        self.n_added_columns = len(self.column_names) - len(names)
        super().__init__(head)
        self.min_columns = max(self.min_columns, len(self.column_names))
        self.boundary_column = None

    @classmethod
    @override
    def matches_head(cls, head: FileHead) -> bool:
        if head.suffix == ".conllu" or _find_declared_columns(head):
            return True
        rows = [row for row in head.rows if not row[0].startswith("#")]
        if not rows or len(rows[0]) != N_FIELDS or not super().matches_head(head):
            return False
        if head.suffix in (".conll", ".conllx") and "# sent_id" not in head.text:
            return False
        # CoNLL-X has ten columns too, but no comments, ranges, MISC attributes or enhanced DEPS.
        if any(line.startswith("#") for line in head.lines):
            return True
        return any(not row[0].isdecimal() or "=" in row[-1] or ":" in row[-2] for row in rows)

    def _factorize_column(self, rows: TokenRows, name: str) -> tuple[list[str], Array]:
        return rows.factorize_column(self.column_names.index(name))

    @override
    def _select_columns(self, columns: list[ColumnCells]) -> tuple[int, int | None]:
        options = self.read_options
        tag_name = (options.tag_tier or "UPOS").upper()
        self.check_selection("tag tier", tag_name, self.column_names)
        word_number = options.word_column or self.column_names.index("FORM") + 1
        tag_number = options.tag_column or self.column_names.index(tag_name) + 1
        return word_number - 1, tag_number - 1

    @override
    def _classify_lines(
        self, chunk: Chunk, lines: ByteSpans, first_field_ends: Array
    ) -> tuple[Array, Array]:
        format_class = ConllFormat if self.column_names[0] == "ID" else ColumnsFormat
        return format_class._classify_lines(self, chunk, lines, first_field_ends)

    @override
    def prepare_chunks(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        if self.n_added_columns:
            return map(self._add_missing_columns, chunks)
        is_standard = self.column_names == STANDARD_COLUMNS
        return map(_add_missing_statuses, chunks) if is_standard else chunks

    def _add_missing_columns(self, chunk: Chunk) -> Chunk:
        def extend_line(match: re.Match[str]) -> str:
            line = match[0]
            if _COLUMN_DECLARATION.search(line):
                return " ".join([line, *self.column_names[-self.n_added_columns :]])
            is_comment = line.startswith("#") and "\t" not in line
            return line if is_comment else line + f"\t{NO_TAG}" * self.n_added_columns

        text = re.sub(r"[^\r\n]*[^ \t\r\n]", extend_line, chunk.data.decode())
        return replace(chunk, data=text.encode())

    @override
    def extract_layers(self, chunk: Chunk, tokens: ChunkTokens) -> ChunkLayers:
        assert isinstance(tokens, TokenRows)
        return replace(
            self._extract_tags(tokens),
            glosses=self._extract_glosses(tokens),
            translations=_extract_translations(chunk, tokens),
            multiword_tokens={
                start: MultiwordToken(fields[self.word_column], n_words)
                for start, n_words, fields in self._iter_ranges(tokens)
            },
        )

    def _extract_tags(self, rows: TokenRows) -> ChunkLayers:
        """Return the layers `tags`, `tag_indices`, `is_guess` and `is_exported`."""
        assert rows.tags is not None
        is_selected = bool(self.read_options.tag_column or self.read_options.tag_tier)
        xpos_column = self.column_names.index("XPOS")
        tag_values, tag_ids = rows.tags.factorize()
        has_upos = any(tag not in ("", NO_TAG) for tag in tag_values)
        misc_values, misc_ids = self._factorize_column(rows, "MISC")
        if f"{_STATUS_KEY}=" not in "".join(misc_values):
            if has_upos or is_selected:
                return ChunkLayers(ByteSpans.from_strings(tag_values), tag_indices=tag_ids)
            return ChunkLayers(rows.get_column(xpos_column))

        xpos_values, xpos_ids = rows.factorize_column(xpos_column)
        distinct_rows, row_ids = group_rows(tag_ids, xpos_ids, misc_ids)
        is_upos = self.tag_column == self.column_names.index("UPOS")
        source_tags = []
        for tag_id, xpos_id, misc_id in distinct_rows:
            record, _ = TagRecord.split_misc(misc_values[misc_id])
            source_tag = record.classify_tag(tag_values[tag_id], is_upos)
            has_custom_class = record.name not in (*UPOS, "") and not record.name.isdecimal()
            uses_xpos = record.upos or not has_upos or (has_custom_class and not source_tag.tag)
            if uses_xpos and not is_selected:
                source_tag = record.classify_tag(xpos_values[xpos_id], is_upos=False)
            source_tags.append(source_tag)
        return ChunkLayers(
            ByteSpans.from_strings([source.tag for source in source_tags]),
            np.array([source.is_guess for source in source_tags], bool)[row_ids],
            np.array([source.is_exported for source in source_tags], bool)[row_ids],
            tag_indices=row_ids,
        )

    def _extract_glosses(self, rows: TokenRows) -> list[str] | None:
        """Return the glosses in the column or MISC attribute `gloss_tier`, by default `Gloss`."""
        key = self.read_options.gloss_tier or GLOSS_KEY
        if key.upper() in self.column_names:
            values, ids = self._factorize_column(rows, key.upper())
        else:
            misc_values, ids = self._factorize_column(rows, "MISC")
            pattern = re.compile(rf"(?:^|\|){re.escape(key)}=([^|]*)")
            values = [match[1] if (match := pattern.search(misc)) else "" for misc in misc_values]
        if not any(values):
            return None
        glosses = ["" if value == NO_TAG else value.replace(ESCAPED_BAR, "|") for value in values]
        return [glosses[gloss_id] for gloss_id in ids.tolist()]

    def _iter_ranges(self, rows: TokenRows) -> Iterator[tuple[int, int, list[str]]]:
        """Yield the first token's index, the number of words and the fields of each range row."""
        lines = rows.metadata_lines
        is_row = np.frombuffer(lines.data, np.uint8)[lines.starts] != ord("#")
        starts = rows.metadata_offsets[is_row].tolist()
        for start, line in zip(starts, lines.take(is_row).to_strings(), strict=True):
            fields = line.split("\t")
            if (match := _RANGE_ROW.match(line)) and len(fields) >= self.min_columns:
                n_words = int(match[2]) - int(match[1]) + 1
                if 1 < n_words <= len(rows) - start:
                    yield start, n_words, fields

    @override
    def compute_no_space(self, tokens: ChunkTokens) -> Array | None:
        assert isinstance(tokens, TokenRows)
        misc_values, misc_ids = self._factorize_column(tokens, "MISC")
        no_space = np.array([NO_SPACE_ATTRIBUTE in misc for misc in misc_values], bool)[misc_ids]
        misc_column = self.column_names.index("MISC")
        for start, n_words, fields in self._iter_ranges(tokens):
            no_space[start + n_words - 1] |= NO_SPACE_ATTRIBUTE in fields[misc_column]
        return no_space


def _extract_translations(chunk: Chunk, rows: TokenRows) -> dict[int, dict[str, str]]:
    """Return the comments `text_en`, `text[eng]`, `translation` and the like, by token index."""
    translations: dict[int, dict[str, str]] = defaultdict(dict)
    for start, line in rows.select_metadata(*_TRANSLATION_PREFIXES):
        match = _TRANSLATION_COMMENT.match(line)
        if match and (start < len(rows) or not chunk.is_last):
            language = match[2] or match[3] or ""
            if match[1] == "translation" or LANGUAGE_CODE.fullmatch(language):
                translations[start][language] = match[4]
    return translations
