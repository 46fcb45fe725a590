"""Adaptation to word answers and labeled tokens."""

import pickle
from itertools import chain

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bmmm
from bmmm.text.upos import UPOS
from bmmm.universal.adaptation import token_classifier

N_TRAINING_SENTENCES = 60
RELABELED_SENTENCE_INDEX = 100


def tag_sentence(model, sentence):
    return model.tag([sentence.split()], names=True)[0]


def get_gold_tags(corpus):
    return dict(zip(chain(*corpus), chain(*corpus.tags), strict=True))


def simulate_annotator(model, gold_tags, n_rounds):
    """Answer five questions in each round."""
    for _ in range(n_rounds):
        words = [question.word for question in model.questions(5)]
        model = model.teach({word: gold_tags[word] for word in words})
    return model


@pytest.fixture(scope="module")
def taught_toy_model(toy_corpus, toy_universal_model):
    return simulate_annotator(toy_universal_model, get_gold_tags(toy_corpus), n_rounds=4)


def test_twenty_answers_teach_the_toy_grammar(toy_corpus, taught_toy_model):
    tags = taught_toy_model.tag(toy_corpus, names=True)
    assert bmmm.evaluate(tags, toy_corpus.tags).accuracy > 0.98


def test_teach_accumulates_answers_in_a_new_model(toy_universal_model, taught_toy_model):
    assert len(taught_toy_model.answers) == 20
    assert not toy_universal_model.answers


def test_answers_raise_the_estimated_accuracy(toy_universal_model, taught_toy_model):
    assert taught_toy_model.estimated_accuracy > toy_universal_model.estimated_accuracy


def test_answers_teach_tags_with_uninformative_names(toy_corpus, toy_universal_model, tmp_path):
    names = {tag: f"t{index}" for index, tag in enumerate(toy_corpus.tags.words)}
    gold_tags = {word: names[tag] for word, tag in get_gold_tags(toy_corpus).items()}
    model = simulate_annotator(toy_universal_model.teach(tags=names.values()), gold_tags, 5)
    model.save(tmp_path / "model.bmmm")
    tags = bmmm.load(tmp_path / "model.bmmm").tag(toy_corpus, names=True)
    assert bmmm.evaluate(tags, toy_corpus.tags, mapping=names).accuracy > 0.95


def test_answers_for_oov_words_generalize_by_spelling(english_model):
    stems = ("zorp", "glimm", "krass", "dwan", "spurt", "yemb", "vock", "plisk")
    taught = english_model.teach({f"{stem}ly": "INTJ" for stem in stems})
    assert tag_sentence(taught, "Zorply") == ["INTJ"]
    probability_before = english_model.distribution("directly")[UPOS.index("INTJ")]
    assert taught.distribution("directly")[UPOS.index("INTJ")] > 3 * probability_before


@settings(max_examples=15)
@given(st.randoms(use_true_random=False))
def test_answers_are_order_independent_binding_and_revocable(english_corpus, english_model, rng):
    words = rng.sample([*english_corpus.words[:300], "absent", "Absent"], 8)
    answers = {word: rng.sample(UPOS, rng.choice([1, 1, 2])) for word in words}
    batch_model = english_model.teach(answers)
    incremental_model = english_model.teach({"of": "X", words[0]: "SYM"})
    for word in reversed(words):
        update = {"of": answers.get("of"), word: answers[word][::-1]}
        incremental_model = incremental_model.teach(update)
    assert incremental_model.answers == batch_model.answers

    sentences = [*english_corpus[:200], words]
    assert incremental_model.tag(sentences) == batch_model.tag(sentences)
    tags = batch_model.tag(sentences, names=True)
    for word, tag in zip(chain(*sentences), chain(*tags), strict=True):
        assert tag in answers.get(word, UPOS)

    assert batch_model.teach(dict.fromkeys(words)).classes == english_model.classes


def test_confirming_a_prediction_changes_few_tokens(english_corpus, english_model):
    for question in english_model.questions(5):
        taught = english_model.teach({question.word: question.guess})
        is_changed = taught.labels != english_model.labels
        assert np.average(is_changed, weights=english_corpus.frequencies) < 0.003


def test_refit_keeps_answers_and_renamed_tags(
    toy_corpus, toy_universal_model, generate_toy_text, tmp_path
):
    answers = {"the": "IDEO", "absent": "NOUN"}
    taught = toy_universal_model.teach(answers, toy_corpus[:2], tags=[*UPOS, "IDEO"])
    taught.names = {"NOUN": "N"}
    taught.save(tmp_path / "model.bmmm")
    new_sentences, _ = generate_toy_text(600, seed=1)
    for init in (taught, tmp_path / "model.bmmm"):
        refitted = bmmm.fit(new_sentences, init=init, pinned={"in": "X"})
        assert refitted.answers == {"the": "IDEO", "absent": "N", "in": "X"}
        assert refitted.answers.sentences == taught.answers.sentences
        assert tag_sentence(refitted, "the absent in balkon") == ["IDEO", "N", "X", "N"]


@pytest.fixture(scope="module")
def ambiguous_corpus(toy_corpus):
    """Return the toy corpus with a tenth of its nouns and verbs replaced by "fish"."""
    rng = np.random.default_rng(0)
    corpus = bmmm.Corpus(
        [
            "fish" if tag in ("NOUN", "VERB") and rng.random() < 0.1 else word
            for word, tag in zip(words, tags, strict=True)
        ]
        for words, tags in zip(toy_corpus, toy_corpus.tags, strict=True)
    )
    corpus.tags = toy_corpus.tags
    return corpus


@pytest.fixture(scope="module")
def ambiguous_model(ambiguous_corpus):
    return bmmm.fit(ambiguous_corpus, method="universal")


@pytest.mark.parametrize("source_type", ["words", "sentences"])
def test_context_disambiguates_a_word(ambiguous_corpus, ambiguous_model, source_type):
    if source_type == "words":
        source = get_gold_tags(ambiguous_corpus[:30]) | {"fish": ["NOUN", "VERB"]}
    else:
        source = ambiguous_corpus[:N_TRAINING_SENTENCES]
    taught = ambiguous_model.teach(source)
    assert tag_sentence(taught, "the fish balked near a balkon .")[1] == "NOUN"
    assert tag_sentence(taught, "the balkon fish near a balkon .")[2] == "VERB"


def label_first_tokens(words, *tags):
    """Return a source that labels the start of one sentence, and leaves the rest unchanged."""
    return [(words, [*tags, *["_"] * (len(words) - len(tags))])]


@pytest.fixture(scope="module")
def token_labeled_model(ambiguous_corpus, ambiguous_model):
    """Return a model with gold sentences, and one token label that contradicts a word answer."""
    words = ambiguous_corpus[RELABELED_SENTENCE_INDEX]
    taught = ambiguous_model.teach(
        ambiguous_corpus[:N_TRAINING_SENTENCES], {words[0]: "DET"}, label_first_tokens(words, "X")
    )
    return taught.teach(label_first_tokens(words, "_", "SYM"))


def test_token_labels_accumulate_and_override_word_answers(ambiguous_corpus, token_labeled_model):
    tags = token_labeled_model.tag(ambiguous_corpus, names=True)
    assert tags[:N_TRAINING_SENTENCES] == list(ambiguous_corpus.tags[:N_TRAINING_SENTENCES])
    assert tags[RELABELED_SENTENCE_INDEX][:2] == ["X", "SYM"]


def test_token_label_applies_only_in_its_sentence(ambiguous_corpus, token_labeled_model):
    words = ambiguous_corpus[RELABELED_SENTENCE_INDEX]
    tags = token_labeled_model.tag([[*words, "."], words], names=True)
    assert [sentence_tags[0] for sentence_tags in tags] == ["DET", "X"]


def test_token_tags_are_equal_in_copies_and_at_any_batch_size(
    ambiguous_corpus, ambiguous_model, token_labeled_model, tmp_path, monkeypatch
):
    token_labeled_model.save(tmp_path / "model.bmmm")
    expected_names = token_labeled_model.tag(ambiguous_corpus, names=True)
    expected_labels = token_labeled_model.tag(ambiguous_corpus)
    monkeypatch.setattr(token_classifier, "BATCH_SIZE", 7)
    for copy in (
        bmmm.load(tmp_path / "model.bmmm"),
        pickle.loads(pickle.dumps(token_labeled_model)),
        ambiguous_model.teach(token_labeled_model.answers),
    ):
        assert copy.tag(ambiguous_corpus, names=True) == expected_names
        probabilities = copy.probabilities(ambiguous_corpus)
        assert [rows.argmax(axis=1).tolist() for rows in probabilities] == expected_labels


def test_token_labels_can_be_withdrawn(ambiguous_corpus, token_labeled_model):
    words = ambiguous_corpus[RELABELED_SENTENCE_INDEX]
    model = token_labeled_model.teach(label_first_tokens(words, None, None))
    assert tuple(words) not in model.answers.sentences
    assert tag_sentence(model, " ".join(words))[0] == "DET"
