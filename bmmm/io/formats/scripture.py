"""What USFM, USX and USJ share: the categories of their markers, and the assembly of verses."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from bmmm.io.formats.documents import DocumentSentence

# Front and back matter, and extra material. In these books, only a numbered verse is verse text.
PERIPHERAL_BOOKS = (
    *("FRT", "INT", "BAK", "CNC", "GLO", "TDX", "NDX", "OTH"),
    *("XXA", "XXB", "XXC", "XXD", "XXE", "XXF", "XXG"),
)
_TITLE_VERSE = "0"  # The text before a chapter's first verse, such as a psalm's title.
_DIRECTION_MARKS = re.compile("[\u200e\u200f]")
_ALPHANUMERIC = re.compile(r"[^\W_]")


class MarkerCategory(Enum):
    """The effect of a marker on the text that it governs."""

    PARAGRAPH = auto()  # A paragraph or table cell of verse text.
    HEADING = auto()  # Any other paragraph: a title, an introduction or a remark.
    DESCRIPTION = auto()  # A paragraph that is verse text only before a chapter's first verse.
    CHARACTER = auto()  # A span of verse text.
    ANNOTATION = auto()  # A span that is not verse text, such as an alternative verse number.
    NOTE = auto()  # A footnote, a cross-reference or a figure.
    SIDEBAR = auto()
    UNKNOWN = auto()


# The markers of USFM 3.1 and the deprecated ones, without their level numbers.
_MARKERS_BY_CATEGORY = frozendict(
    {
        MarkerCategory.PARAGRAPH: """b cls esbe lf lh li lim m mi nb p pc pde pdi ph phi pi pm pmc
            pmo pmr po pr ps psi q qc qm qr tc tcc tcr th thc thr tr""",
        MarkerCategory.HEADING: """cd cl cp h ib id ide ie iex ili im imi imq imt imte io iot ip
            ipc ipi ipq ipr iq is k1 k2 lit mr ms mt mte periph qa qd r rem restore s sd sp sr sts
            toc toca usfm""",
        MarkerCategory.DESCRIPTION: "d",
        MarkerCategory.CHARACTER: """add addpn bd bdit bk dc em fdc fk fl fp fq fqa fr ft fw ior
            iqt it jmp k lik litl liv nd ndx no ord pb pn png qac qs qt rb ref sc sig sls sup ta
            tl ts w wa wg wh wj wl xdc xk xnt xo xop xot xq xta""",
        MarkerCategory.ANNOTATION: "ca cat efm fm fv pro rq va vp xt",
        MarkerCategory.NOTE: "ef efe ex f fe fig x",
        MarkerCategory.SIDEBAR: "esb",
    }
)
_CATEGORY_BY_MARKER = frozendict(
    (marker, category)
    for category, markers in _MARKERS_BY_CATEGORY.items()
    for marker in markers.split()
)
_EXCLUDED_CATEGORIES = (
    MarkerCategory.HEADING,
    MarkerCategory.ANNOTATION,
    MarkerCategory.NOTE,
    MarkerCategory.SIDEBAR,
)
_EXCLUDED_NODE_TYPES = ("book", "note", "figure", "sidebar")
_WORD_SEPARATING_NODE_TYPES = ("para", "cell", "table:cell", "optbreak")


@lru_cache(maxsize=1024)
def get_marker_category(marker: str) -> MarkerCategory:
    """Return the category of `marker`, which may have a level (`q2`) or columns (`tc1-2`)."""
    return _CATEGORY_BY_MARKER.get(marker) or _CATEGORY_BY_MARKER.get(
        marker.rstrip("0123456789-"), MarkerCategory.UNKNOWN
    )


class VerseBuilder:
    """Assembles verses, with ids such as `MRK 1:1`, from a document's numbers and text.

    Attributes:
        fragments: The current verse's text so far, to which the caller appends.
        verse: The current verse's number, or None outside any verse.
    """

    def __init__(self) -> None:
        self.fragments: list[str] = []
        self.verse: str | None = None
        self._book = ""
        self._chapter = "1"
        self._verses: list[DocumentSentence] = []

    def start_book(self, code: str) -> None:
        """Start the book with this `code`. The text before its first chapter is in no verse."""
        self.start_verse(None)
        self._book = code.upper()
        self._chapter = "1"

    def start_chapter(self, number: str) -> None:
        """Start the chapter with this `number`."""
        self.start_verse(None if self._book in PERIPHERAL_BOOKS else _TITLE_VERSE)
        self._chapter = _DIRECTION_MARKS.sub("", number)

    def start_verse(self, number: str | None) -> None:
        """End the current verse, and start the one with this `number`, unless that is None."""
        text = "".join(self.fragments).strip()
        self.fragments.clear()
        if not _ALPHANUMERIC.search(text):  # An untranslated verse has a placeholder such as "...".
            text = ""
        if self.verse is not None and (text or self.verse != _TITLE_VERSE):
            verse_id = f"{self._book} {self._chapter}:{self.verse}".lstrip()
            self._verses.append(DocumentSentence(verse_id, text))
        self.verse = number and _DIRECTION_MARKS.sub("", number)

    def is_excluded(self, category: MarkerCategory) -> bool:
        """Return whether the content of a marker of this `category`, here, is not verse text."""
        if category is MarkerCategory.DESCRIPTION:
            return self.verse != _TITLE_VERSE
        return category in _EXCLUDED_CATEGORIES

    def build_verses(self) -> list[DocumentSentence]:
        """End the current verse, and return all the verses."""
        self.start_verse(None)
        return self._verses


class NodeBoundary(NamedTuple):
    """The start or the end of a node of a USX or USJ tree.

    Attributes:
        is_start: Whether the node starts here.
        type: The node's type, such as "para".
        marker: Its USFM marker, or "".
        number: The code of a book, or the number of a chapter or verse that it starts, or "".
        text: The text from here to the next boundary.
    """

    is_start: bool
    type: str
    marker: str
    number: str
    text: str


def extract_tree_verses(boundaries: Iterable[NodeBoundary]) -> list[DocumentSentence]:
    """Return the verses of the tree whose nodes have these `boundaries`, in document order."""
    builder = VerseBuilder()
    excluded_depth = 0  # The number of open nodes, from the outermost that is not verse text.
    for is_start, node_type, marker, number, text in boundaries:
        if not is_start:
            excluded_depth = max(excluded_depth - 1, 0)
        elif node_type == "verse" and number:
            builder.start_verse(number)
            excluded_depth = 0  # A verse ends a heading.
        else:
            if node_type == "book":
                builder.start_book(number)
            elif node_type == "chapter" and number:
                builder.start_chapter(number)
            elif node_type in ("chapter", "verse", "periph"):  # An end milestone, or front matter.
                builder.start_verse(None)
            if (
                excluded_depth
                or node_type in _EXCLUDED_NODE_TYPES
                or builder.is_excluded(get_marker_category(marker))
            ):
                excluded_depth += 1
        if node_type in _WORD_SEPARATING_NODE_TYPES:
            builder.fragments.append(" ")
        if not excluded_depth:
            builder.fragments.append(text)
    return builder.build_verses()
