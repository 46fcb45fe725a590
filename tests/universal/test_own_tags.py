"""Learning a partly labeled text in its own tag set."""

import json

import numpy as np
import pytest

import bmmm
from bmmm.io.formats.documents import TaggedToken
from bmmm.io.formats.flex_writer import encode_flextext

OWN_TAGS = {"DET": "poss cl", "ADJ": "Stative", "NOUN": "n", "VERB": "v (tr)", "ADP": "Prep"}
N_LABELED = 60


@pytest.fixture(scope="module")
def text_path(toy_corpus, tmp_path_factory):
    """Return a FLEx text with labels on its first sentences, and wrong guesses on the last."""
    sentences = []
    for index, (words, tags) in enumerate(zip(toy_corpus, toy_corpus.tags, strict=True)):
        tokens = [TaggedToken(word, "", "source") for word in words]
        if index < N_LABELED:
            labels = zip(words, tags, strict=True)
            tokens = [TaggedToken(word, OWN_TAGS.get(tag, ""), "source") for word, tag in labels]
        elif index == len(toy_corpus) - 1:
            tokens[0] = TaggedToken(words[0], "wrong", "guess")
        sentences.append(tokens)
    path = tmp_path_factory.mktemp("own_tags") / "text.flextext"
    path.write_bytes(encode_flextext(bmmm.Corpus(toy_corpus), sentences))
    return path


@pytest.fixture(scope="module")
def own_model(text_path):
    return bmmm.fit(text_path, use_tags=True)


def label_sentence(**tags_by_word):
    corpus = bmmm.Corpus([list(tags_by_word)])
    corpus.tags = bmmm.Corpus([list(tags_by_word.values())])
    return corpus


def test_fit_tags_the_rest_of_the_text_in_its_tag_set(own_model, toy_corpus):
    assert set(own_model.names) == {*OWN_TAGS.values(), "PUNCT"}
    predicted = np.concatenate(own_model.tag(toy_corpus, names=True)[N_LABELED:])
    expected = [OWN_TAGS.get(tag, tag) for tags in toy_corpus.tags[N_LABELED:] for tag in tags]
    assert np.mean(predicted == expected) > 0.95


def test_teach_command_learns_the_same_tags(
    own_model, toy_universal_model, text_path, run_cli, tmp_path
):
    toy_universal_model.save(tmp_path / "m.bmmm")
    run_cli("teach", "m.bmmm", text_path, "-o", "m.bmmm")
    taught = bmmm.load(tmp_path / "m.bmmm")
    assert taught.names == own_model.names
    assert taught.answers.tokens == own_model.answers.tokens


def test_fit_ignores_tags_unless_asked_and_says_so(text_path, run_cli, tmp_path):
    run_cli("fit", text_path, "--method", "universal", "-o", "m.bmmm")
    assert "--use-tags" in run_cli.stderr
    assert not bmmm.load(tmp_path / "m.bmmm").answers


def test_evaluate_scores_only_the_confirmed_tags(own_model, text_path, run_cli, tmp_path):
    own_model.save(tmp_path / "m.bmmm")
    scores = json.loads(run_cli("evaluate", "m.bmmm", text_path, "--json"))
    assert scores["n_tokens"] == own_model.answers.n_tokens
    assert scores["accuracy"] == 1


def test_refit_keeps_a_correction_of_the_texts_tag(own_model, text_path):
    corpus = bmmm.read_corpus(text_path)
    first_sentence = corpus[:1]
    first_sentence.tags = bmmm.Corpus([["n", *["_"] * (len(corpus[0]) - 1)]])
    refitted = bmmm.fit(corpus, init=own_model.teach(first_sentence), use_tags=True)
    assert refitted.tag(corpus, names=True)[0][0] == "n"


def test_mapping_to_upos_is_learnt(english_model):
    text = label_sentence(the="t1", a="t1", of="t2", to="t2", returns="t3", function="n")
    mapping = english_model.teach(text).upos_mapping
    assert mapping == {"t1": "DET", "t2": "ADP", "t3": "VERB", "n": "NOUN", "PUNCT": "PUNCT"}


def test_spellings_of_a_tag_are_one_tag_and_answers_stay_active(toy_universal_model):
    text = label_sentence(the="Art", a="art", this="art", balkon="n")
    model = toy_universal_model.teach({"in": "ADP"}).teach(text)
    assert model.names == ["art", "n", "ADP", "PUNCT"]
    assert model.answers == {"in": "ADP"}


def test_second_text_extends_an_own_tag_set(own_model):
    with pytest.warns(bmmm.Notice, match="adds to the tag set: ideo"):
        assert own_model.teach(label_sentence(boom="ideo")).names == [*own_model.names, "ideo"]


def test_typo_among_upos_tags_is_rejected(toy_universal_model):
    with pytest.raises(bmmm.InputError, match="the nearest tag is NOUN"):
        toy_universal_model.teach(label_sentence(the="DET", balkon="NUON"))


@pytest.mark.parametrize(
    ("method", "message"), [("universal", "the text has no tags"), ("paper", "needs method=")]
)
def test_use_tags_is_rejected_where_it_cannot_apply(method, message):
    with pytest.raises(bmmm.InputError, match=message):
        bmmm.fit([["a", "b"]], method=method, use_tags=True)
