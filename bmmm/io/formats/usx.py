"""USX, Paratext's XML for Scripture."""

from collections.abc import Iterator
from typing import override

lazy from lxml.etree import _Element as Element

from bmmm.io.formats.documents import DocumentSentence
from bmmm.io.formats.scripture import NodeBoundary, extract_tree_verses
from bmmm.io.formats.xml import XmlFormat, get_following_text, walk_tree


class UsxFormat(XmlFormat):
    """USX. Each verse is a sentence. Headings, notes and front matter are skipped."""

    name = "usx"
    root_tag = "usx"

    @override
    def extract_tree_sentences(self, root: Element) -> list[DocumentSentence]:
        return extract_tree_verses(self._iter_boundaries(root))

    def _iter_boundaries(self, root: Element) -> Iterator[NodeBoundary]:
        for element, is_start in walk_tree(root):
            tag = str(element.tag)
            marker = ""
            number = ""
            if is_start and element.get("eid") is None:
                marker = element.get("style", "")
                number = element.get("code" if tag == "book" else "number", "")
                if not number and tag in ("chapter", "verse"):
                    raise self.create_error(element.sourceline or 1, f"<{tag}> has no number")
            yield NodeBoundary(is_start, tag, marker, number, get_following_text(element, is_start))
