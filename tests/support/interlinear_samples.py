"""Small FLEx and ELAN documents, and a tagger whose answers a test chooses."""

from itertools import count
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

import numpy as np

TEXT = [["mi", "toka", "nalu"], ["sefa", "mi", "loke"], ["nalu", "toka", "ena"]]
UTTERANCES = [" ".join(words) for words in TEXT]
TRANSLATIONS = ["I see the water", "the dog likes me", "water sees him"]
ASSOCIATION = "Symbolic_Association"
SUBDIVISION = "Symbolic_Subdivision"


class ScriptedTagger:
    """Guesses `default_tag`, except for the words in `answers` or `token_labels`."""

    needs_tokens = True

    def __init__(self, default_tag="x", answers=frozendict(), token_labels=frozendict()):
        self.tags = {**answers, **token_labels}
        self.kinds = dict.fromkeys(answers, 1) | dict.fromkeys(token_labels, 2)
        self.names = [default_tag, *self.tags.values()]

    def label_tokens(self, corpus):
        tags = [self.tags.get(word, self.names[0]) for word in corpus.words]
        return np.array([self.names.index(tag) for tag in tags])[corpus.ids]

    def find_answered_tokens(self, corpus):
        return np.array([self.kinds.get(word, 0) for word in corpus.words], np.int8)[corpus.ids]


def render_item(item_type, text, language="en", status=None):
    attribute = f' analysisStatus="{status}"' if status else ""
    return f'<item type="{item_type}" lang="{language}"{attribute}>{escape(text)}</item>'


def render_word(form, *children, guid=None):
    attribute = f' guid="{guid}"' if guid else ""
    item = render_item("txt", form, "xyz") if form else ""
    return f"<word{attribute}>{item}{''.join(children)}</word>"


def render_morphemes(*morphs, status=None):
    """Render `morphs` of (type, form, gloss, category)."""
    elements = "".join(
        f'<morph type="{morph_type}">{render_item("txt", form, "xyz")}'
        f"{render_item('gls', gloss)}{render_item('msa', category)}</morph>"
        for morph_type, form, gloss, category in morphs
    )
    attribute = f' analysisStatus="{status}"' if status else ""
    return f"<morphemes{attribute}>{elements}</morphemes>"


def render_phrase(words, *items):
    """Render a phrase. Each of `words` is a rendered word, or a bare form."""
    elements = [word if word.startswith("<word") else render_word(word) for word in words]
    return f"<phrase><words>{'\n'.join(elements)}</words>{''.join(items)}</phrase>\n"


def render_flex_document(*phrases, version=' version="2"'):
    return (
        f'<?xml version="1.0" encoding="utf-8"?>\n<document{version}><interlinear-text>'
        f"<paragraphs><paragraph><phrases>{''.join(phrases)}</phrases></paragraph></paragraphs>"
        '<languages><language lang="xyz" vernacular="true"/></languages>'
        "</interlinear-text></document>"
    )


class SampleTier(NamedTuple):
    """An ELAN tier.

    Without a `parent`, value i starts at second `start` + 2i. With one, there is a value for each
    parent annotation: a string, or None for no annotation, or for a subdivision, a list.
    """

    name: str
    values: list
    parent: str = ""
    type_name: str = ""
    participant: str = ""
    start: int = 0
    language: str = ""


def render_elan_document(*tiers):
    numbers = count(1)
    ids = {}
    types = {}
    body = ""
    n_slots = 0
    for tier in tiers:
        is_subdivision = any(isinstance(value, list) for value in tier.values)
        type_name = tier.type_name or f"type {len(types)}"
        types[type_name] = (SUBDIVISION if is_subdivision else ASSOCIATION) if tier.parent else ""
        attributes = {
            "TIER_ID": tier.name,
            "LINGUISTIC_TYPE_REF": type_name,
            "PARENT_REF": tier.parent,
            "PARTICIPANT": tier.participant,
            "LANG_REF": tier.language,
        }
        body += f"<TIER{_render_attributes(attributes)}>\n"
        ids[tier.name] = []
        for index, values in enumerate(tier.values):
            previous_id = ""
            for value in [values] if isinstance(values, str) else values or []:
                attributes = {"ANNOTATION_ID": f"a{next(numbers)}"}
                if tier.parent:
                    attributes["ANNOTATION_REF"] = ids[tier.parent][index]
                    attributes["PREVIOUS_ANNOTATION"] = previous_id
                else:
                    start = tier.start + 2 * index
                    attributes["TIME_SLOT_REF1"] = f"ts{start}"
                    attributes["TIME_SLOT_REF2"] = f"ts{start + 1}"
                    n_slots = max(n_slots, start + 2)
                tag = "REF_ANNOTATION" if tier.parent else "ALIGNABLE_ANNOTATION"
                body += (
                    f"<ANNOTATION><{tag}{_render_attributes(attributes)}><ANNOTATION_VALUE>"
                    f"{escape(value)}</ANNOTATION_VALUE></{tag}></ANNOTATION>\n"
                )
                previous_id = attributes["ANNOTATION_ID"]
                ids[tier.name].append(previous_id)
        body += "</TIER>\n"
    for type_name, constraint in types.items():
        attributes = {
            "LINGUISTIC_TYPE_ID": type_name,
            "CONSTRAINTS": constraint,
            "TIME_ALIGNABLE": "false" if constraint else "true",
        }
        body += f"<LINGUISTIC_TYPE{_render_attributes(attributes)}/>\n"
    body += "".join(
        f'<CONSTRAINT STEREOTYPE="{name}"/>' for name in dict.fromkeys(types.values()) if name
    )
    slots = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="ts{n}" TIME_VALUE="{n}000"/>' for n in range(n_slots)
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<ANNOTATION_DOCUMENT AUTHOR="" VERSION="3.0" '
        'DATE="2020-01-01T00:00:00Z" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" '
        f'xsi:noNamespaceSchemaLocation=""><HEADER/><TIME_ORDER>{slots}</TIME_ORDER>\n{body}'
        "</ANNOTATION_DOCUMENT>"
    )


def _render_attributes(attributes):
    return "".join(f" {name}={quoteattr(value)}" for name, value in attributes.items() if value)
