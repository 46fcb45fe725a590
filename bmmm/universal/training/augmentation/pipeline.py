"""Synthetic languages: a treebank's text with a different grammar, orthography or style.

The treebanks cover few of the world's language types. Each transformation preserves the validity
of the tags, and samples its own parameters for each text.
"""

from collections.abc import Callable, Mapping
from random import Random

from bmmm.universal.training.augmentation import inflection, morphology, style, syntax, vocabulary
from bmmm.universal.training.augmentation.tagged_text import TaggedText, capitalize_word

type Transformation = Callable[[TaggedText, Random], TaggedText]

GRAMMAR_PROBABILITY = 0.8

# Each transformation with its probability, in the order of application.
GRAMMAR_TRANSFORMATIONS: Mapping[Transformation, float] = {
    style.split_sentences: 0.2,
    vocabulary.detach_affixes: 0.15,
    style.drop_content_words: 0.25,
    syntax.drop_function_words: 0.25,
    syntax.reorder_modifiers: 0.35,
    vocabulary.paraphrase_modifiers: 0.15,
    syntax.flip_adpositions: 0.15,
    syntax.move_verbs: 0.25,
    syntax.reverse_sentences: 0.06,
    morphology.remove_inflection: 0.2,
    vocabulary.merge_content_words: 0.3,
    inflection.add_inflection: 0.25,
    vocabulary.add_homonyms: 0.15,
    style.replace_noun_phrases: 0.15,
    morphology.replace_frequent_words: 0.5,
    syntax.add_clause_markers: 0.3,
    syntax.add_articles: 0.15,
    syntax.add_noun_linkers: 0.1,
    morphology.attach_function_words: 0.4,
    morphology.add_agreement: 0.25,
}
# The encoder is trained with these, and the similarity of the default method's classes without.
_EXTENDED_TRANSFORMATIONS = (
    style.split_sentences,
    vocabulary.detach_affixes,
    vocabulary.paraphrase_modifiers,
    vocabulary.merge_content_words,
    inflection.add_inflection,
    vocabulary.add_homonyms,
)
STYLE_TRANSFORMATIONS: Mapping[Transformation, float] = {
    style.insert_diacritics: 0.06,
    style.join_sentences: 0.12,
    style.drop_punctuation: 0.12,
    style.remove_capitalization: 0.15,
}


def _apply_transformations(
    transformations: Mapping[Transformation, float], sentences: TaggedText, rng: Random
) -> TaggedText:
    """Apply each transformation with its probability, unless it would leave no tokens."""
    for transformation, probability in transformations.items():
        if rng.random() < probability:
            transformed = [sentence for sentence in transformation(sentences, rng) if sentence]
            sentences = transformed or sentences
    return sentences


def _transform_grammar(sentences: TaggedText, rng: Random, is_extended: bool) -> TaggedText:
    transformations = {
        transformation: probability
        for transformation, probability in GRAMMAR_TRANSFORMATIONS.items()
        if is_extended or transformation not in _EXTENDED_TRANSFORMATIONS
    }
    # Reordering changes the first word, so remove sentence-initial capitals and restore them later.
    first_words = [word for (word, _), *_ in sentences]
    is_capitalized = 2 * sum(word[0].isupper() for word in first_words) > len(sentences)
    sentences = [
        [(word if tag == "PROPN" else word.lower(), tag), *rest] for (word, tag), *rest in sentences
    ]
    sentences = _apply_transformations(transformations, sentences, rng)
    if is_capitalized:
        sentences = [[(capitalize_word(word), tag), *rest] for (word, tag), *rest in sentences]
    return sentences


def augment_treebank(sentences: TaggedText, rng: Random, is_extended: bool = False) -> TaggedText:
    """Apply a random subset of the transformations to a tagged text.

    Args:
        sentences: Non-empty lists of (word, UPOS tag) pairs. They are not modified.
        rng: The source of every random choice.
        is_extended: Whether to also transform the vocabulary, inflection and sentence length.

    Returns:
        The transformed sentences, none of which is empty.
    """
    if rng.random() < GRAMMAR_PROBABILITY:
        sentences = _transform_grammar(sentences, rng, is_extended)
    return _apply_transformations(STYLE_TRANSFORMATIONS, sentences, rng)
