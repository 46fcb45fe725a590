"""Write output files atomically, without destroying an input or a user's edits.

There is one rule for every format: a file that is not as bmmm last wrote it is moved to a backup
name before it is replaced.
"""

import io
import os
import secrets
import shutil
import signal
import sys
import threading
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import IO, Any
lazy import fcntl

from xopen import xopen

from bmmm._util.errors import InputError, warn_user
from bmmm.io.input_files import COMPRESSION_SUFFIXES, PathLike, get_suffix, list_text_files
from bmmm.io.output_records import compute_digest, is_recorded_output, record_output

MODEL_SUFFIX = ".bmmm"
MODEL_DOCUMENT_NAME = "bmmm.json"
# Each of these promises a format, so an output has it only if it is in that format.
FORMAT_SUFFIXES = frozenset(
    (
        *(".bmmm", ".tsv", ".tab", ".csv", ".xlsx", ".conll", ".conllx", ".conllu", ".conllup"),
        *(".html", ".htm", ".npz", ".mtx", ".paths", ".mkcls", ".json", ".jsonl", ".ndjson"),
        *(".lift", ".flextext", ".eaf", ".xml", ".usx", ".usj", ".usfm", ".sfm", ".tbx", ".db"),
        *(".dic", ".fwdata", ".fwbackup", ".textgrid", ".cha", ".vrt", ".parquet", ".sqlite"),
        *(".xls", ".xlsm", ".xlsb", ".ods", ".numbers", ".doc", ".docx", ".odt", ".rtf", ".pdf"),
        *(".md", ".tex", ".png", ".jpg", ".svg", ".wav", ".mp3", ".mp4"),
    )
)
_STDIN_DESCRIPTOR = 0
_SIGNAL_EXIT_STATUS_BASE = 128  # A shell reports death by signal n as 128 + n.


def _is_same_file(input_path: PathLike, target: Path) -> bool:
    if input_path == "-":
        return os.path.samestat(os.stat(_STDIN_DESCRIPTOR), target.stat())
    return os.path.exists(input_path) and os.path.samefile(input_path, target)


def check_output_suffix(path: PathLike, accepted_suffixes: Collection[str]) -> None:
    """Reject an output whose suffix names a format that the caller does not write.

    Args:
        path: The output file. A suffix that names no format, such as .txt, is always accepted.
        accepted_suffixes: The suffixes of the caller's formats, in lower case.
    """
    suffix = get_suffix(path)
    if suffix in FORMAT_SUFFIXES and suffix not in accepted_suffixes:
        raise InputError(
            f"cannot write {path}: this output is not a {suffix} file; "
            f"end its name in {' or '.join(accepted_suffixes)}"
        )


def check_output_path(path: PathLike, input_paths: Iterable[PathLike | None] = ()) -> None:
    """Reject an output that is not writable or is also an input. Call it before doing any work.

    Args:
        path: The output file, or "-" for standard output.
        input_paths: Input files and directories. None is ignored, and "-" is standard input.
    """
    if path == "-":
        return
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: the directory {Path(path).parent} does not exist")
    if target.is_dir():
        raise InputError(f"cannot write {path}: it is a directory")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")
    input_files = (
        file
        for input_path in input_paths
        if input_path is not None
        for file in list_text_files(input_path)
    )
    if target.is_file() and any(_is_same_file(file, target) for file in input_files):
        raise InputError(f"cannot write {path}: it is also an input; choose another name")
    if target.is_file():
        try:
            open(target, "ab").close()
        except PermissionError:  # On Windows, Excel locks the file that it has open.
            raise InputError(
                f"cannot write {path}: another program has it open; close it there"
            ) from None


@contextmanager
def handle_termination_signals() -> Iterator[None]:
    """Make SIGTERM, SIGHUP and SIGBREAK raise `SystemExit` in the block, so that cleanup runs.

    Existing handlers are left in place, and outside the main thread this does nothing.
    """

    def raise_system_exit(signal_number: int, _: object) -> None:
        raise SystemExit(_SIGNAL_EXIT_STATUS_BASE + signal_number)

    is_main_thread = threading.current_thread() is threading.main_thread()
    signal_numbers = [
        number
        for number in signal.Signals  # Only Windows has SIGBREAK, and it has no SIGHUP.
        if number.name in ("SIGTERM", "SIGHUP", "SIGBREAK")
        and is_main_thread
        and signal.getsignal(number) == signal.SIG_DFL
    ]
    try:
        for number in signal_numbers:
            signal.signal(number, raise_system_exit)
        yield
    finally:
        for number in signal_numbers:
            signal.signal(number, signal.SIG_DFL)


def sync_file(file: IO[bytes]) -> None:
    """Flush the content of the open `file` to disk."""
    file.flush()
    os.fsync(file.fileno())
    if sys.platform == "darwin":  # There, `fsync` leaves the data in the drive's cache.
        with suppress(OSError):  # Network file systems do not support this.
            fcntl.fcntl(file.fileno(), fcntl.F_FULLFSYNC)


def _is_model_archive(path: Path) -> bool:
    with suppress(zipfile.BadZipFile, FileNotFoundError), zipfile.ZipFile(path) as archive:
        return MODEL_DOCUMENT_NAME in archive.namelist()
    return False


def move_to_numbered_name(source: Path, target: Path, label: str) -> Path:
    """Move `source` to an unused name such as `words.backup-1.csv`, and return that path.

    Args:
        source: The file to move.
        target: The path that the name derives from, such as `words.csv`.
        label: The name's infix. A file with this infix and the same content is reused.
    """
    suffix_length = len(get_suffix(target))
    if target.suffix.lower() in COMPRESSION_SUFFIXES:
        suffix_length += len(target.suffix)
    stem = target.name[: len(target.name) - suffix_length]
    digest = compute_digest(source)
    for number in count(1):
        path = target.with_name(f"{stem}.{label}-{number}{target.name.removeprefix(stem)}")
        try:
            path.touch(exist_ok=False)  # This reserves the name against other processes.
            break
        except FileExistsError:
            if path.is_file() and compute_digest(path) == digest:
                os.replace(source, path)
                return path
    try:
        os.replace(source, path)
    except OSError:
        path.unlink()
        raise
    return path


@dataclass(frozen=True)
class StagedOutput:
    """A temporary file that can atomically replace a target.

    Attributes:
        path: The temporary path, which the caller writes.
        target: The path to replace.
    """

    path: Path
    target: Path

    def copy_target_mode(self) -> None:
        """Give the temporary file the permissions of the target, if that exists."""
        if self.target.exists():
            shutil.copymode(self.target, self.path)

    def _has_user_content(self, new_digest: bytes) -> bool:
        """Return whether the target differs from both its last output and the new content."""
        if not self.target.is_file() or not self.target.stat().st_size:
            return False
        old_digest = compute_digest(self.target)
        return old_digest != new_digest and not is_recorded_output(self.target, old_digest)

    def commit(self) -> None:
        """Replace the target durably, and keep its permissions.

        A target that is not as bmmm last wrote it is moved to a backup name, with a `Notice`.
        A model replaces another model with no backup, since saving merges their answers. It is
        never recorded as an output, so nothing else replaces it without one.

        Raises:
            InputError: The target is locked. The message names the file that has the new content.
        """
        with open(self.path, "ab") as file:
            sync_file(file)
        self.copy_target_mode()
        is_model = _is_model_archive(self.path)
        # A new model's bytes differ from any other file's, and are not recorded.
        digest = b"" if is_model else compute_digest(self.path)
        backup_path = None
        try:
            if not (is_model and _is_model_archive(self.target)) and self._has_user_content(digest):
                backup_path = move_to_numbered_name(self.target, self.target, "backup")
            os.replace(self.path, self.target)
        except PermissionError as error:
            result_path = move_to_numbered_name(self.path, self.target, "new")
            raise InputError(
                f"cannot replace {self.target}, which another program may have open: "
                f"the result is in {result_path.name}"
            ) from error
        finally:
            sync_directory(self.target.parent)
        if not is_model:
            record_output(self.target, digest)
        if backup_path:
            warn_user(
                f"{self.target.name} was edited, or bmmm did not write it: "
                f"it is kept as {backup_path}"
            )


@contextmanager
def stage_output(path: PathLike) -> Iterator[StagedOutput]:
    """Yield a hidden file beside `path` for its new version, and delete it unless it is committed.

    Symbolic links are followed.
    """
    target = Path(path).resolve()
    temporary_path = target.with_name(f".bmmm-{secrets.token_hex(6)}.partial")
    try:
        yield StagedOutput(temporary_path, target)
    finally:
        temporary_path.unlink(missing_ok=True)


def sync_directory(directory: PathLike) -> None:
    """Flush the entries of `directory` to disk, so that a new or renamed file survives a crash."""
    with suppress(OSError):  # Windows neither supports nor needs this.
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _open_standard_output() -> Iterator[IO[bytes]]:
    if isinstance(sys.stdout.buffer, io.FileIO):
        # An unbuffered stream would not report a partial write.
        with open(sys.stdout.fileno(), "wb", closefd=False) as file:
            yield file
    else:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()


@contextmanager
def open_atomic_output(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a binary file that replaces `path` only once it is complete and flushed to disk.

    Standard output ("-"), a pipe or a device is written directly.
    """
    if path == "-":
        with _open_standard_output() as stream:
            yield stream
    elif os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path):
        with open(path, "wb") as device:
            yield device
    else:
        check_output_path(path)
        with handle_termination_signals(), stage_output(path) as staged:
            with open(staged.path, "xb") as file:
                staged.copy_target_mode()  # Before writing, so that private data stays private.
                yield file
            staged.commit()


@contextmanager
def open_text_output(path: PathLike) -> Iterator[IO[bytes]]:
    """Call `open_atomic_output`, and compress if `path` ends in .gz, .bz2, .xz or .zst."""
    suffix = Path(path).suffix.lower()
    with open_atomic_output(path) as file:
        if suffix in COMPRESSION_SUFFIXES:
            compression: Any = suffix.removeprefix(".")
            with xopen(file, "wb", format=compression, threads=0) as compressed_file:
                yield compressed_file
        else:
            yield file
