"""Transformations of genre and of orthographic conventions.

Each takes `sentences` and the random generator `rng`, and returns new sentences.
"""

from itertools import chain
from random import Random

from bmmm.universal.training.augmentation.tagged_text import (
    CLAUSE_BOUNDARY_TAGS,
    NOMINAL_TAGS,
    Sentence,
    TaggedText,
    has_tag,
    split_clauses,
    split_phrases,
)

COMBINING_DIACRITICS = "\u0300\u0301\u0304"  # Grave, acute and macron.


def drop_content_words(sentences: TaggedText, rng: Random) -> TaggedText:
    """Simulate a genre with fewer modifiers, names or numerals."""
    tags = rng.sample(("ADJ", "ADJ", "ADV", "PROPN", "NUM"), 2)
    drop_rates = {tag: rng.random() for tag in tags}
    return [
        [(word, tag) for word, tag in sentence if rng.random() >= drop_rates.get(tag, 0)]
        for sentence in sentences
    ]


def replace_noun_phrases(sentences: TaggedText, rng: Random) -> TaggedText:
    """Replace a fraction of the noun phrases with pronouns."""
    pronouns = [(word, tag) for word, tag in chain(*sentences) if tag == "PRON"] or [("i", "PRON")]
    replacement_rate = rng.uniform(0.1, 0.5)

    def transform_sentence(sentence: Sentence) -> Sentence:
        tokens = []
        for phrase in split_phrases(sentence):
            if has_tag(phrase, *NOMINAL_TAGS) and rng.random() < replacement_rate:
                tokens.append(rng.choice(pronouns))
            else:
                tokens += phrase
        return tokens

    return [transform_sentence(sentence) for sentence in sentences]


def insert_diacritics(sentences: TaggedText, rng: Random) -> TaggedText:
    """Add a diacritic to random tokens, to simulate inconsistent tone or cantillation marks."""
    insertion_rate = rng.uniform(0.05, 0.5)

    def transform_word(word: str) -> str:
        if not word[0].isalpha() or rng.random() > insertion_rate:
            return word
        position = min(rng.randint(1, 4), len(word))
        return word[:position] + rng.choice(COMBINING_DIACRITICS) + word[position:]

    return [[(transform_word(word), tag) for word, tag in sentence] for sentence in sentences]


def split_sentences(sentences: TaggedText, rng: Random) -> TaggedText:
    """Split sentences between clauses, to simulate speech. Each part gets the final punctuation."""
    split_rate = rng.uniform(0.3, 1)
    result = []
    for sentence in sentences:
        terminator = sentence[-1:] if has_tag(sentence[-1:], "PUNCT") else []
        tokens: Sentence = []
        for clause in split_clauses(sentence[: len(sentence) - len(terminator)]):
            is_boundary = has_tag(clause[0], *CLAUSE_BOUNDARY_TAGS) and has_tag(tokens, "VERB")
            if is_boundary and rng.random() < split_rate:
                result.append(tokens + terminator)
                tokens = []
                if has_tag(clause[0], "PUNCT") or rng.random() < 0.5:
                    continue
            tokens += chain(*clause)
        if tokens:
            result.append(tokens + terminator)
    return result


def join_sentences(sentences: TaggedText, rng: Random) -> TaggedText:
    """Join adjacent sentences, to simulate a text that is split into verses or paragraphs."""
    join_rate = rng.uniform(0.2, 0.7)
    joined = [sentences[0]]
    for sentence in sentences[1:]:
        if rng.random() < join_rate:
            joined[-1] = joined[-1] + sentence  # `+=` would modify the input.
        else:
            joined.append(sentence)
    return joined


def drop_punctuation(sentences: TaggedText, rng: Random) -> TaggedText:
    """Remove every PUNCT token."""
    return [[(word, tag) for word, tag in sentence if tag != "PUNCT"] for sentence in sentences]


def remove_capitalization(sentences: TaggedText, rng: Random) -> TaggedText:
    """Lowercase every word."""
    return [[(word.lower(), tag) for word, tag in sentence] for sentence in sentences]
