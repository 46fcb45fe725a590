"""The locality of token labels, their generalization, and where they apply."""

import numpy as np
import pytest

import bmmm
from bmmm.text.upos import UPOS
from bmmm.universal.adaptation import examples, fit
from bmmm.universal.adaptation.token_classifier import TokenClassifier
from bmmm.universal.annotation.answers import TokenTarget
from bmmm.universal.annotation.sentence_matching import TokenLocator


def label_tokens(corpus, token_indices, tag):
    """Return (sentence, tags) pairs that label only `token_indices`."""
    pairs = []
    for token_index in token_indices:
        _, sentence, position = TokenTarget.from_corpus(corpus, token_index)
        tags = [tag if index == position else "_" for index in range(len(sentence))]
        pairs.append((sentence, tags))
    return pairs


def find_tokens(corpus, word):
    return np.flatnonzero(corpus.ids == corpus.word_ids[word])


def label_with_predictions(model, corpus):
    return list(zip(corpus, model.tag(corpus, names=True), strict=True))


@pytest.fixture(scope="module", params=["untaught", "answers", "own tags", "sentences"])
def base_model(request, english_corpus, english_model):
    match request.param:
        case "answers":
            return english_model.teach({"the": "DET", "of": "ADP", "that": ["PRON", "SCONJ"]})
        case "own tags":
            return english_model.teach({"the": "det"}, tags=["n", "v", "det", "prep", "X"])
        case "sentences":
            return english_model.teach(label_with_predictions(english_model, english_corpus[-20:]))
    return english_model


@pytest.mark.parametrize("word_id", [2, 40, 600], ids=["frequent", "medium", "rare"])
def test_three_corrections_change_only_their_tokens(english_corpus, base_model, word_id):
    token_indices = np.flatnonzero(english_corpus.ids == word_id)[:3]
    taught = base_model.teach(label_tokens(english_corpus, token_indices, "X"))
    expected = base_model.label_tokens(english_corpus)
    expected[token_indices] = base_model.names.index("X")
    assert taught.label_tokens(english_corpus).tolist() == expected.tolist()
    assert taught.classes == base_model.classes


def test_every_single_label_is_local(english_corpus, base_model, tmp_path):
    rng = np.random.default_rng(0)
    sentence_tokens = range(*english_corpus.offsets[3:5])  # They become a sample in a refit.
    frequent_tokens = find_tokens(english_corpus, "the")[::40][:8]
    other_tokens = rng.integers(english_corpus.n_tokens, size=8)
    token_indices = [*sentence_tokens[:12], *frequent_tokens, *other_tokens]
    steps = [(index, "X") for index in token_indices] + [(other_tokens[0], None)]
    model = base_model
    labels = model.label_tokens(english_corpus)
    change_counts = []
    for token_index, tag in steps:
        model = model.teach({TokenTarget.from_corpus(english_corpus, token_index): tag})
        old_labels = labels
        labels = model.label_tokens(english_corpus)
        change_counts.append(np.delete(labels != old_labels, token_index).sum())
    assert 0 < max(change_counts) <= 0.002 * english_corpus.n_tokens

    model.save(tmp_path / "model.bmmm")
    for copy in (bmmm.load(tmp_path / "model.bmmm"), model.replay_log(0).apply_log(model.log)):
        assert copy.label_tokens(english_corpus).tolist() == labels.tolist()


def test_single_labels_generalize_as_they_add_up(toy_corpus, toy_universal_model):
    corpus = bmmm.Corpus(list(toy_corpus))
    token_indices = np.flatnonzero(corpus.frequencies[corpus.ids] == 5)
    model = toy_universal_model
    for token_index in token_indices[: len(token_indices) // 2]:
        model = model.teach({TokenTarget.from_corpus(corpus, token_index): "X"})
    is_x = model.label_tokens(corpus) == UPOS.index("X")
    assert is_x[token_indices[len(token_indices) // 2 :]].mean() > 0.25
    assert is_x.sum() == is_x[token_indices].sum()


def test_correcting_a_labeled_sentence_changes_only_that_token(english_corpus, english_model):
    labeled = label_with_predictions(english_model, english_corpus[:10])
    sentence, tags = labeled[0]
    model = english_model.teach([(sentence, ["_", *tags[1:]]), *labeled[1:]])
    expected = model.label_tokens(english_corpus)
    for token_index in (0, 1):
        model = model.teach(label_tokens(english_corpus, [token_index], "X"))
        expected[token_index] = UPOS.index("X")
        assert model.label_tokens(english_corpus).tolist() == expected.tolist()


def test_frequent_word_needs_corrections_in_proportion(english_corpus, english_model):
    token_indices = find_tokens(english_corpus, "the")
    x_fractions = []
    for n_labels in (10, 60):
        taught = english_model.teach(
            label_tokens(english_corpus, token_indices[::7][:n_labels], "X")
        )
        x_fractions.append(
            np.mean(taught.label_tokens(english_corpus)[token_indices] == UPOS.index("X"))
        )
    assert x_fractions[0] == pytest.approx(10 / len(token_indices))
    assert x_fractions[1] > 0.5


def test_corrections_in_one_context_generalize_to_it_alone(toy_corpus, toy_universal_model):
    model = toy_universal_model.teach({"the": "DET", "a": "DET"})
    token_indices = find_tokens(toy_corpus, "near")
    precedes_a = toy_corpus.ids[token_indices + 1] == toy_corpus.word_ids["a"]
    taught = model.teach(label_tokens(toy_corpus, token_indices[precedes_a][3:], "X"))
    is_x = taught.label_tokens(toy_corpus)[token_indices] == UPOS.index("X")
    assert is_x[precedes_a].all()


def read_text(write_file, *lines):
    return bmmm.read_corpus(write_file("text.txt", "\n".join(lines) + "\n"))


@pytest.fixture(params=["line number", "no id"])
def labeled_model(request, toy_universal_model, write_file):
    """Return a model in which the second "the" on line 2 is labeled against its word's answer."""
    corpus = read_text(write_file, "a balkon balked .", "the balkon balked near the vandon today .")
    corpus.tags = bmmm.Corpus([["_"] * 4, ["_"] * 4 + ["X"] + ["_"] * 3])
    source = corpus if request.param == "line number" else zip(corpus, corpus.tags, strict=True)
    return toy_universal_model.teach({"the": "DET"}, source)


@pytest.mark.parametrize(
    ("lines", "expected_indices"),
    [
        (["a .", "the balkonn balked near the vandon today ."], [6]),
        (["a .", "now the balkon balked near the vandon today ."], [7]),
        (["a .", "b .", "the balkon balked near the vandon today ."], [8]),
        (["a .", "some other words near the vandon , which differ"], []),
        (["a .", "the balkon balked near the stump today ."], []),
        (
            [
                "the balkon balked near the vandon today .",
                "the melkon balked near the vandon today .",
            ],
            [4],
        ),
        (["a .", "b .", "The balkon balked near the vandon today !"], [8]),
        (
            [
                *("a .", "b ."),
                "the melkon balked near the vandon today .",
                "the balkonn balked near the vandon today .",
            ],
            [16],
        ),
    ],
    ids=[
        *("typo", "insertion", "moved", "unrelated", "new neighbour", "similar line took its id"),
        *("moved and edited", "nearest of two"),
    ],
)
def test_label_follows_its_sentence(labeled_model, write_file, lines, expected_indices):
    corpus = read_text(write_file, *lines)
    labels = labeled_model.label_tokens(corpus)
    assert np.flatnonzero(labels == UPOS.index("X")).tolist() == expected_indices
    (token,) = labeled_model.answers.tokens
    assert [TokenLocator(corpus).find_token(token)] == (expected_indices or [None])


def test_label_of_an_edited_sentence_is_exported_and_withdrawn(labeled_model, write_file, tmp_path):
    corpus = read_text(write_file, "the balkonn balked near the vandon today .")
    for name in ("tagged.csv", "tagged.conllu"):
        bmmm.tag_files(labeled_model, tmp_path / "text.txt", tmp_path / name)
        assert labeled_model.teach(tmp_path / name).log == labeled_model.log
    assert not labeled_model.teach({TokenTarget.from_corpus(corpus, 4): None}).answers.tokens


def test_label_with_a_reference_does_not_apply_to_a_parallel_verse(toy_universal_model):
    sentence = ("the", "balkon", "balked", "near", "the", "vandon", "today", ".")
    model = toy_universal_model.teach({TokenTarget("MAT 3:3", sentence, 4): "X"})
    assert "X" not in model.tag([[*sentence[:-1], "!"]], names=True)[0]


def test_copies_of_a_sentence_keep_their_own_labels(toy_universal_model, write_file):
    corpus = read_text(write_file, *["the balkon balked ."] * 2)
    corpus.tags = bmmm.Corpus([["_", tag, "_", "_"] for tag in ("X", "SYM")])
    tags = toy_universal_model.teach(corpus).tag(corpus, names=True)
    assert [sentence_tags[1] for sentence_tags in tags] == ["X", "SYM"]


def test_new_answers_reuse_the_saved_first_stage(
    toy_corpus, toy_universal_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(fit, "MAX_JOINT_LABELS", 100)
    corrections = label_tokens(toy_corpus, find_tokens(toy_corpus, "near")[-30:], "X")
    sources = ({"balkon": "PROPN", "absent": "X"}, corrections)
    expected = toy_universal_model.teach(toy_corpus[:40], *sources).probabilities(toy_corpus)
    toy_universal_model.teach(toy_corpus[:40], {"in": "X"}).save(tmp_path / "first.bmmm")
    loaded = bmmm.load(tmp_path / "first.bmmm")
    with monkeypatch.context() as context:
        context.delattr(TokenClassifier, "fit")
        taught = loaded.teach({"in": None}, *sources)
    taught.save(tmp_path / "second.bmmm")
    for model in (taught, bmmm.load(tmp_path / "second.bmmm")):
        assert np.vstack(model.probabilities(toy_corpus)) == pytest.approx(np.vstack(expected))
        assert model.classes == taught.classes
    assert taught.teach(toy_corpus[40:41]).tagger.label_digest != taught.tagger.label_digest


def test_answers_that_are_not_sampled_are_obeyed(toy_universal_model, monkeypatch):
    monkeypatch.setattr(examples, "MAX_ANSWER_EXAMPLES", 5)
    words = [*toy_universal_model.words[:30], *(f"zorp{letter}" for letter in "abcdefghijkl")]
    tags = [UPOS[index % len(UPOS)] for index in range(len(words))]
    taught = toy_universal_model.teach(dict(zip(words, tags, strict=True)))
    assert taught.tag([words], names=True) == [tags]
