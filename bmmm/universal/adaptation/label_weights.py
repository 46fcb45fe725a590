"""Decide how much each token label says about other tokens.

A label in a mostly labeled sentence is a sample of the text. Any other label is a correction, and
so is one that was added alone to a sentence that was labeled in bulk. A correction is chosen for
being an exception, so it says little about other tokens until there are more. A label with weight 0
still sets its own token's tag.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np

from bmmm._util.arrays import Array
from bmmm.universal.annotation.answers import AllowedTags, SentenceWords, TokenTarget
from bmmm.universal.annotation.constraints import TagConstraints
from bmmm.universal.annotation.log import AnnotationLog
from bmmm.universal.word_table import WordLookup, WordTable

# For a sentence and a position, the tags that it was last given in bulk, or () if it was not.
type SingleLabels = Mapping[tuple[SentenceWords, int], AllowedTags]

# Up to this many samples, or corrections, have weight 0.
MAX_LOCAL_LABELS = 3
# The counts at which the weight has risen to 1.
FULL_WEIGHT_SAMPLES = 12
FULL_WEIGHT_CORRECTIONS = 200
FULL_WEIGHT_WORD_CORRECTIONS = 20
# A word's corrections have weight 0 until it has one for each such fraction of the text.
MAX_TEXT_FRACTION_PER_CORRECTION = 0.002
# The limit for the other tokens of corrected sentences. More are sampled, with higher weights.
MAX_UNLABELED_EXAMPLES = 8_000


def _compute_ramp(n_labels: Array | int, full_weight_count: int) -> Array:
    """Return a weight that rises quadratically from 0 to 1 as `n_labels` grows."""
    excess = np.subtract(n_labels, MAX_LOCAL_LABELS)
    return np.clip(excess / (full_weight_count - MAX_LOCAL_LABELS), 0, 1) ** 2


def find_single_labels(log: AnnotationLog) -> SingleLabels:
    """Return the tokens whose last entry in `log` came with at most `MAX_LOCAL_LABELS` in all."""
    entries = [
        (entry.target, entry)
        for entry in log.entries.values()
        if isinstance(entry.target, TokenTarget)
    ]
    batch_sizes = Counter((entry.generation, entry.origin) for _, entry in entries)
    if min(batch_sizes.values(), default=0) > MAX_LOCAL_LABELS:
        return {}
    bulk_tags: dict[tuple[SentenceWords, int], AllowedTags] = {}
    single_labels: dict[tuple[SentenceWords, int], AllowedTags] = {}
    for (_, sentence, position), entry in entries:
        key = (sentence, position)
        if batch_sizes[entry.generation, entry.origin] > MAX_LOCAL_LABELS:
            bulk_tags[key] = log.get_current_tags(entry)
            single_labels.pop(key, None)
        else:
            single_labels[key] = bulk_tags.get(key, ())
    return single_labels


@dataclass(frozen=True)
class WeightedTokens:
    """Some tokens of `TagConstraints.labeled_sentences`, each with a positive weight.

    Attributes:
        lookup: The lookup of those sentences' words.
        token_indices: The tokens.
        masks: The tags to train each toward. An empty mask stands for its current prediction.
        weights: Their weights.
    """

    lookup: WordLookup
    token_indices: Array
    masks: Array
    weights: Array

    @classmethod
    def from_weights(cls, lookup: WordLookup, masks: Array, weights: Array) -> Self:
        """Select the tokens whose `weights` are not 0. `masks` also has a row for every token."""
        token_indices = np.flatnonzero(weights)
        return cls(lookup, token_indices, masks[token_indices], weights[token_indices])

    def __len__(self) -> int:
        return len(self.token_indices)


def _sum_over_sentences(values: Array, offsets: Array) -> Array:
    """Return, for each token, the sum of `values` over its sentence, which is not empty."""
    return np.repeat(np.add.reduceat(values.astype(float), offsets[:-1]), np.diff(offsets))


def _find_sample_masks(constraints: TagConstraints, single_labels: SingleLabels) -> Array:
    """Return a mask for each token of the labeled sentences, empty unless it is a sample."""
    corpus, masks = constraints.labeled_sentences
    bulk_masks = masks.copy()
    tag_names = constraints.tag_set.names
    sentence_index = dict(zip(constraints.answers.sentences, count(), strict=False))
    for (sentence, position), tags in single_labels.items():
        if (index := sentence_index.get(sentence)) is not None:
            token_index = corpus.offsets[index] + position
            # A label that was withdrawn or set aside teaches nothing.
            if masks[token_index].any():
                bulk_masks[token_index] = [name in tags for name in tag_names]

    offsets = corpus.offsets
    half_lengths = _sum_over_sentences(np.ones(len(masks)), offsets) / 2
    is_bulk = _sum_over_sentences(bulk_masks.any(axis=1), offsets) > half_lengths
    label_counts = _sum_over_sentences(masks.any(axis=1), offsets)
    is_mostly_labeled = label_counts > half_lengths.clip(MAX_LOCAL_LABELS)
    return np.where(is_bulk[:, None], bulk_masks, masks & is_mostly_labeled[:, None])


def _weigh_corrections(table: WordTable, normalized_ids: Array) -> Array:
    """Return the weights of corrections for the words with `normalized_ids`, which may be OOV."""
    word_counts = np.bincount(normalized_ids)[normalized_ids]
    weights = np.maximum(
        _compute_ramp(len(normalized_ids), FULL_WEIGHT_CORRECTIONS),
        _compute_ramp(word_counts, FULL_WEIGHT_WORD_CORRECTIONS),
    )
    frequencies = np.append(table.normalized_counts.frequencies, 0).take(
        normalized_ids, mode="clip"
    )
    text_fractions = frequencies / table.counts.n_tokens
    return weights * (text_fractions <= MAX_TEXT_FRACTION_PER_CORRECTION * word_counts)


def weigh_labels(
    constraints: TagConstraints, single_labels: SingleLabels
) -> tuple[WeightedTokens, WeightedTokens]:
    """Return the samples among the labels of `constraints`, and the corrections.

    The corrections come with the other tokens of their sentences, which have empty masks. Those of
    each sentence share the total weight of its corrections equally.

    Args:
        constraints: The labels.
        single_labels: The result of `find_single_labels` for their log.
    """
    corpus, masks = constraints.labeled_sentences
    lookup = constraints.word_table.look_up_text(corpus)
    sample_masks = _find_sample_masks(constraints, single_labels)
    is_sample = sample_masks.any(axis=1)
    sample_weights = is_sample * _compute_ramp(int(is_sample.sum()), FULL_WEIGHT_SAMPLES)

    is_correction = (masks != sample_masks).any(axis=1)
    weights = np.zeros(len(masks))
    normalized_ids = lookup.normalized_ids[corpus.ids[is_correction]]
    weights[is_correction] = _weigh_corrections(constraints.word_table, normalized_ids)
    n_other_tokens = _sum_over_sentences(~is_correction, corpus.offsets).clip(1)
    weights += ~is_correction * _sum_over_sentences(weights, corpus.offsets) / n_other_tokens
    other_indices = np.flatnonzero(weights * ~is_correction)
    stride = 1 + len(other_indices) // (MAX_UNLABELED_EXAMPLES + 1)
    weights[other_indices] *= stride * (np.arange(len(other_indices)) % stride == 0)
    return (
        WeightedTokens.from_weights(lookup, sample_masks, sample_weights),
        WeightedTokens.from_weights(lookup, masks & is_correction[:, None], weights),
    )
