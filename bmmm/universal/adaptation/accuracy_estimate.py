"""Estimate a model's token accuracy without gold tags.

The error rate of an unanswered word is 1 minus its highest tag probability. That of an answered
word is the fraction of its tokens that the encoder predicts to have a minority tag. Labeled tokens
count as correct.
"""

import numpy as np

from bmmm._util.arrays import Array
from bmmm.universal.adaptation.word_classifier import WordClassifier

# On held-out training languages, queried words have more minority tags than the encoder predicts.
MINORITY_FRACTION_SCALE = 1.2


def estimate_accuracy(classifier: WordClassifier, is_answered: Array) -> float:
    """Return the expected fraction of the training tokens that `classifier` tags correctly.

    `is_answered` has a flag for each word of the training text.
    """
    table = classifier.word_table
    minority_fractions = np.zeros(table.n_words)
    minority_fractions[table.encoded_ids] = np.minimum(
        MINORITY_FRACTION_SCALE * (1 - table.majority_tag_fractions), 1
    )
    uncertainties = 1 - classifier.probabilities.max(axis=1)
    error_rates = np.where(is_answered, minority_fractions[table.normalized_ids], uncertainties)

    corpus, token_masks = classifier.constraints.labeled_sentences
    labeled_ids = table.counts.find_ids(corpus.words)[corpus.ids[token_masks.any(axis=1)]]
    labeled_counts = np.bincount(labeled_ids[labeled_ids >= 0], minlength=len(error_rates))
    unlabeled_counts = (table.counts.frequencies - labeled_counts).clip(0)
    return float(1 - error_rates @ unlabeled_counts / table.counts.n_tokens)
