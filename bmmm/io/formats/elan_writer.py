"""Write tags into an ELAN document.

A tag goes on the speaker's own tier of word tags, or on a new one. ELAN has no status for an
annotation, so a tier below the tags records each one that bmmm wrote, as `guess: n` or `answer: n`.
"""

from collections.abc import Sequence
from itertools import count

lazy from lxml import etree

from bmmm.io.formats.documents import TaggedToken
from bmmm.io.formats.elan_selection import SpeakerTiers, WordTiers
from bmmm.io.formats.elan_tiers import (
    ASSOCIATION,
    RECORD_TYPE,
    SYMBOLIC_SUBDIVISION,
    WRITER_NAME,
    Tier,
)
from bmmm.io.formats.elan_utterances import Utterance, format_record
from bmmm.io.formats.xml import (
    Element,
    create_element,
    get_element_text,
    insert_element,
    remove_element,
    replace_forbidden_characters,
)

# The schema's order of the root's children, as far as the last that is written.
_ELEMENT_ORDER = (
    *("LICENSE", "HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE"),
    *("LOCALE", "LANGUAGE", "CONSTRAINT"),
)
_CONSTRAINT_DESCRIPTIONS = frozendict(
    {
        ASSOCIATION: "One annotation for each parent annotation",
        SYMBOLIC_SUBDIVISION: "An ordered sequence of annotations under a parent annotation",
    }
)
_LAST_ID_PROPERTY = "lastUsedAnnotationId"
_INDENT = "    "


class ElanEditor:
    """Adds tiers and annotations to the document `root`, which has these `tiers`."""

    def __init__(self, root: Element, tiers: Sequence[Tier]) -> None:
        self._root = root
        self._tier_names = {tier.name for tier in tiers}
        self._id_property = root.find(f"HEADER/PROPERTY[@NAME='{_LAST_ID_PROPERTY}']")
        ids = root.xpath("TIER/ANNOTATION/*/@ANNOTATION_ID", smart_strings=False)
        numbers = [annotation_id.removeprefix("a") for annotation_id in ids]
        numbers += [] if self._id_property is None else [get_element_text(self._id_property)]
        self._last_id = max(map(int, filter(str.isdecimal, numbers)), default=0)
        self._entry_ids = {
            (vocabulary.get("CV_ID"), get_element_text(value)): value.getparent().get("CVE_ID")
            for vocabulary in root.iterchildren("CONTROLLED_VOCABULARY")
            for value in vocabulary.iter("CVE_VALUE")
        }
        self._new_tiers: dict[tuple[Tier, str], Tier] = {}
        # For each edited tier, its last annotation element under each parent annotation's id.
        self._last_elements: dict[Tier, dict[str, Element]] = {}

    def _insert_declaration(self, element: Element) -> None:
        """Insert `element` in the root, after the others of its kind."""
        earlier_tags = _ELEMENT_ORDER[: _ELEMENT_ORDER.index(element.tag) + 1]
        previous = next(self._root.iterchildren(*earlier_tags, reversed=True), None)
        insert_element(self._root, element, previous)

    def _declare_type(self, type_name: str, constraint: str) -> None:
        if self._root.find(f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{type_name}']") is None:
            self._insert_declaration(
                create_element(
                    "LINGUISTIC_TYPE",
                    CONSTRAINTS=constraint,
                    GRAPHIC_REFERENCES="false",
                    LINGUISTIC_TYPE_ID=type_name,
                    TIME_ALIGNABLE="false",
                )
            )
        if self._root.find(f"CONSTRAINT[@STEREOTYPE='{constraint}']") is None:
            description = _CONSTRAINT_DESCRIPTIONS[constraint]
            self._insert_declaration(
                create_element("CONSTRAINT", DESCRIPTION=description, STEREOTYPE=constraint)
            )

    def _ensure_new_tier(self, parent: Tier, base_name: str, constraint: str) -> Tier:
        """Return the tier named for `base_name` that this editor adds below `parent`."""
        if tier := self._new_tiers.get((parent, base_name)):
            return tier
        speaker = next((tier.speaker for tier in parent.iter_ancestors() if tier.speaker), "")
        suffix = f"@{speaker}" if speaker else ""
        names = (f"{base_name}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
        name = next(name for name in names if name not in self._tier_names)
        type_name = RECORD_TYPE if base_name == WRITER_NAME else f"{WRITER_NAME}-{base_name}"
        self._declare_type(type_name, constraint)
        element = create_element(
            "TIER",
            ANNOTATOR=WRITER_NAME,
            LINGUISTIC_TYPE_REF=type_name,
            PARENT_REF=parent.name,
            **({"PARTICIPANT": parent.participant} if parent.participant else {}),
            TIER_ID=name,
        )
        self._insert_declaration(element)
        tier = Tier(
            element, name, type_name, parent.participant, constraint=constraint, parent=parent
        )
        self._tier_names.add(name)
        self._new_tiers[parent, base_name] = tier
        return tier

    def _get_last_elements(self, tier: Tier) -> dict[str, Element]:
        if tier not in self._last_elements:
            self._last_elements[tier] = {
                item.parent.id: item.element for item in tier.annotations if item.parent
            }
        return self._last_elements[tier]

    def _append_annotation(self, tier: Tier, parent_id: str, value: str) -> Element:
        """Add an annotation with `value` to `tier`, as the last under `parent_id`."""
        last_elements = self._get_last_elements(tier)
        self._last_id += 1
        attributes = {"ANNOTATION_ID": f"a{self._last_id}", "ANNOTATION_REF": parent_id}
        if (previous := last_elements.get(parent_id)) is not None:
            attributes["PREVIOUS_ANNOTATION"] = previous.get("ANNOTATION_ID")
        wrapper = create_element("ANNOTATION", None, tier.element)
        element = create_element("REF_ANNOTATION", None, wrapper, **attributes)
        create_element("ANNOTATION_VALUE", value or None, element)
        last_elements[parent_id] = element
        return element

    def _set_annotation(self, tier: Tier, parent_id: str, value: str) -> Element:
        """Set the value of the annotation under `parent_id` on the association `tier`."""
        element = self._get_last_elements(tier).get(parent_id)
        if element is None:
            return self._append_annotation(tier, parent_id, value)
        for value_element in element.iterchildren("ANNOTATION_VALUE"):
            if get_element_text(value_element) != value:
                del value_element[:]
                value_element.text = replace_forbidden_characters(value) or None
                for name in ("CVE_REF", "EXT_REF"):  # These identify the old value.
                    element.attrib.pop(name, None)
        return element

    def _resolve_parent_id(self, tier: Tier, unit_id: str) -> str:
        """Return the id that an annotation on the association `tier` for `unit_id` refers to.

        An empty annotation is added on any association between them that has none.
        """
        parent = tier.parent
        if parent is None or parent is tier.unit_tier:
            return unit_id
        parent_id = self._resolve_parent_id(parent, unit_id)
        element = self._get_last_elements(parent).get(parent_id)
        if element is None:
            element = self._append_annotation(parent, parent_id, "")
        return element.get("ANNOTATION_ID")

    def _write_tag(self, tier: Tier, word_id: str, token: TaggedToken) -> None:
        """Set the annotation of the word `word_id` on the tag tier `tier`, and record it."""
        element = self._set_annotation(tier, self._resolve_parent_id(tier, word_id), token.tag)
        if entry_id := self._entry_ids.get((tier.vocabulary, token.tag)):
            element.set("CVE_REF", entry_id)
        record_tier = tier.record_tier or self._ensure_new_tier(tier, WRITER_NAME, ASSOCIATION)
        tag_id = element.get("ANNOTATION_ID")
        if token.tag:
            self._set_annotation(record_tier, tag_id, format_record(token.status, token.tag))
        elif (record := self._get_last_elements(record_tier).pop(tag_id, None)) is not None:
            remove_element(record.getparent())

    def _select_word_tiers(self, speaker: SpeakerTiers) -> WordTiers:
        """Return the symbolic tier of `speaker` to which words can be added, or else a new one."""
        for entry in speaker.word_tiers:
            is_symbolic = entry.words.constraint == SYMBOLIC_SUBDIVISION
            is_direct = entry.words.parent in (speaker.text, speaker.utterances)
            if is_symbolic and is_direct and entry.words.role != "morpheme":
                return entry
        parent = speaker.text or speaker.utterances
        return WordTiers(self._ensure_new_tier(parent, "words", SYMBOLIC_SUBDIVISION), [], [])

    def annotate_utterance(self, utterance: Utterance, tokens: Sequence[TaggedToken]) -> None:
        """Write the tags of `tokens`, after their words if `utterance` has none."""
        if not tokens:
            return
        entry = utterance.word_tiers or self._select_word_tiers(utterance.speaker)
        if utterance.tokens:
            word_ids = [item.annotation.id if item.annotation else "" for item in utterance.tokens]
            old_statuses = [item.status for item in utterance.tokens]
        else:
            is_under_text = entry.words.parent is utterance.speaker.text
            parent_id = utterance.annotation.id if is_under_text else utterance.unit_id
            word_ids = [
                self._append_annotation(entry.words, parent_id, token.word).get("ANNOTATION_ID")
                for token in tokens
            ]
            old_statuses = [""] * len(tokens)
        unit = entry.words.unit_tier
        tag_tier = next((tier for tier in entry.tags if tier.unit_tier is unit), None)
        for word_id, old_status, token in zip(word_ids, old_statuses, tokens, strict=True):
            if word_id and token.status != "source" and (token.tag or old_status):
                tag_tier = tag_tier or self._ensure_new_tier(unit, "pos", ASSOCIATION)
                self._write_tag(tag_tier, word_id, token)

    def finalize_document(self) -> None:
        """Indent the edited tiers, and declare the last id."""
        for tier in self._last_elements:
            etree.indent(tier.element, _INDENT, level=1)
        header = self._root.find("HEADER")
        if not self._last_elements or header is None:
            return
        if self._id_property is None:
            self._id_property = create_element("PROPERTY", NAME=_LAST_ID_PROPERTY)
            insert_element(header, self._id_property, header[-1] if len(header) else None)
        self._id_property.text = str(self._last_id)
