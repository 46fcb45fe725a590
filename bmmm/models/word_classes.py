"""The type-level part of a model: a class for each word. `base.py` adds token tagging."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from bmmm._util.arrays import Array, compute_offsets
from bmmm._util.errors import MAX_CLASSES, InputError
from bmmm._util.sparse import Sparse, build_csr, encode_one_hot
from bmmm._util.validation import check_integer
from bmmm.clustering.fine_clustering import FineClasses
from bmmm.clustering.hierarchy import build_linkage, compute_tree_paths
from bmmm.models.names import Names
from bmmm.models.read_only_list import ReadOnlyList
from bmmm.models.spec import Spec
from bmmm.text.counts import Counts, normalize_nfc

MAX_STORED_BIGRAMS = 2_000_000

_ALL_WORDS = slice(None)
_READ_ONLY_CLASSES_MESSAGE = (
    "a word's class cannot be assigned: use bmmm.fit(corpus, init=model, "
    "pinned={word: class}), or modify a copy, dict(model.classes)"
)


def resolve_n_classes(n_classes: int | None, text: Counts, default: int = 12) -> int:
    """Validate and return the number of classes to fit.

    Args:
        n_classes: The requested number, or None.
        text: The training text. There is at most one class for each of its word types.
        default: The number to use for None, if there are enough word types.
    """
    n_types = len(text.words)
    if not n_types:
        raise InputError("the corpus is empty: it has no words")
    if n_classes is None:
        return min(default, n_types)
    if n_types > MAX_CLASSES:
        reason = f"the limit is {MAX_CLASSES:,}"
    else:
        reason = f"there are {n_types:,} word types"
    check_integer("n_classes", n_classes, 1, min(n_types, MAX_CLASSES), reason=reason)
    return int(n_classes)


def check_ids(ids: Array, length: int, bound: int) -> None:
    """Raise `ValueError` unless the loaded array `ids` has `length` integers in [0, `bound`)."""
    if ids.shape != (length,) or ids.dtype.kind != "i" or not ((ids >= 0) & (ids < bound)).all():
        raise ValueError(f"expected {length} ids from 0 to {bound - 1}")


def prune_counts(text: Counts) -> Counts:
    """Return the part of `text` that a model stores: its words and its most frequent bigrams."""
    pruned = Counts(text.words, text.frequencies, _prune_bigrams(text.bigrams), text.spellings)
    pruned.sources = text.sources
    return pruned


def _prune_bigrams(bigrams: Sparse) -> Sparse:
    if bigrams.nnz <= MAX_STORED_BIGRAMS:
        return bigrams
    threshold = np.partition(bigrams.data, -MAX_STORED_BIGRAMS)[-MAX_STORED_BIGRAMS]
    is_kept = bigrams.data > threshold
    row_offsets = compute_offsets(is_kept)[bigrams.indptr]
    return build_csr(bigrams.data[is_kept], bigrams.indices[is_kept], row_offsets, bigrams.shape[1])


class _ClassMapping(frozendict[str, int]):
    """An immutable mapping from words to classes that also finds words that are not in NFC."""

    def __missing__(self, word: str) -> int:
        if isinstance(word, str) and normalize_nfc(word) in self:
            return self[normalize_nfc(word)]
        raise KeyError(word)

    def _reject_mutation(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError(_READ_ONLY_CLASSES_MESSAGE)

    __setitem__ = __delitem__ = clear = pop = popitem = setdefault = update = _reject_mutation

    def __repr__(self) -> str:
        return repr(dict(self))


class WordClasses:
    """The classes of the training words, and a classifier for out-of-vocabulary (OOV) words.

    Pins override both. Subclasses define `_compute_distributions` and
    `_compute_oov_distributions`.

    Args:
        text: The training text.
        labels: The class of each of `text.words`.
        spec: The completed specification.

    Attributes:
        spec: The specification, with the number of classes and with pins as class numbers.
        n_classes: The number of classes.
        counts: The training text's words and its most frequent bigrams.
    """

    _names_class = Names

    def __init__(self, text: Counts, labels: Array, spec: Spec) -> None:
        assert spec.n_classes is not None
        self.spec = spec
        self.n_classes = spec.n_classes
        self.counts = prune_counts(text)
        self.counts.read_options = spec.reading
        self._labels = self._apply_pins_to_labels(labels.astype(np.int32), text)
        self._names = self._names_class(map(str, range(self.n_classes)))

    @property
    def words(self) -> list[str]:
        """The training text's word types, most frequent first."""
        return self.counts.words

    @property
    def labels(self) -> Array:
        """The class of each of `words`, from 0 to `n_classes` - 1. It is read-only."""
        labels = self._labels.view()
        labels.flags.writeable = False
        return labels

    @property
    def classes(self) -> Mapping[str, int]:
        """The class of each training word. It is read-only."""
        return self._class_mapping

    @classes.setter
    def classes(self, _: object) -> None:
        raise TypeError(_READ_ONLY_CLASSES_MESSAGE)

    @property
    def names(self) -> Names:
        """The name of each class, by default its number.

        Assign an item, a list, or a mapping from numbers or current names to new names.
        """
        return self._names

    @names.setter
    def names(self, names: Sequence[str] | Mapping[Any, str]) -> None:
        self._names = self._names.rename_classes(names)

    @cached_property
    def tree(self) -> Array:
        """The agglomerative hierarchy of the classes, as a SciPy linkage matrix."""
        return build_linkage(self._compute_class_similarity())

    @property
    def paths(self) -> list[str]:
        """Each class's path in `tree` as a bit string, as in Brown clustering."""
        return ReadOnlyList(compute_tree_paths(self.tree))

    def get_word_id(self, word: str) -> int:
        """Return the index of `word` in `words`, or raise `InputError`."""
        (word_id,) = self.counts.find_ids([normalize_nfc(word)])
        if word_id < 0:
            raise InputError(
                f"the model has not seen the word {word!r}: tag a sentence that contains it"
            )
        return int(word_id)

    def get_pins(self, text: Counts) -> Array:
        """Return the class that each of `text.words` is pinned to, or -1."""
        # The extra element receives the pins of words that `text` lacks, whose id is -1.
        pins = np.full(len(text.words) + 1, -1, np.int32)
        if self.spec.pinned:
            pins[text.find_ids(self.spec.pinned)] = list(self.spec.pinned.values())
        return pins[:-1]

    def label_words(self, text: Counts) -> Array:
        """Return the class of each of `text.words`."""
        training_ids = self.counts.find_ids(text.words)
        labels = self._labels[training_ids]
        (oov_ids,) = (training_ids < 0).nonzero()
        if len(oov_ids):
            labels[oov_ids] = self._label_oov_words(text, oov_ids)
        return self._apply_pins_to_labels(labels, text)

    def predict_word_probabilities(self, text: Counts) -> Array:
        """Return the class distribution of each of `text.words`, of shape (n_words, n_classes)."""
        training_ids = self.counts.find_ids(text.words)
        probabilities = np.empty((len(text.words), self.n_classes))
        known_ids = np.flatnonzero(training_ids >= 0)
        if len(known_ids):
            probabilities[known_ids] = self._compute_distributions(training_ids[known_ids])
        oov_ids = np.flatnonzero(training_ids < 0)
        if len(oov_ids):
            probabilities[oov_ids] = self._compute_oov_distributions(text, oov_ids)
        return self._apply_pins_to_probabilities(probabilities, text)

    def distribution(self, word: str) -> Array:
        """Return the class distribution of the training word `word`, of shape (n_classes,)."""
        word_ids = np.array([self.get_word_id(word)])
        probabilities = self._compute_distributions(word_ids)
        return self._apply_pins_to_probabilities(probabilities, self.counts, word_ids)[0]

    def count_class_tokens(self) -> Sparse:
        """Return each training word's token count in each class, of shape (n_words, n_classes)."""
        row_offsets = np.arange(len(self.words) + 1)
        return build_csr(self.counts.frequencies, self._labels, row_offsets, self.n_classes)

    def evidence(self, word: str) -> dict[str, Array]:
        """Return each feature's term in the log probability of each class, for a training word."""
        return {}

    @cached_property
    def _class_mapping(self) -> Mapping[str, int]:
        return _ClassMapping(zip(self.words, self._labels.tolist(), strict=True))

    def _apply_pins_to_labels(
        self, labels: Array, text: Counts, word_ids: Array | slice = _ALL_WORDS
    ) -> Array:
        """Overwrite the `labels` of pinned words in place. `word_ids` has each label's word."""
        if self.spec.pinned:
            pins = self.get_pins(text)[word_ids]
            labels[pins >= 0] = pins[pins >= 0]
        return labels

    def _apply_pins_to_probabilities(
        self, probabilities: Array, text: Counts, word_ids: Array | slice = _ALL_WORDS
    ) -> Array:
        """Make the rows of pinned words one-hot, in place. `word_ids` has each row's word."""
        if self.spec.pinned:
            pins = self.get_pins(text)[word_ids]
            probabilities[pins >= 0] = encode_one_hot(pins[pins >= 0], self.n_classes).toarray()
        return probabilities

    def _compute_distributions(self, word_ids: Array) -> Array:
        """Return a new array of shape (len(word_ids), n_classes) for these training words."""
        raise NotImplementedError

    def _compute_oov_distributions(self, text: Counts, word_ids: Array) -> Array:
        """Return a new array of shape (len(word_ids), n_classes) for these OOV words of `text`."""
        raise NotImplementedError

    def _label_oov_words(self, text: Counts, word_ids: Array) -> Array:
        """Return the class of each of these OOV words of `text`."""
        return self._compute_oov_distributions(text, word_ids).argmax(axis=1)

    def _compute_class_similarity(self) -> Array:
        """Return the matrix of shape (n_classes, n_classes) that `tree` is built from."""
        fine_classes = FineClasses.from_labels(self.counts, self._labels)
        pooled = fine_classes.pool_classes(self._labels, self.counts.frequencies, self.n_classes)
        return pooled.similarity
