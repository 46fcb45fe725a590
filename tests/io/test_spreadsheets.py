"""Text stays text in CSV and xlsx."""

import csv

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmmm import InputError
from bmmm.io.spreadsheets import read_table, write_table

# A spreadsheet program would convert each of these to a formula, a number, a date or an error.
CONVERTIBLE = ["=", "=SUM(A1)", "TRUE", "007", "1-2", "1e5", "3.50", "Mar-1", "-ko", "@a", "#N/A"]
ESCAPE_SEQUENCES = ["'", "'=", "'ochkin", "_x0041_", "true", "'true", "<r>a&b</r>", "http://a.b"]
RANDOM_CELLS = st.text("a1='\",;\n\x01é", min_size=1).filter(str.strip)
CELLS = st.sampled_from([*CONVERTIBLE, *ESCAPE_SEQUENCES]) | RANDOM_CELLS


@pytest.fixture
def rows():
    return [[cell] for cell in [*CONVERTIBLE, "cat", "12"]]


@given(
    cells=st.lists(CELLS, min_size=1, max_size=5), file_name=st.sampled_from(["a.csv", "a.xlsx"])
)
def test_cells_round_trip(tmp_path, cells, file_name):
    write_table(tmp_path / file_name, ("word", "n"), [(cell, 1) for cell in cells])
    _, *data_rows = read_table(tmp_path / file_name)
    assert [row.cells for row in data_rows] == [[cell, "1"] for cell in cells]


def test_csv_escapes_only_convertible_text(tmp_path, rows):
    write_table(tmp_path / "a.csv", ["word"], rows)
    with open(tmp_path / "a.csv", encoding="utf-8-sig") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert cells == ["word", *(f"'{cell}" for cell in CONVERTIBLE), "cat", "12"]


def test_xlsx_stores_strings_unescaped(tmp_path, rows):
    write_table(tmp_path / "a.xlsx", ["word"], rows)
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    cells = [(cell.value, cell.data_type) for (cell,) in sheet.iter_rows(min_row=2)]
    assert cells == [(value, "s") for (value,) in rows]


def test_csv_does_not_escape_the_words_true_and_false(tmp_path):
    write_table(tmp_path / "a.csv", ["word"], [["true"], ["False"]])
    assert (tmp_path / "a.csv").read_text("utf-8-sig").split() == ["word", "true", "False"]


@pytest.mark.parametrize(
    ("character", "max_length"), [("a", 32_767), ("𐐀", 16_383), ("\x01", 4_681)]
)
def test_xlsx_cell_limit_counts_escaped_code_units(tmp_path, character, max_length):
    path = tmp_path / "a.xlsx"
    write_table(path, ["word"], [[character * max_length]])
    assert read_table(path)[1].cells == [character * max_length]
    with pytest.raises(InputError, match="row 2: a cell would exceed"):
        write_table(path, ["word"], [[character * (max_length + 1)]])


@pytest.mark.parametrize("content", [b"", b"word,tag", b"PK\x05\x06" + bytes(18)])
def test_invalid_workbook_is_rejected(write_file, content):
    with pytest.raises(InputError, match="not a readable xlsx workbook"):
        read_table(write_file("a.xlsx", content))


def test_stray_distant_cell_is_reported(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "word"
    workbook.active["XFD1048576"] = "x"
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="extends to cell XFD1048576"):
        read_table(tmp_path / "a.xlsx")
