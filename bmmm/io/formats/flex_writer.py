"""Write tags into a FLEx text, or write a corpus as a new one.

FLEx's importer drops a category whose word has no gloss, and treats a gloss with no status as
approved by the user. So a tagged word with no gloss gets a placeholder with the tag's status.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

lazy from lxml import etree

from bmmm.io.formats.documents import TaggedToken
from bmmm.io.formats.flex_phrases import (
    ANSWER_RECORD,
    GUESS_RECORD,
    STATUS_ATTRIBUTE,
    FlexPhrase,
    ItemKey,
)
from bmmm.io.formats.interlinear import PLACEHOLDER, PLACEHOLDERS
from bmmm.io.formats.xml import (
    DEFAULT_ANALYSIS_LANGUAGE,
    DEFAULT_WRITING_SYSTEMS,
    UNKNOWN_LANGUAGE,
    Element,
    create_element,
    get_element_text,
    indent_last_child,
    insert_element,
    remove_element,
    replace_forbidden_characters,
    serialize_xml,
)
from bmmm.text.corpus import Corpus
from bmmm.text.verses import format_reference

_GUESS_STATUS = "guessByStatisticalAnalysis"
_LANGUAGE_TAG = re.compile(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{1,8})*")


type _ItemsByType = dict[str, list[Element]]


class FlexLanguages(NamedTuple):
    """The writing systems of a document's `text`, `tags` and `glosses`, with "" for unknown."""

    text: str
    tags: str
    glosses: str


def _create_item(
    item_type: str, language: str, text: str, parent: Element | None = None
) -> Element:
    return create_element("item", text, parent, type=item_type, lang=language)


def _append_item(word: Element, item_type: str, language: str, text: str) -> Element:
    item = _create_item(item_type, language, text, word)
    indent_last_child(word, item)
    return item


def _group_items(parent: Element) -> _ItemsByType:
    """Return the items of `parent` by type, with an empty list for any other type."""
    items = defaultdict(list)
    for child in parent[:]:
        if child.tag == "item":
            items[child.get("type")].append(child)
    return items


def _set_item(
    word: Element, items: _ItemsByType, key: ItemKey, text: str, is_guess: bool
) -> Element:
    """Set the text and status of the item with `key` among the `items` of `word`, or add it."""
    item_type, language = key
    for item in items[item_type]:
        if item.get("lang", language) == language:
            del item[:]
            item.text = replace_forbidden_characters(text)
            break
    else:
        item = _append_item(word, item_type, language, text)
    if is_guess:
        item.set(STATUS_ATTRIBUTE, _GUESS_STATUS)
    else:
        item.attrib.pop(STATUS_ATTRIBUTE, None)
    return item


def _write_tag(
    word: Element, items: _ItemsByType, tag: str, is_guess: bool, languages: FlexLanguages
) -> None:
    """Make `tag` the category of the element `word`, which has these `items`."""
    stale_items = [item for item in items["pos"] if get_element_text(item) != tag]
    is_changed = len(stale_items) == len(items["pos"])
    if PLACEHOLDERS.issuperset(map(get_element_text, items["gls"])):
        _set_item(word, items, ("gls", languages.glosses), PLACEHOLDER, is_guess)
    tag_item = _set_item(word, items, ("pos", languages.tags), tag, is_guess)
    for item in stale_items:  # These name the old category in other languages.
        if item is tag_item:
            continue
        if is_changed and get_element_text(item):
            remove_element(item)
        elif not is_guess:
            item.attrib.pop(STATUS_ATTRIBUTE, None)


def _annotate_word(word: Element, token: TaggedToken, languages: FlexLanguages) -> None:
    """Write the tag of `token` in the element `word`, with a record of what was written."""
    items = _group_items(word)
    records = items[GUESS_RECORD] + items[ANSWER_RECORD]
    if token.status == "source":
        if items["pos"] and items[GUESS_RECORD]:
            # The user has edited or approved a guess, so FLEx's importer must not skip it.
            _write_tag(word, items, get_element_text(items["pos"][0]), False, languages)
            for record in records:
                remove_element(record)
        return
    for record in records:
        remove_element(record)
    if token.tag:
        is_guess = token.status == "guess"
        _write_tag(word, items, token.tag, is_guess, languages)
        record_type = GUESS_RECORD if is_guess else ANSWER_RECORD
        _append_item(word, record_type, languages.tags, token.tag)
    elif records:
        for item in items["pos"]:
            remove_element(item)


def _append_word(words: Element, token: TaggedToken, language: str) -> Element | None:
    """Append an element for `token` to `words`, and return it unless it is punctuation."""
    word = create_element("word", None, words)
    is_word = any(map(str.isalnum, token.word))
    _create_item("txt" if is_word else "punct", language, token.word, word)
    return word if is_word else None


def _split_phrase(
    element: Element, tokens: Sequence[TaggedToken], language: str
) -> list[Element | None]:
    """Give the unparsed phrase `element` a word for each of `tokens`, and return those words."""
    words = element.find("words")
    if words is None:
        words = create_element("words", None, element)
    for item in words.findall("word/item[@type='txt']"):  # SayMore's one word is the phrase's text.
        if text := get_element_text(item):
            language = item.get("lang", language)
            if not _group_items(element)["txt"]:
                insert_element(element, _create_item("txt", language, text), None)
            words.remove(item.getparent())
    return [_append_word(words, token, language) for token in tokens]


def _declare_languages(text: Element, vernacular: str) -> None:
    """Add each language that the items of `text` use to its `languages` element."""
    languages = text.find("languages")
    if languages is None:
        languages = create_element("languages")
        paragraphs = text.find("paragraphs")
        insert_element(text, languages, text[-1] if paragraphs is None else paragraphs)
    declared = {language.get("lang") for language in languages}
    for language in dict.fromkeys(item.get("lang") for item in text.iter("item")):
        if language and language not in declared:
            attributes = {"vernacular": "true"} if language == vernacular else {}
            element = create_element("language", lang=language, **attributes)
            insert_element(languages, element, languages[-1] if len(languages) else None)


def _resolve_languages(root: Element, languages: FlexLanguages) -> FlexLanguages:
    """Replace each unknown language in `languages` with a declared one, or else a default."""
    declared = [
        language.get("lang", "")
        for language in root.iterfind("interlinear-text/languages/language")
        if language.get("vernacular") not in ("true", "1")
        and language.get("lang", "") not in ("", languages.text)
    ]
    if DEFAULT_ANALYSIS_LANGUAGE in declared or not declared:
        declared = [DEFAULT_ANALYSIS_LANGUAGE]
    analysis_language = languages.tags or languages.glosses or declared[0]
    return FlexLanguages(
        languages.text or UNKNOWN_LANGUAGE,
        analysis_language,
        languages.glosses or analysis_language,
    )


def annotate_phrases(
    root: Element,
    phrases: Sequence[FlexPhrase],
    sentences: Sequence[Sequence[TaggedToken]],
    languages: FlexLanguages,
) -> None:
    """Add tags to a FLEx document in place.

    Args:
        root: The document's root element.
        phrases: Its phrases.
        sentences: The tokens of each of `phrases`.
        languages: The writing systems in which it was read.
    """
    languages = _resolve_languages(root, languages)
    for phrase, tokens in zip(phrases, sentences, strict=True):
        assert phrase.element is not None
        phrase.element.tag = "phrase"  # The schema does not allow the <word> of some exports.
        words = phrase.word_elements
        if tokens and not words:
            words = _split_phrase(phrase.element, tokens, languages.text)
        for word, token in zip(words, tokens, strict=True):
            if word is not None:
                _annotate_word(word, token, languages)
    root.set("version", root.get("version", "2"))  # Without one, FLEx would split lone words.
    for text in root.iterfind("interlinear-text"):
        if len(text):
            _declare_languages(text, languages.text)


def _build_language_tags(names: Sequence[str]) -> list[str]:
    """Return a distinct language tag for each of `names`, with a private one for an invalid one."""
    tags = []
    for number, name in enumerate(names, 1):
        if _LANGUAGE_TAG.fullmatch(name):
            tags.append(name)
        elif not name and DEFAULT_ANALYSIS_LANGUAGE not in names:
            tags.append(DEFAULT_ANALYSIS_LANGUAGE)
        else:
            tags.append(f"{UNKNOWN_LANGUAGE}-x-tr{number}")
    return tags


def encode_flextext(corpus: Corpus, sentences: Sequence[Sequence[TaggedToken]]) -> bytes:
    """Return a new FLEx document with a paragraph for each sentence.

    Args:
        corpus: The text, which gives the sentence ids, spacing, layers and writing systems.
        sentences: The tokens of each of its sentences.
    """
    vernacular, analysis_language = corpus.writing_systems.fill_missing(DEFAULT_WRITING_SYSTEMS)
    languages = FlexLanguages(vernacular, analysis_language, analysis_language)
    language_tags = _build_language_tags(list(corpus.translations))
    root = create_element("document", version="2")
    text = create_element("interlinear-text", None, root)
    _create_item("title", analysis_language, "Tagged text", text)
    paragraphs = create_element("paragraphs", None, text)
    for index, (sentence_id, tokens) in enumerate(zip(corpus.sentence_ids, sentences, strict=True)):
        phrases = create_element("phrases", None, create_element("paragraph", None, paragraphs))
        phrase = create_element("phrase", None, phrases)
        _create_item("txt", languages.text, corpus.text(index), phrase)
        _create_item("segnum", analysis_language, format_reference(sentence_id), phrase)
        words = create_element("words", None, phrase)
        glosses = corpus.glosses[index] if corpus.glosses else [""] * len(tokens)
        for token, gloss in zip(tokens, glosses, strict=True):
            if (word := _append_word(words, token, languages.text)) is None:
                continue
            if gloss:
                _create_item("gls", languages.glosses, gloss, word)
            if token.status != "source":
                _annotate_word(word, token, languages)
            elif token.tag:
                _write_tag(word, _group_items(word), token.tag, False, languages)
        for language, translation in zip(language_tags, corpus.translations.values(), strict=True):
            if translated_text := translation.text(index):
                _create_item("gls", language, translated_text, phrase)
    _declare_languages(text, languages.text)
    etree.indent(root)
    return serialize_xml(root)
