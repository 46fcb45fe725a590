"""Errors and notices, worded for a page whose user has no command line."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from bmmm._util.errors import InputError, MissingExtraError, Notice, format_os_error

# The reading options that the user can choose on the start page, with their labels.
CHOICE_LABELS = frozendict(
    tier="Text tier",
    text_column="Text column",
    tag_tier="Tags from",
    gloss_tier="Glosses from",
    translation_tier="Translation",
    format="Format",
    encoding="Encoding",
    letters="Punctuation in words",
)
# The errors whose cause is the user's files or machine. Any other is a defect in bmmm.
EXPECTED_ERRORS = (InputError, MissingExtraError, OSError, MemoryError)

_PYTHON_HINT = re.compile(r" \(\w+=[^()]* in Python\)")
_COMMAND_OPTION = re.compile(r"(pass )?--([a-z-]+)")


def _replace_option(match: re.Match[str]) -> str:
    label = CHOICE_LABELS.get(match[2].replace("-", "_"))
    return f"{'choose ' if match[1] else ''}“{label}”" if label else match[0]


def replace_option_names(message: str) -> str:
    """Return `message` with the start page's labels in place of the command's options."""
    return _COMMAND_OPTION.sub(_replace_option, _PYTHON_HINT.sub("", message))


def describe_error(error: Exception) -> str:
    """Return the cause of `error` in one line."""
    if isinstance(error, OSError):
        return format_os_error(error)
    if isinstance(error, MemoryError):
        return "the computer ran out of memory"
    if isinstance(error, EXPECTED_ERRORS):
        return str(error)
    return f"bmmm has a defect: {error!r:.300}"


@contextmanager
def collect_notices(messages: list[str]) -> Iterator[None]:
    """Append each new `Notice` in the block to `messages`, instead of issuing it."""
    caught: list[warnings.WarningMessage] = []
    try:
        with warnings.catch_warnings(record=True, action="always", category=Notice) as caught:
            yield
    finally:
        for warning in caught:
            if not issubclass(warning.category, Notice):
                warnings.warn(warning.message, stacklevel=1)
            elif str(warning.message) not in messages:
                messages.append(str(warning.message))
