"""Compare a sheet with the tags that a model gives now, or gave at any earlier state of its log.

Two states of a model differ mostly in near ties, and hardly ever by an improbable tag. A person's
changes are often improbable. That tells old guesses from independent tagging, even if no state of
this model wrote the sheet. The thresholds were set on held-out training languages.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import accumulate, compress
from typing import Self

import numpy as np

from bmmm._util.arrays import Array
from bmmm.text.corpus import Corpus
from bmmm.text.counts import factorize, find_ids
from bmmm.universal.annotation.answers import TokenTarget, get_target_word
from bmmm.universal.annotation.returned_sheets import ReturnedSheet
lazy from bmmm.universal.model import UniversalModel

# Odds are the ratio of a tag's probability to that of the most probable tag.
MIN_TIE_ODDS = 0.5
MAX_IMPROBABLE_ODDS = 0.05
# With this many changed near ties, any changed row may be another state's guess.
MIN_DRIFT_TIES = 3
MIN_DRIFT_TIE_FRACTION = 1 / 3  # Of the changes.
# Independent tagging has at least this fraction of the improbable tags that the model expects.
MIN_IMPROBABLE_FRACTION = 0.25
MIN_EXPECTED_IMPROBABLE = 20
MAX_REWRITTEN_FRACTION = 0.01  # With more unknown words, a sheet is of another text.


def _predict_rows(sheet: ReturnedSheet, model: UniversalModel) -> tuple[Array, Array, Array]:
    """Return each row's tag probabilities, whether it is answered, and whether it is known."""
    tokens = [target for target in sheet.targets if isinstance(target, TokenTarget)]
    if not tokens:
        word_ids = model.counts.find_ids(list(map(str, sheet.targets)))
        is_known = word_ids >= 0
        probabilities = model.predict_word_probabilities(model.counts)[word_ids]
        return probabilities, is_known & model.is_answered[word_ids], is_known
    sentences = list(dict.fromkeys(token[:2] for token in tokens))
    corpus = Corpus(words for _, words in sentences)
    corpus.sentence_ids = [sentence_id for sentence_id, _ in sentences]
    starts = dict(zip(sentences, corpus.offsets.tolist(), strict=False))
    token_indices = [starts[token[:2]] + token.position for token in tokens]
    is_answered = model.find_answered_tokens(corpus)[token_indices] > 0
    probabilities = model.predict_token_probabilities(corpus)[token_indices]
    return probabilities, is_answered, np.ones(len(tokens), bool)


def _find_rewritten_tokens(sheet: ReturnedSheet, model: UniversalModel) -> Array:
    """Return whether each row is one of a few tokens of the training text with an unknown word."""
    is_oov = np.array(
        [
            isinstance(key, TokenTarget) and key.word not in model.counts.word_ids
            for key in sheet.targets
        ]
    )
    return is_oov & (is_oov.mean() < MAX_REWRITTEN_FRACTION)


@dataclass(frozen=True)
class SheetComparison:
    """A sheet, and the tags that bmmm may have written in it. Each array has a value for each row.

    Attributes:
        sheet: The sheet.
        model: The state of the model.
        guesses: The tags, or "" for a word that is not in the training text.
        is_answered: Whether `model` has an answer for the row.
        is_rewritten: Whether the user may have edited the row's token, so that the guess is not
            the one that was written.
        odds: The odds of the row's cell.
        improbable_masses: The total probability of the row's improbable tags.
    """

    sheet: ReturnedSheet
    model: UniversalModel
    guesses: list[str]
    is_answered: Array
    is_rewritten: Array
    odds: Array
    improbable_masses: Array

    @classmethod
    def from_model(cls, sheet: ReturnedSheet, model: UniversalModel) -> Self:
        """Compare `sheet` with the tags of `model`."""
        probabilities, is_answered, is_known = _predict_rows(sheet, model)
        cells = list(map(cache(model.log.find_renamed_tag), sheet.cells))
        names = np.array([*model.names, ""], object)
        guesses = names[np.where(is_known, probabilities.argmax(axis=1), -1)]
        guesses = np.where(guesses == np.array(cells, object), sheet.cells, guesses)
        odds = probabilities / probabilities.max(axis=1, keepdims=True)
        tag_ids = find_ids({name: index for index, name in enumerate(model.names)}, cells)
        return cls(
            sheet,
            model,
            guesses.tolist(),
            is_answered,
            _find_rewritten_tokens(sheet, model),
            odds[np.arange(len(cells)), tag_ids] * (tag_ids >= 0),
            (probabilities * (odds < MAX_IMPROBABLE_ODDS)).sum(axis=1),
        )

    def replace_guesses(self, cells: Sequence[str | None]) -> Self:
        """Return the comparison with the `cells` of an output, where they are not None."""
        rows = zip(cells, self.guesses, strict=True)
        guesses = [guess if cell is None else cell for cell, guess in rows]
        is_token = isinstance(self.sheet.targets[0], TokenTarget)
        is_rewritten = np.array([is_token and cell is None for cell in cells])
        return replace(self, guesses=guesses, is_rewritten=is_rewritten)

    @cached_property
    def is_changed(self) -> Array:
        """Whether each row differs from its guess."""
        return np.array(self.sheet.cells, object) != np.array(self.guesses, object)

    @cached_property
    def is_compared(self) -> Array:
        """Whether each row has a guess, and no answer."""
        return np.array(list(map(bool, self.guesses))) & ~self.is_answered

    @cached_property
    def _word_ids(self) -> Array:
        return factorize(map(get_target_word, self.sheet.targets))[1]

    def _count_changed_words(self, is_selected: Array) -> int:
        """Count the words of the selected rows that differ, since their tokens change together."""
        return len(set(compress(self._word_ids, is_selected & self.is_changed)))

    @cached_property
    def distance(self) -> tuple[int, int]:
        """The number of words, and of rows, that differ from their guesses."""
        return self._count_changed_words(self.is_changed), int(self.is_changed.sum())

    @property
    def is_tie(self) -> Array:
        """Whether each row's cell is nearly as probable as any tag."""
        return self.is_compared & (self.odds > MIN_TIE_ODDS)

    @property
    def has_changed_ties(self) -> bool:
        """Whether so many near ties differ that another state may have written the sheet."""
        return self._count_changed_words(self.is_tie) >= MIN_DRIFT_TIES

    @property
    def has_drift(self) -> bool:
        """Whether the differences are as often near ties as those between two states are."""
        min_ties = MIN_DRIFT_TIE_FRACTION * self._count_changed_words(self.is_compared)
        return self.has_changed_ties and self._count_changed_words(self.is_tie) >= min_ties

    @property
    def has_other_guesses(self) -> bool:
        """Whether the sheet has drift, and too few improbable tags to be independent tagging."""
        _, first_rows = np.unique(self._word_ids, return_index=True)
        n_expected = (self.improbable_masses * self.is_compared)[first_rows].sum()
        n_found = self._count_changed_words(self.is_compared & (self.odds < MAX_IMPROBABLE_ODDS))
        is_significant = n_expected >= MIN_EXPECTED_IMPROBABLE
        return is_significant and n_found < MIN_IMPROBABLE_FRACTION * n_expected and self.has_drift


class StateSearch:
    """Compares `sheet` with the states of `model`, which are numbered by the steps of its log.

    Attributes:
        compare_state: Returns the comparison with the state after a number of steps, and caches it.
        current: The comparison with `model` itself.
    """

    def __init__(self, sheet: ReturnedSheet, model: UniversalModel) -> None:
        self._sheet = sheet
        self._model = model
        generations = (entry.generation for entry in model.log.entries.values())
        self._step_sizes = list(Counter(generations).values())
        self._entry_counts = list(accumulate(self._step_sizes, initial=0))
        self.compare_state: Callable[[int], SheetComparison] = cache(self._compare_state)
        self.current = self.compare_state(len(self._step_sizes))

    def _compare_state(self, n_steps: int) -> SheetComparison:
        model = self._model
        if n_steps < len(self._step_sizes):
            model = model.replay_log(self._entry_counts[n_steps])
        return SheetComparison.from_model(self._sheet, model)

    def list_distant_steps(self) -> list[int]:
        """Return the numbers of the untaught state, and of that before the largest step."""
        return [0, int(np.argmax(self._step_sizes))] if self._step_sizes else []

    def find_nearest_state(self) -> SheetComparison:
        """Return the comparison with the least distance that a ternary search finds."""

        def get_distance(n_steps: int) -> tuple[int, int]:
            return self.compare_state(n_steps).distance

        low = 0
        high = len(self._step_sizes)
        while high - low > 3:
            third = (high - low) // 3
            if get_distance(low + third) < get_distance(high - third):
                high -= third
            else:
                low += third
        steps = [len(self._step_sizes), *range(high, low - 1, -1), *self.list_distant_steps()]
        return self.compare_state(min(steps, key=get_distance))
