r"""Toolbox and Shoebox texts, in which each field starts with a marker such as `\tx`."""

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import override

from bmmm._util.errors import InputError, warn_user
from bmmm.io.formats.base import ChunkLayers, ChunkTokens, FileHead
from bmmm.io.formats.documents import DocumentFormat, DocumentSentence, SentenceChunk, TaggedToken
from bmmm.io.formats.toolbox_fields import Field, is_toolbox, parse_fields
from bmmm.io.input_files import Chunk, create_decoder, create_decoding_error
from bmmm.io.tag_status import SourceTag
lazy from bmmm.io.formats.toolbox_columns import WIDTH_FUNCTIONS, list_rows
lazy from bmmm.io.formats.toolbox_tags import UnitTags, interpret_tag, join_glosses, list_token_keys
lazy from bmmm.io.formats.toolbox_text import (
    MarkerRoles,
    ToolboxSentence,
    group_sentences,
    rank_measures,
)
lazy from bmmm.io.formats.toolbox_writer import ToolboxWriter

# Each in order of preference. The last two text markers are those of a dictionary's examples.
_TEXT_MARKERS = ("tx", "t", "text", "txt", "xv", "ex")
_MORPHEME_MARKERS = ("mb", "mr", "mph", "morph")
_GLOSS_MARKERS = ("ge", "gl", "gloss", "g", "gn", "gr")
_TAG_MARKERS = ("ps", "pos")
_LINE_END = re.compile("\r\n|\r|\n")
# As the surrogateescape handler represents it. A NUL is valid, but indicates UTF-16.
_UNDECODABLE_BYTE = re.compile("[\0\udc80-\udcff]")
_MAX_LISTED_MARKERS = 12
_MAX_SAMPLE_LENGTH = 24


def _resolve_codec(data: bytes, encoding: str) -> str:
    """Return the codec for `encoding` that keeps the byte order of `data`, and its mark if any."""
    create_decoder(encoding)  # Rejects an unknown name.
    codec = codecs.lookup(encoding).name.removesuffix("-sig")
    if codec in ("utf-16", "utf-32"):
        return f"{codec}-be" if data.startswith("\ufeff".encode(f"{codec}-be")) else f"{codec}-le"
    return codec


def _split_lines(text: str) -> list[str]:
    """Split `text` at each `_LINE_END`."""
    return (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).split("\n")


class ToolboxFormat(DocumentFormat):
    """Toolbox. The options `tier`, `tag_tier` and `gloss_tier` are markers."""

    name = "toolbox"
    supported_options = ("tier", "tag_tier", "gloss_tier")
    suffixes = (".txt", ".tbx", ".tbt", ".db", ".sfm", ".itx")
    reads_bytes = True

    def __init__(self, head: FileHead) -> None:
        super().__init__(head)
        self._roles = MarkerRoles("", "", "", "", "", has_references=False, is_dictionary=False)
        self._sentences: list[ToolboxSentence] = []
        self._measures = list(WIDTH_FUNCTIONS)

    def __str__(self) -> str:
        return f"toolbox (\\{self._roles.text})"

    @classmethod
    @override
    def matches_head(cls, head: FileHead) -> bool:
        return is_toolbox(head.lines)

    def _decode_text(self, data: bytes) -> str:
        """Return the text of `data`, in which any field may have an encoding of its own."""
        try:
            return data.decode(_resolve_codec(data, self.encoding), "surrogateescape")
        except UnicodeDecodeError as error:
            line_number = data.count(b"\n", 0, error.start) + 1
            raise create_decoding_error(self.file_name, line_number, self.encoding) from None

    def _select_marker(
        self, option: str, defaults: Sequence[str], samples: Mapping[str, Field]
    ) -> str:
        """Return the marker that `option` names, or else the first of `defaults` in the file."""
        if selection := getattr(self.read_options, option):
            marker: str = selection.lstrip("\\")
            self.check_selection(option.replace("_", " "), marker, list(samples))
            return marker
        return next((marker for marker in defaults if marker in samples), "")

    def _assign_roles(self, fields: Sequence[Field]) -> MarkerRoles:
        samples: dict[str, Field] = {}
        for field in fields:
            if field.marker not in samples and not field.marker.startswith("_"):
                samples[field.marker] = field
        if not samples:
            raise InputError(f"{self.file_name} is empty: it has no words")
        text = self._select_marker("tier", _TEXT_MARKERS, samples)
        if not text:
            choices = [
                f"{marker} ({field.value[:_MAX_SAMPLE_LENGTH]!r})"
                for marker, field in list(samples.items())[:_MAX_LISTED_MARKERS]
            ]
            raise InputError(
                f"{self.file_name} has the Toolbox markers {', '.join(choices)}: "
                "choose the text with --tier"
            )
        first = next((marker for marker in _TEXT_MARKERS if marker in samples), text)
        # A dictionary's \ps and \ge describe the entry, and not the words of its example.
        if "lx" in samples and "tx" not in samples:
            return MarkerRoles(first, text, "", "", "", has_references=False, is_dictionary=True)
        # On their own, \m and \p may be anything, such as a paragraph or a page.
        short_markers = ["m", "p"] if {"m", "g"} <= samples.keys() else []
        morphemes = next((m for m in (*_MORPHEME_MARKERS, *short_markers[:1]) if m in samples), "")
        return MarkerRoles(
            first,
            text,
            morphemes,
            self._select_marker("gloss_tier", _GLOSS_MARKERS, samples),
            self._select_marker("tag_tier", (*_TAG_MARKERS, *short_markers[1:]), samples),
            has_references="ref" in samples,
            is_dictionary=False,
        )

    def _check_encoding(self, fields: Sequence[Field]) -> None:
        """Reject an undecodable byte in the words or tags, and report one in another layer."""
        translations = {
            field.marker
            for sentence in self._sentences
            for fields in sentence.translation_fields.values()
            for field in fields
        }
        line_numbers = []
        for field in fields:
            for line_number, line in enumerate(field.lines, field.line_index + 1):
                if _UNDECODABLE_BYTE.search(line):
                    if field.marker in (self._roles.text, self._roles.tags):
                        raise create_decoding_error(self.file_name, line_number, self.encoding)
                    if field.marker == self._roles.glosses or field.marker in translations:
                        line_numbers.append(line_number)
        if line_numbers:
            warn_user(
                f"{self.file_name}, line {line_numbers[0]}: a gloss or translation is not "
                f"{self.encoding} text, so some of its letters are read as \ufffd "
                f"({len(line_numbers):,} such lines)"
            )

    @override
    def extract_document_sentences(self, data: bytes) -> Iterator[DocumentSentence]:
        text = self._decode_text(data)
        fields = parse_fields(_split_lines(text))
        self._roles = self._assign_roles(fields)
        self._sentences = group_sentences(fields, self._roles)
        if _resolve_codec(data, self.encoding) != "utf-8":
            self._measures.sort(key=lambda measure: measure is not len)
        self._measures = rank_measures(self._sentences, self._roles, self._measures)
        if "\0" in text or text.encode(errors="ignore") != text.encode(errors="replace"):
            self._check_encoding(fields)
        for sentence in self._sentences:
            yield DocumentSentence(
                _replace_undecodable_bytes(sentence.id),
                " ".join([block.text.value for block in sentence.blocks]),
                translations={
                    language: _replace_undecodable_bytes(" ".join([part.value for part in parts]))
                    for language, parts in sentence.translation_fields.items()
                },
            )

    @override
    def extract_layers(self, chunk: Chunk, tokens: ChunkTokens) -> ChunkLayers:
        # The layers are attached after tokenization, so that a word is split alike with or without.
        assert isinstance(chunk, SentenceChunk)
        if not (self._roles.tags or self._roles.glosses):
            return super().extract_layers(chunk, tokens)
        words = tokens.words.to_strings()
        spans = pairwise([0, *tokens.breaks.tolist()])
        unmatched_lines: list[int] = []
        sentences = [
            self._attach_layers(sentence, source, words[start:end], unmatched_lines)
            for sentence, source, (start, end) in zip(
                chunk.sentences, self._sentences[chunk.first_line - 1 :], spans, strict=False
            )
        ]
        if unmatched_lines:
            warn_user(
                f"{self.file_name}, line {unmatched_lines[0]}: the lines under the text are not "
                "aligned with it, and differ in their number of items, so tags are neither read "
                f"nor written there ({len(unmatched_lines):,} such lines): realign them in Toolbox"
            )
        return super().extract_layers(replace(chunk, sentences=sentences), tokens)

    def _attach_layers(
        self,
        sentence: DocumentSentence,
        source: ToolboxSentence,
        words: list[str],
        unmatched_lines: list[int],
    ) -> DocumentSentence:
        """Return `sentence` with the layers that its `source` has for its tokens, `words`.

        The number of each text line whose tags cannot be matched is added to `unmatched_lines`.
        """
        tags = [SourceTag()] * len(words)
        glosses = [""] * len(words)
        references = [""] * len(words)
        record = source.read_record()
        keys = list_token_keys(words) if record else [""] * len(words)
        for block, (bundle, tag_cells, gloss_cells), units in source.iter_aligned_blocks(
            words, self._roles, self._measures
        ):
            if tag_cells is None:
                unmatched_lines.append(block.text.line_index + 1)
            tags_by_column = tag_cells or []
            has_tags = any(tags_by_column)
            for unit in units:
                word_number = bundle.columns[unit.column_indices[0]].word_index + 1
                written_tags = UnitTags(bundle, unit, tags_by_column).get_tags() if has_tags else []
                for index, tag in zip(unit.token_indices, written_tags, strict=False):
                    tags[index] = interpret_tag(tag, record.get(keys[index], ""))
                for index in unit.token_indices:
                    references[index] = f"{block.text.line_index + 1}:{word_number}"
                if gloss_cells:
                    gloss = join_glosses([gloss_cells[index] for index in unit.column_indices])
                    glosses[unit.token_indices[unit.head_index]] = _replace_undecodable_bytes(gloss)
        return sentence._replace(
            tags=[tag.tag for tag in tags],
            is_guess=[tag.is_guess for tag in tags],
            is_exported=[tag.is_exported for tag in tags],
            glosses=glosses,
            references=references,
        )

    def _add_continuation_markers(self, lines: list[str]) -> bool:
        """Give a marker to each line of a wrapped text field that has no tiers, as Toolbox does.

        Returns:
            Whether `lines` changed.
        """
        is_changed = False
        for sentence in self._sentences if self._roles.has_references else ():
            for block in sentence.blocks:
                is_plain = not any(marker in self._roles for marker in block.following_fields)
                if is_plain and not block.preceding_fields and len(list_rows(block.text)) > 1:
                    for index, line in enumerate(block.text.lines[1:], block.text.line_index + 1):
                        if line.strip():
                            lines[index] = f"\\{block.text.marker} {line}"
                            is_changed = True
        return is_changed

    @override
    def annotate_document(self, data: bytes, sentences: Sequence[Sequence[TaggedToken]]) -> bytes:
        if self._roles.is_dictionary:
            raise InputError(
                f"{self.file_name} is a dictionary, whose examples have no line for tags: "
                "write .flextext, .conllu or .tsv"
            )
        text = self._decode_text(data)
        lines = _split_lines(text)
        line_ends = [*_LINE_END.findall(text), ""]
        sources = self._sentences
        if self._add_continuation_markers(lines):
            sources = group_sentences(parse_fields(lines), self._roles)
        codec = _resolve_codec(data, self.encoding)
        writer = ToolboxWriter(self._roles, self._measures)
        for source, tokens in zip(sources, sentences, strict=True):
            writer.annotate_sentence(source, tokens)
        try:
            return writer.apply_edits(lines, line_ends).encode(codec, "surrogateescape")
        except UnicodeEncodeError as error:
            raise InputError(
                f"{self.file_name} is {self.encoding} text, which lacks the character "
                f"{error.object[error.start]!r} of a tag: save it as UTF-8, or rename the tag"
            ) from None


def _replace_undecodable_bytes(text: str) -> str:
    return text if text.isascii() else _UNDECODABLE_BYTE.sub("\ufffd", text)
