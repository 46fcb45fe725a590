"""Interlinear texts from FieldWorks Language Explorer (.flextext)."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, repeat
from typing import override

lazy from lxml import etree

from bmmm._util.errors import InputError, warn_user
from bmmm.io.formats.base import FileHead
from bmmm.io.formats.documents import DocumentSentence, TaggedToken
from bmmm.io.formats.xml import XmlFormat, iter_subtrees, serialize_xml
from bmmm.text.writing_systems import WritingSystems
lazy from bmmm.io.formats.flex_phrases import SUBTREE_TAGS, FlexPhrase, ItemKey, parse_phrases
lazy from bmmm.io.formats.flex_writer import FlexLanguages, annotate_phrases
lazy from bmmm.io.formats.interlinear import join_words

_TRANSLATION_TYPES = ("gls", "lit")  # The free and the literal translation.


def _expand_layer(phrase: FlexPhrase, texts: dict[int, str] | None) -> list[str] | None:
    """Return each token's value in `texts`, which is keyed by index, or None if it is empty."""
    if texts:
        return list(map(texts.get, range(len(phrase.forms)), repeat(""), strict=False))
    return None


def _expand_tags(phrase: FlexPhrase, language: str) -> list[str] | None:
    """Return each token's category, by its name in `language` or else in another, or None."""
    tags: dict[int, str] = {}
    for (item_type, item_language), texts in phrase.word_items.items():
        if item_type == "pos":
            tags = tags | texts if item_language == language else texts | tags
    return _expand_layer(phrase, tags)


def _expand_indices(phrase: FlexPhrase, indices: list[int]) -> list[bool] | None:
    """Return whether each token of `phrase` is in `indices`, or None if none is."""
    if index_set := set(indices):
        return [index in index_set for index in range(len(phrase.forms))]
    return None


class FlexFormat(XmlFormat):
    """FLEx XML. Each phrase is a sentence, and the file's word segmentation is kept.

    The `tier` option names a writing system, or a translation: `gls` (free) or `lit` (literal),
    optionally with its language, as in `gls:fr`. `tag_tier` and `gloss_tier` name the language of
    the categories and of the glosses. Each defaults to the one with the most words.
    """

    name = "flextext"
    root_tag = "document"
    supported_options = ("tier", "tag_tier", "gloss_tier")
    suffixes = (".flextext",)

    @classmethod
    @override
    def matches_head(cls, head: FileHead) -> bool:
        return super().matches_head(head) and "<interlinear-text" in head.text.replace("\0", "")

    @override
    def extract_document_sentences(self, data: bytes) -> Iterator[DocumentSentence]:
        subtrees = iter_subtrees(data, self.file_name, self.encoding, SUBTREE_TAGS)
        phrases = parse_phrases(subtrees, keep_elements=False)
        if not phrases:
            self.parse_document(data)  # This reports a document in another format.
        if translation_key := self._find_selected_translation(phrases):
            for phrase in phrases:
                yield DocumentSentence(phrase.id, phrase.items.get(translation_key, ""))
            return
        languages = self._select_languages(phrases)
        self.writing_systems = WritingSystems(languages.text, languages.glosses)
        self._report_missing_forms(phrases, languages.text)
        for phrase in phrases:
            yield self._build_sentence(phrase, languages)

    @override
    def annotate_document(self, data: bytes, sentences: Sequence[Sequence[TaggedToken]]) -> bytes:
        root = self.parse_document(data, keep_comments=True)
        subtrees = (element for _, element in etree.iterwalk(root, tag=SUBTREE_TAGS))
        phrases = parse_phrases(subtrees, keep_elements=True)
        if self._find_selected_translation(phrases):
            raise InputError(
                f"{self.file_name}: FLEx cannot hold tags for the translation "
                f"{self.read_options.tier!r}: write another format"
            )
        annotate_phrases(root, phrases, sentences, self._select_languages(phrases))
        return serialize_xml(root, data)

    def _find_selected_translation(self, phrases: list[FlexPhrase]) -> ItemKey | None:
        """Return the type and language of the translation that `tier` names, if it names one."""
        tier = self.read_options.tier
        if not tier:
            return None
        keys = dict.fromkeys(
            key for phrase in phrases for key in (*phrase.word_items, *phrase.items)
        )
        if ("txt", tier) in keys:
            return None
        phrase_keys = dict.fromkeys(key for phrase in phrases for key in phrase.items)
        translation_keys = [key for key in phrase_keys if key[0] in _TRANSLATION_TYPES]
        for key in translation_keys:
            if tier in (key[0], ":".join(key)) or key == ("gls", tier):
                return key
        if tier in _TRANSLATION_TYPES:
            return (tier, "")  # This file is untranslated, though others may not be.
        writing_systems = [language for item_type, language in keys if item_type == "txt"]
        self.check_selection("tier", tier, [*writing_systems, *map(":".join, translation_keys)])
        return None

    def _select_languages(self, phrases: list[FlexPhrase]) -> FlexLanguages:
        """Return the languages that the options name, or else those that have the most items."""
        counts: Counter[ItemKey] = Counter()
        for phrase in phrases:
            for key, texts in phrase.word_items.items():
                counts[key] += len(texts)
            if not phrase.forms:
                counts.update(key for key in phrase.items if key[0] == "txt")

        def select_language(item_type: str, option: str | None, description: str) -> str:
            choices = [key[1] for key, _ in counts.most_common() if key[0] == item_type]
            if option and choices:
                self.check_selection(description, option, choices)
            return option or next(iter(choices), "")

        return FlexLanguages(
            text=select_language("txt", self.read_options.tier, "tier"),
            tags=select_language("pos", self.read_options.tag_tier, "categories in"),
            glosses=select_language("gls", self.read_options.gloss_tier, "glosses in"),
        )

    def _report_missing_forms(self, phrases: list[FlexPhrase], language: str) -> None:
        """Warn if some words lack the writing system `language`, and are read in another."""
        key = ("txt", language)
        missing = []
        for phrase in phrases:
            forms = phrase.word_items.get(key, {})
            if len(forms) + phrase.references.count(None) < len(phrase.forms):
                missing += [
                    (phrase, phrase.forms[index])
                    for index, reference in enumerate(phrase.references)
                    if reference is not None and index not in forms
                ]
            elif not phrase.forms and key not in phrase.items:
                missing += [(phrase, word) for word in phrase.get_item_text("txt").split()]
        if missing:
            phrase, form = missing[0]
            warn_user(
                f"{self.file_name}, line {phrase.line_number}: {form!r} has no form in the writing "
                f"system {language!r}, so another is read; words affected: {len(missing):,}"
            )

    def _build_sentence(self, phrase: FlexPhrase, languages: FlexLanguages) -> DocumentSentence:
        translations = {key[1]: text for key, text in phrase.items.items() if key[0] == "gls"}
        if not phrase.forms:
            text = phrase.get_unparsed_text(languages.text)
            return DocumentSentence(phrase.id, text, translations=translations)
        forms = phrase.word_items.get(("txt", languages.text), {})
        words = list(map(forms.get, count(), phrase.forms, strict=False))
        references = [guid or "" for guid in phrase.references] if any(phrase.references) else None
        return DocumentSentence(
            phrase.id,
            join_words(words, phrase.get_item_text("txt", languages.text)),
            words,
            tags=_expand_tags(phrase, languages.tags),
            is_guess=_expand_indices(phrase, phrase.guess_indices),
            is_exported=_expand_indices(phrase, phrase.exported_indices),
            glosses=_expand_layer(phrase, phrase.word_items.get(("gls", languages.glosses))),
            references=references,
            translations=translations,
        )
