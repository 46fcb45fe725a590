"""Heuristics that reject parsed tokens that are not the words of running text."""

import re

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.errors import InputError
from bmmm.io.formats.base import FORMAT_TEXT_HINT, ChunkTokens, Format
from bmmm.io.formats.columns import ColumnsFormat
from bmmm.io.formats.documents import DocumentFormat
from bmmm.io.formats.text import TextFormat
from bmmm.io.input_files import Chunk
from bmmm.text.tokenizer import (
    detect_unspaced_script,
    has_attached_punctuation,
    is_clause_punctuation,
)

_MAX_SAMPLED_TOKENS = 3_000
_MAX_INSPECTED_CHARACTERS = 99  # From the end of a token.
_N_LEADING_TOKENS = 500
_MAX_MEDIAN_WORD_LENGTH = 30
# Window sizes, in sampled tokens or in sentences.
_SHORT_WINDOW = 40
_LONG_WINDOW = 200

_TOKENIZE_HINT = "pass --tokenize (tokenize=True in Python) to split it"
_ZERO_WIDTH_SPACE = "\u200b"
_TAG_SEPARATORS = "/_|\\"
_TAG_SUFFIX_PATTERN = re.compile(r".([/_|\\])(?:[A-Za-z][\w$*+:=|-]{0,15}|[^\w\s]{1,3})$")
# Fragments of USFM, XML, JSON, bracketed trees and subtitles.
_MARKUP_PATTERN = re.compile(
    r'^\\[a-z]+\d?\*?$|^<[a-zA-Z]\w*$|^[\w:-]+="|</\w+>.|.</\w+>|^<\w+>\w|^[{\[]*"\w+":(?:$|["\d\[{])'
    r"|^\([A-Z]{2,5}$|^\d\d:\d\d:\d\d[,.]\d{3}$"
)


def _find_dense_window(scores: Array, min_mean: float, window_size: int) -> int | None:
    """Find the first window of `scores` whose mean reaches `min_mean` and whose sum reaches 2.

    Returns:
        The index of the highest score from that window onwards, or None if there is no window.
    """
    window_size = min(window_size, len(scores))
    prefix_sums = np.cumsum(np.append(0, scores))
    window_sums = prefix_sums[window_size:] - prefix_sums[: len(prefix_sums) - window_size]
    window_starts = np.flatnonzero(window_sums >= max(2, min_mean * window_size))
    if not len(window_starts):
        return None
    return int(window_starts[0] + scores[window_starts[0] :].argmax())


class _TokenSample:
    """Evenly spaced tokens of a chunk.

    Attributes:
        words: The sampled tokens.
        line_indices: The line of each, within the chunk.
        ends_line: Whether each is the last token of its line.
        non_alphabetic: The end of each token that has a non-letter, keyed by index in `words`.
    """

    def __init__(self, chunk: Chunk, format: Format, tokens: ChunkTokens) -> None:
        self.chunk = chunk
        self.format = format
        token_indices = np.arange(0, len(tokens), len(tokens) // _MAX_SAMPLED_TOKENS + 1)
        self.words = tokens.words.take(token_indices).to_strings()
        self.line_indices = np.searchsorted(tokens.breaks, token_indices, "right")
        line_ends = np.append(tokens.breaks, len(tokens))
        self.ends_line = line_ends[self.line_indices] == token_indices + 1
        self.non_alphabetic = {
            index: word[-_MAX_INSPECTED_CHARACTERS:]
            for index, word in enumerate(self.words)
            if not word.isalpha()
        }

    def reject_if_dense(
        self, indices: list[int], min_fraction: float, template: str, weight: int = 1
    ) -> None:
        """Raise an `InputError` if some tokens make up enough of any short window.

        Args:
            indices: The suspect tokens, as indices in `words`.
            min_fraction: The fraction of a window that is enough.
            template: The message, with `{word}` for an example.
            weight: The number of times that each suspect token counts.
        """
        scores = weight * np.bincount(np.array(indices, int), minlength=len(self.words))
        index = _find_dense_window(scores, min_fraction, _SHORT_WINDOW)
        if index is None:
            return
        message = template.format(word=repr(self.words[index][:40]))
        if isinstance(self.format, ColumnsFormat):  # Its breaks are sentences, not lines.
            raise InputError(f"{self.chunk.source_name}: {message}")
        raise self.chunk.create_error(self.line_indices[index], message)


def _reject_sentence_column(sample: _TokenSample) -> None:
    indices = [index for index, word in sample.non_alphabetic.items() if word.count(" ") > 1]
    message = "the words are whole sentences, such as {word}: choose that column with --text-column"
    sample.reject_if_dense(indices, 0.5, message)


def _reject_inline_tags(sample: _TokenSample) -> None:
    separator_by_index = {
        index: match[1]
        for index, word in sample.non_alphabetic.items()
        if (match := _TAG_SUFFIX_PATTERN.search(word))
    }
    for separator in _TAG_SEPARATORS:
        indices = [index for index in separator_by_index if separator_by_index[index] == separator]
        message = (
            f"tokens such as {{word}} seem to be word{separator}TAG, with tags: "
            f"remove them, or {FORMAT_TEXT_HINT}"
        )
        sample.reject_if_dense(indices, 0.7, message)


def _reject_markup(sample: _TokenSample) -> None:
    indices = [
        index for index, word in sample.non_alphabetic.items() if _MARKUP_PATTERN.search(word)
    ]
    message = f"tokens such as {{word}} are markup: remove them, or {FORMAT_TEXT_HINT}"
    sample.reject_if_dense(indices, 0.15, message)


def _reject_unsegmented_words(sample: _TokenSample, tokens_per_line: float) -> None:
    if script := detect_unspaced_script(" ".join(sample.words), tokens_per_line):
        raise InputError(
            f"{sample.chunk.source_name} is in {script} script, with no spaces between words: "
            f"{_TOKENIZE_HINT}, which needs the 'segment' extra"
        )
    indices = [
        index
        for index, word in sample.non_alphabetic.items()
        if _ZERO_WIDTH_SPACE in word.strip(_ZERO_WIDTH_SPACE)
    ]
    message = f"{{word}} has words joined by U+200B: {_TOKENIZE_HINT}"
    sample.reject_if_dense(indices, 0.5, message, weight=2)


def _reject_attached_punctuation(sample: _TokenSample) -> None:
    is_attached = np.zeros(len(sample.words))
    is_separate = np.zeros(len(sample.words))
    for index, word in sample.non_alphabetic.items():
        is_attached[index] = has_attached_punctuation(word, sample.ends_line[index])
        is_separate[index] = len(word) == 1 and is_clause_punctuation(word)
    # Separate punctuation is evidence of tokenization. Test the whole sample, then each window.
    example_index = _find_dense_window(is_attached - 2 * is_separate, 0.02, len(sample.words))
    if example_index is None:
        example_index = _find_dense_window(is_attached - 10 * is_separate, 0.05, _LONG_WINDOW)
    if example_index is not None:
        raise sample.chunk.create_error(
            sample.line_indices[example_index],
            "this looks like raw prose, with punctuation attached as in "
            f"{sample.words[example_index][-30:]!r}: {_TOKENIZE_HINT}, or {FORMAT_TEXT_HINT}",
        )


def reject_invalid_words(chunk: Chunk, format: Format, tokens: ChunkTokens) -> None:
    """Reject tokens that are sentences, carry tags or markup, or still need tokenization.

    Args:
        chunk: The source of the tokens.
        format: Its format.
        tokens: Its tokens, before any punctuation is split from them.
    """
    sample = _TokenSample(chunk, format, tokens)
    if isinstance(format, ColumnsFormat):
        _reject_sentence_column(sample)
        return
    _reject_inline_tags(sample)
    if not isinstance(format, DocumentFormat):
        _reject_markup(sample)
    if not format.is_raw:
        _reject_unsegmented_words(sample, tokens.tokens_per_line)
        _reject_attached_punctuation(sample)


def _declares_words(format: Format) -> bool:
    """Return whether the file itself says which of its parts are words or sentences."""
    if isinstance(format, DocumentFormat):
        return not format.may_be_tokenized
    return format.name == "conllu" and not format.read_options.word_column


def _has_one_word_sentences(tokens: ChunkTokens, format: Format) -> bool:
    lengths = np.diff(tokens.breaks, prepend=0, append=len(tokens))
    lengths = lengths[lengths > 0]
    # A section of single words is a misread, unless it is declared, as an elicited list is.
    window_size = len(lengths) if _declares_words(format) else max(_LONG_WINDOW, len(lengths) // 50)
    return len(lengths) >= 10 and _find_dense_window(lengths == 1, 0.9, window_size) is not None


def _is_class_table(chunk: Chunk, tokens: ChunkTokens, leading_words: list[str]) -> bool:
    """Return whether `leading_words` are tagged, distinct, and too many for that to be chance."""
    if tokens.tags is None or len(set(leading_words)) < len(leading_words):
        return False
    if re.search(rb"\n\r?\n", chunk.data):  # Blank lines suggest sentences.
        return len(leading_words) >= 100
    leading_tags = tokens.tags.take(np.arange(len(leading_words))).to_strings()
    return len(leading_words) >= (4 if all(map(str.isdecimal, leading_tags)) else 20)


def reject_word_lists(chunk: Chunk, format: Format, tokens: ChunkTokens) -> None:
    """Reject one-word sentences, and words that are phrases, ids, all equal or all distinct.

    Args:
        chunk: The source of the tokens.
        format: Its format.
        tokens: Its tokens.
    """
    source_name = chunk.source_name
    override_hint = f"or pass --format {format.name} to read it unchanged"
    if not format.is_translation and _has_one_word_sentences(tokens, format):
        raise InputError(
            f"{source_name} has one word in each sentence, so it has no word order: separate the "
            f"sentences with blank lines, {override_hint} (--format columns reads a token per "
            "line as one sentence)"
        )
    words = tokens.words.take(np.arange(min(len(tokens), _N_LEADING_TOKENS))).to_strings()
    if len(words) > 2 and np.median(list(map(len, words))) > _MAX_MEDIAN_WORD_LENGTH:
        raise InputError(
            f"{source_name} has whole sentences for words: tokenize them, {override_hint}"
        )
    if type(format) is TextFormat or (
        isinstance(format, ColumnsFormat) and _declares_words(format)
    ):
        return
    is_constant_or_numeric = len(set(words)) == 1 or all(map(str.isdecimal, words))
    if is_constant_or_numeric and len(words) >= (4 if isinstance(format, ColumnsFormat) else 20):
        raise InputError(
            f"{source_name} has only words such as {words[0]!r}: select the text with "
            f"--word-column, --text-column or --tier, {override_hint}"
        )
    if _is_class_table(chunk, tokens, words):
        raise InputError(
            f"{source_name} has each word once, so it is a word list or class table and not "
            f"a text: pass it to --pin or --init, {override_hint}"
        )
