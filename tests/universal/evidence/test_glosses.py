"""Glosses as evidence, on enciphered English with shuffled word order."""

import re
from random import Random

import numpy as np
import pytest

import bmmm
from bmmm.text.upos import UPOS
from bmmm.universal.evidence.glosses import GlossParser, split_gloss
from bmmm.universal.evidence.weights import load_shipped_heads

CIPHER = str.maketrans("aeiostn", "еиоасвг")


def parse_glosses(glosses):
    lexicons = list(load_shipped_heads().lexicons.values())
    return GlossParser.from_glosses(glosses, np.ones(len(glosses), int), lexicons).compute_evidence(
        glosses
    )


def build_corpus(sentences, glosses):
    corpus = bmmm.Corpus(sentences)
    corpus.glosses = glosses
    return corpus


@pytest.fixture(scope="module")
def glossed_corpus(english_corpus):
    rng = Random(0)
    glosses = [rng.sample(sentence, len(sentence)) for sentence in english_corpus[:300]]
    sentences = [[word.translate(CIPHER) for word in sentence] for sentence in glosses]
    return build_corpus(sentences, glosses)


@pytest.fixture(scope="module")
def glossed_model(glossed_corpus):
    return bmmm.fit(glossed_corpus, method="universal")


@pytest.fixture(scope="module")
def unglossed_model(glossed_corpus):
    return bmmm.fit(glossed_corpus.without("glosses"), method="universal")


@pytest.mark.parametrize(
    ("gloss", "expected"),
    [
        ("3SG.M-say\\PFV", ["3", "SG", "M", "say", "PFV"]),
        ("1PlurGen", ["1", "Plur", "Gen"]),
        ("=3s", ["3", "SG"]),
        ("злой.дух-INS", ["злой", "дух", "INS"]),
        ("e\u0301te\u0301", ["été"]),
    ],
)
def test_gloss_is_split_into_words_and_abbreviations(gloss, expected):
    assert split_gloss(gloss) == expected


@pytest.mark.parametrize(
    "glosses",
    [
        ["woman-PL", "eat-PST", "with"],
        ["femme-PL", "manger-PST", "avec"],
        ["mujer-PL", "comer-PST", "con"],
        ["mulher-PL", "fazer-PST", "com"],
        ["женщина-PL", "делать-PST", "для"],
        ["wanita-PL", "membuat-PST", "dengan"],
        ["WOMAN-PL", "EAT-PST", "WITH"],
        ["Woman-Pl", "2Sgs-Eat-Pst", "With"],
    ],
)
def test_words_are_tagged_in_each_language(glosses):
    tag_ids = parse_glosses(glosses).distributions[:, 0].argmax(axis=1)
    assert [UPOS[tag_id] for tag_id in tag_ids] == ["NOUN", "VERB", "ADP"]


@pytest.mark.parametrize(
    "gloss", ["eat-3SG.PST", "3SING.AOR", "2PLS-eat", "DEF.ART", "ART2.SG", "DISTR", "CNTR"]
)
def test_case_of_abbreviations_does_not_matter(gloss):
    mixed_case = re.sub("[A-Z]+", lambda match: match[0].title(), gloss)
    distributions, features = parse_glosses([gloss, gloss.lower(), mixed_case, "eat", "woman"])
    assert (features[:3] == features[0]).all()
    assert (distributions[:3] == distributions[0]).all()
    assert (features[0] != features[3]).any()


FILLER_GLOSSES = ["eat-pst", "woman-pl", "house", "see-3sg"] * 100


@pytest.mark.parametrize("abbreviation", ["top", "add", "fill", "pass"])
def test_frequent_lowercase_homograph_is_an_abbreviation(abbreviation):
    glosses = [abbreviation.upper(), *[abbreviation] * 10, *FILLER_GLOSSES]
    distributions, features = parse_glosses(glosses)
    assert not distributions[1].any()
    assert (features[1] == features[0]).all()


@pytest.mark.parametrize(
    "glosses",
    [
        ["top", *FILLER_GLOSSES],
        ["all"] * 10 + FILLER_GLOSSES,
        ["top"] * 10 + ["eat-PST", "woman-PL", "house", "see-3SG"] * 100,
    ],
    ids=["rare", "frequent in the lexicon", "upper-case abbreviations"],
)
def test_other_homograph_is_a_word(glosses):
    assert parse_glosses(glosses).distributions[0].any()


def test_vowelless_abbreviation_is_no_word_even_if_the_lexicon_lists_it():
    distributions, features = parse_glosses(["pst", "PST", "eat", "woman"])
    assert not distributions[0].any()
    assert (features[0] == features[1]).all()


def test_abbreviations_count_in_an_unknown_language():
    evidence = parse_glosses(["syödä-PST", "syödä-PL"])
    assert not evidence.distributions.any()
    assert (evidence.features[0] != evidence.features[1]).any()


def test_glosses_improve_accuracy(english_model, glossed_corpus, glossed_model, unglossed_model):
    expected = english_model.tag(glossed_corpus.glosses, names=True)
    glossed_accuracy, unglossed_accuracy = (
        bmmm.evaluate(model.tag(glossed_corpus, names=True), expected).accuracy
        for model in (glossed_model, unglossed_model)
    )
    assert glossed_accuracy > max(0.7, unglossed_accuracy + 0.2)


def test_shuffled_glosses_are_ignored(glossed_corpus, unglossed_model):
    glosses = np.array([gloss for sentence in glossed_corpus.glosses for gloss in sentence], object)
    shuffled = glossed_corpus.split_by_sentence(np.random.default_rng(0).permutation(glosses))
    corpus = build_corpus(glossed_corpus, shuffled)
    with pytest.warns(bmmm.Notice, match="the glosses are not used"):
        model = bmmm.fit(corpus, method="universal")
    assert model.tag(corpus) == unglossed_model.tag(corpus)


def test_token_follows_its_own_gloss_after_saving(glossed_model, tmp_path):
    glossed_model.save(tmp_path / "model.bmmm")
    corpus = build_corpus([["новое", "новое", "новое"]], [["woman-PL", "eat-PST", ""]])
    tags = bmmm.load(tmp_path / "model.bmmm").tag(corpus, names=True)
    assert tags[0][:2] == ["NOUN", "VERB"]
    assert tags == glossed_model.tag(corpus, names=True)


def test_answer_overrides_gloss(glossed_model):
    corpus = build_corpus([["новое"]], [["woman-PL"]])
    assert glossed_model.teach({"новое": "ADV"}).tag(corpus, names=True) == [["ADV"]]


@pytest.mark.parametrize("gloss", ["", "***", "3", "x" * 10_000])
def test_degenerate_glosses_give_a_model(gloss):
    corpus = build_corpus([["a", "b"], []], [[gloss, ""], []])
    with pytest.warns(bmmm.Notice, match="too few"):
        model = bmmm.fit(corpus, method="universal")
    assert np.isfinite(model.probabilities(corpus)[0]).all()
