"""Reading and writing LIFT lexicons."""

from xml.etree import ElementTree

import pytest

from bmmm import InputError, read_classes
from bmmm.io.dictionary_entries import DraftEntry
from bmmm.io.lift import write_lift
from bmmm.io.word_lists import read_entries, read_word_list


def render_form(tag, text, language="xyz"):
    return f'<{tag}><form lang="{language}"><text>{text}</text></form></{tag}>'


def render_entry(lexeme, *children, attributes=""):
    return f"<entry {attributes}>{render_form('lexical-unit', lexeme)}{''.join(children)}</entry>\n"


def render_sense(category, content=""):
    return f'<sense><grammatical-info value="{category}"/>{content}</sense>'


def render_lift(*entries):
    return f'<?xml version="1.0"?>\n<!-- <a> -->\n<lift version="0.13">\n{"".join(entries)}</lift>'


def build_draft(word, *tags, is_answer=True):
    return DraftEntry(word, tags, is_answer, 1.0, "", 2, [], ["a & b"], f"mi [{word}]", "s1")


def test_lexemes_citation_forms_and_variants_get_each_category(write_file):
    subsense = '<subsense><grammatical-info value="Verb"/></subsense>'
    reversal = '<reversal><grammatical-info value="Adverb"/></reversal>'
    relation = '<relation type="_component-lexeme" ref="e1"><trait name="{}" value="a"/></relation>'
    text = render_lift(
        render_entry("-tok", render_form("citation", "toka"), render_sense("Verb", reversal)),
        render_entry(
            "na<span>lu</span>",
            render_form("variant", "nal"),
            render_form("variant", "nalu.wav", "xyz-Zxxx-x-audio"),
            render_sense("Noun", subsense),
            attributes='id="e1"',
        ),
        render_entry("nalo", relation.format("variant-type")),
        render_entry("nalutoka", relation.format("complex-form-type")),
        render_entry("ka", '<trait name="morph-type" value="suffix"/>', render_sense("Verb")),
        render_entry("=ne", '<trait name="morph-type" value="enclitic"/>', render_sense("prt")),
        render_entry("sefa", render_sense("Noun"), attributes='dateDeleted="2020-01-01"'),
    )
    assert read_word_list(write_file("a.lift", text)) == {
        **{word: ["Verb"] for word in ("-tok", "toka")},
        **{word: ["Noun", "Verb"] for word in ("nalu", "nal", "nalo")},
        "ne": ["prt"],
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_lexicon_is_read_as_windows_saves_it(write_file, encoding):
    text = render_lift(render_entry("ŋalu", render_sense("Noun"))).replace("\n", "\r\n")
    assert read_classes(write_file("a.xml", text.encode(encoding))) == {"ŋalu": "Noun"}


def test_damaged_lexicon_is_reported_with_its_line(write_file):
    with pytest.raises(InputError, match=r"a\.lift, line 4: not well-formed XML"):
        read_classes(write_file("a.lift", render_lift("<entry></sense>")))


def test_export_has_only_confirmed_words_and_records_their_tags(tmp_path):
    path = tmp_path / "draft.lift"
    drafts = [
        build_draft("<a>", "n"),
        build_draft("toka", "n", "v"),
        build_draft("sefa", "n", is_answer=False),
        build_draft(".", "PUNCT"),
    ]
    write_lift(path, drafts)
    assert ElementTree.parse(path).findtext("entry/sense/gloss/text") == "a & b"
    path.write_text(path.read_text().replace('info value="n"', 'info value="adj"', 1))
    assert [entry[1:4] for entry in read_entries(path)] == [
        ("<a>", "adj", ("n",)),
        ("toka", "n", ("n", "v")),
        ("toka", "v", ("n", "v")),
    ]


def test_export_without_confirmed_words_is_rejected(tmp_path):
    with pytest.raises(InputError, match="only confirmed words"):
        write_lift(tmp_path / "draft.lift", [build_draft("sefa", "n", is_answer=False)])
    assert not (tmp_path / "draft.lift").exists()
