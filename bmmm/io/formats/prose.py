"""Prose: paragraphs, each on one line or hard-wrapped, that are split into sentences."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import override

from bmmm.io.formats.base import FileHead
from bmmm.io.formats.documents import DocumentFormat, DocumentSentence, split_paragraph
from bmmm.text.tokenizer import detect_unspaced_script

# Hard-wrapped prose. The fractions are of the lines that a non-blank line follows.
N_WRAP_SAMPLE_LINES = 400
MIN_WRAP_WIDTH = 25
MAX_WRAP_WIDTH = 200
MIN_FULL_LINE_FRACTION = 0.85
MIN_MID_SENTENCE_BREAK_FRACTION = 0.6
MIN_INNER_SENTENCE_END_FRACTION = 0.1
# Prose with one paragraph per line, without blank lines between the paragraphs and with them.
MIN_PARAGRAPH_LENGTH = 200
MIN_SENTENCES_PER_LINE = 4
MIN_SENTENCES_PER_SEPARATED_LINE = 1.5
MIN_SEPARATED_FRACTION = 0.7

_TERMINATOR = "[.!?։۔؟।॥።。！？។။][\"'’”»)\\]_* ]*"
_FINAL_TERMINATOR = re.compile(f"{_TERMINATOR}$")
# A terminator between two sentences. It does not follow a short abbreviation.
_INNER_TERMINATOR = re.compile(
    rf"(?:\w\w\w|[^\w.]|[^\x00-\u052f]){_TERMINATOR}(?<=[ 。！？])[“‘«(¿¡]?\w"
)
_BREAK_BEFORE_LOWERCASE = re.compile(r"[\w,]\n[a-z]")
# A line break within a word: a soft hyphen is removed with it, and a hard hyphen is kept.
_BREAK_IN_WORD = re.compile(r"\xad\n|(?<=\w-)\n")


def _has_final_terminator(text: str) -> bool:
    return bool(_FINAL_TERMINATOR.search(text[-9:]))


def is_wrapped_prose(head: FileHead) -> bool:
    """Return whether the lines of `head` break at a fixed width, regardless of sentence ends."""
    line_pairs = [pair for pair in pairwise(head.all_lines[:N_WRAP_SAMPLE_LINES]) if all(pair)]
    n_pairs = len(line_pairs)
    if n_pairs < 2 or head.rows:
        return False
    width = sorted(len(line) for line, _ in line_pairs)[n_pairs * 9 // 10]  # The 90th percentile.
    if not MIN_WRAP_WIDTH <= width <= MAX_WRAP_WIDTH:
        return False

    # A line is full if the first word of the next line would not have fitted on it.
    max_length = 0.9 * width if n_pairs >= 10 else width
    full_lines = [
        line
        for line, next_line in line_pairs
        if len(line) + 1 + len(next_line.partition(" ")[0]) > max_length
    ]
    if len(full_lines) < MIN_FULL_LINE_FRACTION * n_pairs:
        return False
    n_mid_sentence_breaks = sum(not _has_final_terminator(line) for line in full_lines)
    if n_mid_sentence_breaks < max(2, MIN_MID_SENTENCE_BREAK_FRACTION * n_pairs):
        return False
    sample = head.lines[:N_WRAP_SAMPLE_LINES]
    n_inner_ends = sum(bool(_INNER_TERMINATOR.search(line)) for line in sample)
    if n_inner_ends >= MIN_INNER_SENTENCE_END_FRACTION * n_pairs:
        return True
    return n_mid_sentence_breaks > 2 and _has_final_terminator(head.text)


class ProseFormat(DocumentFormat):
    """Prose. The id `12.3` is the third sentence of the paragraph that starts at line 12."""

    name = "prose"
    may_be_tokenized = True

    def __init__(self, head: FileHead) -> None:
        super().__init__(head)
        # Breaks before lowercase letters show wrapping in a text too short to measure its width.
        n_lowercase_breaks = len(_BREAK_BEFORE_LOWERCASE.findall(head.text))
        self.is_wrapped = is_wrapped_prose(head) or 4 * n_lowercase_breaks >= len(head.lines)
        self.line_separator = "" if detect_unspaced_script(head.text) else " "

    @classmethod
    @override
    def matches_head(cls, head: FileHead) -> bool:
        if not head.options.tokenize or not head.lines:
            return False
        n_lines = len(head.lines)
        sentences_per_line = 1 + len(_INNER_TERMINATOR.findall(head.text)) / n_lines
        has_long_lines = len(head.text) > MIN_PARAGRAPH_LENGTH * n_lines
        if has_long_lines and sentences_per_line >= MIN_SENTENCES_PER_LINE:
            return True
        # A verse may also have two or three sentences, but blank lines do not separate verses.
        n_separators = head.text.count("\n\n")
        is_separated = n_separators > 0 and n_separators >= MIN_SEPARATED_FRACTION * (n_lines - 1)
        if is_separated and sentences_per_line >= MIN_SENTENCES_PER_SEPARATED_LINE:
            return True
        return is_wrapped_prose(head)

    @override
    def extract_sentences(self, lines: Iterator[str]) -> Iterator[DocumentSentence]:
        numbered_lines = enumerate(lines, 1)
        if not self.is_wrapped:
            for line_number, line in numbered_lines:
                yield from split_paragraph(str(line_number), line)
            return
        for is_blank, group in groupby(numbered_lines, lambda item: not item[1].strip()):
            if is_blank:
                continue
            line_numbers, paragraph_lines = zip(*group, strict=True)
            text = _BREAK_IN_WORD.sub("", "\n".join(map(str.strip, paragraph_lines)))
            text = text.replace("\n", self.line_separator)
            yield from split_paragraph(str(line_numbers[0]), text)
