"""USFM, Paratext's backslash markup for Scripture."""

import re
import sys
from collections.abc import Iterator
from typing import override

from bmmm._util.errors import warn_user
from bmmm.io.formats.base import FileHead
from bmmm.io.formats.documents import DocumentFormat, DocumentSentence
from bmmm.io.formats.scripture import (
    PERIPHERAL_BOOKS,
    MarkerCategory,
    VerseBuilder,
    get_marker_category,
)
from bmmm.io.formats.toolbox_fields import has_toolbox_declaration
from bmmm.text.verses import BOOK_NAMES

_NAMED_ATTRIBUTES = r'\|(?:\s*+[\w-]++\s*+=\s*+"(?:[^"\\]++|\\.)*+")++\|?'
_CODE_POINT = "u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8}"
_NUMBER = r"\d++(?:[a-z](?![^\s\\,\u200e\u200f–-]))?"
# One marker and the text up to the next. The first two alternatives are 90% of an aligned Bible.
_MARKER_AND_TEXT = re.compile(
    rf"""
    \\(?:
        \+?w[ ] (?P<word>[^\\|]++) (?:\|[^\\]*+)? \\\+?w\*
      | [\w-]*+ \s*+ (?:\|[^\\]*+)? \\\*  # A milestone.
      | [a-z]++\d?-[se]\b (?:[ ]*+\|[^\\\n]*+)? | \*  # A milestone in the USFM 3 draft's syntax.
      | (?P<division>[cv]) (?![a-z]) \s*+ (?:{_NAMED_ATTRIBUTES}\s*+)? [\u200e\u200f]?
        (?P<number>{_NUMBER} (?:[\u200e\u200f]?[,–-]{_NUMBER})*+)?
      | id\s++ (?P<book>[^\W_]{{3}}\b)
      | \+? (?P<marker>z[A-Za-z0-9_-]*+ | [A-Za-z][a-z]*+ (?:[0-9]++(?:-[0-9]++)?)?)
        (?: (?P<end>\*) | \s*+ )
    )
    (?P<text>(?:[^\\]++ | \\(?![A-Za-z*]|\+[A-Za-z]).? | \\(?:{_CODE_POINT}))*+)
    """,
    re.VERBOSE,
)
_SPECIAL_TEXT = re.compile(
    rf"\\(?P<literal>[\\|~/\"'])|\\(?P<code>{_CODE_POINT})"
    rf"|(?P<attributes>{_NAMED_ATTRIBUTES})|~|(?<!:)//"
)
_LEADING_ATTRIBUTES = re.compile(rf"^{_NAMED_ATTRIBUTES}(?<=\|)\s*")
_UNESCAPED_BAR = re.compile(r"(?<!\\)\|")
# Only in these does a bar start an attribute that has no name. Elsewhere it is punctuation.
_MARKERS_WITH_DEFAULT_ATTRIBUTE = ("w", "rb", "jmp", "ref", "k", "tl", "wl", "xt")
_PARAGRAPH_CATEGORIES = (
    MarkerCategory.PARAGRAPH,
    MarkerCategory.HEADING,
    MarkerCategory.DESCRIPTION,
    MarkerCategory.SIDEBAR,
)
_MAX_NOTICES = 3
_VERSE_MARKER = re.compile(r"\\v\s*\d")
_BOOK_MARKER = re.compile(r"\\id\s+(\w{3})\b")


def _replace_special_text(match: re.Match[str]) -> str:
    if match["code"]:
        return chr(min(int(match["code"][1:], 16), sys.maxunicode))
    if match["attributes"]:
        return ""
    return match["literal"] or ("\xa0" if match[0] == "~" else " ")


class _UsfmParser:
    """Reads the verses of `source` in one pass, by the categories of its markers.

    Attributes:
        problems: The first index in `source` of each fault that does not prevent reading.
    """

    def __init__(self, source: str, format: DocumentFormat) -> None:
        self.problems: dict[str, int] = {}
        self._source = source
        self._format = format
        self._builder = VerseBuilder()
        self._paragraph = ""  # The current paragraph's marker, if its text is excluded.
        self._note: re.Match[str] | None = None  # The marker that opened the current note.
        # For each open annotation, the number of fragments before it. It is removed at its end
        # marker, so that one without an end marker loses no text.
        self._annotation_starts: dict[str, int] = {}

    def get_line_number(self, index: int) -> int:
        """Return the number of the line that has the character at `index`."""
        return self._source.count("\n", 0, index) + 1

    def parse_verses(self) -> list[DocumentSentence]:
        """Return the verses, in order."""
        fragments = self._builder.fragments
        is_verse_text = True
        for match in _MARKER_AND_TEXT.finditer(self._source):
            word, division, _, book, marker, end, text = match.groups()
            if marker or division or book:
                if end:
                    self._close_marker(marker)
                elif marker:
                    self._open_marker(marker, match)
                else:
                    self._start_division(match)
                is_verse_text = not (self._paragraph or self._note)
            if is_verse_text:
                fragments.append(word + text if word else text)
        self._start_paragraph("")
        return [
            verse._replace(text=_SPECIAL_TEXT.sub(_replace_special_text, verse.text))
            if any(map(verse.text.__contains__, "\\|~/"))
            else verse
            for verse in self._builder.build_verses()
        ]

    def _start_paragraph(self, excluded_marker: str) -> None:
        if note := self._note:
            message = (
                f"\\{note['marker']} has no \\{note['marker']}*, "
                "so the rest of its paragraph or verse is skipped"
            )
            self.problems.setdefault(message, note.start())
        self._note = None
        self._paragraph = excluded_marker
        self._annotation_starts.clear()
        self._builder.fragments.append(" ")

    def _start_division(self, match: re.Match[str]) -> None:
        """Start the book, chapter or verse whose marker is `match`."""
        if match["book"]:
            if self._paragraph != "rem" or self._is_at_line_start(match):
                self._start_paragraph("id")
                self._builder.start_book(match["book"])
        elif not match["number"]:
            if self._paragraph != "rem" or self._is_at_line_start(match):
                line_number = self.get_line_number(match.start())
                raise self._format.create_error(line_number, f"\\{match['division']} has no number")
        elif match["division"] == "c":
            self._start_paragraph("")
            self._builder.start_chapter(match["number"])
        else:
            self._start_paragraph("")
            self._builder.start_verse(match["number"])

    def _is_at_line_start(self, match: re.Match[str]) -> bool:
        return self._source[match.start() - 1] == "\n"

    def _open_marker(self, marker: str, match: re.Match[str]) -> None:
        category = get_marker_category(marker)
        if category is MarkerCategory.UNKNOWN:
            if not marker.startswith("z"):  # The prefix of a project's own markers.
                message = f"\\{marker} is not a USFM marker, so only the text after it is read"
                self.problems.setdefault(message, match.start())
            if self._is_at_line_start(match) and not self._note:
                category = MarkerCategory.PARAGRAPH
        if category in _PARAGRAPH_CATEGORIES:
            if marker == "periph":
                self._builder.start_verse(None)
            if self._paragraph != "esb" or marker == "esbe":
                self._start_paragraph(marker if self._builder.is_excluded(category) else "")
        elif self._note:
            return
        elif category is MarkerCategory.NOTE:
            self._note = match
        elif category is MarkerCategory.ANNOTATION:
            self._annotation_starts[marker] = len(self._builder.fragments)

    def _close_marker(self, marker: str) -> None:
        fragments = self._builder.fragments
        if self._note:
            if marker == self._note["marker"]:
                self._note = None
        elif marker in self._annotation_starts:
            del fragments[self._annotation_starts.pop(marker) :]
        elif marker in _MARKERS_WITH_DEFAULT_ATTRIBUTE and fragments and not self._paragraph:
            content = _LEADING_ATTRIBUTES.sub("", fragments[-1])
            fragments[-1] = _UNESCAPED_BAR.split(content, maxsplit=1)[0]


class UsfmFormat(DocumentFormat):
    """USFM. Each verse is a sentence. Headings, notes and front matter are skipped."""

    name = "usfm"

    @classmethod
    @override
    def matches_head(cls, head: FileHead) -> bool:
        if not head.text.startswith("\\") or has_toolbox_declaration(head.text):
            return False
        book = _BOOK_MARKER.match(head.text)
        if book and book[1].upper() in (*BOOK_NAMES, *PERIPHERAL_BOOKS):
            return True
        return bool(_VERSE_MARKER.search(head.text))

    @override
    def extract_sentences(self, lines: Iterator[str]) -> list[DocumentSentence]:
        parser = _UsfmParser("\n".join(lines), self)
        verses = parser.parse_verses()
        for message, index in list(parser.problems.items())[:_MAX_NOTICES]:
            warn_user(f"{self.file_name}, line {parser.get_line_number(index)}: {message}")
        return verses
