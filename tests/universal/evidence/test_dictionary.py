"""Dictionaries whose headwords are stems."""

import random

import numpy as np
import pytest

from bmmm.universal.annotation import constraints
from bmmm.universal.evidence.dictionary import StemIndex, StemMatches, estimate_stem_tags


def test_longest_folded_headword_matches():
    headwords = ["-sóma", "som", "ki-tabu", "a"]
    words = ["wanasoma", "somo", "Kitabu", "a", "nyumba"]
    matches = StemIndex.from_headwords(headwords, np.eye(4, dtype=bool)).match_words(words)
    assert matches.word_indices.tolist() == [0, 1, 2]
    assert matches.masks.argmax(axis=1).tolist() == [0, 1, 2]


def test_matches_equal_a_substring_search():
    rng = random.Random(0)
    words, headwords = (
        list(dict.fromkeys("".join(rng.choices("abc", k=rng.randint(1, 7))) for _ in range(size)))
        for size in (300, 30)
    )
    masks = np.eye(len(headwords), dtype=bool)
    matches = StemIndex.from_headwords(headwords, masks).match_words(words)
    expected = {}
    for index, word in enumerate(words):
        if candidates := [stem for stem in headwords if stem in word and len(stem) > 1]:
            best = min(candidates, key=lambda stem, word=word: (-len(stem), word.index(stem)))
            expected[index] = headwords.index(best)
    assert dict(zip(matches.word_indices, matches.masks.argmax(axis=1), strict=True)) == expected


def test_reliability_separates_stems_from_coincidences():
    rng = np.random.default_rng(0)
    tags = rng.integers(4, size=2_000)
    match_types = np.arange(len(tags)) % 2
    stem_tags = np.where(match_types, tags, rng.integers(4, size=len(tags)))
    masks = np.eye(4, dtype=bool)[stem_tags]
    matches = StemMatches(np.arange(len(tags)), stem_tags, masks, match_types)
    _, reliabilities = estimate_stem_tags(matches, 0.05 + 0.8 * np.eye(4)[tags])
    assert reliabilities[:2] == pytest.approx([0, 1], abs=0.06)


def test_stems_tag_inflected_words_and_whole_words_are_obeyed(english_model, monkeypatch):
    words = [word for word in english_model.words if len(word) > 7 and word.islower()][:400]
    # The stems confirm the guesses, except that every tenth has the second most probable tag.
    tags = [
        english_model.names[english_model.distribution(word).argsort()[-1 - (index % 10 == 0)]]
        for index, word in enumerate(words)
    ]
    dictionary = {f"-{word[:-1]}": tag for word, tag in zip(words, tags, strict=True)}
    dictionary[words[1]] = "X"

    def count_followed_stems():
        predictions = english_model.teach(dictionary).tag([words], names=True)[0]
        assert predictions[1] == "X"
        return np.equal(predictions[::10], tags[::10]).sum()

    n_followed = count_followed_stems()
    monkeypatch.setattr(constraints, "MIN_ABSENT_HEADWORDS", len(dictionary) + 1)
    assert n_followed >= count_followed_stems() + 5


def test_question_lists_the_entries_that_its_word_matches(english_model):
    word = next(word for word in english_model.words if len(word) > 7 and word.islower())
    entries = {f"{word[:-1]}-": ("VERB",), f"-{word[:-1]}": ("NOUN",)}
    word_ids = english_model.counts.find_ids([word, "the"])
    model = english_model.teach(entries)
    assert model.build_questions(word_ids)[0].entries == {}
    model = model.teach({"zq" * length: "X" for length in range(1, 51)} | {"th": "INTJ"})
    assert [question.entries for question in model.build_questions(word_ids)] == [entries, {}]
