"""Parse the phrases of a FLEx text into words, and their items by type and language."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from bmmm.io.formats.interlinear import (
    MORPHEME_BOUNDARIES,
    PLACEHOLDERS,
    MorphemeTag,
    derive_word_tag,
    has_boundary,
)
from bmmm.io.formats.xml import Element, get_element_text, strip_namespaces
from bmmm.text.tokenizer import tokenize

SUBTREE_TAGS = ("phrase", "phrases", "interlinear-text")
STATUS_ATTRIBUTE = "analysisStatus"
# The types of the item in which bmmm records the tag that it wrote, so that an edit is detected.
GUESS_RECORD = "bmmm-guess"
ANSWER_RECORD = "bmmm-answer"
_APPROVED_STATUSES = (None, "humanApproved")
_BOUND_MORPH_TYPE = re.compile("fix$|clitic$")
_NULL_MORPHS = ("Ø", "∅", "^0")
_VERSE_MARKER = re.compile(r"\\[cv]\s*\d[\d,-]*[a-f]?\b")
_SCRIPTURE_MARKER = re.compile(rf"{_VERSE_MARKER.pattern}|\\\+?[a-z]+\d?\*?")

type ItemKey = tuple[str, str]  # An item's type and language.
# For an element's attribute values: its type and language, and whether it is a guess.
type _DeclarationCache = dict[tuple[str, ...], tuple[ItemKey, bool]]


@dataclass(slots=True)
class FlexPhrase:
    """A phrase. Its tokens are numbered from 0; a `punct` item may have several.

    Attributes:
        id: The sentence id.
        line_number: The line on which it starts.
        items: The text of the phrase's own items.
        forms: Each token in the baseline writing system. Empty if FLEx has not parsed the phrase.
        references: Each word's guid or "", and None for punctuation.
        element: The phrase's element, if it is kept.
        word_elements: Likewise, each token's `word` element, with None for punctuation.
        word_items: For each type and language of word item, its text by token index.
        guess_indices: The tokens whose tag is an unconfirmed guess.
        exported_indices: The tokens whose tag is as bmmm wrote it.
    """

    id: str
    line_number: int
    items: dict[ItemKey, str] = field(default_factory=dict)
    forms: list[str] = field(default_factory=list)
    references: list[str | None] = field(default_factory=list)
    element: Element | None = None
    word_elements: list[Element | None] = field(default_factory=list)
    word_items: dict[ItemKey, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    guess_indices: list[int] = field(default_factory=list)
    exported_indices: list[int] = field(default_factory=list)

    def get_item_text(self, item_type: str, language: str | None = None) -> str:
        """Return the phrase's item of `item_type` in `language`, or else in any, or else ""."""
        if text := self.items.get((item_type, language or "")):
            return text
        for (other_type, _), text in self.items.items():
            if other_type == item_type:
                return text
        return ""

    def get_unparsed_text(self, language: str | None) -> str:
        """Return the phrase's text in `language`, without chapter and verse markers."""
        return _VERSE_MARKER.sub(" ", self.get_item_text("txt", language)).strip()


def _is_guessed(element: Element) -> bool:
    """Return whether the status of an `item` or `morphemes` element says that it is a guess."""
    return element.get(STATUS_ATTRIBUTE) not in _APPROVED_STATUSES


def _read_items(parent: Element) -> dict[ItemKey, str]:
    """Return the non-empty items of `parent`. Those with one type and language are joined."""
    items: dict[ItemKey, str] = {}
    for item in parent.iterchildren("item"):
        if text := get_element_text(item):
            key = (item.get("type", ""), item.get("lang", ""))
            items[key] = f"{items[key]} {text}" if key in items else text
    return items


def _derive_word_items(morphemes: Element) -> dict[ItemKey, str]:
    """Return the word's form, gloss and tag in each language, as its `morphemes` imply them."""
    forms: dict[str, str] = defaultdict(str)
    glosses = defaultdict(list)
    tags = defaultdict(list)
    for morph in morphemes.iterchildren("morph"):
        items = _read_items(morph)
        if morph_type := morph.get("type"):
            is_affix = bool(_BOUND_MORPH_TYPE.search(morph_type))
        else:
            is_affix = any(has_boundary(text) for key, text in items.items() if key[0] == "txt")
        for (item_type, language), text in items.items():
            if item_type == "txt":
                form = text.strip(f"{MORPHEME_BOUNDARIES}*")
                forms[language] += "" if form in _NULL_MORPHS else form
            elif item_type == "gls" and text not in PLACEHOLDERS:
                prefix = items.get(("glsPrepend", language), "")
                glosses[language].append(prefix + text + items.get(("glsAppend", language), ""))
            elif item_type == "msa":
                tags[language].append(MorphemeTag(text, is_affix))
    word_items = {("txt", language): form for language, form in forms.items()}
    word_items |= {("gls", language): "-".join(parts) for language, parts in glosses.items()}
    word_items |= {("pos", language): derive_word_tag(parts) for language, parts in tags.items()}
    return {key: text for key, text in word_items.items() if text}


def _add_punctuation(phrase: FlexPhrase, text: str) -> None:
    """Append the tokens of a `punct` item's `text` to `phrase`, without Scripture markers."""
    tokens = [text] if len(text) == 1 else tokenize(_SCRIPTURE_MARKER.sub(" ", text))
    phrase.forms += tokens
    phrase.word_elements += [None] * len(tokens)


def _add_word(
    phrase: FlexPhrase, word: Element, children: list[Element], declarations: _DeclarationCache
) -> None:
    """Append the tokens of the element `word`, which has these `children`, to `phrase`."""
    index = len(phrase.forms)
    word_items = phrase.word_items
    items: dict[str, str] = {}  # The first text of each type.
    is_guess = False
    has_guessed_morphemes = False
    morphemes = None
    for child in children:
        # A document has few distinct attribute lists, and lxml is slow to look up each attribute.
        attributes = tuple(child.values())
        if (declaration := declarations.get(attributes)) is None:
            key = (child.get("type", ""), child.get("lang", ""))
            declaration = declarations[attributes] = (key, _is_guessed(child))
        key, has_guess_status = declaration
        item_type = key[0]
        if not item_type:
            if child.tag == "morphemes":
                morphemes = child
                has_guessed_morphemes = has_guess_status
            continue
        text = get_element_text(child) if len(child) else (child.text or "").strip()  # Inlined.
        if text in PLACEHOLDERS and (not text or item_type in ("gls", "pos")):
            continue
        if item_type not in items:
            items[item_type] = text
        if item_type != "punct":
            word_items[key].setdefault(index, text)
        if has_guess_status and item_type == "pos":
            is_guess = True

    if morphemes is not None and not ("txt" in items and "pos" in items and "gls" in items):
        has_own_tag = "pos" in items
        has_own_form = "txt" in items
        for key, text in _derive_word_items(morphemes).items():
            if not ((key[0] == "txt" and has_own_form) or (key[0] == "pos" and has_own_tag)):
                items.setdefault(key[0], text)
                word_items[key].setdefault(index, text)
    if "txt" not in items:
        for texts in word_items.values() if len(items) > ("punct" in items) else ():
            texts.pop(index, None)
        _add_punctuation(phrase, items.get("punct", ""))
        return

    phrase.forms.append(items["txt"])
    phrase.word_elements.append(word)
    recorded_tag = items.get(GUESS_RECORD) or items.get(ANSWER_RECORD)
    if recorded_tag is None:
        # FLEx marks a guessed analysis on the morphemes, even where the word has a category.
        if is_guess or has_guessed_morphemes:
            phrase.guess_indices.append(index)
    elif recorded_tag == items.get("pos"):  # Otherwise it is the user's, whatever its status.
        if is_guess:
            phrase.guess_indices.append(index)
        if is_guess == (GUESS_RECORD in items):
            phrase.exported_indices.append(index)


def _add_words(phrase: FlexPhrase, words: list[Element], declarations: _DeclarationCache) -> None:
    """Append the tokens of `words` to `phrase`. This is the fast path around `_add_word`."""
    forms = phrase.forms
    word_elements = phrase.word_elements
    word_items = phrase.word_items
    form_attributes = None
    form_texts: dict[int, str] = {}
    for word in words:
        children = word[:]
        if len(children) == 1:  # The word has not been analysed.
            item = children[0]
            attributes = item.values()
            is_known = attributes == form_attributes
            if (is_known or item.get("type") == "txt") and (form := get_element_text(item)):
                if not is_known:
                    form_attributes = attributes
                    form_texts = word_items["txt", item.get("lang", "")]
                form_texts[len(forms)] = form
                forms.append(form)
                word_elements.append(word)
                continue
        _add_word(phrase, word, children, declarations)


def _parse_phrase(
    element: Element, has_version: bool, declarations: _DeclarationCache
) -> FlexPhrase:
    phrase = FlexPhrase("", element.sourceline, _read_items(element))
    words = [word for group in element.iterchildren("words") for word in group.iterchildren("word")]
    if not has_version and len(words) == 1 and len(words[0].findall("*")) == 1:
        # SayMore writes a whole phrase as one word, which FLEx splits if there is no version.
        items = _read_items(words[0])
        if any(item_type == "txt" for item_type, _ in items):
            phrase.items |= items
            return phrase
    _add_words(phrase, words, declarations)
    return phrase


def _iter_phrase_elements(subtree: Element, previous: Element | None) -> Iterator[Element]:
    """Yield the phrases that have ended with `subtree`, except those up to the phrase `previous`.

    Any child of <phrases> is a phrase, because some exports have <word> for <phrase>.
    """
    parent = subtree if subtree.tag == "phrases" else subtree.getparent()
    if parent is None or parent.tag.rpartition("}")[2] != "phrases":
        return
    if previous is not None and previous.getparent() is parent:
        elements = previous.itersiblings("*")
    else:
        elements = parent.iterchildren("*")
    for element in elements:
        strip_namespaces(element)  # It may precede `subtree`.
        yield element
        if element is subtree:
            return


def parse_phrases(subtrees: Iterable[Element], *, keep_elements: bool) -> list[FlexPhrase]:
    """Return the phrases of a FLEx document, in order.

    Args:
        subtrees: The document's elements that have one of `SUBTREE_TAGS`, in the order they end.
        keep_elements: Whether the phrases keep their elements, for editing.
    """
    texts: list[list[FlexPhrase]] = []
    phrases: list[FlexPhrase] = []
    has_version = None
    previous = None
    declarations: _DeclarationCache = {}
    for subtree in subtrees:
        if subtree.tag == "interlinear-text":
            texts.append(phrases)
            phrases = []
            continue
        if has_version is None:
            has_version = "version" in subtree.getroottree().getroot().attrib
        for element in _iter_phrase_elements(subtree, previous):
            previous = element
            phrases.append(phrase := _parse_phrase(element, has_version, declarations))
            phrase.id = phrase.get_item_text("segnum") or str(len(phrases))
            phrase.references = [
                None if word is None else word.get("guid", "") for word in phrase.word_elements
            ]
            if keep_elements:
                phrase.element = element
            else:
                phrase.word_elements.clear()
                element.clear()  # Otherwise lxml would relink it when its parent is cleared.
    for text_number, text in enumerate(texts, 1):
        for phrase in text if len(texts) > 1 else ():
            phrase.id = f"{text_number}-{phrase.id}"
    return [phrase for text in texts for phrase in text]
