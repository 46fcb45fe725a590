"""Toolbox dictionaries in the Multi-Dictionary Formatter's (MDF) markers."""

import re
from collections.abc import Iterator, Sequence

from bmmm.io.dictionary_entries import WordListEntry, split_tags
from bmmm.io.formats.toolbox_fields import Field, is_toolbox, parse_fields
from bmmm.io.formats.toolbox_tags import is_placeholder
from bmmm.io.input_files import (
    PathLike,
    create_decoding_error,
    get_display_name,
    read_lines,
    resolve_encoding,
)

_HEADWORD_MARKERS = ("lx", "se")  # A lexeme, and a subentry.
_FORM_MARKERS = ("lc", "va")  # A citation form, and a variant.
_FORM_SEPARATOR = re.compile(r"\s*[,;]\s*")
_TRAILING_COMMENT = re.compile(r"\s+\([^()]*\)")


def is_mdf(head: bytes) -> bool:
    """Return whether the file that starts with `head` is a Toolbox dictionary."""
    # The markers are ASCII, so dropping the other bytes gives the same result in any encoding.
    text = head.replace(b"\0", b"").decode("ascii", "ignore")
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return is_toolbox(lines) and any(line.split()[0] == "\\lx" for line in lines)


def _iter_entry(fields: Sequence[Field]) -> Iterator[WordListEntry]:
    """Yield each form of the entry or subentry that has these `fields`, with each of its tags."""
    forms = []
    for field in fields:
        if field.marker in _HEADWORD_MARKERS:
            forms.append(field.value)
        elif field.marker in _FORM_MARKERS:
            forms += _FORM_SEPARATOR.split(_TRAILING_COMMENT.sub("", field.value))
    for field in fields:
        if field.marker == "ps" and not is_placeholder(field.value.strip("?")):
            for tag in split_tags(field.value):
                for form in dict.fromkeys(filter(None, forms)):
                    yield WordListEntry(field.line_index + 1, form, tag)


def iter_mdf_entries(path: PathLike, encoding: str) -> Iterator[WordListEntry]:
    r"""Yield the forms of each entry and subentry with its parts of speech (`\ps`).

    Any field may have an encoding of its own, so a decoding error counts only in these fields.
    """
    entries: list[list[Field]] = []
    for field in parse_fields(read_lines(path, encoding, errors="replace")):
        if field.marker in _HEADWORD_MARKERS:
            entries.append([])
        if entries and field.marker in (*_HEADWORD_MARKERS, *_FORM_MARKERS, "ps"):
            if "\ufffd" in field.value:
                raise create_decoding_error(
                    get_display_name(path), field.line_index + 1, resolve_encoding(path, encoding)
                )
            entries[-1].append(field)
    for fields in entries:
        yield from _iter_entry(fields)
