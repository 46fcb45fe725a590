"""Parse Bible references, so that `b.MAR.1.1`, `Mark 1:1` and `41001001` all mean MRK 1:1."""

import re
from functools import cache
from typing import NamedTuple

# The English name for each USFM book code, in the order of the book numbers.
BOOK_NAMES = dict(
    pair.split(":")
    for pair in """
    GEN:GENESIS EXO:EXODUS LEV:LEVITICUS NUM:NUMBERS DEU:DEUTERONOMY JOS:JOSHUA JDG:JUDGES RUT:RUTH
    1SA:1SAMUEL 2SA:2SAMUEL 1KI:1KINGS 2KI:2KINGS 1CH:1CHRONICLES 2CH:2CHRONICLES EZR:EZRA
    NEH:NEHEMIAH EST:ESTHER JOB:JOB PSA:PSALMS PRO:PROVERBS ECC:ECCLESIASTES SNG:SONGOFSOLOMON
    ISA:ISAIAH JER:JEREMIAH LAM:LAMENTATIONS EZK:EZEKIEL DAN:DANIEL HOS:HOSEA JOL:JOEL AMO:AMOS
    OBA:OBADIAH JON:JONAH MIC:MICAH NAM:NAHUM HAB:HABAKKUK ZEP:ZEPHANIAH HAG:HAGGAI ZEC:ZECHARIAH
    MAL:MALACHI MAT:MATTHEW MRK:MARK LUK:LUKE JHN:JOHN ACT:ACTS ROM:ROMANS 1CO:1CORINTHIANS
    2CO:2CORINTHIANS GAL:GALATIANS EPH:EPHESIANS PHP:PHILIPPIANS COL:COLOSSIANS 1TH:1THESSALONIANS
    2TH:2THESSALONIANS 1TI:1TIMOTHY 2TI:2TIMOTHY TIT:TITUS PHM:PHILEMON HEB:HEBREWS JAS:JAMES
    1PE:1PETER 2PE:2PETER 1JN:1JOHN 2JN:2JOHN 3JN:3JOHN JUD:JUDE REV:REVELATION
    """.split()  # noqa: SIM905
)
# The names that are neither a book code nor a prefix of an English name.
_BOOK_ALIASES = {
    **{"MT": "MAT", "MK": "MRK", "LK": "LUK", "JN": "JHN", "PHLM": "PHM", "DT": "DEU"},
    **{"1KGS": "1KI", "2KGS": "2KI", "SONGOFSONGS": "SNG"},
}
# Groups 1 to 4 are the book, chapter, first verse and last verse of a written reference.
# Groups 5 to 7 are the book, chapter and verse of a numeric one, BBCCCVVV.
REFERENCE_PATTERN = re.compile(
    r"(?:b\.)?(?:((?:(?:[1-4]|I{1,3})[ _]?)?[^\W\d_]{2,20}(?:[ _]of[ _][^\W\d_]{2,20})?|\d\d?)"
    r"(?:\.? |[._:]|(?<=\D)))?(\d{1,3})[:.](\d{1,3})[a-z]?(?:[-–,](\d{1,3})[a-z]?)?"
    r"|([0-6]\d)([01]\d\d)([01]\d\d)"
)


class VerseRange(NamedTuple):
    """The verses from `first` to `last`, inclusive, of a chapter. `book` is a USFM code."""

    book: str
    chapter: int
    first: int
    last: int


@cache
def _resolve_book_code(book: str) -> str:
    """Return the USFM code for a `book` name or number. An unknown name is only normalized."""
    with_arabic_numeral = re.sub("^I{1,3}[ _]", lambda match: str(len(match[0]) - 1), book)
    name = re.sub("[ _]", "", with_arabic_numeral).upper()
    if name.isdecimal() and 1 <= int(name) <= len(BOOK_NAMES):
        return list(BOOK_NAMES)[int(name) - 1]
    if not name or name in BOOK_NAMES or name in _BOOK_ALIASES:
        return _BOOK_ALIASES.get(name, name)
    codes = (code for code, full_name in BOOK_NAMES.items() if full_name.startswith(name))
    return next(codes, name)


def parse_reference(sentence_id: str) -> VerseRange | None:
    """Return the verses that `sentence_id` refers to, or None if it is not a reference."""
    match = REFERENCE_PATTERN.fullmatch(sentence_id.replace("\xa0", " "))
    if not match:
        return None
    book, chapter, first, last, *numeric_fields = match.groups("")
    if numeric_fields[0]:
        book, chapter, first = numeric_fields
    elif not book and ":" not in sentence_id:
        return None  # "3.1" is a paragraph number.
    last_verse = max(int(first), int(last or 0))
    return VerseRange(_resolve_book_code(book), int(chapter), int(first), last_verse)


def format_reference(sentence_id: str) -> str:
    """Convert a CES verse id such as b.MAT.1.1 to "MAT 1:1". Any other id is unchanged."""
    verses = parse_reference(sentence_id) if sentence_id.startswith("b.") else None
    if verses is None:
        return sentence_id
    range_end = f"-{verses.last}" if verses.last != verses.first else ""
    return f"{verses.book} {verses.chapter}:{verses.first}{range_end}"
