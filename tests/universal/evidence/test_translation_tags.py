"""The tags of a translation's words and tokens."""

import numpy as np
import pytest

import bmmm
from bmmm._util.arrays import normalize_rows
from bmmm.text.upos import UPOS
from bmmm.universal.evidence import translation_tags
from bmmm.universal.evidence.translation_tags import count_linked_tags, look_up_translation
from bmmm.universal.evidence.weights import load_shipped_heads


@pytest.mark.parametrize(
    ("language", "word", "expected"),
    [
        ("en", "”", "PUNCT"),
        ("en", "'", "PUNCT"),
        ("en", "1,984", "NUM"),
        ("en", "didn’t", "AUX"),
        ("en", "woman's", "NOUN"),
        ("fr", "l'homme", "NOUN"),
    ],
)
def test_unlisted_word_is_tagged_by_shape_or_host(language, word, expected):
    distributions = look_up_translation(load_shipped_heads().lexicons[language], [word])
    assert distributions[0, UPOS.index(expected)] > 0.6


def test_ambiguous_word_is_tagged_by_its_neighbours(monkeypatch):
    monkeypatch.setattr(translation_tags, "BATCH_SIZE", 2)
    word_tags = {"a": "DET", "we": "PRON", "dog": "NOUN", "eat": "VERB", "use": "NOUN VERB"}
    corpus = bmmm.Corpus([["a", "use"], ["we", "use"], *[["a", "dog"], ["we", "eat"]] * 20])
    masks = np.array([np.isin(UPOS, word_tags[word].split()) for word in corpus.words])
    links = np.array([1, 3, 3]), np.array([0, 1, 1]), np.array([1, 0.5, 0.25])
    tag_counts = count_linked_tags(corpus, normalize_rows(masks), *links, n_rows=3)
    expected = np.outer([1, 0, 0], masks[corpus.word_ids["dog"]])
    expected = expected + np.outer([0, 0.75, 0], masks[corpus.word_ids["eat"]])
    assert tag_counts == pytest.approx(expected, abs=0.1)
