"""Word lists, class tables and dictionaries."""

import json

import openpyxl
import pytest

import bmmm
from bmmm import InputError, Notice, read_classes
from bmmm.io.spreadsheets import read_table
from bmmm.io.word_lists import read_word_list

TAGS_BY_WORD = {"the": ["DET"], "café": ["NOUN"], "a": ["DET"], "in": ["ADP"]}


def render_list(template, header=""):
    rows = [
        template.format(word=word, tag=tags[0], n=number) + "\n"
        for number, (word, tags) in enumerate(TAGS_BY_WORD.items(), 1)
    ]
    return header + "".join(rows)


LAYOUTS = {
    "header.tsv": render_list("{word}\t{tag}", "word\tclass\n"),
    "swahili_header.tsv": render_list("{word}\t{tag}", "neno\taina\n"),
    "title.tsv": render_list("{word}\t{tag}", "My word list\n\n# checked\n"),
    "quoted.tsv": render_list('"{word}"\t"{tag}"'),
    "swapped.tsv": render_list("{tag}\t{word}"),
    "gloss_last.tsv": render_list("{word}\t{tag}\tits gloss {n}"),
    "gloss_second.tsv": render_list("{word}\tgloss {n}\t{tag}"),
    "numbered.tsv": render_list("{n}\t{word}\t{tag}"),
    "line_break.tsv": render_list("{word}\t{tag}\tnote {n}").replace("note 2", '"one\ntwo"'),
    "cldf.csv": render_list(
        "{n},lang1234,{word},{tag}", "ID,Language_ID,Headword,Part_Of_Speech\n"
    ),
    "spaces.txt": render_list("{word}  {tag}"),
    "empty_tag.csv": render_list("{word},{tag}") + "undecided,\n",
    "title.csv": render_list('{tag},"one, two",{word}', "A title,,\n,,\nPOS,Gloss,Headword\n"),
    "excel.csv": render_list("{word};{tag};one, two", "sep=;\nSwahili;Part of speech;English\n"),
    "semicolons": render_list("{word};{tag}"),
    "utf16.txt": render_list("{word}\t{tag}").replace("\n", "\r\n").encode("utf-16"),
    "toolbox.db": render_list(
        "\\lx {word}\n\\ge x\n\\ps {tag}\n", "\\_sh v3.0\n\n\\lx odd\n\\ps ???\n"
    ),
}


@pytest.mark.parametrize("file_name", LAYOUTS)
def test_layout_is_detected(write_file, file_name):
    assert read_word_list(write_file(file_name, LAYOUTS[file_name])) == TAGS_BY_WORD


def test_workbook_with_cover_sheet_and_typed_cells(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["A cover sheet"])
    workbook.active = workbook.create_sheet()
    for row in (["My list"], [], ["Word", "Tag"], ["the", 3], [1984, "NUM"], [True, 2.0]):
        workbook.active.append(row)
    path = tmp_path / "a.xlsx"
    workbook.save(path)
    assert read_classes(path) == {"the": "3", "1984": "NUM", "TRUE": "2"}
    assert read_table(path)[2] == (4, ["the", "3"])


@pytest.mark.parametrize("header", [[["word", "tag"]], []])
def test_every_sheet_with_a_word_list_is_read(tmp_path, header):
    workbook = openpyxl.Workbook()
    for rows in (
        [["Project", "Demo"], ["Compiler", "Team"], ["Version", "two"]],
        [*header, ["nalu", "NOUN"], ["toka", "VERB"]],
        [*header, ["mi", "PRON"]],
    ):
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save(tmp_path / "a.xlsx")
    assert read_classes(tmp_path / "a.xlsx") == {"nalu": "NOUN", "toka": "VERB", "mi": "PRON"}


def test_word_may_have_several_tags(write_file):
    path = write_file("a.csv", 'kaa,V\nkaa,N\nkama,"ADP, SCONJ"\nrun,n/v\nkaa,V\n",",","\n')
    expected = {"kaa": ["V", "N"], "kama": ["ADP", "SCONJ"], "run": ["n", "v"], ",": [","]}
    assert read_word_list(path) == expected


@pytest.mark.parametrize(
    ("vocabulary", "expected"),
    [({"0", "1", "the", "cat"}, {"the": "0", "cat": "1"}), ({"0", "1"}, {"0": "the", "1": "cat"})],
)
def test_vocabulary_identifies_word_column(write_file, vocabulary, expected):
    assert read_classes(write_file("a.tsv", "0\tthe\n1\tcat\n"), vocabulary=vocabulary) == expected


@pytest.mark.parametrize(
    ("word", "tag"),
    [("word", "NOUN"), ("class", "NOUN"), ("'s", "POS"), ('"', "PUNCT"), ("#", "SYM")],
)
def test_first_entry_is_not_skipped_as_header(write_file, word, tag):
    classes = read_classes(write_file("a.tsv", f"{word}\t{tag}\nthe\tDET\nof\tADP\n"))
    assert next(iter(classes.items())) == (word, tag)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\ufeffthe\t3\r\n#\t10 \r\n\r\n", {"the": "3", "#": "10"}),
        ("the\t3\t99\n10\t1\t5\n", {"the": "3", "10": "1"}),
        ("0010\tthe\t99\n010\t1\t5\n", {"the": "0010", "1": "010"}),
    ],
    ids=["mkcls", "counts", "Brown paths"],
)
def test_class_table_is_read(write_file, text, expected):
    assert read_classes(write_file("table", text)) == expected


@pytest.mark.parametrize("text", ["a\t1\nb\n", "a,1\nb\nc,2\n", 'a,1\n"b,2\n', "a 1\nb\n"])
def test_malformed_row_is_rejected_with_its_line(write_file, text):
    with pytest.raises(InputError, match="table, line 2"):
        read_classes(write_file("table", text))


def test_pins_skip_absent_and_ambiguous_words(toy_corpus, write_file):
    path = write_file("a.csv", "DET,the\nADP,in\nNOUN,absent\nADP,a\nX,a\n")
    with pytest.warns(Notice, match="2 words are pinned.* 1 that the text lacks.* 1 with several"):
        model = bmmm.fit(toy_corpus, 6, pinned=path)
    assert model.tag([["the", "in"]], names=True) == [["DET", "ADP"]]
    assert set(model.spec.pinned) == {"the", "in"}


def test_pins_without_any_corpus_word_are_rejected(toy_corpus, write_file):
    with pytest.raises(InputError, match=r"no word of .* is in the corpus"):
        bmmm.fit(toy_corpus, 6, pinned=write_file("a.csv", "absent,X\n"))


@pytest.mark.parametrize(
    ("text_encoding", "pins_encoding", "options"),
    [
        ("utf-8", "utf-16", []),
        ("latin-1", "utf-8", ["--encoding", "latin-1"]),
        ("utf-8", "cp1252", ["--encoding", "pins=cp1252"]),
    ],
)
def test_pins_have_their_own_encoding(
    run_cli, write_file, tmp_path, text_encoding, pins_encoding, options
):
    write_file("a.txt", "le café est bon\nun café\n".encode(text_encoding))
    write_file("pins", "café\tN\n".encode(pins_encoding))
    run_cli("fit", "a.txt", "--pin", "pins", "-o", "m", *options)
    assert bmmm.load(tmp_path / "m").tag([["café"]], names=True) == [["N"]]


def test_pins_in_undeclared_encoding_are_rejected(run_cli, write_file):
    write_file("a.txt", "le café est bon\nun café\n")
    write_file("pins", "café\tN\n".encode("cp1252"))
    run_cli("fit", "a.txt", "--pin", "pins", "-o", "m", expected_error="pins, line 1")


@pytest.fixture(params=["words.csv", "words.xlsx"])
def exported_table(request, run_cli, toy_directory):
    run_cli("export", toy_directory / "toy.bmmm", "-o", request.param)
    return request.param


@pytest.mark.parametrize("option", ["--init", "--pin"])
def test_export_reproduces_classes(
    run_cli, toy_directory, toy_model, tmp_path, exported_table, option
):
    run_cli("fit", toy_directory / "toy.txt", option, exported_table, "-k", 6, "-o", "m")
    assert bmmm.load(tmp_path / "m").classes == toy_model.classes


def test_export_is_evaluated_with_tag_mapping(run_cli, toy_directory, write_file, exported_table):
    write_file("map.csv", "tag;new tag\nDET;f\nADP;f\nPUNCT;f\nNOUN;c\nVERB;c\nADJ;c\n")
    gold_path = toy_directory / "toy.tsv"
    output = run_cli("evaluate", exported_table, gold_path, "--json", "--mapping", "map.csv")
    scores = json.loads(output)
    assert scores["n_tags"] == 2
    assert scores["many_to_one"] == 1


@pytest.mark.parametrize("read_file", [read_word_list, bmmm.read_corpus])
def test_nul_character_is_named(write_file, read_file):
    with pytest.raises(InputError, match=r"line 2: .* it has a NUL character"):
        read_file(write_file("a.tsv", "the\tDET\ndog\0\tNOUN\n"))
