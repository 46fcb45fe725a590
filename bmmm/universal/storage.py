"""Reading and writing a model file that has answers, so that none of them is lost."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from bmmm._util.errors import InputError, warn_user
from bmmm.io.archive import report_corruption, write_archive
from bmmm.io.input_files import PathLike
from bmmm.io.output_files import move_to_numbered_name, stage_output
from bmmm.models.base import Model
from bmmm.models.model_files import get_journal_path, lock_file
from bmmm.models.serialization import read_model, read_model_state
from bmmm.universal.annotation.answers import get_target_word
from bmmm.universal.annotation.journal import Journal, replay_journal
from bmmm.universal.annotation.log import AnnotationLog
from bmmm.universal.annotation.update_rules import merge_rerun
from bmmm.universal.model import UniversalModel, restore_logs
from bmmm.universal.teaching import warn_of_conflicts

# Two texts are in one language if this fraction of the frequent words of either is in the other.
MIN_SHARED_WORD_FRACTION = 0.5
N_COMPARED_WORDS = 50


def load_with_journal(path: PathLike) -> Model:
    """Load the model at `path` with its journal's answers, and save those in it if possible."""
    journal = Journal(path)
    lines = journal.read_lines()  # First, since a save deletes the journal after it has written.
    model = read_model(path)
    if not isinstance(model, UniversalModel):
        return model
    with report_corruption(journal.path):
        log = replay_journal(model.log, lines)
    model = model.apply_log(log)
    model.inherited_log = model.log
    with suppress(OSError, InputError):
        if os.access(path, os.W_OK):
            with lock_file(path, blocking=False):
                if journal.read_lines() == lines:
                    merge_and_write(model, path, notify=False)
    return model


def _select_frequent_words(words: Iterable[str]) -> list[str]:
    return [word for word in words if any(map(str.isalpha, word))][:N_COMPARED_WORDS]


def is_same_language(words: list[str], other_words: list[str]) -> bool:
    """Return whether two vocabularies, most frequent first, can share their answers."""
    for first, second in ((words, other_words), (other_words, words)):
        frequent_words = _select_frequent_words(first)
        n_shared = len(set(second).intersection(frequent_words))
        if n_shared >= MIN_SHARED_WORD_FRACTION * len(frequent_words):
            return True
    return False


def _read_saved_log(path: PathLike, lines: list[bytes]) -> tuple[AnnotationLog, Any]:
    """Return the log in `path` and its journal's `lines`, and its vocabulary or None."""
    log = AnnotationLog()
    words = None
    if os.path.exists(path):
        state = read_model_state(path)
        with report_corruption(path):
            words = state["vocabulary"]["words"]
            if "log" in state["parameters"]:
                _, log = restore_logs(state["parameters"])
    with report_corruption(get_journal_path(path)):
        return replay_journal(log, lines), words


def has_unmergeable_answers(model: Model, path: PathLike) -> bool:
    """Return whether `path` has answers that `model` lacks and cannot take over."""
    return _merge_saved_log(model, path, Journal(path).read_lines()) is None


def _warn_of_replaced_answers(
    path: PathLike, saved_log: AnnotationLog, new_log: AnnotationLog, merged_log: AnnotationLog
) -> None:
    """List the answers of `saved_log` that a rerun replaced, though `new_log` had not seen them."""
    replacements = merged_log.subtract(saved_log).subtract(new_log).entries.values()
    descriptions = [
        f"{get_target_word(entry.target)} ({', '.join(old_tags)})"
        for entry in replacements
        if (old_tags := saved_log.get_tags(entry.target)) != entry.tags
    ]
    if descriptions:
        warn_user(
            f"{path} had other answers from the same source, which now remain only in its log: "
            f"{', '.join(descriptions):.300}"
        )


def _merge_saved_log(
    model: Model, path: PathLike, lines: list[bytes], notify: bool = False
) -> AnnotationLog | None:
    """Return the log of `model` merged with that at `path`, or None if that would lose answers."""
    try:
        saved_log, saved_words = _read_saved_log(path, lines)
    except InputError:  # It is corrupt, or from a later release.
        return None
    if not isinstance(model, UniversalModel):
        return None if saved_log.answers or saved_log.tag_set.descriptions else AnnotationLog()
    log = model.log
    if model.loaded_from and os.path.realpath(model.loaded_from) == os.path.realpath(path):
        is_related = saved_words in (None, model.words)
        if is_related or is_same_language(saved_words, model.words):
            return log.merge(saved_log)
    elif not saved_log.entries and not saved_log.tag_set.descriptions:
        return log  # A list of tags alone is a setting, which a new model replaces.
    elif saved_words is None or is_same_language(saved_words, model.words):
        merged_log = merge_rerun(log, saved_log, model.inherited_log)
        if notify:
            _warn_of_replaced_answers(path, saved_log, log, merged_log)
        return merged_log
    return None if saved_log.subtract(log).answers else log


def _back_up_model(path: PathLike) -> None:
    """Copy the model file at `path` to a backup name, and move its journal there."""
    target = Path(path).resolve()
    journal_path = get_journal_path(path)
    with stage_output(target) as staged:
        if target.exists():
            shutil.copy2(target, staged.path)
            backup_path = move_to_numbered_name(staged.path, target, "backup")
            with suppress(FileNotFoundError):
                os.replace(journal_path, get_journal_path(backup_path))
        else:
            backup_path = move_to_numbered_name(journal_path, journal_path, "backup")
    warn_user(f"{path} had answers that this model cannot take over: it is kept as {backup_path}")


def merge_and_write(model: Model, path: PathLike, notify: bool) -> Model:
    """Implement `save_model` for a `path` that may have answers. The caller holds its lock."""
    journal = Journal(path)
    lines = journal.read_lines()
    log = _merge_saved_log(model, path, lines, notify)
    merged_model = model
    if log is None:
        _back_up_model(path)
    elif isinstance(model, UniversalModel):
        merged_model = model.apply_log(log)
    write_archive(path, merged_model.to_state())
    journal.delete_if_saved(lines)
    if notify and log and isinstance(model, UniversalModel) and merged_model is not model:
        old_answers = model.answers.to_target_dict().items()
        n_changes = len(dict(log.answers.to_target_dict().items() ^ old_answers))
        if n_changes:
            warn_user(
                f"{path} had answers that this model lacks, for {n_changes:,} of its words or "
                "tokens: the saved model keeps them"
            )
        warn_of_conflicts(model.log, log)
    return merged_model
