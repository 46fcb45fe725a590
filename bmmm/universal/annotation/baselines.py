"""Find what bmmm had exported in each row of a returned sheet, so that only changes are learnt.

A sheet states it in its columns `taught` and `guess`. A TSV file has no such columns, and users
delete them. Its rows are then compared with the cached copy of a recent export, or else with the
nearest state of the model. A difference that may be the guess of another state is not learnt.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.errors import InputError, warn_user
from bmmm.io.input_files import PathLike
from bmmm.io.output_records import find_output_copies
from bmmm.io.tag_status import MIN_COMPARED_ROWS, has_copied_tags
from bmmm.universal.annotation.answers import TokenTarget, get_target_word
from bmmm.universal.annotation.dictionary_export import rank_predictions
from bmmm.universal.annotation.log import AnnotationLog
from bmmm.universal.annotation.returned_sheets import ReturnedSheet, read_returned_sheets
from bmmm.universal.annotation.state_comparison import SheetComparison, StateSearch
lazy from bmmm.universal.model import UniversalModel

# The rows that the user declares to be hers, in a file that has no column `guess`.
type LearntRows = Literal["changes", "all"]

# The agreement that shows an export, if the file has an export's path, or its header or words.
MIN_SAME_PATH_AGREEMENT = 0.5
MIN_HEADER_AGREEMENT = 0.9
MIN_CLASS_TABLE_COVERAGE = 0.9  # Of the model's words.
MAX_ADDED_WORD_FRACTION = 0.1
CONFIDENCE_TOLERANCE = 0.011
MAX_LISTED_ROWS = 10


class Baseline(NamedTuple):
    """What bmmm exported.

    Attributes:
        answers: The answer in each row, as a cell or "".
        guesses: The guess in each row, likewise.
        export_id: The export id, or "" if it is unknown.
        is_prefilled: Whether the editable cells had those values. Those of questions are empty.
    """

    answers: list[str]
    guesses: list[str]
    export_id: str = ""
    is_prefilled: bool = True


def _get_stated_baseline(sheet: ReturnedSheet) -> Baseline | None:
    """Return the baseline in the sheet's own columns, if it has them."""
    if "guess" not in sheet.columns:
        return None
    if "taught" in sheet.columns or "confidence" in sheet.columns or "sentence" in sheet.columns:
        return Baseline(sheet.get_column("taught"), sheet.columns["guess"], sheet.export_id)
    # Questions are exported with an empty cell, so that typing the guess confirms it.
    conflicts = zip(sheet.get_column("conflict"), sheet.cells, strict=True)
    answers = [conflict if cell else "" for conflict, cell in conflicts]
    return Baseline(answers, [""] * len(answers), sheet.export_id, is_prefilled=False)


def _has_export_layout(sheet: ReturnedSheet, model: UniversalModel) -> bool:
    """Return whether `sheet` has a header of bmmm's, or lists nearly all the model's words."""
    n_listed = sum(target in model.counts.word_ids for target in set(sheet.targets))
    return sheet.is_export or n_listed >= MIN_CLASS_TABLE_COVERAGE * len(model.words)


def _is_marked_export(sheet: ReturnedSheet, model: UniversalModel) -> bool:
    """Return whether `sheet` has a header of bmmm's, or all the model's words in their order."""
    return sheet.is_export or sheet.targets[: len(model.words)] == list(model.words)


def _is_export(comparison: SheetComparison, min_agreement: float | None) -> bool:
    """Return whether the sheet of `comparison` has a program's guesses.

    `min_agreement` is the fraction of unchanged rows that suffices, given other evidence.
    """
    matches = (~comparison.is_changed[comparison.is_compared]).tolist()
    if min_agreement and sum(matches) >= min_agreement * max(len(matches), 1):
        return True
    return has_copied_tags(matches) or comparison.has_other_guesses


def _list_row_keys(sheet: ReturnedSheet) -> list[Sequence[object]]:
    """Return the keys by which to find each row in another version of `sheet`, best first.

    A token is found in its own sentence, in a copy of it, or in it after a word was respelled.
    """
    return [
        (key, key[1:], (key.sentence_id, len(key.sentence), key.position))
        if isinstance(key, TokenTarget)
        else (key,)
        for key in sheet.targets
    ]


def _read_copy(sheet: ReturnedSheet, path: PathLike, model: UniversalModel) -> list[str | None]:
    """Return the cell that each row of `sheet` has in the export at `path`, or None."""
    cells: dict[object, str] = {}
    with suppress(InputError, OSError):
        for copy in read_returned_sheets(path, model):
            for keys, cell in zip(_list_row_keys(copy), copy.cells, strict=True):
                cells |= dict.fromkeys(keys, cell)
    return [
        next((cells[key] for key in keys if key in cells), None) for keys in _list_row_keys(sheet)
    ]


def _find_nearest_copy(
    current: SheetComparison, path: PathLike, min_agreement: float | None
) -> tuple[SheetComparison, bool, str] | None:
    """Return the comparison with the cached output that the sheet is nearest to, if it is near.

    The other values are `OutputCopy.is_original` and `OutputCopy.export_id`.
    """
    candidates = []
    for copy_path, is_original, export_id in find_output_copies(path):
        cells = _read_copy(current.sheet, copy_path, current.model)
        if cells.count(None) <= MAX_ADDED_WORD_FRACTION * len(cells):
            comparison = current.replace_guesses(cells)
            if _is_export(comparison, MIN_SAME_PATH_AGREEMENT if export_id else min_agreement):
                candidates.append((comparison, is_original, export_id))
    return min(candidates, key=lambda item: (item[0].distance, not item[1]), default=None)


def _verify_predictions(comparison: SheetComparison) -> bool:
    """Return whether the columns `confidence` and `runner-up` are those of the compared state."""
    sheet = comparison.sheet
    model = comparison.model
    word_ids = model.counts.find_ids(list(map(str, sheet.targets)))
    probabilities = model.predict_word_probabilities(model.counts)[word_ids]
    _, confidences, runner_ups = rank_predictions(probabilities, model.names)
    is_current = []
    for index, cell in enumerate(sheet.columns["confidence"]):
        try:
            difference = abs(float(cell.replace(",", ".")) - confidences[index])
        except ValueError:
            difference = 1
        has_same_runner_up = sheet.columns["runner up"][index] == runner_ups[index]
        is_current.append(difference < CONFIDENCE_TOLERANCE and has_same_runner_up)
    return bool(np.array(is_current)[comparison.is_compared].all())


def _find_undecided_rows(comparison: SheetComparison, log: AnnotationLog) -> Array:
    """Return whether each row may have a guess, from a state that the comparison is not with."""
    sheet = comparison.sheet
    is_unknown = ~comparison.is_compared & ~comparison.is_answered
    # A few unseen words were added by the user. Many are the export of another text.
    is_unknown &= is_unknown.mean() > MAX_ADDED_WORD_FRACTION
    if "confidence" in sheet.columns and "runner up" in sheet.columns:
        return comparison.is_changed & (is_unknown | (not _verify_predictions(comparison)))
    # An answer may be newer than the export, whose guess must not contradict it.
    is_doubtful = is_unknown | comparison.is_rewritten | comparison.is_tie | comparison.is_answered
    for index in np.flatnonzero(comparison.is_changed).tolist():  # It may be an old answer.
        target = sheet.targets[index]
        keys = {target, get_target_word(target)}
        is_doubtful[index] |= any(log.has_recorded(key, [sheet.cells[index]]) for key in keys)
    return comparison.is_changed & (is_doubtful | comparison.has_changed_ties)


def _compare_with_export(
    sheet: ReturnedSheet, path: PathLike, model: UniversalModel, is_declared: bool
) -> tuple[SheetComparison, Array, str] | None:
    """Return the nearest baseline, the undecided rows and the export id, or None for no export.

    `is_declared` is whether the user says that the sheet is an export, and its changes are hers.
    """
    min_agreement = MIN_HEADER_AGREEMENT if _has_export_layout(sheet, model) else None
    search = StateSearch(sheet, model)
    nearest = search.current
    no_rows = np.zeros(len(sheet.cells), bool)
    if copy := _find_nearest_copy(nearest, path, min_agreement):
        nearest, is_original, export_id = copy
        if is_original and not (
            nearest.has_drift and search.find_nearest_state().distance < nearest.distance
        ):
            return nearest, nearest.is_changed & nearest.is_rewritten, export_id
    elif not (is_declared or _is_marked_export(sheet, model) or _is_export(nearest, min_agreement)):
        is_long = min_agreement or nearest.is_compared.sum() >= MIN_COMPARED_ROWS
        distant_states = map(search.compare_state, search.list_distant_steps() if is_long else ())
        if not any(_is_export(state, min_agreement) for state in distant_states):
            return None
    if _find_undecided_rows(nearest, model.log).any():
        nearest = min(search.find_nearest_state(), nearest, key=lambda state: state.distance)
    if is_declared:
        return nearest, no_rows, ""
    if not _is_export(nearest, min_agreement):
        return nearest, nearest.is_changed, ""
    return nearest, _find_undecided_rows(nearest, model.log), ""


def _warn_about_undecided_rows(sheet: ReturnedSheet, indices: list[int]) -> None:
    rows = ", ".join(
        f"{sheet.row_numbers[index]} ({get_target_word(sheet.targets[index]):.30})"
        for index in indices[:MAX_LISTED_ROWS]
    )
    warn_user(
        f"{sheet.name} looks like bmmm's output, but has no column 'guess' and no cached original, "
        f"so rows that may be old guesses are not learnt ({len(indices):,} in all: row {rows}). "
        "If they are your changes, pass --learn changes; if every tag is yours, --learn all "
        "(learn= in Python)"
    )


def find_baseline(
    sheet: ReturnedSheet, path: PathLike, model: UniversalModel, learn: LearntRows | None = None
) -> Baseline | None:
    """Return what was exported in each row of `sheet`, or None if bmmm did not write it.

    Args:
        sheet: A table of the file.
        path: The file.
        model: The model that is being taught.
        learn: As for `UniversalModel.teach`.
    """
    if baseline := _get_stated_baseline(sheet):
        return baseline
    if learn == "all" or not sheet.cells:
        return None
    result = _compare_with_export(sheet, os.path.realpath(path), model, learn == "changes")
    if result is None:
        return None
    comparison, is_undecided, export_id = result
    guesses = [
        None if is_row_undecided else guess
        for guess, is_row_undecided in zip(comparison.guesses, is_undecided.tolist(), strict=True)
    ]
    answers = list(sheet.get_column("taught"))
    confidences = sheet.get_column("confidence")
    confirmed_indices = sheet.find_confirmed_rows()
    undecided_indices = []
    for index, (cell, guess) in enumerate(zip(sheet.cells, guesses, strict=True)):
        is_confirmed = index in confirmed_indices
        if answers[index] or (cell == guess and not is_confirmed):
            continue
        current_tags = model.log.get_tags(sheet.targets[index])
        if guess and set(guess.split(", ")) <= set(current_tags):
            answers[index] = ", ".join(current_tags)
        elif guess in (None, cell) and is_confirmed and confidences[index] == "1":
            answers[index] = cell  # It was exported as an answer, which may be stale.
        if guess is None and not is_confirmed:
            undecided_indices.append(index)
    if undecided_indices:
        _warn_about_undecided_rows(sheet, undecided_indices)
    rows = zip(guesses, sheet.cells, strict=True)
    return Baseline(answers, [cell if guess is None else guess for guess, cell in rows], export_id)
