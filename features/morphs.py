"""The Morfessor feature: each word's suffix, from an unsupervised morphological segmentation."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import ClassVar, Self

from bmmm._util.errors import InputError
from bmmm.features.base import EncodedValues, WordFeature
from bmmm.features.spelling import MORPHOLOGY_GROUP
from bmmm.io.input_files import PathLike, collect_paths, read_lines
from bmmm.text.counts import Counts, normalize_nfc
lazy from bmmm.features.morph_training import train_segmentation

# Longer words are truncated, since Morfessor's time is quadratic in a word's length.
MAX_WORD_LENGTH = 30
MAX_SUFFIX_LENGTH = 4
# With this limit, "h + is" has no suffix.
MIN_STEM_LENGTH = 3
N_SUFFIX_MORPHS = 40
NO_SUFFIX = "(none)"
_MORPH_CATEGORIES = ("PRE", "STM", "SUF", "ZZZ")


class ViterbiSegmenter:
    """Splits words into their most probable sequence of morphs, given the `morph_counts`."""

    def __init__(self, morph_counts: Counter[str]) -> None:
        self._log_total = math.log(2 * morph_counts.total())  # Each token has a boundary too.
        # The morphs' prefixes are keys too, so that a search can stop at the first missing key.
        prefixes = (morph[:end] for morph in morph_counts for end in range(1, len(morph)))
        self._costs = dict.fromkeys(prefixes, math.inf)
        for morph, count in morph_counts.items():
            self._costs[morph] = self._log_total - math.log(count)

    def segment_word(self, word: str) -> list[str]:
        """Return the morphs of `word`. A character that no known morph covers is one morph."""
        unknown_cost = len(word) * self._log_total + 1
        best_costs = [0.0] + [math.inf] * len(word)  # For each prefix of `word`.
        best_starts = [0] * len(best_costs)
        for start in range(len(word)):
            for end in range(start + 1, len(word) + 1):
                morph_cost = self._costs.get(word[start:end])
                if end == start + 1 and morph_cost in (None, math.inf):
                    morph_cost = unknown_cost
                if morph_cost is None:
                    break
                if (cost := best_costs[start] + morph_cost) < best_costs[end]:
                    best_costs[end] = cost
                    best_starts[end] = start
        morphs = []
        end = len(word)
        while end:
            morphs.append(word[best_starts[end] : end])
            end = best_starts[end]
        return morphs[::-1]


@dataclass
class Morfessor(WordFeature):
    """One value for each word: the concatenation of its suffixes.

    Attributes:
        path: A Morfessor Baseline, Categories-MAP or FlatCat segmentation file. By default,
            Morfessor Baseline is trained on the corpus.
        encoding: The encoding of that file.
        n_words: The number of most frequent words to train on. Viterbi search segments the rest.
        seed: The seed for the training order.
        segmentations: The morphs of each word, which `learn` sets.
        labelled: Each word's suffix, if the file labels its morphs with categories.
    """

    name: ClassVar[str] = "morfessor"
    path: PathLike | None = None
    encoding: str = "utf-8"
    n_words: int = 10_000
    seed: int = 0
    segmentations: list[list[str]] = field(default_factory=list, repr=False)
    labelled: dict[str, str] | None = field(default=None, repr=False)

    @property
    def input_paths(self) -> tuple[str, ...]:
        """The segmentation file, if there is one."""
        return collect_paths(self.path)

    def learn(self, corpus: Counts) -> Self:
        """Return the feature with `segmentations`, read from `path` or trained on `corpus`."""
        if self.segmentations:
            return self
        if self.path is not None:
            segmentations, suffixes = read_segmentation(self.path, self.encoding)
            return replace(self, path=None, segmentations=segmentations, labelled=suffixes)
        words = dict.fromkeys(map(_normalize_word, corpus.words[: self.n_words]))
        return replace(self, segmentations=train_segmentation(list(words), self.seed))

    def values(self, word: str) -> list[str]:
        """Return a list with one value: the suffixes of `word`, concatenated, or `NO_SUFFIX`."""
        form = word if word in self._morphs_by_word else _normalize_word(word)
        if self.labelled is not None and form in self.labelled:
            return [self.labelled[form] or NO_SUFFIX]
        morphs = self._morphs_by_word.get(form) or self._segmenter.segment_word(form)
        n_stem_morphs = len(morphs)
        while (
            n_stem_morphs > 1
            and morphs[n_stem_morphs - 1] in self._suffix_morphs
            and len("".join(morphs[: n_stem_morphs - 1])) >= MIN_STEM_LENGTH
        ):
            n_stem_morphs -= 1
        return ["".join(morphs[n_stem_morphs:]) or NO_SUFFIX]

    def encode_words(self, words: list[str]) -> list[EncodedValues]:
        """Return the suffix of each of `words`, as one block."""
        (suffixes,) = super().encode_words(words)
        return [suffixes._replace(group=MORPHOLOGY_GROUP, min_types=1)]

    @cached_property
    def _morphs_by_word(self) -> dict[str, list[str]]:
        return {_join_morphs(morphs): morphs for morphs in self.segmentations}

    @cached_property
    def _suffix_morphs(self) -> set[str]:
        if self.labelled is None:
            return _infer_suffix_morphs(self.segmentations)
        return {morphs[-1] for word, morphs in self._morphs_by_word.items() if self.labelled[word]}

    @cached_property
    def _segmenter(self) -> ViterbiSegmenter:
        return ViterbiSegmenter(Counter(chain.from_iterable(self.segmentations)))


def read_segmentation(
    path: PathLike, encoding: str = "utf-8"
) -> tuple[list[list[str]], dict[str, str] | None]:
    """Read a Morfessor segmentation file, whose lines are like "3 walk + ing".

    Args:
        path: The file.
        encoding: Its encoding.

    Returns:
        The morphs of each word; and each word's suffix if every morph has a category, as in
        "3 walk/STM + ing/SUF", or else None.
    """
    entries = []
    for line_number, line in enumerate(read_lines(path, encoding), 1):
        fields = [field for field in line.replace("\t", " ").split(" ") if field]
        if not fields or fields[0].startswith("#"):
            continue
        separators = set(fields[2::2])
        if not fields[0].isdecimal() or len(fields) % 2 or separators - {"+"}:
            raise InputError(
                f"{path}, line {line_number}: expected a count and morphs, such as "
                f"'3 walk + ing', got {line[:40]!r}"
            )
        entries.append(fields[1::2])
    if not entries:
        raise InputError(f"{path} is empty: it has no segmentations")

    segmentations = []
    suffixes = {}
    for entry in entries:
        parts = [field.rpartition("/") for field in entry]
        if not all(morph and category in _MORPH_CATEGORIES for morph, _, category in parts):
            return entries, None
        morphs = [morph for morph, _, _ in parts]
        suffix_morphs = [morph for morph, _, category in parts if category == "SUF"]
        segmentations.append(morphs)
        suffixes[_join_morphs(morphs)] = _join_morphs(suffix_morphs)
    return segmentations, suffixes


def _join_morphs(morphs: list[str]) -> str:
    return normalize_nfc("".join(morphs))


def _normalize_word(word: str) -> str:
    return word.lower()[-MAX_WORD_LENGTH:]


def _infer_suffix_morphs(segmentations: list[list[str]]) -> set[str]:
    """Return the short morphs that follow the most stems, and end more words than they start."""
    initial_counts = Counter(morphs[0] for morphs in segmentations)
    stems_by_ending: dict[str, set[str]] = defaultdict(set)
    for *stem_morphs, ending in segmentations:
        if stem_morphs and len(ending) <= MAX_SUFFIX_LENGTH:
            stems_by_ending[ending].add("".join(stem_morphs))
    endings = [
        ending for ending, stems in stems_by_ending.items() if len(stems) > initial_counts[ending]
    ]
    endings.sort(key=lambda ending: -len(stems_by_ending[ending]))
    return set(endings[:N_SUFFIX_MORPHS])
