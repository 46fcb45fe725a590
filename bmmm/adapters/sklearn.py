"""A scikit-learn transformer that turns word classes into features."""

# ruff: noqa: N803, N806  (scikit-learn's API names the input `X`.)

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Sized
from itertools import chain
from numbers import Integral
from typing import Any, Self

import numpy as np
lazy from joblib import effective_n_jobs
lazy from sklearn.base import BaseEstimator, TransformerMixin
lazy from sklearn.feature_extraction import DictVectorizer
lazy from sklearn.utils.validation import check_is_fitted, check_random_state

from bmmm._util.arrays import Array
from bmmm._util.errors import InputError, import_optional
from bmmm._util.sparse import Sparse, build_csr, count_pairs
from bmmm._util.validation import check_choice, check_integer, reject_parameter
from bmmm.adapters.documents import Document, find_sentence_spans, label_documents
from bmmm.analysis.evaluation import evaluate
from bmmm.induce.fit import fit
from bmmm.io.formats.base import split_tokens
from bmmm.io.input_files import PathLike
from bmmm.models.base import Model
from bmmm.models.serialization import load
from bmmm.text.corpus import Corpus
from bmmm.text.orthography import detect_letters
from bmmm.text.read_options import ReadOptions
from bmmm.text.tokenizer import needs_segmentation, tokenize

# If scikit-learn is missing, name the extra before a lazy import fails.
import_optional("sklearn", "sklearn")

OUTPUT_FORMATS = ("counts", "sparse", "dicts", "tokens")
LETTER_DETECTION_CHARACTERS = 1 << 21
MAX_SEED = 2**31 - 1

type InputDocument = str | Document


def _validate_document(index: int, document: Any) -> InputDocument:
    """Return `X[index]` as a string or as a list of sentences."""
    if isinstance(document, str):
        return document
    if isinstance(document, bytes | Mapping) or not isinstance(document, Iterable):
        reject_parameter(
            f"X[{index}]",
            document,
            "a string or a list of tokens: decode bytes, and drop or fill missing values",
        )
    items = list(document)
    is_nested = all(isinstance(item, list | tuple | np.ndarray) for item in items)
    sentences = list(map(list, items)) if is_nested else [items]
    for token in chain(*sentences):
        if not isinstance(token, str):
            raise InputError(f"X[{index}] contains {token!r:.60}: tokens must be strings")
    return sentences


def _validate_input(X: Any) -> list[InputDocument]:
    """Return each document of `X`, which is a list, array, Series or one-column DataFrame."""
    if hasattr(X, "columns") and len(X.columns) != 1:
        raise InputError(f"X has {len(X.columns)} columns: pass only the text column")
    if getattr(X, "ndim", 1) == 2 and X.shape[1] == 1:
        X = np.asarray(X, object)[:, 0]
    if isinstance(X, str | bytes | Mapping) or not isinstance(X, Iterable):
        reject_parameter("X", X, "a list of documents: for a file, pass bmmm.read_corpus(path)")
    return [_validate_document(index, document) for index, document in enumerate(X)]


def _tokenize_document(text: str, letters: str) -> Document:
    tokens_per_line = len(text.split()) / len(text.strip().split("\n"))
    segment = needs_segmentation(text, tokens_per_line, "a document")
    return [tokenize(text[start:end], letters, segment) for start, end in find_sentence_spans(text)]


def _count_tags(tags: Any) -> int | None:
    """Return the length of one document's `tags`, or None if they are not a list."""
    return len(tags) if isinstance(tags, Sized) and not isinstance(tags, str) else None


class WordClassTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Induces word classes, and represents documents or their tokens by those classes.

    A document is a string, a list of tokens, or a list of such sentences. Its features do not
    depend on the other documents in the batch.

    Args:
        n_classes: As for `bmmm.fit`. With `model`, the number of classes to cut it to.
        method: As for `bmmm.fit`.
        features: As for `bmmm.fit`.
        min_count: As for `bmmm.fit`.
        options: Other arguments of `bmmm.fit`, such as `{"sweeps": 50}`.
        model: A fitted model or its path, to use instead of fitting one.
        output: The representation of each document. "counts" is a row of a dense array, "sparse"
            a row of a sparse matrix, "dicts" a dict of the same counts, and "tokens" a list with
            a feature dict for each token.
        prefixes: Prefix lengths. Each adds a feature: that prefix of the class's bit string.
        tokenize: Whether strings are raw text. Otherwise they have one sentence per line, with
            spaces between the tokens.
        random_state: The seed, or a source of one.
        n_jobs: The number of threads for fitting.

    Attributes:
        model_: The fitted `bmmm.Model`.
    """

    def __init__(
        self,
        n_classes: int | None = None,
        *,
        method: str | None = None,
        features: Any = None,
        min_count: int | None = None,
        options: Mapping[str, Any] | None = None,
        model: Model | PathLike | None = None,
        output: str = "counts",
        prefixes: Sequence[int] = (),
        tokenize: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_classes = n_classes
        self.method = method
        self.features = features
        self.min_count = min_count
        self.options = options
        self.model = model
        self.output = output
        self.prefixes = prefixes
        self.tokenize = tokenize
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = []
        return tags

    @property
    def _sklearn_output_config(self) -> dict[str, str]:
        """The setting of `set_output`. Lists of dicts are never converted to a DataFrame."""
        if self.output in ("dicts", "tokens"):
            return {"transform": "default"}
        return self.__dict__.setdefault("_output_config", {})

    @_sklearn_output_config.setter
    def _sklearn_output_config(self, config: dict[str, str]) -> None:
        self._output_config = config

    def fit(self, X: Any, y: Any = None) -> Self:
        """Induce classes from the documents `X`, and return `self`. `y` is ignored."""
        self._fit_model(_validate_input(X))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Return `fit(X).transform(X)`, but read and tokenize `X` once. `y` is ignored."""
        return self._extract_features(self._fit_model(_validate_input(X)))

    def transform(self, X: Any) -> Any:
        """Return the features of the documents `X`, in the format that `output` selects."""
        return self._extract_features(self._read_documents(X))

    def predict(self, X: Any) -> list[list[str]]:
        """Return the class name of each token of each document of `X`."""
        documents = self._read_documents(X)
        names = np.array(self.model_.names, object)
        return [names[labels].tolist() for labels in label_documents(self.model_, documents)]

    def score(self, X: Any, y: Any = None) -> float:
        """Return the V-measure on `X`. `y` has a list of gold tags for each document."""
        if y is None:
            raise InputError(
                "score needs gold tags as y: without them, score a later step of the pipeline, "
                "or choose the number of classes with bmmm.suggest_classes"
            )
        predicted = self.predict(X)
        gold = list(y)
        if list(map(_count_tags, gold)) != list(map(len, predicted)):
            raise InputError("y must have a list for each document, with a tag for each token")
        return evaluate(list(chain(*predicted)), list(chain(*gold))).v_measure

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the column names, such as `class=NOUN`. `input_features` is ignored."""
        check_is_fitted(self)
        feature_names, _ = self._vectorize_classes()
        return np.array(feature_names, object)

    def _check_output_parameters(self) -> None:
        check_choice("output", self.output, OUTPUT_FORMATS)
        if not np.iterable(self.prefixes):
            reject_parameter("prefixes", self.prefixes, "a list of lengths")
        for index, length in enumerate(self.prefixes):
            check_integer(f"prefixes[{index}]", length, 1)

    def _collect_fit_options(self) -> dict[str, Any]:
        """Return the arguments of `bmmm.fit` that the user set."""
        parameters = {"method": self.method, "features": self.features, "min_count": self.min_count}
        options = {name: value for name, value in parameters.items() if value is not None}
        return options | dict(self.options or {})

    def _draw_seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(MAX_SEED))

    def _load_model(self) -> Model:
        """Return the `model` parameter as a model, cut to `n_classes` if that is set."""
        if options := self._collect_fit_options():
            raise InputError(f"{next(iter(options))} does not apply when model is set")
        if not isinstance(self.model, Model | str | os.PathLike):
            reject_parameter("model", self.model, "a bmmm model or a path")
        model = self.model if isinstance(self.model, Model) else load(self.model)
        if self.n_classes is None or self.n_classes == model.n_classes:
            return model
        return model.cut(self.n_classes)

    def _fit_model(self, inputs: list[InputDocument]) -> list[Document]:
        """Set `model_`, and return the tokenized `inputs`."""
        self._check_output_parameters()
        if self.model is not None:
            self.model_ = self._load_model()
            return self._split_documents(inputs, self.model_.reading.letters)

        options = self._collect_fit_options()
        letters = options.pop("letters", None)
        raw_texts = [text for text in inputs if isinstance(text, str) and self.tokenize]
        if raw_texts and letters is None:
            letters = detect_letters("\n".join(raw_texts)[:LETTER_DETECTION_CHARACTERS])
        documents = self._split_documents(inputs, letters)
        corpus = Corpus(chain(*documents))
        corpus.read_options = ReadOptions(tokenize=bool(raw_texts), letters=letters)
        n_jobs = effective_n_jobs(self.n_jobs)
        defaults = {"seed": self._draw_seed(), "jobs": n_jobs, "progress": False}
        self.model_ = fit(corpus, self.n_classes, **(defaults | options))
        return documents

    def _split_documents(self, inputs: list[InputDocument], letters: str | None) -> list[Document]:
        """Split each string of `inputs` into sentences and tokens."""

        def split_text(text: str) -> Document:
            if self.tokenize:
                return _tokenize_document(text, letters or "")
            return [split_tokens(line) for line in re.split("\r\n?|\n", text)]

        return [split_text(item) if isinstance(item, str) else item for item in inputs]

    def _read_documents(self, X: Any) -> list[Document]:
        check_is_fitted(self)
        return self._split_documents(_validate_input(X), self.model_.reading.letters)

    def _build_class_features(self) -> list[dict[str, str]]:
        """Return each class's features, such as `{"class": "NOUN", "path4": "0110"}`."""
        class_features = [{"class": name} for name in self.model_.names]
        for length in self.prefixes:
            for features, path in zip(class_features, self.model_.paths, strict=True):
                features[f"path{length}"] = path[:length]
        return class_features

    def _vectorize_classes(self) -> tuple[list[str], Sparse]:
        """Return the feature names, and indicators of shape (n_classes, n_features)."""
        class_features = self._build_class_features()
        # Fit one key at a time, so that the "class" columns come first, then each prefix's.
        singletons = [
            {key: features[key]} for key in class_features[0] for features in class_features
        ]
        vectorizer = DictVectorizer(sort=False).fit(singletons)
        return vectorizer.feature_names_, vectorizer.transform(class_features)

    def _extract_features(self, documents: list[Document]) -> Any:
        self._check_output_parameters()
        document_labels = label_documents(self.model_, documents)
        if self.output == "tokens":
            return self._build_token_dicts(documents, document_labels)
        if self.output == "dicts":
            return self._build_count_dicts(document_labels)
        counts = self._build_count_matrix(document_labels)
        if self.output == "counts":
            return counts.toarray()
        counts.sort_indices()
        return build_csr(counts.data, counts.indices, counts.indptr, counts.shape[1])

    def _build_token_dicts(
        self, documents: list[Document], document_labels: list[Array]
    ) -> list[list[dict[str, str]]]:
        class_features = self._build_class_features()
        return [
            [
                {"word": word, **class_features[label]}
                for word, label in zip(chain(*document), labels, strict=True)
            ]
            for document, labels in zip(documents, document_labels, strict=True)
        ]

    def _build_count_dicts(self, document_labels: list[Array]) -> list[dict[str, int]]:
        names_by_class = [
            [f"{key}={value}" for key, value in features.items()]
            for features in self._build_class_features()
        ]
        return [
            dict(Counter(name for label in labels for name in names_by_class[label]))
            for labels in document_labels
        ]

    def _build_count_matrix(self, document_labels: list[Array]) -> Sparse:
        n_documents = len(document_labels)
        token_counts = np.array([len(labels) for labels in document_labels], int)
        document_ids = np.repeat(np.arange(n_documents), token_counts)
        token_labels = np.concatenate([np.zeros(0, np.int32), *document_labels])
        class_counts = count_pairs(document_ids, token_labels, (n_documents, self.model_.n_classes))
        _, class_indicators = self._vectorize_classes()
        return class_counts @ class_indicators
