"""Exception and warning classes, and the input size limits."""

import os
import warnings
from importlib import import_module
from types import ModuleType

MAX_TOKEN_LENGTH = 1_000_000
MAX_CLASSES = 4_000
MAX_VOCABULARY = 50_000_000
MAX_MODEL_BYTES = 16 << 30


class InputError(ValueError):
    """An invalid file or argument. The message is one line."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


class Notice(UserWarning):
    """A condition that the user should know about but that is not fatal, in one line."""


def warn_user(message: str) -> None:
    """Issue `message` as a `Notice`."""
    warnings.warn(message, Notice, stacklevel=2)


def format_os_error(error: OSError) -> str:
    """Return the cause of `error` after its path, if it has one, and without its number."""
    if path := error.filename2 or error.filename:
        return f"{os.fspath(path)}: {error.strerror}"
    return error.strerror or str(error)


def import_optional(module_name: str, extra: str) -> ModuleType:
    """Import `module_name`, or raise a `MissingExtraError` that names the `extra` to install."""
    try:
        return import_module(module_name)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{module_name} is not installed: it comes with the '{extra}' extra "
            f"(pip install '.[{extra}]' in bmmm's source directory)"
        ) from error
