"""Transfer of class names and pins to a model from the classes that it was derived from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.errors import warn_user
from bmmm._util.sparse import count_pairs, encode_one_hot
from bmmm.models.base import Model
from bmmm.models.word_classes import WordClasses

MIN_NAME_VOTE_FRACTION = 2 / 3


def get_inherited_pins(model: Model) -> Mapping[str, int]:
    """Return the pins of `model`, and warn if its file did not record all of them."""
    n_unrecorded = model.notes.get("n_pinned", 0) - len(model.spec.pinned)
    if n_unrecorded > 0:
        warn_user(
            f"the model's file, of format version 1, did not record {n_unrecorded} of its pins: "
            "to keep them, pin them in a new fit"
        )
    return model.spec.pinned


@dataclass(frozen=True)
class ClassTransfer:
    """What a new model inherits from the source classes of `init` or `cut`.

    Attributes:
        source_labels: The source class of each of the new model's words, or -1.
        source_names: The name of each source class that has one.
        successor_classes: For each source class with pinned words, the new class of those words.
        absent_pins: The source class of each pinned word that the new model's text lacks.
    """

    source_labels: Array
    source_names: Mapping[int, str] = field(default_factory=dict)
    successor_classes: Mapping[int, int] = field(default_factory=dict)
    absent_pins: Mapping[str, int] = field(default_factory=dict)

    def transfer_names_and_pins(self, model: WordClasses) -> None:
        """Name the classes of `model`, and pin each absent word to its class's successor."""
        if self.source_names:
            self._transfer_names(model)
        self._transfer_absent_pins(model)

    def _transfer_names(self, model: WordClasses) -> None:
        names = self._select_majority_names(model)
        for source_class, successor_class in self.successor_classes.items():
            if source_class in self.source_names:
                names[successor_class] = self.source_names[source_class]
        model.names = names
        if dropped_names := sorted(set(self.source_names.values()) - set(names.values())):
            warn_user(f"names that match no class were dropped: {', '.join(dropped_names)}")

    def _transfer_absent_pins(self, model: WordClasses) -> None:
        successors = {
            source_class: self._find_successor_class(model, source_class)
            for source_class in set(self.absent_pins.values())
        }
        pins = dict(model.spec.pinned)
        dropped_words = []
        for word, source_class in self.absent_pins.items():
            if successors[source_class] is None:
                dropped_words.append(word)
            else:
                pins[word] = successors[source_class]
        model.spec = replace(model.spec, pinned=pins)
        if dropped_words:
            warn_user(
                f"pins whose class has no word in this text were dropped: {' '.join(dropped_words)}"
            )

    def _find_successor_class(self, model: WordClasses, source_class: int) -> int | None:
        """Return the class of the source class's pins, or else that of most of its tokens."""
        if source_class in self.successor_classes:
            return self.successor_classes[source_class]
        token_counts = model.count_class_tokens()[self.source_labels == source_class].sum(axis=0)
        return int(token_counts.argmax()) if token_counts.any() else None

    def _select_majority_names(self, model: WordClasses) -> dict[int, str]:
        """Name each class in which two thirds of the tokens with a source class had one name."""
        names = sorted(set(self.source_names.values()))
        # The extra element gives the source label -1 no name.
        class_name_ids = np.full(max(self.source_labels.max(), *self.source_names) + 2, -1)
        class_name_ids[list(self.source_names)] = list(map(names.index, self.source_names.values()))
        word_name_ids = class_name_ids[self.source_labels]

        token_counts = model.count_class_tokens()
        class_totals = (self.source_labels >= 0) @ token_counts
        # A word votes only in its majority class, with the tokens that it has there.
        is_majority_class = encode_one_hot(model.labels, model.n_classes)
        vote_weights = token_counts.multiply(is_majority_class).sum(axis=1)
        voter_ids = np.flatnonzero(word_name_ids >= 0)
        votes = count_pairs(
            model.labels[voter_ids],
            word_name_ids[voter_ids],
            (model.n_classes, len(names)),
            vote_weights[voter_ids],
        ).toarray()
        min_votes = np.maximum(MIN_NAME_VOTE_FRACTION * class_totals, 1)
        named_classes = np.flatnonzero(votes.max(axis=1) >= min_votes)
        return {label: names[votes[label].argmax()] for label in named_classes.tolist()}
