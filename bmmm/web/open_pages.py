"""Tracking the browser's open pages, so that a server with no console can stop after the last."""

import threading
from collections.abc import Callable

# The time in which a reload or a navigation must open its next page.
CLOSE_DELAY_SECONDS = 30.0


class OpenPages:
    """The pages that have loaded and have not closed. A sleeping tab stays open.

    Attributes:
        on_last_close: Called in a thread when no page has been open for `CLOSE_DELAY_SECONDS`,
            after the first has opened. It may be None.
    """

    def __init__(self) -> None:
        self.on_last_close: Callable[[], None] | None = None
        self._page_ids: set[str] = set()
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()

    def open_page(self, page_id: str) -> None:
        """Record that the page `page_id` is open."""
        with self._lock:
            self._page_ids.add(page_id)
            self._restart_timer()

    def close_page(self, page_id: str) -> None:
        """Record that the page `page_id` has closed."""
        with self._lock:
            self._page_ids.discard(page_id)
            self._restart_timer()

    def _restart_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self.on_last_close and not self._page_ids:
            self._timer = threading.Timer(CLOSE_DELAY_SECONDS, self.on_last_close)
            self._timer.daemon = True
            self._timer.start()
