"""The go-to box's search for a sentence."""

import pytest

import bmmm
from bmmm.web.references import ReferenceIndex

SENTENCE_IDS = [
    "b.MAT.1.1",
    "b.MAR.1.1",
    "b.LUK.15.10",
    "b.LUK.15.11",
    "b.JOH.3.15-16",
    "b.1CO.13.2",
    "b.1JO.3.16",
]


@pytest.fixture
def references(write_file):
    lines = [f"{sentence_id}\tneno moja\n" for sentence_id in SENTENCE_IDS]
    return ReferenceIndex(bmmm.read_corpus(write_file("verses.tsv", "".join(lines))))


def test_references_are_found(references):
    expected = {
        "Luke 15:11": 3,
        "luke 15 11": 3,
        "LUK 15:11-32": 3,
        "Luke 15": 2,
        "John 3:16": 4,
        "1 John 3:16": 6,
        "1 Cor 13": 5,
        "MAR": 1,
        "Mark": 1,
        "b.LUK.15.11": 3,
        "5": 4,
        "Luke 16:1": None,
        "Acts": None,
        "500": None,
        " ": None,
    }
    assert {query: references.find_sentence(query) for query in expected} == expected


def test_books_are_listed_by_name(references):
    assert references.list_books()[1:5] == [
        ("Mark", 1),
        ("Luke", 2),
        ("John", 4),
        ("1 Corinthians", 5),
    ]
