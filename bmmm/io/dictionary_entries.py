"""The entries that every word list and dictionary format reads and writes."""

import re
from collections.abc import Container
from typing import NamedTuple

from bmmm.text.upos import is_common_tag
from bmmm.text.writing_systems import WritingSystems


class WordListEntry(NamedTuple):
    """A word as it was written, and one of its tags.

    Attributes:
        line_number: The number of its line, or of its row in a workbook.
        word: The word.
        tag: The tag.
        exported_tags: The answer that bmmm had written for the word, or () if it had written a
            guess. It is None if the file is not bmmm's.
        is_guess: Whether the tag is bmmm's guess, which nobody has changed or confirmed.
    """

    line_number: int
    word: str
    tag: str
    exported_tags: tuple[str, ...] | None = None
    is_guess: bool = False


class DraftEntry(NamedTuple):
    """A word of an exported dictionary.

    Attributes:
        word: The headword.
        tags: The user's answer, or else the most probable tag.
        is_answer: Whether `tags` are the user's answer, and not a guess.
        confidence: The probability of the guess, or 1 for an answer.
        runner_up: The second most probable tag of a guess, or "" if it is negligible.
        count: The number of tokens of `word` and `other_forms`.
        other_forms: The case variants that the entry also stands for.
        glosses: The word's glosses, or the words that translations link it to.
        example: A concordance line with the word in brackets, or "".
        reference: The id of the example's sentence, or "".
        writing_systems: The language tags of `word` and of `glosses`.
    """

    word: str
    tags: tuple[str, ...]
    is_answer: bool
    confidence: float
    runner_up: str
    count: int  # type: ignore[assignment]
    other_forms: list[str]
    glosses: list[str]
    example: str
    reference: str
    writing_systems: WritingSystems = WritingSystems()


def normalize_tag(tag: str) -> str:
    """Return `tag` with a single space between its words."""
    return " ".join(tag.split())


def split_tags(cell: str, tag_names: Container[str] = ()) -> list[str]:
    """Split `cell` into tags: `ADP, SCONJ` and `n/v` are two, but `N/A` and `,` are one.

    Args:
        cell: The text, which must not be empty.
        tag_names: The known tags, casefolded. They are never split.
    """

    def is_known(tag: str) -> bool:
        return normalize_tag(tag).casefold() in tag_names

    if is_known(cell):
        return [normalize_tag(cell)]
    tags = re.split(r"\s*[/|\s]\s*(?:or )?", cell)
    if not all(is_common_tag(tag) or is_known(tag) for tag in tags):
        tags = re.split(r"\s*[,;]\s*", cell)
        if not all(tag[:1].isalpha() or is_known(tag) for tag in tags):
            tags = [cell]
    return list(map(normalize_tag, tags))
