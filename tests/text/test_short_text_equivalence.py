"""The routines for short texts must agree with the vectorized and sparse routines."""

from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from word_strategies import KNOWN_WORDS, TEXTS, WORDS

from bmmm import Corpus
from bmmm.text.char_array import CharArray, hash_word
from bmmm.text.normalization import normalize_words
from bmmm.text.shapes import compute_shape_flags, compute_word_shape


def test_normalization_lowercases_accidental_capitals_and_masks_digits():
    text = "The cat saw the Bill . | Bill paid the bill to Bill in 1984 ! THE END ٣ | Rare end"
    corpus = Corpus(sentence.split() for sentence in text.split("|"))
    pairs = zip(corpus.words, normalize_words(corpus), strict=True)
    assert {word: form for word, form in pairs if word != form} == {
        "The": "the",
        "THE": "the",
        "END": "end",
        "1984": "0000",
        "٣": "0",
        "Rare": "rare",
    }


@given(sentences=TEXTS)
def test_dense_bigrams_give_the_same_forms_as_sparse_bigrams(toy_corpus, sentences):
    corpus = Corpus(sentences)
    assert np.array_equal(corpus.bigram_matrix, corpus.bigrams.toarray())
    forms = normalize_words(corpus, toy_corpus)
    with patch("bmmm.text.corpus.MAX_DENSE_TOKENS", -1):
        assert normalize_words(Corpus(sentences), toy_corpus) == forms


@given(sentences=TEXTS)
def test_known_words_do_not_change_the_forms_of_other_words(toy_corpus, sentences):
    corpus = Corpus(sentences)
    expected_forms = normalize_words(corpus, toy_corpus)
    forms = normalize_words(corpus, toy_corpus, known_words=KNOWN_WORDS)
    for word, form, expected_form in zip(corpus.words, forms, expected_forms, strict=True):
        assert word in KNOWN_WORDS or form == expected_form


@given(st.lists(WORDS, min_size=1))
def test_hash_word_matches_hash_spans(words):
    characters = CharArray(words)
    expected = characters.hash_spans(characters.starts, characters.ends).tolist()
    assert list(map(hash_word, words)) == expected


@given(st.lists(WORDS, min_size=1))
def test_word_shape_matches_shape_flags(words):
    assert list(map(compute_word_shape, words)) == compute_shape_flags(CharArray(words)).tolist()
