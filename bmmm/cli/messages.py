"""Errors, warnings and log messages on standard error."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click


def print_error(message: str) -> None:
    """Print `message` as a one-line error."""
    click.echo(f"bmmm: error: {' '.join(message.splitlines())}", err=True)


def print_warning(message: object, *_: object) -> None:
    """Print `message` without its source location. This replaces `warnings.showwarning`."""
    click.echo(f"bmmm: warning: {message}", err=True)


class _DeferringHandler(logging.Handler):
    """Prints log messages immediately to a terminal, and otherwise buffers them."""

    def __init__(self) -> None:
        super().__init__()
        self.deferred_messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if sys.stderr.isatty():
            click.echo(record.getMessage(), err=True)
        else:
            self.deferred_messages.append(record.getMessage())


@contextmanager
def print_input_summaries() -> Iterator[None]:
    """Print the summary that the readers log for each input file in the block.

    If standard error is not a terminal, the summaries are printed only when the block succeeds,
    so that the output of a failed command is one line.
    """
    logger = logging.getLogger("bmmm.io")
    previous_level = logger.level
    handler = _DeferringHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)
    for message in handler.deferred_messages:
        click.echo(message, err=True)
