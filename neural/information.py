"""The mutual information between a tag and its neighbours, as in the paper's Table 7."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from bmmm._util.arrays import Array, compute_entropy, concatenate_ranges, normalize_rows
from bmmm._util.validation import check_choice, reject_parameter
from bmmm.text.corpus import Corpus

_NATS_PER_UNIT = frozendict(bits=math.log(2), nats=1.0)


def _compute_joint_entropy(variables: Sequence[Array]) -> float:
    """Return the empirical joint entropy, in nats, of `variables` of shape (n_samples,)."""
    _, counts = np.unique(np.stack(variables, 1), axis=0, return_counts=True)
    return float(compute_entropy(normalize_rows(counts)))


def tag_mutual_information(
    tags: Iterable[Iterable[object]],
    offsets: Sequence[int] = (-2, -1),
    *,
    unit: str = "bits",
    within_sentences: bool = False,
) -> float:
    """Compute the mutual information between a tag and the tuple of tags at `offsets` from it.

    Args:
        tags: The tags of each sentence.
        offsets: The relative positions of the context tags.
        unit: "bits", or "nats" as in the paper.
        within_sentences: Whether to count only the tags whose whole context is in their sentence,
            as the paper does. Otherwise the text is one sequence, as it is after rechunking.
    """
    check_choice("unit", unit, _NATS_PER_UNIT)
    if not offsets or 0 in offsets:
        reject_parameter("offsets", offsets, "one or more non-zero integers, such as (-2, -1)")
    if not isinstance(tags, Corpus):
        tags = Corpus(map(str, sentence) for sentence in tags)
    boundaries = tags.offsets if within_sentences else np.array([0, len(tags.ids)])
    left_margin = max(0, -min(offsets))
    right_margin = max(0, max(offsets))
    target_counts = np.maximum(np.diff(boundaries) - left_margin - right_margin, 0)
    target_indices = concatenate_ranges(boundaries[:-1] + left_margin, target_counts)
    if not len(target_indices):
        reject_parameter("offsets", offsets, "small enough that some tag has a neighbour at each")
    target_tags = tags.ids[target_indices]
    context_tags = [tags.ids[target_indices + offset] for offset in offsets]
    information = (
        _compute_joint_entropy([target_tags])
        + _compute_joint_entropy(context_tags)
        - _compute_joint_entropy([target_tags, *context_tags])
    )
    return information / _NATS_PER_UNIT[unit]
