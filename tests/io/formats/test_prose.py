"""Sentence splitting of paragraphs."""

from textwrap import fill

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmmm import InputError, read_corpus

SENTENCES = [
    "It was a dark night, and Mr. Smith walked home along the river.",
    "Nobody saw him go.",
    "The rain had fallen for three days without any pause at all.",
    "Was it ever going to stop?",
]


@pytest.fixture(params=[40, 72, 999])
def prose_path(request, write_file):
    paragraph = fill(" ".join(SENTENCES * 2), width=request.param)
    return write_file("a.txt", "\n\n".join([paragraph] * 3))


def test_paragraphs_are_split_into_sentences(prose_path):
    corpus = read_corpus(prose_path, tokenize=True)
    assert list(map(corpus.text, range(len(corpus)))) == SENTENCES * 6
    assert corpus.sentence_ids[:2] == ["1.1", "1.2"]
    assert len(set(corpus.sentence_ids)) == 24


def test_prose_requires_tokenize(prose_path):
    with pytest.raises(InputError, match="--tokenize"):
        read_corpus(prose_path)


def test_text_format_keeps_one_sentence_per_line(prose_path):
    corpus = read_corpus(prose_path, tokenize=True, format="text")
    assert len(corpus) == sum(map(bool, prose_path.read_text().splitlines()))


@given(text=st.text("ab .!?\"'“”(\n\t\u2028。", max_size=80))
def test_no_character_is_lost(write_file, text):
    corpus = read_corpus(write_file("a.txt", f"x{text}"), format="prose", tokenize=True)
    concatenated_tokens = "".join(map("".join, corpus))
    assert "".join(concatenated_tokens.split()) == "".join(f"x{text}".split())
