"""Fitting a universal model without answers."""

import json
import subprocess
import sys

import pytest

import bmmm
from bmmm.text.truecasing import recase_styled_words
from bmmm.text.upos import UPOS


def test_classes_are_the_upos_tags(english_model):
    assert english_model.names == list(UPOS)


def test_frequent_english_words_get_their_tags(english_model):
    expected = {"the": "DET", "of": "ADP", "and": "CCONJ", ",": "PUNCT", "object": "NOUN"}
    actual = {word: english_model.names[english_model.classes[word]] for word in expected}
    assert actual == expected
    assert english_model.distribution("the").argmax() == UPOS.index("DET")


@pytest.mark.parametrize("change_case", [str.capitalize, str.upper])
def test_title_case_and_capitals_are_tagged_as_lower_case(toy_corpus, change_case):
    def fit_and_tag(transform):
        corpus = bmmm.Corpus(map(transform, sentence) for sentence in toy_corpus)
        return bmmm.fit(corpus, method="universal").tag(corpus)

    assert fit_and_tag(change_case) == fit_and_tag(str.lower)


def test_lines_in_capitals_take_the_spelling_of_the_other_lines():
    sentences = [["we", "saw", "Maria", "there"], ["WE", "SAW", "MARIA", "AGAIN"]]
    corpus = bmmm.Corpus(sentences)
    forms = dict(zip(corpus.words, recase_styled_words(corpus), strict=True))
    assert [forms[word] for word in sentences[1]] == ["we", "saw", "Maria", "again"]


def test_ordinary_text_is_not_recased(english_corpus):
    assert recase_styled_words(english_corpus) == english_corpus.words


def test_saved_bytes_do_not_depend_on_jobs(english_corpus, english_model, tmp_path):
    english_model.save(tmp_path / "parallel.bmmm")
    bmmm.fit(english_corpus, method="universal", jobs=1).save(tmp_path / "serial.bmmm")
    assert (tmp_path / "parallel.bmmm").read_bytes() == (tmp_path / "serial.bmmm").read_bytes()


@pytest.mark.parametrize(
    "sentences", [[["a"]], [["a", "a"], []], [["The", "1", "."]], [["x" * 100_000, "."]]]
)
def test_tiny_corpus_warns_and_gives_a_teachable_model(sentences, tmp_path):
    path = tmp_path / "model.bmmm"
    with pytest.warns(bmmm.Notice, match="too few to tell"):
        bmmm.fit(sentences, method="universal").save(path)
    assert bmmm.load(path).teach({"new": "X"}).tag([["new"]], names=True) == [["X"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_classes": 5}, "n_classes=5 must be omitted"),
        ({"features": "context"}, "takes no features"),
        ({"init": "random"}, "init='random' must be a word list or a universal model"),
        ({"sweeps": 3}, "does not apply"),
        ({"pinned": {"the": "DTE"}}, "nearest tag is DET"),
    ],
)
def test_invalid_options_are_rejected(toy_corpus, options, message):
    with pytest.raises(bmmm.InputError, match=message):
        bmmm.fit(toy_corpus, method="universal", **options)


def test_fit_teach_and_tag_do_not_need_torch(toy_directory):
    code = (
        "import sys, bmmm; sys.modules['torch'] = None\n"
        "bmmm.fit(sys.argv[1], method='universal').teach({'a': 'X'}).tag([['new']])"
    )
    subprocess.run([sys.executable, "-c", code, toy_directory / "toy.txt"], check=True)


def test_fit_command_matches_the_api(run_cli, toy_universal_model, toy_directory, tmp_path):
    run_cli("fit", toy_directory / "toy.txt", "--method", "universal", "-o", "model.bmmm")
    assert bmmm.load(tmp_path / "model.bmmm").classes == toy_universal_model.classes


def test_tag_command_writes_tag_names(
    run_cli, toy_corpus, toy_universal_model, toy_directory, tmp_path
):
    toy_universal_model.save(tmp_path / "model.bmmm")
    run_cli("tag", "model.bmmm", toy_directory / "toy.txt", "-o", "output.conllu")
    expected = toy_universal_model.tag(toy_corpus, names=True)
    assert list(bmmm.read_corpus(tmp_path / "output.conllu").tags) == expected


def test_evaluate_command_reports_accuracy_and_precision(
    run_cli, toy_corpus, toy_universal_model, toy_directory, tmp_path
):
    toy_universal_model.save(tmp_path / "model.bmmm")
    command = ("evaluate", "model.bmmm", toy_directory / "toy.tsv")
    expected = bmmm.evaluate(toy_universal_model.tag(toy_corpus, names=True), toy_corpus.tags)
    assert json.loads(run_cli(*command, "--json"))["accuracy"] == expected.accuracy
    assert "precision" in run_cli(*command)


def test_demo_command_prints_upos_tags(run_cli):
    assert "The/DET" in run_cli("demo")
