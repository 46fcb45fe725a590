"""The aligner's memory layout: sentence pairs in padded batches, with one pair in each SIMD lane.

A *cell* is a (source token, target token) combination within a sentence pair. An *entry* is a row
of the translation table, for a (source stem, target stem) combination that has a cell.
"""

from typing import NamedTuple

import numpy as np

from bmmm._util.arrays import Array, compute_offsets
from bmmm._util.jit import compile_kernel
from bmmm._util.parallel import map_in_threads
from bmmm.features.pairs import BitextSide
from bmmm.sampler.layout import VECTOR_WIDTH

BATCH_SIZE = VECTOR_WIDTH
# Each shard accumulates its own counts, so that the sums do not depend on the number of threads.
N_SHARDS = 2
# The entry of padded cells, whose probability is 0.
PADDING_ENTRY = 0
# Pairs are sorted by source length in buckets of this width, and then by target length.
_LENGTH_BUCKET_WIDTH = 3


class PairShard(NamedTuple):
    """A subset of the batches. Each tuple has an array for the source and one for the target.

    Attributes:
        offsets: The token offsets of all pairs.
        stem_ids: The stems of all tokens.
        pair_indices: The shard's pairs, batch by batch.
        batch_shapes: Each batch's maximum source and target length, of shape (n_batches, 2).
        cell_entries: The entry of each cell, with a row for each (batch, source position, target
            position) and a column for each lane.
    """

    offsets: tuple[Array, Array]
    stem_ids: tuple[Array, Array]
    pair_indices: Array
    batch_shapes: Array
    cell_entries: Array


def build_shards(
    source: BitextSide, target: BitextSide, n_threads: int
) -> tuple[list[PairShard], Array]:
    """Group the pairs into batches of similar lengths, and distribute the batches over shards.

    Args:
        source: The source side.
        target: The target side.
        n_threads: The number of threads.

    Returns:
        The shards, and the source and target stem of each entry, of shape (n_entries, 2).
    """
    offsets = (source.offsets, target.offsets)
    stem_ids = (source.stem_ids.astype(np.uint32), target.stem_ids.astype(np.uint32))
    lengths = np.diff(offsets).T
    token_pairs = source.pair_indices
    cell_offsets = compute_offsets(lengths[token_pairs, 1])
    cell_entries = np.empty(cell_offsets[-1], np.uint32)
    # This size is an upper bound. Pages that are never written take no memory.
    entry_stems = np.zeros((cell_offsets[-1] + 1, 2), np.uint32)
    sort_keys = source.stem_ids.astype(np.int64) << 32 | np.arange(len(token_pairs))
    n_entries = _assign_entries(
        np.sort(sort_keys) & 0xFFFFFFFF,
        stem_ids,
        target.offsets[token_pairs],
        cell_offsets,
        np.zeros(target.n_stems, np.int32),
        cell_entries,
        entry_stems,
    )

    pair_order = np.lexsort((lengths[:, 1], lengths[:, 0] // _LENGTH_BUCKET_WIDTH))
    batch_starts = np.arange(0, len(pair_order), BATCH_SIZE)
    batch_shapes = np.maximum.reduceat(lengths[pair_order], batch_starts)
    shard_indices = np.arange(len(pair_order)) // BATCH_SIZE % N_SHARDS

    def build_shard(shard_index: int) -> PairShard:
        shapes = batch_shapes[shard_index::N_SHARDS].copy()
        padded_entries = np.full((shapes.prod(axis=1).sum(), BATCH_SIZE), PADDING_ENTRY, np.uint32)
        pair_indices = pair_order[shard_indices == shard_index]
        shard = PairShard(offsets, stem_ids, pair_indices, shapes, padded_entries)
        _interleave_cells(cell_offsets, cell_entries, shard)
        return shard

    n_shards = min(N_SHARDS, len(batch_shapes))
    return list(map_in_threads(build_shard, range(n_shards), n_threads)), entry_stems[:n_entries]


@compile_kernel
def _assign_entries(
    tokens_by_stem: Array,
    stem_ids: tuple[Array, Array],
    target_starts: Array,
    cell_offsets: Array,
    latest_entries: Array,
    cell_entries: Array,
    entry_stems: Array,
) -> int:
    """Give each cell its entry in the translation table, and return the number of entries.

    Args:
        tokens_by_stem: The source tokens, sorted by stem.
        stem_ids: The stem of each source token, and of each target token.
        target_starts: For each source token, the first target token of its pair.
        cell_offsets: The first cell of each source token, then the number of cells.
        latest_entries: Zeroed workspace for the latest entry of each target stem.
        cell_entries: Output. The entry of each cell.
        entry_stems: Output of shape (n_cells + 1, 2). The source and target stem of each entry.
    """
    source_stems, target_stems = stem_ids
    n_entries = PADDING_ENTRY + 1
    source_stem = -1
    first_stem_entry = 0
    for token in tokens_by_stem:
        if source_stems[token] != source_stem:
            source_stem = source_stems[token]
            first_stem_entry = n_entries
        row = cell_entries[cell_offsets[token] : cell_offsets[token + 1]]
        start = target_starts[token]
        for position, target_stem in enumerate(target_stems[start : start + len(row)]):
            # This is branchless, because the processor cannot predict whether an entry is new.
            is_new = latest_entries[target_stem] < first_stem_entry
            entry_stems[n_entries, 0] = source_stem
            entry_stems[n_entries, 1] = target_stem
            entry = max(latest_entries[target_stem], is_new * n_entries)
            row[position] = entry
            latest_entries[target_stem] = entry
            n_entries += is_new
    return n_entries


@compile_kernel
def _interleave_cells(cell_offsets: Array, cell_entries: Array, shard: PairShard) -> None:
    """Copy the `cell_entries` of each of the shard's pairs into its lane."""
    source_offsets = shard.offsets[0]
    batch_start = 0
    for index, pair in enumerate(shard.pair_indices):
        batch, lane = divmod(index, BATCH_SIZE)
        height = shard.batch_shapes[batch, 0]
        width = shard.batch_shapes[batch, 1]
        for i, token in enumerate(range(source_offsets[pair], source_offsets[pair + 1])):
            row = cell_entries[cell_offsets[token] : cell_offsets[token + 1]]
            destination = shard.cell_entries[batch_start + i * width :]
            for j in range(len(row)):
                destination[j, lane] = row[j]
        if lane == BATCH_SIZE - 1:
            batch_start += height * width
