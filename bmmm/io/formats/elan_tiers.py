"""ELAN's tiers: their hierarchy, their annotations, and the role that their names declare."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from bmmm._util.errors import InputError
from bmmm.io.formats.xml import Element, get_element_text
from bmmm.text.tokenizer import detect_unspaced_script

type TierRole = Literal[
    "reference", "note", "translation", "tag", "gloss", "morpheme", "word", "text"
]

ASSOCIATION = "Symbolic_Association"
SYMBOLIC_SUBDIVISION = "Symbolic_Subdivision"
INCLUDED_IN = "Included_In"
# The linguistic type of the tier in which bmmm records each tag that it wrote, and its status.
RECORD_TYPE = "bmmm-record"
WRITER_NAME = "bmmm"
_N_SAMPLE_ANNOTATIONS = 99
_MAX_EXAMPLE_LENGTH = 40

# A name with keywords of several roles has the first: `utterance_id` is a reference.
_ROLE_KEYWORDS: Mapping[TierRole, tuple[str, ...]] = frozendict(
    {
        "reference": (
            "ref",
            "reference",
            "id",
            "segnum",
            "number",
            "paragraph",
            "interlinear",
            "title",
        ),
        "note": (
            *("note", "notes", "nt", "nq", "com", "comment", "comments", "lit", "literal"),
            *("gesture", "gestures", "date", "dt", "sound", "phonetic", "ph", "ipa"),
        ),
        "translation": (
            *("translation", "translations", "translator", "transl", "free", "ft", "fte", "ftn"),
            *("fe", "fn"),
            *("traduction", "traducción", "traduccion", "tradução", "übersetzung", "terjemahan"),
        ),
        "tag": (
            *("pos", "ps", "wps", "upos", "xpos", "msa", "rx"),
            *("category", "tag", "tags", "wordclass"),
        ),
        "gloss": ("gloss", "glosses", "glossing", "gls", "gl", "ge", "gn"),
        "morpheme": ("mb", "morph", "morphs", "morpheme", "morphemes"),
        "word": ("word", "words", "wd", "tok", "token", "tokens", "mot"),
        "text": (
            *("tx", "txt", "text", "transcription", "transcript", "trs", "orth", "orthography"),
            *("utterance", "utterances", "speech", "sentence", "phrase", "transcripción"),
        ),
    }
)
_KEYWORDS = frozenset(keyword for keywords in _ROLE_KEYWORDS.values() for keyword in keywords)
# ELAN names an imported FLEx tier by its speaker, level, item type and language.
_FLEX_TIER_NAME = re.compile(r"(?:(.+)_)?(phrase|word|morph)-([A-Za-z]+)-([\w-]+)")
_FLEX_ROLES: Mapping[str, TierRole] = frozendict(
    {
        "phrase-segnum": "reference",
        "phrase-txt": "text",
        "phrase-gls": "translation",
        "word-txt": "word",
        "word-gls": "gloss",
        "word-pos": "tag",
        "morph-txt": "morpheme",
        "morph-gls": "gloss",
        "morph-msa": "tag",
    }
)


def _split_name(name: str) -> list[str]:
    """Return the lowercase words of a tier's or type's `name`, without its `@speaker`."""
    name = re.sub(r"(?i)parts?[ _-]?of[ _-]?speech|word[ _-]class", "pos", name.partition("@")[0])
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z]{2})(?=[A-Z])", " ", name).lower())


def _find_role(name: str) -> TierRole | None:
    """Return the role that the `name` of a tier or of a linguistic type declares, if any."""
    if match := _FLEX_TIER_NAME.fullmatch(name):
        return _FLEX_ROLES.get(f"{match[2]}-{match[3]}", "note")
    words = set(_split_name(name))
    if "id" in words and not words.isdisjoint(_ROLE_KEYWORDS["translation"]):
        return "translation"  # In Indonesian.
    return next((role for role, keywords in _ROLE_KEYWORDS.items() if words & {*keywords}), None)


@dataclass(slots=True)
class Annotation:
    """An annotation.

    Attributes:
        id: Its id.
        value: Its text.
        parent: The annotation that it depends on.
        start: Its start time in milliseconds, or that of the annotation that it depends on.
        end: Likewise, its end time.
        anchor_id: Its id if it is time-aligned, or else that of its time-aligned ancestor.
        element: Its element.
    """

    id: str
    value: str
    parent: Annotation | None
    start: int
    end: int
    anchor_id: str
    element: Element


@dataclass(eq=False)
class Tier:
    """A tier.

    Attributes:
        element: Its element.
        name: Its id.
        type_name: The id of its linguistic type.
        participant: Its speaker, or "".
        content_language: The language that it declares, or "".
        constraint: The stereotype of its linguistic type, or "" if it has none.
        vocabulary: The id of its controlled vocabulary, or "".
        parent: The tier that it depends on.
        children: The tiers that depend on it.
        annotations: Its annotations. Those under one parent are in the order of the text.
    """

    element: Element
    name: str
    type_name: str = ""
    participant: str = ""
    content_language: str = ""
    constraint: str = ""
    vocabulary: str = ""
    parent: Tier | None = None
    children: list[Tier] = field(default_factory=list)
    annotations: list[Annotation] = field(default_factory=list)

    @cached_property
    def role(self) -> TierRole | None:
        """The role that its name declares, or else that its type's name declares."""
        if self.type_name == RECORD_TYPE:
            return "note"
        if self.record_tier is not None:
            return "tag"
        # ELAN's own types are named for a level, as `phrase-item` is, so they say less.
        return _find_role(self.name) or (None if self.is_item_type else _find_role(self.type_name))

    @property
    def is_item_type(self) -> bool:
        """Whether it is an association that shares its parent's type, or has FLEx's item type."""
        shares_type = self.parent is not None and self.parent.type_name == self.type_name
        return shares_type or self.type_name.endswith("-item")

    @property
    def record_tier(self) -> Tier | None:
        """The tier that records which of its tags bmmm wrote."""
        return next((child for child in self.children if child.type_name == RECORD_TYPE), None)

    @property
    def speaker(self) -> str:
        """The speaker in its name, or else its participant."""
        match = _FLEX_TIER_NAME.fullmatch(self.name)
        return self.name.partition("@")[2] or (match and match[1]) or self.participant

    @property
    def language(self) -> str:
        """The language that it declares, or else the words of its name that are not keywords."""
        if match := _FLEX_TIER_NAME.fullmatch(self.name):
            return match[4]
        words = [word for word in _split_name(self.name) if len(word) > 1]
        excluded = {*(_KEYWORDS - {"id"}), "trans", *_split_name(self.speaker)}
        return self.content_language or "-".join(word for word in words if word not in excluded)

    @cached_property
    def values(self) -> list[str]:
        """Its non-empty values."""
        return [annotation.value for annotation in self.annotations if annotation.value]

    @cached_property
    def has_sentences(self) -> bool:
        """Whether over a third of its values have spaces, or its script uses none."""
        if 3 * sum(" " in value for value in self.values) > len(self.values):
            return True
        return bool(detect_unspaced_script(" ".join(self.values[:_N_SAMPLE_ANNOTATIONS])))

    @cached_property
    def is_word_subdivision(self) -> bool:
        """Whether it divides its parent's annotations into words or morphemes."""
        if self.parent is None or self.constraint == ASSOCIATION:
            return False
        if self.role in ("word", "morpheme"):
            return True
        is_candidate = self.role in (None, "text") and self.constraint != INCLUDED_IN
        return is_candidate and not self.vocabulary and not self.has_sentences

    def iter_descendants(self, *, associated_only: bool = False) -> Iterator[Tier]:
        """Yield the tiers below it, nearest first, and if `associated_only`, no subdivisions."""
        tiers = [self]
        for tier in tiers:
            for child in tier.children:
                if not associated_only or child.constraint == ASSOCIATION:
                    tiers.append(child)
                    yield child

    def iter_ancestors(self) -> Iterator[Tier]:
        """Yield the tier itself, then its parent, and so on."""
        tier: Tier | None = self
        while tier is not None:
            yield tier
            tier = tier.parent

    @property
    def unit_tier(self) -> Tier:
        """Its nearest ancestor that is not an association, and so defines the units it labels."""
        return next(
            tier
            for tier in self.iter_ancestors()
            if tier.parent is None or tier.constraint != ASSOCIATION
        )

    def group_annotations(self, ancestor: Tier) -> dict[str, list[Annotation]]:
        """Return its annotations, by the id of the one that they are under on `ancestor`."""
        depth = list(self.iter_ancestors()).index(ancestor)
        groups = defaultdict(list)
        for annotation in self.annotations:
            target = annotation
            for _ in range(depth):
                target = target.parent or target
            groups[target.id].append(annotation)
        return dict(groups)

    def format_choice(self) -> str:
        """Return its name with its first value, for a list of choices."""
        example = " ".join(self.values[0].split())[:_MAX_EXAMPLE_LENGTH] if self.values else ""
        return f"{self.name} ({example!r})" if example else f"{self.name} (empty)"


def _get_value(element: Element) -> str:
    for child in element[:]:  # This is several times faster than an lxml iterator.
        if child.tag == "ANNOTATION_VALUE":
            return get_element_text(child)
    return ""


def _sort_siblings(elements: list[Element]) -> list[Element]:
    """Order the `elements` under one parent by their chain of PREVIOUS_ANNOTATION."""
    if len(elements) < 2:
        return elements
    ordered_ids = [element.get("ANNOTATION_ID") for element in elements]
    previous_ids = [element.get("PREVIOUS_ANNOTATION") for element in elements]
    if previous_ids == [None, *ordered_ids[:-1]]:  # ELAN writes them in order.
        return elements
    ids = set(ordered_ids)
    successors = defaultdict(list)
    for element, previous_id in zip(elements, previous_ids, strict=True):
        successors[previous_id if previous_id in ids else None].append(element)
    ordered = []
    stack = successors.pop(None, [])[::-1]
    while stack:
        ordered.append(element := stack.pop())
        stack += successors.pop(element.get("ANNOTATION_ID"), [])[::-1]
    return ordered + [element for cycle in successors.values() for element in cycle]


def _read_symbolic_annotations(tier: Tier, elements: list[Element], file_name: str) -> None:
    """Set the annotations of `tier`, whose `elements` refer to those of its parent."""
    siblings = defaultdict(list)
    for element in elements:
        siblings[element.get("ANNOTATION_REF")].append(element)
    if not tier.constraint:  # The file lacks the tier's linguistic type.
        tier.constraint = ASSOCIATION if len(siblings) == len(elements) else SYMBOLIC_SUBDIVISION
    for parent in tier.parent.annotations if tier.parent else ():
        for element in _sort_siblings(siblings.pop(parent.id, [])):
            annotation = Annotation(
                element.get("ANNOTATION_ID", ""),
                _get_value(element),
                parent,
                parent.start,
                parent.end,
                parent.anchor_id,
                element,
            )
            tier.annotations.append(annotation)
    for parent_id, orphans in siblings.items():
        # A record outlives its tag if a script deletes the tag, and an empty value loses nothing.
        if tier.type_name != RECORD_TYPE and any(map(_get_value, orphans)):
            raise InputError(
                f"{file_name}, line {orphans[0].sourceline}: an annotation on the tier "
                f"{tier.name!r} refers to {parent_id!r}, which is not on its parent tier"
            )


def _read_aligned_annotations(tier: Tier, elements: list[Element], times: dict[str, int]) -> None:
    """Set the annotations of `tier`, whose `elements` refer to the time slots in `times`."""
    parents = sorted(tier.parent.annotations if tier.parent else (), key=lambda item: item.start)
    parent_starts = [parent.start for parent in parents]
    start = 0
    for element in elements:
        start = times.get(element.get("TIME_SLOT_REF1", ""), start)  # A slot may have no time.
        end = times.get(element.get("TIME_SLOT_REF2", ""), start)
        parent = parents[max(bisect_right(parent_starts, start) - 1, 0)] if parents else None
        annotation_id = element.get("ANNOTATION_ID", "")
        tier.annotations.append(
            Annotation(
                annotation_id, _get_value(element), parent, start, end, annotation_id, element
            )
        )
    tier.annotations.sort(key=lambda annotation: annotation.start)


def read_tiers(root: Element, file_name: str) -> list[Tier]:
    """Return the tiers of the ELAN document `root`, in its order. `file_name` is for messages."""
    types = {item.get("LINGUISTIC_TYPE_ID"): item for item in root.iterchildren("LINGUISTIC_TYPE")}
    tiers = []
    for element in root.iterchildren("TIER"):
        type_name = element.get("LINGUISTIC_TYPE_REF", "")
        linguistic_type = types.get(type_name, {})
        language = element.get("LANG_REF", "")
        tiers.append(
            Tier(
                element,
                element.get("TIER_ID", ""),
                type_name,
                element.get("PARTICIPANT", "").strip(),
                "" if language == "und" else language,
                linguistic_type.get("CONSTRAINTS", ""),
                linguistic_type.get("CONTROLLED_VOCABULARY_REF", ""),
            )
        )
    tiers_by_name = {tier.name: tier for tier in tiers}
    for tier in tiers:
        if parent := tiers_by_name.get(tier.element.get("PARENT_REF")):
            if tier in parent.iter_ancestors():
                raise InputError(
                    f"{file_name}, line {tier.element.sourceline}: "
                    f"the tier {tier.name!r} is its own ancestor"
                )
            tier.parent = parent
            parent.children.append(tier)

    times = {
        slot.get("TIME_SLOT_ID"): int(value)
        for slot in root.iterfind("TIME_ORDER/TIME_SLOT")
        if (value := slot.get("TIME_VALUE", "")).isdecimal()
    }
    top_tiers = [tier for tier in tiers if tier.parent is None]
    for tier in top_tiers + [child for top in top_tiers for child in top.iter_descendants()]:
        if elements := list(tier.element.iter("REF_ANNOTATION")):
            _read_symbolic_annotations(tier, elements, file_name)
        else:
            _read_aligned_annotations(tier, list(tier.element.iter("ALIGNABLE_ANNOTATION")), times)
    return tiers


def unlink_tiers(tiers: list[Tier]) -> None:
    """Break the reference cycles of `tiers`, so that their document is freed with them."""
    for tier in tiers:
        tier.children.clear()
