"""The background thread that retrains and saves a model when its annotation log changes."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bmmm._util.errors import InputError
from bmmm.models.base import Model
from bmmm.models.serialization import load, save_model
from bmmm.universal.annotation.journal import Journal
from bmmm.universal.annotation.log import AnnotationLog
from bmmm.universal.model import UniversalModel
from bmmm.universal.storage import is_same_language
from bmmm.web.messages import EXPECTED_ERRORS, describe_error

# The interval between checks for changes that other commands make to the model file.
POLL_INTERVAL_SECONDS = 1

# A file's inode, modification time and size, or None if it does not exist.
type FileSignature = tuple[int, int, int] | None

logger = logging.getLogger(__name__)


def _read_signature(path: Path) -> FileSignature:
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size
    return None


class Learner:
    """The current log, and the thread that keeps a model and its file consistent with it.

    Args:
        model_path: The model file.
        model: The model that the file holds.
        on_update: Called in the thread after each attempt to retrain, even one that failed.

    Attributes:
        model: The most recently trained model.
        journal: The journal of the model file.
        log: The log with every recorded answer, which `model` may not have yet.
        log_version: A counter that increases whenever `log` changes.
        condition: The reentrant lock that guards all mutable state, and signals changes to it.
        revision: A counter that increases whenever the state shown to the user may have changed.
        error_message: The reason that the last update failed, or "" if it succeeded.
        is_closing: Whether `stop_thread` has been called.
    """

    def __init__(self, model_path: Path, model: Model, on_update: Callable[[], None]) -> None:
        self.model = model
        self.journal = Journal(model_path)
        self.log = model.log if isinstance(model, UniversalModel) else AnnotationLog()
        self.log_version = 0
        self.condition = threading.Condition()
        self.revision = 0
        self.error_message = ""
        self.is_closing = False
        self._model_path = model_path
        self._model_signature = _read_signature(model_path)
        self._saved_log = self.log
        self._on_update = on_update
        self._n_requested_updates = 0
        self._n_completed_updates = 0
        self._thread = threading.Thread(target=self._run_update_loop, daemon=True)

    @property
    def is_learning(self) -> bool:
        """Whether a requested update has not completed."""
        return self._n_completed_updates < self._n_requested_updates

    def start_thread(self) -> None:
        """Start to process update requests."""
        self._thread.start()

    def stop_thread(self) -> None:
        """Complete the requested updates, and wait for the thread to exit."""
        with self.condition:
            self.is_closing = True
            self.condition.notify_all()
        if self._thread.is_alive():
            self._thread.join()

    def commit_log(self, log: AnnotationLog) -> None:
        """Write what `log` adds to the journal, make it the current log, and request an update."""
        with self.condition:
            self.journal.append_entries(log.subtract(self.log))
            self._set_log(log)
            self._n_requested_updates += 1
            self.revision += 1
            self.condition.notify_all()

    def wait_for_updates(self) -> None:
        """Block until the updates that have been requested so far have completed or failed."""
        with self.condition:
            n_requested = self._n_requested_updates
            self.condition.wait_for(lambda: self._n_completed_updates >= n_requested)

    def _set_log(self, log: AnnotationLog) -> None:
        self.log_version += log is not self.log
        self.log = log

    def _adopt_saved_model(self, model: UniversalModel, signature: FileSignature) -> None:
        with self.condition:
            self._set_log(self.log.merge(model.log))
            self.model = model
            self._saved_log = model.log
            self._model_signature = signature

    def _run_update_loop(self) -> None:
        """Update after a request, an external write or a failure, until `stop_thread` is called."""
        is_last_iteration = False
        while not is_last_iteration:
            with self.condition:
                self.condition.wait_for(
                    lambda: self.is_learning or self.is_closing, POLL_INTERVAL_SECONDS
                )
                is_last_iteration = self.is_closing
                n_requested = self._n_requested_updates
            is_up_to_date = (
                n_requested == self._n_completed_updates
                and _read_signature(self._model_path) == self._model_signature
            )
            if is_up_to_date and not self.error_message:
                continue
            error_message = ""
            try:
                self._update_model()
            except Exception as error:  # The thread must survive, and the page must show the error.
                if not isinstance(error, EXPECTED_ERRORS) and not self.error_message:
                    logger.exception("the model update failed")
                error_message = (
                    f"{self._model_path.name} could not be updated ({describe_error(error)}). "
                    f"Your latest answers are safe in {self.journal.path.name}: keep it beside "
                    "the model."
                )
            with self.condition:
                self._n_completed_updates = n_requested
                self.error_message = error_message
                self.revision += 1
                self.condition.notify_all()

    def _update_model(self) -> None:
        """Retrain and save the model."""
        try:
            while True:
                signature = self._load_external_changes()
                assert isinstance(self.model, UniversalModel)
                model = self.model = self.model.apply_log(self.log)
                # A save keeps the file's answers in any case, but would replace a newer fit.
                if _read_signature(self._model_path) == signature:
                    break
            if signature is None or model.log.subtract(self._saved_log):
                model = save_model(model, self._model_path, notify=False)
                self._adopt_saved_model(model, _read_signature(self._model_path))
        finally:
            self._on_update()

    def _load_external_changes(self) -> FileSignature:
        """Load the model file if another command wrote it, and return its signature."""
        signature = _read_signature(self._model_path)
        if signature not in (None, self._model_signature):
            model = load(self._model_path)
            if not isinstance(model, UniversalModel):
                raise InputError(f"it is now a {model.method} model, which cannot be taught")
            if not is_same_language(model.words, self.model.words):
                raise InputError("it is now a model of another language")
            self._adopt_saved_model(model, signature)
        return signature
