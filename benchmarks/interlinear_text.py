"""Render sentences in each interlinear format, with mock glosses, translations and some tags."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

TAGGED_SENTENCE_INTERVAL = 5
TAGS = ("n", "v", "adj", "pro")


class AnalyzedWord(NamedTuple):
    """A word's `form`, `gloss` and `tag`. The tag is "" in an untagged sentence."""

    form: str
    gloss: str
    tag: str


class AnalyzedSentence(NamedTuple):
    """A sentence's 1-based `number`, `words` and `translation`. It has no punctuation."""

    number: int
    words: list[AnalyzedWord]
    translation: str

    @property
    def text(self) -> str:
        """The words, separated by spaces."""
        return " ".join(word.form for word in self.words)


def analyze_sentences(
    sentences: Iterable[str], gloss_prefixes: Mapping[str, str] = frozendict()
) -> list[AnalyzedSentence]:
    """Gloss and translate `sentences` by reversing them. `gloss_prefixes` is keyed by word."""
    analyzed = []
    for number, sentence in enumerate(sentences, 1):
        is_tagged = number % TAGGED_SENTENCE_INTERVAL == 1
        words = [
            AnalyzedWord(
                form,
                gloss_prefixes.get(form, "") + form[::-1],
                TAGS[len(form) // 2 % len(TAGS)] if is_tagged else "",
            )
            for form in sentence.replace(",", "").removesuffix(".").split()
        ]
        analyzed.append(AnalyzedSentence(number, words, sentence[::-1]))
    return analyzed


def _render_flextext(sentences: list[AnalyzedSentence]) -> str:
    def render_item(item_type: str, language: str, value: str) -> str:
        return f'<item type="{item_type}" lang="{language}">{value}</item>' if value else ""

    phrases = []
    for sentence in sentences:
        words = "".join(
            f"<word>{render_item('txt', 'qaa', form)}{render_item('gls', 'en', gloss)}"
            f"{render_item('pos', 'en', tag)}</word>\n"
            for form, gloss, tag in sentence.words
        )
        translation = render_item("gls", "en", sentence.translation)
        phrases.append(f"<phrase><words>{words}</words>{translation}</phrase>\n")
    return (
        '<document version="2"><interlinear-text><paragraphs><paragraph><phrases>'
        f"{''.join(phrases)}</phrases></paragraph></paragraphs></interlinear-text></document>"
    )


def _render_elan(sentences: list[AnalyzedSentence]) -> str:
    slots = ['<TIME_SLOT TIME_SLOT_ID="t0" TIME_VALUE="0"/>']
    parents = {"tx": "", "ft": "tx", "words": "tx", "ge": "words", "pos": "words"}
    annotations: dict[str, list[str]] = {tier: [] for tier in parents}

    def add_annotation(tier: str, key: str, value: str, attributes: str) -> None:
        element = "REF_ANNOTATION" if parents[tier] else "ALIGNABLE_ANNOTATION"
        annotations[tier].append(
            f'<ANNOTATION><{element} ANNOTATION_ID="{tier}{key}" {attributes}>'
            f"<ANNOTATION_VALUE>{value}</ANNOTATION_VALUE></{element}></ANNOTATION>\n"
        )

    for sentence in sentences:
        number = sentence.number
        slots.append(f'<TIME_SLOT TIME_SLOT_ID="t{number}" TIME_VALUE="{number}"/>')
        times = f'TIME_SLOT_REF1="t{number - 1}" TIME_SLOT_REF2="t{number}"'
        add_annotation("tx", str(number), sentence.text, times)
        parent = f'ANNOTATION_REF="tx{number}"'
        add_annotation("ft", str(number), sentence.translation, parent)
        for index, (form, gloss, tag) in enumerate(sentence.words):
            key = f"{number}_{index}"
            previous = f' PREVIOUS_ANNOTATION="words{number}_{index - 1}"' if index else ""
            add_annotation("words", key, form, parent + previous)
            add_annotation("ge", key, gloss, f'ANNOTATION_REF="words{key}"')
            if tag:
                add_annotation("pos", key, tag, f'ANNOTATION_REF="words{key}"')
    tiers = ""
    types = ""
    for tier, parent in parents.items():
        constraint = "Symbolic_Subdivision" if tier == "words" else "Symbolic_Association"
        types += f'<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="{tier}"'
        types += f' CONSTRAINTS="{constraint}"/>' if parent else "/>"
        tiers += f'<TIER TIER_ID="{tier}" LINGUISTIC_TYPE_REF="{tier}"'
        tiers += f' PARENT_REF="{parent}">' if parent else ">"
        tiers += f"{''.join(annotations[tier])}</TIER>"
    body = f"<HEADER/><TIME_ORDER>{''.join(slots)}</TIME_ORDER>{tiers}{types}"
    return f"<ANNOTATION_DOCUMENT>{body}</ANNOTATION_DOCUMENT>"


def _render_toolbox(sentences: list[AnalyzedSentence]) -> str:
    lines = ["\\_sh v3.0  400  Text"]
    for sentence in sentences:
        lines += "", f"\\ref {sentence.number}"
        widths = [max(len(value.encode()) for value in word) + 1 for word in sentence.words]
        for marker, field in (("tx", 0), ("mb", 0), ("ge", 1), ("ps", 2)):
            cells = (
                word[field].encode().ljust(width).decode()
                for word, width in zip(sentence.words, widths, strict=True)
            )
            lines.append(f"\\{marker} {''.join(cells)}".rstrip())
        lines.append(f"\\ft {sentence.translation}")
    return "\n".join([*lines, ""])


def _render_cldf(sentences: list[AnalyzedSentence]) -> str:
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(["Primary_Text", "Analyzed_Word", "Gloss", "Part_of_Speech", "Translated_Text"])
    for sentence in sentences:
        columns = map("\t".join, zip(*sentence.words, strict=True))
        writer.writerow([sentence.text, *columns, sentence.translation])
    return file.getvalue()


def _render_conllu(sentences: list[AnalyzedSentence]) -> str:
    lines = []
    for sentence in sentences:
        lines += f"# text = {sentence.text}", f"# text_en = {sentence.translation}"
        for position, (form, gloss, tag) in enumerate(sentence.words, 1):
            lines.append(f"{position}\t{form}\t_\t_\t{tag or '_'}\t_\t_\t_\t_\tGloss={gloss}")
        lines.append("")
    return "\n".join([*lines, ""])


# The suffix and the renderer of each format.
INTERLINEAR_RENDERERS: dict[str, tuple[str, Callable[[list[AnalyzedSentence]], str]]] = {
    "FLEx": (".flextext", _render_flextext),
    "ELAN": (".eaf", _render_elan),
    "Toolbox": (".txt", _render_toolbox),
    "CLDF": (".csv", _render_cldf),
    "CoNLL-U": (".conllu", _render_conllu),
}
