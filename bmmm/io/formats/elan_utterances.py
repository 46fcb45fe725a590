"""Collect the utterances of ELAN tiers, with their words, tags, glosses and translations."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bmmm.io.formats.documents import DocumentSentence
from bmmm.io.formats.elan_selection import SpeakerTiers, WordTiers
from bmmm.io.formats.elan_tiers import WRITER_NAME, Annotation, Tier
from bmmm.io.formats.interlinear import (
    MORPHEME_BOUNDARIES,
    PLACEHOLDERS,
    MorphemeTag,
    derive_word_tag,
    has_boundary,
    join_words,
)
from bmmm.text.tokenizer import tokenize

_IGNORED_VALUES = ("%ignore%", "%junk%")  # SayMore's marks for a segment that is not speech.
_LEADING_PUNCTUATION = '¿¡“«"'
_TRAILING_PUNCTUATION = '.,;!?…”»"'
_INTERNAL_MARK = re.compile(r"\w([!?\"])\w")  # Some orthographies use these as letters.


class ElanToken(NamedTuple):
    """A token of a word annotation.

    Attributes:
        word: The token.
        annotation: The annotation of its unit, or None for punctuation that is attached to a word.
        tag: Its tag, or "".
        gloss: Its gloss, or "".
        status: "guess" or "answer" if bmmm wrote its tag and nobody has changed it, or else "".
    """

    word: str
    annotation: Annotation | None = None
    tag: str = ""
    gloss: str = ""
    status: str = ""


class Utterance(NamedTuple):
    """An utterance.

    Attributes:
        speaker: The tiers that it is on.
        annotation: Its annotation on the transcription, or else on `speaker.utterances`.
        unit_id: The id of its annotation on `speaker.utterances`.
        text: Its transcription, or "".
        word_tiers: The tiers that `tokens` are from, or None if it is not divided into words.
        tokens: The tokens of its word annotations.
        translations: Its translations, by language.
    """

    speaker: SpeakerTiers
    annotation: Annotation
    unit_id: str
    text: str
    word_tiers: WordTiers | None
    tokens: list[ElanToken]
    translations: dict[str, str]

    def to_sentence(self) -> DocumentSentence:
        """Return the utterance as a sentence, whose id is that of its time-aligned annotation."""
        sentence_id = self.annotation.anchor_id
        if not self.tokens:
            return DocumentSentence(sentence_id, self.text, translations=self.translations)
        words, annotations, tags, glosses, statuses = zip(*self.tokens, strict=True)
        return DocumentSentence(
            sentence_id,
            join_words(words, self.text),
            words,
            tags=tags if any(tags) else None,
            is_guess=[status == "guess" for status in statuses] if any(statuses) else None,
            is_exported=list(map(bool, statuses)) if any(statuses) else None,
            glosses=glosses if any(glosses) else None,
            references=[annotation.id if annotation else "" for annotation in annotations],
            translations=self.translations,
        )


def format_record(status: str, tag: str) -> str:
    """Return the value that records that bmmm wrote `tag` with this `status`."""
    return f"{status}: {tag}"


def _read_tags(entry: WordTiers) -> dict[str, tuple[str, str]]:
    """Return the tag and status of each tagged word of `entry`, by the id of its unit."""
    unit = entry.words.unit_tier
    tags = {}
    for tier in reversed(entry.tags):
        records = tier.record_tier.group_annotations(tier) if tier.record_tier else {}
        for word_id, annotations in tier.group_annotations(unit).items():
            status = ""
            if tier.unit_tier is unit:
                tag = annotations[0].value
                for record in records.get(annotations[0].id, ()):
                    status = record.value.partition(":")[0]
                    status = status if record.value == format_record(status, tag) else ""
            else:
                tag = derive_word_tag(list(map(_build_morpheme_tag, annotations)))
            if tag not in PLACEHOLDERS:
                tags[word_id] = (tag, status)
    return tags


def _build_morpheme_tag(annotation: Annotation) -> MorphemeTag:
    morpheme = annotation.parent.value if annotation.parent else ""
    return MorphemeTag(annotation.value, has_boundary(morpheme) or has_boundary(annotation.value))


def _read_glosses(entry: WordTiers) -> dict[str, str]:
    """Return the gloss of each glossed word of `entry`, by the id of its unit."""
    glosses = {}
    for tier in reversed(entry.glosses):
        for word_id, annotations in tier.group_annotations(entry.words.unit_tier).items():
            parts = [item.value for item in annotations if item.value not in PLACEHOLDERS]
            if len(parts) > 1:
                parts = [part.strip(MORPHEME_BOUNDARIES) for part in parts]
            if gloss := "-".join(filter(None, parts)):
                glosses[word_id] = gloss
    return glosses


def _read_tokens(entry: WordTiers, utterances: Tier, letters: str) -> dict[str, list[ElanToken]]:
    """Return the tokens of `entry`, by the id of their annotation on the tier `utterances`.

    ELAN divides an utterance at its spaces, so the punctuation at a word's edges is split off,
    unless it is in `letters`.
    """
    tier = entry.words
    tags = _read_tags(entry)
    glosses = _read_glosses(entry)
    letters += "".join(set(_INTERNAL_MARK.findall(" ".join(tier.values))))
    if tier.element.get("ANNOTATOR") == WRITER_NAME:
        letters += _LEADING_PUNCTUATION + _TRAILING_PUNCTUATION
    leading = "".join(set(_LEADING_PUNCTUATION).difference(letters))
    trailing = "".join(set(_TRAILING_PUNCTUATION).difference(letters))
    unit_depth = list(tier.iter_ancestors()).index(tier.unit_tier)

    def iter_tokens(annotation: Annotation) -> Iterator[ElanToken]:
        value = annotation.value
        for _ in range(unit_depth):
            annotation = annotation.parent or annotation
        tag, status = tags.get(annotation.id, ("", ""))
        word = value.lstrip(leading).rstrip(trailing).strip() or value
        prefix, _, suffix = value.partition(word)
        if prefix:
            yield from map(ElanToken, tokenize(prefix))
        yield ElanToken(word, annotation, tag, glosses.get(annotation.id, ""), status)
        if suffix:
            yield from map(ElanToken, tokenize(suffix))

    return {
        utterance_id: [token for item in annotations if item.value for token in iter_tokens(item)]
        for utterance_id, annotations in tier.group_annotations(utterances).items()
    }


def _read_translations(tier: Tier, utterances: Tier) -> dict[str, str]:
    """Return the values of `tier`, by the id of their annotation on the tier `utterances`."""
    if utterances in tier.iter_ancestors():
        return {
            utterance_id: " ".join(item.value for item in items).strip()
            for utterance_id, items in tier.group_annotations(utterances).items()
        }
    values = {(item.start, item.end): item.value for item in tier.annotations}
    return {item.id: values.get((item.start, item.end), "") for item in utterances.annotations}


def _iter_speaker_utterances(speaker: SpeakerTiers, letters: str) -> Iterator[Utterance]:
    units = speaker.utterances
    texts = speaker.text.group_annotations(units) if speaker.text else {}
    token_layers = [(entry, _read_tokens(entry, units, letters)) for entry in speaker.word_tiers]
    translation_layers = {
        language: _read_translations(tier, units) for language, tier in speaker.translations.items()
    }
    for unit in units.annotations:
        text_annotations = texts.get(unit.id, [])
        text = " ".join(annotation.value for annotation in text_annotations)
        if text in _IGNORED_VALUES:
            continue
        word_tiers, tokens = next(
            ((entry, layer[unit.id]) for entry, layer in token_layers if layer.get(unit.id)),
            (None, []),
        )
        translations = {
            language: value
            for language, layer in translation_layers.items()
            if (value := layer.get(unit.id)) and value not in _IGNORED_VALUES
        }
        if text_annotations or tokens:
            annotation = text_annotations[0] if text_annotations else unit
            yield Utterance(speaker, annotation, unit.id, text, word_tiers, tokens, translations)


def collect_utterances(speakers: Sequence[SpeakerTiers], letters: str) -> list[Utterance]:
    """Return the utterances of `speakers` in order of time. `letters` is the read option."""
    utterances = [
        item for speaker in speakers for item in _iter_speaker_utterances(speaker, letters)
    ]
    return sorted(utterances, key=lambda utterance: utterance.annotation.start)
