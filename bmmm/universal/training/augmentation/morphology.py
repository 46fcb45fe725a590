"""Transformations of word formation and spelling.

Each takes `sentences` and the random generator `rng`, and returns new sentences.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import chain
from random import Random

from bmmm.universal.training.augmentation.tagged_text import (
    MODIFIER_TAGS,
    NOMINAL_TAGS,
    OPEN_CLASS_TAGS,
    Sentence,
    TaggedText,
    Token,
    copy_capitalization,
    count_tag_bigrams,
    create_morph_sampler,
    find_frequent_tokens,
)

# For each tag of a function word, the tags of the words that it can attach to.
HOST_TAGS = frozendict(
    ADP=(*NOMINAL_TAGS, *MODIFIER_TAGS, "PRON"),
    DET=(*NOMINAL_TAGS, "ADJ"),
    PRON=("VERB", "AUX", "ADP"),
    AUX=("VERB",),
    PART=("VERB", "AUX"),
    SCONJ=("VERB",),
    CCONJ=(*OPEN_CLASS_TAGS, "PRON"),
)
MIN_CLITIC_COUNT = 3
MAX_CLITIC_LENGTH = 5
AGREEING_TAGS = ("NOUN", "VERB", "AUX", "PRON", *MODIFIER_TAGS)
N_REPLACED_WORDS = 80


def _attach_affixes(sentence: Sentence, affixes: dict[Token, str], as_suffixes: bool) -> Sentence:
    """Merge each token that is in `affixes` into the adjacent host on one side."""
    direction = 1 if as_suffixes else -1  # In this direction, each affix follows its host.
    tokens: list[Token] = []
    for token in sentence[::direction]:
        if tokens and token in affixes:
            host, host_tag = tokens[-1]
            if host_tag in HOST_TAGS[token[1]]:
                word = host + affixes[token] if as_suffixes else affixes[token] + host
                tokens[-1] = word, host_tag
                continue
        tokens.append(token)
    return tokens[::direction]


def attach_function_words(sentences: TaggedText, rng: Random) -> TaggedText:
    """Turn short function words into affixes of an adjacent word."""
    tag_selection_rate = rng.uniform(0.3, 1)
    attachment_rates = {}
    for tag in HOST_TAGS:
        rate = rng.uniform(0.6, 1)
        if rng.random() < tag_selection_rate:
            attachment_rates[tag] = rate

    affixes = {}
    for (word, tag), count in Counter(chain(*sentences)).items():
        is_clitic = count >= MIN_CLITIC_COUNT and len(word) <= MAX_CLITIC_LENGTH
        if is_clitic and rng.random() < attachment_rates.get(tag, 0):
            affixes[word, tag] = word.lower()[: rng.choice((2, 3))]

    # Attach first on the side that the text's word order favours.
    bigram_counts = count_tag_bigrams(sentences)
    prefix_margin = sum(
        bigram_counts[tag, host_tag] - bigram_counts[host_tag, tag]
        for tag in attachment_rates
        for host_tag in HOST_TAGS[tag]
    )
    prefers_suffixes = prefix_margin <= 0
    for as_suffixes in (prefers_suffixes, not prefers_suffixes):
        sentences = [_attach_affixes(sentence, affixes, as_suffixes) for sentence in sentences]
    return sentences


def _sample_agreement_affixes(
    sample_morph: Callable[[int], str], n_noun_classes: int, rng: Random
) -> dict[str, list[str]]:
    """Return an affix for each noun class, for a random subset of `AGREEING_TAGS`."""
    default_affixes = [sample_morph(rng.choice((1, 2, 2))) for _ in range(n_noun_classes)]
    affixes_by_tag = {}
    for tag in AGREEING_TAGS:
        if rng.random() < 0.75:
            affixes_by_tag[tag] = [
                affix if rng.random() < 0.6 else sample_morph(rng.randint(1, 3))
                for affix in default_affixes
            ]
    return affixes_by_tag


def add_agreement(sentences: TaggedText, rng: Random) -> TaggedText:
    """Assign nouns to noun classes, and affix each word with the class of the latest noun."""
    sample_morph = create_morph_sampler(sentences, rng)
    n_noun_classes = rng.randint(2, 12)
    is_prefixing = rng.random() < 0.6
    affixes_by_tag = _sample_agreement_affixes(sample_morph, n_noun_classes, rng)
    tense_affixes = ["", *(sample_morph(2) for _ in range(rng.randint(0, 4)))]
    class_weights = [1 / rank for rank in range(1, n_noun_classes + 1)]
    noun_classes: dict[str, int] = defaultdict(
        lambda: rng.choices(range(n_noun_classes), class_weights)[0]
    )
    transformed = []
    current_class = 0
    for sentence in sentences:
        tokens = []
        for word, tag in sentence:
            if tag == "NOUN":
                current_class = noun_classes[word.lower()]
            if tag in affixes_by_tag and word[0].isalpha():
                class_affix = affixes_by_tag[tag][current_class]
                tense_affix = rng.choice(tense_affixes)
                morphs = [class_affix, tense_affix if tag == "VERB" else "", word.lower()]
                word = copy_capitalization("".join(morphs if is_prefixing else morphs[::-1]), word)
            tokens.append((word, tag))
        transformed.append(tokens)
    return transformed


def _replace_word_types(sentences: TaggedText, get_form: Callable[[str, str], str]) -> TaggedText:
    """Apply `get_form(lowercase_word, tag)` once to each word type, and keep its capitalization."""
    replacements = {}
    for word, tag in dict.fromkeys(chain(*sentences)):
        form = get_form(word.lower(), tag) if word[0].isalpha() else word
        new_word = word if form == word.lower() else copy_capitalization(form, word)
        replacements[word, tag] = new_word, tag
    return [[replacements[token] for token in sentence] for sentence in sentences]


def remove_inflection(sentences: TaggedText, rng: Random) -> TaggedText:
    """Simulate an isolating language, in which only a word's length indicates its tag.

    Words with the same tag and the same first characters are replaced by one random morph.
    """
    sample_morph = create_morph_sampler(sentences, rng)
    stem_length = rng.randint(3, 5)
    typical_lengths = {"NOUN": rng.randint(3, 7), "VERB": rng.randint(2, 6), "PROPN": 6}
    forms_by_stem: dict[Token, str] = {}

    def sample_form(word: str, tag: str) -> str:
        stem = word[: stem_length + 2] if tag in NOMINAL_TAGS else word[:stem_length]
        length = typical_lengths.get(tag, 5) if tag in OPEN_CLASS_TAGS else min(len(word), 3)
        form = sample_morph(max(length + rng.randint(-1, 2), 1))
        return forms_by_stem.setdefault((stem, tag), form)

    return _replace_word_types(sentences, sample_form)


def replace_frequent_words(sentences: TaggedText, rng: Random) -> TaggedText:
    """Change the length of frequent words, split them into variants, or merge them."""
    sample_morph = create_morph_sampler(sentences, rng)
    variants: dict[Token, list[str]] = {}
    for word, tag in find_frequent_tokens(sentences, N_REPLACED_WORDS):
        if not word.isalpha():
            continue
        new_word = sample_morph(max(len(word) + rng.randint(-2, 2), 1))
        merge_candidates = [token for token in variants if token[1] == tag]
        variants[word, tag] = [new_word if rng.random() < 0.7 else word]
        draw = rng.random()
        if draw < 0.2:
            variants[word, tag] = [sample_morph(1) + new_word[1:] for _ in range(rng.randint(2, 6))]
        elif draw < 0.45 and merge_candidates and tag not in OPEN_CLASS_TAGS:
            variants[word, tag] = variants[rng.choice(merge_candidates)]

    def sample_variant(token: Token) -> Token:
        return (rng.choice(variants[token]), token[1]) if token in variants else token

    return [[sample_variant(token) for token in sentence] for sentence in sentences]
