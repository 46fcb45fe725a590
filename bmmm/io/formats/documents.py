"""The base of formats with ids or markup, whose sentences are extracted and parsed as raw text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple, override

import numpy as np

from bmmm._util.arrays import compute_offsets
from bmmm._util.errors import InputError
from bmmm.io import input_files
from bmmm.io.byte_spans import ByteSpans
from bmmm.io.formats.base import N_SAMPLE_LINES, ChunkLayers, ChunkTokens, FileHead
from bmmm.io.formats.text import TextFormat
from bmmm.io.input_files import Chunk, iter_lines
from bmmm.io.tag_status import TagStatus as TagStatus
from bmmm.text.tokenizer import is_tokenized, tokenize
lazy from bmmm.text.sentence_splitter import split_sentences

_WHITE_SPACE = b" \t\r\n"
_IS_VISIBLE = bytes(byte not in _WHITE_SPACE for byte in range(256))


class DocumentSentence(NamedTuple):
    """A sentence that was extracted from a document.

    Attributes:
        id: The sentence's id, or "" if it has none.
        text: The sentence as written.
        words: Its tokens, if the file specifies them. Each is a substring of `text`, in order.
        is_continued: Whether the next sentence belongs to the same line or paragraph.
        tags: The tag of each of `words`, with "" for none.
        is_guess: For each of `words`, whether its tag is a program's unconfirmed guess.
        is_exported: For each of `words`, whether bmmm wrote its tag and nobody has changed it.
        glosses: The gloss of each of `words`, with "" for none.
        references: The id in the file of each of `words`, with "" for none.
        translations: The sentence's untokenized translations, by language.
    """

    id: str
    text: str
    words: Sequence[str] | None = None
    is_continued: bool = False
    tags: Sequence[str] | None = None
    is_guess: Sequence[bool] | None = None
    is_exported: Sequence[bool] | None = None
    glosses: Sequence[str] | None = None
    references: Sequence[str] | None = None
    translations: Mapping[str, str] = frozendict()


class TaggedToken(NamedTuple):
    """A token to be written, with its tag.

    Attributes:
        word: The token as written.
        tag: Its tag, or "" if none is to be written, as for punctuation in a tag set without it.
        status: "source" for the file's own tag, which is left alone, "answer" for the user's
            answer, or "guess" for the model's prediction, which is marked as one.
    """

    word: str
    tag: str
    status: TagStatus


def _join_lines(text: str) -> str:
    return text.replace("\n", " ").replace("\r", " ")


def split_paragraph(paragraph_id: str, text: str) -> Iterator[DocumentSentence]:
    """Yield the sentences of `text`. If there are several, their ids are `paragraph_id`.1, .2..."""
    sentences = split_sentences(_join_lines(text)) or [""]
    for number, sentence in enumerate(sentences, 1):
        sentence_id = f"{paragraph_id}.{number}" if len(sentences) > 1 else paragraph_id
        yield DocumentSentence(sentence_id, sentence, is_continued=number < len(sentences))


@dataclass(frozen=True)
class SentenceChunk(Chunk):
    """A chunk whose `data` has one line for each of `sentences`."""

    sentences: list[DocumentSentence]

    @override
    def create_error(self, line_index: int, message: str) -> InputError:
        location = self.sentences[line_index].id or self.first_line + line_index
        return InputError(f"{self.source_name}, at {location}: {message}")


class DocumentFormat(TextFormat):
    """A format whose subclasses implement `extract_sentences`.

    If `reads_bytes` is set, they implement `extract_document_sentences` instead.

    Attributes:
        may_be_tokenized: Whether programs write this format, so that its text may be tokenized
            already.
    """

    may_be_tokenized: ClassVar[bool] = False

    def __init__(self, head: FileHead) -> None:
        super().__init__(head)
        self.is_raw = True

    def extract_sentences(self, lines: Iterator[str]) -> Iterable[DocumentSentence]:
        """Return the sentences of the file that has these `lines`, in order."""
        raise NotImplementedError

    def extract_document_sentences(self, data: bytes) -> Iterable[DocumentSentence]:
        """Return the sentences of the file whose undecoded content is `data`, in order."""
        raise NotImplementedError

    def annotate_document(self, data: bytes, sentences: Sequence[Sequence[TaggedToken]]) -> bytes:
        """Return a copy of the file with tags added. Only some formats implement this.

        Args:
            data: The file's content, decompressed but not decoded.
            sentences: The tokens of each sentence that this instance extracted, even an empty one.
        """
        raise NotImplementedError

    def create_error(self, line_number: int, message: str) -> InputError:
        """Return an error whose `message` is prefixed with the file name and `line_number`."""
        return InputError(f"{self.file_name}, line {line_number}: {message}")

    @override
    def prepare_chunks(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        batch: list[DocumentSentence] = []
        n_characters = 0
        first_line = 1
        if self.reads_bytes:
            sentences = self.extract_document_sentences(next(chunks).data)
        else:
            sentences = self.extract_sentences(iter_lines(chunks))
        for sentence in sentences:
            if n_characters > input_files.CHUNK_BYTES:
                yield self._build_chunk(batch, first_line, is_last=False)
                first_line += len(batch)
                batch = []
                n_characters = 0
            batch.append(sentence)
            n_characters += len(sentence.text) + 1
        yield self._build_chunk(batch, first_line, is_last=True)

    def _build_chunk(self, batch: list[DocumentSentence], first_line: int, is_last: bool) -> Chunk:
        """Encode `batch` as lines. The first batch also determines `is_raw`."""
        lines = [_join_lines(sentence.text) for sentence in batch]
        if first_line == 1 and self.may_be_tokenized and self.read_options.tokenize is not True:
            self.is_raw = not is_tokenized(lines[:N_SAMPLE_LINES])
        try:
            data = "\n".join([*lines, ""]).encode()
        except UnicodeEncodeError as error:
            raise InputError(f"{self.file_name} has an unpaired surrogate: {error}") from None
        return SentenceChunk(data, self.file_name, first_line, is_last, batch)

    @override
    def parse_chunk(self, chunk: Chunk) -> ChunkTokens:
        assert isinstance(chunk, SentenceChunk)
        if any(sentence.words for sentence in chunk.sentences):
            return _locate_words(chunk, self.letters)
        continued_breaks = np.flatnonzero([sentence.is_continued for sentence in chunk.sentences])
        return replace(super().parse_chunk(chunk), continued_breaks=continued_breaks)

    @override
    def extract_sentence_ids(self, chunk: Chunk, tokens: ChunkTokens) -> dict[int, str]:
        assert isinstance(chunk, SentenceChunk)
        offsets = [0, *tokens.breaks.tolist()]
        return {
            start: sentence.id
            for sentence, start, end in zip(chunk.sentences, offsets, offsets[1:], strict=False)
            if sentence.id and start < end
        }

    @override
    def extract_layers(self, chunk: Chunk, tokens: ChunkTokens) -> ChunkLayers:
        assert isinstance(chunk, SentenceChunk)
        sentences = chunk.sentences
        offsets = [0, *tokens.breaks.tolist()]
        tags = _concatenate_layer(sentences, offsets, "tags", "")
        is_guess = _concatenate_layer(sentences, offsets, "is_guess", False)
        is_exported = _concatenate_layer(sentences, offsets, "is_exported", False)
        return ChunkLayers(
            tags=None if tags is None else ByteSpans.from_strings(tags),
            is_guess=None if is_guess is None else np.array(is_guess, bool),
            is_exported=None if is_exported is None else np.array(is_exported, bool),
            glosses=_concatenate_layer(sentences, offsets, "glosses", ""),
            references=_concatenate_layer(sentences, offsets, "references", ""),
            translations={
                start: sentence.translations
                for sentence, start, end in zip(sentences, offsets, offsets[1:], strict=False)
                if sentence.translations and start < end
            },
        )


def _concatenate_layer(
    sentences: list[DocumentSentence], offsets: list[int], name: str, default: object
) -> list[Any] | None:
    """Return each token's value of the field `name` of `sentences`, or None if none has it.

    Args:
        sentences: The sentences of a chunk.
        offsets: The index of each sentence's first token, then the number of tokens.
        name: A field of `DocumentSentence` that is parallel to `words`.
        default: The value for the tokens of a sentence in which the field is None.
    """
    if not any(map(attrgetter(name), sentences)):
        return None
    layer = [default] * offsets[-1]
    for sentence, start, end in zip(sentences, offsets, offsets[1:], strict=False):
        if values := getattr(sentence, name):
            if len(values) != end - start:  # A blank word is not a token.
                pairs = zip(sentence.words or (), values, strict=True)
                values = [value for word, value in pairs if word.strip(" \t\r\n")]
            layer[start:end] = values
    return layer


def _locate_words(chunk: SentenceChunk, letters: str) -> ChunkTokens:
    """Find the spans of each sentence's `words`. A sentence that has none is tokenized."""
    sentences = [sentence.words or tokenize(sentence.text, letters) for sentence in chunk.sentences]
    word_data = "\0".join([*chain.from_iterable(sentences), ""]).encode()
    word_data = word_data.translate(None, _WHITE_SPACE)
    if word_data.replace(b"\0", b"") != chunk.data.translate(None, _WHITE_SPACE):
        return _search_words(chunk, sentences)
    # The words cover the text, so their lengths without white space determine their spans.
    separators = np.flatnonzero(np.frombuffer(word_data, np.uint8) == 0)
    offsets = np.append(0, separators - np.arange(len(separators)))
    is_token = np.diff(offsets) > 0
    positions = np.flatnonzero(np.frombuffer(chunk.data.translate(_IS_VISIBLE), bool))
    starts = positions[offsets[:-1][is_token]]
    ends = positions[offsets[1:][is_token] - 1] + 1
    breaks = compute_offsets(is_token)[np.cumsum(list(map(len, sentences)))]
    return ChunkTokens(ByteSpans(chunk.data, starts, ends), breaks)


def _search_words(chunk: SentenceChunk, sentences: list[Sequence[str]]) -> ChunkTokens:
    """Find the words of `sentences` one by one in `chunk`, which may have other text too."""
    starts = []
    ends = []
    breaks = []
    offset = 0
    for sentence in sentences:
        for word in sentence:
            encoded_word = _join_lines(word).strip(" \t").encode()
            if encoded_word:
                start = chunk.data.index(encoded_word, offset)
                offset = start + len(encoded_word)
                starts.append(start)
                ends.append(offset)
        breaks.append(len(starts))
        offset = chunk.data.index(b"\n", offset) + 1
    words = ByteSpans(chunk.data, np.array(starts, np.int64), np.array(ends, np.int64))
    return ChunkTokens(words, np.array(breaks, np.int64))
