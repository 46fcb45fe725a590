"""Lexicons in LIFT, the interchange format of FLEx and WeSay."""

import uuid
from collections.abc import Iterable, Iterator

lazy from lxml import etree

from bmmm._util.errors import InputError
from bmmm.io.dictionary_entries import DraftEntry, WordListEntry, normalize_tag
from bmmm.io.formats.xml import (
    DEFAULT_WRITING_SYSTEMS,
    Element,
    create_element,
    find_root_tag,
    get_element_text,
    parse_xml,
    serialize_xml,
)
from bmmm.io.input_files import PathLike, get_display_name, open_decompressed, resolve_encoding
from bmmm.io.output_files import open_text_output

LIFT_VERSION = "0.13"  # The version that FLEx reads and writes.
_ANSWER_ANNOTATION = "bmmm-answer"  # Records a tag that bmmm exported, so that an edit is detected.
_AUDIO_LANGUAGE_SUFFIX = "-x-audio"  # The text of such a form is a recording's file name.
_GUID_NAMESPACE = uuid.UUID("6f1b6d0e-5c0b-4d5e-9a57-3f0c1d2b8e41")


def is_lift(head: bytes) -> bool:
    """Return whether the file that starts with `head` is a LIFT lexicon."""
    return find_root_tag(head.decode("ascii", "ignore")) == "lift"


def _get_morph_type(element: Element) -> str:
    """Return the morph type of an entry or variant, or "" if it has none."""
    morph_type = element.find("trait[@name='morph-type']")
    return "" if morph_type is None else morph_type.get("value", "")


def _list_forms(entry: Element) -> list[Element]:
    """Return the `form` elements of the lexeme, citation form and variants, except affixes."""
    forms = []
    entry_type = _get_morph_type(entry)
    for parent in entry.iterchildren("lexical-unit", "citation", "variant"):
        if not (_get_morph_type(parent) or entry_type).endswith("fix"):
            forms += parent.iterchildren("form")
    return [form for form in forms if not form.get("lang", "").endswith(_AUDIO_LANGUAGE_SUFFIX)]


def _list_tags(element: Element) -> list[str]:
    """Return the categories of an entry or a sense, and of the senses below it."""
    return [
        tag
        for sense in element.iter("sense", "subsense")
        for category in sense.iterchildren("grammatical-info")
        if (tag := normalize_tag(category.get("value", "")))
    ]


def _list_inherited_tags(entry: Element, elements_by_id: dict[str, Element]) -> list[str]:
    """Return the categories of the entries or senses of which `entry` is a variant."""
    references = entry.xpath("relation[trait/@name='variant-type']/@ref")
    targets = [elements_by_id[reference] for reference in references if reference in elements_by_id]
    return [tag for target in targets for tag in _list_tags(target)]


def iter_lift_entries(path: PathLike, encoding: str) -> Iterator[WordListEntry]:
    """Yield each lexeme, citation form and variant with each category of its entry."""
    with open_decompressed(path) as file:
        data = file.read()
    root = parse_xml(data, get_display_name(path), resolve_encoding(path, encoding))
    entries = [entry for entry in root.iterchildren("entry") if not entry.get("dateDeleted")]
    elements_by_id = {
        element.get("id"): element
        for entry in entries
        for element in entry.iter("entry", "sense", "subsense")
    }
    for entry in entries:
        tags = dict.fromkeys(_list_tags(entry) or _list_inherited_tags(entry, elements_by_id))
        records = entry.iterfind(f"annotation[@name='{_ANSWER_ANNOTATION}']")
        exported_tags = tuple(normalize_tag(record.get("value", "")) for record in records) or None
        line_numbers: dict[str, int] = {}
        for form in _list_forms(entry):
            text = next(map(get_element_text, form.iterchildren("text")), "")
            if word := text.strip("=") if _get_morph_type(entry).endswith("clitic") else text:
                line_numbers.setdefault(word, form.sourceline)
        for word, line_number in line_numbers.items():
            yield from (WordListEntry(line_number, word, tag, exported_tags) for tag in tags)


def _append_text(parent: Element, tag: str, language: str, text: str) -> None:
    create_element("text", text, create_element(tag, None, parent, lang=language))


def _append_entry(root: Element, draft: DraftEntry) -> None:
    languages = draft.writing_systems.fill_missing(DEFAULT_WRITING_SYSTEMS)
    # A word keeps its guid from one export to the next, so that FLEx merges the entries.
    guid = uuid.uuid5(_GUID_NAMESPACE, draft.word.encode(errors="replace"))
    entry = create_element("entry", None, root, id=f"{draft.word}_{guid}", guid=str(guid))
    _append_text(create_element("lexical-unit", None, entry), "form", languages.text, draft.word)
    for tag in draft.tags:
        sense = create_element("sense", None, entry, id=str(uuid.uuid5(guid, tag)))
        create_element("grammatical-info", None, sense, value=tag)
        if draft.glosses:
            _append_text(sense, "gloss", languages.glosses, "; ".join(draft.glosses))
        if draft.example and len(draft.tags) == 1:  # Otherwise the example's sense is unknown.
            source = {"source": draft.reference} if draft.reference else {}
            example = create_element("example", None, sense, **source)
            _append_text(example, "form", languages.text, draft.example)
    for tag in draft.tags:
        create_element("annotation", None, entry, name=_ANSWER_ANNOTATION, value=tag)


def write_lift(path: PathLike, entries: Iterable[DraftEntry]) -> None:
    """Write the words of `entries` that the user has confirmed to `path`, with a sense per tag.

    Raises:
        InputError: No word is confirmed.
    """
    root = create_element("lift", producer="bmmm", version=LIFT_VERSION)
    for draft in entries:
        if draft.is_answer and any(map(str.isalnum, draft.word)):
            _append_entry(root, draft)
    if not len(root):
        raise InputError(
            f"cannot write {get_display_name(path)}: LIFT has only confirmed words, and the model "
            "has none: teach it first, or export .xlsx to see its guesses"
        )
    etree.indent(root)
    with open_text_output(path) as file:
        file.write(serialize_xml(root))
