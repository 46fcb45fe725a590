"""Logic shared by the interlinear formats: word spacing, and word tags from morpheme tags."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

MORPHEME_BOUNDARIES = "-=~"
# The values that FLEx and Toolbox write for a missing gloss or category.
PLACEHOLDER = "***"
PLACEHOLDERS = frozenset(("", PLACEHOLDER, "<Not Sure>"))
# Unicode general categories of punctuation.
_OPENING_CATEGORIES = ("Ps", "Pi")
_CLOSING_CATEGORIES = ("Po", "Pe", "Pf")


class MorphemeTag(NamedTuple):
    """A morpheme's `tag`, and whether the morpheme is an affix or a clitic."""

    tag: str
    is_affix: bool


def has_boundary(text: str) -> bool:
    """Return whether `text` starts or ends with a morpheme boundary, as an affix does."""
    return text != text.strip(MORPHEME_BOUNDARIES)


def derive_word_tag(morphemes: Sequence[MorphemeTag]) -> str:
    """Return the tag of the stem in `morphemes`, or "" if there is none or several disagree.

    A derivational affix, whose tag has FLEx's form `v>n`, takes precedence over the stem.
    """
    tags = {tag.partition(">")[2] for tag, is_affix in morphemes if is_affix} - {""}
    if not tags:
        tags = {tag for tag, is_affix in morphemes if not is_affix or len(morphemes) == 1}
    tags -= PLACEHOLDERS
    return tags.pop().strip(f"{MORPHEME_BOUNDARIES} ") if len(tags) == 1 else ""


def _is_tokenization(words: Sequence[str], text: str) -> bool:
    """Return whether `text` consists of `words`, in order, and white space."""
    if "".join(text.split()) != "".join("".join(words).split()):
        return False
    offset = 0
    for word in words:
        start = text.find(word, offset)
        if start < 0:
            return False
        offset = start + len(word)
    return True


def join_words(words: Sequence[str], original_text: str = "") -> str:
    """Return `original_text` if it consists of `words`, or else `words` with the usual spacing."""
    if original_text and _is_tokenization(words, original_text):
        return original_text
    if all(map(str.isalnum, words)):
        return " ".join(words)
    text = ""
    follows_opening = True
    for word in words:
        if word[0].isalnum() or any(map(str.isalnum, word)):
            text += word if follows_opening else f" {word}"
            follows_opening = False
            continue
        category = unicodedata.category(word[0])
        is_closing = category in _CLOSING_CATEGORIES and word[0] not in "¿¡\"'#"
        text += word if follows_opening or is_closing else f" {word}"
        follows_opening = category in _OPENING_CATEGORIES or word in ("¿", "¡")
    return text
