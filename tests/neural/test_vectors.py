"""Pretrained word vectors."""

import gzip

import numpy as np
import pytest
from neural_helpers import compute_many_to_one, fit_small_model

import bmmm
from bmmm.neural import fit
from bmmm.neural.vectors import read_vectors


@pytest.mark.parametrize("header", ["", "3 2\n"])
def test_vectors_are_matched_to_words_and_scaled(write_file, header):
    content = f"{header}other 9 9\r\nthe 2 -2 \ncafe\u0301 -2 2"
    path = write_file("words.vec.gz", gzip.compress(content.encode()))
    vectors = read_vectors(path, ["caf\u00e9", "The", "absent"])
    assert vectors.tolist() == [[-1, 1], [1, -1], [0, 0]]


def test_undecodable_word_is_skipped_with_a_warning(write_file):
    """word2vec truncates a long word at a fixed byte, which may be inside a character."""
    path = write_file("words.vec", "\ufeff3 2\nmä 1 -1\n".encode() + b"m\xc3 5 5\nthe -1 1\n")
    with pytest.warns(bmmm.Notice, match="not UTF-8.*1 of.*line 3"):
        vectors = read_vectors(path, ["mä", "m", "m\ufffd", "the"])
    assert vectors.tolist() == [[1, -1], [0, 0], [0, 0], [-1, 1]]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("a 1 2\nb 1\n", "line 2: expected a word and 2 numbers"),
        ("a 1 x\n", "line 1"),
        ("a 1 nan\n", "line 1"),
        ("a\n", "line 1"),
        ("a 1 2\n".encode("utf-16"), "line 1.*UTF-8 text"),
        (b"1 2\nz " + np.float32([0.1, 1]).tobytes(), "line 2.*UTF-8 text"),
        ("z 1 2\n", "none of the corpus's words"),
        ("", "none of the corpus's words"),
    ],
)
def test_invalid_vector_file_is_rejected(write_file, content, expected_message):
    with pytest.raises(bmmm.InputError, match=expected_message):
        read_vectors(write_file("words.vec", content), ["a", "b"])


@pytest.fixture
def gold_vectors_path(toy_corpus, write_file):
    """Return a file in which each word's vector is its one-hot gold tag."""
    word_tags = dict(zip(toy_corpus.ids.tolist(), toy_corpus.tags.ids.tolist(), strict=True))
    lines = [
        " ".join([toy_corpus.words[word_id], *map(str, np.eye(6)[tag])])
        for word_id, tag in word_tags.items()
    ]
    return write_file("words.vec", "\n".join(lines))


def test_frozen_vectors_determine_the_classes(toy_corpus, gold_vectors_path):
    options = {"char_dim": 0, "pretraining_epochs": 4, "epochs": 4, "dropout": 0.0}
    model = fit_small_model(toy_corpus, vectors=gold_vectors_path, **options)
    expected_vectors = read_vectors(gold_vectors_path, toy_corpus.words)
    assert model.network.embeddings[1:].tolist() == expected_vectors.tolist()
    # With the arguments reversed, many-to-one is 1 if no gold tag is split between classes.
    scores = bmmm.evaluate(toy_corpus.tags, model.tag(toy_corpus))
    assert scores.many_to_one == 1
    assert scores.v_measure > 0.6


def test_saved_model_does_not_need_the_vector_file(toy_corpus, gold_vectors_path, tmp_path):
    model = fit_small_model(toy_corpus[:80], vectors=gold_vectors_path, char_dim=0)
    model.save(tmp_path / "model.bmmm")
    gold_vectors_path.unlink()
    sentences = [["the", "zorpon"]]
    assert bmmm.load(tmp_path / "model.bmmm").tag(sentences) == model.tag(sentences)


def test_default_config_learns_with_vectors(toy_corpus, write_file):
    path = write_file("words.vec", "the 1 0\na 1 0\n. 0 1\n")
    model = fit(toy_corpus, 6, vectors=path, pretraining_epochs=2, epochs=1)
    assert compute_many_to_one(model, toy_corpus) > 0.8
    # A list of sentences is not in the label cache, so it is encoded again.
    assert model.tag(list(toy_corpus)) == model.tag(toy_corpus)
