"""Bibles in the Corpus Encoding Standard (CES)."""

from collections.abc import Iterator
from typing import override
lazy from xml.etree.ElementTree import Element

from bmmm.io.formats.documents import DocumentSentence
from bmmm.io.formats.xml import XmlFormat, get_following_text, walk_tree


class CesFormat(XmlFormat):
    """CES XML. Each `<seg id="b.MAR.1.1" type="verse">` is a sentence, without its notes."""

    name = "ces"
    root_tag = "cesDoc"

    @override
    def extract_tree_sentences(self, root: Element) -> Iterator[DocumentSentence]:
        for verse in root.iter("seg"):
            fragments = []
            note_depth = 0
            for element, is_start in walk_tree(verse):
                if element.tag == "note":
                    note_depth += 1 if is_start else -1
                if note_depth == 0 and (is_start or element is not verse):
                    fragments.append(get_following_text(element, is_start))
            yield DocumentSentence(verse.get("id", ""), "".join(fragments).strip())
