"""Transformations of the vocabulary: its size, its ambiguity and its parts of speech.

Each takes `sentences` and the random generator `rng`, and returns new sentences.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import chain
from random import Random

from bmmm.universal.training.augmentation.tagged_text import (
    OPEN_CLASS_TAGS,
    TaggedText,
    Token,
    create_morph_sampler,
    find_frequent_tokens,
)

N_HOMONYM_CANDIDATES = 150


def _list_words_by_tag(sentences: TaggedText) -> dict[str, list[str]]:
    """Return the distinct words of each tag, by decreasing frequency."""
    words_by_tag = defaultdict(list)
    for (word, tag), _ in Counter(chain(*sentences)).most_common():
        words_by_tag[tag].append(word)
    return words_by_tag


def _replace_tokens(sentences: TaggedText, phrases: Mapping[Token, list[Token]]) -> TaggedText:
    return [
        [new_token for token in sentence for new_token in phrases.get(token, [token])]
        for sentence in sentences
    ]


def merge_content_words(sentences: TaggedText, rng: Random) -> TaggedText:
    """Simulate a narrative with a small vocabulary, in which some content words are frequent."""
    words_by_tag = _list_words_by_tag(sentences)
    replacements = {}
    for tag in OPEN_CLASS_TAGS:
        words = words_by_tag[tag]
        if not words or rng.random() < 0.3:
            continue
        merge_rate = rng.uniform(0.2, 0.9)
        targets = rng.sample(words, min(len(words), rng.randint(15, 300)))
        zipf_exponent = rng.uniform(0.6, 1.1)
        weights = [(rank + 1.5) ** -zipf_exponent for rank in range(len(targets))]
        for word, target in zip(words, rng.choices(targets, weights, k=len(words)), strict=True):
            if rng.random() < merge_rate:
                replacements[word, tag] = [(target, tag)]
    return _replace_tokens(sentences, replacements)


def add_homonyms(sentences: TaggedText, rng: Random) -> TaggedText:
    """Give some frequent words the spelling of a more frequent word, whatever its tag."""
    tokens = [
        (word, tag)
        for word, tag in find_frequent_tokens(sentences, N_HOMONYM_CANDIDATES)
        if word.isalpha() and tag != "PROPN"
    ]
    merge_rate = rng.uniform(0.05, 0.3)
    replacements = {
        (word, tag): [(rng.choice(tokens[: max(rank, 10)])[0], tag)]
        for rank, (word, tag) in enumerate(tokens)
        if rng.random() < merge_rate
    }
    return _replace_tokens(sentences, replacements)


def paraphrase_modifiers(sentences: TaggedText, rng: Random) -> TaggedText:
    """Simulate a language with few adjectives and adverbs, which uses nouns or verbs instead."""
    words_by_tag = _list_words_by_tag(sentences)
    sample_morph = create_morph_sampler(sentences, rng)
    replacements = {}
    for tag, new_tag in (("ADJ", rng.choice(("NOUN", "NOUN", "VERB"))), ("ADV", "NOUN")):
        replacement_rate = rng.uniform(0.4, 1)
        linker_tag = "ADP" if new_tag == "NOUN" else rng.choice(("PRON", "SCONJ"))
        linkers = [(sample_morph(2), linker_tag)] if rng.random() < 0.7 else []
        direction = rng.choice((1, 1, -1))
        n_kept_words = rng.randint(3, 30)
        for word in words_by_tag[tag][n_kept_words:]:
            if words_by_tag[new_tag] and rng.random() < replacement_rate:
                head = rng.choice(words_by_tag[new_tag]), new_tag
                replacements[word, tag] = [*linkers, head][::direction]
    return _replace_tokens(sentences, replacements)


def detach_affixes(sentences: TaggedText, rng: Random) -> TaggedText:
    """Write frequent endings of nouns and verbs as function words, before or after the stem."""
    words_by_tag = _list_words_by_tag(sentences)
    sample_morph = create_morph_sampler(sentences, rng)
    length = rng.choice((1, 2, 2))
    replacements = {}
    for tag, marker_tags in (
        ("NOUN", ("ADP", "ADP", "DET")),
        ("VERB", ("AUX", "AUX", "PRON", "PART")),
    ):
        if rng.random() < 0.3:
            continue
        marker_tag = rng.choice(marker_tags)
        direction = rng.choice((1, -1))
        words = [word for word in words_by_tag[tag] if len(word) > length + 2]
        endings = Counter(word[-length:] for word in words).most_common(rng.randint(2, 10))
        markers = {ending: ending + sample_morph(rng.randint(0, 1)) for ending, _ in endings}
        for word in words:
            if marker := markers.get(word[-length:]):
                replacements[word, tag] = [(word[:-length], tag), (marker, marker_tag)][::direction]
    return _replace_tokens(sentences, replacements)
