r"""The syntax of Toolbox and Shoebox files: fields that start with a marker such as `\tx`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_MARKER = re.compile(r"\ufeff?[ \t]*\\(\S+)\s?")
_PLAIN_MARKER = re.compile(r"\\\w[\w@.-]*(?:\s|$)")
_DECLARATION = re.compile(r"^\\(?:_sh|lx|tx?|te?xt)\s", re.M)
# Character styles: |fv{word}, the older fv:word, and |bword|r.
_STYLE_START = re.compile(r"\|\w+\{")
_STYLE_CODE = re.compile(r"\|\w+\{|\}")
_STYLE_PREFIX = re.compile(r"(?<!\w)f[venrs]:(?=\w)")
_BAR_CODE = re.compile(r"\|[bir]")


@dataclass(slots=True)
class Field:
    """A marker and its value, which continues until the next line that starts with a marker.

    Attributes:
        marker: The marker, without its backslash.
        line_index: The 0-based index of the field's first line.
        prefix: The start of that line, up to and including the space after the marker.
        lines: The rest of that line, then the following lines, including the blank ones.
    """

    marker: str
    line_index: int
    prefix: str
    lines: list[str]

    @property
    def value(self) -> str:
        """The field's text on one line, without character styles."""
        value = " ".join(self.lines).strip()
        return remove_styles(value, value)


def remove_styles(text: str, field_text: str) -> str:
    """Remove the character styles from `text`, which is a part of `field_text`."""
    if "|" in field_text:
        if _STYLE_START.search(field_text):
            text = _STYLE_CODE.sub("", text)
        if "|r" in field_text:
            text = _BAR_CODE.sub("", text)
    return _STYLE_PREFIX.sub("", text) if ":" in text else text


def has_toolbox_declaration(text: str) -> bool:
    """Return whether `text` has Toolbox's header, or a lexeme or text field, which USFM lacks."""
    return bool(_DECLARATION.search(text))


def is_toolbox(lines: Sequence[str]) -> bool:
    """Return whether the file whose first non-blank lines are `lines` consists of fields."""
    if not lines or not _PLAIN_MARKER.match(lines[0]):
        return False
    if has_toolbox_declaration("\n".join(lines)):
        return True
    return len(lines) > 1 and 3 * sum(map(bool, map(_PLAIN_MARKER.match, lines))) > len(lines)


def parse_fields(lines: Iterable[str]) -> list[Field]:
    """Return the fields in `lines`, which have no line ends. A marker runs to the first space."""
    fields: list[Field] = []
    for line_index, line in enumerate(lines):
        if line and (match := _MARKER.match(line)):
            prefix = match[0]
            fields.append(Field(match[1], line_index, prefix, [line[len(prefix) :]]))
        elif fields:
            fields[-1].lines.append(line)
    return fields
