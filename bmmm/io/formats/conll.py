"""CoNLL-X: a column file whose rows are numbered within each sentence."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import override

import numpy as np

from bmmm._util.arrays import Array
from bmmm.io.byte_spans import ByteSpans
from bmmm.io.formats.base import FileHead
from bmmm.io.formats.column_heuristics import BoundaryColumn, ColumnCells
from bmmm.io.formats.columns import ColumnsFormat, TokenRows
from bmmm.io.input_files import Chunk

N_FIELDS = 10
FORM_COLUMN = 1
UPOS_COLUMN = 3  # CoNLL-X calls it CPOSTAG.
_ROW_ID = re.compile(r"[0-9]{1,9}([-.][0-9]+)?")  # A word (2), range (2-3) or empty node (5.1).


class ConllFormat(ColumnsFormat):
    """CoNLL-X, or any subset of its columns. Comments, ranges and empty nodes are not tokens."""

    name = "conll"

    def __init__(self, head: FileHead) -> None:
        super().__init__(head)
        self.min_columns = max(self.min_columns, min(self.n_columns, N_FIELDS))
        self.boundary_column = None if head.has_blank_lines else BoundaryColumn(0, "1")

    @classmethod
    @override
    def matches_head(cls, head: FileHead) -> bool:
        rows = [row for row in head.rows if len(row) > 2 and _ROW_ID.fullmatch(row[0])]
        if 2 * len(rows) <= sum(not line.startswith("#") for line in head.lines):
            return False
        if len(rows[0]) == N_FIELDS:
            return True
        if len(rows[0]) < N_FIELDS and all(row[FORM_COLUMN].isdecimal() for row in rows):
            return False
        # Token positions increase by 1 or restart at 1, whereas sentence numbers repeat.
        positions = [int(row[0]) for row in rows if row[0].isdecimal()]
        n_valid_steps = sum(
            current == previous + 1 or (current == 1 and previous != 1)
            for previous, current in pairwise(positions)
        )
        return 2 * n_valid_steps >= len(positions) - 1

    @staticmethod
    @override
    def _is_metadata(line: str) -> bool:
        return line.startswith("#")

    @override
    def _select_columns(self, columns: list[ColumnCells]) -> tuple[int, int | None]:
        options = self.read_options
        word_column = options.word_column - 1 if options.word_column else FORM_COLUMN
        if options.tag_column or len(columns) == 3:
            _, tag_column = super()._select_columns(columns)
            return word_column, tag_column
        return word_column, UPOS_COLUMN if word_column < UPOS_COLUMN < len(columns) else None

    @override
    def _classify_lines(
        self, chunk: Chunk, lines: ByteSpans, first_field_ends: Array
    ) -> tuple[Array, Array]:
        is_metadata = np.frombuffer(lines.data, np.uint8)[lines.starts] == ord("#")
        row_lines = np.flatnonzero(~is_metadata)
        first_fields = ByteSpans(lines.data, lines.starts, first_field_ends).take(row_lines)
        row_ids, row_id_indices = first_fields.factorize()
        for index, row_id in enumerate(row_ids):
            if not _ROW_ID.fullmatch(row_id):
                start = first_fields.starts[np.argmax(row_id_indices == index)]
                # The extra byte makes `splitlines` count the row's own line.
                line_index = len((chunk.data[:start] + b".").splitlines()) - 1
                message = f"a CoNLL row starts with a number and a tab, not {row_id[:30]!r}"
                raise chunk.create_error(line_index, message)
        is_word_id = np.array([row_id.isdigit() for row_id in row_ids], bool)
        is_metadata[row_lines] = ~is_word_id[row_id_indices]
        return is_metadata, np.zeros(len(is_metadata), bool)

    @override
    def select_class_column(self, rows: TokenRows, names: Sequence[str]) -> int:
        # An eleventh column of class numbers or `names` is from an earlier run, and is replaced.
        if (rows.widths == N_FIELDS + 1).all():
            values, _ = rows.get_column(N_FIELDS).factorize()
            if all(value.isdecimal() or value in names for value in values):
                return N_FIELDS
        return super().select_class_column(rows, names)
