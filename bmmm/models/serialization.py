"""Loading and saving models."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from bmmm import registry
from bmmm._util.errors import InputError
from bmmm._util.garbage_collection import pause_garbage_collection
from bmmm.features.base import FeatureKind
from bmmm.io.archive import (
    has_zip_signature,
    may_contain_key,
    read_archive,
    report_corruption,
    write_archive,
)
from bmmm.io.input_files import PathLike, get_suffix
from bmmm.io.output_files import check_output_path
from bmmm.models.base import Model
from bmmm.models.model_files import get_journal_path, lock_file
lazy from bmmm.io.spreadsheets import is_workbook
lazy from bmmm.io.word_lists import read_classes
lazy from bmmm.models.migration import migrate_state


def load(path: PathLike, features: Iterable[FeatureKind] = ()) -> Model:
    """Load a saved model. No code in the file is executed.

    Args:
        path: The model file.
        features: The custom features that the model was fitted with, in the same order. The file
            cannot hold their code, and the model needs them to classify unseen words.
    """
    has_journal = get_journal_path(path).exists()
    model: Model = registry.load_with_journal(path) if has_journal else read_model(path)
    if features := list(features):
        model.attach_features(features)
    return model


def read_model_state(path: PathLike) -> dict[str, Any]:
    """Return the state that the model file at `path` stores, in the current schema."""
    version, state = read_archive(path)
    if "labels" not in state:
        raise InputError(f"{path} is a checkpoint, not a finished model")
    with report_corruption(path):
        state = migrate_state(version, state)
        method = state["spec"]["method"]
        if method not in registry.METHODS:
            raise InputError(f"{path} has the unknown method {method!r:.40}: upgrade bmmm")
    return state


@pause_garbage_collection()
def read_model(path: PathLike) -> Model:
    """Return the model in the file at `path`, without the answers in its journal."""
    state = read_model_state(path)
    model_class = resolve_name(registry.METHODS[state["spec"]["method"]].model_class)
    with report_corruption(path):
        model: Model = model_class.from_state(state)
    model.loaded_from = os.path.abspath(path)
    return model


def _may_have_answers(path: PathLike) -> bool:
    if get_journal_path(path).exists():
        return True
    with suppress(InputError):  # Anything but an archive is backed up as any output is.
        return os.path.isfile(path) and may_contain_key(path, "log", "answers")
    return False


@pause_garbage_collection()
def save_model[ModelType: Model](
    model: ModelType, path: PathLike, notify: bool = True
) -> ModelType:
    """Write `model` to `path` under its lock, with the answers that the file and its journal have.

    If `model` cannot take those over, because it is of another method or another language, the
    file is kept under a backup name.

    Args:
        model: The model to save. It is not modified.
        path: The model file.
        notify: Whether to warn that answers were merged.

    Returns:
        The model that was written.
    """
    check_output_path(path, model.counts.sources)
    if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
        write_archive(path, model.to_state())
        return model
    with lock_file(path):
        if _may_have_answers(path):
            return registry.merge_and_write(model, path, notify)
        write_archive(path, model.to_state())
    return model


def is_model_file(path: PathLike) -> bool:
    """Return whether `path` is a model, and not a word list. An xlsx workbook is a zip too."""
    if path != "-":
        os.stat(path)  # Raise the usual error for a missing file.
    is_zip = os.path.isfile(path) and has_zip_signature(path)
    return get_suffix(path) == ".bmmm" or (is_zip and not is_workbook(path))


def load_classes(path: PathLike, encoding: str = "utf-8") -> Model | dict[str, str]:
    """Load a model, or read another tool's class table or `paths` file with this `encoding`."""
    return load(path) if is_model_file(path) else read_classes(path, encoding)


def check_answers_preserved(path: PathLike, model: Model) -> None:
    """Raise `InputError` if `path` holds a model with answers that `model` cannot take over."""
    if _may_have_answers(path) and registry.has_unmergeable_answers(model, path):
        raise InputError(
            f"cannot write {path}: it is a taught model, whose answers would be lost. "
            f"Choose another name; a fit with --init {path} keeps them"
        )
