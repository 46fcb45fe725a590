"""The effect of a token's own gloss on its logits, according to the trained gloss head."""

import numpy as np

from bmmm._util.arrays import Array
from bmmm.text.corpus import Corpus
from bmmm.universal.adaptation.word_classifier import WordClassifier
from bmmm.universal.evidence.glosses import GlossedTokens
from bmmm.universal.word_table import WordLookup

PROBABILITY_FLOOR = 1e-4


def compute_gloss_offsets(
    word_classifier: WordClassifier, corpus: Corpus, lookup: WordLookup
) -> tuple[Array, Array] | None:
    """Return the terms to add to the word logits of the tokens of `corpus`, for their glosses.

    Returns:
        Offsets of shape (n_rows, n_tags), and each token's row. None if `corpus` or the training
        text has no glosses.
    """
    table = word_classifier.word_table
    classifier = table.gloss_classifier
    if classifier is None or corpus.glosses is None:
        return None
    glossed = GlossedTokens.from_corpus(corpus, np.arange(len(corpus.words)))
    if not glossed.glosses:
        return None
    oov_words = lookup.oov_representations
    oov_priors = None if oov_words is None else oov_words.log_probabilities
    word_counts = lookup.gather_values(
        table.normalized_counts.frequencies, np.ones(len(lookup.oov_forms), np.int64)
    )
    token_log_probabilities = classifier.predict_log_probabilities(
        classifier.parser.compute_evidence(glossed.glosses),
        lookup.gather_values(classifier.priors, oov_priors)[glossed.word_ids],
        word_counts[glossed.word_ids],
    )
    word_log_probabilities = lookup.gather_values(table.log_probabilities, oov_priors)
    probabilities = np.exp([token_log_probabilities, word_log_probabilities[glossed.word_ids]])
    if word_classifier.gaussian_process is not None:
        probabilities = probabilities @ word_classifier.gaussian_process.tag_mapping
    token_logits, word_logits = np.log(probabilities + PROBABILITY_FLOOR)
    rows = np.full(corpus.n_tokens, -1)
    rows[glossed.token_indices] = glossed.pair_indices
    return np.pad(token_logits - word_logits, ((0, 1), (0, 0))), rows
