"""Tables and JSON Lines with one sentence per row."""

import csv
import io

import pytest

from bmmm import InputError, read_corpus

FRENCH_TOKENS = [["Un", "chat", "dort", "."], ["Un", "chien", "court", "."]]
BILINGUAL_FILES = {
    "a.tsv": "A cat sat.\tUn chat dort.\nA dog ran.\tUn chien court.\n",
    "a.csv": "en,fr\nA cat sat.,Un chat dort.\nA dog ran.,Un chien court.\n",
    "a.jsonl": '{"en": "A cat", "fr": "Un chat dort."}\n{"fr": ["Un", "chien", "court", "."]}',
}
FRENCH_COLUMNS = [("a.tsv", 2), ("a.csv", "fr"), ("a.jsonl", "fr")]


@pytest.mark.parametrize("file_name", BILINGUAL_FILES)
def test_ambiguous_text_column_is_rejected(write_file, file_name):
    with pytest.raises(InputError, match="--text-column"):
        read_corpus(write_file(file_name, BILINGUAL_FILES[file_name]))


@pytest.mark.parametrize(("file_name", "column"), FRENCH_COLUMNS)
def test_text_column_selects_sentences(write_file, file_name, column):
    path = write_file(file_name, BILINGUAL_FILES[file_name])
    assert list(read_corpus(path, text_column=column)) == FRENCH_TOKENS


@pytest.mark.parametrize(("file_name", "column"), FRENCH_COLUMNS)
def test_tag_command_accepts_text_column(write_file, run_cli, toy_directory, file_name, column):
    path = write_file(file_name, BILINGUAL_FILES[file_name])
    output = run_cli("tag", toy_directory / "toy.bmmm", path, "--text-column", column)
    assert output.split()[::2] == FRENCH_TOKENS[0] + FRENCH_TOKENS[1]


def test_tokenized_table_is_not_tokenized_again(write_file):
    path = write_file("a.tsv", "1\tDr. Who does n't .\n2\tThe U.S. is big .\n")
    assert read_corpus(path)[0] == ["Dr.", "Who", "does", "n't", "."]


def test_title_column_named_text_is_not_the_text(write_file):
    rows = [f"{number}\tFirst tale\tkoro {'mapi ' * number}su\n" for number in range(1, 7)]
    path = write_file("a.tsv", "ID\tTEXT\tPHRASE\n" + "".join(rows))
    with pytest.raises(InputError, match=r"2 \(First tale\) and 3 \(koro mapi su\).*--text-column"):
        read_corpus(path)
    assert read_corpus(path, text_column="phrase")[0] == ["koro", "mapi", "su"]


@pytest.mark.parametrize("n_plain_rows", [2, 3_000])
def test_quoted_line_breaks_stay_in_their_row(write_file, n_plain_rows):
    file = io.StringIO()
    rows = [(number, "koro mapi su", "x") for number in range(n_plain_rows)]
    rows += [(7001, 'one "two"\n\nthree', "a\nb"), (7002, "su koro", "x")]
    csv.writer(file, delimiter="\t").writerows([("id", "text", "note"), *rows])
    corpus = read_corpus(write_file("a.tsv", file.getvalue()), tokenize=True)[n_plain_rows:]
    assert list(corpus) == [["one", '"', "two", '"', "three"], ["su", "koro"]]
    assert corpus.sentence_ids == ["7001", "7002"]


def test_quotation_across_verses_is_not_a_quoted_cell(write_file):
    corpus = read_corpus(write_file("a.tsv", 'MAT 5:3\t"Koro mapi\nMAT 5:4\tsu koro."\n'))
    assert [corpus.text(0), corpus.text(1)] == ['"Koro mapi', 'su koro."']


def test_csv_cells_may_have_tabs(write_file):
    path = write_file("a.csv", "id,text,gloss\n1,koro mapi,A\tB\n2,su koro,C\tA\n")
    assert list(read_corpus(path)) == [["koro", "mapi"], ["su", "koro"]]


@pytest.mark.parametrize("template", ["{}\tMRK 2:{}\n", "{}\tMRK\t2\t{}\n"])
def test_references_may_follow_the_text(write_file, template):
    text = template.format("koro mapi su", 4) + template.format("su koro mapi", 7)
    assert read_corpus(write_file("a.tsv", text)).sentence_ids == ["MRK 2:4", "MRK 2:7"]


@pytest.mark.parametrize("first_record", ['{"id": "Tale 1"}', '{"title": "A tale", "year": 1}'])
@pytest.mark.parametrize("field", ["text", "vernacular"])
def test_json_lines_may_start_without_the_text(write_file, first_record, field):
    records = [f'{{"id": "Tale {number}", "{field}": "koro mapi"}}' for number in (2, 3, 4)]
    text = "\n".join([first_record, *records, '{"id": "Tale 5"}'])
    assert list(read_corpus(write_file("a.jsonl", text))) == [["koro", "mapi"]] * 3


def test_json_record_with_text_in_another_field_is_rejected(write_file):
    path = write_file("a.jsonl", '{"text": "koro mapi"}\n{"txet": "su koro"}\n')
    with pytest.raises(InputError, match="line 2: there is no field 'text'"):
        read_corpus(path)


@pytest.mark.parametrize(
    "times", ["{0}.0\t{0}.9\t0.9", "00:00:0{0}.000\t{0}.0\t{0}000\t00:00:0{0}.900\t{0}.9\t{0}900"]
)
def test_elan_export_needs_a_tier(write_file, times):
    rows = [("tx@A", 1, "koro mapi"), ("tx@A", 3, "su koro"), ("tx@B", 2, "mapi su")]
    rows += [("ft", start, "it rains") for start in (1, 2, 3)]
    text = "".join(f"{tier}\tA\t{times.format(start)}\t{value}\n" for tier, start, value in rows)
    path = write_file("a.txt", text)
    with pytest.raises(InputError, match=r"--tier from tx@A \(koro mapi\).*ft \(it rains\)"):
        read_corpus(path)
    assert list(read_corpus(path, tier="tx@*")) == [
        ["koro", "mapi"],
        ["mapi", "su"],
        ["su", "koro"],
    ]
    with pytest.raises(InputError, match="no tier 'tx@C'"):
        read_corpus(path, tier="tx@A,tx@C")


def test_header_alone_is_an_empty_table(write_file):
    with pytest.raises(InputError, match="is empty"):
        read_corpus(write_file("a.csv", "id,text,speaker\n"))
