"""The compiled sampling kernel, which evaluates the conditional defined in `terms.py`.

Classes are scored in tiles of up to 64 SIMD lanes. A word is never removed from the table to be
scored: the lane of its current class counts down from n - 1, where the others count up from n. So
the table is read-only until a word moves, and many threads can score against it.

Sampling uses the Gumbel-max trick: the argmax of score + temperature × Gumbel noise is distributed
in proportion to exp(score / temperature). The noise has no data dependency on the scores.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from bmmm._util.arrays import Array
from bmmm._util.jit import compile_inline, compile_kernel
from bmmm.sampler.layout import MAX_VECTORS_PER_TILE, VECTOR_WIDTH
from bmmm.sampler.simd_types import (
    broadcast_max,
    broadcast_value,
    compare_equal,
    compare_greater,
    compute_log,
    compute_log_ratio,
    compute_log_rising_factorial,
    create_zeros,
    get_first_lane,
    load_vector,
    prefetch_vector,
    replace_lane,
    sample_negative_gumbel,
    store_vector,
    to_float32,
    to_float64,
)
from bmmm.sampler.terms import (
    INCREMENT_BITS,
    MAX_FLOAT32_COUNT,
    MAX_SMALL_COUNT,
    SharedTerms,
    WordTerms,
)

ALL_TILES = -1  # The tile mask with every bit set.
# The limit for one kernel call, in (word, class) pairs. Ctrl-C is handled only between calls.
MAX_PAIRS_PER_CALL = 1 << 23
NO_NOISE = np.empty((0, 0), np.float32)

_MIN_SCORE = -1e30
_MASK_BITS = 64
_TILE_INDEX_BITS = 12
_MAX_TILE_WIDTH = VECTOR_WIDTH * MAX_VECTORS_PER_TILE
# A slice of this array is a tile's initial score, which excludes the lanes past the last class.
_PADDING_SCORES = np.array([0.0] * _MAX_TILE_WIDTH + [_MIN_SCORE] * _MAX_TILE_WIDTH, np.float32)
_INCREMENTS = np.arange(MAX_SMALL_COUNT, dtype=np.float32)


class ScoringTable(NamedTuple):
    """A count table and its priors, in the form that the kernel reads.

    Attributes:
        counts: The counts, float32 or float64 of shape (n_rows, n_tiles * tile_width).
        row_priors: The prior of each row, in the type of `counts`.
        shared_scores: The output of `evaluate_shared_terms`, float32 of shape
            (2, n_shared_terms, n_tiles * tile_width). Index 0 is for a word that the class does
            not count, and index 1 for a word that it counts.
        n_classes: The number of columns that are not padding.
        tile_shape: A dummy item for each vector of a tile. A tuple's length is part of its Numba
            type, so the kernel is specialized for each tile width.
        max_factors: The number of factors that can be multiplied without overflow or underflow.
        initial_product: The power of two from which such a product starts, in the type of `counts`.
    """

    counts: Array
    row_priors: Array
    shared_scores: Array
    n_classes: int
    tile_shape: tuple[int, ...]
    max_factors: int
    initial_product: Any


class WordState(NamedTuple):
    """The mutable state of the words in a `WordTerms`. Each array has shape (n_words,).

    Attributes:
        labels: The class in which the table counts each word, or -1 for none (int32).
        new_labels: The output: each word's sampled class (int32).
        tile_masks: A bit mask of the tiles to score (int64). 0 skips the word. With more than 64
            tiles, each bit covers several consecutive tiles.
    """

    labels: Array
    new_labels: Array
    tile_masks: Array


class SamplingOptions(NamedTuple):
    """The options of the kernel. Other types than these would trigger a recompilation.

    Attributes:
        temperature: The divisor of the scores. 0 selects the most probable class.
        seed: The seed of the Gumbel noise.
        is_sequential: Whether to move each word before the next is scored: exact Gibbs sampling.
        margin: If positive, a word's tile mask is reduced to the tiles with a class within this
            many nats of its best class, or to 0 if there is no other such class.
    """

    temperature: float = 0.0
    seed: int = 0
    is_sequential: bool = False
    margin: float = 0.0


@compile_inline
def _sample_tile_noise(seed: int, word: int, tile: int, template: Any) -> Any:
    """Return negative Gumbel noise that depends only on the arguments, and not on scheduling."""
    counter = np.uint64(word << _TILE_INDEX_BITS | tile)
    bits = np.uint64(seed) + counter * np.uint64(0x9E3779B97F4A7C15)  # SplitMix64.
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return sample_negative_gumbel(template, bits ^ bits >> np.uint64(31))


@compile_kernel
def sample_noise(table: ScoringTable, seed: int, first_word: int, noise: Array) -> None:
    """Fill `noise` with what the kernel would draw from `seed`, from `first_word` on.

    `noise` is float32, with a row for each word and a column for each of `table.counts`.
    """
    n_words, n_columns = noise.shape
    template = create_zeros(table.tile_shape)
    tile_width = VECTOR_WIDTH * len(table.tile_shape)
    for index in range(n_words):
        for tile in range(n_columns // tile_width):
            tile_noise = _sample_tile_noise(seed, first_word + index, tile, template)
            store_vector(noise, index * n_columns + tile * tile_width, tile_noise)


@compile_inline
def _multiply_factors(
    factors: Array, start: int, stop: int, label: int, table: ScoringTable, first_class: int
) -> Any:
    """Return the product of `factors[start:stop]` for the tile that starts at `first_class`."""
    counts = table.counts
    template = load_vector(counts, 0, create_zeros(table.tile_shape))
    product = broadcast_value(template, np.float64(table.initial_product))
    label_product = table.initial_product  # For the class `label`, whose counts include the word.
    label_column = np.uint32(label if label > 0 else 0)
    for index in range(np.uint32(start), np.uint32(stop)):
        factor = factors[index]
        row = factor >> INCREMENT_BITS
        increment = _INCREMENTS[factor & (MAX_SMALL_COUNT - 1)]
        prior = table.row_priors[row]
        tile_counts = load_vector(counts, row * counts.shape[1] + first_class, template)
        product *= tile_counts + (prior + increment)
        label_product *= counts[row, label_column] - increment - np.float32(1) + prior
    return replace_lane(product, label - first_class, np.float64(label_product))


@compile_inline
def _add_large_counts(
    terms: WordTerms, word: int, label: int, table: ScoringTable, first_class: int, scores: Any
) -> Any:
    """Return one tile's `scores` plus the terms of the large counts of `word`, in float64."""
    counts = table.counts
    precise_scores = to_float64(scores)
    for index in range(terms.large_offsets[word], terms.large_offsets[word + 1]):
        row = terms.large_rows[index]
        count = terms.large_counts[index]
        tile_counts = load_vector(counts, row * counts.shape[1] + first_class, scores)
        count_without_word = counts[row, np.uint32(label if label > 0 else 0)] - count
        tile_counts = replace_lane(tile_counts, label - first_class, count_without_word)
        prior = table.row_priors[row]
        if count <= MAX_FLOAT32_COUNT:
            term = to_float64(compute_log_rising_factorial(to_float32(tile_counts) + prior, count))
        else:
            term = compute_log_rising_factorial(to_float64(tile_counts) + prior, count)
        precise_scores += term * terms.large_weights[index]
    return precise_scores


@compile_inline
def _add_runs(
    terms: WordTerms, word: int, label: int, table: ScoringTable, first_class: int, scores: Any
) -> Any:
    """Return one tile's `scores` plus the terms of the runs of `word`."""
    for run in range(terms.run_offsets[word], terms.run_offsets[word + 1]):
        start: Any = np.int64(terms.run_bounds[2 * run])
        middle: Any = np.int64(terms.run_bounds[2 * run + 1])
        stop: Any = np.int64(terms.run_bounds[2 * run + 2])
        divisor_start = middle
        while start < middle or divisor_start < stop:
            next_start = min(start + table.max_factors, middle)
            divisor_stop = min(divisor_start + table.max_factors, stop)
            numerator = _multiply_factors(
                terms.factors, start, next_start, label, table, first_class
            )
            denominator = _multiply_factors(
                terms.factors, divisor_start, divisor_stop, label, table, first_class
            )
            scores += compute_log_ratio(numerator, denominator) * terms.run_weights[run]
            start = next_start
            divisor_start = divisor_stop
    return scores


@compile_inline
def _count_word(terms: WordTerms, word: int, label: int, step: float, counts: Array) -> None:
    """Add the counts of `word`, times a `step` of 1 or -1, to the class `label`."""
    column = np.uint32(label)
    first_run = terms.run_offsets[word]
    stop_run = terms.run_offsets[word + 1]
    for index in range(terms.run_bounds[2 * first_run], terms.run_bounds[2 * stop_run]):
        counts[terms.factors[index] >> INCREMENT_BITS, column] += np.float32(step)
    for index in range(terms.large_offsets[word], terms.large_offsets[word + 1]):
        counts[terms.large_rows[index], column] += step * terms.large_counts[index]
    for index in range(terms.shared_offsets[word], terms.shared_offsets[word + 1]):
        term = terms.shared_ids[index]
        counts[terms.shared.rows[term], column] += step * terms.shared.counts[term]


@compile_kernel
def move_words(
    terms: WordTerms, labels: Array, new_labels: Array, counts: Array, start: int, stop: int
) -> None:
    """Move the words' `counts` from `labels` to `new_labels`, where -1 is no class.

    Only the columns `start:stop` of `counts` are written, so threads can update different classes.
    """
    for index in range(2 * len(labels)):
        word = index >> 1
        is_added = index & 1
        label: Any = np.int64(new_labels[word] if is_added else labels[word])
        if new_labels[word] != labels[word] and start <= label < stop:
            _count_word(terms, word, label, 1.0 if is_added else -1.0, counts)


@compile_kernel
def evaluate_shared_terms(shared: SharedTerms, table: ScoringTable, start: int, stop: int) -> None:
    """Evaluate each of the `shared` terms into the columns `start:stop` of `table.shared_scores`.

    Both bounds must be multiples of `VECTOR_WIDTH`.
    """
    counts, row_priors, shared_scores = table[:3]
    _, n_terms, n_columns = shared_scores.shape
    template = create_zeros((0,))
    zeros = to_float32(template)
    for term in range(n_terms):
        row = shared.rows[term]
        count = shared.counts[term]
        for column in range(start, stop, VECTOR_WIDTH):
            values = load_vector(counts, row * n_columns + column, template)
            for is_counted in range(2):
                index = (is_counted * n_terms + term) * n_columns + column
                increment = -count if is_counted else count - 1
                scores = compute_log(values + increment + row_priors[row]) * shared.weights[term]
                if count > 1:
                    scores += load_vector(shared_scores, index - n_columns, zeros)
                store_vector(shared_scores, index, scores)


@compile_kernel
def _sample_labels(
    terms: WordTerms,
    word_range: tuple[int, int],
    state: WordState,
    options: SamplingOptions,
    table: ScoringTable,
    noise: Array,
    tile_maxima: Array,
    output_scores: Array,
) -> None:
    """Sample a class for each word in `word_range`, into `state.new_labels`.

    Args:
        terms: The words' terms.
        word_range: The start and stop indices into `terms` and `state`.
        state: The words' labels and tile masks, which are updated as `options` specifies.
        options: The temperature, seed, update mode and pruning margin.
        table: The counts, which are updated if `options.is_sequential`, and their shared scores.
        noise: If it has rows, the result of `sample_noise` for `word_range`.
        tile_maxima: Scratch space, float64 with an element for each tile.
        output_scores: If it has rows, it receives log P + noise + a constant for each word in
            `word_range`. It is float64, and as wide as `table.counts`.
    """
    start, stop = word_range
    labels, new_labels, tile_masks = state
    temperature, seed, is_sequential, margin = options
    counts, _, shared_scores, n_classes, tile_shape = table[:5]
    n_columns = counts.shape[1]
    tile_width = VECTOR_WIDTH * len(tile_shape)
    n_tiles = n_columns // tile_width
    template = create_zeros(tile_shape)
    mask_shift = 0  # One bit of a tile mask covers 2^mask_shift tiles.
    while n_tiles > _MASK_BITS << mask_shift:
        mask_shift += 1
    for word in range(start, stop):
        label: Any = np.int64(labels[word])
        tile_mask = tile_masks[word]
        if not tile_mask:
            new_labels[word] = label
            continue
        best_score = _MIN_SCORE
        best_label = label if label > 0 else 0
        has_close_class = False  # Whether the best class's tile has another within the margin.
        factor_start = terms.run_bounds[2 * terms.run_offsets[word]]
        factor_stop = terms.run_bounds[2 * terms.run_offsets[word + 1]]
        shared_start = terms.shared_offsets[word]
        shared_stop = terms.shared_offsets[word + 1]
        label_score = 0.0
        if label >= 0:
            for index in range(shared_start, shared_stop):
                label_score += shared_scores[1, terms.shared_ids[index], np.uint32(label)]
        for tile in range(n_tiles):
            if not tile_mask >> (tile >> mask_shift) & 1:
                tile_maxima[tile] = _MIN_SCORE
                continue
            first_class = tile * tile_width
            if not is_sequential:  # The rows of unshared factors are seldom in the cache.
                for index in range(factor_start, factor_stop):
                    row = terms.factors[index] >> INCREMENT_BITS
                    prefetch_vector(counts, row * n_columns + first_class, template)
            padding_index = _MAX_TILE_WIDTH - min(n_classes - first_class, _MAX_TILE_WIDTH)
            scores = load_vector(_PADDING_SCORES, padding_index, template)
            if shared_start < shared_stop:
                for index in range(shared_start, shared_stop):
                    first_index = terms.shared_ids[index] * n_columns + first_class
                    scores += load_vector(shared_scores, first_index, template)
                    prefetch_vector(shared_scores, first_index + tile_width, template)
                scores = replace_lane(scores, label - first_class, label_score)
            if len(noise):
                noise_index = (word - start) * n_columns + first_class
                scores -= load_vector(noise, noise_index, template) * temperature
            elif temperature:
                scores -= _sample_tile_noise(seed, word, tile, template) * temperature
            offset = 0.0  # Large counts give scores that float32 alone could not resolve.
            if terms.large_offsets[word] < terms.large_offsets[word + 1]:
                precise_scores = _add_large_counts(terms, word, label, table, first_class, scores)
                offset = get_first_lane(broadcast_max(precise_scores))
                scores = to_float32(precise_scores - offset)
            scores = _add_runs(terms, word, label, table, first_class, scores)
            if len(output_scores):
                output_index = (word - start) * n_columns + first_class
                store_vector(output_scores, output_index, to_float64(scores) + offset)
            maximum = broadcast_max(scores)
            tile_maxima[tile] = get_first_lane(maximum) + offset
            if tile_maxima[tile] > best_score:
                best_score = tile_maxima[tile]
                best_label = first_class + trailing_zeros(compare_equal(scores, maximum))
                if margin > 0:
                    close_lanes = compare_greater(scores, maximum - margin)
                    has_close_class = close_lanes & (close_lanes - 1) != 0  # Two or more bits.
        new_labels[word] = best_label
        if margin > 0:
            tile_mask = 0
            n_close_tiles = 0
            for tile in range(n_tiles):
                is_close = tile_maxima[tile] >= best_score - margin
                tile_mask |= is_close << (tile >> mask_shift)
                n_close_tiles += is_close
            tile_masks[word] = tile_mask if has_close_class or n_close_tiles > 1 else 0
        if is_sequential and best_label != label:
            labels[word] = best_label
            if label >= 0:
                _count_word(terms, word, label, -1.0, counts)
            _count_word(terms, word, best_label, 1.0, counts)


class KernelCall(NamedTuple):
    """The arguments of the sampling kernel that are the same for all the words of a batch.

    Attributes:
        terms: The words' terms.
        state: The words' current labels, and the output arrays.
        options: The temperature, seed, update mode and pruning margin.
        table: The counts, with the shared scores of `terms`.
    """

    terms: WordTerms
    state: WordState
    options: SamplingOptions
    table: ScoringTable

    def sample_labels(
        self, word_range: range, noise: Array = NO_NOISE, keep_scores: bool = False
    ) -> Array:
        """Sample a class for each word in `word_range`, into `state.new_labels`.

        Args:
            word_range: The indices into `terms` and `state` to visit.
            noise: The result of `sample_noise` for them. By default the kernel draws the same.
            keep_scores: Whether to return the scores.

        Returns:
            The scores, of shape (len(word_range), n_classes), or no rows unless `keep_scores`.
        """
        terms, state, options, table = self
        n_columns = table.counts.shape[1]
        scores = np.empty((len(word_range) if keep_scores else 0, n_columns))
        tile_maxima = np.empty(n_columns // VECTOR_WIDTH)
        bounds = word_range.start, word_range.stop
        _sample_labels(terms, bounds, state, options, table, noise, tile_maxima, scores)
        return scores[:, : table.n_classes]
