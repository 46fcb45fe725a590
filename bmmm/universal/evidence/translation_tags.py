"""The UPOS probabilities of a translation's words, and of its tokens in context."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from bmmm._util.arrays import Array, normalize_rows
from bmmm._util.errors import InputError
from bmmm._util.parallel import MAX_BATCH_THREADS, map_in_threads, resolve_job_count
from bmmm._util.sparse import encode_one_hot
from bmmm.models.base import Model
from bmmm.text.corpus import Corpus
from bmmm.text.counts import factorize
from bmmm.text.shapes import compute_shape_features
from bmmm.text.upos import UPOS
from bmmm.universal.adaptation.oov import SHAPE_TAGS
from bmmm.universal.adaptation.tag_bigrams import append_boundary, compute_bigram_ratios
from bmmm.universal.evidence.lexicon import TagLexicon

# The translation's uncertainty is mostly between tags that do not carry over to other languages.
TARGET_INVERSE_TEMPERATURE = 3
# Added to each neighbour's likelihoods, so that an unknown neighbour has no effect.
CONTEXT_SMOOTHING = 1e-3
BATCH_SIZE = 1 << 16
_CLITIC_BOUNDARY_PATTERN = re.compile(r"n['’]t$|['’]")


def look_up_translation(lexicon: TagLexicon, words: list[str]) -> Array:
    """Return UPOS probabilities for a translation's `words`, or zeros for an unknown word.

    The lexicon has neither punctuation nor numbers, and lists clitics apart from their hosts. So a
    word such as "didn't" or "l'homme" is looked up by its longest part.
    """
    hosts = [max(_CLITIC_BOUNDARY_PATTERN.split(word), key=len) or word for word in words]
    distributions = lexicon.look_up_words(hosts).distributions
    shapes = compute_shape_features(words)
    for shape, tag in SHAPE_TAGS.items():
        if tag is not None:
            distributions[shapes[shape]] = np.equal(UPOS, tag)
    return distributions


def convert_classes(classes: Model | Mapping[str, Any], target: Corpus) -> Array:
    """Return UPOS probabilities for `target.words`. A class that is not UPOS gives zeros."""
    if isinstance(classes, Model):
        names = list(classes.names)
        probabilities = classes.predict_word_probabilities(target)
        probabilities = normalize_rows(probabilities**TARGET_INVERSE_TEMPERATURE)
    else:
        tags = (str(classes.get(word, classes.get(word.lower()))) for word in target.words)
        names, name_ids = factorize(tags)
        probabilities = np.eye(len(names))[name_ids]
    if not set(names) & set(UPOS):
        raise InputError(
            "the translation's classes must be named NOUN, VERB and so on: "
            "name them with UPOS tags, or fit them with method='universal'"
        )
    return probabilities @ np.array([[name == tag for tag in UPOS] for name in names], float)


def count_linked_tags(
    target: Corpus,
    distributions: Array,
    token_indices: Array,
    rows: Array,
    weights: Array,
    n_rows: int,
) -> Array:
    """Tag linked tokens by their words and their two neighbours, and sum the results by row.

    Args:
        target: The translation, whose own tag bigrams are the model of context.
        distributions: The UPOS probabilities of `target.words`.
        token_indices: The token of `target` in each link.
        rows: The row of the result for each link.
        weights: The weight of each link.
        n_rows: The number of rows of the result, which has a column for each UPOS tag.
    """
    padded = append_boundary(distributions.astype(np.float32))
    contexts = [
        ((padded @ ratios + CONTEXT_SMOOTHING).astype(np.float32), target.get_neighbour_ids(offset))
        for offset, ratios in compute_bigram_ratios(target.bigrams, padded).items()
    ]

    def count_batch(start: int) -> Array:
        batch = slice(start, start + BATCH_SIZE)
        scores = padded[target.ids[token_indices[batch]], :-1]
        for likelihoods, neighbour_ids in contexts:
            scores *= likelihoods[neighbour_ids[token_indices[batch]]]
        token_counts = weights[batch, None] * normalize_rows(scores)
        return encode_one_hot(rows[batch], n_rows).T @ token_counts

    starts = range(0, len(token_indices), BATCH_SIZE)
    n_threads = min(resolve_job_count(None), MAX_BATCH_THREADS)
    return sum(map_in_threads(count_batch, starts, n_threads), np.zeros((n_rows, len(UPOS))))
