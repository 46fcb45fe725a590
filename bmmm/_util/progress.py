"""Progress bars that appear in terminals and notebooks, but not in pipes or logs."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

lazy from tqdm import tqdm

_is_enabled = ContextVar("bmmm_progress_is_enabled", default=True)

# Receives a bar's description, and the increases in its completed units and in its total.
type ProgressObserver = Callable[[str, int, int], None]

_observer: ContextVar[ProgressObserver | None] = ContextVar("bmmm_progress_observer", default=None)


@contextmanager
def enable_progress(is_enabled: bool) -> Iterator[None]:
    """Hide every progress bar in the block, including nested ones, unless `is_enabled`."""
    with _is_enabled.set(is_enabled and _is_enabled.get()):
        yield


@contextmanager
def observe_progress(observer: ProgressObserver) -> Iterator[None]:
    """Report the progress bars in the block to `observer`, instead of drawing them."""
    with _observer.set(observer):
        yield


class _NullProgressBar:
    """The part of tqdm's interface that the package uses, without output or the import of tqdm."""

    n = 0

    def update(self, n: int = 1) -> None:
        self.n += n

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass


class _ObservedProgressBar(_NullProgressBar):
    """A bar that reports its start and each update to `observer`."""

    def __init__(self, observer: ProgressObserver, description: str, total: int | None) -> None:
        self._observer = observer
        self._description = description
        observer(description, 0, total or 0)

    def update(self, n: int = 1) -> None:
        super().update(n)
        self._observer(self._description, n, 0)


def create_progress_bar(
    description: str, total: int | None, unit: str = "it", is_enabled: bool = True
) -> Any:
    """Return a tqdm bar for a `with` block. It appears after half a second.

    Args:
        description: The label before the bar.
        total: The expected number of units, or None if it is unknown.
        unit: The name of a unit. "B" is scaled to kB, MB and so on.
        is_enabled: False hides the bar.
    """
    if observer := _observer.get():
        return _ObservedProgressBar(observer, description, total)
    is_interactive = "ipykernel" in sys.modules or sys.stderr.isatty()
    if not (is_enabled and is_interactive and _is_enabled.get()):
        return _NullProgressBar()
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        unit_scale=unit == "B",
        delay=0.5,
        leave=False,
    )
