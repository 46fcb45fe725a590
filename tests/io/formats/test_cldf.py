"""CLDF example tables."""

import csv
import io
import logging
from functools import partial

import pytest

from bmmm import InputError, fit, read_corpus

HEADER = (
    *("ID", "Language_ID", "Primary_Text", "Analyzed_Word", "Gloss", "Part_of_Speech"),
    *("Translated_Text", "Meta_Language_ID", "Main_Example_ID"),
)
FIRST_TEXT = "“Su bakorot mak’, - pe.”"
ROWS = [
    (
        *("1", "qaa", FIRST_TEXT, "su\tba-koro-t\tmak’\tpe", "1SG\tIII-see-PST\tdog\t"),
        *("\tpref-v-vsuf\tn\tptcl", "I saw a dog.", "eng", ""),
    ),
    ("2", "qaa", "Mapi su", "mapi\tsu", "run\t1SG", "v\tpro", "I run.", "eng", ""),
    ("2b", "qaa", "Mapi su", "", "", "", "Je cours.", "fra", ""),
    ("1b", "qaa", FIRST_TEXT, "", "", "", "Je vis un chien.", "fra", "1"),
    ("3", "qaa", "Pe koro su mapi", "pe\tsu\tmapi", "so\t1SG\trun", "", "", "", ""),
]


def render_table(rows, delimiter=",", title=""):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([HEADER, *rows])
    return title + file.getvalue()


@pytest.mark.parametrize(("delimiter", "title"), [(",", ""), (";", "Examples;;\n\n"), ("\t", "")])
def test_columns_become_layers(write_file, delimiter, title):
    corpus = read_corpus(write_file("examples.csv", render_table(ROWS, delimiter, title)))
    assert corpus.sentence_ids == ["1", "2", "3"]
    assert corpus[0] == ["“", "Su", "bakorot", "mak’", ",", "-", "pe", ".", "”"]
    assert corpus.text(0) == FIRST_TEXT
    assert corpus.tags[0] == ["_", "_", "v", "n", "_", "_", "ptcl", "_", "_"]
    assert corpus.glosses[0][:4] == ["", "1SG", "III-see-PST", "dog"]
    assert corpus.glosses[2] == ["so", "", "1SG", "run"]  # One word has no analysis.
    assert [corpus.translations["fra"].text(index) for index in range(3)] == [
        "Je vis un chien.",
        "Je cours.",
        "",
    ]


@pytest.mark.parametrize("read_text", [read_corpus, partial(fit, n_classes=2)])
def test_summary_gives_the_coverage_of_each_layer(write_file, caplog, read_text):
    with caplog.at_level(logging.INFO):
        read_text(write_file("examples.csv", render_table(ROWS)))
    assert (
        "types; tags on 33% of tokens, glosses on 53% of tokens, translation eng on 67% of "
        "sentences, translation fra on 67% of sentences: “ Su"
    ) in caplog.text


def test_options_select_columns(write_file):
    path = write_file("examples.csv", render_table(ROWS))
    assert read_corpus(path, text_column="Primary_Text")[1] == ["Mapi", "su"]
    assert read_corpus(path, text_column="Analyzed_Word")[0] == ["su", "ba-koro-t", "mak’", "pe"]
    assert read_corpus(path, gloss_tier="Part_of_Speech").glosses[1] == ["v", "pro"]
    with pytest.raises(InputError, match="has no column 'pos'"):
        read_corpus(path, tag_tier="POS")


def test_column_names_may_have_spaces(write_file):
    path = write_file("examples.csv", render_table(ROWS).replace("_", " "))
    assert read_corpus(path).tags[1] == ["v", "pro"]


def test_several_languages_need_a_choice(write_file):
    path = write_file("examples.csv", render_table([*ROWS, ("4", "qab", "Ena lo")]))
    with pytest.raises(InputError, match="qaa, qab with --tier"):
        read_corpus(path)
    assert list(read_corpus(path, tier="qab")) == [["Ena", "lo"]]


def test_row_with_extra_cells_is_rejected(write_file):
    with pytest.raises(InputError, match="line 3: found 10 columns, expected 9"):
        read_corpus(write_file("examples.csv", render_table([ROWS[0], (*ROWS[1], "x")])))
