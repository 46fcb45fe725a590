"""Synthetic inflection: a template of affix slots for each part of speech."""

from dataclasses import dataclass, field
from random import Random

from bmmm.universal.training.augmentation.tagged_text import (
    Sentence,
    TaggedText,
    copy_capitalization,
    create_morph_sampler,
)


@dataclass
class AffixSlot:
    """One position in a word's template.

    Attributes:
        is_prefix: Whether the affix precedes the stem.
        affixes: The alternatives. A repeated one is proportionally more probable.
        trigger_offset: The offset of the word that determines the affix, or None for a free choice.
        affixes_by_trigger: The affix that each trigger word has been assigned.
    """

    is_prefix: bool
    affixes: list[str]
    trigger_offset: int | None
    affixes_by_trigger: dict[str, str] = field(default_factory=dict)

    def attach_affix(self, stem: str, sentence: Sentence, position: int, rng: Random) -> str:
        """Return `stem`, the word at `position` in `sentence`, with one of the affixes."""
        affix = rng.choice(self.affixes)
        if self.trigger_offset is not None:
            trigger, _ = sentence[(position + self.trigger_offset) % len(sentence)]
            affix = self.affixes_by_trigger.setdefault(trigger, affix)
        return affix + stem if self.is_prefix else stem + affix


def _sample_templates(sentences: TaggedText, rng: Random) -> dict[str, list[AffixSlot]]:
    """Return the slots of each inflected tag. The others share those of nouns or verbs."""
    sample_morph = create_morph_sampler(sentences, rng)
    prefix_rate = rng.choice((0, 0.1, 0.5, 0.9, 1))

    def sample_slot() -> AffixSlot:
        affixes = [sample_morph(rng.randint(1, 3)) for _ in range(rng.randint(1, 7))]
        affixes += [affixes[0], *[""] * rng.choice((0, 1, 3, 8))]
        return AffixSlot(rng.random() < prefix_rate, affixes, rng.choice((None, None, -1, 0, 1)))

    verb_slots = [sample_slot() for _ in range(rng.randint(1, 4))]
    noun_slots = [sample_slot() for _ in range(rng.randint(0, 2))]
    return {
        "VERB": verb_slots,
        "NOUN": noun_slots,
        "ADJ": rng.choice((noun_slots, verb_slots[:1], [])),
        "AUX": rng.choice((verb_slots[:2], [])),
        "PRON": rng.choice((noun_slots[-1:], [])),
    }


def add_inflection(sentences: TaggedText, rng: Random) -> TaggedText:
    """Return `sentences` with affixes from templates that are drawn from `rng`."""
    templates = _sample_templates(sentences, rng)

    def inflect_word(sentence: Sentence, position: int) -> str:
        word, tag = sentence[position]
        if not templates.get(tag) or not word[0].isalpha():
            return word
        form = word.lower()
        for slot in templates[tag]:
            form = slot.attach_affix(form, sentence, position, rng)
        return copy_capitalization(form, word)

    return [
        [(inflect_word(sentence, position), tag) for position, (_, tag) in enumerate(sentence)]
        for sentence in sentences
    ]
