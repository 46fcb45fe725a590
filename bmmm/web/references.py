"""Finding a sentence from what a user types: a verse, a chapter, a book, an id or a number."""

import re
from functools import cached_property

from bmmm.text.corpus import Corpus
from bmmm.text.verses import BOOK_NAMES, VerseRange, parse_reference


def _split_id(sentence_id: str) -> str:
    """Reduce `sentence_id` to its case-folded words and numbers, each between two spaces."""
    return f" {' '.join(re.findall(r'[^\W\d_]+|\d+', sentence_id.casefold()))} "


def _format_book_name(code: str) -> str:
    name = BOOK_NAMES.get(code, code).replace("SONGOF", "SONG OF ").title().replace(" Of ", " of ")
    return re.sub(r"^\d", r"\g<0> ", name)


class ReferenceIndex:
    """The sentence ids of `corpus`."""

    def __init__(self, corpus: Corpus) -> None:
        self._sentence_ids = corpus.sentence_ids

    @cached_property
    def _verses(self) -> list[tuple[int, VerseRange]]:
        ranges = enumerate(map(parse_reference, self._sentence_ids))
        return [(index, verses) for index, verses in ranges if verses]

    def list_books(self) -> list[tuple[str, int]]:
        """Return the name and the first sentence index of each book of the Bible, in text order."""
        first_indices: dict[str, int] = {}
        for index, verses in self._verses:
            first_indices.setdefault(verses.book, index)
        return [(_format_book_name(code), index) for code, index in first_indices.items() if code]

    def _find_verse(self, query: str) -> int | None:
        """Return the first sentence of the verse, the chapter or the book that `query` names."""
        query = re.sub(r"(?<=\d) (?=\d+$)", ":", query)
        for n_fields, completion in ((3, ""), (2, ":1"), (1, " 1:1")):
            if target := parse_reference(query + completion):
                for index, verses in self._verses:
                    matches = (
                        verses.book == target.book,
                        verses.chapter == target.chapter,
                        verses.first <= target.last and target.first <= verses.last,
                    )
                    if all(matches[:n_fields]):
                        return index
        return None

    def find_sentence(self, query: str) -> int | None:
        """Return the index of the sentence that best matches `query`, or None."""
        query = " ".join(query.split())
        query_key = _split_id(query)
        if query_key.isspace():
            return None
        keys = list(map(_split_id, self._sentence_ids))
        if query_key in keys:
            return keys.index(query_key)
        if query.isdecimal() and 1 <= int(query) <= len(keys):
            return int(query) - 1
        if (verse_index := self._find_verse(query)) is not None:
            return verse_index
        matches = (
            index
            for pattern in (query_key, query_key.rstrip())
            for index, key in enumerate(keys)
            if pattern in key
        )
        return next(matches, None)
