"""The journal: a write-ahead file of log entries that are not yet in the model file.

Retraining takes longer than a user should wait, so an answer is first appended to MODEL.answers.
Each line is the state of an `AnnotationLog`. Merging is idempotent, so a line that the model
already has does no harm.
"""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from bmmm.io.input_files import PathLike
from bmmm.io.output_files import sync_directory, sync_file
from bmmm.models.model_files import get_journal_path, lock_file
from bmmm.universal.annotation.answers import AnnotationTarget, AnswerRecord, TokenTarget
from bmmm.universal.annotation.log import AnnotationLog


class Journal:
    """The journal of the model file at `model_path`. Any number of processes may use it at once.

    Attributes:
        path: The journal's file, which exists only while it has entries.
    """

    def __init__(self, model_path: PathLike) -> None:
        self._model_path = model_path
        self.path = get_journal_path(model_path)

    def append_entries(self, entries: AnnotationLog) -> None:
        """Append `entries` as one atomic record, and flush it to disk."""
        if not entries:
            return
        with lock_file(self.path):
            is_new_file = not self.path.exists()
            with open(self.path, "ab") as file:
                if is_new_file:
                    with suppress(OSError):
                        shutil.copymode(self._model_path, self.path)
                # The leading newline separates this record from a truncated one.
                file.write(b"\n" + json.dumps(entries.to_state()).encode())
                sync_file(file)
            if is_new_file:
                sync_directory(self.path.parent)

    def read_lines(self) -> list[bytes]:
        """Return the records, in order."""
        with suppress(FileNotFoundError):
            return list(filter(None, self.path.read_bytes().splitlines()))
        return []

    def delete_if_saved(self, lines: Sequence[bytes]) -> None:
        """Delete the file if it has nothing but `lines`, which the model file now has."""
        if not self.path.exists():
            return
        with lock_file(self.path):
            if set(lines).issuperset(self.read_lines()):
                self.path.unlink(missing_ok=True)


def _parse_lines(lines: Sequence[bytes]) -> Iterator[Any]:
    for line in lines:
        # A truncated line was never acknowledged to the user, so it is safe to skip.
        with suppress(ValueError):
            yield json.loads(line)


def _replay_version_2_change(
    log: AnnotationLog, key: list[Any], old_value: Any, new_value: Any
) -> AnnotationLog:
    """Apply a compare-and-set change, as the journal of a format 2 model stores them."""
    target: AnnotationTarget
    match key:
        case ["tag", name]:
            default = "" if name in log.tag_set.names else None
            if log.tag_set.descriptions.get(name, default) != old_value:
                return log
            return log.remove_tag(name) if new_value is None else log.add_tag(name, new_value)
        case ["token", sentence, position]:
            target = TokenTarget("", tuple(sentence), position)
        case _:
            _, target = key
    if log.get_tags(target) != tuple(old_value or ()):
        return log
    tags = new_value or ()
    log = log.replace_tags([*log.tag_set.names, *tags])
    return log.record_answers([AnswerRecord(target, tags)], "workbench")


def replay_journal(log: AnnotationLog, lines: Sequence[bytes]) -> AnnotationLog:
    """Return the `log` of a model file, with the entries in its journal's `lines`."""
    additions = AnnotationLog()
    for record in _parse_lines(lines):
        if isinstance(record, dict):
            additions = additions.merge(AnnotationLog.from_state(record))
        elif isinstance(record, list):
            for change in record:
                log = _replay_version_2_change(log, *change)
    return log.merge(additions)
