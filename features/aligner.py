"""Links the tokens of a bitext, by two HMM aligners that are trained to agree.

Each direction is the model of Vogel et al. (1996): a word f_j comes from the word at place i with
probability t(f_j | e_i), and i follows the last position by a jump of probability w(i - i'). With
probability NULL it comes from no word, and the position stays. As in Liang et al. (2006), EM
counts a link by the product of the two directions' posteriors. It starts as IBM Model 1.
"""

import numpy as np

from bmmm._util.arrays import Array, offsets_of
from bmmm._util.jit import kernel
from bmmm._util.parallel import count_jobs, thread_map
from bmmm._util.progress import progress
from bmmm.features.pairs import Side
from bmmm.features.posteriors import BATCH, NULL, PADDING, Chances, Expected, Scratch, Shard, expect

N_WORD_ROUNDS, N_HMM_ROUNDS = 3, 4
FIRST_JUMPS = (0.2, 0.3, 0.5, 1, 1, 8, 3, 1, 0.5, 0.2)  # mostly one step on
SMOOTHING = 1.0  # a rare word that is not smoothed claims every word of its few sentences
LEAST_POSTERIOR = 0.5
N_SHARDS = 2  # each has its own counts, so that the sums never depend on the threads


@kernel
def _number_entries(
    order: Array,  # source tokens, by stem
    stems: tuple[Array, Array],  # per source token, and per target token
    firsts: Array,  # per source token, its pair's first target token
    rows: Array,  # per source token, its first cell; then the number of cells
    latest: Array,  # per target stem, scratch, 0
    cells: Array,  # OUT each pair of tokens' entry in the lexicon
    entries: Array,  # OUT (cells + 1, 2) each entry's source and target stem
) -> int:
    n_entries, own_first, stem = PADDING + 1, 0, -1
    sources, targets = stems
    for token in order:
        if sources[token] != stem:
            own_first, stem = n_entries, sources[token]
        row = cells[rows[token] : rows[token + 1]]
        for place, other in enumerate(targets[firsts[token] : firsts[token] + len(row)]):
            # Whether an entry is new cannot be predicted, so nothing branches on it.
            is_new = latest[other] < own_first
            entries[n_entries, 0], entries[n_entries, 1] = stem, other
            row[place] = latest[other] = max(latest[other], is_new * n_entries)
            n_entries += is_new
    return n_entries


@kernel
def _interleave(rows: Array, cells: Array, shard: Shard) -> None:
    """Copy the cells of the shard's pairs into their lanes."""
    sources, start = shard.offsets[0], 0
    for place, pair in enumerate(shard.order):
        batch, lane = divmod(place, BATCH)
        height, width = shard.shapes[batch, 0], shard.shapes[batch, 1]
        for i, token in enumerate(range(sources[pair], sources[pair + 1])):
            row, copy = cells[rows[token] : rows[token + 1]], shard.cells[start + i * width :]
            for j in range(len(row)):
                copy[j, lane] = row[j]
        if lane == BATCH - 1:
            start += height * width


@kernel
def _normalise(
    counts: Array,  # (N_SHARDS, entries) IN, and left at zero
    entries: Array,
    totals: tuple[Array, Array],  # per stem, IN the smoothing, then scratch
    lexicon: Array,  # OUT
) -> None:
    sources, targets = totals
    for entry in range(len(entries)):
        count = np.float32(0)
        for shard in range(N_SHARDS):
            count += counts[shard, entry]
            counts[shard, entry] = 0
        lexicon[entry, 0] = count
        sources[entries[entry, 0]] += count
        targets[entries[entry, 1]] += count
    for total in totals:
        for stem in range(len(total)):
            total[stem] = 1 / total[stem]
    for entry in range(len(entries)):
        count = lexicon[entry, 0]
        lexicon[entry, 0] = count * targets[entries[entry, 1]] + 1e-7
        lexicon[entry, 1] = count * sources[entries[entry, 0]] + 1e-7


def _lay_out(source: Side, target: Side, n_threads: int) -> tuple[list[Shard], Array]:
    """The pairs in batches of like lengths, and the two stems of each entry in the lexicon."""
    offsets, pair_of_token = (source.offsets, target.offsets), source.pair_of_token
    lengths, firsts = np.diff(offsets).T, target.offsets[pair_of_token]
    rows = offsets_of(lengths[pair_of_token, 1])
    stems = source.stems.astype(np.uint32), target.stems.astype(np.uint32)
    cells, latest = np.empty(rows[-1], np.uint32), np.zeros(target.n_stems, np.int32)
    entries = np.zeros((rows[-1] + 1, 2), np.uint32)  # pages that are never written take no memory
    by_stem = np.sort(source.stems.astype(np.int64) << 32 | np.arange(len(firsts))) & 0xFFFFFFFF
    n_entries = _number_entries(by_stem, stems, firsts, rows, latest, cells, entries)

    order = np.lexsort((lengths[:, 1], lengths[:, 0] // 3))
    shapes = np.maximum.reduceat(lengths[order], np.arange(0, len(order), BATCH))
    shard_of_pair = np.arange(len(order)) // BATCH % N_SHARDS

    def fill(number: int) -> Shard:
        own = shapes[number::N_SHARDS].copy()
        lanes = np.full((own.prod(axis=1).sum(), BATCH), PADDING, np.uint32)
        shard = Shard(offsets, stems, order[shard_of_pair == number], own, lanes)
        _interleave(rows, cells, shard)
        return shard

    return list(thread_map(fill, range(min(N_SHARDS, len(shapes))), n_threads)), entries[:n_entries]


def align(source: Side, target: Side, jobs: int | None = None) -> tuple[Array, Array, Array]:
    """The linked tokens of the two corpora, and each link's posterior under both directions."""
    if not (n_tokens := len(source.stems)):
        return source.tokens, target.tokens, np.zeros(0, np.float32)
    n_threads = min(count_jobs(jobs), N_SHARDS)
    shards, entries = _lay_out(source, target, n_threads)
    rooms = [Scratch.of(shard.shapes) for shard in shards]
    mean_places = np.array([len(target.stems), n_tokens]) / (len(source.offsets) - 1)

    def per_stem(value: float) -> tuple[Array, Array]:
        return np.full(source.n_stems, value), np.full(target.n_stems, value)

    chances = Chances(
        np.full((len(entries), 2), 1e-3, np.float32),
        per_stem(NULL * 1e-3),
        np.tile(np.array(FIRST_JUMPS, np.float32), (2, 1)),
    )
    link_counts = np.zeros((N_SHARDS, len(entries)), np.float32)
    partners, strengths = np.empty(n_tokens, np.int64), np.empty(n_tokens, np.float32)

    def count(shard: int) -> Expected:
        counts = Expected(link_counts[shard], per_stem(0.0), np.zeros(chances.jumps.shape))
        wanted = strengths if is_last else strengths[:0]
        expect(shards[shard], chances, is_hmm, rooms[shard], counts, partners, wanted)
        return counts

    n_rounds = N_WORD_ROUNDS + N_HMM_ROUNDS
    with progress("aligning", n_rounds, "round") as bar:
        for number in range(n_rounds):
            is_hmm, is_last = number >= N_WORD_ROUNDS, number == n_rounds - 1
            chances.lexicon[PADDING] = 0
            found = list(thread_map(count, range(len(shards)), n_threads))
            bar.update()
            if is_last:
                break
            totals = per_stem(SMOOTHING if is_hmm else 1e-9)
            _normalise(link_counts, entries, totals, chances.lexicon)
            for side, nulls in enumerate(chances.nulls):
                unlinked = sum(counts.nulls[side] for counts in found) + 0.1
                nulls[:] = NULL * unlinked / np.sum(unlinked)
            if is_hmm:
                jumps = chances.jumps * sum(counts.jumps for counts in found) + 1
                jumps[:, -1] /= mean_places  # a long jump may go anywhere
                chances.jumps[:] = jumps / jumps.sum(axis=1, keepdims=True)
    linked = np.flatnonzero(strengths > LEAST_POSTERIOR)
    return source.tokens[linked], target.tokens[partners[linked]], strengths[linked]
