"""Transformations of word order and of the inventory of function words.

Each takes `sentences` and the random generator `rng`, and returns new sentences. A value that is
repeated in a tuple of choices is proportionally more probable.
"""

from collections import defaultdict
from collections.abc import Callable
from itertools import chain, pairwise
from random import Random

from bmmm.universal.training.augmentation.tagged_text import (
    MODIFIER_TAGS,
    NOMINAL_TAGS,
    Clause,
    Phrase,
    Sentence,
    TaggedText,
    Token,
    count_tag_bigrams,
    create_morph_sampler,
    find_frequent_tokens,
    has_tag,
    has_verb,
    split_clauses,
    split_phrases,
)

DISTANCES_FROM_HEAD = frozendict(DET=3, NUM=2, ADJ=1, AUX=1)
ADPOSITION_OBJECT_TAGS = (*NOMINAL_TAGS, *MODIFIER_TAGS, "PRON")
CLAUSE_END = 99  # `list.insert` clamps this index to the end of the clause.
N_DROPPABLE_WORDS = 60

# Where a clause marker with each tag may be inserted. "before" and "after" refer to the verb.
MARKER_POSITIONS = frozendict(
    AUX=("before", "before", "after", "second"),
    CCONJ=("first",),
    PART=("last", "second", "after"),
    PRON=("before", "before", "after", "first"),
)


def _modify_verbal_clauses(
    sentences: TaggedText, modify_clause: Callable[[Clause], None]
) -> TaggedText:
    """Return `sentences` after `modify_clause` has modified each clause with a verb in place."""
    clauses_by_sentence = [split_clauses(sentence) for sentence in sentences]
    for clause in chain(*clauses_by_sentence):
        if has_verb(clause):
            modify_clause(clause)
    return [list(chain(*chain(*clauses))) for clauses in clauses_by_sentence]


def _find_verb_index(clause: Clause) -> int:
    return next(index for index, phrase in enumerate(clause) if has_tag(phrase, "VERB"))


def reorder_modifiers(sentences: TaggedText, rng: Random) -> TaggedText:
    """Put determiners, numerals, adjectives and auxiliaries each on a fixed side of their head."""
    offsets = {tag: rng.choice((-1, 1)) * distance for tag, distance in DISTANCES_FROM_HEAD.items()}

    def sort_phrase(phrase: Phrase) -> Phrase:
        return sorted(phrase, key=lambda token: offsets.get(token[1], 0))

    return [list(chain(*map(sort_phrase, split_phrases(sentence)))) for sentence in sentences]


def _has_prepositions(sentences: TaggedText) -> bool:
    """Return whether adpositions follow punctuation and verbs much more often than precede them."""
    bigram_counts = count_tag_bigrams(sentences)
    n_phrase_final = bigram_counts["ADP", "PUNCT"] + bigram_counts["ADP", "VERB"]
    n_phrase_initial = bigram_counts["PUNCT", "ADP"] + bigram_counts["VERB", "ADP"]
    return n_phrase_final < 2 * n_phrase_initial / 3


def flip_adpositions(sentences: TaggedText, rng: Random) -> TaggedText:
    """Turn all or half of the prepositions into postpositions, or the reverse."""
    direction = 1 if _has_prepositions(sentences) else -1
    flip_rate = rng.choice((0.5, 1, 1))
    is_flipped: dict[str, bool] = defaultdict(lambda: rng.random() < flip_rate)

    def transform_sentence(sentence: Sentence) -> Sentence:
        # In this direction, each adposition precedes its object.
        phrases = split_phrases(sentence[::direction])
        index = 0
        while index + 1 < len(phrases):
            word, tag = phrases[index][0]
            _, next_tag = phrases[index + 1][0]
            if tag == "ADP" and next_tag in ADPOSITION_OBJECT_TAGS and is_flipped[word]:
                phrases.insert(index + 1, phrases.pop(index))
                index += 1
            index += 1
        return list(chain(*phrases))[::direction]

    return [transform_sentence(sentence) for sentence in sentences]


def move_verbs(sentences: TaggedText, rng: Random) -> TaggedText:
    """Move verbs to first, second or last position in the clause.

    In some languages the auxiliaries are detached from the verb, and come no later than second.
    """
    verb_position = rng.choice((0, 1, 1, CLAUSE_END, CLAUSE_END))
    move_rate = rng.uniform(0.7, 1)
    detached_tags = ("AUX",) if rng.random() < 0.4 else ()

    def move_verb(clause: Clause) -> None:
        if rng.random() < move_rate:
            phrase = clause.pop(_find_verb_index(clause))
            verbs = [(word, tag) for word, tag in phrase if tag not in detached_tags]
            auxiliaries = [(word, tag) for word, tag in phrase if tag in detached_tags]
            clause.insert(verb_position, verbs)
            clause.insert(min(verb_position, 1), auxiliaries)

    return _modify_verbal_clauses(sentences, move_verb)


def reverse_sentences(sentences: TaggedText, rng: Random) -> TaggedText:
    """Reverse the word order of each sentence, except for its final punctuation."""

    def reverse_sentence(sentence: Sentence) -> Sentence:
        *tokens, (last_word, last_tag) = sentence
        return [*tokens[::-1], (last_word, last_tag)] if last_tag == "PUNCT" else sentence[::-1]

    return [reverse_sentence(sentence) for sentence in sentences]


def drop_function_words(sentences: TaggedText, rng: Random) -> TaggedText:
    """Delete most of the frequent words of one or two closed classes."""
    tags = rng.sample(("DET", "DET", "AUX", "PRON", "ADP", "ADP", "PART"), 2)
    dropped_tokens = {
        (word, tag)
        for word, tag in find_frequent_tokens(sentences, N_DROPPABLE_WORDS)
        if tag in tags and rng.random() < 0.8
    }
    return [[token for token in sentence if token not in dropped_tokens] for sentence in sentences]


def _create_function_word_sampler(
    sentences: TaggedText, rng: Random, tag: str, max_words: int
) -> Callable[[], Token]:
    """Generate up to `max_words` words with `tag`, and return a Zipfian sampler of them."""
    sample_morph = create_morph_sampler(sentences, rng)
    zipf_exponent = rng.uniform(0.7, 2)
    n_words = rng.randint(1, max_words)
    words = [sample_morph(rng.randint(1, 3)) for _ in range(n_words)]
    weights = [rank**-zipf_exponent for rank in range(1, n_words + 1)]
    return lambda: (rng.choices(words, weights)[0], tag)


def _insert_markers(sentences: TaggedText, rng: Random, tag: str) -> TaggedText:
    """Insert new function words with `tag` at one position in a fraction of the clauses."""
    sample_marker = _create_function_word_sampler(sentences, rng, tag, 2 if tag == "CCONJ" else 9)
    position = rng.choice(MARKER_POSITIONS[tag])
    insertion_rate = rng.uniform(0.25, 0.9)

    def insert_marker(clause: Clause) -> None:
        marker = sample_marker()
        is_redundant_subject = tag == "PRON" and has_tag(clause[0], *NOMINAL_TAGS, "PRON")
        if rng.random() < insertion_rate * (0.2 if is_redundant_subject else 1):
            verb_index = _find_verb_index(clause)
            indices = {
                "first": 0,
                "second": 1,
                "before": verb_index,
                "after": verb_index + 1,
                "last": len(clause),
            }
            clause.insert(indices[position], [marker])

    return _modify_verbal_clauses(sentences, insert_marker)


def add_clause_markers(sentences: TaggedText, rng: Random) -> TaggedText:
    """Add subject pronouns, markers of tense and mood, or clause-initial conjunctions."""
    n_marker_sets = rng.randint(1, 3)
    for tag in rng.sample(("AUX", "AUX", "AUX", "PRON", "PRON", "PART", "CCONJ"), n_marker_sets):
        sentences = _insert_markers(sentences, rng, tag)
    return sentences


def add_articles(sentences: TaggedText, rng: Random) -> TaggedText:
    """Add an article at one end of a fraction of the noun phrases that have no determiner."""
    sample_article = _create_function_word_sampler(sentences, rng, "DET", max_words=4)
    insertion_rate = rng.uniform(0.2, 0.8)
    is_phrase_initial = rng.random() < 0.6
    head_tags = NOMINAL_TAGS[: rng.randint(1, 2)]

    def add_article(phrase: Phrase) -> Phrase:
        is_eligible = has_tag(phrase, *head_tags) and not has_tag(phrase, "DET")
        if not is_eligible or rng.random() > insertion_rate:
            return phrase
        return [sample_article(), *phrase] if is_phrase_initial else [*phrase, sample_article()]

    return [list(chain(*map(add_article, split_phrases(sentence)))) for sentence in sentences]


def add_noun_linkers(sentences: TaggedText, rng: Random) -> TaggedText:
    """Insert an adposition, like English "of", between a fraction of the adjacent nouns."""
    sample_linker = _create_function_word_sampler(sentences, rng, "ADP", max_words=6)
    insertion_rate = rng.uniform(0.4, 0.9)

    def transform_sentence(sentence: Sentence) -> Sentence:
        tokens = sentence[:1]
        for (_, previous_tag), (word, tag) in pairwise(sentence):
            if previous_tag == "NOUN" and tag in NOMINAL_TAGS and rng.random() < insertion_rate:
                tokens.append(sample_linker())
            tokens.append((word, tag))
        return tokens

    return [transform_sentence(sentence) for sentence in sentences]
