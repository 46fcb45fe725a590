"""Remember what bmmm has written, in order to tell its own outputs from files that a user edited.

Every record is expendable. Without one, an existing file is treated as the user's.
"""

import glob
import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

lazy from platformdirs import user_cache_path

from bmmm.io.input_files import PathLike

CACHE_VARIABLE = "BMMM_CACHE_DIR"
# This bounds the number of records. A collision costs at most one needless backup.
_RECORD_NAME_LENGTH = 4
MAX_COPY_COUNT = 20
MAX_COPY_BYTES = 1 << 25
MAX_CANDIDATE_COPIES = 4
MAX_SIZE_DIFFERENCE_FRACTION = 0.05
_COPY_KEY_LENGTH = 16
_DIGEST_ATTRIBUTE = "user.bmmm.sha256"


class OutputCopy(NamedTuple):
    """A cached output that a given file may be an edit of.

    Attributes:
        path: The path of the copy.
        is_original: Whether the output had the file's name, and is not newer than the file.
        export_id: The output's export id if it had exactly the file's path, and otherwise "".
    """

    path: Path
    is_original: bool
    export_id: str


def get_cache_directory() -> Path:
    """Return bmmm's directory in the user's cache. It may not exist, or be writable."""
    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("bmmm", appauthor=False))


def compute_digest(path: Path) -> bytes:
    """Return the SHA-256 digest of the file at `path`."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _hash_path(path: Path, length: int) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:length]


def _get_record_path(path: Path) -> Path:
    return get_cache_directory() / "digests" / _hash_path(path, _RECORD_NAME_LENGTH)


def record_output(path: Path, digest: bytes) -> None:
    """Record that bmmm wrote content with this `digest` to the absolute `path`.

    The cache holds the record on every platform. An extended attribute, where the file system has
    them, also follows the file to another name and outlasts the cache.
    """
    with suppress(OSError, AttributeError):  # Python has `setxattr` only on Linux.
        os.setxattr(path, _DIGEST_ATTRIBUTE, digest)
    with suppress(OSError):
        record_path = _get_record_path(path)
        record_path.parent.mkdir(parents=True, exist_ok=True)
        record_path.write_bytes(digest)


def is_recorded_output(path: Path, digest: bytes) -> bool:
    """Return whether `digest` is that of what bmmm last wrote to the absolute `path`."""
    with suppress(OSError, AttributeError):
        if os.getxattr(path, _DIGEST_ATTRIBUTE) == digest:
            return True
    with suppress(OSError):
        return _get_record_path(path).read_bytes() == digest
    return False


def _get_copy_prefix(path: Path) -> str:
    """Return the start of the names of the copies of `path`, which ignores its suffixes."""
    return _hash_path(path.parent / path.name.partition(".")[0], _COPY_KEY_LENGTH)


def _list_copies() -> list[Path]:
    """Return the cached copies, newest first."""
    copy_paths = (get_cache_directory() / "copies").iterdir()
    return sorted(copy_paths, key=lambda copy_path: -copy_path.stat().st_mtime_ns)


def cache_output_copy(path: PathLike, export_id: str) -> None:
    """Keep a private copy of the output at `path`, against which to find the user's corrections.

    Only the last `MAX_COPY_COUNT` files of up to `MAX_COPY_BYTES` are kept. `export_id` identifies
    the state of the model that wrote it.
    """
    target = Path(path).resolve()
    with suppress(OSError):
        if path == "-" or not target.is_file() or target.stat().st_size > MAX_COPY_BYTES:
            return
        directory = get_cache_directory() / "copies"
        directory.mkdir(0o700, parents=True, exist_ok=True)
        # A copy is replaced only by an output of the same content, from any state of the model.
        prefix = f"{_get_copy_prefix(target)}-{compute_digest(target).hex()[:_COPY_KEY_LENGTH]}"
        for copy_path in directory.glob(f"{prefix}_*_{glob.escape(target.name)}"):
            copy_path.unlink()
        shutil.copyfile(target, directory / f"{prefix}_{export_id}_{target.name}")
        for copy_path in _list_copies()[MAX_COPY_COUNT:]:
            copy_path.unlink()


def find_output_copies(path: PathLike) -> list[OutputCopy]:
    """Return the cached outputs that the file at `path` may be an edit of, most likely first.

    Those were written under its name, with any suffix, or else have nearly its size.
    """
    target = Path(path).resolve()
    prefix = _get_copy_prefix(target)
    with suppress(OSError):
        size = target.stat().st_size
        copy_paths = _list_copies()
        namesakes = [
            copy_path
            for copy_path in copy_paths
            if copy_path.name.startswith(prefix) or copy_path.name.endswith(f"_{target.name}")
        ]
        similar_paths = [
            copy_path
            for copy_path in copy_paths
            if abs(copy_path.stat().st_size - size) <= MAX_SIZE_DIFFERENCE_FRACTION * size
        ]
        copies = []
        for copy_path in list(dict.fromkeys(namesakes + similar_paths))[:MAX_CANDIDATE_COPIES]:
            export_id, _, name = copy_path.name.partition("_")[2].partition("_")
            has_same_path = copy_path.name.startswith(prefix) and name == target.name
            is_older = copy_path.stat().st_mtime_ns <= target.stat().st_mtime_ns
            is_original = copy_path in namesakes and is_older
            copies.append(OutputCopy(copy_path, is_original, export_id if has_same_path else ""))
        return copies
    return []
