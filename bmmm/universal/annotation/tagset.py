"""The user's tag set, and its mapping from the UPOS tags that the encoder predicts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Self

import numpy as np

from bmmm._util.arrays import Array, normalize_rows
from bmmm._util.errors import InputError
from bmmm._util.validation import check_integer, reject_parameter
from bmmm.io.formats.base import NO_TAG
from bmmm.models.names import TagNames
from bmmm.text.upos import UPOS

MIN_TAGS = 2
MAX_TAGS = 200
# The names that grammars and dictionaries conventionally use for each UPOS tag.
CONVENTIONAL_NAMES = frozendict(
    NOUN=("n", "noun"),
    PROPN=("nprop", "pn", "name", "n", "noun"),
    VERB=("v", "vb", "vi", "vt", "verb"),
    AUX=("aux", "cop", "auxiliary", "v", "verb"),
    ADJ=("adj", "adjective"),
    ADV=("adv", "adverb"),
    PRON=("pro", "pron", "pers", "relpro", "pronoun"),
    DET=("det", "art", "dem", "article", "determiner"),
    ADP=("adp", "prep", "post", "postp", "adposition", "preposition", "postposition"),
    CCONJ=("cconj", "coordconn", "conj", "conn", "conjunction"),
    SCONJ=("sconj", "subordconn", "conj", "conn", "comp", "conjunction"),
    NUM=("num", "cardnum", "numeral"),
    PART=("part", "prt", "ptcl", "particle"),
    INTJ=("intj", "interj", "interjection"),
    PUNCT=("punct", "punc", "punctuation"),
)
# The Dirichlet prior of the tag mapping, in answers. A few answers outweigh a conventional name.
UNIFORM_PRIOR_COUNT = 0.3
CONVENTIONAL_NAME_PRIOR_COUNT = 1.0
IDENTITY_PRIOR_COUNT = 200.0
N_EM_ITERATIONS = 10


def _is_conventional_name(name: str, upos_tag: str) -> bool:
    return name.casefold().strip(".") in CONVENTIONAL_NAMES.get(upos_tag, ())


def get_tag_key(tag: object) -> str:
    """Return what the spellings of one tag share: some formats allow no space or '|' in a tag."""
    return " ".join(str(tag).replace("_", " ").replace("|", "/").split()).casefold()


@dataclass(frozen=True)
class TagSet:
    """An ordered set of tags.

    Attributes:
        names: The tags.
        upos_names: For each UPOS tag that is in the set, even if renamed, its name in the set.
        descriptions: The user's explanation of each tag that has one.
    """

    names: tuple[str, ...]
    upos_names: Mapping[str, str]
    descriptions: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_names(cls, names: Iterable[str], previous: TagSet | None = None) -> Self:
        """Validate a tag set.

        Args:
            names: The tags. Duplicates are dropped.
            previous: The set that it replaces, which has descriptions and renamed UPOS tags.
        """
        if isinstance(names, str):
            reject_parameter("tags", names, "a list of names, not one string")
        names = tuple(dict.fromkeys(names))
        for name in names:
            TagNames.check_name(name)
        if NO_TAG in names:
            raise InputError(f"{NO_TAG!r} means no label, so it cannot be a tag")
        check_integer("len(tags)", len(names), MIN_TAGS, MAX_TAGS)
        upos_names = dict(previous.upos_names) if previous else {}
        upos_names |= {tag: tag for tag in UPOS if tag in names}
        descriptions = previous.descriptions if previous else {}
        return cls(
            names,
            {tag: name for tag, name in upos_names.items() if name in names},
            {name: text for name, text in descriptions.items() if name in names},
        )

    @classmethod
    def from_union(cls, tag_sets: Sequence[TagSet], required_tags: Iterable[str]) -> Self:
        """Return the union of `tag_sets`, followed by the `required_tags` that it lacks."""
        names = dict.fromkeys(name for tag_set in tag_sets for name in tag_set.names)
        upos_names: dict[str, str] = {}
        descriptions: dict[str, str] = {}
        for tag_set in tag_sets:
            upos_names = {**tag_set.upos_names, **upos_names}
            descriptions |= tag_set.descriptions
        union = cls(tuple(names), upos_names)
        added_tags = [tag for tag in required_tags if not union.find_tag(tag)]
        upos_names = {tag: tag for tag in added_tags if tag in UPOS} | upos_names
        return cls((*names, *added_tags), upos_names, descriptions)

    def describe_tag(self, name: str, description: str) -> TagSet:
        """Return a copy in which the tag `name` has this `description`, or none if it is empty."""
        descriptions = {**self.descriptions, name: description}
        return replace(self, descriptions={tag: text for tag, text in descriptions.items() if text})

    def rename_tags(self, new_names: Mapping[str, str]) -> TagSet:
        """Return a copy with the tags in `new_names` renamed. Equal names are merged."""
        names = tuple(dict.fromkeys(new_names.get(name, name) for name in self.names))
        for name in names:
            TagNames.check_name(name)
        return TagSet(
            names,
            {tag: new_names.get(name, name) for tag, name in self.upos_names.items()},
            {new_names.get(name, name): text for name, text in self.descriptions.items()},
        )

    @cached_property
    def tag_ids(self) -> dict[str, int]:
        """The index of each tag in `names`."""
        return {name: index for index, name in enumerate(self.names)}

    @property
    def is_upos(self) -> bool:
        """Whether these are the encoder's tags, in its order and under any names."""
        return self.names == tuple(map(self.upos_names.get, UPOS))

    def find_tag(self, tag: object) -> str | None:
        """Return the exact match for `tag`, or its only match by `get_tag_key`, or None."""
        if isinstance(tag, str) and tag in self.tag_ids:
            return tag
        key = get_tag_key(tag)
        matches = [name for name in self.names if get_tag_key(name) == key]
        return matches[0] if len(matches) == 1 else None

    def resolve_tag(self, tag: object, location: str, source_tags: Iterable[object] = ()) -> str:
        """Return the result of `find_tag`, or raise an `InputError` that suggests the nearest tag.

        Args:
            tag: The tag as the user wrote it.
            location: Where it was written, for the message.
            source_tags: All the tags of the same source. The message lists the unknown ones.
        """
        if match := self.find_tag(tag):
            return match
        casefolded = str(tag).strip().casefold()
        excluded = {casefolded, *(name.casefold() for name in self.names)}
        distinct_tags = dict.fromkeys(map(str, source_tags))
        unknown_tags = [name for name in distinct_tags if name.casefold() not in excluded]
        unknown_note = f" Also unknown: {','.join(unknown_tags):.300}." if unknown_tags else ""
        raise InputError(
            f"{location}: {tag!r:.40} is not in the tag set; "
            f"the nearest tag is {self._find_nearest_tag(casefolded)}.{unknown_note} "
            "For a custom tag set, list it with --tags (tags= in Python)"
        )

    def _find_nearest_tag(self, casefolded: str) -> str:
        """Return the tag that a name conventionally denotes, or else the most similar string."""
        for tag, conventional_names in CONVENTIONAL_NAMES.items():
            if casefolded in conventional_names and tag in self.upos_names:
                return self.upos_names[tag]
        names = {name.casefold(): name for name in self.names}
        return names[get_close_matches(casefolded, names, n=1, cutoff=0)[0]]

    def select_upos_tags(self, joint_counts: Array) -> dict[str, str]:
        """Return the UPOS tag that corresponds best to each tag.

        Args:
            joint_counts: How often each UPOS tag and each tag are predicted for the same word, of
                shape (n_upos, n_tags). They decide among the UPOS tags that a name can denote.
        """
        upos_tags = {}
        for name, counts in zip(self.names, joint_counts.T, strict=True):
            candidates = (
                [tag for tag in UPOS if self.upos_names.get(tag) == name]
                or [tag for tag in UPOS if _is_conventional_name(name, tag)]
                or UPOS
            )
            upos_tags[name] = max(candidates, key=dict(zip(UPOS, counts, strict=True)).__getitem__)
        return upos_tags

    def _compute_prior_counts(self) -> Array:
        n_tags = len(self.names)
        counts = np.full((len(UPOS), n_tags), UNIFORM_PRIOR_COUNT / n_tags, np.float32)
        for row, tag in enumerate(UPOS):
            counts[row] += [
                CONVENTIONAL_NAME_PRIOR_COUNT * _is_conventional_name(name, tag)
                for name in self.names
            ]
            if tag in self.upos_names:
                counts[row, self.tag_ids[self.upos_names[tag]]] += IDENTITY_PRIOR_COUNT
        return counts

    def estimate_tag_mapping(self, upos_probabilities: Array, targets: Array) -> Array:
        """Estimate P(tag | UPOS tag) by EM, with shape (n_upos, n_tags).

        Args:
            upos_probabilities: The predictions for the answered words, of shape (n_words, n_upos).
            targets: Their answers as tag distributions, of shape (n_words, n_tags).
        """
        prior_counts = self._compute_prior_counts()
        mapping = normalize_rows(prior_counts)
        for _ in range(N_EM_ITERATIONS):
            ratios = targets / (upos_probabilities @ mapping)
            mapping = normalize_rows(prior_counts + mapping * (upos_probabilities.T @ ratios))
        return mapping.astype(np.float32)


UPOS_TAG_SET = TagSet.from_names(UPOS)
