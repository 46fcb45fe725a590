"""The exported dictionary: its contents, and its use in `teach`."""

import csv
from itertools import chain

import pytest

import bmmm
from bmmm.io.spreadsheets import read_table, write_table
from bmmm.universal.annotation.questions import _build_concordance_line


def edit_row(path, word, **new_cells):
    header, *rows = (row.cells for row in read_table(path))
    (row,) = (row for row in rows if row[0] == word)
    for column, cell in new_cells.items():
        row[header.index(column)] = cell
    write_table(path, header, rows)


@pytest.fixture(scope="module")
def taught_model(english_model):
    return english_model.teach({"of": ["ADP", "SCONJ"], "zog": "NOUN"})


@pytest.fixture(scope="module")
def rows_by_word(english_corpus, taught_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("dictionary") / "words.csv"
    taught_model.export(path, corpus=english_corpus)
    with open(path, encoding="utf-8-sig", newline="") as file:
        return {row["word"]: row for row in csv.DictReader(file)}


def test_unanswered_word_has_its_prediction_and_an_example(taught_model, rows_by_word):
    row = rows_by_word["the"]
    assert row["tag"] == "DET"
    assert row["confirmed"] == ""
    expected_confidence = taught_model.distribution("the").max()
    assert float(row["confidence"]) == pytest.approx(expected_confidence, abs=0.01)
    assert "[the]" in row["example"]


def test_case_variants_share_a_row(english_corpus, rows_by_word):
    row = rows_by_word["the"]
    assert "The" in row["other forms"].split()
    assert "The" not in rows_by_word
    assert int(row["count"]) == sum(word.lower() == "the" for word in chain(*english_corpus))


def test_answered_word_is_confirmed(rows_by_word):
    assert rows_by_word["of"]["tag"] == "ADP, SCONJ"
    assert rows_by_word["of"]["confirmed"] == "yes"


def test_answered_oov_word_has_count_zero(rows_by_word):
    assert rows_by_word["zog"]["count"] == "0"


def test_only_confirmed_or_changed_rows_are_answers(
    english_model, taught_model, rows_by_word, tmp_path
):
    path = tmp_path / "words.csv"
    header = list(rows_by_word["the"])
    write_table(path, header, [list(row.values()) for row in rows_by_word.values()])
    edit_row(path, "a", confirmed="yes")
    edit_row(path, "is", tag="PART")
    assert english_model.teach(path).answers == {**taught_model.answers, "a": "DET", "is": "PART"}


def test_examples_are_concordance_lines(english_corpus, rows_by_word):
    for word, row in rows_by_word.items():
        if word != "zog" and not word.startswith("'"):
            sentence_index = english_corpus.sentence_ids.index(row["reference"])
            start, stop = english_corpus.offsets[sentence_index : sentence_index + 2]
            lines = [_build_concordance_line(english_corpus, index) for index in range(start, stop)]
            expected_examples = [str(line) for line in lines if line.word == word]
            assert row["example"].removeprefix("'") in [
                example.removeprefix("'") for example in expected_examples
            ]


@pytest.mark.parametrize("name", ["words.csv", "words.tsv"])
def test_corpus_supplies_the_words(toy_universal_model, tmp_path, name):
    toy_universal_model.export(tmp_path / name, corpus=[["the", "zog", "the"]])
    assert list(bmmm.read_classes(tmp_path / name)) == ["the", "zog"]


def test_row_has_the_count_spacing_and_reference_of_the_corpus(toy_universal_model, write_file):
    text_path = write_file("a.txt", "MAT 1:1 the zog, near the end.\nMAT 1:2 a zog!\n")
    path = text_path.with_name("words.csv")
    toy_universal_model.export(path, corpus=text_path)
    header, *rows = (row.cells for row in read_table(path))
    (row,) = (dict(zip(header, row, strict=False)) for row in rows if row[0] == "zog")
    assert row["count"] == "2"
    assert row["example"] == "the [zog], near the end."
    assert row["reference"] == "MAT 1:1"


def test_lexicon_has_the_tags_of_labeled_tokens(toy_universal_model, tmp_path):
    model = toy_universal_model.teach({"the": "DET"}, [(["the", "balked"], ["X", "VERB"])])
    model.export(tmp_path / "draft.lift")
    assert bmmm.read_classes(tmp_path / "draft.lift") == {"the": "DET", "balked": "VERB"}
