"""Input that is not running text is rejected, with its cause."""

import gzip
import io
import random
import tarfile
import zipfile

import pytest
from format_samples import TAGGED_ROWS, render_items

from bmmm import InputError, count_corpus, read_corpus
from bmmm.io import input_files


def build_zip_archive():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("a.txt", "some words")
    return buffer.getvalue()


def build_tar_archive():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.txt"))
    return buffer.getvalue()


ENTITY_XML = '<!DOCTYPE cesDoc [<!ENTITY a {}>]><cesDoc><seg id="b.MAT.1.1">&a; b</seg></cesDoc>'
CORRUPT_GZIP = gzip.compress(random.Random(0).randbytes(99).hex().encode())[:-9] + b"x" * 9
CORRUPT_ZSTD = b"\x28\xb5\x2f\xfd" + b"x" * 30
ERRORS_BY_CONTENT = {
    "It/Pcms was/Vmis a/Di day/Ncns\n": "word/TAG",
    "It/p was/v\n": "word/TAG",
    "(S (NP (DT The) (NN cat)) (VP (VBD sat)))\n": "markup",
    "The Det\ncat Noun\nsat Verb\n": "words and tags",
    "It|PRP was|VBD\n": r"word\|TAG",
    "the\ncat\nsat\n" * 9: "one word in each sentence.*--format columns",
    render_items("w{n}\t{text}\n", "1213"): "class table",
    render_items("0{text}\tw{n}\t7\n", ["01", "10", "11", "0"]): "class table",
    "# Morfessor\n3 walk + ing\n1 cat\n": "Morfessor",
    "4 walk/STM + ing/SUF\n2 cat/STM\n": "Morfessor",
    '<?xml version="1.0"?>\n<TEI><p>Some words here</p></TEI>': "XML",
    '<text>\n<p n="1">Some words here</p>\n<p n="2">And more</p>\n</text>': "markup",
    '[\n {"text": "Some words"},\n {"text": "And more"}\n]': "line 1: JSON Lines",
    ENTITY_XML.format('"word"'): "entities",
    ENTITY_XML.format('SYSTEM "secret.txt"'): "entities",
    "<cesDoc><seg>a b</cesDoc>": "not well-formed.*line 1",
    "\\ref 1\n\\zz some words\n": "markers ref .*, zz .*some words.*--tier",
    "I\tsaw\tJohn\t.\nYou\tmet\tMary\t.\n": "--format text",
    render_items("MAT 1:{n}\tSome words here\n", range(30)) + "and a line with no id\n": "line 31",
    'File type = "ooTextFile"\nObject class = "TextGrid"\n': "Praat TextGrid",
    'File type = "ooTextFile"\r\nObject class = "TextGrid"\r\n'.encode("utf-16"): "Praat TextGrid",
    "@UTF8\n@Begin\n*CHI:\tsome words .\n@End\n": "CHAT transcript",
    "1\n00:00:01,000 --> 00:00:02,000\nsome words\n": "subtitle",
    "a b\n<<<<<<< HEAD\nc d\n=======\nc e\n>>>>>>> other\n": "line 2: .*merge conflict",
    "\\id MRK\n\\c 1\n<<<<<<< .mine\n\\v 1 a b\n=======\n": "line 3: .*merge conflict",
    "<cesDoc>\n<<<<<<< HEAD\n</cesDoc>": "line 2: .*merge conflict",
    build_zip_archive(): "zip archive",
    build_tar_archive(): "tar archive",
    CORRUPT_GZIP: "corrupt",
    CORRUPT_ZSTD: "corrupt",
}
ERRORS_BY_SECTION = {
    TAGGED_ROWS * 3: "line 801: .*the format columns",
    TAGGED_ROWS.replace("\t", " ") * 9: "words and tags",
    "The/DET cat/NOUN sat/VERB\n" * 60: r"line 80\d: .*word/TAG",
    render_items("MAT 1:{n} Some words here\n", range(300)): "numbered",
    render_items("{n}\tSome words here\n", range(30)): "table",
    "\\v 1 Some \\wj words\\wj* here\n" * 300: "usfm",
    "word\n" * 400: "one word",
}


@pytest.fixture(scope="module")
def valid_text(generate_toy_text):
    sentences, _ = generate_toy_text(800)
    return "".join(" ".join(sentence) + "\n" for sentence in sentences)


@pytest.mark.parametrize("content", ERRORS_BY_CONTENT, ids=ERRORS_BY_CONTENT.get)
@pytest.mark.parametrize("tokenize", [False, True])
def test_invalid_content_is_rejected(write_file, content, tokenize):
    path = write_file("a.txt", content)
    for read_text in (read_corpus, count_corpus):
        with pytest.raises(InputError, match=ERRORS_BY_CONTENT[content]):
            read_text(path, tokenize=tokenize)


@pytest.mark.parametrize("section", ERRORS_BY_SECTION, ids=ERRORS_BY_SECTION.get)
@pytest.mark.parametrize("tokenize", [False, True])
@pytest.mark.parametrize("has_small_chunks", [False, True])
def test_invalid_section_is_rejected_at_end_and_in_middle(
    write_file, valid_text, monkeypatch, section, tokenize, has_small_chunks
):
    expected_error = ERRORS_BY_SECTION[section]
    if has_small_chunks:
        monkeypatch.setattr(input_files, "CHUNK_BYTES", 4_000)
        expected_error = None  # Which check fails first depends on the chunk boundaries.
    for content in (valid_text + section, valid_text + section + valid_text):
        with pytest.raises(InputError, match=expected_error):
            read_corpus(write_file("a.txt", content), tokenize=tokenize)


def test_unsupported_option_is_rejected(write_file):
    with pytest.raises(InputError, match="--tier does not apply"):
        read_corpus(write_file("a.txt", "some words\n"), tier="tx")
