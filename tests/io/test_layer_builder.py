"""The layers of a corpus, from a minimal document format."""

import json

import pytest

import bmmm
from bmmm.io import detection, input_files
from bmmm.io.formats.documents import DocumentFormat, DocumentSentence

ANNOTATED_RECORDS = [
    {
        "words": ["mi", " ", "toka"],
        "tags": ["pro", "", "poss cl"],
        "is_guess": [False, False, True],
        "is_exported": [True, False, True],
        "glosses": ["1SG", "", ""],
        "references": ["a1", "a2", "a3"],
        "translations": {"en": "I see,\nthen.", "fr": ""},
    },
    {"words": [], "translations": {"en": "No text."}},
    {"words": ["sefa", "loke"]},
    {"words": ["nalu"], "tags": ["n"], "translations": {"bi": "Wota"}},
]


class RecordFormat(DocumentFormat):
    """A JSON list that has the fields of each `DocumentSentence`."""

    name = "records"
    reads_bytes = True

    @classmethod
    def matches_head(cls, head):
        return head.suffix == ".records"

    def extract_document_sentences(self, data):
        for record in json.loads(data.decode("latin-1")):
            yield DocumentSentence("", " ".join(record["words"]), **record)


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(detection, "FORMATS", {"records": RecordFormat, **detection.FORMATS})
    path = tmp_path / "a.records"
    path.write_text(json.dumps(ANNOTATED_RECORDS))
    return path


@pytest.mark.parametrize("chunk_bytes", [4, 1000])
def test_layers_are_parallel_to_the_tokens(path, monkeypatch, chunk_bytes):
    monkeypatch.setattr(input_files, "CHUNK_BYTES", chunk_bytes)
    corpus = bmmm.read_corpus(path)
    assert list(corpus.tags) == [["pro", "poss cl"], ["_", "_"], ["n"]]
    assert list(corpus.confirmed_tags) == [["pro", "_"], ["_", "_"], ["n"]]
    assert corpus.is_guess.tolist() == [False, True, False, False, False]
    assert corpus.is_exported.tolist() == [True, True, False, False, False]
    assert corpus.glosses == [["1SG", ""], ["", ""], [""]]
    assert corpus.token_references == [["a1", "a3"], ["", ""], [""]]
    assert {language: list(text) for language, text in corpus.translations.items()} == {
        "en": [["I", "see", ",", "then", "."], [], []],
        "bi": [[], [], ["Wota"]],
    }
    assert corpus.translations["en"].text(0) == "I see, then."


def test_layers_survive_several_files_and_slicing(path, tmp_path):
    (tmp_path / "b.txt").write_text("ena mi nalu\n")
    corpus = bmmm.read_corpus([tmp_path / "b.txt", path, path])[::-1][2:]
    assert list(corpus.tags) == [
        ["pro", "poss cl"],
        ["n"],
        ["_", "_"],
        ["pro", "poss cl"],
        ["_"] * 3,
    ]
    assert corpus.is_guess.nonzero()[0].tolist() == [1, 6]
    assert corpus.glosses[3:] == [["1SG", ""], ["", "", ""]]
    assert corpus.token_references[0] == ["a1", "a3"]
    assert list(corpus.translations["bi"]) == [[], ["Wota"], [], [], []]


def test_without_drops_only_the_named_layers(path):
    corpus = bmmm.read_corpus(path)
    stripped = corpus.without("tags", "translations")
    assert (stripped.tags, stripped.is_guess, stripped.translations) == (None, None, {})
    assert (list(stripped), stripped.glosses) == (list(corpus), corpus.glosses)
    assert corpus.tags
    assert corpus.translations
    with pytest.raises(bmmm.InputError, match="layer"):
        corpus.without("gloss")


def test_a_format_that_reads_bytes_gets_them_undecoded(path):
    path.write_bytes('[{"words": ["tökä", "mi"]}]'.encode("latin-1"))
    assert list(bmmm.read_corpus(path)) == [["tökä", "mi"]]
