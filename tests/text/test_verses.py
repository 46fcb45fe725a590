"""Parsing Bible references."""

import pytest

from bmmm.text.verses import VerseRange, parse_reference


@pytest.mark.parametrize(
    ("book_code", "references"),
    [
        (
            "MRK",
            [
                "b.MAR.2.3",
                "MRK 2:3",
                "Mark 2:3",
                "Mark.2.3",
                "Mk 2.3",
                "41002003",
                "41 2:3",
                "MRK_2:3",
            ],
        ),
        ("1JN", ["b.1JO.2.3", "1 John 2:3", "I John 2:3", "1John.2.3", "1JN 2:3a"]),
        ("PHP", ["b.PHI.2.3", "Phil 2:3"]),
        ("PHM", ["b.PHM.2.3", "Phlm.2.3"]),
        ("JUD", ["b.JUD.2.3", "Jude 2:3"]),
        ("JDG", ["b.JDG.2.3", "Judg.2.3"]),
        ("SNG", ["b.SON.2.3", "Song of Songs 2:3"]),
        ("EZK", ["b.EZE.2.3"]),
    ],
)
def test_reference_styles_parse_to_the_same_verse(book_code, references):
    assert set(map(parse_reference, references)) == {VerseRange(book_code, 2, 3, 3)}


@pytest.mark.parametrize("sentence_id", ["17", "2.3", "a12", "story-1"])
def test_other_sentence_ids_are_not_references(sentence_id):
    assert parse_reference(sentence_id) is None
