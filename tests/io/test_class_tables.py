"""Exported class tables."""

import csv

import pytest
from format_samples import SPECIAL_TOKENS

import bmmm
from bmmm import InputError
from bmmm.io.spreadsheets import read_table

N_CLASSES = 9
SPELLINGS = ["café", "cafe\u0301", "o\u0301"]


@pytest.fixture(scope="module")
def model(toy_corpus):
    model = bmmm.fit([*toy_corpus, [*SPECIAL_TOKENS, "26 000", *SPELLINGS]], N_CLASSES)
    model.names = {0: "=FIRST"}
    return model


@pytest.fixture
def named_model(toy_directory, tmp_path):
    """Return the toy model with the class of "the" named, and save it as `m`."""
    model = bmmm.load(toy_directory / "toy.bmmm")
    model.names = {model.classes["the"]: "DET"}
    model.save(tmp_path / "m")
    return model


@pytest.mark.parametrize(("format", "attribute"), [("tsv", "names"), ("paths", "paths")])
def test_table_round_trips(model, tmp_path, format, attribute):
    model.export(tmp_path / "table", format)
    values = getattr(model, attribute)
    expected = {word: values[label] for word, label in model.classes.items()}
    assert bmmm.read_classes(tmp_path / "table") == expected


def test_paths_count_every_spelling(model, tmp_path):
    model.export(tmp_path / "paths", "paths")
    rows = [line.split("\t") for line in (tmp_path / "paths").read_text().split("\n")[:-1]]
    assert sum(int(count) for _, _, count in rows) == model.counts.n_tokens
    assert set(SPELLINGS) <= {word for _, word, _ in rows}
    assert model.classes["cafe\u0301"] == model.classes["café"]


def test_paths_are_leaves_of_full_binary_tree(model):
    assert len(set(model.paths)) == N_CLASSES
    assert sum(2 ** -len(path) for path in model.paths) == 1  # Kraft's equality.


def test_csv_escapes_formulas(model, tmp_path):
    model.export(tmp_path / "table", "csv")
    with open(tmp_path / "table", encoding="utf-8-sig", newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {"'=1+1", "'=FIRST", '"'} <= cells
    assert not any(cell.startswith("=") for cell in cells)


def test_csv_has_class_name_and_number(named_model, tmp_path):
    named_model.export(tmp_path / "words.csv")
    cells = next(row.cells for row in read_table(tmp_path / "words.csv") if row.cells[0] == "the")
    assert cells[1] == "DET"
    assert cells[3] == str(named_model.classes["the"])


def test_numbers_option_replaces_names(named_model, run_cli):
    assert f"the\t{named_model.classes['the']}\n" in run_cli("export", "m", "--numbers")


def test_mkcls_numbers_classes_from_two(named_model, run_cli):
    lines = run_cli("export", "m", "--format", "mkcls").splitlines()
    expected = {word: str(label + 2) for word, label in named_model.classes.items()}
    assert dict(line.split("\t") for line in lines) == expected


def test_word_with_tab_is_rejected(tmp_path):
    model = bmmm.fit([["a\tb", "c"]])
    with pytest.raises(InputError, match="tab or a line end"):
        model.export(tmp_path / "table")
