"""Self-training: words with strong evidence are pseudo-labels for those with little or none."""

from dataclasses import replace

import numpy as np

from bmmm._util.arrays import Array, argsort_descending
from bmmm.text.upos import UPOS
from bmmm.universal.adaptation.gaussian_process import GaussianProcess
from bmmm.universal.word_table import WordTable

MIN_STRENGTH = 1.0
MIN_PSEUDO_LABELS = 21
MAX_PSEUDO_LABELS = 1_500
PSEUDO_LABEL_WEIGHT = 0.1


def propagate_pseudo_labels(table: WordTable, targets: Array, strengths: Array) -> Array:
    """Return the encoder's logits, adapted to the pseudo-labels for the words that have none.

    Args:
        table: The encoder's predictions.
        targets: Tag probabilities that include the evidence. Like `strengths` and the result, it
            has a row for each of `table.encoded_ids`.
        strengths: The range of each word's evidence over the tags, in nats.
    """
    candidates = np.flatnonzero(strengths > MIN_STRENGTH)
    if len(candidates) < MIN_PSEUDO_LABELS:
        return table.log_probabilities[table.encoded_ids].astype(np.float32)
    ranking = argsort_descending((strengths * targets.max(axis=1))[candidates])
    pseudo_labeled = np.sort(candidates[ranking[:MAX_PSEUDO_LABELS]])
    # Gloss features would explain the pseudo-labels, and leave nothing for unglossed words.
    words = replace(table, gloss_table=None).build_representations(table.encoded_ids)
    gaussian_process = GaussianProcess.fit(
        words[pseudo_labeled],
        PSEUDO_LABEL_WEIGHT * targets[pseudo_labeled],
        np.eye(len(UPOS), dtype=np.float32),
    )
    adapted_logits = gaussian_process.predict_logits(words)
    adapted_logits[pseudo_labeled] = words.log_probabilities[pseudo_labeled]
    return adapted_logits
