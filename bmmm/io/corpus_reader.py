"""Read files into a `Corpus`."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal

import numpy as np

from bmmm._util.arrays import Array, compute_offsets
from bmmm._util.errors import InputError
from bmmm._util.garbage_collection import pause_garbage_collection
from bmmm._util.parallel import map_in_threads
from bmmm._util.validation import reject_parameter
from bmmm.io._tokens import Interner
from bmmm.io.detection import ChunkReader, FormattedChunk
from bmmm.io.formats.base import ChunkTokens
from bmmm.io.formats.columns import ColumnsFormat
from bmmm.io.input_files import PathLike
from bmmm.text.corpus import Corpus, SentenceOrigin
from bmmm.text.counts import Counts, check_vocabulary_size
from bmmm.text.read_options import ReadOptions
lazy from bmmm.io.layer_builder import LayerBuilder

# Parsing releases the GIL, so threads parse the next chunks while the caller adds one. A new thread
# allocates new memory, which costs a small text more than it saves.
PARSER_JOBS = 2
N_UNTHREADED_CHUNKS = 2

type Paths = PathLike | Sequence[PathLike]
type CorpusSource = Paths | Iterable[Iterable[str]]


def to_path_list(paths: Paths) -> list[PathLike]:
    """Return `paths`, which is one path or a sequence of them, as a list."""
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def is_paths(source: object) -> bool:
    """Return whether `source` is a path, or a list of `Path` objects.

    A list of strings does not count, because it is more likely to be untokenized sentences.
    """
    if isinstance(source, list | tuple):
        return bool(source) and all(isinstance(item, os.PathLike) for item in source)
    return isinstance(source, str | os.PathLike)


class CorpusBuilder:
    """Accumulates parsed chunks into a corpus, or into a series of corpora."""

    def __init__(self) -> None:
        # This outlasts `build_corpus`, so that line numbers continue through a file.
        self._n_file_lines = 0
        self._reset_buffers()

    def _reset_buffers(self) -> None:
        self._word_interner = Interner()
        self._layer_builder = LayerBuilder()
        # These lists get an array for each chunk.
        self._word_ids: list[Array] = [np.zeros(0, np.int32)]
        self._offsets: list[Array] = [np.zeros(1, np.int64)]
        self._lines: list[Array] = []
        self._merged_lines: list[Array] = [np.zeros(0, np.int64)]
        self._origins: list[SentenceOrigin] = []
        # These are keyed by the index of the sentence's first token.
        self._pending_sentence_ids: dict[int, str] = {}
        self._n_tokens = 0
        self._n_lines = 0
        self._sentence_start = 0
        self._has_lines = True

    @property
    def is_at_sentence_end(self) -> bool:
        """Whether the last sentence that was added is complete."""
        return self._sentence_start == self._n_tokens

    def add_chunk(self, formatted_chunk: FormattedChunk, tokens: ChunkTokens) -> None:
        """Append the `tokens` that were parsed from `formatted_chunk`."""
        chunk, format, _ = formatted_chunk
        chunk_start = self._n_tokens
        self._word_ids.append(self._word_interner.add_spans(*tokens.words))
        check_vocabulary_size(len(self._word_interner))
        self._layer_builder.add_chunk(chunk, format, tokens, chunk_start)
        for token_index, sentence_id in format.extract_sentence_ids(chunk, tokens).items():
            self._pending_sentence_ids[chunk_start + token_index] = sentence_id
        self._n_tokens += len(tokens)
        self._add_sentences(formatted_chunk, tokens, chunk_start)

    def _add_sentences(
        self, formatted_chunk: FormattedChunk, tokens: ChunkTokens, chunk_start: int
    ) -> None:
        """Record the offsets, lines and ids of the sentences that end in a chunk."""
        chunk, format, id_prefix = formatted_chunk
        # Consecutive boundaries delimit a segment, which is a sentence or a blank line.
        boundaries = np.append(self._sentence_start, tokens.breaks + chunk_start)
        if chunk.is_last and boundaries[-1] < self._n_tokens:
            boundaries = np.append(boundaries, self._n_tokens)
        is_sentence = np.diff(boundaries) > 0

        # In a column format, sentences are numbered in place of lines.
        is_columnar = isinstance(format, ColumnsFormat)
        ends_line = is_sentence.copy() if is_columnar else np.ones(len(is_sentence), bool)
        ends_line[tokens.continued_breaks] = False
        segment_lines = compute_offsets(ends_line)
        sentence_lines = segment_lines[:-1][is_sentence]
        n_chunk_lines = segment_lines[-1]

        sentence_ids = self._pop_sentence_ids(boundaries[:-1][is_sentence])
        line_numbers = self._n_file_lines + sentence_lines + 1
        self._origins.append(SentenceOrigin(id_prefix, line_numbers, sentence_ids))
        self._offsets.append(boundaries[1:][is_sentence])
        self._lines.append(self._n_lines + sentence_lines)
        self._merged_lines.append(self._n_lines + segment_lines[tokens.merged_breaks])
        self._sentence_start = int(boundaries[-1])
        self._n_lines += n_chunk_lines
        self._n_file_lines = 0 if chunk.is_last else self._n_file_lines + n_chunk_lines
        self._has_lines &= not is_columnar

    def _pop_sentence_ids(self, sentence_starts: Array) -> dict[int, str]:
        """Remove these sentences' pending ids, and key them by index in `sentence_starts`."""
        pending_ids = self._pending_sentence_ids
        if not pending_ids:
            return {}
        return {
            index: pending_ids.pop(start)
            for index, start in enumerate(sentence_starts.tolist())
            if start in pending_ids
        }

    def build_corpus(self) -> Corpus:
        """Return a corpus of everything that was added since the previous call."""
        offsets = np.concatenate(self._offsets)
        forms = self._word_interner.get_words()
        corpus = Corpus.from_ids(forms, np.concatenate(self._word_ids), offsets)
        corpus.origins = self._origins
        corpus.merged_lines = np.concatenate(self._merged_lines)
        if self._has_lines:
            corpus.lines = np.concatenate([*self._lines, [self._n_lines]])
        self._layer_builder.attach_layers(corpus)
        self._reset_buffers()
        return corpus


def read_corpus(
    paths: Paths,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    word_column: int | None = None,
    tag_column: int | None = None,
    tokenize: bool | Literal["text"] = False,
    letters: str | None = None,
    text_column: int | str | None = None,
    tier: str | None = None,
    tag_tier: str | None = None,
    gloss_tier: str | None = None,
    defaults: ReadOptions | None = None,
) -> Corpus:
    """Read a corpus into memory.

    Args:
        paths: One or more files or directories, plain or compressed. "-" is standard input.
        format: text, prose, numbered, table, jsonl, columns, conll, conllu, usfm, usx, usj,
            ces, flextext, elan, elan-export, toolbox or cldf. By default it is detected, and the
            content is validated.
        encoding: Any text encoding that Python supports. A file may have its own, as in
            "latin-1,b.txt=utf-16".
        word_column: The 1-based column of the words, by default 1, or 2 for CoNLL.
        tag_column: The 1-based column of the gold tags, by default 2, or 4 for CoNLL.
        tokenize: Whether to split punctuation from the words of plain text. Formats with
            sentence ids are tokenized without it.
        letters: The punctuation characters that are letters, such as "':". By default they are
            detected.
        text_column: The number or name of a table's text column, or the field of JSON Lines.
        tier: The ELAN tiers, Toolbox marker or FLEx writing system to read.
        tag_tier: The tier, marker or named column of the words' tags, if the file leaves a choice.
        gloss_tier: The same for the words' glosses.
        defaults: Another text's options, such as `model.reading`. Its columns and tiers are read
            from each file in the same format that has them, unless others are given.

    Raises:
        InputError: An option is invalid, or a file is empty, malformed or not running text.
    """
    options = ReadOptions(
        format,
        encoding,
        word_column,
        tag_column,
        tokenize,
        letters,
        text_column,
        tier,
        tag_tier,
        gloss_tier,
        defaults,
    )
    return collect_corpus(ChunkReader(to_path_list(paths), options))


def _parse_chunks(chunks: Iterator[FormattedChunk]) -> Iterator[tuple[FormattedChunk, ChunkTokens]]:
    def parse_chunk(chunk: FormattedChunk) -> tuple[FormattedChunk, ChunkTokens]:
        return chunk, chunk.parse_tokens()

    yield from map(parse_chunk, islice(chunks, N_UNTHREADED_CHUNKS))
    yield from map_in_threads(parse_chunk, chunks, PARSER_JOBS)


@pause_garbage_collection()
def collect_corpus(
    reader: ChunkReader, on_chunk: Callable[[ChunkTokens], object] | None = None
) -> Corpus:
    """Return the corpus that `reader` reads, and pass the tokens of each chunk to `on_chunk`."""
    builder = CorpusBuilder()
    for formatted_chunk, tokens in _parse_chunks(iter(reader)):
        builder.add_chunk(formatted_chunk, tokens)
        if on_chunk:
            on_chunk(tokens)
    corpus = builder.build_corpus()
    reader.finalize_text(corpus, len(corpus), corpus.get_first_words())
    return corpus


def require_corpus(counts: Counts) -> Corpus:
    """Return `counts` if it is a `Corpus`, and otherwise raise an `InputError`."""
    if not isinstance(counts, Corpus):
        raise InputError("this needs every token: use read_corpus, not count_corpus")
    return counts


def _is_running_text(source: str) -> bool:
    """Return whether `source` is several words, and neither a file nor a likely name for one."""
    has_suffix = os.path.splitext(source)[1][1:].isalnum()
    return len(source.split()) > 1 and not has_suffix and not os.path.exists(source)


def to_corpus(source: CorpusSource, **options: Any) -> Corpus:
    """Convert `source` to a corpus.

    Args:
        source: A corpus, an iterable of token lists, or paths as defined by `is_paths`.
        **options: The options of `read_corpus`, which apply only to paths.
    """
    if isinstance(source, Counts):
        return require_corpus(source)
    if not isinstance(source, Iterable | os.PathLike):
        reject_parameter("corpus", source, "a path or an iterable of token lists")
    if isinstance(source, str) and _is_running_text(source):
        raise InputError(
            f"there is no file {source[:60]!r}: a string is read as a path. "
            "Pass text as lists of tokens, as in [['some', 'raw', 'text']]"
        )
    if is_paths(source):
        return read_corpus(source, **options)  # type: ignore[arg-type]
    return Corpus(source)  # type: ignore[arg-type]
