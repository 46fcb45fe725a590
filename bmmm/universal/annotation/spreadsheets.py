"""Write question spreadsheets."""

import re
from collections.abc import Sequence

from bmmm._util.errors import InputError
from bmmm.io.input_files import PathLike, get_suffix
from bmmm.io.sheet_columns import EXPORT_COLUMN, format_header
from bmmm.io.spreadsheets import Cell, write_table
from bmmm.universal.annotation.answers import compute_token_id
from bmmm.universal.annotation.questions import N_EXAMPLES, Question

SPREADSHEET_FORMATS = ("csv", "xlsx")
SKIP_MARKER = "?"
MIN_RUNNER_UP_PROBABILITY = 0.005
QUESTION_COLUMNS = (
    *("word", "tag", "guess", "conflict", EXPORT_COLUMN, "runner-up", "count", "glosses"),
    *(f"example {number}" for number in range(1, N_EXAMPLES + 1)),
)
# The cell under `word` of a question on one token. It locates the token without any other column.
TOKEN_CELL = re.compile(r".+ \(only here, #([0-9a-f]+)\)")


def get_runner_up(question: Question) -> str:
    """Return the second most probable tag of `question`, or "" if it is negligible."""
    name, probability = [*question.tags.items(), ("", 0)][1]
    return name if probability >= MIN_RUNNER_UP_PROBABILITY else ""


def _format_question_row(question: Question, has_conflicts: bool) -> Sequence[Cell]:
    conflicting_tags = dict.fromkeys(tag for tags in question.alternatives for tag in tags)
    token = question.token
    return (
        f"{token.word} (only here, #{compute_token_id(token)})" if token else question.word,
        "",
        question.guess,
        *([", ".join(conflicting_tags)] if has_conflicts else []),
        "",
        get_runner_up(question),
        question.count,
        "; ".join(question.glosses),
        *map(str, question.examples),
    )


def write_questions(path: PathLike, questions: Sequence[Question], export_id: str) -> None:
    """Write a row for each of `questions` to `path`, with the column "tag" empty for the answer.

    If any has conflicting answers, the column "conflict" lists their tags. The header has
    `export_id`.
    """
    if path != "-" and get_suffix(path).removeprefix(".") not in SPREADSHEET_FORMATS:
        raise InputError(f"cannot write questions to {path}: name it .xlsx or .csv")
    has_conflicts = any(question.alternatives for question in questions)
    header = [name for name in QUESTION_COLUMNS if has_conflicts or name != "conflict"]
    rows = (_format_question_row(question, has_conflicts) for question in questions)
    write_table(path, format_header(header, export_id), rows)
