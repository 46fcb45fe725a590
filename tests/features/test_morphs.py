import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import morfessor
import numpy as np
import pytest
from feature_helpers import get_row_counts
from hypothesis import example, given
from hypothesis import strategies as st

import bmmm
from bmmm import InputError
from bmmm.features import Morfessor, extract, morph_training
from bmmm.features.morphs import ViterbiSegmenter, read_segmentation


@pytest.fixture(scope="module")
def sentences_with_bare_stems(toy_corpus):
    return [*toy_corpus, [word[:-2] for word in toy_corpus.words if word.endswith("on")]]


@pytest.fixture(scope="module")
def trained_table(sentences_with_bare_stems):
    return extract(sentences_with_bare_stems, "morfessor")


@pytest.fixture(scope="module")
def compound_corpus():
    rng = np.random.default_rng(0)
    morphs = ["".join(rng.choice(list("abcdefghij"), rng.integers(1, 6))) for _ in range(300)]
    return bmmm.Corpus([["".join(rng.choice(morphs, rng.integers(1, 4))) for _ in range(900)]])


@pytest.fixture(scope="module")
def compound_segmentations(compound_corpus):
    return Morfessor().learn(compound_corpus).segmentations


def test_training_finds_suffixes(trained_table):
    assert get_row_counts(trained_table, "balked") == {"morfessor=ed": 1}
    assert get_row_counts(trained_table, "this") == {"morfessor=(none)": 1}


def test_unseen_words_of_any_length_are_segmented(trained_table):
    table = trained_table.transform([["stundish", "x" * 100_000]])
    assert get_row_counts(table, "stundish") == {"morfessor=ish": 1}


def test_training_leaves_global_random_state_and_stderr_unchanged(
    sentences_with_bare_stems, capsys
):
    random_state = random.getstate()
    extract(sentences_with_bare_stems, "morfessor")
    assert random.getstate() == random_state
    assert capsys.readouterr().err == ""


def train_with_library(words, seed):
    model = morfessor.BaselineModel()
    model.load_data((1, word) for word in words)
    rng = random.Random(seed)
    for _ in range(morph_training.N_EPOCHS):
        shuffled_words = model.get_compounds()
        rng.shuffle(shuffled_words)
        for word in shuffled_words:
            model._recursive_optimize(word)
    return [model.segment(word) for word in words]


def test_training_gives_the_segmentations_of_the_library(compound_corpus, compound_segmentations):
    assert any(len(morphs) > 1 for morphs in compound_segmentations)
    assert compound_segmentations == train_with_library(compound_corpus.words, seed=0)


@example(["a"], 0)
@example(["aa", "aaaa", "a" * 30], 0)
@given(
    st.lists(st.text("abç😀", min_size=1, max_size=9), min_size=1, max_size=12, unique=True),
    st.integers(0),
)
def test_training_on_any_words_equals_the_library(words, seed):
    assert morph_training.train_segmentation(words, seed) == train_with_library(words, seed)


@given(
    st.dictionaries(st.text("abc", min_size=1, max_size=4), st.integers(1, 9), min_size=1),
    st.text("abcd", min_size=1, max_size=12),
)
def test_viterbi_search_equals_the_library(morph_counts, word):
    model = morfessor.BaselineModel()
    model.load_data((count, morph) for morph, count in morph_counts.items())
    expected, _ = model.viterbi_segment(word, 0)
    assert ViterbiSegmenter(Counter(morph_counts)).segment_word(word) == expected


def test_seed_changes_segmentations(compound_corpus, compound_segmentations):
    assert Morfessor(seed=1).learn(compound_corpus).segmentations != compound_segmentations


def test_training_is_independent_of_concurrent_random_draws(
    compound_corpus, compound_segmentations
):
    random.seed(5)
    draws = []
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(Morfessor().learn, compound_corpus)
        while not future.done():
            draws.append(random.random())
            time.sleep(0.001)
    assert future.result().segmentations == compound_segmentations
    reference_rng = random.Random(5)
    assert draws == [reference_rng.random() for _ in draws]


def test_baseline_segmentation_file(write_file):
    content = "\ufeff# made\r\n3 walk + ing\r\n1 talk + ing \r\n2 h + is\n1 #\n1 + + +\n"
    table = extract([["walking", "his"]], [Morfessor(write_file("baseline.txt", content))])
    assert get_row_counts(table, "walking") == {"morfessor=ing": 1}
    assert get_row_counts(table, "his") == {"morfessor=(none)": 1}


def test_labeled_segmentation_file(write_file):
    path = write_file("labeled.txt", "4 re/PRE + walk/STM + er/SUF + s/SUF\n1 1/2/STM\n")
    _, suffixes = read_segmentation(path)
    assert suffixes == {"rewalkers": "ers", "1/2": ""}
    table = extract([["rewalkers"]], [Morfessor(path)])
    assert get_row_counts(table, "rewalkers") == {"morfessor=ers": 1}


def test_invalid_segmentation_line_is_reported(write_file):
    with pytest.raises(InputError, match=r"bad\.txt, line 2"):
        read_segmentation(write_file("bad.txt", "1 a\nwalk + ing\n"))


FRAGMENTS = ["1 ", "a", "/", "/SUF", "/STM", " + ", " ", "\n", "#", "²", "é"]


@given(fragments=st.lists(st.sampled_from(FRAGMENTS)))
@example(fragments=["1 ", "a", " + ", "é"])
def test_arbitrary_segmentation_file_is_used_or_rejected(write_file, fragments):
    try:
        table = extract([["a", "aaaé"]], [Morfessor(write_file("fuzz.txt", "".join(fragments)))])
    except InputError:
        assert fragments != ["1 ", "a", " + ", "é"]
    else:
        assert table.matrix.sum() == 2
