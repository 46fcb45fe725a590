"""Score words against a count table without modifying it."""

from collections.abc import Sequence

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.parallel import map_in_threads
from bmmm.sampler.blocks import Block
from bmmm.sampler.count_table import CountTable
from bmmm.sampler.kernel import (
    ALL_TILES,
    MAX_PAIRS_PER_CALL,
    KernelCall,
    SamplingOptions,
    WordState,
    evaluate_shared_terms,
)
from bmmm.sampler.terms import TermBuilder

MIN_WORDS_TO_SHARE = 5_000  # With fewer, choosing the shared terms costs more than they save.


def score_words(
    table: CountTable,
    blocks: Sequence[Block],
    labels: Array | None = None,
    keep_scores: bool = False,
    jobs: int = 1,
) -> tuple[Array, Array]:
    """Find the most probable class of each row of `blocks`.

    Args:
        table: The counts and priors.
        blocks: The words' features, with the same columns as the table's blocks.
        labels: The class in which `table` already counts each word, or -1. A word's counts are
            excluded from that class. By default no word is counted.
        keep_scores: Whether to return the scores.
        jobs: The number of threads.

    Returns:
        The best classes, of shape (n_words,), and the unnormalized log probabilities, of shape
        (n_words, n_classes). The latter has no rows unless `keep_scores`.
    """
    n_words = blocks[0].matrix.shape[0]
    labels = np.full(n_words, -1, np.int32) if labels is None else labels.astype(np.int32)
    best_labels = np.empty(n_words, np.int32)
    builder = TermBuilder(blocks)
    if n_words >= MIN_WORDS_TO_SHARE:
        builder.share_frequent_terms(n_words)
    scoring_table = table.prepare_scoring(builder.shared)
    evaluate_shared_terms(builder.shared, scoring_table, 0, table.counts.shape[1])
    chunk_size = max(MAX_PAIRS_PER_CALL // table.n_classes, 1)

    def score_chunk(start: int) -> Array:
        stop = min(start + chunk_size, n_words)
        terms = builder.build_terms(np.arange(start, stop))
        tile_masks = np.full(stop - start, ALL_TILES)
        state = WordState(labels[start:stop], best_labels[start:stop], tile_masks)
        call = KernelCall(terms, state, SamplingOptions(temperature=0.0), scoring_table)
        return call.sample_labels(range(stop - start), keep_scores=keep_scores)

    chunk_starts = range(0, max(n_words, 1), chunk_size)
    scores = np.concatenate(list(map_in_threads(score_chunk, chunk_starts, jobs)))
    return best_labels, scores
