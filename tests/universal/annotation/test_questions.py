"""Active learning queries."""

import pytest


@pytest.fixture(scope="module")
def questions(english_corpus, english_model):
    return english_model.questions(10, english_corpus)


def test_questions_are_sorted_by_expected_errors(questions):
    expected_errors = [question.count * (1 - question.confidence) for question in questions]
    assert expected_errors == pytest.approx(sorted(expected_errors, reverse=True), rel=1e-4)


def test_guess_is_the_predicted_tag(english_model, questions):
    for question in questions:
        assert question.guess == english_model.names[english_model.classes[question.word]]


def test_examples_locate_the_word_in_the_corpus(english_corpus, questions):
    for question in questions:
        assert question.examples
        for example in question.examples:
            assert english_corpus[example.sentence][example.position] == example.word
            assert example.word.lower() == question.word.lower() or question.word.isdigit()
            assert f"[{example.word}]" in str(example)


def test_skipped_words_are_excluded(english_model, questions):
    assert english_model.questions(1, skip=[questions[0].word])[0].word == questions[1].word


def test_answered_words_are_excluded(english_model, questions):
    answered_word = questions[0].word
    remaining = english_model.teach({answered_word: "X"}).questions(10**6)
    assert answered_word not in [question.word for question in remaining]
