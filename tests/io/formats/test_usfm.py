"""USFM, USX and USJ Scripture."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmmm import InputError, Notice, read_corpus

HEADER = "\\id MRK\n\\c 1\n\\p\n"
USFM = r"""\id MRK a book
\h Mark
\mt The Good News
\ip An introduction.
\c 1
\s1 A Heading
\r (Luke 3:1)
\p
\v 1 One\f + \fr 1:1 \ft a note\f* \wj two \+nd three\+nd*\wj*,\x - \xo 1 \xt Isa 4\x*
\q1 four.
\s Another
\v 2-3 \zaln-s |x-strong="G1"\*\w Five|lemma="v"\w*\zaln-e\* six \fig a map|src="a"\fig*
\v 4 Seven \f + \ft never closed
\v 5 eight nine
\id PSA
\c 3
\d By David.
\q1 \v 1 Ten eleven
"""


def read_verses(path):
    corpus = read_corpus(path, letters="")
    return dict(zip(corpus.sentence_ids, map(" ".join, corpus), strict=True))


def test_only_verse_text_is_read(write_file):
    with pytest.warns(Notice, match=r"a\.txt, line 13: \\f has no \\f\*"):
        verses = read_verses(write_file("a.txt", USFM.replace("v 5 ", "v\xa05\xa0")))
    assert verses == {
        "MRK 1:1": "One two three , four .",
        "MRK 1:2-3": "Five six",
        "MRK 1:4": "Seven",
        "MRK 1:5": "eight nine",
        "PSA 3:0": "By David .",
        "PSA 3:1": "Ten eleven",
    }


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("mi toka | nalu |", "mi toka | nalu |"),
        (r"\wj mi [us:toka|uk:tokha] nalu\wj* ena", "mi [ us:toka | uk:tokha ] nalu ena"),
        (r"\nd mi |\nd* \em toka|x-weight=" '"2"' r"\em*", "mi | toka"),
        (r"\w mi|me\w* \w \+nd toka\+nd*|see\w* \rb 水|みず\rb*", "mi toka 水"),
        (r'\w |lemma="me"| mi\w* \w toka|x-a="\"b\""\w* \w a\|b\w*', "mi toka a | b"),
        (r'mi,\q\zaln-s |x-a="1"\*\w nalu|x-a="1"\w*\zaln-e\* ena', "mi , nalu ena"),
        ('mi\n\\k-s | x-tw="a"\n\\w toka|x-a="1"\\w*\n\\k-e\\* \\ts\\* ena', "mi toka ena"),
        (r"mi toka\fm \f + \ft a note\f* nalu sefa", "mi toka nalu sefa"),
        (r"mi\fm a\fm* toka \rq Isa 1:1\rq* \va 3\va* nalu", "mi toka nalu"),
        (r"mi~toka//nalu \u014Ba", "mi toka nalu ŋa"),
        ("mi\n\\esb\n\\ms A box\n\\p aside\n\\esbe\n\\p toka", "mi toka"),
        ("mi\n\\s5 A heading\n\\zpara toka\n\\tr \\tc1-2 nalu\\tc3 ena", "mi toka nalu ena"),
        ("mi\n\\rem from \\id MAT, see \\v above\n\\p toka", "mi toka"),
    ],
)
def test_markup_is_removed_without_loss_of_text(write_file, body, expected):
    path = write_file("a.usfm", f"{HEADER}\\v 1 {body}\n\\v 2 sefa loke\n")
    assert read_verses(path) == {"MRK 1:1": expected, "MRK 1:2": "sefa loke"}


def test_loosely_typed_numbers_give_regular_ids(write_file):
    text = "\\id mrk\n\\c2\n\\p\n\\v1 mi\n\\v 4Four\n\\v 5a toka\n\\v 6and\n\\v 7\u200f-8 ena\n"
    assert read_verses(write_file("a.txt", text)) == {
        "MRK 2:1": "mi",
        "MRK 2:4": "Four",
        "MRK 2:5a": "toka",
        "MRK 2:6": "and",
        "MRK 2:7-8": "ena",
    }


def test_placeholder_verses_are_skipped(write_file):
    path = write_file("a.usfm", f"{HEADER}\\v 1 mi\n\\v 2 ...\n\\v 3\n\\p …\n\\v 4 toka\n")
    assert read_verses(path) == {"MRK 1:1": "mi", "MRK 1:4": "toka"}


def test_reference_marker_does_not_make_a_toolbox_file(write_file):
    text = "\\id MRK\n\\usfm 3.1\n\\c 1\n\\r\n\\ref Mat 3:1|MAT 3:1\\ref*\n\\p\n\\v 1 mi toka\n"
    assert read_verses(write_file("a.txt", text)) == {"MRK 1:1": "mi toka"}


def test_peripheral_books_are_skipped(write_file, tmp_path):
    write_file("41MRK.SFM", f"{HEADER}\\v 1 mi toka\n")
    write_file("94XXA.SFM", "\\id XXA\n\\c 1\n\\p A preface.\n")
    write_file("A9GLO.SFM", "\\id GLO\n\\c 1\n\\p \\k Altar\\k* A table.\n")
    assert list(read_corpus(tmp_path)) == [["mi", "toka"]]


def test_unknown_marker_is_reported(write_file):
    with pytest.warns(Notice, match=r"a\.usfm, line 5: \\pand is not a USFM marker"):
        read_corpus(write_file("a.usfm", f"{HEADER}\\v 1 mi\n\\pand toka\n"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.usfm", f"{HEADER}\\v 1 mi\n\\v toka\n", r"a\.usfm, line 5: \\v has no number"),
        ("a.usx", '<usx>\n<verse style="v"/>mi</usx>', r"a\.usx, line 2: <verse> has no number"),
        ("a.usj", '{"type": "USJ",\n"content": [', r"a\.usj, line 2: not valid JSON"),
        ("a.usj", '{"type": "USJ", "content": [3]}', r"a\.usj is not USJ: .* got 3"),
    ],
)
def test_damaged_file_is_rejected_with_its_location(write_file, name, content, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write_file(name, content))


def test_usx_follows_end_milestones_and_declared_encoding(write_file):
    text = """<?xml version="1.0" encoding="ISO-8859-1"?>
    <usx><book code="MRK" style="id">Mark</book><chapter number="1" sid="MRK 1"/>
    <para style="s1">A heading</para>
    <para style="p"><verse number="1" sid="MRK 1:1"/>mi <char style="wj">töka</char><note
    style="f">a note</note></para><para style="q1">nalu<verse eid="MRK 1:1" number="1"/></para>
    <para style="p">The end.</para><chapter eid="MRK 1" number="1"/><para style="p">Maps</para>
    </usx>"""
    assert read_verses(write_file("a.usx", text.encode("latin-1"))) == {"MRK 1:1": "mi töka nalu"}


@pytest.mark.parametrize("options", [{}, {"indent": 1, "sort_keys": True}])
def test_usj_gives_verses(write_file, options):
    paragraph = [
        {"type": "verse", "marker": "v", "number": "1"},
        "mi ",
        {"type": "char", "marker": "w", "lemma": "see", "content": ["toka"]},
        {"type": "note", "marker": "f", "content": ["a note"]},
        {"type": "verse", "marker": "v", "number": "2"},
        "nalu",
    ]
    content = [
        {"type": "book", "marker": "id", "code": "MRK", "content": ["Mark"]},
        {"type": "chapter", "marker": "c", "number": "3"},
        {"type": "para", "marker": "s1", "content": ["A heading"]},
        {"type": "para", "marker": "p", "content": paragraph},
    ]
    path = write_file("a.json", json.dumps({"type": "USJ", "content": content}, **options))
    assert read_verses(path) == {"MRK 3:1": "mi toka", "MRK 3:2": "nalu"}


# In each template, {} is verse text, and no other letter is.
TEMPLATES = (
    *("{} ", "{} | ", "[{}|{}] ", "{}~{}//", "\n\\q1 {}", "\\p\n{} ", "\\wj {} | {}\\wj*"),
    *('\\w {}|lemma="x"\\w*', "\\w {}|x\\w* ", "\\add \\+nd {}\\+nd*\\add*", "\\fm {} \\b "),
    *('\\q\\zaln-s |x-a="x"\\*{}\\zaln-e\\*', "\\f + \\ft x | x\\f*{}", "\n\\s x\n\\m {}"),
    *(
        "\\x - \\xt x\\x* {}",
        "\\va 9\\va* {}",
        "\\zmine {}\\zmine*",
        "\\nd {} ",
        "\\fig x|x\\fig*{}",
    ),
)
WORDS = st.text("abŋéяकि", min_size=1, max_size=5).map("a{}".format)
SPANS = st.tuples(st.sampled_from(TEMPLATES), WORDS, WORDS)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.lists(SPANS, min_size=1, max_size=8), min_size=1, max_size=4))
def test_every_letter_reaches_a_token(tmp_path_factory, verses):
    text = HEADER
    expected = []
    for number, spans in enumerate(verses, 1):
        text += f"\n\\v {number} " + "".join(template.format(*words) for template, *words in spans)
        expected.append("".join("".join(words[: span.count("{}")]) for span, *words in spans))
    path = tmp_path_factory.getbasetemp() / "generated.usfm"
    path.write_text(text, encoding="utf-8")
    corpus = read_corpus(path, format="usfm", letters="")
    assert [re.sub(r"[][|]", "", "".join(words)) for words in corpus] == expected


def test_real_gospel_keeps_text_after_bars(corpora_directory):
    path = corpora_directory.parent / "texts" / "matthew.usfm.gz"
    if not path.exists():
        pytest.skip(f"{path} does not exist")
    corpus = read_corpus(path)
    verse = corpus[corpus.sentence_ids.index("MAT 2:11")]
    assert verse[-3:] == ["and", "myrrh", "."]
