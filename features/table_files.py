"""Writers for feature tables, in formats that other programs can read."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np
lazy from scipy.io import mmwrite

from bmmm._util.errors import InputError
from bmmm._util.validation import reject_parameter
from bmmm.io.input_files import PathLike, get_suffix
from bmmm.io.output_files import check_output_path, open_atomic_output, open_text_output
from bmmm.io.spreadsheets import encode_csv
lazy from bmmm.features.table import FeatureTable

TABLE_SUFFIXES = (".npz", ".mtx", ".tsv", ".csv")
_MAX_NAME_ARRAY_BYTES = 2 << 30
_BYTES_PER_CHARACTER = 4
_TRIPLET_HEADER = ("word", "feature", "count")


def get_output_paths(path: PathLike) -> list[PathLike]:
    """Validate `path`, and return it with the row and column name files of Matrix Market."""
    suffix = get_suffix(path)
    if suffix not in TABLE_SUFFIXES:
        requirement = f"a name that ends in one of {', '.join(TABLE_SUFFIXES)}"
        reject_parameter("path", str(path), requirement)
    if suffix == ".npz" and Path(path).suffix.lower() != ".npz":
        raise InputError(f"cannot write {path}: an .npz file is compressed already")
    if suffix == ".mtx":
        return [path, f"{path}.words.txt", f"{path}.columns.txt"]
    return [path]


def save_table(table: FeatureTable, path: PathLike) -> None:
    """Write `table` in the format that the suffix of `path` names."""
    output_paths = get_output_paths(path)
    check_output_path(path, table.sources)
    match get_suffix(path):
        case ".npz":
            _save_npz(table, path)
        case ".mtx":
            _save_matrix_market(table, *output_paths)
        case _:
            _save_triplets(table, path)


def _save_npz(table: FeatureTable, path: PathLike) -> None:
    """Write the arrays that `scipy.sparse.load_npz` reads, and the row and column names."""
    for names in (table.words, table.columns):
        # Without pickle, NumPy pads every string to the length of the longest.
        max_length = max(map(len, names), default=0)
        if _BYTES_PER_CHARACTER * len(names) * max_length > _MAX_NAME_ARRAY_BYTES:
            raise InputError("the longest word makes the names too large for .npz: save as .mtx")
    matrix = table.matrix
    with open_atomic_output(path) as file:
        np.savez_compressed(
            file,
            format=b"csr",
            shape=matrix.shape,
            data=matrix.data,
            indices=matrix.indices,
            indptr=matrix.indptr,
            _is_array=True,
            words=table.words,
            columns=table.columns,
            kinds=list(table.spans),
            spans=[(span.start, span.stop) for span in table.spans.values()],
        )


def _save_matrix_market(
    table: FeatureTable, matrix_path: PathLike, words_path: PathLike, columns_path: PathLike
) -> None:
    words_text = "".join(f"{word}\n" for word in table.words)
    columns_text = "".join(f"{column}\n" for column in table.columns)
    if (words_text.count("\n"), columns_text.count("\n")) != table.matrix.shape:
        raise InputError("a word contains a newline, which .mtx name files cannot: save as .npz")
    comment = "\n".join(
        f"{name}: columns {span.start + 1} to {span.stop}" for name, span in table.spans.items()
    )
    content = io.BytesIO()
    mmwrite(content, table.matrix, comment=comment, symmetry="general")
    with (
        open_text_output(matrix_path) as matrix_file,
        open_text_output(words_path) as words_file,
        open_text_output(columns_path) as columns_file,
    ):
        matrix_file.write(content.getbuffer())
        words_file.write(words_text.encode())
        columns_file.write(columns_text.encode())


def _save_triplets(table: FeatureTable, path: PathLike) -> None:
    """Write a (word, feature, count) row for each stored value, as CSV or quoted TSV."""
    matrix = table.matrix
    words = np.repeat(np.array(table.words, object), np.diff(matrix.indptr))
    features = np.array(table.columns, object)[matrix.indices]
    rows = zip(words, features, matrix.data.tolist(), strict=True)
    encode_rows = encode_csv if get_suffix(path) == ".csv" else _encode_quoted_tsv
    with open_text_output(path) as file:
        file.write(encode_rows(_TRIPLET_HEADER, rows))


def _encode_quoted_tsv(header: Iterable[str], rows: Iterable[Iterable[object]]) -> bytes:
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter="\t", lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(header)
    writer.writerows(rows)
    return buffer.getvalue().encode()
