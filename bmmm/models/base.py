"""The interface that the models of all methods share."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any, NoReturn, Self

import numpy as np

from bmmm import registry
from bmmm._util.arrays import Array
from bmmm._util.errors import InputError
from bmmm._util.table_display import Display
from bmmm._util.version import __version__
from bmmm.features.base import FeatureKind
from bmmm.features.builtin import replace_missing_features
from bmmm.features.extractor import Extractor
from bmmm.io.corpus_reader import CorpusSource, is_paths, to_corpus
from bmmm.io.input_files import PathLike
from bmmm.io.output_files import check_output_path
from bmmm.io.tag_status import GUESS, WORD_ANSWER
from bmmm.models.spec import Spec
from bmmm.models.word_classes import WordClasses, check_ids
from bmmm.text.corpus import Corpus
from bmmm.text.counts import Counts
from bmmm.text.read_options import ReadOptions
lazy from bmmm.models.export import build_data_frame, export_classes

_N_LINKAGE_COLUMNS = 4


class Tagger:
    """A token classifier, which can use both a token's context and its word's distribution."""

    def predict_probabilities(self, word_classes: WordClasses, corpus: Corpus) -> Array:
        """Return a new array of shape (n_tokens, n_classes) for `corpus`."""
        raise NotImplementedError

    def predict_labels(self, word_classes: WordClasses, corpus: Corpus) -> Array:
        """Return the most probable class of each token of `corpus`."""
        return self.predict_probabilities(word_classes, corpus).argmax(axis=1)


class Model(WordClasses):
    """A fitted model: word classes that can tag text, and be inspected, exported and saved.

    A subclass serializes its own state, including any tagger, in `_export_parameters` and
    `_load_parameters`.

    Attributes:
        tagger: The token classifier. If it is None, every token has its word's class.
        extractor: The fitted features for out-of-vocabulary words, if the model uses any.
        loaded_from: The absolute path of the model's file, if it was loaded.
        trace: The training history, as arrays of equal length.
        notes: Metadata from the fit, as JSON values.
        is_teachable: Whether the model supports `teach`, `questions` and `ask`.
        examples: The training sentences in a file of format version 1. A new model has none.
    """

    tagger: Tagger | None = None
    extractor: Extractor | None = None
    loaded_from: str | None = None
    is_teachable = False

    def __init__(
        self,
        text: Counts,
        labels: Array,
        spec: Spec,
        trace: Mapping[str, Array],
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(text, labels, spec)
        self.trace = dict(trace)
        self.notes = {"bmmm": __version__, **(notes or {})}
        self.examples: list[list[str]] = []
        if self.extractor and self.extractor.linked_fractions:
            self.notes["linked"] = self.extractor.linked_fractions

    @property
    def method(self) -> str:
        """The name of the induction method."""
        return self.spec.method

    @property
    def export_id(self) -> str:
        """The id that a teachable model's outputs have, which changes with its answers."""
        return ""

    @property
    def reading(self) -> ReadOptions:
        """The options that the training text was read with."""
        return self.spec.reading

    @property
    def settings(self) -> Mapping[str, Any]:
        """A read-only summary of `spec` and `notes`, as JSON values."""
        spec = self.spec
        summary = {
            "method": spec.method,
            "n_classes": self.n_classes,
            "features": [feature.name for feature in spec.all_features],
            "seed": int(spec.seed),
            "init": spec.init,
            "n_pinned": len(spec.pinned),
        }
        return frozendict({**summary, **spec.options, **self.notes})

    @property
    def needs_tokens(self) -> bool:
        """Whether tagging requires a `Corpus`, and not only `Counts`."""
        return self.tagger is not None or bool(self.extractor and self.extractor.needs_tokens)

    def read(self, text: CorpusSource, **options: Any) -> Corpus:
        """Return `text` as the corpus that the model would tag.

        Args:
            text: A path, a `Corpus`, or an iterable of token lists.
            **options: The options of `read_corpus`. By default, files are tokenized as the
                training text was.
        """
        keywords = self.reading.derive_keywords(**options) if is_paths(text) else {}
        return to_corpus(text, **keywords)

    def label_tokens(self, corpus: Corpus) -> Array:
        """Return the class of each token of `corpus`, of shape (n_tokens,)."""
        if self.tagger is None or not corpus.words:
            return self.label_words(corpus)[corpus.ids]
        labels = self.tagger.predict_labels(self, corpus)
        return self._apply_pins_to_labels(labels, corpus, corpus.ids)

    def predict_token_probabilities(self, corpus: Corpus) -> Array:
        """Return the class distribution of each token, of shape (n_tokens, n_classes)."""
        if self.tagger is None or not corpus.words:
            return self.predict_word_probabilities(corpus)[corpus.ids]
        probabilities = self.tagger.predict_probabilities(self, corpus)
        return self._apply_pins_to_probabilities(probabilities, corpus, corpus.ids)

    def find_answered_tokens(self, corpus: Corpus) -> Array:
        """Return `GUESS`, `WORD_ANSWER` or `TOKEN_LABEL` for each token of `corpus`, as int8.

        A pinned word is a word answer. A token that the model chooses one of several allowed tags
        for is a guess.
        """
        return np.where(self.get_pins(corpus) >= 0, WORD_ANSWER, GUESS).astype(np.int8)[corpus.ids]

    def tag(self, sentences: CorpusSource, *, names: bool = False) -> list[list[Any]]:
        """Return a list of classes for each sentence.

        Args:
            sentences: A path, a `Corpus`, or an iterable of token lists.
            names: Whether to return class names, and not class numbers.
        """
        corpus = self.read(sentences)
        labels = self.label_tokens(corpus)
        return corpus.split_by_sentence(np.array(self.names, object)[labels] if names else labels)

    def probabilities(self, sentences: CorpusSource) -> list[Array]:
        """Return an array of shape (n_tokens, n_classes) for each sentence. Its rows sum to 1.

        Args:
            sentences: A path, a `Corpus`, or an iterable of token lists.
        """
        corpus = self.read(sentences)
        probabilities = self.predict_token_probabilities(corpus)
        return [probabilities[start:stop] for start, stop in pairwise(corpus.offsets.tolist())]

    def attach_features(self, features: Iterable[FeatureKind]) -> None:
        """Give a loaded model its custom `features`, in the order that it was fitted with."""
        features = list(features)
        spec_features = replace_missing_features(self.spec.features, features)
        self.spec = replace(self.spec, features=tuple(spec_features))
        if self.extractor is not None:
            self.extractor.attach_features(features)

    def cut(self, n_classes: int) -> Model:
        """Return a model with `n_classes` classes, without a new fit."""
        raise InputError(f"a {self.method} model cannot be cut: fit it with n_classes={n_classes}")

    def teach(self, *sources: Any, **options: Any) -> Model:
        """Return a model that is adapted to annotations. Only universal models support this."""
        self._reject_teaching()

    def questions(self, *arguments: Any, **options: Any) -> Any:
        """Return the words to annotate next. Only universal models support this."""
        self._reject_teaching()

    def ask(self, *arguments: Any, **options: Any) -> None:
        """Write `questions` as a spreadsheet. Only universal models support this."""
        self._reject_teaching()

    def export(
        self,
        path: PathLike,
        format: str | None = None,
        corpus: CorpusSource | None = None,
        names: bool = True,
    ) -> None:
        """Write the class of every word.

        Args:
            path: The output file.
            format: "tsv", "csv", "xlsx", "lift", "paths" or "mkcls". By default the suffix decides.
            corpus: The text whose words to list, by default the training text.
            names: Whether to write class names, and not class numbers.
        """
        export_classes(self, path, format, names, corpus)

    def to_frame(self, probabilities: bool = False) -> Any:
        """Return the words as a pandas DataFrame, most frequent first. It needs the extra "pandas".

        The columns are word, class (its name), count, number and path.

        Args:
            probabilities: Whether to add each word's `distribution`, as columns p0, p1 and so on.
        """
        return build_data_frame(self, probabilities)

    def show(self, word: str | None = None, n_words: int = 10) -> Display:
        """Return a description for a terminal or a notebook.

        Args:
            word: The training word to describe. By default, every class is described.
            n_words: The number of example words to list.
        """
        if word is None:
            return registry.show_classes(self, n_words)
        return registry.show_word(self, word, n_words)

    def report(
        self, path: PathLike, corpus: CorpusSource | None = None, *, whole_text: bool = False
    ) -> None:
        """Write a self-contained HTML report.

        Args:
            path: The output file.
            corpus: A text that adds a few examples for each class, and plots if it has gold tags.
            whole_text: Whether to include all of `corpus`, for the report's readers to search.
        """
        registry.write_report(self, path, corpus, whole_text)

    def format_summary(self) -> str:
        """Return one line with the numbers of classes, words, tokens and linked tokens."""
        size = f"{len(self.words):,} words in {self.counts.n_tokens:,} tokens"
        links = [f"{fraction:.0%} of tokens linked" for fraction in self.notes.get("linked", ())]
        return ", ".join([f"{self.n_classes} classes of {size}", *links])

    def check_output(self, path: PathLike, *input_paths: PathLike) -> None:
        """Reject `path` if it is the model's file, a training input or one of `input_paths`."""
        check_output_path(path, [self.loaded_from, *self.counts.sources, *input_paths])

    def save(self, path: PathLike) -> None:
        """Write the model to `path` atomically, for `bmmm.load`. No answer in `path` is lost."""
        registry.save_model(self, path)

    def to_state(self) -> dict[str, Any]:
        """Return the model as JSON values and arrays, in the schema of docs/model-file.md."""
        return {
            "spec": self.spec.to_state(),
            "notes": self.notes,
            "vocabulary": {
                "words": self.counts.words,
                "frequencies": self.counts.frequencies,
                "bigrams": self.counts.bigrams,
                "spellings": self.counts.spellings,
            },
            "labels": self._labels,
            "names": self.names,
            "tree": self.tree,
            "trace": self.trace,
            "examples": self.examples,
            "extractor": self.extractor and self.extractor.to_state(),
            "parameters": self._export_parameters(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Validate the result of `to_state`, and rebuild the model from it."""
        spec = Spec.from_state(state["spec"])
        saved = state["vocabulary"]
        text = Counts(saved["words"], saved["frequencies"], saved["bigrams"], saved["spellings"])
        n_words = len(text.words)
        n_classes = len(state["names"])
        check_ids(state["labels"], n_words, n_classes)
        # The extra 0 gives the array an integer dtype when there are no pins.
        check_ids(np.array([0, *spec.pinned.values()]), len(spec.pinned) + 1, n_classes)
        shapes = (spec.n_classes, text.frequencies.shape, text.bigrams.shape)
        if shapes != (n_classes, (n_words,), (n_words + 1, n_words + 1)):
            raise ValueError(f"the counts do not match {n_words} words and {n_classes} classes")
        model = cls.__new__(cls)
        Model.__init__(model, text, state["labels"], spec, state["trace"], state["notes"])
        model.names = state["names"]
        model.examples = state["examples"]
        model.tree = state["tree"].reshape(n_classes - 1, _N_LINKAGE_COLUMNS)
        model.extractor = state["extractor"] and Extractor.from_state(state["extractor"])
        model._load_parameters(state["parameters"])
        return model

    def _export_parameters(self) -> dict[str, Any]:
        """Return the subclass's own state, as JSON values and arrays."""
        raise NotImplementedError

    def _load_parameters(self, parameters: dict[str, Any]) -> None:
        """Validate the result of `_export_parameters`, and set the subclass's attributes."""
        raise NotImplementedError

    def _reject_teaching(self) -> NoReturn:
        raise InputError(
            f"a {self.method} model cannot be taught: fit one with --method universal "
            "(method='universal' in Python)"
        )

    def __getstate__(self) -> dict[str, Any]:
        # A pickle can be shared like a model file, so it must hold no sentences either.
        return {**self.__dict__, "spec": self.spec.strip_translations()}

    def _repr_html_(self) -> str:
        return self.show()._repr_html_()

    def __repr__(self) -> str:
        return f"<bmmm model: {self.method}, {self.n_classes} classes, {len(self.words):,} words>"
