"""Tokenize raw prose by Unicode's word boundary rules (UAX 29), with some tailoring.

A hyphen or a Tibetan tsheg joins two parts of a word, and a full stop before a capital does not.
URLs, email addresses, times, fractions and runs of one punctuation character are single tokens. An
orthography may count further punctuation as letters. Scripts that need dictionary-based
segmentation are segmented only in text without spaces.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from operator import methodcaller
from typing import Any

lazy import regex

from bmmm._util.errors import MissingExtraError, import_optional

# Thai and Lao, Myanmar, Khmer, then kana and Han.
_UNSPACED_SCRIPT_PATTERN = re.compile(
    "[\u0e01-\u0eff\u1000-\u1049\u1050-\u109f\u1780-\u17d3\u17d7"
    "\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]+"
)
_FIRST_CJK_CHARACTER = "\u3000"
_SCRIPT_NAMES = frozendict(Cjk="Chinese or Japanese", Hiragana="Japanese", Katakana="Japanese")
_MIN_SCRIPT_FRACTION = 0.05
_MAX_MEAN_WORD_LENGTH = 14  # A CJK character counts as two.
_SINGLE_TOKEN_LENGTH_FACTOR = 0.45  # The limit is lower if most lines are one token.
_MIN_SEPARATE_TO_ATTACHED_RATIO = 20


@cache
def _compile_token_pattern(letters: str) -> Any:
    letter = r"[\p{L}\p{M}\p{WB=ALetter}]"
    word_character = r"[\w\p{N}\p{WB=ALetter}\p{WB=Katakana}˜་]"
    extra_letters = "".join(
        f"\\U{ord(character):08x}" for character in letters if not character.isspace()
    )
    prefix = f"[{extra_letters}]{{0,3}}+" if extra_letters else ""
    word_part = (
        rf"{word_character}[{word_character}\p{{WB=Format}}\p{{WB=Extend}}{extra_letters}]*+"
    )
    connector = rf"""
        ['’‐‑\-\x85\u2028]
        | (?<={letter}) (?! (?<=\p{{Ll}}) [.:] \p{{Lu}} ) [\p{{WB=MidLetter}}\p{{WB=MidNumLet}}]
          (?={letter})
        | (?<=\d) [\p{{WB=MidNum}}\p{{WB=MidNumLet}}:/\xa0\u2007\u2009\u202f] (?=\d)
        | (?<=\p{{Hebrew}}) " (?=\p{{Hebrew}})
        | (?<=\p{{Mongolian}}) \u202f"""
    # In order: a URL, an email address, a word, a bracket or quote, and a run of one grapheme.
    return regex.compile(
        rf"""
        (?: [a-zA-Z]{{3,6}}:// | www\. ) [^\s<>"“”«»]* [\w/=\#]
        | \w [\w.+\-]{{0,63}}+ @ [\w\-]++ (?: \. [\w\-]++ )++
        | {prefix} {word_part} (?: (?:{connector}) {prefix} {word_part} )*+
        | [\p{{Ps}}\p{{Pe}}"“”«»]
        | (?![\s\p{{Cf}}]) (?P<grapheme>\X) (?:(?P=grapheme))*+""",
        regex.V1 | regex.VERBOSE,
    )


def iter_token_spans(
    text: str, letters: str = "", segment: bool = False
) -> Iterator[tuple[int, int]]:
    """Return an iterator over the start and end index of each token.

    Args:
        text: Raw text.
        letters: Punctuation characters to treat as letters.
        segment: Whether to segment unspaced scripts with ICU's dictionaries.
    """
    matches = _compile_token_pattern(letters).finditer(text)
    return _iter_segmented_spans(matches) if segment else map(methodcaller("span"), matches)


def _iter_segmented_spans(matches: Iterator[Any]) -> Iterator[tuple[int, int]]:
    for match in matches:
        if _UNSPACED_SCRIPT_PATTERN.search(match[0]):
            start = match.start()
            for word in import_optional("icu4py.breakers", "segment").WordBreaker(match[0], "und"):
                yield start, start + len(word)
                start += len(word)
        else:
            yield match.span()


def tokenize(text: str, letters: str = "", segment: bool = False) -> list[str]:
    """Return the tokens of `text`. See `iter_token_spans` for `letters` and `segment`."""
    return [text[start:end] for start, end in iter_token_spans(text, letters, segment)]


def detect_unspaced_script(text: str, tokens_per_line: float = 2) -> str | None:
    """Return the name of the script if `text` is written without spaces between words.

    Args:
        text: A sample of the text.
        tokens_per_line: The mean number of whitespace-separated tokens in a line.
    """
    runs = [] if text.isascii() else _UNSPACED_SCRIPT_PATTERN.findall(text)
    total_length = sum(len(run) * (2 if run[0] >= _FIRST_CJK_CHARACTER else 1) for run in runs)
    if total_length <= _MIN_SCRIPT_FRACTION * len(text):
        return None
    tokens = re.split(r"[\s\u200b]", text)
    n_script_tokens = sum(bool(_UNSPACED_SCRIPT_PATTERN.search(token)) for token in tokens)
    length_factor = 1 if tokens_per_line > 1.5 else _SINGLE_TOKEN_LENGTH_FACTOR
    if total_length <= n_script_tokens * _MAX_MEAN_WORD_LENGTH * length_factor:
        return None
    # The Unicode name of a character starts with its script.
    scripts = Counter(unicodedata.name(run[0], "CJK").split()[0].title() for run in runs[:99])
    script = scripts.most_common(1)[0][0]
    return _SCRIPT_NAMES.get(script, script)


def needs_segmentation(text: str, tokens_per_line: float, source_name: str) -> bool:
    """Return whether a text needs dictionary-based word segmentation.

    Args:
        text: A sample of the text.
        tokens_per_line: The mean number of whitespace-separated tokens in a line.
        source_name: The name of the text, for the error message.

    Raises:
        MissingExtraError: It does, and the `segment` extra is not installed.
    """
    if script := detect_unspaced_script(text, tokens_per_line):
        try:
            import_optional("icu4py.breakers", "segment")
        except MissingExtraError as error:
            raise MissingExtraError(
                f"{source_name} is in {script} script, with no spaces between words, and {error}"
            ) from None
    return bool(script)


def is_clause_punctuation(character: str) -> bool:
    """Return whether `character` ends a clause. A colon is excluded, as it is often a letter."""
    return unicodedata.category(character) == "Po" and character not in "'\"#%&*/:@\\·་׳״՚՛՜՞"


def has_attached_punctuation(word: str, ends_line: bool) -> bool:
    """Return whether `word` ends in clause punctuation, as `end.` does and `Mrs.` does not.

    Args:
        word: A whitespace-separated token.
        ends_line: Whether it is the last in its line, where a full stop is not an abbreviation's.
    """
    word = word.rstrip("\"'’”»)") or word
    if len(word) < 3 or not is_clause_punctuation(word[-1]):
        return False
    if unicodedata.category(word[-2])[0] not in "LM":
        return False
    if word[-1] != "." or ends_line:
        return True
    return len(word) > 4 and word[:-1].isalpha() and word.islower()


def is_tokenized(lines: Sequence[str]) -> bool:
    """Return whether the punctuation in `lines` is already separated from words by spaces."""
    n_separate = 0
    n_attached = 0
    for words in map(str.split, lines):
        # French typography puts a space before ?, ! and ; in raw text too.
        n_separate += sum(
            len(word) == 1 and is_clause_punctuation(word) and word not in "?!;" for word in words
        )
        n_attached += sum(has_attached_punctuation(word, word is words[-1]) for word in words)
    return n_separate > _MIN_SEPARATE_TO_ATTACHED_RATIO * n_attached
