"""The files beside a model file: its journal and its lock."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

lazy from filelock import FileLock

from bmmm.io.input_files import PathLike


def get_journal_path(model_path: PathLike) -> Path:
    """Return the path of the answers that a workbench has not yet saved in `model_path`."""
    return Path(f"{os.path.realpath(model_path)}.answers")


@contextmanager
def lock_file(path: PathLike, *, blocking: bool = True) -> Iterator[None]:
    """Hold the exclusive lock for writing `path`, which ends with the process if that is killed.

    Raises:
        TimeoutError: `blocking` is false, and another thread or process has the lock.
    """
    target = Path(path).resolve()
    lock_path = target.with_name(f".{target.name}.write-lock")
    with FileLock(lock_path, blocking=blocking):
        try:
            yield
        finally:
            # A waiter that has opened the deleted file detects that, and retries.
            with suppress(OSError):
                lock_path.unlink()
