"""The aligner's E-step, which multiplies the link posteriors of the two directions.

Direction 0 generates the source words from the target, and direction 1 the reverse.
"""

from typing import NamedTuple

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.jit import compile_inline, compile_kernel
from bmmm.features.forward_backward import (
    FIRST_ROW,
    N_JUMPS,
    AlignerWorkspace,
    compute_hmm_posteriors,
    compute_model_1_posteriors,
    create_vector,
    fill_rows,
    load_row,
    store_row,
)
from bmmm.features.pair_batches import BATCH_SIZE, PairShard
from bmmm.sampler.simd_types import prefetch_vector

PREFETCH_DISTANCE = 6  # In cells.


class AlignerParameters(NamedTuple):
    """The parameters of both directions.

    Attributes:
        translations: t(source | target) and t(target | source), of shape (n_entries, 2).
        nulls: For each direction and stem, NULL_PROBABILITY * t(stem | null word).
        jump_weights: Shape (2, N_JUMPS + 1). The last column is the weight of a long jump, and
            the others are what the jumps from -MAX_JUMP to MAX_JUMP add to it.
    """

    translations: Array
    nulls: tuple[Array, Array]
    jump_weights: Array


class ExpectedCounts(NamedTuple):
    """The sufficient statistics of `AlignerParameters`.

    Attributes:
        links: The expected number of links of each entry.
        nulls: For each direction and stem, the expected number of tokens without a link.
        jumps: The expected number of each jump, divided by its weight.
    """

    links: Array
    nulls: tuple[Array, Array]
    jumps: Array


@compile_kernel
def run_e_step(
    shard: PairShard,
    parameters: AlignerParameters,
    is_hmm: bool,
    work: AlignerWorkspace,
    counts: ExpectedCounts,
    best_targets: Array,
    best_posteriors: Array,
) -> None:
    """Accumulate the expected counts of a shard, or decode its links.

    Args:
        shard: The batches to process.
        parameters: The current parameters.
        is_hmm: Whether to use the HMM, and not IBM Model 1.
        work: A workspace that fits the shard's batches.
        counts: The counts to add to.
        best_targets: Output. The most probable target token of each source token.
        best_posteriors: Output. The posterior of that link. If this array is empty, links are
            added to `counts.links` and are not decoded.
    """
    links = work.links
    translations = parameters.translations
    link_counts = counts.links
    batch_start = 0
    for batch in range(len(shard.batch_shapes)):
        pairs = shard.pair_indices[batch * BATCH_SIZE : (batch + 1) * BATCH_SIZE]
        height = shard.batch_shapes[batch, 0]
        width = shard.batch_shapes[batch, 1]
        n_cells = height * width
        cell_entries = shard.cell_entries[batch_start : batch_start + n_cells]
        reverse_links = links[n_cells:]
        batch_start += n_cells
        # Cache misses in the translation table dominate, so its entries are prefetched.
        for cell in range(n_cells):
            for lane in range(BATCH_SIZE):
                _prefetch_entry(translations, 2, cell_entries, cell, lane)
                entry = cell_entries[cell, lane]
                source_probability = translations[entry, 0]
                target_probability = translations[entry, 1]
                links[cell, lane] = source_probability
                reverse_links[cell, lane] = target_probability
        for side in range(2):
            _compute_posteriors(
                pairs, side, (height, width), shard, parameters, is_hmm, work, counts
            )
        for cell in range(n_cells):
            store_row(links, cell, load_row(links, cell) * load_row(reverse_links, cell))
        if len(best_posteriors):
            _decode_links(pairs, width, shard, links, best_targets, best_posteriors)
        else:
            for cell in range(n_cells):
                for lane in range(BATCH_SIZE):
                    _prefetch_entry(link_counts, 1, cell_entries, cell, lane)
                    link_counts[cell_entries[cell, lane]] += links[cell, lane]


@compile_inline
def _prefetch_entry(table: Array, width: int, cell_entries: Array, cell: int, lane: int) -> None:
    """Prefetch the row of `table`, of `width` values, for `lane` of a cell soon after `cell`."""
    entry = cell_entries[min(cell + PREFETCH_DISTANCE, len(cell_entries) - 1), lane]
    prefetch_vector(table, width * np.int64(entry), create_vector(0.0))


@compile_inline
def _get_token_span(offsets: Array, pair: int) -> tuple[int, int]:
    """Return the first token of `pair`, and its number of tokens."""
    return offsets[pair], offsets[pair + 1] - offsets[pair]


@compile_inline
def _compute_posteriors(
    pairs: Array,
    side: int,
    batch_shape: tuple[int, int],
    shard: PairShard,
    parameters: AlignerParameters,
    is_hmm: bool,
    work: AlignerWorkspace,
    counts: ExpectedCounts,
) -> None:
    """Compute the posteriors of the direction that generates `side`, and count nulls and jumps."""
    n_words = batch_shape[side]
    n_positions = batch_shape[1 - side]
    offsets = shard.offsets[side]
    stem_ids = shard.stem_ids[side]
    fill_rows(work.nulls, n_words, 1.0)
    fill_rows(work.position_mask, n_positions + N_JUMPS, 0.0)
    for lane, pair in enumerate(pairs):
        start, n_tokens = _get_token_span(offsets, pair)
        for j in range(n_tokens):
            work.nulls[j, lane] = parameters.nulls[side][stem_ids[start + j]]
        for i in range(_get_token_span(shard.offsets[1 - side], pair)[1]):
            work.position_mask[FIRST_ROW + i, lane] = 1
    for lane in range(len(pairs), BATCH_SIZE):  # An unused lane must not divide by zero.
        work.position_mask[FIRST_ROW, lane] = 1
    lengths = create_vector(0.0)
    for i in range(n_positions):
        lengths += load_row(work.position_mask, FIRST_ROW + i)

    link_layout = (n_words * n_positions, 1, n_words) if side else (0, n_positions, 1)
    if is_hmm:
        jump_weights = parameters.jump_weights[side]
        compute_hmm_posteriors(work, n_words, n_positions, link_layout, lengths, jump_weights)
    else:
        compute_model_1_posteriors(work, n_words, n_positions, link_layout, lengths)

    for lane, pair in enumerate(pairs):
        start, n_tokens = _get_token_span(offsets, pair)
        for j in range(n_tokens):
            counts.nulls[side][stem_ids[start + j]] += work.nulls[j, lane]
        for jump in range(N_JUMPS + 1 if is_hmm else 0):
            counts.jumps[side, jump] += work.jump_counts[jump, lane]


@compile_inline
def _decode_links(
    pairs: Array,
    width: int,
    shard: PairShard,
    links: Array,
    best_targets: Array,
    best_posteriors: Array,
) -> None:
    """Store the most probable link of each source token in a batch."""
    for lane, pair in enumerate(pairs):
        start, n_tokens = _get_token_span(shard.offsets[0], pair)
        for i in range(n_tokens):
            row = links[i * width :]
            best_posterior = np.float32(0)
            best_position = 0
            for j in range(width):
                if row[j, lane] > best_posterior:
                    best_posterior = row[j, lane]
                    best_position = j
            best_targets[start + i] = shard.offsets[1][pair] + best_position
            best_posteriors[start + i] = best_posterior
