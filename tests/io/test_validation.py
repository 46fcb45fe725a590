"""Error messages for files that are malformed or are not running text."""

import gzip

import pytest
from sample_files import render_text

from bmmm import InputError, count_corpus, read_corpus


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "", r"a\.txt is empty"),
        ("a.tsv", " \n\n", r"a\.tsv is empty"),
        ("a.tsv", "a\tX\nb\tY\n\nc\n", r"a\.tsv, line 4: too few columns"),
        ("a.txt", "a\tX\nb\nc\tY\n", r"a\.txt, line 2: too few columns"),
        ("a.tsv", "a\tX\n\tY\n", "line 2: column 1 has no word"),
        (
            "a.conllu",
            render_text("conllu") + "1\tb\t_\tX\n",
            r"a\.conllu, line 12: too few columns",
        ),
        ("a.conll", render_text("conll") + "1\tb\n", r"a\.conll, line 12: too few columns"),
        ("a.conllu", "some words here\n", "line 1: a CoNLL row starts with a number"),
        ("a.txt", "one two\nun café\n".encode("latin-1"), r"a\.txt, line 2: .*--encoding"),
        ("a.txt", "one two\n".encode("utf-16"), r"a\.txt, line 1: .*--encoding"),
        ("a.txt", "one two\n".encode("utf-16-le"), r"a\.txt, line 1: .*--encoding"),
        ("a.txt", "Hello, world. It rains, again.\n", "--tokenize"),
        ("a.txt", "यह घर है। वह पानी है।\n", "--tokenize"),
        ("a.txt", render_text("tsv").replace("\t", " "), "--format columns"),
        ("a.txt", render_text("conll").replace("\t", " "), "conll"),
        ("a.csv", "word,tag\n" + render_text("tsv").replace("\t", ","), "split by ','"),
        ("a.txt", "The/DT cat/NN sat/VBD ./.\n", "word/TAG"),
        ("a.txt", "The_DT cat_NN sat_VBD ._.\n", "word_TAG"),
        ("a.tsv", "".join(f"X\tw{n}\n" for n in range(30)), "tags first"),
        ("a.tsv", '"a"\t"X"\n"b"\t"Y"\n', "quotation marks"),
        ("a.tsv", "Word\tPOS\na\tX\n", "line 1: this is a header"),
        ("a.txt", "".join(f"w{n} {'nv'[n % 2]}\n" for n in range(30)), "--format columns"),
        ("a.txt", "la casa ||| the house\n", "two languages"),
        ("a.txt.gz", gzip.compress(b"some words " * 99)[:-12], "truncated"),
        ("a.txt", "x" * 1_000_001, "over 1,000,000 characters"),
        ("a.txt", "x" * 9_000_000, "over 1,000,000 characters"),
        ("a.txt", "the\u200bcat\u200bsat\n", r"U\+200B.*--tokenize"),
    ],
    ids=lambda value: repr(value)[:30],
)
@pytest.mark.parametrize("reader", [read_corpus, count_corpus])
def test_invalid_file_error_names_the_cause(write_file, reader, name, content, message):
    with pytest.raises(InputError, match=message):
        reader(write_file(name, content))
