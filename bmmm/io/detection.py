"""Detect the format of each input file, read it in chunks, and log a summary."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bmmm._util.errors import InputError, warn_user
from bmmm._util.validation import check_choice
from bmmm.io.formats import FORMATS
from bmmm.io.formats.base import HEAD_BYTES, ChunkTokens, FileHead, Format
from bmmm.io.formats.column_heuristics import is_tag_column
from bmmm.io.formats.documents import DocumentFormat
from bmmm.io.formats.xml import XmlFormat
from bmmm.io.input_files import (
    Chunk,
    PathLike,
    collect_paths,
    create_decoder,
    decode_blocks,
    get_display_name,
    get_suffix,
    list_text_files,
    open_decompressed,
    read_blocks,
    resolve_encoding,
)
from bmmm.io.validation import (
    reject_merge_conflicts,
    reject_unsupported_format,
    validate_chunk,
    validate_head,
)
from bmmm.text.corpus import NO_TAG, Corpus
from bmmm.text.counts import Counts
from bmmm.text.orthography import detect_letters
from bmmm.text.read_options import SELECTOR_NAMES, TEXT_SELECTOR_NAMES, ReadOptions
from bmmm.text.translations import clear_repeated_lines

logger = logging.getLogger(__name__)

N_PREVIEW_WORDS = 8
_MAX_PREVIEW_WORD_LENGTH = 30
_MAX_LISTED_PATHS = 3
_MAX_LISTED_FORMATS = 4
_UNDECODED_HEAD_BYTES = 4 * (HEAD_BYTES + 2)  # UTF-32 is up to four times the size of UTF-8.
_LETTER_SAMPLE_BYTES = 1 << 21
_N_SAMPLE_WORDS = 200


class FormattedChunk(NamedTuple):
    """A chunk with everything that another thread or machine needs to parse it.

    Attributes:
        chunk: The data.
        format: The parser for the chunk's file.
        id_prefix: Distinguishes the file's sentence ids from other files'.
    """

    chunk: Chunk
    format: Format
    id_prefix: str

    def parse_tokens(self) -> ChunkTokens:
        """Parse the chunk, and validate it unless the user specified the format."""
        tokens = self.format.parse_chunk(self.chunk)
        if not self.format.read_options.format:
            validate_chunk(self.chunk, self.format, tokens)
        return tokens


def detect_format(head: FileHead) -> type[Format]:
    """Return the format that the options of `head` specify, or else the first that matches it."""
    if head.options.format is not None:
        return FORMATS[head.options.format]
    return next(candidate for candidate in FORMATS.values() if candidate.matches_head(head))


def _read_first_bytes(path: PathLike) -> Iterator[bytes]:
    with open_decompressed(path) as file:
        data = file.read(_UNDECODED_HEAD_BYTES)
    yield data


def _read_head(
    path: PathLike, blocks: Iterator[bytes], options: ReadOptions, is_translation: bool
) -> tuple[FileHead, Iterator[bytes]]:
    """Return the head of the file that has these undecoded `blocks`, and all of the blocks."""
    decoder = create_decoder(resolve_encoding(path, options.encoding), "ignore")
    first_blocks = []
    data = b""
    for block in blocks:
        first_blocks.append(block)
        data += block[: _UNDECODED_HEAD_BYTES - len(data)]
        if len(data) == _UNDECODED_HEAD_BYTES:
            break
    with suppress(UnicodeError):  # Decoding the blocks reports it, with its line.
        data = decoder.decode(data).encode()
    if is_translation:  # A run of placeholders would look like a column of tokens.
        data = clear_repeated_lines(data)
    head = FileHead(data, get_display_name(path), get_suffix(path), options)
    return head, chain(first_blocks, blocks)


def _open_format(head: FileHead, blocks: Iterator[bytes]) -> tuple[Format, Iterator[Chunk]]:
    """Return the parser for the file that has this `head` and these `blocks`, and its input."""
    if head.options.format is None:
        reject_unsupported_format(head)
    format_class = detect_format(head)
    if format_class.reads_bytes:
        chunks = iter([Chunk(b"".join(blocks), head.name, 1, is_last=True)])
    else:
        chunks = decode_blocks(
            blocks, head.name, resolve_encoding(head.name, head.options.encoding)
        )
        chunks = chain([next(chunks)], chunks)  # A decoding error takes precedence over the others.
    if head.options.format != "text":
        first_chunk = reject_merge_conflicts(next(chunks))
        chunks = chain([first_chunk], map(reject_merge_conflicts, chunks))
    if head.options.format is None:
        validate_head(head, format_class)
    return format_class(head), chunks


def _list_inherited_options(options: ReadOptions) -> list[ReadOptions]:
    """Return `options` with all the selectors of `options.defaults`, then with only its text's."""
    candidates = []
    for names in (SELECTOR_NAMES, TEXT_SELECTOR_NAMES) if options.defaults else ():
        assert options.defaults is not None
        selectors = options.defaults.get_selectors(names) | options.get_selectors()
        candidate = replace(options, **selectors)
        if candidate != options and candidate not in candidates:
            candidates.append(candidate)
    return candidates


def _has_selected_parts(first_chunk: FormattedChunk) -> bool:
    """Return whether a file has the format and the parts that its inherited options select.

    Raises:
        InputError: The file lacks a selected part, or that part is not running text.
    """
    format = first_chunk.format
    options = format.read_options
    assert options.defaults is not None
    if options.defaults.format not in (None, format.name):
        return False
    if not set(options.get_selectors()) <= set(format.supported_options):
        return False
    words = first_chunk.parse_tokens().words
    sample = words.take(np.arange(min(len(words.starts), _N_SAMPLE_WORDS))).to_strings()
    # A column number exists in most files, but may hold something else.
    return bool(sample) and not (options.word_column and is_tag_column(sample))


def _is_unsupported_xml(head: FileHead) -> bool:
    if head.suffix != ".xml" or not head.text.startswith("<"):
        return False
    return not any(
        issubclass(candidate, XmlFormat) and candidate.matches_head(head)
        for candidate in FORMATS.values()
    )


def _build_id_prefixes(files: list[PathLike]) -> list[str]:
    """Return a distinct sentence id prefix for each of `files`. A single file needs none."""
    if len(files) == 1:
        return [""]
    stems = ["stdin" if path == "-" else Path(str(path)).name.split(".")[0] for path in files]
    if len(set(stems)) == len(stems):
        return [f"{stem}-" for stem in stems]
    return [f"{stem}{file_number}-" for file_number, stem in enumerate(stems, 1)]


class ChunkReader:
    """A single-pass iterable over the chunks of files and directories.

    Attributes:
        paths: The files and directories to read.
        options: How to read them.
        is_translation: Whether they are a translation, which may have placeholder lines.
        files: `paths`, with each directory expanded to its text files.
        formats: The format of each file that has been opened so far.
        letters: The punctuation that counts as letters, or None until it is detected.
    """

    def __init__(
        self, paths: Sequence[PathLike], options: ReadOptions, is_translation: bool = False
    ) -> None:
        if options.format is not None:
            check_choice("format", options.format, FORMATS)
        for path in paths:
            if path != "-":
                os.stat(path)  # Report a missing file before reading the others.
        self.paths = paths
        self.options = options
        self.is_translation = is_translation
        self.files = [file for path in paths for file in list_text_files(path)]
        self.formats: list[Format] = []
        self.letters = options.letters

    @property
    def source_name(self) -> str:
        """The name of the input, for messages."""
        names = [get_display_name(path) for path in self.paths] or ["the corpus"]
        if len(names) <= _MAX_LISTED_PATHS:
            return ", ".join(names)
        return f"{names[0]} and {len(names) - 1} more"

    def __iter__(self) -> Iterator[FormattedChunk]:
        """Yield the chunks in order. The start of the raw text, across files, sets `letters`."""
        formatted_chunks = self._iter_formatted_chunks()
        for next_chunk in formatted_chunks:
            buffered_chunks = [next_chunk]
            if next_chunk.format.is_raw and self.letters is None:
                n_bytes = len(next_chunk.chunk.data)
                while n_bytes < _LETTER_SAMPLE_BYTES and (ahead := next(formatted_chunks, None)):
                    buffered_chunks.append(ahead)
                    n_bytes += len(ahead.chunk.data)
                self.letters = self._detect_letters(buffered_chunks)
            for formatted_chunk in buffered_chunks:
                formatted_chunk.format.letters = self.letters or ""
                yield formatted_chunk

    def detect_formats(self) -> Iterator[tuple[type[Format], str]]:
        """Yield the format and the suffix of each file to be read, none of which may be a pipe."""
        for _, head, _ in self.iter_heads(_read_first_bytes):
            yield detect_format(head), head.suffix

    def starts_with_interlinear_text(self) -> bool:
        """Return whether the first file is a document with layers. It is never read as a stream."""
        if not all(map(os.path.isfile, self.files)):
            return False
        with suppress(InputError):  # Reading the file reports it.
            for format_class, _ in islice(self.detect_formats(), 1):
                is_document = issubclass(format_class, DocumentFormat)
                return is_document and "gloss_tier" in format_class.supported_options
        return False

    def iter_heads(
        self, read_file: Callable[[PathLike], Iterator[bytes]] = read_blocks
    ) -> Iterator[tuple[int, FileHead, Iterator[bytes]]]:
        """Yield each file's index in `files`, its head, and the blocks that `read_file` yields."""
        explicit_paths = set(self.paths)
        for file_index, path in enumerate(self.files):
            head, blocks = _read_head(path, read_file(path), self.options, self.is_translation)
            # A project directory may have an application's settings files.
            if path in explicit_paths or not _is_unsupported_xml(head):
                yield file_index, head, blocks

    def _prepare_file(
        self, head: FileHead, blocks: Iterator[bytes]
    ) -> tuple[Format, Iterator[Chunk]]:
        format, chunks = _open_format(head, blocks)
        format.is_translation = self.is_translation
        return format, format.prepare_chunks(chunks)

    def _prepare_file_with_defaults(
        self, path: PathLike, head: FileHead, blocks: Iterator[bytes]
    ) -> tuple[Format, Iterator[Chunk]]:
        """Prepare a file with the inherited columns and tiers that it has, or else with none."""
        candidates = _list_inherited_options(self.options)
        # A pipe can be read only once.
        pipe_blocks = list(blocks) if candidates and not os.path.isfile(path) else None
        for options in candidates:
            candidate_head = copy(head)
            candidate_head.options = options
            candidate_blocks = read_blocks(path) if pipe_blocks is None else iter(pipe_blocks)
            with suppress(InputError):  # An error with another cause recurs below.
                format, chunks = self._prepare_file(candidate_head, candidate_blocks)
                first_chunk = next(chunks)
                if _has_selected_parts(FormattedChunk(first_chunk, format, "")):
                    return format, chain([first_chunk], chunks)
        return self._prepare_file(head, blocks if pipe_blocks is None else iter(pipe_blocks))

    def _iter_formatted_chunks(self) -> Iterator[FormattedChunk]:
        id_prefixes = _build_id_prefixes(self.files)
        for file_index, head, blocks in self.iter_heads():
            format, chunks = self._prepare_file_with_defaults(self.files[file_index], head, blocks)
            self.formats.append(format)
            if file_index == len(self.files) - 1:
                self._reject_unused_options()
            for chunk in chunks:
                yield FormattedChunk(chunk, format, id_prefixes[file_index])

    def _reject_unused_options(self) -> None:
        supported_options = {name for format in self.formats for name in format.supported_options}
        for name in SELECTOR_NAMES:
            if getattr(self.options, name) is not None and name not in supported_options:
                raise InputError(
                    f"{self.formats[0].file_name} is read as {self.formats[0].name}, "
                    f"to which --{name.replace('_', '-')} does not apply"
                )

    def _detect_letters(self, formatted_chunks: list[FormattedChunk]) -> str:
        sample = b"\n".join(chunk.data for chunk, format, _ in formatted_chunks if format.is_raw)
        letters = detect_letters(sample[:_LETTER_SAMPLE_BYTES].decode(errors="ignore"))
        if letters:
            warn_user(
                f"{self.source_name} uses {' and '.join(letters)} as letters, so its words keep "
                "them; override this with --letters (letters= in Python)"
            )
        return letters

    def finalize_text(self, text: Counts, n_sentences: int, first_words: Sequence[str]) -> None:
        """Record the sources and the resolved options on `text`, and log a summary.

        Args:
            text: The result of reading every chunk. It must not be empty.
            n_sentences: Its number of sentences.
            first_words: Its first tokens.
        """
        if not text.words:
            raise InputError(f"{self.source_name} is empty: it has no words")
        format_names = {format.name for format in self.formats}
        text.sources = collect_paths(self.files)
        for format in self.formats:
            text.writing_systems = text.writing_systems.fill_missing(format.writing_systems)
        text.read_options = replace(
            self.options,
            **self.formats[0].read_options.get_selectors(),  # These include the inherited ones.
            defaults=None,
            format=format_names.pop() if len(format_names) == 1 else None,
            tokenize=any(format.is_raw for format in self.formats),
            letters=self.letters,
        )
        descriptions = [
            description if n_files == 1 else f"{n_files} files of {description}"
            for description, n_files in Counter(map(str, self.formats)).items()
        ]
        description = " and ".join(descriptions[:_MAX_LISTED_FORMATS])
        text.format_description = description
        logger.info(format_summary(self.source_name, description, text, n_sentences, first_words))


def _format_coverage(count: int, total: int) -> str:
    """Return a percentage that is 0% or 100% only if that is exact."""
    percent = round(100 * count / total)
    return f"{min(max(percent, 1), 99) if 0 < count < total else percent}%"


def _describe_layers(corpus: Corpus) -> Iterator[str]:
    """Yield the name and the coverage of each layer of `corpus`."""
    n_tokens = len(corpus.ids)
    if (tags := corpus.confirmed_tags) is not None:
        n_untagged = tags.frequencies[tags.word_ids[NO_TAG]] if NO_TAG in tags.word_ids else 0
        yield f"tags on {_format_coverage(n_tokens - int(n_untagged), n_tokens)} of tokens"
    if corpus.is_guess is not None:
        yield f"guessed tags on {_format_coverage(int(corpus.is_guess.sum()), n_tokens)} of tokens"
    if corpus.glosses is not None:
        n_glossed = sum(len(glosses) - glosses.count("") for glosses in corpus.glosses)
        yield f"glosses on {_format_coverage(n_glossed, n_tokens)} of tokens"
    for language, translation in corpus.translations.items():
        n_translated = int(np.count_nonzero(np.diff(translation.offsets)))
        name = f"translation {language}".strip()
        yield f"{name} on {_format_coverage(n_translated, len(corpus))} of sentences"


def format_summary(
    source_name: str,
    format_description: str,
    text: Counts,
    n_sentences: int,
    first_words: Sequence[str],
) -> str:
    """Return the log line for a text that has been read.

    Args:
        source_name: The name of the input.
        format_description: The format that it was read as.
        text: The text.
        n_sentences: Its number of sentences.
        first_words: Its first tokens.
    """
    preview = " ".join(word[:_MAX_PREVIEW_WORD_LENGTH] for word in first_words[:N_PREVIEW_WORDS])
    layers = ", ".join(_describe_layers(text)) if isinstance(text, Corpus) else ""
    return (
        f"read {source_name} as {format_description}: {n_sentences:,} sentences, "
        f"{text.n_tokens:,} tokens, {len(text.words):,} types{layers and f'; {layers}'}: "
        f"{''.join(filter(str.isprintable, preview))}"
    )
