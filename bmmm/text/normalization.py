"""Merge forms that are grammatically one word: `The` and `the`, or `1984` and `2001`."""

import re
from collections.abc import Collection, Container, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count
from operator import ne
from typing import NamedTuple, cast

import numpy as np

from bmmm._util.arrays import Array, argsort_descending, invert_permutation, sum_by_group
from bmmm.text.counts import Counts, build_index, factorize, find_ids, normalize_nfc
from bmmm.text.truecasing import detect_spurious_capitals, lowercase_forms

# A model stores the version that it was fitted with, and applies it to new text.
#   0: no normalization.
#   1: digits become 0, and sentence-initial and all-capital words are lowercased.
#   2: also title case, the Turkish dotless i and invisible characters.
RULES_VERSION = 2

_DIGIT_PATTERN = re.compile(r"\d")
# Soft hyphens, and directional and line-breaking controls. Joiners are part of the spelling.
_INVISIBLE_PATTERN = re.compile(
    "[\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"
)


def normalize_words(
    text: Counts,
    training_counts: Counts | None = None,
    rules_version: int = RULES_VERSION,
    known_words: Container[str] = (),
) -> list[str]:
    """Remove invisible characters and spurious capitals from words, and replace digits with 0.

    Args:
        text: The text whose words to normalize.
        training_counts: A training text, as further evidence of how words are capitalized.
        rules_version: 1 or 2. See `RULES_VERSION`.
        known_words: Words whose results the caller ignores, so they may be left capitalized.

    Returns:
        The normalized form of each of `text.words`.
    """
    forms = list(text.words)
    sources = [text] if training_counts is None else [text, training_counts]
    if rules_version > 1:
        if _INVISIBLE_PATTERN.search("".join(forms)):
            forms = [normalize_nfc(_INVISIBLE_PATTERN.sub("", form)) or form for form in forms]
        lowercased = lowercase_forms(forms, sources)
    else:
        lowercased = list(map(str.lower, forms))
    cased_ids = list(compress(count(), map(ne, forms, lowercased, strict=True)))
    if any(text.words[word_id] not in known_words for word_id in cased_ids):
        is_spurious = detect_spurious_capitals(
            sources,
            forms,
            np.array(cased_ids),
            [lowercased[word_id] for word_id in cased_ids],
            detect_titles=rules_version != 1,
        )
        for word_id in compress(cased_ids, is_spurious.tolist()):
            forms[word_id] = lowercased[word_id]
    return [form if form.isalpha() else _DIGIT_PATTERN.sub("0", form) for form in forms]


def merge_forms[Text: Counts](text: Text, forms: list[str]) -> tuple[Text, Array]:
    """Replace word i of `text` with `forms[i]`, and merge the words that become equal.

    Returns:
        The merged text, with words by decreasing frequency, and each original word's id in it.
    """
    if forms == text.words:
        return text, np.arange(len(forms), dtype=np.int32)
    words, form_ids = factorize(forms)
    order = argsort_descending(sum_by_group(form_ids, text.frequencies, len(words)))
    merged_ids = invert_permutation(order)[form_ids]
    merged_text = text.merge_words([words[form_id] for form_id in order.tolist()], merged_ids)
    return cast(Text, merged_text), merged_ids


def normalize_corpus[Text: Counts](
    text: Text, fixed_word_ids: Collection[int] = ()
) -> tuple[Text, Array]:
    """Normalize a training `text`, except for the words with `fixed_word_ids`.

    Returns:
        The normalized text, and each original word's id in it.
    """
    forms = normalize_words(text)
    for word_id in fixed_word_ids:
        forms[word_id] = text.words[word_id]
    return merge_forms(text, forms)


class NormalizedText[Text: Counts](NamedTuple):
    """A new text after `Normalizer.normalize_text`.

    Attributes:
        forms: The normalized form of each original word.
        text: The text with equal forms merged.
        merged_ids: The id in `text` of each original word.
        normalized_ids: The index in `Normalizer.words` of each of `text.words`, or -1.
    """

    forms: list[str]
    text: Text
    merged_ids: Array
    normalized_ids: Array


@dataclass(frozen=True)
class Normalizer:
    """Normalizes new text as a training text was, and maps it to the normalized vocabulary.

    A training word keeps the form that it had in training, whatever the new text suggests.

    Attributes:
        training_counts: The training text before normalization.
        words: The normalized vocabulary.
        normalized_ids: The index in `words` of each of `training_counts.words`.
        rules_version: The `RULES_VERSION` that was used in training.
    """

    training_counts: Counts
    words: list[str]
    normalized_ids: Array
    rules_version: int = RULES_VERSION

    @cached_property
    def _index(self) -> dict[str, int]:
        return build_index(self.words)

    def find_ids(self, forms: Iterable[str]) -> Array:
        """Return the index in `words` of each of the normalized `forms`, or -1."""
        return find_ids(self._index, forms)

    def _compute_forms(self, text: Counts) -> list[str]:
        if not self.rules_version:
            return text.words
        training_ids = self.training_counts.find_ids(text.words)
        is_known = (training_ids >= 0).tolist()
        normalized_ids = self.normalized_ids[training_ids].tolist()  # Arbitrary for unknown words.
        if all(is_known):
            return [self.words[normalized_id] for normalized_id in normalized_ids]
        known_words = self.training_counts.word_ids
        forms = normalize_words(text, self.training_counts, self.rules_version, known_words)
        for word_id in compress(count(), is_known):
            forms[word_id] = self.words[normalized_ids[word_id]]
        return forms

    def map_words(self, text: Counts, word_ids: Array | None = None) -> tuple[list[str], Array]:
        """Normalize the words of a new text, and find them in the normalized vocabulary.

        Args:
            text: The new text.
            word_ids: The words of `text` to find, by default all.

        Returns:
            The normalized form of every word of `text`, and for each of `word_ids`, the index of
            its form in `words`, or -1.
        """
        forms = self._compute_forms(text)
        queries = forms if word_ids is None else map(forms.__getitem__, word_ids.tolist())
        return forms, self.find_ids(queries)

    def normalize_text[Text: Counts](self, text: Text) -> NormalizedText[Text]:
        """Normalize a new `text`, merge its equal forms, and find them in `words`."""
        forms = self._compute_forms(text)
        merged_text, merged_ids = merge_forms(text, forms)
        return NormalizedText(forms, merged_text, merged_ids, self.find_ids(merged_text.words))
