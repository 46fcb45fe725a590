"""Plain text."""

import random
import subprocess
import sys

import pytest

from bmmm import read_corpus
from bmmm.text.tokenizer import tokenize


@pytest.mark.parametrize(
    ("file_name", "text"),
    [
        ("a.txt", "I saw John .\nYou met Mary .\n"),
        ("a.txt", "Dr. Lee met Mr. Kim and Mrs. Ode .\nMr. Kim left\n"),
        ("a.txt", "<s> a cat </s>\n<s> the <unk> sat </s>\n"),
        ("a.txt", "1984 was long\n12 men came\n3 left\n"),
        ("a.txt", "and/or he/she said so\n10:30 is late\n"),
        ("a.tsv", "I\tsaw\tit\nYou\tmet\tMary\tthere\t.\nGo\t!\n"),
    ],
)
def test_plain_text_is_not_detected_as_another_format(write_file, file_name, text):
    expected = [line.split() for line in text.splitlines()]
    assert list(read_corpus(write_file(file_name, text))) == expected


def test_merged_verse_marker_is_removed_only_as_a_whole_line(write_file):
    corpus = read_corpus(write_file("a.txt", "a b\n<range>\nc <range>\n"))
    assert list(corpus) == [["a", "b"], ["c", "<range>"]]


def test_plain_text_imports_no_other_parser(write_file):
    path = write_file("a.txt", "I saw John .\nYou met Mary .\n")
    code = f"import sys, bmmm; bmmm.read_corpus({str(path)!r}); print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "bmmm.io.formats.xml" in modules
    parsers = {"sentencex", "xlsxwriter", "python_calamine", "pyexpat", "icu4py", "regex"}
    assert not modules & parsers


@pytest.mark.parametrize("letters", ["", ":'"])
def test_bulk_tokenization_matches_tokenizing_each_string(write_file, letters):
    rng = random.Random(0)
    characters = "awAéж1,.;:!?'-@/\u0301\u200d\xa0😀(\""
    strings = ["a" + "".join(rng.choices(characters, k=rng.randint(0, 4))) for _ in range(3_000)]
    strings += ["".join(reversed(string)) for string in strings]
    path = write_file("a.txt", " ".join(strings) + "\n")
    corpus = read_corpus(path, format="text", tokenize=True, letters=letters)
    assert list(corpus) == [[token for string in strings for token in tokenize(string, letters)]]
