"""The encoding of a corpus for the pages."""

import bmmm
from bmmm.web.payloads import match_translations


def test_translations_are_matched_by_verse(write_file):
    text = write_file("a.tsv", "MAT 1:1\tmoja.\nMAT 1:2-3\tmbili, tatu.\nMAT 1:4\tnne.\n")
    translation = write_file("b.tsv", "MAT 1:3\tThree.\nMAT 1:1\tOne, (1).\nMAT 1:2\tTwo.\n")
    translations = match_translations(bmmm.read_corpus(text), [bmmm.read_corpus(translation)])
    assert translations[0] == "One, (1)."
    assert sorted(translations[1].split()) == ["Three.", "Two."]
    assert translations[2] == ""
