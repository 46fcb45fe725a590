"""Accuracy gates on real text. `benchmarks/` has the full tables.

Each expected value is the result measured with the same seeds. A test fails if the result drops by
more than `TOLERANCE`, which allows for different rounding on other processors.
"""

from collections import Counter, defaultdict
from itertools import chain

import numpy as np
import pytest

import bmmm

TOLERANCE = 0.014
# Eight small languages of world/dev.
DEV_LANGUAGES = ("bambara", "buryat", "erzya", "kiche", "manx", "ruuli", "xibe", "yoruba")
PAPER_CLASS_COUNTS = {
    "mte-bg": 13,
    "mte-en": 12,
    "mte-hu": 13,
    "mte-ro": 15,
    "conllx-da": 25,
    "conllx-nl": 13,
}


def score_model(model, corpus):
    return bmmm.evaluate(model.tag(corpus, names=True), corpus.tags)


@pytest.fixture(scope="module")
def universal_fits(corpora_directory):
    """Return (model, corpus) for each of `DEV_LANGUAGES`."""
    paths = [corpora_directory / f"world/dev/{language}.tsv.gz" for language in DEV_LANGUAGES]
    return [
        (bmmm.fit(corpus, method="universal"), corpus) for corpus in map(bmmm.read_corpus, paths)
    ]


def test_paper_method_is_near_the_published_mean(corpora_directory):
    scores = []
    for name, n_classes in PAPER_CLASS_COUNTS.items():
        corpus = bmmm.read_corpus(corpora_directory / f"{name}.tsv.gz")
        scores.append(score_model(bmmm.fit(corpus, n_classes, method="paper"), corpus))
    assert np.mean([score.many_to_one for score in scores]) > 0.706 - TOLERANCE
    assert np.mean([score.v_measure for score in scores]) > 0.569 - TOLERANCE


def test_default_method_accuracy(corpora_directory):
    paths = [corpora_directory / f"udt-{code}.conll.gz" for code in ("sv", "id", "ja", "ko")]
    scores = [score_model(bmmm.fit(corpus, 12), corpus) for corpus in map(bmmm.read_corpus, paths)]
    assert np.mean([score.many_to_one for score in scores]) > 0.816 - TOLERANCE


def test_default_method_tags_held_out_text_nearly_as_well(corpora_directory):
    corpus = bmmm.read_corpus(corpora_directory / "mte-hu.tsv.gz")
    model = bmmm.fit(corpus[:6_000], 13)
    training_accuracy = score_model(model, corpus[:6_000]).many_to_one
    assert score_model(model, corpus[6_000:]).many_to_one > training_accuracy - 0.03


def test_default_method_accuracy_with_a_translation(corpora_directory):
    """Without the translation, the same fits score 0.753."""
    corpus = bmmm.read_corpus(corpora_directory / "parallel/bg-en.bg.tsv.gz")[:1_000]
    english = bmmm.read_corpus(corpora_directory / "parallel/bg-en.en.txt.gz")[:1_000]
    models = [bmmm.fit(corpus, 13, seed=seed, translation=english) for seed in range(3)]
    assert np.mean([score_model(model, corpus).many_to_one for model in models]) > 0.830 - TOLERANCE


def test_thread_count_does_not_change_classes_on_a_large_corpus(corpora_directory):
    path = corpora_directory / "brown.tsv.gz"
    assert bmmm.fit(path, 70, jobs=1).classes == bmmm.fit(path, 70, jobs=3).classes


def test_universal_accuracy_without_labels(universal_fits):
    accuracy = np.mean([score_model(*fit).accuracy for fit in universal_fits])
    assert accuracy > 0.736 - TOLERANCE
    estimate = np.mean([model.estimated_accuracy for model, _ in universal_fits])
    assert estimate == pytest.approx(accuracy, abs=0.04)


def test_universal_accuracy_after_50_simulated_answers(universal_fits):
    accuracies = []
    for model, corpus in universal_fits:
        tag_counts = defaultdict(Counter)
        for word, tag in zip(chain(*corpus), chain(*corpus.tags), strict=True):
            tag_counts[word][tag] += 1
        for _ in range(5):
            words = [question.word for question in model.questions(10)]
            model = model.teach({word: tag_counts[word].most_common(1)[0][0] for word in words})
        accuracies.append(score_model(model, corpus).accuracy)
    assert np.mean(accuracies) > 0.844 - TOLERANCE


def test_universal_accuracy_after_1000_labeled_tokens(universal_fits):
    accuracies = []
    for model, corpus in universal_fits:
        n_labeled = int(np.searchsorted(corpus.offsets, 1_000))
        accuracies.append(score_model(model.teach(corpus[:n_labeled]), corpus[n_labeled:]).accuracy)
    assert np.mean(accuracies) > 0.856 - TOLERANCE


def test_universal_accuracy_with_glosses(corpora_directory):
    """Without their glosses and translations, the same fits score 0.626."""
    errors = []
    accuracies = []
    for language in ("haitian-creole", "ika", "ruuli"):
        corpus = bmmm.read_corpus(corpora_directory / f"interlinear/dev/{language}.conllu.gz")
        model = bmmm.fit(corpus, method="universal")
        accuracies.append(score_model(model, corpus).accuracy)
        errors.append(abs(model.estimated_accuracy - accuracies[-1]))
    assert np.mean(accuracies) > 0.855 - TOLERANCE
    assert np.mean(errors) < 0.035 + TOLERANCE


def test_universal_accuracy_with_a_translation(corpora_directory):
    """Without the translation, the same fits score 0.675."""
    texts_directory = corpora_directory.parent / "texts"
    if not texts_directory.is_dir():
        pytest.skip(f"{texts_directory} does not exist")
    accuracies = []
    for language in ("swahili", "kiche"):
        gold_path = corpora_directory / f"world/dev/{language}.tsv.gz"
        paths = [gold_path, texts_directory / f"{language}-nt.xml.gz"]
        translation = texts_directory / "english-nt.tsv.gz"
        model = bmmm.fit(bmmm.read_corpus(paths), method="universal", translation=translation)
        accuracies.append(score_model(model, bmmm.read_corpus(gold_path)).accuracy)
    assert np.mean(accuracies) > 0.703 - TOLERANCE


@pytest.mark.parametrize("name", ["train/beja", "dev/manx", "dev/tupinamba"])
def test_translation_costs_at_most_half_a_point(corpora_directory, name):
    """Beja's treebank has unusual conventions, and Tupinambá's sentences are short."""
    corpus = bmmm.read_corpus(corpora_directory / f"interlinear/{name}.conllu.gz")
    text = corpus.without("glosses", "translations")
    model = bmmm.fit(corpus.without("glosses"), method="universal")
    assert model.glosses
    baseline_accuracy = score_model(bmmm.fit(text, method="universal"), text).accuracy
    assert score_model(model, text).accuracy > baseline_accuracy - 0.005
