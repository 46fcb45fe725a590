"""The model file: a zip archive of a JSON document and its arrays, with no pickles or code."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tokenize import TokenError
from typing import Any

import numpy as np
from scipy import sparse

from bmmm._util.arrays import Array
from bmmm._util.errors import MAX_MODEL_BYTES, InputError
from bmmm._util.sparse import build_csr
from bmmm.io.input_files import PathLike
from bmmm.io.output_files import (
    MODEL_DOCUMENT_NAME,
    MODEL_SUFFIX,
    check_output_suffix,
    open_atomic_output,
)

FORMAT_VERSION = 3
_ZIP_SIGNATURE = b"PK\x03\x04"
# What the zip, JSON and .npy parsers, or code that restores the state, raise on a corrupt file.
_CORRUPTION_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, TokenError, SyntaxError, RuntimeError, OSError),
    *(ValueError, LookupError, ArithmeticError),
)
# These mean a bug in the code, unless the file has been edited.
_PROGRAMMING_ERRORS = (TypeError, AttributeError)
_FIRST_VERSION_WITH_CHECKSUM = 3


def compute_content_id(*values: object) -> str:
    """Return a 64-bit hash of the `repr` of `values`, in hexadecimal."""
    return hashlib.blake2b(ascii(values).encode(), digest_size=8).hexdigest()


def _downcast_integers(values: Array) -> Array:
    """Convert non-negative integer `values` to the smallest dtype that holds them."""
    if values.dtype.kind in "iu" and values.size and values.min() >= 0:
        return values.astype(np.min_scalar_type(values.max()))
    return values


def write_archive(path: PathLike, state: dict[str, Any]) -> None:
    """Atomically save `state`, which nests JSON values, arrays and CSR matrices, to `path`."""
    check_output_suffix(path, [MODEL_SUFFIX])
    arrays: list[Array] = []

    def encode_value(value: object) -> object:
        # The empty key marks an array. It cannot collide with a word, since none is empty.
        if isinstance(value, np.ndarray):
            arrays.append(_downcast_integers(value))
            return {"": ["array", len(arrays) - 1, value.dtype.str]}
        if isinstance(value, sparse.csr_array):
            return {"": ["csr", value.data, value.indices, value.indptr, value.shape[1]]}
        if isinstance(value, np.generic):
            return value.item()
        raise TypeError(f"a model file cannot store a value of type {type(value).__name__}")

    document = json.dumps({"version": FORMAT_VERSION, "state": state}, default=encode_value)
    n_bytes = len(document) + sum(array.nbytes for array in arrays)
    if n_bytes > MAX_MODEL_BYTES:
        raise InputError(f"the model has {n_bytes:,} bytes, over the limit of {MAX_MODEL_BYTES:,}")
    with open_atomic_output(path) as file, zipfile.ZipFile(file, "w") as archive:
        # A default ZipInfo has a fixed timestamp, so equal models give equal bytes.
        archive.writestr(zipfile.ZipInfo(MODEL_DOCUMENT_NAME), document)
        for index, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{index}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
        archive.comment = _compute_checksum(archive)


def _compute_checksum(archive: zipfile.ZipFile) -> bytes:
    """Return a hash of the members' CRCs, which changes if a zip tool replaces a member."""
    return compute_content_id([member.CRC for member in archive.infolist()]).encode()


def _is_unedited(path: PathLike) -> bool:
    """Return whether `path` is an archive as bmmm wrote it, as far as its version can show that."""
    with suppress(*_CORRUPTION_ERRORS, TypeError), zipfile.ZipFile(path) as archive:
        version = json.loads(archive.read(MODEL_DOCUMENT_NAME))["version"]
        return version < _FIRST_VERSION_WITH_CHECKSUM or archive.comment == _compute_checksum(
            archive
        )
    return False


@contextmanager
def report_corruption(path: PathLike) -> Iterator[None]:
    """Convert any error that a corrupt file causes in the block to an `InputError` about `path`."""
    try:
        yield
    except InputError, FileNotFoundError, PermissionError, IsADirectoryError:
        raise
    except (*_CORRUPTION_ERRORS, *_PROGRAMMING_ERRORS) as error:
        if isinstance(error, _PROGRAMMING_ERRORS) and _is_unedited(path):
            raise
        raise InputError(f"{path} is not a bmmm model, or is corrupt or truncated") from error


def has_zip_signature(path: PathLike) -> bool:
    """Return whether the file at `path` starts as a zip archive does."""
    with open(path, "rb") as file:
        return file.read(len(_ZIP_SIGNATURE)) == _ZIP_SIGNATURE


def may_contain_key(path: PathLike, *keys: str) -> bool:
    """Search the JSON text in the archive at `path` for any of these `keys`, without parsing it.

    This is much faster than `read_archive`. It can give false positives, but not false negatives.
    """
    with (
        report_corruption(path),
        zipfile.ZipFile(path) as archive,
        archive.open(MODEL_DOCUMENT_NAME) as document,
    ):
        text = document.read(MAX_MODEL_BYTES)
    return any(f"{json.dumps(key)}:".encode() in text for key in keys)


def read_archive(path: PathLike) -> tuple[int, dict[str, Any]]:
    """Return the format version of the archive at `path`, and the state that it stores."""
    with report_corruption(path), zipfile.ZipFile(path) as archive:
        n_bytes = sum(member.file_size for member in archive.infolist())
        if n_bytes > MAX_MODEL_BYTES:
            raise InputError(
                f"{path} decompresses to {n_bytes:,} bytes, over the limit of {MAX_MODEL_BYTES:,}"
            )
        document = json.loads(archive.read(MODEL_DOCUMENT_NAME))
        version = document["version"]
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this bmmm reads up to "
                f"version {FORMAT_VERSION}: upgrade bmmm"
            )
        return version, dict(_decode_value(document["state"], archive))


def _decode_value(value: Any, archive: zipfile.ZipFile) -> Any:
    """Replace the array references in a JSON `value` with the arrays in `archive`."""
    match value:
        case {"": ["array", index, dtype]}:
            with archive.open(f"{index}.npy") as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
            return array.astype(dtype, copy=False)
        case {"": ["csr", *components]}:
            matrix = build_csr(*_decode_value(components, archive))
            matrix.check_format(full_check=True)  # Compiled kernels do not check bounds.
            return matrix
        case dict():
            return {key: _decode_value(item, archive) for key, item in value.items()}
        case [dict() | list() | None, *_]:  # A list of strings or numbers needs no traversal.
            return [_decode_value(item, archive) for item in value]
    return value
