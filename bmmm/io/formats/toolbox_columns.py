"""Match the lines of a Toolbox interlinear bundle by their columns, and lay them out again."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from operator import countOf

from bmmm.io.formats.interlinear import MORPHEME_BOUNDARIES, has_boundary
from bmmm.io.formats.toolbox_fields import Field

type WidthFunction = Callable[[str], int]
type _Position = tuple[int, int]  # The index of a non-blank line of a field, and an offset in it.

_BLANKS = " \t\v\f"
_ITEM = re.compile(f"([{_BLANKS}]*)([^{_BLANKS}]+)")
_BOUNDARIES = tuple(MORPHEME_BOUNDARIES)


def count_bytes(text: str) -> int:
    """Return the length of `text` in UTF-8."""
    return len(text.encode("utf-8", "surrogateescape"))


def count_base_characters(text: str) -> int:
    """Return the number of characters in `text` that are not non-spacing marks."""
    return len(text) - countOf(map(unicodedata.category, text), "Mn")


# Files differ in the unit of their columns, and do not declare it.
WIDTH_FUNCTIONS: tuple[WidthFunction, ...] = (count_bytes, len, count_base_characters)


def is_lexical(text: str) -> bool:
    """Return whether `text` has a letter or a digit."""
    return text[:1].isalnum() or any(map(str.isalnum, text))


@dataclass(slots=True)
class _Item:
    """A space-delimited string, with its position, and the number of spaces before it."""

    text: str
    start: _Position
    end: _Position
    n_spaces: int


@dataclass(slots=True)
class Column:
    """A morpheme, or a word that has none.

    Attributes:
        word_index: The index of its word in the bundle.
        morpheme: The morpheme, or "".
        position: Where its cells start, or None for a word that an unaligned morpheme line omits.
    """

    word_index: int
    morpheme: str
    position: _Position | None


def list_rows(field: Field) -> list[str]:
    """Return the non-blank lines of `field`."""
    return [line for line in field.lines if line.strip(_BLANKS)]


def _locate_items(field: Field, measure: WidthFunction) -> list[_Item]:
    items = []
    for row, line in enumerate(list_rows(field)):
        measure_item = len if line.isascii() else measure
        offset = 0
        for spaces, text in _ITEM.findall(line.rstrip(_BLANKS)):
            start = offset + len(spaces)
            offset = start + measure_item(text)
            items.append(_Item(text, (row, start), (row, offset), len(spaces)))
    return items


def _group_morphemes(items: Sequence[_Item]) -> list[int]:
    """Return the index of the word of each of `items`, according to their hyphens."""
    word_indices: list[int] = []
    for previous, item in zip([None, *items], items, strict=False):
        if previous is None:
            word_indices.append(0)
        else:
            is_bound = previous.text.endswith(_BOUNDARIES) or item.text.startswith(_BOUNDARIES)
            word_indices.append(word_indices[-1] + (not is_bound))
    return word_indices


def _has_shared_column(items: Sequence[_Item], column_indices: Sequence[int]) -> bool:
    """Return whether two words' labels among `items` have the same value in `column_indices`."""
    return len(set(column_indices)) < len(column_indices) and any(
        index == previous_index
        and (item.n_spaces > 1 or previous.text.endswith("?"))
        and not (previous.text.endswith(_BOUNDARIES) or item.text.startswith(_BOUNDARIES))
        for (previous, previous_index), (item, index) in pairwise(
            zip(items, column_indices, strict=True)
        )
    )


class Bundle:
    """A text line, with the columns that it and its morpheme line define.

    A line is matched by its columns. If it is not aligned, as when it was typed with single spaces
    or with tabs, it is matched in order, provided that it has the right number of items.

    Args:
        text: The field with the words.
        morphemes: The field with their morphemes, if any.
        measure: The unit of the columns.

    Attributes:
        measure: As above.
        words: The space-delimited strings of `text`.
        columns: The columns, in order.
        is_matched: Whether the morphemes could be assigned to the words.
        is_aligned: Whether every line so far was matched by its columns.
        n_aligned_items: The number of items so far that start exactly at a column, less the
            suffixes that start a word.
        n_items: The number of items so far in the lines under the text.
    """

    def __init__(self, text: Field, morphemes: Field | None, measure: WidthFunction) -> None:
        self.measure = measure
        self.is_aligned = True
        self.n_aligned_items = 0
        self.n_items = 0
        word_items = _locate_items(text, measure)
        self.words = [item.text for item in word_items]
        self._word_rows = [item.start[0] for item in word_items]
        self._has_tabs = any("\t" in line for line in text.lines)
        self._is_padded = any(item.n_spaces > 1 for item in word_items)
        self._lexical_words = [index for index, word in enumerate(self.words) if is_lexical(word)]
        self._set_columns([Column(index, "", item.start) for index, item in enumerate(word_items)])

        items = _locate_items(morphemes, measure) if morphemes else []
        word_indices = self._match_items(items, are_labels=False) if items else []
        self.is_matched = word_indices is not None
        if word_indices:
            analyzed_words = set(word_indices)
            columns = [
                column if self.is_aligned else replace(column, position=None)
                for column in self.columns
                if column.word_index not in analyzed_words
            ]
            columns += (
                Column(word_index, item.text, item.start)
                for word_index, item in zip(word_indices, items, strict=True)
            )
            self._set_columns(sorted(columns, key=lambda column: column.word_index))
            # In the wrong unit, a suffix may fall at the start of the next word.
            self.n_aligned_items -= sum(
                self.columns[index].morpheme.startswith(_BOUNDARIES) for index in self._offsets[:-1]
            )

    def _set_columns(self, columns: list[Column]) -> None:
        self.columns = columns
        self._offsets = [0] * len(self.words) + [len(columns)]
        for index, column in reversed(list(enumerate(columns))):
            self._offsets[column.word_index] = index

    def get_column_indices(self, word_index: int) -> range:
        """Return the indices of the columns of the word at `word_index`."""
        return range(self._offsets[word_index], self._offsets[word_index + 1])

    def is_first_on_line(self, word_index: int) -> bool:
        """Return whether the word at `word_index` is the first on its line."""
        return not word_index or self._word_rows[word_index - 1] != self._word_rows[word_index]

    def _match_by_position(self, items: Sequence[_Item]) -> tuple[list[int], int] | None:
        """Return the column of each of `items`, and how many start theirs, if they are aligned."""
        indices = [index for index, column in enumerate(self.columns) if column.position]
        starts = [column.position for column in self.columns if column.position]
        word_starts = [start for i in self._offsets[:-1] if (start := self.columns[i].position)]
        column_indices: list[int] = []
        n_exact = 0
        for item in items:
            start = item.start
            index = bisect_right(starts, start) - 1
            if index < 0 or bisect_right(word_starts, start) != bisect_right(word_starts, item.end):
                return None
            if starts[index] == start:
                n_exact += 1
            elif column_indices[-1:] != [indices[index]] or starts[index][0] != start[0]:
                return None
            column_indices.append(indices[index])
        return column_indices, n_exact

    def _match_in_order(self, items: Sequence[_Item]) -> list[int] | None:
        """Return the column of each of `items`, if they number as the morphemes or the words do."""
        morpheme_columns = [index for index, column in enumerate(self.columns) if column.morpheme]
        for column_indices in (morpheme_columns, list(range(len(self.columns)))):
            if morpheme_columns and len(column_indices) == len(items):
                morphemes = (self.columns[index].morpheme for index in column_indices)
                pairs = zip(items, morphemes, strict=True)
                if all(has_boundary(form) for item, form in pairs if has_boundary(item.text)):
                    return column_indices
        groups = _group_morphemes(items)
        for word_indices in (self._lexical_words, range(len(self.words))):
            if len(word_indices) == groups[-1] + 1:
                return [self._offsets[word_indices[group]] for group in groups]
        return None

    def _match_items(self, items: Sequence[_Item], *, are_labels: bool) -> list[int] | None:
        """Return the column of each of `items`, or None if they cannot be matched.

        Args:
            items: The items of one tier.
            are_labels: Whether they are tags or glosses, of which a column has only one.
        """
        self.n_items += len(items)
        match = None if self._has_tabs else self._match_by_position(items)
        if match and are_labels and _has_shared_column(items, match[0]):
            match = None
        column_indices = match and match[0]
        # Items with single spaces may fall into columns by chance, and then leave a word out.
        if not column_indices or not (
            self._is_padded
            or any(item.n_spaces > 1 for item in items)
            or {self.columns[i].word_index for i in column_indices} >= set(self._lexical_words)
        ):
            ordered_indices = self._match_in_order(items)
            if ordered_indices and ordered_indices != column_indices:
                self.is_aligned = False
                return ordered_indices
        self.n_aligned_items += match[1] if match else 0
        return column_indices

    def _separate_items(self, items: list[_Item]) -> list[_Item]:
        """Split the few `items` that fill their column, and have no space before the next one."""
        starts = [column.position for column in self.columns if column.position]
        if not (self._is_padded and 0.75 * len(starts) <= len(items) < len(starts)):
            return items
        separated: list[_Item] = []
        for item in items:
            text = item.text
            start = item.start
            end = item.end
            while len(separated) + 1 < len(starts) and start < starts[len(separated) + 1] < end:
                next_start = starts[len(separated) + 1]
                width = next_start[1] - start[1]
                length = bisect_right(list(accumulate(map(self.measure, text))), width)
                separated.append(_Item(text[:length], start, start, item.n_spaces))
                text = text[length:]
                start = next_start
            separated.append(_Item(text, start, end, item.n_spaces))
        return separated if [item.start for item in separated] == starts else items

    def split_cells(self, field: Field | None, *, separate: bool = False) -> list[str] | None:
        """Return the text of `field` in each column, or None if it cannot be matched.

        Args:
            field: A tier of the bundle, or None for one that it lacks.
            separate: Whether an item may run into the next column's, without a space.
        """
        cells = [""] * len(self.columns)
        items = _locate_items(field, self.measure) if field else []
        if separate:
            items = self._separate_items(items)
        if not items:
            return cells
        column_indices = self._match_items(items, are_labels=True)
        if column_indices is None or not self.is_matched:
            return None
        for index, item in zip(column_indices, items, strict=True):
            cells[index] += " " * max(item.n_spaces, 1) + item.text if cells[index] else item.text
        return cells

    def render_rows(self, tags: list[str], tiers: Sequence[list[str]]) -> list[list[str]]:
        """Lay out the bundle with its `tags` and other `tiers`, which have a cell for each column.

        An aligned bundle keeps its columns, and only those that a cell has outgrown are widened.

        Returns:
            The lines of the words, of the morphemes, of `tags`, and of each of `tiers`.
        """
        word_cells = [""] * len(self.columns)
        for index, word in zip(self._offsets, self.words, strict=False):
            word_cells[index] = word
        tiers = [word_cells, [column.morpheme for column in self.columns], tags, *tiers]
        rows: list[list[list[str]]] = [[] for _ in tiers]
        for index, column in enumerate(self.columns):
            starts_word = bool(word_cells[index])
            if starts_word and self.is_first_on_line(column.word_index):
                ends = [0] * len(tiers)
                shift = 0
                for tier_rows in rows:
                    tier_rows.append([])
            old_start = column.position[1] if self.is_aligned and column.position else 0
            start = old_start + shift
            for cells, end in zip(tiers, ends, strict=True):
                if end and (starts_word or cells[index] or cells is tags):
                    start = max(start, end + 1)
            shift = start - old_start
            for tier_index, cells in enumerate(tiers):
                if cell := cells[index]:
                    rows[tier_index][-1].append(" " * (start - ends[tier_index]) + cell)
                    ends[tier_index] = start + self.measure(cell)
        return [["".join(parts) for parts in tier_rows if parts] for tier_rows in rows]
