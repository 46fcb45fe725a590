"""The fallback from monolingual text to `source ||| target` lines."""

from functools import partial

import pytest

from bmmm import read_corpus
from bmmm.io.bitext import read_with_bitext_fallback
from bmmm.io.validation import BitextError

BITEXT = "un café. ||| a coffee.\nle chat. ||| the cat.\n"


def read_sides(paths, **options):
    return read_with_bitext_fallback(partial(read_corpus, paths, **options), paths, options)


def test_monolingual_text_has_no_target(write_file):
    source, target = read_sides(write_file("a.txt", "le chat dort\n"))
    assert list(source) == [["le", "chat", "dort"]]
    assert target is None


def test_bitext_is_read_with_options(write_file):
    path = write_file("a.txt", BITEXT.encode("latin-1"))
    source, target = read_sides([path], encoding="latin-1", tokenize=True)
    assert list(source) == [["un", "café", "."], ["le", "chat", "."]]
    assert list(target) == [["a", "coffee", "."], ["the", "cat", "."]]


def test_bitext_among_several_files_is_rejected(write_file):
    with pytest.raises(BitextError):
        read_sides([write_file("a.txt", BITEXT), write_file("b.txt", BITEXT)])
