"""Tagged text as lists of (word, tag) pairs, and a heuristic chunker that uses only the tags."""

from collections import Counter
from collections.abc import Callable
from itertools import chain, pairwise
from random import Random

type Token = tuple[str, str]  # A word and its UPOS tag.
type Sentence = list[Token]
type TaggedText = list[Sentence]
type Phrase = list[Token]
type Clause = list[Phrase]

NOMINAL_TAGS = ("NOUN", "PROPN")
VERBAL_TAGS = ("VERB", "AUX")
MODIFIER_TAGS = ("DET", "NUM", "ADJ")
OPEN_CLASS_TAGS = (*NOMINAL_TAGS, "VERB", "ADJ", "ADV")
CLAUSE_BOUNDARY_TAGS = ("PUNCT", "SCONJ", "CCONJ")

N_ALPHABET_SENTENCES = 200

_PHRASE_TYPES = frozendict(
    dict.fromkeys(NOMINAL_TAGS + MODIFIER_TAGS, "nominal") | dict.fromkeys(VERBAL_TAGS, "verbal")
)


def capitalize_word(word: str) -> str:
    """Uppercase the first character of `word`, and leave the others unchanged."""
    return word[0].upper() + word[1:]


def copy_capitalization(word: str, reference: str) -> str:
    """Capitalize `word` if `reference` is capitalized."""
    return capitalize_word(word) if reference[0].isupper() else word


def create_morph_sampler(sentences: TaggedText, rng: Random) -> Callable[[int], str]:
    """Return a function from a length to a random morph, drawn from the letters of `sentences`."""
    letters = [
        character
        for word, _ in chain(*sentences[:N_ALPHABET_SENTENCES])
        for character in word.lower()
        if character.isalpha()
    ]
    return lambda length: "".join(rng.choices(letters or "a", k=length))


def count_tag_bigrams(sentences: TaggedText) -> Counter[tuple[str, str]]:
    """Count the pairs of adjacent tags within `sentences`."""
    return Counter(
        (left_tag, right_tag)
        for sentence in sentences
        for (_, left_tag), (_, right_tag) in pairwise(sentence)
    )


def find_frequent_tokens(sentences: TaggedText, n_tokens: int) -> list[Token]:
    """Return the `n_tokens` most frequent (word, tag) pairs of `sentences`."""
    return [token for token, _ in Counter(chain(*sentences)).most_common(n_tokens)]


def has_tag(phrase: Phrase, *tags: str) -> bool:
    """Return whether a token of `phrase` has one of `tags`."""
    return any(tag in tags for _, tag in phrase)


def has_verb(clause: Clause) -> bool:
    """Return whether a token of `clause` is a VERB."""
    return any(has_tag(phrase, "VERB") for phrase in clause)


def split_phrases(sentence: Sentence) -> list[Phrase]:
    """Split `sentence` into runs of nouns and modifiers, runs of verbs, and other single tokens."""
    phrases: list[Phrase] = []
    previous_type = None
    for token in sentence:
        phrase_type = _PHRASE_TYPES.get(token[1])
        if phrase_type is None or phrase_type != previous_type:
            phrases.append([])
        phrases[-1].append(token)
        previous_type = phrase_type
    return phrases


def split_clauses(sentence: Sentence) -> list[Clause]:
    """Split `sentence` into runs of phrases, each with at most one phrase that has a VERB.

    A punctuation mark or a conjunction forms a clause by itself.
    """
    clauses: list[Clause] = [[]]
    for phrase in split_phrases(sentence):
        if has_tag(phrase, *CLAUSE_BOUNDARY_TAGS):
            clauses += [[phrase], []]
        elif has_tag(phrase, "VERB") and has_verb(clauses[-1]):
            clauses.append([phrase])
        else:
            clauses[-1].append(phrase)
    return [clause for clause in clauses if clause]
