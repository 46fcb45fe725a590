"""Read plain or compressed files, in any encoding, as chunks of UTF-8."""

import codecs
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from xopen import xopen

from bmmm._util.errors import MAX_TOKEN_LENGTH, InputError
from bmmm._util.validation import reject_parameter

type PathLike = str | os.PathLike[str]

CHUNK_BYTES = 1 << 23
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
# The files to read from a directory, which may also hold recordings, images and settings.
TEXT_SUFFIXES = (
    *("", ".txt", ".text", ".tok", ".tsv", ".tab", ".csv", ".jsonl", ".ndjson", ".vrt", ".xml"),
    *(".conll", ".conllx", ".conllu", ".usfm", ".sfm", ".ptx", ".usx", ".usj", ".tbx", ".tbt"),
    *(".eaf", ".flextext", ".conllup"),
)
# The offset and magic bytes of each binary format, and its description for the error message.
_BINARY_SIGNATURES = (
    (0, b"PK\x03\x04", "a zip archive, or an office file: unpack it, or save it as text"),
    (257, b"ustar\x00", "a tar archive: unpack it, and pass the directory"),
    (257, b"ustar  \x00", "a tar archive: unpack it, and pass the directory"),
    (0, b"\xd0\xcf\x11\xe0\xa1", "a legacy office file: save it as text, CSV or xlsx"),
    (0, b"%PDF-", "a PDF: save it as text"),
    (0, b"{\\rtf", "an RTF document: save it as text"),
    (0, b"\x89PNG", "an image, not a text"),
    (0, b"\xff\xd8\xff", "an image, not a text"),
    (8, b"WAVEfmt ", "a recording, not a text"),
    (0, b"ID3\x03\x00", "a recording, not a text"),
    (0, b"ID3\x04\x00", "a recording, not a text"),
)
_SIGNATURE_BYTES = 300
_BLANK_LINE_SEARCH_BYTES = 9_999
_MAX_BYTES_PER_CHARACTER = 4
_BYTE_ORDER_MARK = "\ufeff"


@dataclass(frozen=True)
class Chunk:
    """A part of a file. It ends at a line end, unless the line is longer than a chunk.

    Attributes:
        data: The text, as UTF-8.
        source_name: The file's name, for messages.
        first_line: The 1-based line number at which `data` starts.
        is_last: Whether `data` reaches the end of the file.
    """

    data: bytes
    source_name: str
    first_line: int
    is_last: bool

    def create_error(self, line_index: int, message: str) -> InputError:
        """Return an error with `message` and the location of the chunk's line `line_index`."""
        return InputError(f"{self.source_name}, line {self.first_line + line_index}: {message}")


def get_display_name(path: PathLike) -> str:
    """Return the name of `path` for messages. "-" is standard input."""
    return "standard input" if path == "-" else str(path)


def get_suffix(path: PathLike) -> str:
    """Return the lowercase suffix of `path` without compression: ".conllu" for "a.CONLLU.gz"."""
    lowercase_path = Path(str(path).lower())
    if lowercase_path.suffix in COMPRESSION_SUFFIXES:
        return lowercase_path.with_suffix("").suffix
    return lowercase_path.suffix


def list_text_files(path: PathLike) -> list[PathLike]:
    """Return the sorted text files under `path` if it is a directory, and otherwise `[path]`."""
    if path == "-" or not os.path.isdir(path):
        return [path]
    return [
        file
        for file in sorted(Path(path).rglob("*"))
        if get_suffix(file) in TEXT_SUFFIXES
        and file.is_file()
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
        and not file.name.lower().startswith(("readme", "license", "licence", "copying"))
    ]


def collect_paths(*values: object) -> tuple[str, ...]:
    """Return the absolute form of each path in `values`, or in a list or tuple among them.

    Callers record these as inputs, which no output may overwrite.
    """
    return tuple(
        os.path.abspath(item)
        for value in values
        for item in (value if isinstance(value, list | tuple) else [value])
        if isinstance(item, str | os.PathLike) and item != "-"
    )


def resolve_encoding(path: PathLike, encodings: str) -> str:
    """Return the encoding of `path` in a list of `encodings` such as "latin-1,pins.csv=cp1252"."""
    encoding_by_name = {}
    for entry in encodings.split(","):
        file_name, _, encoding = entry.strip().rpartition("=")
        encoding_by_name[file_name] = encoding
    return (
        encoding_by_name.get(str(path))
        or encoding_by_name.get(Path(str(path)).name)
        or encoding_by_name.get("", "utf-8")
    )


@contextmanager
def open_decompressed(path: PathLike) -> Iterator[io.BufferedReader]:
    """Open a plain or compressed file for binary reading. A `path` of "-" is standard input."""
    source_name = get_display_name(path)
    is_stdin = path == "-"
    with open(sys.stdin.fileno() if is_stdin else path, "rb", closefd=not is_stdin) as raw_file:
        try:
            decompressed: Any = xopen(raw_file, "rb", threads=0)
            with io.BufferedReader(decompressed) as file:
                for offset, signature, description in _BINARY_SIGNATURES:
                    if file.peek(_SIGNATURE_BYTES).startswith(signature, offset):
                        raise InputError(f"{source_name} is {description}")
                yield file
        except InputError, MemoryError:
            raise
        except Exception as error:  # The class depends on the decompressor and on its build.
            raise InputError(f"{source_name} is corrupt or truncated: {error}") from error


def _count_lines(data: bytes) -> int:
    """Count the line ends in `data`: LF, CRLF or a lone CR."""
    n_lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
    if b"\r" in data:
        n_lines += data.count(b"\r") - data.count(b"\r\n")
    return n_lines


def _reject_encoding(encoding: str) -> NoReturn:
    reject_parameter("encoding", encoding, "the name of a text encoding")


def create_decoding_error(
    source_name: str, line_number: int, encoding: str, has_nul: bool = False
) -> InputError:
    """Return the error for a line of the file `source_name` that is not in `encoding`.

    `has_nul` is whether the line is valid in `encoding`, but has a NUL character.
    """
    cause = ", since it has a NUL character: remove that, or" if has_nul else ";"
    return InputError(
        f"{source_name}, line {line_number}: this is not {encoding} text{cause} specify its "
        "encoding with --encoding (encoding= in Python), such as latin-1 or utf-16, or for this "
        f"file alone {Path(source_name).name}=latin-1"
    )


def create_decoder(encoding: str, errors: str = "strict") -> codecs.IncrementalDecoder:
    """Return a decoder with the error handler `errors`, or reject an unknown `encoding`."""
    try:
        b"\0".decode(encoding, "ignore")  # Raises for a codec that is not for text, such as zlib.
        return codecs.getincrementaldecoder(encoding)(errors)
    except LookupError:
        _reject_encoding(encoding)


def read_blocks(path: PathLike) -> Iterator[bytes]:
    """Yield a file's decompressed content in blocks of `CHUNK_BYTES`. Only the last is shorter."""
    with open_decompressed(path) as file:
        while len(block := file.read(CHUNK_BYTES)) == CHUNK_BYTES:
            yield block
    yield block


def _transcode_blocks(blocks: Iterable[bytes], encoding: str) -> Iterator[tuple[bytes, bool]]:
    """Yield each of `blocks` as UTF-8, and whether it is the last.

    A block that fails to decode ends in a NUL byte at the position of the error.
    """
    decoder = create_decoder(encoding)
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    for block in blocks:
        is_last = len(block) < CHUNK_BYTES
        pending_bytes, _ = decoder.getstate()
        if pending_bytes or not (is_utf8 and block.isascii()):
            try:
                text = decoder.decode(block, is_last)
                block = block if is_utf8 else text.encode()
            except UnicodeDecodeError as error:
                block = error.object[: error.start].decode(encoding, "ignore").encode() + b"\0"
            except UnicodeError:
                block = b"\0"
        yield block, is_last


def _find_chunk_end(data: bytes) -> int:
    """Return the index after a late blank line, or else the last line end or space, or else 0."""
    # Some formats end sentences with blank lines, so prefer one, to keep sentences in one chunk.
    search_start = -_BLANK_LINE_SEARCH_BYTES
    blank_line_start = max(data.rfind(b"\n\n", search_start), data.rfind(b"\n\r\n", search_start))
    if blank_line_start >= 0:
        return data.index(b"\n", blank_line_start + 1) + 1
    # A CR in the last byte may be the first half of a CRLF.
    line_end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
    return line_end or max(data.rfind(b" "), data.rfind(b"\t")) + 1


def read_chunks(path: PathLike, encoding: str = "utf-8") -> Iterator[Chunk]:
    """Read a plain or compressed file in chunks of about `CHUNK_BYTES`.

    Args:
        path: The file, or "-" for standard input.
        encoding: An encoding, or a list of them as for `resolve_encoding`.
    """
    return decode_blocks(
        read_blocks(path), get_display_name(path), resolve_encoding(path, encoding)
    )


def decode_blocks(blocks: Iterable[bytes], source_name: str, encoding: str) -> Iterator[Chunk]:
    """Decode the `blocks` that `read_blocks` yields for the file `source_name` into chunks."""
    max_token_bytes = _MAX_BYTES_PER_CHARACTER * MAX_TOKEN_LENGTH
    max_remainder_bytes = max(max_token_bytes, _MAX_BYTES_PER_CHARACTER * CHUNK_BYTES)
    line_number = 1
    remainder = b""
    for block, is_last in _transcode_blocks(blocks, encoding):
        data = remainder + block
        # This also detects UTF-16 without a byte order mark, which is otherwise valid UTF-8.
        if (error_index := data.find(b"\0")) >= 0:
            error_line = line_number + _count_lines(data[:error_index])
            has_nul = error_index < len(data) - 1  # A decoding error ends its block with a NUL.
            raise create_decoding_error(source_name, error_line, encoding, has_nul)
        if is_last:
            remainder = data
            break
        end = _find_chunk_end(data)
        if len(data) - end > max_remainder_bytes or (not end and len(block) > max_token_bytes):
            raise InputError(
                f"{source_name}, line {line_number}: "
                f"a token is over {MAX_TOKEN_LENGTH:,} characters"
            )
        chunk = Chunk(data[:end], source_name, line_number, is_last=False)
        remainder = data[end:]
        line_number += _count_lines(chunk.data)
        yield chunk
    yield Chunk(remainder, source_name, line_number, is_last=True)


def iter_lines(chunks: Iterable[Chunk]) -> Iterator[str]:
    """Yield the lines of `chunks` without line ends (CR, LF or CRLF) or byte order marks."""
    partial_line: list[str] = []
    for chunk in chunks:
        text = chunk.data.decode().replace("\r\n", "\n").replace("\r", "\n")
        if not partial_line:
            text = text.removeprefix(_BYTE_ORDER_MARK)
        *lines, remainder = text.replace(f"\n{_BYTE_ORDER_MARK}", "\n").split("\n")
        if lines:
            lines[0] = "".join([*partial_line, lines[0]])
            partial_line = []
        yield from lines
        if remainder:
            partial_line.append(remainder)
    if partial_line:
        yield "".join(partial_line)


def read_lines(path: PathLike, encoding: str = "utf-8", errors: str = "strict") -> list[str]:
    """Return the lines of a small auxiliary file, such as a word list.

    Args:
        path: The file, or "-" for standard input.
        encoding: The encoding of the text that the file accompanies. It is only a fallback,
            because bmmm writes UTF-8, and spreadsheets write UTF-16 with a byte order mark.
        errors: The error handler for `encoding`.
    """
    source_name = get_display_name(path)
    with open_decompressed(path) as file:
        data = file.read()
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if is_utf16 else resolve_encoding(path, encoding)
    for candidate_encoding, handler in (("utf-8", "strict"), (encoding, errors)):
        try:
            text = data.decode(candidate_encoding, handler)
        except LookupError:
            _reject_encoding(encoding)
        except UnicodeDecodeError as error:
            error_index = error.start
            continue
        if "\0" not in text:
            return list(iter_lines([Chunk(text.encode(), source_name, 1, is_last=True)]))
        error_index = data.find(b"\0")
    error_line = 1 + _count_lines(data[:error_index])
    raise create_decoding_error(source_name, error_line, encoding, data[error_index] == 0)
