"""Morfessor Baseline (Creutz and Lagus 2002), trained by recursive splitting on word types.

Every substring is a node, which is either a morph or split in two. The cost is the description
length of the words as morphs, plus that of the morphs as characters. For one order of words, the
segmentations equal those of Morfessor 2.0 (Virpioja et al. 2013). Rounding decides its ties, so
reordering a sum changes them.
"""

import math
from random import Random
from typing import NamedTuple

import numpy as np

from bmmm._util.arrays import Array, concatenate_ranges
from bmmm._util.jit import compile_inline, compile_kernel
from bmmm.text.char_array import CharArray

N_EPOCHS = 3
MIN_STIRLING_ARGUMENT = 20
_LOG_FACTORIALS = np.array([math.log(math.factorial(n)) for n in range(MIN_STIRLING_ARGUMENT)])
_LOG_TWO_PI = math.log(2 * math.pi)

# The indices in `_Model.totals`. A term sum is Σ n log n over the counts of the items.
_MORPH_TOKENS, _MORPH_TERM_SUM, _MORPH_TYPES, _CHARACTER_TOKENS, _CHARACTER_TERM_SUM = range(5)
_N_TOTALS = 5


class _Model(NamedTuple):
    """The state of training. A span is a start in the concatenated words, and a length.

    Attributes:
        n_words: The number of words.
        character_ids: The id of each character of the concatenated words.
        node_ids: The node of each span, of shape (n_characters, max_length + 1).
        counts: The number of uses of each node.
        splits: The length of each node's first part, or 0 if it is not split.
        character_counts: The number of uses of each character in the distinct morphs.
        totals: The sums from which the cost is computed.
        stack: Scratch space for spans, of shape (max_length, 2).
    """

    n_words: int
    character_ids: Array
    node_ids: Array
    counts: Array
    splits: Array
    character_counts: Array
    totals: Array
    stack: Array


@compile_inline
def _compute_term(n: float) -> float:
    return n * math.log(n) if n > 1 else 0.0


@compile_inline
def _compute_log_factorial(n: float) -> float:
    if n < MIN_STIRLING_ARGUMENT:
        return _LOG_FACTORIALS[int(max(n, 0))]
    return _compute_term(n) - n + 0.5 * (math.log(n) + _LOG_TWO_PI)


@compile_inline
def _compute_log_binomial(n: float, k: float) -> float:
    return _compute_log_factorial(n) - _compute_log_factorial(k) - _compute_log_factorial(n - k)


@compile_kernel
def _compute_cost(model: _Model) -> float:
    """Return the description length in nats. Words and morphs each end with a boundary symbol."""
    totals = model.totals
    n_tokens = totals[_MORPH_TOKENS]
    n_morphs = totals[_MORPH_TYPES]
    n_symbols = totals[_CHARACTER_TOKENS] + n_morphs
    word_cost = _compute_term(n_tokens + model.n_words) - _compute_term(model.n_words)
    word_cost -= totals[_MORPH_TERM_SUM]
    word_cost += _compute_log_binomial(n_tokens - 1, n_morphs - 1)
    morph_cost = _compute_term(n_symbols) - _compute_term(n_morphs) - totals[_CHARACTER_TERM_SUM]
    morph_cost -= _compute_log_factorial(n_morphs)
    morph_cost += _compute_log_binomial(n_symbols - 1, len(model.character_counts))
    return word_cost + morph_cost


@compile_inline
def _update_lexicon(model: _Model, start: int, length: int, step: int) -> None:
    """Add the morph in a span to the lexicon if `step` is 1, or remove it if `step` is -1."""
    model.totals[_MORPH_TYPES] += step
    model.totals[_CHARACTER_TOKENS] += step * length
    for index in range(start, start + length):
        count = model.character_counts[model.character_ids[index]]
        model.character_counts[model.character_ids[index]] += step
        model.totals[_CHARACTER_TERM_SUM] -= _compute_term(count)
        model.totals[_CHARACTER_TERM_SUM] += _compute_term(count + step)


@compile_inline
def _push_span(stack: Array, depth: int, start: int, length: int) -> int:
    stack[depth, 0] = start
    stack[depth, 1] = length
    return depth + 1


@compile_kernel
def _add_count(model: _Model, start: int, length: int, step: int) -> None:
    """Add `step` to the count of a span's node and of its descendants, from left to right."""
    depth = _push_span(model.stack, 0, start, length)
    while depth:
        depth -= 1
        start = model.stack[depth, 0]
        length = model.stack[depth, 1]
        node = model.node_ids[start, length]
        count = model.counts[node]
        new_count = count + step
        model.counts[node] = new_count
        split = model.splits[node]
        if new_count == 0:
            model.splits[node] = 0
        if split:
            depth = _push_span(model.stack, depth, start + split, length - split)
            depth = _push_span(model.stack, depth, start, split)
            continue
        model.totals[_MORPH_TOKENS] += step
        model.totals[_MORPH_TERM_SUM] -= _compute_term(count)
        model.totals[_MORPH_TERM_SUM] += _compute_term(new_count)
        if count == 0 or new_count == 0:
            _update_lexicon(model, start, length, np.sign(step))


@compile_inline
def _add_parts(model: _Model, start: int, length: int, split: int, step: int) -> None:
    """Add `step` to the counts of the two parts of a span, or of the whole if `split` is 0."""
    if split:
        _add_count(model, start, split, step)
    _add_count(model, start + split, length - split, step)


@compile_kernel
def _optimize_node(model: _Model, start: int, length: int) -> int:
    """Give a span's node the split with the lowest cost, and return that split."""
    node = model.node_ids[start, length]
    count = model.counts[node]
    _add_count(model, start, length, -count)
    best_cost = np.inf
    best_split = 0
    for split in range(length):
        _add_parts(model, start, length, split, count)
        cost = _compute_cost(model)
        if cost <= best_cost:
            best_cost = cost
            best_split = split
        _add_parts(model, start, length, split, -count)
    model.splits[node] = best_split
    _add_count(model, start, length, count)
    return best_split


def _create_model(words: CharArray) -> _Model:
    """Return the model in which each of `words` is one morph."""
    starts = np.arange(len(words.code_points))
    n_spans = words.ends.repeat(words.lengths) - starts
    span_starts = starts.repeat(n_spans)
    span_ends = concatenate_ranges(starts + 1, n_spans)
    hashes, span_nodes = np.unique(words.hash_spans(span_starts, span_ends), return_inverse=True)
    max_length = words.lengths.max()
    node_ids = np.zeros((len(starts), max_length + 1), np.int32)
    node_ids[span_starts, span_ends - span_starts] = span_nodes
    alphabet, character_ids = np.unique(words.code_points, return_inverse=True)
    model = _Model(
        n_words=len(words.starts),
        character_ids=character_ids,
        node_ids=node_ids,
        counts=np.zeros(len(hashes), np.int64),
        splits=np.zeros(len(hashes), np.int64),
        character_counts=np.zeros(len(alphabet), np.int64),
        totals=np.zeros(_N_TOTALS),
        stack=np.empty((max_length, 2), np.int64),
    )
    # Each type has a count of 1. With token counts, almost no word would be split.
    for start, length in zip(words.starts.tolist(), words.lengths.tolist(), strict=True):
        _add_count(model, start, length, 1)
    return model


def train_segmentation(words: list[str], seed: int) -> list[list[str]]:
    """Train on the distinct `words` in an order from `seed`, and return each one's morphs."""
    characters = CharArray(words)
    model = _create_model(characters)
    text = characters.text
    word_starts = dict(zip(words, characters.starts.tolist(), strict=True))

    def optimize_span(start: int, length: int) -> None:
        if length < 2:
            return
        split = _optimize_node(model, start, length)
        if (part := text[start : start + length]) in visit_order:
            visit_order[part] = visit_order.pop(part)
        if split:
            optimize_span(start, split)
            if part[:split] != part[split:]:
                optimize_span(start + split, length - split)

    def list_morphs(start: int, length: int) -> list[str]:
        if split := int(model.splits[model.node_ids[start, length]]):
            return list_morphs(start, split) + list_morphs(start + split, length - split)
        return [text[start : start + length]]

    visit_order = dict(word_starts)  # Each epoch shuffles the words from the order of last visit.
    rng = Random(seed)
    for _ in range(N_EPOCHS):
        shuffled_words = list(visit_order)
        rng.shuffle(shuffled_words)
        for word in shuffled_words:
            optimize_span(word_starts[word], len(word))
    return [list_morphs(start, len(word)) for word, start in word_starts.items()]
