"""Character classes and word shapes. This module holds the only definition of punctuation."""

import unicodedata
from functools import lru_cache, reduce
from operator import or_

import numpy as np

from bmmm._util.arrays import Array
from bmmm.text.char_array import CharArray

# The shape flags, which follow the Unicode general category. Saved models depend on the values.
CAPITAL = 1 << 0
HYPHEN = 1 << 1
DIGIT = 1 << 2
PUNCTUATION = 1 << 3  # A symbol, or any punctuation except a hyphen.
ALPHANUMERIC = 1 << 4
_SHAPE_MASK = CAPITAL | HYPHEN | DIGIT | PUNCTUATION | ALPHANUMERIC

# Further flags for `compute_shape_features`. Those that follow `str` methods differ from the shape
# flags on a few characters: 五 is numeric but not a DIGIT, and Ⅳ is uppercase but not a CAPITAL.
_SYMBOL = 1 << 5
_ALPHABETIC = 1 << 6
_NUMERIC = 1 << 7
_UPPERCASE = 1 << 8
_LOWERCASE = 1 << 9
_APOSTROPHE = 1 << 10
_NON_SYMBOL_PUNCTUATION = 1 << 11
# The masks that `compute_shape_features` tests, as a column.
_FEATURE_FLAGS = np.array(
    [
        *(_ALPHABETIC | _NUMERIC, _SYMBOL, _NUMERIC, _ALPHABETIC, _UPPERCASE, _LOWERCASE),
        *(HYPHEN, _APOSTROPHE, _NON_SYMBOL_PUNCTUATION),
    ],
    np.uint16,
)[:, None]

# The punctuation that some orthographies use as letters.
LETTER_PUNCTUATION = "'’‘`´˜ˆ¨¯:꞉꞊~^·׳״՚՛՜՞་"
_APOSTROPHES = "'’ʼ‘"
_COMMAS = frozenset(",،、，")
_MAX_CLITIC_LENGTH = 3


def is_punctuation(word: str) -> bool:
    """Return whether every character of `word` is punctuation. Symbols, such as $, are not."""
    # Treebanks write opening quotes as grave accents, which Unicode classes as symbols.
    return all(unicodedata.category(character)[0] == "P" or character == "`" for character in word)


@lru_cache(maxsize=1 << 14)
def classify_character(character: str) -> int:
    """Return the bitwise OR of the flags that apply to `character`."""
    category = unicodedata.category(character)
    if is_punctuation(character):
        flags = _NON_SYMBOL_PUNCTUATION | (HYPHEN if category == "Pd" else PUNCTUATION)
    elif category[0] == "S":
        flags = _SYMBOL | PUNCTUATION
    elif category[0] == "L":
        flags = _ALPHABETIC | ALPHANUMERIC | (CAPITAL if category in ("Lu", "Lt") else 0)
    elif category[0] == "N":
        flags = DIGIT | ALPHANUMERIC
    else:
        flags = 0
    return (
        flags
        | _NUMERIC * character.isnumeric()
        | _UPPERCASE * character.istitle()
        | _LOWERCASE * character.islower()
        | _APOSTROPHE * (character in _APOSTROPHES)
    )


def _get_shape_flags(character: str) -> int:
    return classify_character(character) & _SHAPE_MASK


def compute_shape_flags(
    characters: CharArray, letter_punctuation: str = LETTER_PUNCTUATION
) -> Array:
    """Return each word's shape flags, as uint8.

    A word has a flag if any of its characters does, except that `CAPITAL` is that of the first.

    Args:
        characters: The words.
        letter_punctuation: Punctuation that counts as letters in a word with letters and no
            digits. It does not in a word as short as `'s`, where it indicates a clitic.
    """
    flags = characters.map_characters(_get_shape_flags)
    shapes = characters.combine_flags(flags) & (_SHAPE_MASK - CAPITAL)
    shapes |= flags[characters.starts] & CAPITAL
    is_mixed = shapes & (PUNCTUATION | DIGIT | ALPHANUMERIC) == PUNCTUATION | ALPHANUMERIC
    mixed_indices = np.flatnonzero(is_mixed & (characters.lengths > _MAX_CLITIC_LENGTH))
    if len(mixed_indices):
        remaining_flags = characters.map_characters(
            lambda character: 0 if character in letter_punctuation else _get_shape_flags(character)
        )
        remaining_shapes = characters.combine_flags(remaining_flags)[mixed_indices]
        shapes[mixed_indices] &= remaining_shapes | (_SHAPE_MASK - PUNCTUATION)
    return shapes


def compute_word_shape(word: str, letter_punctuation: str = LETTER_PUNCTUATION) -> int:
    """Return what `compute_shape_flags` gives for one `word`, without NumPy's overhead."""
    shape = reduce(or_, map(classify_character, word)) & (_SHAPE_MASK - CAPITAL)
    shape |= classify_character(word[0]) & CAPITAL
    is_mixed = shape & (PUNCTUATION | DIGIT | ALPHANUMERIC) == PUNCTUATION | ALPHANUMERIC
    if is_mixed and len(word) > _MAX_CLITIC_LENGTH:
        remaining = (character for character in word if character not in letter_punctuation)
        shape &= reduce(or_, map(classify_character, remaining), ~PUNCTUATION)
    return shape


def compute_shape_features(words: list[str]) -> dict[str, Array]:
    """Return named boolean shape features of `words`, each of shape (n_words,).

    The universal model's weights depend on the names and their order.
    """
    characters = CharArray(words)
    character_flags = characters.map_characters(classify_character, np.uint16)
    word_flags = characters.combine_flags(character_flags)
    has_flags = word_flags & _FEATURE_FLAGS != 0
    is_word, has_symbol, has_digit, has_letter, has_upper, has_lower, *has_marks = has_flags
    has_hyphen, has_apostrophe, has_punctuation = has_marks
    is_capitalized = character_flags[characters.starts] & _UPPERCASE != 0
    return {
        "punctuation": ~(is_word | has_symbol),
        "symbol": has_symbol & ~is_word,
        "comma": np.fromiter(map(_COMMAS.__contains__, words), bool, len(words)),
        "digit": has_digit,
        "number": has_digit & ~has_letter,
        "capital": is_capitalized,
        "all capitals": has_upper & ~has_lower & (characters.lengths > 1),
        "inner capital": has_upper & ~is_capitalized,
        "cased": has_upper | has_lower,
        "hyphen": has_hyphen & is_word,
        "apostrophe": has_apostrophe & is_word,
        "mark": has_punctuation & is_word,
    }
