"""Plain text: one sentence per line, with tokens separated by spaces or tabs."""

from dataclasses import replace
from itertools import chain, compress
from operator import is_not
from typing import override

import numpy as np

from bmmm._util.arrays import Array, compute_offsets, concatenate_ranges
from bmmm._util.errors import MissingExtraError
from bmmm.io._tokens import split_fields
from bmmm.io.byte_spans import ByteSpans
from bmmm.io.formats.base import N_SAMPLE_LINES, ChunkTokens, FileHead, Format
from bmmm.io.input_files import Chunk
from bmmm.text.corpus import Corpus
from bmmm.text.tokenizer import is_tokenized, iter_token_spans, needs_segmentation

# In the eBible corpus, this line replaces a verse that is merged into the previous one.
MERGED_VERSE_MARKER = "<range>"
N_SCRIPT_SAMPLE_TOKENS = 2_000
_FINAL_MARKS = ",.;:!?"


class TextFormat(Format):
    """Plain text, which matches every file and is therefore the fallback."""

    name = "text"

    def __init__(self, head: FileHead) -> None:
        super().__init__(head)
        if head.options.tokenize == "text":
            self.is_raw = not is_tokenized(head.lines[:N_SAMPLE_LINES])
        else:
            self.is_raw = bool(head.options.tokenize)

    @classmethod
    @override
    def matches_head(cls, head: FileHead) -> bool:
        return True

    @override
    def parse_chunk(self, chunk: Chunk) -> ChunkTokens:
        starts, ends, line_offsets = split_fields(chunk.data, False)
        # An unterminated last line continues in the next chunk, unless the file ends here.
        closes_last_line = chunk.is_last and chunk.data[-1:] not in (b"", b"\n", b"\r")
        breaks = line_offsets[1:] if closes_last_line else line_offsets[1:-1]
        tokens = _remove_merged_verses(ChunkTokens(ByteSpans(chunk.data, starts, ends), breaks))
        if self.is_raw:
            segment = _needs_segmentation(tokens, chunk.source_name)
            return _tokenize_chunk(tokens, self.letters, segment)
        return tokens

    @override
    def compute_no_space(self, tokens: ChunkTokens) -> Array | None:
        return _find_joined_tokens(tokens.words) if self.is_raw else None


def _find_joined_tokens(words: ByteSpans) -> Array:
    return words.ends == np.roll(words.starts, -1)


def tokenize_translation(sentences: list[str]) -> Corpus:
    """Return a corpus with one sentence, possibly empty, for each of the raw `sentences`."""
    text = "\n".join([*map(" ".join, map(str.split, sentences)), ""])
    data = text.encode(errors="replace")
    starts, ends, line_offsets = split_fields(data, False)
    untokenized = ChunkTokens(ByteSpans(data, starts, ends), line_offsets[1:-1])
    try:
        segment = _needs_segmentation(untokenized, "the translation")
    except MissingExtraError:  # The text itself must be readable without the extra.
        segment = False
    tokens = _tokenize_chunk(untokenized, "", segment)
    corpus = Corpus.from_ids(*tokens.words.factorize(), np.append(0, tokens.breaks))
    corpus.no_space = _find_joined_tokens(tokens.words)
    return corpus


def _remove_merged_verses(tokens: ChunkTokens) -> ChunkTokens:
    """Empty each line that is only `MERGED_VERSE_MARKER`, and record it in `merged_breaks`."""
    one_token_lines = np.flatnonzero(np.diff(tokens.breaks, prepend=0) == 1)
    candidates = tokens.words.take(tokens.breaks[one_token_lines] - 1)
    merged_breaks = one_token_lines[candidates.apply_predicate(MERGED_VERSE_MARKER.__eq__)]
    if not len(merged_breaks):
        return tokens
    is_kept = np.ones(len(tokens), bool)
    is_kept[tokens.breaks[merged_breaks] - 1] = False
    breaks = compute_offsets(is_kept)[tokens.breaks]
    return ChunkTokens(tokens.words.take(is_kept), breaks, merged_breaks=merged_breaks)


def _tokenize_strings(strings: list[str], letters: str, segment: bool) -> tuple[Array, Array]:
    """Tokenize each of `strings`, which have no line feeds.

    Returns:
        Each token's start and end as byte offsets in its string, with shape (n_tokens, 2), and
        the number of tokens in each string, with shape (n_strings,).
    """
    # Most strings are letters with at most one final mark, and need no regular expression.
    marks = set(_FINAL_MARKS).difference(letters)
    words = [string[:-1] if string[-1] in marks else string for string in strings]
    is_simple = np.fromiter(map(str.isalpha, words), bool, len(words)) & (not segment)
    has_mark = np.fromiter(map(is_not, words, strings, strict=True), bool, len(words))
    other_spans, other_counts = _tokenize_lines(
        list(compress(strings, (~is_simple).tolist())), letters, segment
    )
    token_counts = has_mark + 1
    token_counts[~is_simple] = other_counts
    spans = np.zeros((token_counts.sum(), 2), np.int64)
    spans[(~is_simple).repeat(token_counts)] = other_spans
    word_ends = np.fromiter(map(len, map(str.encode, words)), np.int64, len(words))[is_simple]
    word_rows = compute_offsets(token_counts)[:-1][is_simple]
    spans[word_rows, 1] = word_ends
    has_mark = has_mark[is_simple]
    spans[word_rows[has_mark] + 1] = word_ends[has_mark, None] + [0, 1]
    return spans, token_counts


def _tokenize_lines(strings: list[str], letters: str, segment: bool) -> tuple[Array, Array]:
    """Return the result of `_tokenize_strings`, by tokenizing `strings` as the lines of a text."""
    text = "\n".join([*strings, ""])
    offsets = np.fromiter(chain.from_iterable(iter_token_spans(text, letters, segment)), np.int64)
    byte_values = np.frombuffer(text.encode(), np.uint8)
    character_starts = np.flatnonzero(byte_values & 0xC0 != 0x80)  # Not continuation bytes.
    spans = character_starts[offsets].reshape(-1, 2)
    line_starts = np.append(0, np.flatnonzero(byte_values == ord("\n")) + 1)
    token_counts = np.diff(np.searchsorted(spans[:, 0], line_starts))
    return spans - line_starts[:-1].repeat(token_counts)[:, None], token_counts


def _needs_segmentation(untokenized: ChunkTokens, source_name: str) -> bool:
    stride = len(untokenized) // N_SCRIPT_SAMPLE_TOKENS + 1
    sample = untokenized.words.take(np.arange(0, len(untokenized), stride)).to_strings()
    return needs_segmentation(" ".join(sample), untokenized.tokens_per_line, source_name)


def _tokenize_chunk(untokenized: ChunkTokens, letters: str, segment: bool) -> ChunkTokens:
    """Tokenize each distinct string once, and copy its boundaries to all of its occurrences."""
    spans = untokenized.words
    strings, string_ids = spans.factorize()
    boundaries, token_counts = _tokenize_strings(strings, letters, segment)

    lengths = token_counts[string_ids]
    boundary_rows = concatenate_ranges(compute_offsets(token_counts)[string_ids], lengths)
    string_starts = spans.starts.repeat(lengths)
    starts = boundaries[:, 0][boundary_rows] + string_starts
    ends = boundaries[:, 1][boundary_rows] + string_starts
    return replace(
        untokenized,
        words=ByteSpans(spans.data, starts, ends),
        breaks=compute_offsets(lengths)[untokenized.breaks],
        untokenized=untokenized,
    )
