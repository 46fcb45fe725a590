from dataclasses import replace

import numpy as np
import pytest
from feature_helpers import (
    A3_LINKS,
    PHARAOH_LINKS,
    SOURCE_SENTENCES,
    TARGET_SENTENCES,
    format_bitext,
    format_lines,
    get_row_counts,
)

import bmmm
from bmmm import InputError
from bmmm.features import Alignment, extract
from bmmm.text.read_options import ReadOptions


@pytest.mark.parametrize("input_type", ["files", "lists", "bitext"])
def test_empty_sentences_keep_later_pairs_aligned(write_file, input_type):
    source = SOURCE_SENTENCES
    target = TARGET_SENTENCES
    if input_type == "files":
        source = write_file("es.txt", format_lines(source))
        target = write_file("en.txt", format_lines(target))
    elif input_type == "bitext":
        target = write_file("both.txt", format_bitext(source, target))
        source, _ = bmmm.read_bitext(target)
    links = [write_file("forward", A3_LINKS), write_file("reverse", "0-0 1-1 2-1\n\n0-1 1-0\n\n")]
    table = extract(source, [Alignment(target, links, values="neighbours")])
    assert set(get_row_counts(table, "el")) == {"aligned-1=cat", "aligned+1=big"}
    linked_words = {word for word in table.words if get_row_counts(table, word)}
    assert linked_words == {"la", "casa", "el", "gato"}


def test_unequal_line_counts_are_rejected(write_file):
    translation = write_file("en.txt", format_lines(TARGET_SENTENCES[:3]))
    with pytest.raises(InputError, match=r"4 lines and .*en\.txt has 3: line 4"):
        extract(SOURCE_SENTENCES, [Alignment(translation, write_file("links", PHARAOH_LINKS))])


def test_classes_from_a_mapping(write_file):
    classes = {"the": "D", "house": "N", "cat": "N"}
    feature = Alignment(TARGET_SENTENCES, write_file("links", PHARAOH_LINKS), classes=classes)
    table = extract(SOURCE_SENTENCES, [feature])
    assert dict(zip(table.words, table.matrix.toarray().tolist(), strict=True)) == {
        "la": [1, 0],
        "el": [1, 0],
        "casa": [0, 1],
        "gato": [0, 1],
        "NULL": [0, 0],
        "sí": [0, 0],
    }


def test_classes_of_another_type_are_rejected(write_file):
    feature = Alignment(TARGET_SENTENCES, write_file("links", PHARAOH_LINKS), classes=5)
    with pytest.raises(InputError, match="classes=5 must be a model or a mapping"):
        extract(SOURCE_SENTENCES, [feature])


def test_read_keywords_become_read_options_and_survive_a_copy():
    keywords = {
        "format": "table",
        "encoding": "latin-1",
        "tokenize": True,
        "letters": "'",
        "text_column": "en",
        "tier": "ft",
    }
    feature = Alignment("en.csv", **keywords)
    assert feature.read_options == ReadOptions(**keywords)
    assert replace(feature, links="links").read_options == ReadOptions(**keywords)


@pytest.mark.parametrize("method", ["bootstrap", "paper", "tokens"])
def test_model_with_two_translations_is_saved_and_tags(toy_corpus, write_file, tmp_path, method):
    links = write_file("links", "0-0 1-1\n" * len(toy_corpus))
    respelt = [[word.upper() for word in sentence] for sentence in toy_corpus]
    features = ["context", Alignment(toy_corpus.tags, links), Alignment(respelt, links)]
    model = bmmm.fit(toy_corpus, 6, features=features, method=method, sweeps=10)
    assert model.settings["linked"] == [2 * len(toy_corpus) / toy_corpus.n_tokens] * 2
    model.save(tmp_path / "model")
    assert bmmm.load(tmp_path / "model").tag([["the", "zog"]]) == model.tag([["the", "zog"]])


def test_translation_recovers_classes_that_context_cannot(write_file):
    word_ids = np.random.default_rng(0).integers(60, size=(500, 5))
    source = [[f"{chr(97 + i // 8)}{chr(97 + i % 8)}" for i in sentence] for sentence in word_ids]
    target = [["xyz"[i % 3] for i in sentence] for sentence in word_ids]
    alignment = Alignment(target, write_file("links", "0-0 1-1 2-2 3-3 4-4\n" * 500))

    def compute_accuracy(features):
        model = bmmm.fit(source, 3, features=features)
        return bmmm.evaluate(model.tag(source), target).many_to_one

    assert compute_accuracy(["context"]) < 0.6
    assert compute_accuracy(["context", alignment]) > 0.95
