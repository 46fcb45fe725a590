"""Write each word's class as TSV, CSV, xlsx, Brown `paths` or an mkcls table."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from bmmm._util.arrays import Array
from bmmm._util.errors import InputError
from bmmm._util.validation import check_choice
from bmmm.io.dictionary_entries import DraftEntry
from bmmm.io.input_files import PathLike, get_suffix
from bmmm.io.lift import write_lift
from bmmm.io.output_files import check_output_suffix, open_text_output
from bmmm.io.spreadsheets import write_table
from bmmm.text.counts import Counts, normalize_nfc

# The writer of each dictionary format, whose name is also its suffix.
DICTIONARY_WRITERS: dict[str, Callable[[PathLike, Iterable[DraftEntry]], None]] = {
    "lift": write_lift
}
TAB_SEPARATED_FORMATS = ("tsv", "paths", "mkcls")
EXPORT_FORMATS = ("tsv", "csv", "xlsx", "paths", "mkcls", *DICTIONARY_WRITERS)
# GIZA++ reserves class 0 for unknown words, and mkcls reserves 1 for the sentence boundary.
FIRST_MKCLS_CLASS = 2


def resolve_export_format(path: PathLike, format: str | None) -> str:
    """Return `format` if it is given, or else the format of the suffix of `path`, or "tsv".

    Raises:
        InputError: `format` is unknown, or the suffix of `path` names another format.
    """
    extension = get_suffix(path).removeprefix(".")
    if extension.startswith("conll"):
        raise InputError(f"cannot export words to {path}: `bmmm tag` writes CoNLL-U")
    if format is None:
        check_output_suffix(path, [*(f".{name}" for name in EXPORT_FORMATS), ".tab"])
        return extension if extension in EXPORT_FORMATS else "tsv"
    check_choice("format", format, EXPORT_FORMATS)
    generic_suffixes = [".tsv", ".tab"] if format in TAB_SEPARATED_FORMATS else []
    check_output_suffix(path, dict.fromkeys([f".{format}", *generic_suffixes]))
    return format


def _iter_spellings(counts: Counts, labels: Array) -> Iterator[tuple[str, int, int]]:
    """Yield (spelling, label, count) for each spelling in the text, most frequent word first."""
    variants_by_word = defaultdict(list)
    for spelling, count in counts.spellings.items():
        variants_by_word[normalize_nfc(spelling)].append((spelling, count))
    frequencies = counts.frequencies.tolist()
    for word, label, remaining_count in zip(
        counts.words, labels.tolist(), frequencies, strict=True
    ):
        for spelling, count in variants_by_word.get(word, ()):
            remaining_count -= count
            yield spelling, label, count
        if remaining_count:
            yield word, label, remaining_count


def write_class_table(
    path: PathLike,
    format: str,
    counts: Counts,
    labels: Array,
    names: Sequence[str],
    paths: Sequence[str],
) -> None:
    """Write the class of each word, in every Unicode composition that the text used.

    Args:
        path: The output file.
        format: One of `EXPORT_FORMATS`.
        counts: The training text's words and frequencies.
        labels: The class of each of those words, with shape (n_words,).
        names: The name of each class.
        paths: The bit string of each class. Only the format "paths" uses it.

    Raises:
        InputError: A word has a tab or a line end, and `format` is tab-separated.
    """
    rows = list(_iter_spellings(counts, labels))
    if format in ("csv", "xlsx"):
        cells = ((word, names[label], count, label) for word, label, count in rows)
        write_table(path, ("word", "class", "count", "number"), cells, format)
        return
    if re.search("[\t\r\n]", "".join(counts.words)):
        raise InputError(
            f"a word contains a tab or a line end, which format={format!r} cannot store: use csv"
        )
    if format == "paths":
        rows.sort(key=lambda row: paths[row[1]])
        lines = [f"{paths[label]}\t{word}\t{count}\n" for word, label, count in rows]
    elif format == "mkcls":
        lines = [f"{word}\t{label + FIRST_MKCLS_CLASS}\n" for word, label, _ in rows]
    else:
        lines = [f"{word}\t{names[label]}\n" for word, label, _ in rows]
    with open_text_output(path) as file:
        file.write("".join(lines).encode())
