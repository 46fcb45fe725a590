"""Toolbox texts: their fields and layers."""

import unicodedata

import pytest

from bmmm import InputError, Notice, read_corpus

HEADER = "\\_sh v3.0  400  Text\n\n"
WRAPPED_RECORD = "\\ref 1\n\\t a b\nc\n\\g x\n\n\\t d.\n\\g y\n\\ft A free one.\n"
# The cells of the lines tx, mb, ge and ps, by column.
COLUMNS = (
    ("ŋötökä,", "ŋö-", "1sg-", "pfx-"),
    ("", "tökä", "see", "vt"),
    ("é́́́", "é", "my own", "poss cl"),
    ("sefa", "*sefa", "***", "***"),
    ("nälumi.", "nälu", "water", "n"),
    ("", "-mi", "-pl", "-sfx"),
)


def render_bundle(measure):
    lines = ["\\tx ", "\\mb ", "\\ge ", "\\ps "]
    for cells in COLUMNS:
        width = max(map(measure, cells)) + 1
        for index, cell in enumerate(cells):
            lines[index] += cell + " " * (width - measure(cell))
    return "\n".join(lines)


def read_text(write_file, text, **options):
    return read_corpus(write_file("a.txt", HEADER + text), **options)


def test_wrapped_fields_are_joined(write_file):
    assert list(read_corpus(write_file("a.txt", WRAPPED_RECORD))) == [["a", "b", "c", "d", "."]]


def test_tier_selects_marker(write_file):
    corpus = read_corpus(write_file("a.txt", WRAPPED_RECORD), tier="\\ft")
    assert list(corpus) == [["A", "free", "one", "."]]


@pytest.mark.parametrize(
    "measure",
    [
        lambda text: len(text.encode()),
        len,
        lambda text: sum(not unicodedata.combining(character) for character in text),
    ],
    ids=["bytes", "characters", "base characters"],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_layers_are_matched_by_columns(write_file, measure, line_end):
    text = f"\\ref dog.1\n{render_bundle(measure)}\n\n\\ft I see\nmy water.\n\\fn Mi lukim.\n"
    corpus = read_text(write_file, text.replace("\n", line_end))
    assert corpus.sentence_ids == ["dog.1"]
    assert list(corpus.tags) == [["vt", "_", "poss cl", "_", "n", "_"]]
    assert corpus.glosses == [["1sg-see", "", "my own", "", "water-pl", ""]]
    assert corpus.token_references == [["4:1", "", "4:2", "4:3", "4:4", ""]]
    assert {key: value.text(0) for key, value in corpus.translations.items()} == {
        "ft": "I see my water.",
        "fn": "Mi lukim.",
    }


@pytest.mark.parametrize(
    ("bundle", "expected"),
    [
        ("\\tx mi toka nalu .\n\\ps pro v n", "pro v n _"),
        ("\\tx tokanalumi ena\n\\ps v pro", "v pro"),
        ("\\tx mi\ttokana\n\\mb mi\ttoka -na\n\\ps pro\tv -sfx", "pro v"),
        ("\\tx mi tokana\n\\mb mi  toka -na\n\\ps pro v    -sfx", "pro v"),
        ("\\tx tokanami ena\n\\mb toka -na\n\\ps v    -sfx", "v _"),
        ("\\tx nitoka   ena\n\\mb ni- toka ena\n\\ps verb     pro", "verb pro"),
        ("\\tx nitokana    ena\n\\ps pfx- v -sfx pro", "v pro"),
        ("\\tx toka=ne  ena\n\\mb toka =ne ena\n\\ps v    =cl pro", "v _ cl pro"),
        ("\\tx sefanalu  ena\n\\mb sefa nalu ena\n\\ps adj  n    pro", "_ pro"),
        ("\\tx mi  toka nalu ena\n\\ps pro transn    pro", "pro trans n pro"),
        ("\\tx tokanalumi  ena\n\\ps v   pro", "v pro"),
        ("\\t mi  toka\n\\m mi  toka\n\\g I   see\n\\p pro v", "pro v"),
    ],
    ids=[
        *("single spaces", "chance columns", "tabs", "unaligned text", "unfinished", "word tags"),
        *("no morpheme line", "clitic", "compound", "full column", "shifted tag"),
        "short markers",
    ],
)
def test_tags_follow_words(write_file, bundle, expected):
    assert list(read_text(write_file, f"\\ref 1\n{bundle}\n").tags) == [expected.split()]


def test_unmatched_tag_line_is_reported_and_not_guessed(write_file):
    text = "\\ref 1\n\\tx mi toka nalu\n\\ps pro v\n\\ref 2\n\\tx ena\n\\ps pro\n"
    with pytest.warns(Notice, match=r"a\.txt, line 4: the lines under the text are not aligned"):
        assert list(read_text(write_file, text).tags) == [["_", "_", "_"], ["pro"]]


def test_affix_tag_is_not_matched_with_a_stem_by_order(write_file):
    text = "\\tx mi tokana ena sefa\n\\mb mi toka -na ena sefa\n\\ps pronoun -sfx v n -sfx\n"
    with pytest.warns(Notice, match="not aligned"):
        assert read_text(write_file, text).tags is None


def test_options_select_markers(write_file):
    text = "\\ref 1\n\\tx mi  toka\n\\ps pro v\n\\wc P   V\n\\de ich seh\n"
    corpus = read_text(write_file, text, tag_tier="wc", gloss_tier="\\de")
    assert list(corpus.tags) == [["P", "V"]]
    assert corpus.glosses == [["ich", "seh"]]
    with pytest.raises(InputError, match="has no tag tier 'pos': choose from ref, tx, ps"):
        read_text(write_file, text, tag_tier="pos")


def test_page_marker_is_not_a_tag_line(write_file):
    assert read_text(write_file, "\\ref 1\n\\tx mi toka\n\\p 12\n").tags is None


def test_marker_runs_to_first_space(write_file):
    corpus = read_text(write_file, "\\ref 1\n\\tx mi toka\n\\ft-en I see\n\\nt@A none\n")
    assert list(corpus) == [["mi", "toka"]]
    assert list(corpus.translations["en"]) == [["I", "see"]]


def test_header_declares_file_of_long_fields(write_file):
    assert read_text(write_file, "\\tx " + "mi toka nalu\n" * 12).n_tokens == 36


def test_record_marker_is_not_a_book(write_file):
    path = write_file("a.txt", "\\id DOG story\n\\ref 1\n\\utt mi toka\n")
    with pytest.raises(InputError, match=r"id \('DOG story'\), ref \('1'\), utt \('mi toka'\)"):
        read_corpus(path)
    assert list(read_corpus(path, tier="utt")) == [["mi", "toka"]]
    assert list(read_corpus(write_file("b.txt", "\\id JOB talk\n\\text mi\n"))) == [["mi"]]


def test_undecodable_byte_counts_only_in_fields_that_are_read(write_file):
    data = "\\ref 1\n\\tx tökä ŋalu\n".encode()
    assert list(read_corpus(write_file("a.txt", data + b"\\nt f\xfcr\n"))) == [["tökä", "ŋalu"]]
    with pytest.warns(Notice, match="line 3: a gloss or translation is not utf-8"):
        read_corpus(write_file("a.txt", data + b"\\ft f\xfcr\n"))
    with pytest.raises(InputError, match="line 3: this is not utf-8"):
        read_corpus(write_file("a.txt", data + b"\\tx f\xfcr\n"))


def test_dictionary_examples_have_no_styles_or_tags(write_file):
    text = "\\lx toka\n\\xv mi |fv{toka nalu} fv:ena |bsefa|r\n\\xe I |fi{see}\n\\ps v\n"
    corpus = read_text(write_file, text)
    assert list(corpus) == [["mi", "toka", "nalu", "ena", "sefa"]]
    assert list(corpus.translations["xe"]) == [["I", "see"]]
    assert corpus.tags is None
