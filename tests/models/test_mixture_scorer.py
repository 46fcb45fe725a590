"""Scoring of new text, against a slow oracle that shares no feature or scoring code with it."""

import pickle
import subprocess
import sys
import unicodedata
from collections import Counter, defaultdict
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.special import gammaln, log_softmax
from word_strategies import TEXTS

import bmmm
from bmmm.features import Affixes, Context, NeighbourClasses, Orthography, Paradigm, WordFeature
from bmmm.models import mixture_scorer
from bmmm.text.char_array import hash_word

UNUSUAL_FEATURES = [
    Context(window=2, n_words=5, damping=0.5, weight=0.6),
    NeighbourClasses.of({"the": 0, "a": 0, "in": 2, "balkon": 1}, window=3, damping=0.7),
    Affixes(suffixes=(2, 7), prefixes=(1,), min_types=1),
    Orthography(letter_marks="-"),
    Paradigm(n_values=1),
    "word",
]
FIT_OPTIONS = {
    "default": {},
    "unusual": {"features": UNUSUAL_FEATURES, "min_count": 2},
    "paper": {"method": "paper", "sweeps": 5},
    "tokens": {"method": "tokens", "sweeps": 5},
    "unusual tokens": {"method": "tokens", "features": UNUSUAL_FEATURES, "sweeps": 5},
    "translated": {},
}


@pytest.fixture(scope="module", params=FIT_OPTIONS)
def model(request, toy_corpus):
    sentences = [*toy_corpus, ["The", "Balkon", "1984", "balk-on", "balk's", "balk", "."]]
    respelt = [[word.upper() for word in sentence] for sentence in sentences]
    translation = respelt if request.param == "translated" else None
    return bmmm.fit(sentences, 6, translation=translation, **FIT_OPTIONS[request.param])


def disable_short_text_path():
    return patch.object(mixture_scorer, "MAX_SHORT_TEXT_TOKENS", -1)


def list_shape_flags(word, letter_marks):
    categories = {character: unicodedata.category(character) for character in word}
    major_categories = {category[0] for category in categories.values()}
    marks = {
        character
        for character, category in categories.items()
        if category[0] in "PS" and category != "Pd"
    }
    if "L" in major_categories and "N" not in major_categories and len(word) > 3:
        marks -= set(letter_marks)
    return {
        "capital": categories[word[0]] in ("Lu", "Lt"),
        "hyphen": "Pd" in categories.values(),
        "digit": "N" in major_categories,
        "punctuation": bool(marks),
        "no letter or digit": not major_categories & {"L", "N"},
    }


def list_paradigm_values(feature, word):
    endings_by_stem = defaultdict(list)
    for key, index in zip(feature.stem_keys.tolist(), feature.stem_endings.tolist(), strict=True):
        endings_by_stem[key].append(feature.endings[index])
    word = word.lower()
    splits = [
        (endings_by_stem[hash_word(word[:length])], word[length:])
        for length in range(len(word), max(len(word) - 5, 2), -1)
        if word[length:] in feature.endings
    ]
    endings, ending = max(splits, key=lambda split: len(split[0]), default=([], ""))
    return [f"-{other}" for other in endings if other != ending][: feature.n_values]


def list_neighbour_values(feature, offset, tokens):
    if feature.name == "context":
        values = {word: word for word in feature.words}
    else:
        labels = zip(feature.words, feature.labels, strict=True)
        values = {word: f"class {label}" for word, label in labels}
    values[None] = "(sentence edge)"
    neighbours = Counter(dict(enumerate(words)).get(index + offset) for words, index in tokens)
    return [
        values.get(neighbour)
        for neighbour, count in neighbours.items()
        for _ in range(round(count**feature.damping))
    ]


def list_block_values(feature, block_name, word, tokens):
    """Return the column names of `word` in one block, each as many times as it counts."""
    block_name = block_name.partition(" #")[0]
    match feature.name:
        case "context" | "neighbour_classes":
            offset = int(block_name.removeprefix(feature.name))
            return list_neighbour_values(feature, offset, tokens)
        case "affixes":
            length = int(block_name[6:])
            return [word.lower()[-length:] if "suffix" in block_name else word.lower()[:length]]
        case "orthography":
            flags = list_shape_flags(word, feature.letter_marks)
            if feature.joint:
                return ["+".join(name for name, is_set in flags.items() if is_set) or "plain"]
            return ["yes" if flags[block_name] else "no"]
        case "paradigm":
            return list_paradigm_values(feature, word)
        case "morfessor":
            return feature.values(word)
        case "word":
            return [word]
        case "alignment":
            return []


def compute_log_probabilities(extractor, table_state, word, tokens):
    """Return the Dirichlet-multinomial posterior of a word with these (sentence, index) tokens."""
    counts = table_state["counts"].toarray()
    priors = table_state["priors"]
    scores = np.log(counts[0] + priors["alpha"])
    start = 1
    for feature, layout in zip(extractor.features, extractor.layouts, strict=True):
        for block in layout:
            values = Counter(list_block_values(feature, block.name, word, tokens))
            word_counts = np.array([values[column] for column in block.columns], int)[:, None]
            beta = priors[f"beta {block.group or block.name}"]
            posterior = counts[start : start + len(block.columns)] + beta
            if word_counts.any():
                total = posterior.sum(axis=0)
                numerator = (gammaln(posterior + word_counts) - gammaln(posterior)).sum(axis=0)
                denominator = gammaln(total + word_counts.sum()) - gammaln(total)
                scores += block.weight * (numerator - denominator)
            start += len(block.columns) + 1
    return log_softmax(scores)


@settings(max_examples=settings().max_examples // 2)
@given(sentences=TEXTS.filter(any))
def test_scores_match_the_oracle_with_and_without_the_kernel(model, sentences):
    corpus = bmmm.Corpus(sentences)
    assert corpus.n_tokens <= mixture_scorer.MAX_SHORT_TEXT_TOKENS
    is_token_model = model.method == "tokens"
    scorer = model.tagger.scorer if is_token_model else model._scorer
    # Lowercasing stands for any normalization that merges words.
    forms = corpus.words if is_token_model else [word.lower() for word in corpus.words]
    word_ids = np.arange(len(forms))[::-2]
    normalized_sentences = corpus.split_by_sentence(np.array(forms, object)[corpus.ids])
    tokens = [(words, index) for words in normalized_sentences for index in range(len(words))]
    if is_token_model:
        rows = [(words[index], [(words, index)]) for words, index in tokens]
    else:
        rows = [
            (forms[i], [(words, index) for words, index in tokens if words[index] == forms[i]])
            for i in word_ids
        ]
    table_state = scorer.table.to_state()
    expected = np.array(
        [compute_log_probabilities(model.extractor, table_state, *row) for row in rows]
    )

    def check_scores(tolerance):
        if is_token_model:
            labels, scores = scorer.score_tokens(corpus, keep_scores=True)
        else:
            labels, scores = scorer.score_forms(corpus, forms, word_ids, keep_scores=True)
        np.testing.assert_allclose(log_softmax(scores, axis=1), expected, atol=tolerance)
        label_scores = expected[np.arange(len(labels)), labels]
        np.testing.assert_allclose(label_scores, expected.max(axis=1), atol=tolerance)

    check_scores(1e-7)
    with disable_short_text_path():
        check_scores(1e-3)  # The kernel sums in single precision.


@settings(max_examples=settings().max_examples // 2)
@given(sentences=TEXTS)
def test_model_predictions_do_not_depend_on_the_kernel(model, sentences):
    corpus = bmmm.Corpus(sentences)
    probabilities = model.predict_token_probabilities(corpus)
    labels = model.label_tokens(corpus)
    with disable_short_text_path():
        expected = model.predict_token_probabilities(corpus)
        expected_labels = model.label_tokens(corpus)
    # Logarithms also expose an error in an improbable class.
    np.testing.assert_allclose(np.log(probabilities + 1e-200), np.log(expected + 1e-200), atol=1e-3)
    rows = np.arange(len(labels))
    np.testing.assert_allclose(expected[rows, labels], expected[rows, expected_labels], atol=1e-4)


class Length(WordFeature):
    def values(self, word):
        return [len(word)]


class UniformContext(Context):
    def get_word_columns(self, corpus):
        return np.zeros(len(corpus.words), int), ["any"]


@pytest.mark.parametrize("custom_feature", [Length(), UniformContext()])
def test_custom_features_apply_to_short_texts(toy_corpus, custom_feature):
    model = bmmm.fit(toy_corpus, 6, features=["affixes", custom_feature])
    sentences = [["the", "zorpon", "zorped"]]
    with disable_short_text_path():
        expected = model.probabilities(sentences)
    assert np.array_equal(model.probabilities(sentences), expected)


def test_model_is_picklable_after_tagging(model):
    sentences = [["the", "zorpon", "zorped", "."]]
    tags = model.tag(sentences)
    assert pickle.loads(pickle.dumps(model)).tag(sentences) == tags


def test_tagging_a_sentence_does_not_import_numba(toy_directory):
    code = "import bmmm, sys; bmmm.load(sys.argv[1]).tag([['a', 'zorpon']]); print(*sys.modules)"
    command = [sys.executable, "-c", code, toy_directory / "toy.bmmm"]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "bmmm.models.mixture_scorer" in modules
    assert "numba" not in modules
