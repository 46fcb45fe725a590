"""Lines that start with a verse reference or a sequence number: `MAT 1:1 The book ...`."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import override

from bmmm.io.formats.base import N_SAMPLE_LINES, FileHead, split_tokens
from bmmm.io.formats.column_heuristics import has_tag_column
from bmmm.io.formats.documents import DocumentFormat, DocumentSentence
from bmmm.text.verses import REFERENCE_PATTERN, parse_reference

MIN_NUMBERED_FRACTION = 0.8
MIN_CONSECUTIVE_FRACTION = 0.6
MIN_INCREASING_STEPS = 5
MAX_NUMBER_DIGITS = 12

_SEPARATED_REFERENCE = re.compile(r"(\w+)[ |](\d+)[ |](\d+)")  # `MAT 4 1` or `MAT|4|1`.
# A reference in either notation, or any key that ends in a digit.
_ID = rf"{REFERENCE_PATTERN.pattern}|\d?[^\W\d]{{2,20}}[ |]\d+[ |]\d+|\S{{0,40}}\d"
_LINE_PREFIX = re.compile(rf"\s*[(\[]?(?P<id>{_ID})[.:)\]]?(?:[\s|]+|$)")
_LETTER = re.compile(r"[^\W\d]")


def _match_prefix(line: str) -> re.Match[str] | None:
    return _LINE_PREFIX.match(line.replace("\xa0", " "))


def _get_sentence_id(prefix: re.Match[str]) -> str:
    return _SEPARATED_REFERENCE.sub(r"\1 \2:\3", prefix["id"])


def _is_sequence(ids: list[str], n_lines: int) -> bool:
    """Return whether the numbers that end the `ids` are mostly consecutive, or all increasing."""
    numbers = [int(re.split(r"\D", key)[-1][-MAX_NUMBER_DIGITS:] or 0) for key in ids]
    steps = [current - previous for previous, current in pairwise(numbers)]
    if n_lines > 1 and steps.count(1) > MIN_CONSECUTIVE_FRACTION * (n_lines - 1):
        return True
    return len(steps) >= MIN_INCREASING_STEPS and min(steps) > 0


class NumberedFormat(DocumentFormat):
    """Numbered lines. Each line is a sentence, and its prefix is the id."""

    name = "numbered"
    may_be_tokenized = True

    @classmethod
    @override
    def matches_head(cls, head: FileHead) -> bool:
        lines = head.lines[:N_SAMPLE_LINES]
        prefixes = list(filter(None, map(_match_prefix, lines)))
        n_with_text = sum(bool(_LETTER.search(prefix.string, prefix.end())) for prefix in prefixes)
        if len(prefixes) < MIN_NUMBERED_FRACTION * len(lines) or 2 * n_with_text <= len(lines):
            return False
        if has_tag_column(list(map(split_tokens, lines)), head.has_blank_lines):
            return False
        ids = list(map(_get_sentence_id, prefixes))
        if all(map(parse_reference, ids)):
            return len(ids) > 1 or ids[0].isupper()
        # Ordinary sentences may start with numbers, but not with a sequence of them.
        return _is_sequence(ids, len(lines))

    @override
    def extract_sentences(self, lines: Iterator[str]) -> Iterator[DocumentSentence]:
        for line_number, line in enumerate(lines, 1):
            if prefix := _match_prefix(line):
                yield DocumentSentence(_get_sentence_id(prefix), line[prefix.end() :])
            elif line.strip() and not line.startswith("#"):
                message = f"the other lines start with an id, but not {line[:40]!r}"
                raise self.create_error(line_number, message)
