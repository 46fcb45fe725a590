"""ELAN's tab-delimited export: a row for each annotation, with its tier, times and value."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import override

from bmmm._util.errors import InputError
from bmmm.io.formats.base import FileHead
from bmmm.io.formats.documents import DocumentFormat, DocumentSentence

MIN_ROW_FRACTION = 0.9

_TIME = r"(?:\d+:\d\d:\d\d|\d+)\.\d{1,3}"
# The participant is optional. Each time may be repeated in other notations, such as milliseconds.
_ROW = re.compile(
    rf"(?P<tier>[^\t]*[^\W\d][^\t]*)\t(?:[^\t]*\t)??(?P<start>{_TIME})\t(?:[\d:.]+\t)*?{_TIME}"
    r"(?:\t[\d:.]+(?=\t))*(?:\t(?P<value>[^\t]*)(?:\t.*)?)?"
)


def _parse_seconds(time: str) -> float:
    return sum(float(part) * 60**power for power, part in enumerate(reversed(time.split(":"))))


class ElanExportFormat(DocumentFormat):
    """A table exported by ELAN. It does not say which tiers are the text, so `tier` must."""

    name = "elan-export"
    supported_options = ("tier",)

    @classmethod
    @override
    def matches_head(cls, head: FileHead) -> bool:
        options = head.options
        if options.text_column or options.word_column or options.tag_column or not head.rows:
            return False
        rows = list(filter(None, map(_ROW.fullmatch, head.lines)))
        if len(rows) < MIN_ROW_FRACTION * len(head.lines):
            return False
        has_sentences = any(" " in (row["value"] or "") for row in rows)
        return has_sentences and 2 * len({row["tier"] for row in rows}) <= len(rows)

    @override
    def extract_sentences(self, lines: Iterator[str]) -> Iterator[DocumentSentence]:
        rows_by_tier: dict[str, list[tuple[float, int, str]]] = {}
        for line_number, line in enumerate(lines, 1):
            if row := _ROW.fullmatch(line.strip(" \t")):
                annotation = (_parse_seconds(row["start"]), line_number, row["value"] or "")
                rows_by_tier.setdefault(row["tier"], []).append(annotation)
            elif line.strip() and rows_by_tier:
                message = f"expected a tier, its times and a value, not {line[:40]!r}"
                raise self.create_error(line_number, message)
        if not self.read_options.tier and len(rows_by_tier) > 1:
            choices = "; ".join(f"{tier} ({rows[0][2]:.30})" for tier, rows in rows_by_tier.items())
            raise InputError(
                f"{self.file_name} is an ELAN export with several tiers: read the .eaf file "
                f"instead, or choose with --tier from {choices}"
            )
        selected_tiers: set[str] = set()
        for pattern in map(str.strip, (self.read_options.tier or "*").split(",")):
            if not (tiers := [tier for tier in rows_by_tier if fnmatchcase(tier, pattern)]):
                self.check_selection("tier", pattern, list(rows_by_tier))
            selected_tiers.update(tiers or [pattern])
        for _, line_number, value in sorted(
            row for tier in selected_tiers for row in rows_by_tier[tier]
        ):
            yield DocumentSentence(str(line_number), value)
