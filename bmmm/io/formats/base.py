"""The interface of an input format: detect it from a file's head, then parse chunks to tokens."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.errors import InputError
from bmmm.io.byte_spans import ByteSpans
from bmmm.io.input_files import Chunk, resolve_encoding
from bmmm.text.corpus import NO_TAG as NO_TAG
from bmmm.text.corpus import MultiwordToken
from bmmm.text.read_options import ReadOptions
from bmmm.text.writing_systems import WritingSystems

HEAD_BYTES = 1 << 16
MAX_HEAD_LINES = 2_000
N_SAMPLE_LINES = 200  # The lines that a format inspects for ids or for tokenization.
FORMAT_TEXT_HINT = "pass --format text (format='text' in Python) to read it unchanged"


class SelectionError(InputError):
    """A file lacks the selected tier or column. `choices` are those that it has."""

    def __init__(self, message: str, choices: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.choices = choices


def split_tokens(line: str) -> list[str]:
    """Split `line` at ASCII white space, as `_tokens.split_fields` does."""
    return re.findall("[^ \t\v\f]+", line)


class FileHead:
    """The first lines of a file, from which its format is detected.

    Args:
        data: The start of the file, as UTF-8. At most `HEAD_BYTES` are used.
        name: The file's name, for messages.
        suffix: The file's lowercase extension, without any compression suffix.
        options: The options with which the file is read.

    Attributes:
        all_lines: The lines, stripped of spaces, trailing tabs and byte-order marks.
        lines: `all_lines` without the empty ones.
        text: `all_lines` joined by newlines, without leading or trailing empty lines.
        has_blank_lines: Whether a blank line separates two non-blank lines.
    """

    def __init__(self, data: bytes, name: str, suffix: str, options: ReadOptions) -> None:
        self.name = name
        self.suffix = suffix
        self.options = options
        encoded_lines = data[:HEAD_BYTES].splitlines()[:MAX_HEAD_LINES]
        if len(data) > HEAD_BYTES and len(encoded_lines[-1]) < HEAD_BYTES // 2:
            encoded_lines.pop()  # The last line may be truncated.
        lines = b"\n".join(encoded_lines).decode("utf-8", "ignore").split("\n")
        self.all_lines = [line.removeprefix("\ufeff").rstrip(" \t").lstrip(" ") for line in lines]
        self.lines = [line for line in self.all_lines if line]
        self.text = "\n".join(self.all_lines).strip("\n")
        self.has_blank_lines = "\n\n" in self.text

    @cached_property
    def rows(self) -> list[list[str]]:
        """The tab-separated fields of each line that contains a tab."""
        return [line.split("\t") for line in self.lines if "\t" in line]


@dataclass(frozen=True)
class ChunkTokens:
    """The tokens of one chunk.

    Attributes:
        words: The byte span of each token.
        breaks: For each line end or sentence end, the number of tokens that precede it.
        tags: The byte span of each token's tag, if the file has tags.
        untokenized: For raw text, the space-separated strings from which `words` were split.
        merged_breaks: The indices in `breaks` of lines whose verse is merged into the previous one.
        continued_breaks: The indices in `breaks` of sentences that do not end their line.
    """

    words: ByteSpans
    breaks: Array
    tags: ByteSpans | None = None
    untokenized: ChunkTokens | None = None
    merged_breaks: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    continued_breaks: Array = field(default_factory=lambda: np.zeros(0, np.int64))

    def __len__(self) -> int:
        return len(self.words.starts)

    @property
    def tokens_per_line(self) -> float:
        """The mean number of tokens in a non-empty line."""
        n_lines = int(np.count_nonzero(np.diff(self.breaks, prepend=0)))
        return len(self) / max(n_lines, 1)


@dataclass(frozen=True)
class ChunkLayers:
    """The annotations of one chunk. An array or sequence has an element for each token.

    Attributes:
        tags: The tags, which take precedence over `ChunkTokens.tags`. An empty string is no tag.
        is_guess: As in `Corpus`.
        is_exported: As in `Corpus`.
        glosses: The glosses, with "" for none.
        references: Each token's id in the file, with "" for none.
        translations: A sentence's raw translations by language, keyed by its first token's index.
        multiword_tokens: As in `Corpus`.
        tag_indices: Each token's index in `tags`, if that does not have a span for each token.
    """

    tags: ByteSpans | None = None
    is_guess: Array | None = None
    is_exported: Array | None = None
    glosses: Sequence[str] | None = None
    references: Sequence[str] | None = None
    translations: Mapping[int, Mapping[str, str]] = frozendict()
    multiword_tokens: Mapping[int, MultiwordToken] = frozendict()
    tag_indices: Array | None = None


class Format:
    """A parser for one file, configured from the file's `head`.

    Attributes:
        name: The format's value for the `format` option.
        supported_options: The column and tier options that apply to the format.
        suffixes: The extensions of an output file in this format.
        reads_bytes: Whether the format decodes the file itself. If so, `prepare_chunks` gets the
            whole file as one chunk, decompressed but not decoded.
        encoding: The file's encoding, according to the read options.
        is_translation: Whether the file is read as a translation, which may have placeholders.
        is_raw: Whether the text must be tokenized.
        letters: The punctuation characters that the tokenizer treats as letters.
        writing_systems: The language tags that the file declares, once it has been parsed.
    """

    name: ClassVar[str]
    supported_options: ClassVar[tuple[str, ...]] = ()
    suffixes: ClassVar[tuple[str, ...]] = ()
    reads_bytes: ClassVar[bool] = False
    is_translation = False
    is_raw = False
    letters = ""
    writing_systems = WritingSystems()

    def __init__(self, head: FileHead) -> None:
        self.file_name = head.name
        self.suffix = head.suffix
        self.read_options = head.options
        self.encoding = resolve_encoding(head.name, head.options.encoding)

    def __str__(self) -> str:
        return self.name

    @classmethod
    def matches_head(cls, head: FileHead) -> bool:
        """Return whether the file that starts with `head` is in this format."""
        raise NotImplementedError

    def check_selection(self, description: str, value: str, choices: Sequence[str]) -> None:
        """Raise an `InputError` unless the file has the tier or column that the user selected.

        Args:
            description: What is selected, such as "tier".
            value: The user's selection.
            choices: The values that the file has.
        """
        if value not in choices:
            hint = f"choose from {', '.join(choices)}" if choices else "give its number"
            raise SelectionError(
                f"{self.file_name} has no {description} {value!r}: {hint}", choices
            )

    def prepare_chunks(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        """Convert the file's `chunks` to those that `parse_chunk` takes, in order on one thread."""
        return chunks

    def parse_chunk(self, chunk: Chunk) -> ChunkTokens:
        """Return the tokens of `chunk`. This may run on any thread or cluster worker."""
        raise NotImplementedError

    def extract_sentence_ids(self, chunk: Chunk, tokens: ChunkTokens) -> dict[int, str]:
        """Return the sentence ids in `chunk`, keyed by the index in `tokens` of the first token."""
        return {}

    def extract_layers(self, chunk: Chunk, tokens: ChunkTokens) -> ChunkLayers:
        """Return the annotations of the `tokens` of `chunk`."""
        return ChunkLayers()

    def compute_no_space(self, tokens: ChunkTokens) -> Array | None:
        """Return whether no space follows each of `tokens`, or None if the format does not say."""
        return None
