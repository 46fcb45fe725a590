"""Resolve the user's `init` and `pinned` arguments to class numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.errors import MAX_VOCABULARY, InputError
from bmmm.io.input_files import PathLike
from bmmm.models.base import Model
from bmmm.models.names import check_class_name, parse_class_number
from bmmm.models.spec import Spec
from bmmm.models.transfer import ClassTransfer, get_inherited_pins
from bmmm.models.word_classes import resolve_n_classes
from bmmm.text.counts import Counts, normalize_nfc

type ClassKey = Any  # A class's number or name, as the user wrote it.
type ClassAssignment = Mapping[str, ClassKey] | PathLike

INIT_STRATEGIES = ("random", "frequent")
DEFAULT_N_CLASSES = 12
# An `init` that covers this fraction of the tokens determines the default number of classes.
MIN_COMPLETE_COVERAGE = 0.8


@dataclass(frozen=True)
class Initialization:
    """The initial classes and the constraints of a fit.

    Attributes:
        spec: The fit's spec, with `n_classes` and `init` resolved, and the pins as class numbers.
        n_classes: The number of classes.
        initial_labels: Each word's initial class or -1; or None if `init` assigns no classes.
        pins: The class that each word is pinned to, or -1.
        transfer: The names and pins to transfer to the fitted model.
    """

    spec: Spec
    n_classes: int
    initial_labels: Array | None
    pins: Array
    transfer: ClassTransfer

    def count_sampled_words(
        self, text: Counts, pinned_ids: Array, max_words: int = MAX_VOCABULARY
    ) -> int:
        """Return the number of most frequent words to sample. The rest are classified afterwards.

        Args:
            text: The text to sample, which may be normalized.
            pinned_ids: The indices in `text` of the pinned words, which are always sampled.
            max_words: A limit, which is exceeded only for pinned words or to fill every class.
        """
        n_frequent = int(np.count_nonzero(text.frequencies >= self.spec.options["min_count"]))
        n_required = max(self.n_classes, int(pinned_ids.max(initial=0)) + 1)
        return min(max(min(n_frequent, max_words), n_required), len(text.words))


def _read_initial_keys(text: Counts, init: object) -> dict[int, ClassKey]:
    """Return the class that `init` assigns to each word id of `text` that it covers."""
    if isinstance(init, Model):
        return dict(enumerate(init.label_words(text).tolist()))
    if not isinstance(init, Mapping):
        return {}
    keys_by_word = {normalize_nfc(word): key for word, key in init.items()}
    entries = zip(text.find_ids(keys_by_word).tolist(), keys_by_word.values(), strict=True)
    initial_keys = {word_id: key for word_id, key in entries if word_id >= 0}
    if not initial_keys:
        raise InputError("none of the words in init is in the corpus")
    return initial_keys


def _read_pinned_keys(
    text: Counts, pinned: Mapping[str, ClassKey], inherited_pins: Mapping[str, int]
) -> dict[int, ClassKey]:
    """Return the class of each pinned word id of `text`. `pinned` overrides `inherited_pins`."""
    word_ids = text.word_ids
    pinned_keys = {word_ids[word]: key for word, key in inherited_pins.items() if word in word_ids}
    for word, key in pinned.items():
        word = normalize_nfc(word)
        if word not in word_ids:
            raise InputError(f"the pinned word {word!r} is not in the corpus")
        pinned_keys[word_ids[word]] = key
    return pinned_keys


def _choose_class_count(
    text: Counts, initial_keys: dict[int, ClassKey], pinned_keys: dict[int, ClassKey]
) -> int:
    """Return the default `n_classes`, which leaves room for every class that the user named."""
    n_keys = len({*initial_keys.values(), *pinned_keys.values()})
    n_covered_tokens = text.frequencies[list(initial_keys)].sum()
    is_complete = n_covered_tokens >= MIN_COMPLETE_COVERAGE * text.n_tokens
    return resolve_n_classes(None, text, n_keys if is_complete else max(DEFAULT_N_CLASSES, n_keys))


def _assign_class_numbers(
    initial_keys: dict[int, ClassKey],
    pinned_keys: dict[int, ClassKey],
    source_names: Mapping[int, str],
    n_classes: int,
) -> tuple[dict[ClassKey, int], dict[int, str]]:
    """Map each class key to a number below `n_classes`.

    Args:
        initial_keys: The initial class of each word id that has one.
        pinned_keys: The class of each pinned word id.
        source_names: The class names of the model that `init` is, if it is one.
        n_classes: The number of classes.

    Returns:
        The number of each key, and the name of each named number.
    """
    keys = list(dict.fromkeys([*initial_keys.values(), *pinned_keys.values()]))
    names = {number: name for number, name in source_names.items() if number < n_classes}
    numbers: dict[ClassKey, int] = {name: number for number, name in names.items()}
    for key in keys:
        if (number := parse_class_number(key)) is None:
            continue
        if 0 <= number < n_classes:
            numbers[key] = number
        elif key not in initial_keys.values():
            raise InputError(
                f"a word is pinned to class {key}, but the classes are 0 to {n_classes - 1}"
            )

    def find_unnamed_class(key: ClassKey) -> int:
        """Return the first unnamed initial class of a word that is pinned to `key`."""
        for word_id in sorted(pinned_keys):
            if pinned_keys[word_id] == key:
                initial_number = numbers.get(initial_keys.get(word_id))
                if initial_number is not None and initial_number not in names:
                    return initial_number
        raise InputError(f"init and pinned have {len(keys)} classes, more than {n_classes=}")

    free_numbers = sorted(set(range(n_classes)) - set(numbers.values()), reverse=True)
    for key in keys:
        if key in numbers:
            continue
        number = free_numbers.pop() if free_numbers else find_unnamed_class(key)
        numbers[key] = number
        if parse_class_number(key) is None or key in source_names:
            names[number] = source_names.get(key, str(key))
            check_class_name(names[number])
    # The names of classes that no longer exist are kept, so that the transfer warns about them.
    orphaned_names = {key: name for key, name in source_names.items() if key not in numbers}
    return numbers, orphaned_names | names


def resolve_initialization(
    text: Counts, spec: Spec, default_init: str | None = None
) -> Initialization:
    """Convert `spec.init` and `spec.pinned` to arrays. Named classes get the unused numbers.

    Args:
        text: The training text, before normalization.
        spec: The fit's spec.
        default_init: The strategy to record if `spec.init` is None.
    """
    init = spec.init
    n_classes = spec.n_classes
    initial_keys = _read_initial_keys(text, init)
    source_names: Mapping[int, str] = {}
    inherited_pins: Mapping[str, int] = {}
    if isinstance(init, Model):
        source_names = init.names.custom_names
        inherited_pins = get_inherited_pins(init)
        if n_classes is None:
            n_classes = init.n_classes
    pinned_keys = _read_pinned_keys(text, spec.pinned, inherited_pins)
    if n_classes is None:
        n_classes = _choose_class_count(text, initial_keys, pinned_keys)
    n_classes = resolve_n_classes(n_classes, text)
    numbers, names = _assign_class_numbers(initial_keys, pinned_keys, source_names, n_classes)

    initial_labels = np.full(len(text.words), -1, np.int32)
    initial_labels[list(initial_keys)] = [numbers[key] for key in initial_keys.values()]
    pins = np.full(len(text.words), -1, np.int32)
    for word_id, key in pinned_keys.items():
        # Several classes can share a name. A word that is in one of them stays in that one.
        initial_label = int(initial_labels[word_id])
        has_same_name = initial_label in names and names[initial_label] == key
        pins[word_id] = initial_label if has_same_name else numbers[key]

    pinned = {text.words[word_id]: int(pins[word_id]) for word_id in pinned_keys}
    recorded_init = "given" if initial_keys else init or default_init
    spec = replace(spec, n_classes=n_classes, init=recorded_init, pinned=pinned)
    successor_classes = {label: label for label in pinned.values()}
    absent_pins = {
        word: numbers.get(key, n_classes)  # No word has the label `n_classes`: the pin is dropped.
        for word, key in inherited_pins.items()
        if word not in text.word_ids
    }
    transfer = ClassTransfer(initial_labels, names, successor_classes, absent_pins)
    return Initialization(spec, n_classes, initial_labels if initial_keys else None, pins, transfer)
