"""The progress of opening a project, as the start page shows it."""

import threading
import time
from dataclasses import dataclass

from bmmm.web.payloads import JsonObject

# The step that each progress bar of a fit belongs to, by the bar's description.
_STEPS_BY_BAR = frozendict(
    tagging="Finding the parts of speech",
    aligning="Linking the words to their translation",
)


@dataclass
class _Step:
    """A step's units of work. One that has no progress bar has none."""

    n_completed: int = 0
    total: int = 0
    is_done: bool = False


class OpeningProgress:
    """The steps so far, of which those with a progress bar may run at once. It is thread-safe."""

    def __init__(self) -> None:
        self._start_time = time.monotonic()
        self._steps: dict[str, _Step] = {}
        self._lock = threading.Lock()

    def report_step(self, label: str) -> None:
        """Complete all the steps so far, and start the step `label`."""
        with self._lock:
            for step in self._steps.values():
                step.is_done = True
            self._steps[label] = _Step()

    def report_bar(self, description: str, n_completed: int, n_added: int) -> None:
        """Implement `ProgressObserver`. Bars with the same `description` add up to one step."""
        if label := _STEPS_BY_BAR.get(description):
            with self._lock:
                current_step = self._steps.setdefault(label, _Step())
                current_step.n_completed += n_completed
                current_step.total += n_added
                for step in self._steps.values():
                    step.is_done = step.n_completed == step.total

    def to_json(self) -> JsonObject:
        """Return each step's label and completed fraction, and the elapsed seconds."""
        with self._lock:
            steps = [
                (label, 1 if step.is_done else step.n_completed / max(step.total, 1))
                for label, step in self._steps.items()
            ]
        return {"steps": steps, "seconds": int(time.monotonic() - self._start_time)}
