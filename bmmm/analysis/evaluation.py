"""Clustering and tagging metrics, for labels from any tool against gold tags."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from math import log
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
lazy from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from bmmm._util.arrays import Array, compute_entropy
from bmmm._util.errors import InputError
from bmmm._util.sparse import Sparse, count_pairs, encode_one_hot
from bmmm.io.formats.base import NO_TAG
from bmmm.text.corpus import Corpus
from bmmm.text.counts import factorize
from bmmm.text.shapes import is_punctuation

MAX_TAGS_IN_ERROR = 10


@dataclass(frozen=True)
class TagScores:
    """The scores of one tag.

    Attributes:
        precision: 0 for a tag that is never predicted.
        recall: 0 for a tag that no token has as its gold tag.
        f1: The harmonic mean of precision and recall.
        n_tokens: The number of tokens with this gold tag.
    """

    precision: float
    recall: float
    f1: float
    n_tokens: int


@dataclass(frozen=True)
class Scores:
    """Token-level metrics. Except where noted, each is in [0, 1], and higher is better.

    Attributes:
        many_to_one: The accuracy when each class is mapped to its most frequent gold tag.
        one_to_one: The accuracy under the optimal one-to-one matching of classes and tags.
        v_measure: The harmonic mean of homogeneity and completeness.
        homogeneity: The mutual information divided by the entropy of the tags.
        completeness: The mutual information divided by the entropy of the classes.
        variation_of_information: The sum of both conditional entropies, in bits. Lower is better.
        n_tokens: The number of scored tokens.
        n_classes: The number of classes among those tokens.
        n_tags: The number of gold tags among those tokens.
        type_upper_bound: The highest many-to-one accuracy that is possible with one class for
            each word type. It is None unless `evaluate` is given `words`.
        accuracy: The fraction of labels that equal the gold tag. It is None unless a class is
            named after a gold tag.
        by_tag: The scores of each predicted or gold tag, by decreasing gold frequency. It is None
            whenever `accuracy` is.
    """

    many_to_one: float
    one_to_one: float
    v_measure: float
    homogeneity: float
    completeness: float
    variation_of_information: float
    n_tokens: int
    n_classes: int
    n_tags: int
    type_upper_bound: float | None = None
    accuracy: float | None = None
    by_tag: dict[str, TagScores] | None = field(default=None, repr=False)

    @classmethod
    def from_table(cls, table: Array | Sparse) -> Self:
        """Compute the scores from `table`, the token counts of shape (n_classes, n_tags)."""
        counts = sparse.csr_array(table, dtype=np.float64)
        counts.eliminate_zeros()
        n_tokens = counts.sum()
        class_sizes = counts.sum(axis=1)
        tag_sizes = counts.sum(axis=0)
        class_entropy = _compute_entropy_bits(class_sizes)
        tag_entropy = _compute_entropy_bits(tag_sizes)
        joint_entropy = _compute_entropy_bits(counts.data)
        mutual_information = max(class_entropy + tag_entropy - joint_entropy, 0.0)
        homogeneity = min(mutual_information / tag_entropy, 1.0) if tag_entropy else 1.0
        completeness = min(mutual_information / class_entropy, 1.0) if class_entropy else 1.0
        denominator = homogeneity + completeness
        return cls(
            many_to_one=float(counts.max(axis=1).sum() / n_tokens),
            one_to_one=float(_count_one_to_one_matches(counts) / n_tokens),
            v_measure=2 * homogeneity * completeness / denominator if denominator else 0.0,
            homogeneity=homogeneity,
            completeness=completeness,
            variation_of_information=max(class_entropy + tag_entropy - 2 * mutual_information, 0.0),
            n_tokens=int(n_tokens),
            n_classes=int(np.count_nonzero(class_sizes)),
            n_tags=int(np.count_nonzero(tag_sizes)),
        )


def _compute_entropy_bits(counts: Array) -> float:
    return float(compute_entropy(counts[counts > 0] / counts.sum())) / log(2)


def _count_one_to_one_matches(counts: Sparse) -> float:
    """Return the weight of the maximum matching in `counts`, of shape (n_classes, n_tags)."""
    # Each tag gets a dummy class of weight 1, so that a full matching exists. Each real edge
    # weighs 1 more than its count, so that the dummy classes do not change the optimum.
    n_tags = counts.shape[1]
    weights = counts.T.tocsr()
    weights.data += 1
    weights = sparse.hstack([weights, sparse.identity(n_tags)], format="csr")
    tag_ids, class_ids = min_weight_full_bipartite_matching(weights, maximize=True)
    return weights[tag_ids, class_ids].sum() - n_tags


class _EncodedSequence(NamedTuple):
    """A value for each token: token i has `vocabulary[ids[i]]`."""

    vocabulary: list[Any]
    ids: Array
    sentence_lengths: Array | None  # None if the input was flat.


def _encode_sequence(values: Iterable[Any]) -> _EncodedSequence:
    """Encode `values`, which are flat or have one list for each sentence."""
    if isinstance(values, Corpus):
        return _EncodedSequence(values.words, values.ids, np.diff(values.offsets))
    if isinstance(values, np.ndarray) and values.dtype != object:
        vocabulary, ids = np.unique(values.ravel(), return_inverse=True)
        return _EncodedSequence(vocabulary.tolist(), ids, None)
    items = list(values)
    is_nested = items and isinstance(items[0], Iterable) and not isinstance(items[0], str | bytes)
    if not is_nested:
        return _EncodedSequence(*factorize(items), None)
    sentence_lengths = np.array([len(sentence) for sentence in items])
    return _EncodedSequence(*factorize(chain.from_iterable(items)), sentence_lengths)


def _check_lengths(description: str, sequence: _EncodedSequence, gold: _EncodedSequence) -> None:
    """Raise an `InputError` unless `sequence` has one value for each tag of `gold`."""
    if len(sequence.ids) != len(gold.ids):
        raise InputError(
            f"there are {len(sequence.ids):,} {description} but {len(gold.ids):,} gold tags"
        )
    lengths = sequence.sentence_lengths
    gold_lengths = gold.sentence_lengths
    if lengths is None or gold_lengths is None or len(lengths) != len(gold_lengths):
        return
    mismatches = np.flatnonzero(lengths != gold_lengths)
    if len(mismatches):
        index = mismatches[0]
        raise InputError(
            f"sentence {index + 1} has {lengths[index]} {description} "
            f"but {gold_lengths[index]} gold tags"
        )


def check_gold_tags[Tags](gold_tags: Tags | None) -> Tags:
    """Return `gold_tags`, such as `corpus.tags`, or raise an `InputError` if it is None."""
    if gold_tags is None:
        raise InputError(
            "the corpus has no gold tags to score against: its tag column is missing or all '_'"
        )
    return gold_tags


def _map_tags(gold: _EncodedSequence, mapping: Mapping[Any, Hashable]) -> _EncodedSequence:
    """Replace each tag of `gold` with its value in `mapping`."""
    if missing_tags := [tag for tag in gold.vocabulary if tag not in mapping and tag != NO_TAG]:
        tag_list = ", ".join(map(repr, missing_tags[:MAX_TAGS_IN_ERROR]))
        raise InputError(f"the tag mapping lacks {tag_list}")
    new_tags, new_ids = factorize(map(mapping.get, gold.vocabulary))
    return _EncodedSequence(new_tags, new_ids[gold.ids], gold.sentence_lengths)


def _add_accuracy(scores: Scores, table: Sparse, class_names: list[Any], tags: list[Any]) -> Scores:
    """Return `scores` with `accuracy` and `by_tag`, if a class is named after a gold tag.

    A class number does not count as a name, even if the gold tags are numbers too.
    """
    common_names = (set(class_names) & set(tags)) - {NO_TAG}
    if not any(isinstance(name, str) and not name.isdecimal() for name in common_names):
        return scores
    predicted_counts = dict(zip(class_names, table.sum(axis=1).tolist(), strict=True))
    gold_counts = dict(zip(tags, table.sum(axis=0).tolist(), strict=True))
    correct_counts = {
        name: int(table[class_names.index(name), tags.index(name)]) for name in common_names
    }
    scores_by_tag = {}
    for name in sorted(gold_counts | predicted_counts, key=lambda name: -gold_counts.get(name, 0)):
        n_correct = correct_counts.get(name, 0)
        n_predicted = predicted_counts.get(name, 0)
        n_gold = gold_counts.get(name, 0)
        if n_predicted or n_gold:
            scores_by_tag[str(name)] = TagScores(
                precision=n_correct / max(n_predicted, 1),
                recall=n_correct / max(n_gold, 1),
                f1=2 * n_correct / (n_predicted + n_gold),
                n_tokens=n_gold,
            )
    accuracy = sum(correct_counts.values()) / scores.n_tokens
    return replace(scores, accuracy=accuracy, by_tag=scores_by_tag)


def _count_cooccurrences(rows: _EncodedSequence, columns: _EncodedSequence, mask: Array) -> Sparse:
    """Return the contingency table of two sequences, over the tokens that `mask` selects."""
    shape = len(rows.vocabulary), len(columns.vocabulary)
    return count_pairs(rows.ids[mask], columns.ids[mask], shape)


def evaluate(
    predicted: Iterable[Any],
    gold: Iterable[Any] | None,
    *,
    names: Sequence[Any] | None = None,
    words: Iterable[Any] | None = None,
    mapping: Mapping[Any, Hashable] | None = None,
    punctuation: bool = True,
) -> Scores:
    """Score predicted labels against gold tags.

    `predicted`, `gold` and `words` may each be flat, or have one list for each sentence.

    Args:
        predicted: A label of any hashable type for each token.
        gold: The gold tags, such as `corpus.confirmed_tags`. Tokens tagged "_" are not scored.
        names: The name of each class, if the labels are class numbers.
        words: The tokens, such as the corpus. `type_upper_bound` and `punctuation` require them.
        mapping: Maps each gold tag to the tag that is scored instead.
        punctuation: False excludes the tokens that are all punctuation.

    Returns:
        The scores.

    Raises:
        InputError: The lengths differ, `mapping` lacks a tag, or no token has a gold tag.
    """
    gold = check_gold_tags(gold)
    labels = _encode_sequence(predicted)
    tags = _encode_sequence(gold)
    _check_lengths("labels", labels, tags)
    is_scored = np.array([tag != NO_TAG for tag in tags.vocabulary], bool)[tags.ids]
    if mapping is not None:
        tags = _map_tags(tags, mapping)
    tokens = None
    if words is not None:
        tokens = _encode_sequence(words)
        _check_lengths("words", tokens, tags)
    if not punctuation:
        if tokens is None:
            raise InputError("punctuation=False requires the tokens: pass words=corpus")
        is_word = np.array([not is_punctuation(word) for word in tokens.vocabulary], bool)
        is_scored &= is_word[tokens.ids]
    if not is_scored.any():
        raise InputError("there are no tokens with gold tags to score")

    table = _count_cooccurrences(labels, tags, is_scored)
    scores = Scores.from_table(table)
    class_names = labels.vocabulary
    if names is not None:
        # Several classes may have the same name, so sum their rows.
        class_names, name_ids = factorize(names[label] for label in labels.vocabulary)
        table = encode_one_hot(name_ids, len(class_names)).T.tocsr() @ table
    scores = _add_accuracy(scores, table, class_names, tags.vocabulary)
    if tokens is None:
        return scores
    n_majority_tokens = _count_cooccurrences(tokens, tags, is_scored).max(axis=1).sum()
    return replace(scores, type_upper_bound=float(n_majority_tokens / scores.n_tokens))
