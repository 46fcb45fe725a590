"""Detect punctuation that a text uses as letters, such as the apostrophe in Uma's `apa'`.

Unicode's word boundary rules keep most such characters inside a word, so the ambiguous case is at
the start or end of one. A letter is bound to its word, which seldom occurs without it. Quotation
marks come in pairs, and attach to words that mostly occur without them.
"""

import re
from collections import Counter

_QUOTES = "'’‘`"
_MODIFIERS = "˜´ˆ꞉꞊¨¯"  # These have no use as punctuation.
_OTHER_CANDIDATES = ":~^=@·-"
_CANDIDATES = _QUOTES + _MODIFIERS + _OTHER_CANDIDATES
_MEDIAL_ONLY_CANDIDATES = "~^"  # These may be letters even if they never start or end a word.
_LETTER_PATTERN = r"(?:[^\W\d_]|[\u0300-\u036f])"
_MIN_OCCURRENCES = 3
_MAX_TOKENS_PER_OCCURRENCE = 500
_MAX_SINGLE_CONTEXT_OCCURRENCES = 20
_MIN_UNPAIRED_FRACTION = 0.25


def _compute_unpaired_fraction(text: str) -> float:
    """Return the fraction of word-peripheral single quotes that are not in an open-close pair."""
    pattern = rf"(?<![^\s\"“«(\[—])(['‘`])(?=\w)|([{_QUOTES}])(?!\w)|(?<!\w)’"
    # Write "(" for an opening quote, ")" for a closing quote, and "x" for one that is neither.
    roles = "".join(
        "(" if match[1] else ")" if match[2] in ("'", "’") else "x"
        for match in re.finditer(pattern, text)
    )
    return len(roles.replace("()", "")) / max(len(roles), 1)


def _count_words(token_counts: Counter[str]) -> Counter[str]:
    """Count the runs of letters, digits and candidates in whitespace-separated tokens."""
    word_pattern = re.compile(rf"(?:[\w{_CANDIDATES}]|[\u0300-\u036f])+")
    word_counts: Counter[str] = Counter()
    for token, count in token_counts.items():
        for word in (token,) if token.isalnum() else word_pattern.findall(token):
            word_counts[word] = word_counts.get(word, 0) + count
    return word_counts


def _is_used_as_letter(
    candidate: str, words: list[str], word_counts: Counter[str], min_count: float, text: str
) -> bool:
    """Return whether a punctuation character behaves as a letter.

    Args:
        candidate: The character.
        words: The words that contain it.
        word_counts: The frequency of every word.
        min_count: The number of occurrences that is sufficient evidence.
        text: The whole sample.
    """
    escaped = re.escape(candidate)
    letter = _LETTER_PATTERN
    peripheral_pattern = re.compile(rf"^{escaped}{letter}|{letter}{escaped}(?!\w|{escaped})")
    medial_pattern = re.compile(f"{letter}{escaped}{letter}")
    peripheral_contexts = {
        word: match[0] for word in words if (match := peripheral_pattern.search(word))
    }
    n_peripheral = sum(word_counts[word] for word in peripheral_contexts)
    n_medial = sum(word_counts[word] for word in words if medial_pattern.search(word))
    if candidate in _MODIFIERS:
        return n_peripheral + n_medial > 0
    n_bound = sum(
        word_counts[word]
        for word in peripheral_contexts
        if word_counts[word] > word_counts[word.strip(_CANDIDATES)]
    )
    is_bound = n_peripheral >= min_count and 2 * n_bound > n_peripheral
    if candidate in _QUOTES:
        # A letter occurs next to various letters, and a grammatical marker next to one: "boys'".
        is_varied = len(set(peripheral_contexts.values())) > 1
        return (
            is_bound
            and (is_varied or n_peripheral > _MAX_SINGLE_CONTEXT_OCCURRENCES)
            and _compute_unpaired_fraction(text) > _MIN_UNPAIRED_FRACTION
        )
    # A colon is bound to "said" too, so these candidates must also be frequent inside words.
    is_medial_only = candidate in _MEDIAL_ONLY_CANDIDATES and not n_peripheral
    return n_medial >= max(min_count, n_peripheral / 2) and (is_bound or is_medial_only)


def detect_letters(text: str) -> str:
    """Return the punctuation characters that `text` uses as letters."""
    candidates = [candidate for candidate in _CANDIDATES if candidate in text]
    if not candidates:
        return ""
    token_counts = Counter(text.lower().split())
    word_counts = _count_words(token_counts)
    non_alphanumeric_words = [word for word in word_counts if not word.isalnum()]
    min_count = max(_MIN_OCCURRENCES, token_counts.total() / _MAX_TOKENS_PER_OCCURRENCE)
    letters = ""
    for candidate in candidates:
        # One candidate, the modifier circumflex, is alphanumeric in Unicode.
        searched_words = word_counts if candidate.isalnum() else non_alphanumeric_words
        words = [word for word in searched_words if candidate in word]
        if words and _is_used_as_letter(candidate, words, word_counts, min_count, text):
            letters += candidate
    return letters
