"""Simulated glosses, for the languages and abbreviations that the glossed treebanks lack."""

from itertools import accumulate, chain
from random import Random

import numpy as np

from bmmm.text.corpus import Corpus
from bmmm.text.upos import UPOS
from bmmm.universal.evidence.abbreviations import ABBREVIATION_GROUPS, GROUP_NAMES
from bmmm.universal.training.heads.lexicons import TagCounts

# The stems of each tag's glosses, as `kind:weight`. A kind is a UPOS tag, which stands for a word
# of the lexicon, or groups of abbreviations, or "?" for an abbreviation that is not listed.
STEM_KINDS = frozendict(
    ADJ="ADJ:80 NOUN:6 VERB:8 DET:3 NUM:2 ADV:3",
    ADP="ADP:55 oblique_case:14 genitive:9 adposition:6 core_case:4 possessive:2 NOUN:3 ADV:2 ?:4",
    ADV="ADV:70 ADJ:6 NOUN:6 ADP:3 demonstrative:3 particle:2 negation:2 adverb:2 question:1 ?:3",
    AUX="AUX:30 copula:16 tense:14 aspect:16 mood:7 person.number.aspect:5 negation:2 VERB:4 ?:5",
    CCONJ="CCONJ:80 coordinator:12 ADV:4 ADP:3 ?:1",
    DET="DET:52 article:17 demonstrative:14 number:3 person.number.possessive:4 PRON:3 ADJ:4 ?:2",
    INTJ="INTJ:55 interjection:30 particle:4 ADV:4 ?:7",
    NOUN="NOUN:92 VERB:4 ADJ:2 PROPN:1 classifier:1",
    NUM="NUM:94 numeral:3 ADJ:3",
    PART="particle:28 negation:20 question:6 ADV:10 PART:6 aspect:3 mood:4 genitive:3 "
    "nonfinite:3 nominalizer:2 subordinator:2 ?:13",
    PRON="PRON:42 person.number:38 pronoun:4 demonstrative:6 relative:3 DET:3 question:1 "
    "person.number.possessive:3 ?:1",
    PROPN="PROPN:88 name:8 NOUN:4",
    SCONJ="SCONJ:52 subordinator:20 relative:8 ADP:6 ADV:6 nonfinite:2 mood:2 ?:4",
    VERB="VERB:90 ADJ:4 NOUN:2 AUX:3 copula:1",
)
_NOMINAL_AFFIXES = "number number core_case oblique_case genitive article noun_class gender"
_VERBAL_AFFIXES = "person.number person.number.argument tense tense aspect aspect mood negation"
AFFIX_KINDS = frozendict(
    ADJ=f"{_NOMINAL_AFFIXES} adjective adjective",
    ADV="adverb particle oblique_case",
    AUX=f"{_VERBAL_AFFIXES} noun_class.argument",
    DET=_NOMINAL_AFFIXES,
    NOUN=f"{_NOMINAL_AFFIXES} person.number.possessive nominalizer particle ?",
    NUM="noun_class classifier gender numeral",
    PRON=f"{_NOMINAL_AFFIXES} argument particle",
    PROPN="core_case oblique_case genitive",
    VERB=f"{_VERBAL_AFFIXES} noun_class.argument voice nonfinite relative ?",
)
OPEN_TAGS = ("ADJ", "NOUN", "PROPN", "VERB")
OPEN_TAG_COUNT_POWER = 0.7
UNLISTED_WORD_PROBABILITY = 0.1
AFFIX_PROBABILITIES = (0, 0, 0.3, 0.5, 0.7)
UNLISTED_ABBREVIATION = "XQZ"


class GlossSimulator:
    """Draws glosses in one language, which has these `tag_counts`, from gold tags."""

    def __init__(self, tag_counts: TagCounts) -> None:
        self._words = [word for word in tag_counts if word.isalpha()]
        counts = np.array([tag_counts[word] for word in self._words])
        self._cumulative_weights = {
            tag: list(
                accumulate(column ** (OPEN_TAG_COUNT_POWER if tag in OPEN_TAGS else 1) + 1e-9)
            )
            for tag, column in zip(UPOS, counts.T, strict=True)
        }
        self._abbreviations = {
            GROUP_NAMES[group_index]: abbreviation.upper()
            for abbreviation, group_index in ABBREVIATION_GROUPS.items()
        }

    def _sample_morpheme(self, kind: str, rng: Random) -> str:
        if kind not in UPOS:
            groups = kind.split(".")
            return ".".join(self._abbreviations.get(name, UNLISTED_ABBREVIATION) for name in groups)
        (word,) = rng.choices(self._words, cum_weights=self._cumulative_weights[kind])
        if kind in OPEN_TAGS and rng.random() < UNLISTED_WORD_PROBABILITY:
            word = f"zq{word}"
        return word.capitalize() if kind == "PROPN" else word

    def _sample_gloss(self, tag: str, affix_probability: float, rng: Random) -> str:
        if tag not in STEM_KINDS:
            return ""
        kinds, weights = zip(*(item.split(":") for item in STEM_KINDS[tag].split()), strict=True)
        morphemes = rng.choices(kinds, list(map(int, weights)))
        is_derived = tag in OPEN_TAGS or morphemes == [tag]
        while tag in AFFIX_KINDS and rng.random() < affix_probability * (1 if is_derived else 0.4):
            morphemes.append(rng.choice(AFFIX_KINDS[tag].split()))
        return "-".join(self._sample_morpheme(kind, rng) for kind in morphemes)

    def sample_glosses(self, corpus: Corpus, rng: Random) -> list[list[str]]:
        """Return the glosses of the tagged `corpus`. Each (word, tag) pair has one gloss."""
        affix_probability = rng.choice(AFFIX_PROBABILITIES)
        pairs = list(zip(map(str.lower, chain(*corpus)), chain(*corpus.tags or ()), strict=True))
        glosses = {
            pair: self._sample_gloss(pair[1], affix_probability, rng)
            for pair in dict.fromkeys(pairs)
        }
        return corpus.split_by_sentence(np.array([glosses[pair] for pair in pairs], object))
