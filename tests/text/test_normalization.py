"""Normalization of case, digits and invisible characters."""

from pathlib import Path

import numpy as np
import pytest

import bmmm
from bmmm import Corpus
from bmmm.text.normalization import Normalizer, normalize_corpus, normalize_words

VERSION_1_MODEL = Path(__file__).parents[1] / "released/1-bootstrap.zip"


@pytest.fixture
def normalizer():
    training_corpus = Corpus([["The", "cat", "saw", "the", "Queen", "in", "1984"]])
    normalized_corpus, normalized_ids = normalize_corpus(training_corpus)
    return Normalizer(training_corpus, normalized_corpus.words, normalized_ids)


@pytest.mark.parametrize(
    "transform",
    [str.title, lambda word: f"{word[:2]}\xad{word[2:]}", lambda word: f"\u200e{word}"],
    ids=["title case", "soft hyphen", "direction mark"],
)
def test_variants_of_a_known_word_get_its_class(toy_corpus, toy_model, transform):
    sentence = ["the", "balkish", "balkon", "balked", "in", "a", "bampon"]
    variants = list(map(transform, sentence))
    assert toy_model.tag([*toy_corpus, variants])[-1] == toy_model.tag([sentence])[0]


def test_titles_are_lowercased_and_proper_names_are_not(toy_corpus):
    titles = [[word.title() for word in sentence] for sentence in list(toy_corpus)[:60]]
    text = Corpus([*toy_corpus, *titles, *[["the", "Zork", "balked", "."]] * 3])
    assert {form for form in normalize_words(text) if form != form.lower()} == {"Zork"}


def test_turkish_capitals_are_lowercased_as_the_text_spells_them():
    text = Corpus([["İki", "ılık", "iki"], ["Ilık", "in"], ["In", "iki"]])
    forms = dict(zip(text.words, normalize_words(text), strict=True))
    assert [forms["İki"], forms["Ilık"], forms["In"]] == ["iki", "ılık", "in"]


def test_old_model_keeps_its_rules_version():
    rules_version = bmmm.load(VERSION_1_MODEL).to_state()["parameters"]["normalization_version"]
    text = Corpus([["the", "bal\xadkon"]])
    assert normalize_words(text, rules_version=rules_version) == text.words
    assert normalize_words(text) == ["the", "balkon"]


def test_old_model_has_no_letter_punctuation():
    features = bmmm.load(VERSION_1_MODEL).extractor.features
    assert [feature.letter_marks for feature in features if feature.name == "orthography"] == [""]


def test_normalizer_maps_new_words_to_the_training_vocabulary(normalizer):
    forms, normalized_ids = normalizer.map_words(Corpus([["Cat", "2001", "dog"]]))
    assert forms == ["cat", "0000", "dog"]
    assert normalized_ids.tolist() == [*map(normalizer.words.index, ["cat", "0000"]), -1]


def test_normalizer_keeps_the_training_form_of_a_known_word(normalizer):
    text = Corpus([["Queen", "queen", "The"]])  # Alone, this text would give "queen" and "The".
    forms, normalized_ids = normalizer.map_words(text, np.array([2]))
    assert forms == ["Queen", "queen", "the"]
    assert normalized_ids.tolist() == [normalizer.words.index("the")]


def test_normalize_text_merges_equal_forms(normalizer):
    result = normalizer.normalize_text(Corpus([["dog", "1984", "2001"]]))
    assert list(result.text) == [["dog", "0000", "0000"]]
    assert result.merged_ids.tolist() == [1, 0, 0]
    assert result.normalized_ids.tolist() == [normalizer.words.index("0000"), -1]
