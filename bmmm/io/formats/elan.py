"""ELAN annotation files (.eaf)."""

from collections.abc import Iterable, Sequence
from typing import override

from bmmm.io.formats.documents import DocumentSentence, TaggedToken
from bmmm.io.formats.xml import Element, XmlFormat, serialize_xml
from bmmm.text.writing_systems import WritingSystems
lazy from bmmm.io.formats.elan_selection import SpeakerTiers, select_tiers
lazy from bmmm.io.formats.elan_tiers import Tier, read_tiers, unlink_tiers
lazy from bmmm.io.formats.elan_utterances import Utterance, collect_utterances
lazy from bmmm.io.formats.elan_writer import ElanEditor


def _describe_selection(speakers: Sequence[SpeakerTiers]) -> str:
    """Return the names of the tiers that are read, by layer."""
    word_tiers = [speaker.word_tiers[0] for speaker in speakers if speaker.word_tiers]
    layers = {
        "tier": [speaker.text or speaker.word_tiers[0].words for speaker in speakers],
        "words": [item.word_tiers[0].words for item in speakers if item.text and item.word_tiers],
        "tags": [tier for entry in word_tiers for tier in entry.tags],
        "glosses": [tier for entry in word_tiers for tier in entry.glosses],
        "translations": [tier for speaker in speakers for tier in speaker.translations.values()],
    }
    return "; ".join(
        f"{layer} {', '.join(dict.fromkeys(tier.name for tier in tiers))}"
        for layer, tiers in layers.items()
        if tiers
    )


class ElanFormat(XmlFormat):
    """ELAN. Each utterance is a sentence, in order of time.

    The tier options are comma-separated lists of names, glob patterns such as `tx@*`, or
    linguistic types.
    """

    name = "elan"
    root_tag = "ANNOTATION_DOCUMENT"
    suffixes = (".eaf",)
    supported_options = ("tier", "tag_tier", "gloss_tier")
    _selection = ""

    def __str__(self) -> str:
        return f"{self.name} ({self._selection})" if self._selection else self.name

    def _read_utterances(self, tiers: Sequence[Tier]) -> list[Utterance]:
        speakers = select_tiers(tiers, self.read_options, self.file_name)
        self._selection = _describe_selection(speakers)
        for speaker in speakers:
            text_tier = speaker.text or speaker.word_tiers[0].words
            declared = WritingSystems(text_tier.content_language)
            self.writing_systems = self.writing_systems.fill_missing(declared)
        return collect_utterances(speakers, self.read_options.letters or "")

    @override
    def extract_tree_sentences(self, root: Element) -> Iterable[DocumentSentence]:
        tiers = read_tiers(root, self.file_name)
        sentences = list(map(Utterance.to_sentence, self._read_utterances(tiers)))
        unlink_tiers(tiers)
        return sentences

    @override
    def annotate_document(self, data: bytes, sentences: Sequence[Sequence[TaggedToken]]) -> bytes:
        root = self.parse_document(data, keep_comments=True)
        tiers = read_tiers(root, self.file_name)
        editor = ElanEditor(root, tiers)
        for utterance, tokens in zip(self._read_utterances(tiers), sentences, strict=True):
            editor.annotate_utterance(utterance, tokens)
        editor.finalize_document()
        unlink_tiers(tiers)
        return serialize_xml(root, data)
