"""Tag files and write the result, one chunk at a time.

An unseen word's class depends on all of its contexts, so the input is read twice: once to count
it, and once to write it.
"""

import codecs
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.errors import InputError
from bmmm._util.validation import check_choice
from bmmm.io._tokens import Interner
from bmmm.io.byte_spans import ByteSpans, interleave_spans
from bmmm.io.corpus_counter import count_corpus
from bmmm.io.corpus_reader import CorpusBuilder, read_corpus
from bmmm.io.detection import ChunkReader, FormattedChunk
from bmmm.io.document_writer import DOCUMENT_FORMATS, encode_document
from bmmm.io.formats.base import NO_TAG, ChunkTokens, Format
from bmmm.io.formats.columns import ColumnsFormat, TokenRows
from bmmm.io.formats.conll import N_FIELDS, UPOS_COLUMN, ConllFormat
from bmmm.io.formats.conllu import STANDARD_COLUMNS, ConlluFormat
from bmmm.io.formats.conllu_writer import ConlluEncoder, ConlluTagger
from bmmm.io.input_files import PathLike, get_display_name, get_suffix
from bmmm.io.output_files import check_output_suffix, handle_termination_signals, open_text_output
from bmmm.io.output_records import cache_output_copy
from bmmm.io.sheet_columns import (
    CORRECTABLE_TEXT_COLUMNS,
    TAGGED_TEXT_COLUMNS,
    format_header,
    iter_correctable_rows,
)
from bmmm.io.spreadsheets import write_table
from bmmm.io.tag_status import GUESS, TOKEN_LABEL, WORD_ANSWER, Labeler
from bmmm.text.corpus import Corpus
from bmmm.text.counts import Counts, normalize_nfc
from bmmm.text.read_options import ReadOptions
from bmmm.text.upos import UPOS

OUTPUT_FORMATS = ("columns", "conllu", "csv", "xlsx", *DOCUMENT_FORMATS)
_FORMAT_BY_SUFFIX = frozendict(
    {".tsv": "columns", ".tab": "columns", ".conllu": "conllu", ".csv": "csv", ".xlsx": "xlsx"}
    | {".flextext": "flextext", ".eaf": "elan"}
)
# The suffixes that do not contradict an explicit format.
_ACCEPTED_SUFFIXES = frozendict(
    flextext=(".flextext", ".xml"),
    elan=(".eaf", ".xml"),
    toolbox=(".tbx", ".sfm", ".db"),
    columns=(".tsv", ".tab", ".conll", ".conllx", ".vrt"),
    conllu=(".conllu", ".conll", ".conllup", ".tsv"),
    csv=(".csv",),
    xlsx=(".xlsx",),
)
_END_OF_FILE = b"\0"  # A sentinel block. Valid input never contains this byte.

type _LabelLookup = Callable[[ByteSpans], tuple[Array, Array]]


class _LabeledChunk(NamedTuple):
    """A chunk, its tokens, and each token's class and value in `find_answered_tokens`."""

    source: FormattedChunk
    tokens: ChunkTokens
    labels: Array
    answer_kinds: Array


@dataclass(frozen=True)
class _SpooledPath:
    """The path of a temporary copy of a pipe. Its `str` names the pipe, for messages."""

    path: str
    display_name: str

    def __fspath__(self) -> str:
        return self.path

    def __str__(self) -> str:
        return self.display_name


def _copy_pipe_to_file(path: PathLike, stack: ExitStack) -> PathLike:
    """Return a path that can be read twice: `path`, or a copy that lasts as long as `stack`."""
    if path != "-" and (os.path.isfile(path) or os.path.isdir(path)):
        return path
    source = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))  # noqa: SIM115
    copy_path = os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "input")
    with open(copy_path, "wb") as file:
        shutil.copyfileobj(source, file)
    return _SpooledPath(copy_path, get_display_name(path))


def _build_label_lookup(labeler: Labeler, text: Counts) -> _LabelLookup:
    """Label `text`, and return a function from each chunk's words to labels and answer kinds."""
    if isinstance(text, Corpus):
        token_labels = labeler.label_tokens(text)
        token_kinds = labeler.find_answered_tokens(text)
        end = 0

        def take_token_labels(words: ByteSpans) -> tuple[Array, Array]:
            nonlocal end
            start = end
            end += len(words.starts)
            return token_labels[start:end], token_kinds[start:end]

        return take_token_labels

    # The file has each word as it was written, so spellings that are not NFC need labels too.
    word_ids = np.append(
        np.arange(len(text.words)), text.find_ids(map(normalize_nfc, text.spellings))
    )
    form_labels = labeler.label_words(text)[word_ids]
    form_kinds = np.where(labeler.get_pins(text) >= 0, WORD_ANSWER, GUESS).astype(np.int8)[word_ids]
    forms = Interner()
    forms.add_spans(*ByteSpans.from_strings([*text.words, *text.spellings]))

    def get_word_labels(words: ByteSpans) -> tuple[Array, Array]:
        form_ids = forms.add_spans(*words)
        if len(forms) > len(form_labels):
            raise InputError("the text changed while it was being tagged")
        return form_labels[form_ids], form_kinds[form_ids]

    return get_word_labels


def _iter_labeled_chunks(reader: ChunkReader, get_labels: _LabelLookup) -> Iterator[_LabeledChunk]:
    for source in reader:
        tokens = source.format.parse_chunk(source.chunk)  # The first pass has validated it.
        yield _LabeledChunk(source, tokens, *get_labels(tokens.words))


class _SentenceBuffer:
    """Accumulates chunks until one ends at a sentence boundary."""

    def __init__(self) -> None:
        self._builder = CorpusBuilder()
        self._arrays: list[tuple[Array, Array]] = []

    def add_chunk(self, chunk: _LabeledChunk) -> Iterator[tuple[Corpus, Array, Array]]:
        """Add `chunk`. At a sentence end, yield the buffered corpus, labels and answer kinds."""
        self._builder.add_chunk(chunk.source, chunk.tokens)
        self._arrays.append((chunk.labels, chunk.answer_kinds))
        if self._builder.is_at_sentence_end:
            labels, answer_kinds = map(np.concatenate, zip(*self._arrays, strict=True))
            yield self._builder.build_corpus(), labels, answer_kinds
            self._arrays.clear()


def _find_conllu_columns(input_format: Format, rows: ChunkTokens) -> Sequence[str]:
    """Return the columns of CoNLL-U, or of CoNLL-X with only universal tags, and otherwise ()."""
    if isinstance(input_format, ConlluFormat):
        return input_format.column_names
    if not isinstance(input_format, ConllFormat):
        return ()
    assert isinstance(rows, TokenRows)
    if len(rows) and (not input_format.is_tab_separated or (rows.widths != N_FIELDS).any()):
        return ()
    tags, _ = rows.get_column(UPOS_COLUMN).factorize()
    return STANDARD_COLUMNS if set(tags) <= {*UPOS, NO_TAG} else ()


def _encode_conllu(chunks: Iterable[_LabeledChunk], tagger: ConlluTagger) -> Iterator[bytes]:
    """Annotate CoNLL-U input in place, and convert any other input to CoNLL-U."""
    buffer = _SentenceBuffer()
    encoder = ConlluEncoder(tagger)
    output_columns: set[Sequence[str]] = set()
    for chunk in chunks:
        source, tokens, labels, answer_kinds = chunk
        column_names = _find_conllu_columns(source.format, tokens)
        output_columns.add(column_names or STANDARD_COLUMNS)
        if len(output_columns) > 1:
            raise InputError(
                f"{source.chunk.source_name} has other columns than the files before it: "
                "tag it separately"
            )
        if column_names:
            assert isinstance(tokens, TokenRows)
            yield tagger.annotate_rows(tokens, column_names, labels, answer_kinds)
        else:
            for labeled_corpus in buffer.add_chunk(chunk):
                yield encoder.encode_corpus(*labeled_corpus)
        if source.chunk.is_last:
            yield _END_OF_FILE


def _encode_columns(
    chunks: Iterable[_LabeledChunk], names: Sequence[str], preserved_format: str
) -> Iterator[bytes]:
    """Append a column to input in `preserved_format`, and convert the rest to `word<TAB>class`."""
    # The second half of these ends a sentence's last row.
    row_suffixes = ByteSpans.from_strings(
        [f"\t{name}{line_end}" for line_end in ("\n", "\n\n") for name in names]
    )
    class_columns: dict[str, int] = {}  # By file name.
    is_in_sentence = False
    for (chunk, input_format, _), tokens, labels, _ in chunks:
        if input_format.name == preserved_format:
            assert isinstance(input_format, ColumnsFormat)
            assert isinstance(tokens, TokenRows)
            file_name = chunk.source_name
            if len(tokens):
                column = input_format.select_class_column(tokens, names)
                if column > class_columns.setdefault(file_name, column):
                    raise InputError(f"{file_name} has longer rows after line {chunk.first_line}")
            yield input_format.annotate_rows(tokens, labels, names, class_columns.get(file_name, 0))
        else:
            breaks = np.append(tokens.breaks, len(tokens)) if chunk.is_last else tokens.breaks
            if is_in_sentence and len(breaks) and breaks[0] == 0:
                yield b"\n"  # The previous chunk's last token ended its sentence.
            suffix_indices = labels.copy()
            suffix_indices[breaks[breaks > 0] - 1] += len(names)
            yield interleave_spans(tokens.words, row_suffixes.take(suffix_indices))
            if len(breaks):
                is_in_sentence = breaks[-1] < len(tokens)
            elif len(tokens):
                is_in_sentence = True
        if chunk.is_last:
            yield _END_OF_FILE


def _iter_table_rows(
    chunks: Iterable[_LabeledChunk], names: Sequence[str]
) -> Iterator[tuple[str, str, str]]:
    """Yield (sentence id, word, class name) for each token."""
    buffer = _SentenceBuffer()
    for corpus, labels, _ in chain.from_iterable(map(buffer.add_chunk, chunks)):
        sentences = zip(corpus.sentence_ids, corpus, corpus.split_by_sentence(labels), strict=True)
        for sentence_id, words, sentence_labels in sentences:
            for word, label in zip(words, sentence_labels, strict=True):
                yield sentence_id, word, names[label]


def _write_sheet(
    output: PathLike, format: str, chunks: Iterable[_LabeledChunk], labeler: Labeler
) -> None:
    """Write a row for each token. For a teachable model, it also records what was exported."""
    if not labeler.is_teachable:
        write_table(output, TAGGED_TEXT_COLUMNS, _iter_table_rows(chunks, labeler.names), format)
        return
    corpora = chain.from_iterable(map(_SentenceBuffer().add_chunk, chunks))
    rows = chain.from_iterable(
        iter_correctable_rows(corpus, labels, answer_kinds == TOKEN_LABEL, labeler.names)
        for corpus, labels, answer_kinds in corpora
    )
    write_table(output, format_header(CORRECTABLE_TEXT_COLUMNS, labeler.export_id), rows, format)


def _write_blocks(path: PathLike, blocks: Iterable[bytes]) -> None:
    """Write `blocks`, ensuring a blank line wherever `_END_OF_FILE` separates two of them."""
    last_bytes = b"\n\n"  # Up to 4, the length of a blank line after a CRLF.
    starts_new_file = False
    with open_text_output(path) as file:
        for block in filter(None, blocks):
            if block == _END_OF_FILE:
                starts_new_file = True
                continue
            if starts_new_file:
                n_line_ends = last_bytes.replace(b"\r", b"")[-2:].count(b"\n")
                file.write(b"\n" * (2 - n_line_ends))
                block = block.removeprefix(codecs.BOM_UTF8)
                starts_new_file = False
            file.write(block)
            last_bytes = (last_bytes + block[-4:])[-4:]


def _infer_output_format(output: PathLike, input_files: list[tuple[type[Format], str]]) -> str:
    """Return the format that the suffix of `output` implies, or else that suits the input.

    Args:
        output: The output file. A suffix that names a format that cannot be written is rejected.
        input_files: The format and the suffix of each input file.
    """
    suffix = get_suffix(output)
    if suffix in _FORMAT_BY_SUFFIX:
        return _FORMAT_BY_SUFFIX[suffix]
    for format_class, input_suffix in input_files[:1]:
        has_input_suffix = suffix and suffix in (input_suffix, *format_class.suffixes)
        if len(input_files) == 1 and format_class.name in DOCUMENT_FORMATS and has_input_suffix:
            return format_class.name
    input_formats = {format_class.name for format_class, _ in input_files}
    accepted_suffixes = [*_FORMAT_BY_SUFFIX, ".conll", ".conllup"]
    if input_formats <= {"columns", "conll"}:  # These are copied, with one more column.
        accepted_suffixes += (input_suffix for _, input_suffix in input_files if input_suffix)
    check_output_suffix(output, list(dict.fromkeys(accepted_suffixes)))
    is_conll_output = suffix in (".conll", ".conllup") and input_formats != {"conll"}
    return "conllu" if "conllu" in input_formats or is_conll_output else "columns"


def _create_tagger(labeler: Labeler, overwrite: bool, placeholder_tree: bool) -> ConlluTagger:
    has_custom_tags = not set(labeler.names) <= set(UPOS)
    upos_mapping = getattr(labeler, "upos_mapping", {}) if has_custom_tags else {}
    return ConlluTagger(labeler.names, upos_mapping, overwrite, placeholder_tree)


def write_tagged_files(
    paths: list[PathLike],
    output: PathLike,
    labeler: Labeler,
    options: ReadOptions,
    output_format: str | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    placeholder_tree: bool = False,
) -> None:
    """Write the tokens of the input files, each with its class, to one output file.

    Args:
        paths: The input files or directories. "-" is standard input.
        output: The output file. "-" is standard output.
        labeler: The model.
        options: How to read the input.
        output_format: One of `OUTPUT_FORMATS`. By default the suffix of `output` determines it,
            or else the input's format.
        jobs: The number of threads for counting. The default is one per core.
        overwrite: Whether the class names replace the input's confirmed tags.
        placeholder_tree: Whether CoNLL-U sentences that have no tree get a flat one.
    """
    if output_format is not None:
        check_choice("output_format", output_format, OUTPUT_FORMATS)
        check_output_suffix(output, _ACCEPTED_SUFFIXES[output_format])
    with handle_termination_signals(), ExitStack() as stack:
        paths = [_copy_pipe_to_file(path, stack) for path in paths]
        reader = ChunkReader(paths, options)
        input_files = list(reader.detect_formats())
        input_formats = {format_class.name for format_class, _ in input_files}
        preserves_conll = input_formats == {"conll"} and output_format is None
        output_format = output_format or _infer_output_format(output, input_files)
        if placeholder_tree and output_format != "conllu":
            raise InputError(f"placeholder_tree applies to conllu output, not to {output_format}")
        if output_format in DOCUMENT_FORMATS:
            _write_blocks(output, [encode_document(reader, labeler, output_format, overwrite)])
            return

        if labeler.needs_tokens or reader.starts_with_interlinear_text():
            text: Counts = read_corpus(paths, **options.to_keywords())
        else:
            text = count_corpus(paths, jobs=jobs, **options.to_keywords())
        reader = ChunkReader(paths, replace(options, letters=text.read_options.letters))
        chunks = _iter_labeled_chunks(reader, _build_label_lookup(labeler, text))
        names = labeler.names
        match output_format:
            case "conllu":
                tagger = _create_tagger(labeler, overwrite, placeholder_tree)
                _write_blocks(output, _encode_conllu(chunks, tagger))
            case "columns":
                preserved_format = "conll" if preserves_conll else "columns"
                _write_blocks(output, _encode_columns(chunks, names, preserved_format))
            case table_format:
                _write_sheet(output, table_format, chunks, labeler)
    if labeler.is_teachable and output_format != "conllu":
        cache_output_copy(output, labeler.export_id)


def write_conllu(
    path: PathLike, corpus: Corpus, labeler: Labeler, placeholder_tree: bool = False
) -> None:
    """Tag a corpus that is in memory, and write it as CoNLL-U.

    Args:
        path: The output file.
        corpus: The sentences, with their ids, spacing and layers.
        labeler: The model.
        placeholder_tree: Whether each sentence gets a flat tree.
    """
    encoder = ConlluEncoder(_create_tagger(labeler, False, placeholder_tree))
    labels = labeler.label_tokens(corpus)
    _write_blocks(
        path, [encoder.encode_corpus(corpus, labels, labeler.find_answered_tokens(corpus))]
    )
