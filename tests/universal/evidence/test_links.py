"""Tag projection from a translation, on enciphered English with shuffled word order."""

from random import Random

import numpy as np
import pytest
from scipy import sparse

import bmmm
from bmmm.features import Alignment
from bmmm.universal.evidence.links import WordLinks

CIPHER = str.maketrans("aeiostn", "еиоасвг")
ENCIPHERED_THE = "the".translate(CIPHER)


def permute_sentences(sentences, permutations):
    return [
        [sentence[position] for position in permutation]
        for sentence, permutation in zip(sentences, permutations, strict=True)
    ]


@pytest.fixture(scope="module")
def permutations(english_corpus):
    rng = np.random.default_rng(0)
    return [rng.permutation(len(sentence)).tolist() for sentence in english_corpus]


@pytest.fixture(scope="module")
def source_corpus(english_corpus, permutations):
    sentences = permute_sentences(english_corpus, permutations)
    return bmmm.Corpus([word.translate(CIPHER) for word in sentence] for sentence in sentences)


@pytest.fixture(scope="module")
def links_path(permutations, tmp_path_factory):
    path = tmp_path_factory.mktemp("projection") / "links"
    lines = [
        " ".join(f"{source}-{target}" for source, target in enumerate(permutation)) + "\n"
        for permutation in permutations
    ]
    path.write_text("".join(lines))
    return path


@pytest.fixture(scope="module")
def projected_model(english_corpus, english_model, source_corpus, links_path):
    translation = Alignment(english_corpus, links_path, classes=english_model)
    return bmmm.fit(source_corpus, method="universal", translation=translation)


def test_translation_improves_accuracy(
    english_corpus, english_model, permutations, source_corpus, projected_model
):
    expected_tags = permute_sentences(english_model.tag(english_corpus, names=True), permutations)

    def compute_accuracy(model):
        return bmmm.evaluate(model.tag(source_corpus, names=True), expected_tags).accuracy

    baseline_accuracy = compute_accuracy(bmmm.fit(source_corpus, method="universal"))
    assert compute_accuracy(projected_model) > max(0.8, baseline_accuracy + 0.2)


def test_model_records_glosses_and_linked_fraction(projected_model):
    assert projected_model.glosses[ENCIPHERED_THE][0] == "the"
    assert projected_model.settings["linked"] == [1]


@pytest.mark.parametrize("classes_type", ["model", "mapping"])
def test_supplied_classes_are_projected(
    english_corpus, english_model, source_corpus, links_path, classes_type
):
    if classes_type == "model":
        classes = english_model.teach({"the": "INTJ"})
    else:
        classes = dict.fromkeys(english_corpus.words, "NOUN") | {"the": "INTJ"}
    translation = Alignment(english_corpus, links_path, classes=classes)
    model = bmmm.fit(source_corpus, method="universal", translation=translation)
    assert model.names[model.classes[ENCIPHERED_THE]] == "INTJ"


def test_classes_without_upos_names_are_rejected(english_corpus, source_corpus, links_path):
    translation = Alignment(english_corpus, links_path, classes={"the": 1})
    with pytest.raises(bmmm.InputError, match="must be named NOUN"):
        bmmm.fit(source_corpus, method="universal", translation=translation)


def attach_translation(corpus, sentences):
    corpus = corpus[: len(sentences)]
    corpus.translations = {"en": bmmm.Corpus(sentences)}
    corpus.translations["en"].is_inline = True
    return corpus


def test_own_translations_are_used_by_default(english_corpus, source_corpus):
    corpus = attach_translation(source_corpus, list(english_corpus[:200]))
    assert bmmm.fit(corpus, method="universal").glosses[ENCIPHERED_THE][0] == "the"


def test_shuffled_own_translations_are_ignored(english_corpus, source_corpus):
    corpus = attach_translation(source_corpus, Random(0).sample(list(english_corpus[:200]), 200))
    with pytest.warns(bmmm.Notice, match="the translations are not used"):
        model = bmmm.fit(corpus, method="universal")
    expected_model = bmmm.fit(corpus.without("translations"), method="universal")
    assert model.tag(corpus) == expected_model.tag(corpus)


def test_punctuation_is_a_gloss_only_for_punctuation():
    link_counts = sparse.csr_array([[3.0, 2.0], [1.0, 0.0]])
    links = WordLinks(bmmm.Corpus([["(", "(", "he"]]), np.zeros(0), link_counts, np.ones(2))
    assert links.select_glosses(["paa", "«"]) == {"paa": ["he"], "«": ["("]}


def test_short_translation_gives_no_warning_of_its_own(english_corpus, source_corpus):
    sentences = [[word[::-1] for word in sentence] for sentence in english_corpus[:15]]
    corpus = attach_translation(source_corpus, sentences)
    with pytest.warns(bmmm.Notice) as notices:
        bmmm.fit(corpus, method="universal")
    assert [str(notice.message).split()[0] for notice in notices] == [f"{corpus.n_tokens}"]
