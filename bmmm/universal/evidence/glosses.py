"""Evidence from interlinear glosses: the tags of a gloss's words, and its abbreviations."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any, NamedTuple, Self

import numpy as np

from bmmm._util.arrays import Array, normalize_rows, sum_by_group
from bmmm._util.sparse import count_pairs
from bmmm.text.corpus import Corpus
from bmmm.text.counts import factorize, normalize_nfc
from bmmm.universal.evidence.abbreviations import ABBREVIATION_GROUPS, GROUP_NAMES
from bmmm.universal.evidence.head import Evidence
from bmmm.universal.evidence.lexicon import TagLexicon, select_lexicon

# A lower-case abbreviation, such as "all" or "pass", can be a word if it has this lexicon count.
MIN_HOMOGRAPH_COUNT = 4
# Where abbreviations are in lower case, such a word is the abbreviation if it glosses this fraction
# of the tokens, and is this many times as frequent as in the lexicon.
MIN_ABBREVIATION_FRACTION = 0.004
MIN_ABBREVIATION_FREQUENCY_RATIO = 25
MIN_ABBREVIATION_COUNT = 5
MIN_LOWERCASE_FRACTION = 0.25
# A number, or a run of letters and combining marks that ends before a change to upper case.
_PART_PATTERN = re.compile(r"\d+|[^\W\d_](?:(?<=[A-Z])[A-Z]|(?![A-Z])[^\W\d_]|[\u0300-\u036f])*")
_PERSON_NUMBER_PATTERN = re.compile(r"(?<=[123])([sp])\b", re.IGNORECASE)
# A number after a person is no word, even as in "3sing", and a role can follow it, as in "3sgs".
_NUMBER_PATTERN = re.compile(r"(?<=[123])(?:sing|plur|sg|pl|du)(?=[aos]?\b)", re.IGNORECASE)
_VOWELLESS_PATTERN = re.compile(r"[b-df-hj-np-tv-xz]{2,}", re.IGNORECASE)
_INFINITIVE_PATTERN = re.compile(r"to[-._ ](?=[a-z]{2})")
# In a gloss, these are far more often abbreviations than the words that the lexicons list.
_USUAL_ABBREVIATIONS = frozenset(["ana", "art", "def", "gen", "prep", "pro", "res", "sub"])
_UNKNOWN_GROUP = len(GROUP_NAMES)


def split_gloss(gloss: str) -> list[str]:
    """Return the words, numbers and abbreviations of `gloss`: "go-3Sg" gives go, 3 and SG."""
    gloss = _NUMBER_PATTERN.sub(lambda match: f"{match[0].upper()}.", normalize_nfc(gloss))
    return _PART_PATTERN.findall(_PERSON_NUMBER_PATTERN.sub("SG", gloss))


class GlossedTokens(NamedTuple):
    """The glossed tokens of a corpus, grouped by their (word, gloss) pair.

    Attributes:
        token_indices: The tokens, in ascending order.
        pair_indices: The pair of each token.
        word_ids: The word of each pair.
        glosses: The gloss of each pair.
    """

    token_indices: Array
    pair_indices: Array
    word_ids: Array
    glosses: list[str]

    @classmethod
    def from_corpus(cls, corpus: Corpus, word_ids: Array) -> Self:
        """Collect the glosses that have a letter or digit. `word_ids` renumbers `corpus.words`."""
        glosses, gloss_ids = factorize(chain.from_iterable(corpus.glosses or ()))
        is_usable = np.array([any(map(str.isalnum, gloss)) for gloss in glosses], bool)
        token_indices = np.flatnonzero(is_usable[gloss_ids])
        token_word_ids = word_ids[corpus.ids[token_indices]].astype(np.int64)
        keys = token_word_ids << 32 | gloss_ids[token_indices]
        keys, pair_indices = np.unique(keys, return_inverse=True)
        pair_glosses = [glosses[gloss_id] for gloss_id in (keys & 0xFFFFFFFF).tolist()]
        return cls(token_indices, pair_indices, keys >> 32, pair_glosses)

    @property
    def counts(self) -> Array:
        """The number of tokens of each pair."""
        return np.bincount(self.pair_indices, minlength=len(self.glosses))


def _find_frequent_abbreviations(
    part_counts: Counter[str], n_tokens: int, lexicon: TagLexicon
) -> list[str]:
    """Return the abbreviations, such as "top", that are too frequent to be the words of `lexicon`.

    Args:
        part_counts: The number of times that the text's glosses have each part.
        n_tokens: The number of glossed tokens.
        lexicon: The lexicon of the glosses' language.
    """
    parts = [part for part in part_counts if len(part) > 1 and part.lower() in ABBREVIATION_GROUPS]
    counts = np.array([part_counts[part] for part in parts])
    is_lowercase = np.array(list(map(str.islower, parts)), bool)
    lexicon_counts = lexicon.look_up_words(parts).counts
    is_vowelless = np.array([bool(_VOWELLESS_PATTERN.fullmatch(part)) for part in parts], bool)
    is_unambiguous = is_vowelless | (lexicon_counts < MIN_HOMOGRAPH_COUNT)
    if 2 * counts[is_unambiguous & is_lowercase].sum() <= counts[is_unambiguous].sum():
        return []
    expected_counts = n_tokens * lexicon_counts / max(lexicon.counts.sum(), 1)
    is_frequent = counts >= max(MIN_ABBREVIATION_FRACTION * n_tokens, MIN_ABBREVIATION_COUNT)
    is_frequent &= counts >= MIN_ABBREVIATION_FREQUENCY_RATIO * expected_counts
    return list(compress(parts, is_lowercase & is_frequent))


@dataclass(frozen=True)
class GlossParser:
    """Converts glosses to `Evidence`.

    Attributes:
        lexicon: The lexicon of the glosses' language, which is empty for an unknown language.
        abbreviation_groups: The index in `GROUP_NAMES` of each lower-case abbreviation.
    """

    lexicon: TagLexicon
    abbreviation_groups: Mapping[str, int] = ABBREVIATION_GROUPS

    @classmethod
    def from_glosses(
        cls, glosses: Sequence[str], counts: Array, lexicons: Sequence[TagLexicon]
    ) -> Self:
        """Return a parser with those of `lexicons` that cover the words of `glosses`.

        `counts` has the number of tokens of each of `glosses`.
        """
        distinct, gloss_ids = factorize(glosses)
        part_counts: Counter[str] = Counter()
        gloss_counts = sum_by_group(gloss_ids, counts, len(distinct))
        for gloss, count in zip(distinct, gloss_counts.tolist(), strict=True):
            for part in split_gloss(gloss):  # It gives "SG" for "3sg".
                part_counts[part.lower() if gloss.islower() else part] += count
        words = set(map(str.lower, part_counts)) - ABBREVIATION_GROUPS.keys()
        # Names would lower the coverage, but some glosses capitalize every word.
        if len(lowercase_words := words & part_counts.keys()) > MIN_LOWERCASE_FRACTION * len(words):
            words = lowercase_words
        lexicon = select_lexicon(lexicons, words)
        abbreviations = _find_frequent_abbreviations(part_counts, int(counts.sum()), lexicon)
        return cls(lexicon.remove_words(abbreviations))

    def _classify_parts(
        self, parts: list[str], counts: Mapping[str, float]
    ) -> tuple[list[str], list[int]]:
        """Return the words among `parts`, and the groups of the others, which are abbreviations.

        `counts` has each part's count in the lexicon.
        """
        groups = self.abbreviation_groups
        unlisted = [
            part
            for part in parts
            if part.lower() not in groups and not _VOWELLESS_PATTERN.fullmatch(part)
        ]
        words = [part for part in unlisted if not part.isupper() or part == "I"]
        if not words:
            words = [
                part
                for part in parts
                if counts[part] >= MIN_HOMOGRAPH_COUNT
                and part not in _USUAL_ABBREVIATIONS
                and not _VOWELLESS_PATTERN.fullmatch(part)
                and (part in unlisted or (part.islower() and (len(part) > 2 or len(parts) == 1)))
            ][:1]
        words.sort(key=lambda word: not counts[word])
        abbreviations = [part.lower() for part in parts if part not in words]
        return words, [groups.get(abbreviation, _UNKNOWN_GROUP) for abbreviation in abbreviations]

    def compute_evidence(self, glosses: Sequence[str]) -> Evidence:
        """Return a row for each of `glosses`, with the tags of its first word and of all words."""
        distinct, gloss_ids = factorize(glosses)
        parts_by_gloss = [split_gloss(_INFINITIVE_PATTERN.sub("", gloss)) for gloss in distinct]
        parts = ["", *dict.fromkeys(chain.from_iterable(parts_by_gloss))]
        part_ids = {part: part_id for part_id, part in enumerate(parts)}
        matches = self.lexicon.look_up_words(parts)
        counts = dict(zip(parts, matches.counts.tolist(), strict=True))

        groups = np.zeros((len(distinct), _UNKNOWN_GROUP + 1), np.float32)
        flags = np.zeros((len(distinct), 9), np.float32)
        first_ids = np.zeros(len(distinct), np.int64)
        word_entries = []
        for row, (gloss, gloss_parts) in enumerate(zip(distinct, parts_by_gloss, strict=True)):
            words, group_indices = self._classify_parts(gloss_parts, counts)
            first_word = words[0] if words else ""
            groups[row, group_indices] = 1
            first_ids[row] = part_ids[first_word]
            word_entries += [(row, part_ids[word]) for word in words]
            flags[row] = (
                bool(words),
                len(words) > 1,
                bool(group_indices),
                len(set(group_indices)) > 2,
                first_word.istitle() and len(first_word) > 1,
                first_word.isupper(),
                "=" in (gloss[0], gloss[-1]),
                bool(_INFINITIVE_PATTERN.match(gloss)),
                gloss.isdigit(),
            )

        rows, word_ids = np.array(word_entries, np.int64).reshape(-1, 2).T
        word_counts = count_pairs(rows, word_ids, (len(distinct), len(parts)))
        mean_distributions = normalize_rows(word_counts @ matches.distributions)
        distributions = np.stack([matches.distributions[first_ids], mean_distributions], axis=1)
        has_word = flags[:, :1]
        first_counts = matches.counts[first_ids, None]
        features = np.hstack(
            [
                groups * has_word,
                groups * (1 - has_word),
                flags,
                first_counts > 0,
                np.log1p(first_counts) / 4,
            ],
            dtype=np.float32,
        )
        return Evidence(distributions[gloss_ids], features[gloss_ids])

    def to_state(self) -> dict[str, Any]:
        """Return the values to save, under the keys of the model file format."""
        return {
            "lexicon": self.lexicon._asdict(),
            "abbreviation_groups": dict(self.abbreviation_groups),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Restore the result of `to_state`."""
        return cls(TagLexicon.from_state(state["lexicon"]), state["abbreviation_groups"])
