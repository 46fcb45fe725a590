"""Tokenization of raw prose, and word segmentation of unspaced scripts."""

import sys

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from bmmm import InputError, read_corpus
from bmmm._util.errors import MissingExtraError
from bmmm.text.tokenizer import tokenize

SINGLE_TOKENS = [
    *(
        "Hawai‘i",
        "o‘zbek",
        "col·lecció",
        "ג׳ירפה",
        'צה"ל',
        "Ինչո՞ւ",
        "EU:n",
        "ma꞉kai",
        "ང་ཚོ",
        "ma˜kai",
    ),
    *("https://example.org/a?b=1&c=2#d", "www.example.org/a", "a.b+c@mail.example.org", "e-mail"),
    *("10:30", "1/2", "3,000.5", "26\xa0000", "co\xadop", "می\u200cروم", "1990's", "a_b"),
]
UNSPACED_SENTENCES = {
    "Thai": ["ฉัน", "รัก", "ภาษา", "ไทย"],
    "Chinese": ["我们", "是", "学生", "。"],
    "Khmer": ["ខ្ញុំ", "ស្រលាញ់", "អ្នក"],
}


@pytest.fixture
def without_icu(monkeypatch):
    monkeypatch.setitem(sys.modules, "icu4py.breakers", None)


@pytest.mark.parametrize("word", SINGLE_TOKENS)
def test_word_internal_punctuation_is_kept(write_file, word):
    corpus = read_corpus(write_file("a.txt", f"See ({word}), or {word}.\n"), tokenize=True)
    assert corpus[0] == ["See", "(", word, ")", ",", "or", word, "."]


@given(st.text("ab1é\u0301ж'’.:,;·! (", max_size=20))
def test_tokens_follow_unicode_word_boundaries(text):
    # Skip the tailored cases: repeated punctuation, and a colon or apostrophe next to a digit.
    if regex.search(r"([^\w\s])\1|\d[:'’]|['’]\d|(^|[^\w])\u0301|['’]\W*a|['’]\W*é", text):
        return
    assert tokenize(text) == " ".join(regex.split(r"(?V1w)\b", text)).split()


@given(
    st.text(st.characters(exclude_categories=["C", "Z"]) | st.sampled_from(" '-:"), max_size=30),
    st.sampled_from(["", "':"]),
)
def test_file_tokenization_matches_string_tokenization(write_file, text, letters):
    text = f"a {text} b"
    path = write_file("a.txt", text)
    try:
        corpus = read_corpus(path, tokenize=True, format="text", letters=letters)
    except MissingExtraError:
        return
    assert corpus.text(0).split() == text.split()
    if not regex.search(r"[\p{Han}\p{Lb=SA}\p{Hiragana}\p{Katakana}]", text):
        assert corpus[0] == [token for word in text.split() for token in tokenize(word, letters)]


@pytest.mark.parametrize("script", UNSPACED_SENTENCES)
def test_unspaced_script_requires_tokenize_option(write_file, script):
    path = write_file("a.txt", "".join(UNSPACED_SENTENCES[script]) + "\n")
    with pytest.raises(InputError, match=f"{script}.*--tokenize"):
        read_corpus(path)


@pytest.mark.usefixtures("without_icu")
@pytest.mark.parametrize("script", UNSPACED_SENTENCES)
def test_unspaced_script_requires_segment_extra(write_file, script):
    path = write_file("a.txt", "".join(UNSPACED_SENTENCES[script]) + "\n")
    with pytest.raises(MissingExtraError, match=f"{script}.*'segment' extra"):
        read_corpus(path, tokenize=True)


@pytest.mark.usefixtures("without_icu")
@pytest.mark.parametrize("separator", [" ", "\u200b"])
@pytest.mark.parametrize("script", UNSPACED_SENTENCES)
def test_separated_words_need_no_segment_extra(write_file, script, separator):
    words = UNSPACED_SENTENCES[script]
    assert read_corpus(write_file("a.txt", separator.join(words)), tokenize=True)[0] == words


@pytest.mark.parametrize("script", UNSPACED_SENTENCES)
def test_unspaced_script_is_segmented_by_dictionary(write_file, script):
    pytest.importorskip("icu4py")
    words = UNSPACED_SENTENCES[script]
    corpus = read_corpus(write_file("a.txt", "".join(words) + "\n"), tokenize=True)
    assert corpus[0] == words
    assert corpus.text(0) == "".join(words)
