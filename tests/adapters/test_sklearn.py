"""`WordClassTransformer`."""

import pickle
import re
from collections import Counter

import numpy as np
import pytest

import bmmm
from bmmm import InputError

pytest.importorskip("sklearn")
pytest.importorskip("pandas")

import pandas as pd
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import estimator_checks
from sklearn.utils.validation import validate_data

from bmmm.adapters.sklearn import WordClassTransformer


@pytest.fixture(scope="module")
def raw_texts(toy_corpus):
    return [" ".join(sentence[:-1]) + sentence[-1] for sentence in toy_corpus]


@pytest.fixture(scope="module")
def has_adjective(toy_corpus):
    return ["ADJ" in tags for tags in toy_corpus.tags]


@pytest.fixture(scope="module")
def toy_counts(toy_corpus):
    return WordClassTransformer(6).fit_transform(toy_corpus)


@pytest.fixture
def transformer():
    return WordClassTransformer(6, prefixes=[2], options={"sweeps": 5})


class NumericRowTransformer(WordClassTransformer):
    """Reads each row of numbers as a document, since scikit-learn's checks only pass numbers."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        tags.input_tags.string = False
        return tags

    def _to_documents(self, rows, reset=False):
        rows = validate_data(self, rows, reset=reset)
        return [[f"w{round(value)}" for value in row.tolist()] for row in rows]

    def fit(self, X, y=None):  # noqa: N803
        return super().fit(self._to_documents(X, reset=True))

    def fit_transform(self, X, y=None):  # noqa: N803
        return super().fit_transform(self._to_documents(X, reset=True))

    def transform(self, X):  # noqa: N803
        return super().transform(self._to_documents(X))

    # These take or give a list for each document, where the checks expect one value.
    predict = property()
    score = property()


@estimator_checks.parametrize_with_checks([NumericRowTransformer(options={"sweeps": 2})])
def test_passes_estimator_checks(estimator, check):
    check(estimator)


def test_no_break_space_stays_inside_a_token():
    transformer = WordClassTransformer(2, tokenize=False, output="tokens")
    (tokens,) = transformer.fit_transform(["10\u00a0000 cats\r\nsleep"])
    assert [token["word"] for token in tokens] == ["10\u00a0000", "cats", "sleep"]


@pytest.mark.parametrize("output", ["tokens", "dicts"])
def test_list_outputs_ignore_pandas_output(toy_model, toy_corpus, output):
    pytest.importorskip("pandas")
    transformer = WordClassTransformer(model=toy_model, output=output)
    expected = transformer.fit_transform(toy_corpus[:3])
    with config_context(transform_output="pandas"):
        assert transformer.transform(toy_corpus[:3]) == expected
    pipeline = clone(make_pipeline(transformer).set_output(transform="pandas"))
    assert pipeline.fit_transform(toy_corpus[:3]) == expected


@pytest.mark.parametrize("method_name", ["transform", "predict", "get_feature_names_out"])
def test_unfitted_transformer_raises(transformer, method_name):
    with pytest.raises(NotFittedError):
        getattr(transformer, method_name)([["the"]])


def test_fit_does_not_modify_parameters(transformer, toy_corpus):
    expected_parameters = pickle.dumps(transformer.get_params())
    transformer.fit(toy_corpus)
    assert pickle.dumps(transformer.get_params()) == expected_parameters
    assert not hasattr(clone(transformer), "model_")


def test_refitted_and_unpickled_copies_give_same_counts(transformer, toy_corpus):
    expected = transformer.fit_transform(iter(toy_corpus))
    refitted = clone(transformer).fit(toy_corpus)
    unpickled = pickle.loads(pickle.dumps(transformer))
    for copy in (transformer, refitted, unpickled):
        np.testing.assert_array_equal(copy.transform(toy_corpus), expected)


def test_defaults_match_fit(toy_corpus, toy_model):
    assert WordClassTransformer(6).fit(toy_corpus).model_.classes == toy_model.classes


def test_refit_uses_new_parameters(transformer, toy_corpus):
    transformer.fit(toy_corpus).set_params(n_classes=3, random_state=None)
    assert transformer.fit(toy_corpus).model_.n_classes == 3


def test_every_output_matches_tagging_each_document_alone(any_model, oov_sentences):
    names = any_model.names
    paths = any_model.paths
    class_features = [
        {"class": name, "path1": path[:1], "path3": path[:3]}
        for name, path in zip(names, paths, strict=True)
    ]
    document_labels = [any_model.tag([sentence])[0] for sentence in oov_sentences]
    expected_dicts = [
        Counter(
            f"{key}={value}" for label in labels for key, value in class_features[label].items()
        )
        for labels in document_labels
    ]
    transformer = clone(WordClassTransformer(model=any_model, prefixes=(1, 3))).fit([])
    columns = transformer.get_feature_names_out()
    expected_rows = [[counts[column] for column in columns] for counts in expected_dicts]
    assert sum(expected_rows[0]) == 3 * len(oov_sentences[0])

    def transform_as(output):
        return transformer.set_params(output=output).transform(oov_sentences)

    expected_names = [[names[label] for label in labels] for labels in document_labels]
    assert transformer.predict(oov_sentences) == expected_names
    assert transformer.transform([]).shape == (0, len(columns))
    assert transform_as("counts").tolist() == expected_rows
    assert transform_as("sparse").toarray().tolist() == expected_rows
    assert transform_as("dicts") == expected_dicts
    assert transform_as("tokens")[1] == [
        {"word": word, **class_features[label]}
        for word, label in zip(oov_sentences[1], document_labels[1], strict=True)
    ]


def test_oov_sentences_fixture_is_sensitive_to_batching(toy_model, oov_sentences):
    assert toy_model.tag(oov_sentences)[1] != toy_model.tag(oov_sentences[1:2])[0]


@pytest.mark.parametrize("method", ["universal", "paper", "tokens"])
def test_method_and_options_are_forwarded(toy_corpus, method):
    options = {} if method == "universal" else {"sweeps": 5}
    transformer = WordClassTransformer(method=method, options=options).fit(toy_corpus)
    assert transformer.model_.classes == bmmm.fit(toy_corpus, method=method, **options).classes


@pytest.mark.parametrize(
    ("output", "later_steps"),
    [
        ("counts", [LogisticRegression()]),
        ("sparse", [TfidfTransformer(), LinearSVC()]),
        ("dicts", [DictVectorizer(), LogisticRegression()]),
    ],
)
def test_classifier_learns_from_features(raw_texts, has_adjective, output, later_steps):
    pipeline = make_pipeline(WordClassTransformer(6, output=output), *later_steps)
    pipeline.fit(raw_texts[:300], has_adjective[:300])
    assert pipeline.score(raw_texts[300:], has_adjective[300:]) > 0.9


@pytest.mark.parametrize("is_pretrained", [False, True])
def test_grid_search_selects_n_classes_by_v_measure(toy_corpus, toy_directory, is_pretrained):
    transformer = WordClassTransformer(model=toy_directory / "toy.bmmm" if is_pretrained else None)
    search = GridSearchCV(transformer, {"n_classes": [2, 6]}, cv=2, error_score="raise")
    search.fit(list(toy_corpus), list(toy_corpus.tags))
    assert search.best_params_ == {"n_classes": 6}
    assert search.best_score_ > 0.8


def test_grid_search_selects_n_classes_in_pipeline(raw_texts, has_adjective):
    pipeline = make_pipeline(WordClassTransformer(), LogisticRegression())
    search = GridSearchCV(pipeline, {"wordclasstransformer__n_classes": [1, 6]}, cv=2)
    assert search.fit(pd.Series(raw_texts), has_adjective).best_index_ == 1


def test_input_container_does_not_affect_counts(toy_corpus, raw_texts, toy_counts):
    series = pd.Series(raw_texts, index=range(len(raw_texts), 0, -1))
    token_series = pd.Series(list(toy_corpus))
    for documents in (
        raw_texts,
        series,
        series.to_frame("text"),
        np.array(raw_texts),
        token_series,
    ):
        np.testing.assert_array_equal(WordClassTransformer(6).fit_transform(documents), toy_counts)


def test_column_transformer_returns_indexed_frame(raw_texts, toy_counts):
    frame = pd.DataFrame({"text": raw_texts, "other": 1}, index=range(len(raw_texts), 0, -1))
    column_transformer = make_column_transformer((WordClassTransformer(6), "text"))
    features = column_transformer.set_output(transform="pandas").fit_transform(frame)
    assert features.columns[0].endswith("__class=0")
    assert features.index.equals(frame.index)
    np.testing.assert_array_equal(features, toy_counts)


@pytest.mark.parametrize(
    ("tokenize", "documents", "expected"),
    [
        (
            True,
            ["a balkon,\nit's (so).", "", " \n", [["a"], ["b", "c"]]],
            [["a", "balkon", ",", "it's", "(", "so", ")", "."], [], [], ["a", "b", "c"]],
        ),
        (False, ["(so).  n't\r\nend"], [["(so).", "n't", "end"]]),
    ],
)
def test_strings_are_split_into_tokens(toy_model, tokenize, documents, expected):
    transformer = WordClassTransformer(model=toy_model, output="tokens", tokenize=tokenize).fit([])
    words = [[token["word"] for token in tokens] for tokens in transformer.transform(documents)]
    assert words == expected


def test_sentences_end_at_punctuation_and_blank_lines():
    counts = WordClassTransformer(2).fit(["The cat\nsat. A dog ran\r\n\r\nso far"]).model_.counts
    n_sentences = counts.bigrams[[counts.boundary]].sum()
    assert n_sentences == 3


def test_letters_option_applies_to_fit_and_predict():
    transformer = WordClassTransformer(2, options={"letters": "'"}).fit(["apa' tu."])
    assert transformer.model_.words == ["apa'", "tu", "."]
    assert len(transformer.predict(["ma' tu"])[0]) == 2


@pytest.mark.parametrize(
    ("parameters", "documents", "message"),
    [
        ({}, "text.txt", "X='text.txt' must be a list of documents"),
        ({}, pd.Series(["a b", None]), "X[1]="),
        ({}, [b"a b"], "decode bytes"),
        ({}, np.ones((2, 3)), "tokens must be strings"),
        ({}, pd.DataFrame({"a": ["x"], "b": ["y"]}), "2 columns"),
        ({}, ["", " "], "empty"),
        ({"output": "dense"}, ["a b"], "output='dense' must be one of"),
        ({"prefixes": 4}, ["a b"], "prefixes=4 must be a list of lengths"),
        ({"prefixes": [0]}, ["a b"], "prefixes[0]=0 must be an integer >= 1"),
        ({"model": "m.bmmm", "method": "paper"}, ["a b"], "method does not apply"),
        ({"model": {"a": 0}}, ["a b"], "a bmmm model or a path"),
    ],
)
def test_invalid_input_is_rejected(parameters, documents, message):
    with pytest.raises(InputError, match=re.escape(message)):
        WordClassTransformer(**parameters).fit(documents)


@pytest.mark.parametrize(
    ("gold_tags", "message"),
    [(None, "needs gold tags"), ([1], "each token"), (["ab"], "each token")],
)
def test_score_requires_tag_for_each_token(toy_model, gold_tags, message):
    transformer = WordClassTransformer(model=toy_model).fit([])
    with pytest.raises(InputError, match=message):
        transformer.score([["the", "balkon"]], gold_tags)
