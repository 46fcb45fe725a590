"""The columns of the sheets that bmmm writes for correction, and the values that users put there.

A sheet records what was exported beside each editable cell: `taught` has the user's answer, and
`guess` the model's prediction. The next column's header has the export id, which identifies the
state of the model. These precede the informative columns, which users often delete.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.errors import InputError
from bmmm.io.spreadsheets import Cell
from bmmm.text.corpus import Corpus

TAGGED_TEXT_COLUMNS = ("sentence", "word", "class")
EXPORT_COLUMN = "export"  # Its cells are empty.
CORRECTABLE_TEXT_COLUMNS = (
    *TAGGED_TEXT_COLUMNS,
    *("taught", "guess", EXPORT_COLUMN, "position", "context"),
)
DICTIONARY_COLUMNS = (
    *("word", "tag", "taught", "guess", EXPORT_COLUMN, "confirmed", "confidence", "runner-up"),
    *("count", "other forms", "example", "reference", "glosses"),
)
MAX_CONTEXT_LENGTH = 4_000  # In characters. Each of a sentence's rows repeats its context.
CONTEXT_SPACE = "␣"  # A space within a token.

_EXPORT_HEADER = re.compile(rf"{EXPORT_COLUMN} (\d+) ([0-9a-f]+)")

# These include the Booleans of Excel's major locales, as it saves them in CSV.
_CONFIRMATIONS = frozenset(
    (
        *("yes", "y", "true", "1", "x", "ok", "✓", "✔", "ja", "oui", "si", "sí", "sim", "ya"),
        *("wahr", "waar", "vrai", "vero", "verdadero", "verdadeiro", "истина"),
    )
)
_NON_CONFIRMATIONS = frozenset(
    (
        *("", "no", "n", "false", "0", "-", "?", "nein", "nee", "non", "não"),
        *("falsch", "onwaar", "faux", "falso", "ложь"),
    )
)


def parse_confirmation(cell: str, location: str) -> bool:
    """Return whether a `cell` under `confirmed` says yes. `location` prefixes the error message."""
    value = cell.casefold()
    if value not in _CONFIRMATIONS and value not in _NON_CONFIRMATIONS:
        raise InputError(f"{location}: 'confirmed' must be yes, no or empty, not {cell!r:.40}")
    return value in _CONFIRMATIONS


def format_header(columns: Sequence[str], export_id: str) -> list[str]:
    """Return the header for `columns`, with `export_id` in the name of `EXPORT_COLUMN`."""
    return [f"{name} {export_id}" if name == EXPORT_COLUMN else name for name in columns]


def parse_export_id(header: Sequence[str]) -> str:
    """Return the export id in the normalized `header`, or "" if it has none."""
    matches = filter(None, map(_EXPORT_HEADER.fullmatch, header))
    return next(("-".join(match.groups()) for match in matches), "")


def is_dictionary_header(header: Sequence[str]) -> bool:
    """Return whether the normalized `header` is that of bmmm's word list, of any version."""
    has_own_column = "taught" in header or {"confidence", "runner up"} <= set(header)
    return has_own_column and "word" in header and "tag" in header


def parse_context(cell: str) -> list[str]:
    """Return the words of a `cell` under `context`."""
    return [word.replace(CONTEXT_SPACE, " ") for word in cell.split(" ")]


def iter_correctable_rows(
    corpus: Corpus, labels: Array, is_labeled: Array, names: Sequence[str]
) -> Iterator[Sequence[Cell]]:
    """Yield the cells of `CORRECTABLE_TEXT_COLUMNS` for each token.

    A row identifies its token alone, so the sheet may be sorted, and rows may be deleted.

    Args:
        corpus: The text.
        labels: Each token's index in `names`, with shape (n_tokens,).
        is_labeled: For each token, whether its tag is the user's label.
        names: The name of each class.
    """
    tags = np.array(names, object)[labels]
    sentences = zip(
        corpus.sentence_ids,
        corpus,
        corpus.split_by_sentence(tags),
        corpus.split_by_sentence(np.where(is_labeled, tags, "")),
        strict=True,
    )
    for sentence_id, words, sentence_tags, answers in sentences:
        context = " ".join(word.replace(" ", CONTEXT_SPACE) for word in words)
        if len(context) > MAX_CONTEXT_LENGTH:
            context = ""
        tokens = zip(words, sentence_tags, answers, strict=True)
        for position, (word, tag, answer) in enumerate(tokens, 1):
            yield sentence_id, word, tag, answer, tag, "", position, context
