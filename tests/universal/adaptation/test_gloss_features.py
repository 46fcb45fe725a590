"""Teaching on a glossed text."""

import random

import numpy as np
import pytest

import bmmm
from bmmm.universal.adaptation.gloss_features import GlossTable

GLOSSES = {"X": "qq-ZOG", "SYM": "rr=BIX"}


@pytest.fixture(scope="module")
def glossed_corpus(toy_corpus):
    """Return the toy corpus with two tags, which only the glosses predict, in place of NOUN.

    Each noun has one of them, except "balkon", which replaces many nouns and has both.
    """
    rng = random.Random(0)
    noun_tags = {word: rng.choice(list(GLOSSES)) for word in toy_corpus.words}

    def replace_noun(word):
        if word == "balkon" or rng.random() < 0.2:
            return "balkon", rng.choice(list(GLOSSES))
        return word, noun_tags[word]

    sentences = [
        [
            replace_noun(word) if tag == "NOUN" else (word, tag)
            for word, tag in zip(*pair, strict=True)
        ]
        for pair in zip(toy_corpus, toy_corpus.tags, strict=True)
    ]
    corpus = bmmm.Corpus([word for word, _ in sentence] for sentence in sentences)
    corpus.tags = bmmm.Corpus([tag for _, tag in sentence] for sentence in sentences)
    corpus.glosses = [[GLOSSES.get(tag, "") for tag in tags] for tags in corpus.tags]
    return corpus


@pytest.fixture(scope="module")
def glossed_model(glossed_corpus):
    return bmmm.fit(glossed_corpus, method="universal")


def test_answers_spread_to_words_with_the_same_gloss(glossed_corpus, glossed_model):
    noun_tags = {
        word: tag
        for pair in zip(glossed_corpus, glossed_corpus.tags, strict=True)
        for word, tag in zip(*pair, strict=True)
        if tag in GLOSSES and word != "balkon"
    }
    taught = glossed_model.teach(dict(list(noun_tags.items())[:20]))
    n_correct = sum(taught.names[taught.classes[word]] == tag for word, tag in noun_tags.items())
    assert n_correct > 0.95 * len(noun_tags)


def test_own_gloss_decides_a_token_after_saving(glossed_corpus, glossed_model, tmp_path):
    glossed_model.teach({"the": "DET"}, glossed_corpus[:60]).save(tmp_path / "model.bmmm")
    model = bmmm.load(tmp_path / "model.bmmm")
    for noun in ("balkon", "zorpon"):
        corpus = bmmm.Corpus([["the", noun, "balked", "."]] * 2)
        corpus.glosses = [["", gloss, "", ""] for gloss in GLOSSES.values()]
        assert [tags[1] for tags in model.tag(corpus, names=True)] == list(GLOSSES)


@pytest.mark.parametrize("interval", [1, 5])
def test_labels_lack_their_gloss_as_often_as_the_text_does(interval):
    corpus = bmmm.Corpus([["na", f"word{index}"] for index in range(1_000)])
    corpus.glosses = [
        ["" if index % interval else ("and", "with")[index % 2], ""] for index in range(len(corpus))
    ]
    table = GlossTable.from_corpus(corpus, np.arange(len(corpus.words)))
    gloss_ids = table.find_glosses(corpus, corpus.offsets[:-1:interval]).gloss_ids
    assert np.mean(gloss_ids >= 0) == pytest.approx(1 / interval, abs=0.07)
