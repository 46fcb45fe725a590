"""Question spreadsheets: the round trip through `ask` and `teach`."""

import shutil
import subprocess
import zipfile

import pytest

import bmmm
from bmmm.io.spreadsheets import read_table, write_table

# Unless these are escaped, spreadsheet programs read them as formulas, booleans, numbers or dates.
COERCIBLE_WORDS = ["=", "TRUE", "false", "007", "1-2", "=1+1", "'tis", "1e5", "-x", '"']
LIBREOFFICE_FORMAT_ARGUMENTS = {
    ".xlsx": ["xlsx"],
    ".csv": ["csv:Text - txt - csv (StarCalc):44,34,76", "--infilter=CSV:44,34,76"],
}


def read_cells(path):
    return [row.cells for row in read_table(path)]


def resave_with_libreoffice(path):
    """Return the path of a copy that LibreOffice saved, or `path` if it is not installed."""
    executable = shutil.which("soffice")
    if executable is None:
        return path
    output_directory = path.parent / "resaved"
    command = [
        executable,
        f"-env:UserInstallation={(path.parent / 'profile').as_uri()}",
        "--headless",
        *("--convert-to", *LIBREOFFICE_FORMAT_ARGUMENTS[path.suffix]),
        *("--outdir", output_directory),
        path,
    ]
    subprocess.run(command, check=True, capture_output=True)
    return output_directory / path.name


@pytest.fixture(scope="module")
def coercible_directory(toy_corpus, tmp_path_factory):
    """Return a directory with text.txt, which has `COERCIBLE_WORDS`, and its model.bmmm."""
    directory = tmp_path_factory.mktemp("coercible")
    sentences = [*toy_corpus, *[COERCIBLE_WORDS] * 3]
    (directory / "text.txt").write_text("".join(" ".join(words) + "\n" for words in sentences))
    bmmm.fit(directory / "text.txt", method="universal").save(directory / "model.bmmm")
    return directory


@pytest.fixture
def model_path(coercible_directory, tmp_path):
    return shutil.copy(coercible_directory / "model.bmmm", tmp_path)


@pytest.fixture(params=["questions.xlsx", "questions.csv"])
def sheet_path(request, coercible_directory, model_path, run_cli, tmp_path):
    path = tmp_path / request.param
    run_cli("ask", model_path, coercible_directory / "text.txt", "-n", 1_000, "-o", path)
    return path


def test_question_sheet_has_a_header_and_examples(sheet_path):
    header, *rows = read_cells(sheet_path)
    assert header[:3] == ["word", "tag", "guess"]
    column = header.index("example 1")
    assert [row[0] for row in rows if f"[{row[0]}]" not in row[column]] == []


def test_coercible_words_survive_the_round_trip(sheet_path, model_path, run_cli):
    header, *rows = read_cells(sheet_path)
    filled_rows = [[word, "x" if word in COERCIBLE_WORDS else "", *rest] for word, _, *rest in rows]
    write_table(sheet_path, header, filled_rows)
    run_cli("teach", model_path, resave_with_libreoffice(sheet_path), "-o", model_path)
    assert bmmm.load(model_path).answers == dict.fromkeys(COERCIBLE_WORDS, "X")


def test_unknown_tag_is_reported_with_its_row(sheet_path, model_path, run_cli):
    header, *rows = read_cells(sheet_path)
    rows[4][1] = "VREB"
    write_table(sheet_path, header, rows)
    message = "row 6: 'VREB' is not in the tag set; the nearest tag is VERB"
    run_cli("teach", model_path, sheet_path, "-o", model_path, expected_error=message)


def test_teach_command_withdraws_answers_and_adds_tags(model_path, run_cli):
    bmmm.load(model_path).teach(dict.fromkeys(COERCIBLE_WORDS, "X")).save(model_path)
    run_cli("teach", model_path, "--withdraw", "=", "--add-tags", "IDEO", "-o", model_path)
    model = bmmm.load(model_path)
    assert set(model.answers) == set(COERCIBLE_WORDS) - {"="}
    assert model.names[-1] == "IDEO"


def test_answer_in_a_question_sheet_resolves_a_conflict(toy_universal_model, tmp_path):
    first, second = (toy_universal_model.teach({"near": tag}) for tag in ("ADP", "ADV"))
    with pytest.warns(bmmm.Notice, match="conflicting"):
        merged = first.teach(second)
    path = tmp_path / "questions.csv"
    merged.ask(path, 2)
    header, conflict_row, other_row = read_cells(path)
    assert conflict_row[header.index("conflict")] == "ADP, ADV"
    conflict_row[1] = "ADV"
    other_row[1] = other_row[header.index("guess")]
    write_table(path, header, [conflict_row, other_row])
    taught = merged.teach(path)
    assert taught.answers == {"near": "ADV", other_row[0]: other_row[1]}
    assert not taught.conflicts


def test_sheet_that_is_saved_as_ods_is_learnt(toy_universal_model, tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>"
        for row in (("word", "tag"), ("007", "NUM"))
    )
    with zipfile.ZipFile(tmp_path / "words.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')
    assert toy_universal_model.teach(tmp_path / "words.ods").answers == {"007": "NUM"}
