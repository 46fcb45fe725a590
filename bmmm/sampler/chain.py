"""One Markov chain over the words' class labels."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from bmmm._util.arrays import Array, argsort_descending
from bmmm._util.parallel import map_in_threads
from bmmm.sampler.blocks import Block
from bmmm.sampler.count_table import CountTable
from bmmm.sampler.kernel import (
    ALL_TILES,
    MAX_PAIRS_PER_CALL,
    NO_NOISE,
    KernelCall,
    SamplingOptions,
    ScoringTable,
    WordState,
    evaluate_shared_terms,
    move_words,
    sample_noise,
)
from bmmm.sampler.layout import VECTOR_WIDTH
from bmmm.sampler.marginal_likelihood import LogLikelihood, optimize_prior, sample_prior
from bmmm.sampler.terms import TermBuilder, WordTerms

# With fewer (word, class) pairs than this, waking a thread costs more time than it saves.
MIN_PAIRS_PER_THREAD = 1 << 16
_WORDS_PER_STRIPE = 256
_NOISE_TIME_FRACTION = 1 / 6  # Of the time to sample a word, about this much is drawing its noise.


def _split_range(indices: range, n_parts: int) -> list[range]:
    """Split `indices` into `n_parts` consecutive ranges of nearly equal length."""
    bounds = (indices.start + len(indices) * part // n_parts for part in range(n_parts + 1))
    return [range(start, stop) for start, stop in pairwise(bounds)]


def _assign_batches(blocks: Sequence[Block], n_batches: int) -> list[Array]:
    """Return the word ids of each batch, in visiting order. `n_batches=0` gives one batch."""
    if not n_batches:
        # Words with similar total counts take the same branches, which helps branch prediction.
        totals = [block.matrix @ np.ones(len(block.columns), np.int64) for block in blocks]
        return [argsort_descending(np.sum(totals, axis=0))]
    # The rows are sorted by frequency. Striping them gives every batch, and every thread's part of
    # a batch, the same frequency distribution.
    word_ids = np.arange(blocks[0].matrix.shape[0])
    n_stripes = n_batches * max(len(word_ids) // (n_batches * _WORDS_PER_STRIPE), 1)
    stripes = [word_ids[first::n_stripes] for first in range(n_stripes)]
    return [np.concatenate(stripes[first::n_batches]) for first in range(n_batches)]


@dataclass(frozen=True)
class _WordBatch:
    """The terms and state of a subset of the words, in the order of `word_ids`."""

    word_ids: Array
    terms: WordTerms
    state: WordState
    initial_tile_masks: Array


class Chain:
    """A Gibbs sampler's state: the words' labels, and the table that counts them.

    Args:
        blocks: The features, with a row for each word.
        n_classes: The number of classes.
        labels: Each word's initial class. A word with -1 is assigned one in the first sweep.
            By default no word has a class.
        priors: The initial priors, as in `CountTable`.
        is_fixed: A mask of the words that never move.
        n_batches: 0 is exact sequential Gibbs sampling. Otherwise all the words of a batch are
            scored before any of them moves, so threads can split a batch deterministically.
        tile_width: As in `CountTable`.
        jobs: The maximum number of threads. It does not affect the result.

    Attributes:
        table: The counts of the current labels, and the current priors.
    """

    def __init__(
        self,
        blocks: Sequence[Block],
        n_classes: int,
        labels: Array | None = None,
        *,
        priors: Mapping[str, float] | None = None,
        is_fixed: Array | None = None,
        n_batches: int = 0,
        tile_width: int | None = None,
        jobs: int = 1,
    ) -> None:
        max_count = max(
            blocks[0].matrix.shape[0], *(int(block.matrix.data.sum()) for block in blocks)
        )
        self.table = CountTable(blocks, n_classes, max_count, priors, tile_width)
        self._is_sequential = not n_batches
        batch_word_ids = _assign_batches(blocks, n_batches)
        max_threads = len(batch_word_ids[0]) * n_classes // MIN_PAIRS_PER_THREAD
        if self._is_sequential:  # Only the noise can be drawn on another thread.
            max_threads = min(round(max_threads * _NOISE_TIME_FRACTION) + 1, 2)
        self._n_threads = max(min(jobs, max_threads), 1)
        self._batches: list[_WordBatch] = []
        self._noise = NO_NOISE
        builder = TermBuilder(blocks)
        if not self._is_sequential:
            builder.share_frequent_terms(len(batch_word_ids[0]))
        self._shared_terms = builder.shared
        batch_terms = map_in_threads(builder.build_terms, batch_word_ids, self._n_threads)
        for word_ids, terms in zip(batch_word_ids, batch_terms, strict=True):
            no_labels = np.full(len(word_ids), -1, np.int32)
            tile_masks = np.full(len(word_ids), ALL_TILES)
            state = WordState(no_labels, no_labels.copy(), tile_masks.copy())
            self._batches.append(_WordBatch(word_ids, terms, state, tile_masks))
        if labels is not None:
            self.set_labels(labels, is_fixed)

    def set_labels(self, labels: Array, is_fixed: Array | None = None) -> None:
        """Move every word to its class in `labels`, and exclude the mask `is_fixed` from sweeps."""
        with self._create_executor() as executor:
            for batch in self._batches:
                batch.initial_tile_masks[:] = ALL_TILES
                if is_fixed is not None:
                    batch.initial_tile_masks[is_fixed[batch.word_ids]] = 0
                batch.state.tile_masks[:] = batch.initial_tile_masks
                batch.state.new_labels[:] = labels[batch.word_ids]
                self._update_table(batch, None, executor)

    @property
    def labels(self) -> Array:
        """Each word's current class, in a new array of shape (n_words,)."""
        labels = np.empty(sum(len(batch.word_ids) for batch in self._batches), np.int32)
        for batch in self._batches:
            labels[batch.word_ids] = batch.state.labels
        return labels

    def run_sweep(
        self,
        temperature: float,
        rng: np.random.Generator,
        *,
        margin: float = 0.0,
        rescore_all: bool = True,
    ) -> None:
        """Resample every word's class once.

        Args:
            temperature: The divisor of the log probabilities. 0 selects the most probable class.
            rng: The source of each batch's seed.
            margin: If positive, prune the tiles whose classes all score this many nats below a
                word's best class.
            rescore_all: Whether to score the tiles that earlier sweeps pruned.
        """
        table = self.table.prepare_scoring(self._shared_terms)
        max_pairs = MAX_PAIRS_PER_CALL * self._n_threads
        with self._create_executor() as executor:
            previous_batch = None
            for batch in self._batches:
                if rescore_all:
                    batch.state.tile_masks[:] = batch.initial_tile_masks
                seed = int(rng.integers(1 << 63))
                options = SamplingOptions(
                    float(temperature), seed, self._is_sequential, float(margin)
                )
                call = KernelCall(batch.terms, batch.state, options, table)
                n_words = len(batch.word_ids)
                chunks = _split_range(range(n_words), 1 + n_words * table.n_classes // max_pairs)
                if self._is_sequential:
                    for chunk in chunks:
                        self._sample_in_sequence(call, chunk, executor)
                    return
                self._update_table(previous_batch, table, executor)
                for chunk in chunks:
                    self._run_in_parallel(call.sample_labels, chunk, executor)
                previous_batch = batch
            self._update_table(previous_batch, None, executor)

    def _create_executor(self) -> Executor:
        """Return a pool for all the batches. `call_in_parallel` would start threads for each."""
        return ThreadPoolExecutor(max(self._n_threads - 1, 1))

    def _run_in_parallel(
        self, function: Callable[[range], object], indices: range, executor: Executor
    ) -> None:
        """Call `function` on a part of `indices` in each thread."""
        first_part, *other_parts = _split_range(indices, self._n_threads)
        futures = [executor.submit(function, part) for part in other_parts]
        function(first_part)
        for future in futures:
            future.result()

    def _update_table(
        self, batch: _WordBatch | None, table: ScoringTable | None, executor: Executor
    ) -> None:
        """Move the words of `batch` to their new labels, then evaluate `table`'s shared terms."""

        def update_vectors(vectors: range) -> None:
            columns = VECTOR_WIDTH * vectors.start, VECTOR_WIDTH * vectors.stop
            if batch:
                move_words(batch.terms, *batch.state[:2], self.table.counts, *columns)
            if table:
                evaluate_shared_terms(self._shared_terms, table, *columns)

        n_vectors = self.table.counts.shape[1] // VECTOR_WIDTH
        self._run_in_parallel(update_vectors, range(n_vectors), executor)
        if batch:
            batch.state.labels[:] = batch.state.new_labels

    def _sample_in_sequence(self, call: KernelCall, chunk: range, executor: Executor) -> None:
        """Sample the words in `chunk` in order, while another thread draws most of their noise."""
        if self._n_threads == 1:
            call.sample_labels(chunk)
            return
        if len(self._noise) < len(chunk):
            self._noise = np.empty((len(chunk), self.table.counts.shape[1]), np.float32)
        # Each part is short enough that its noise is ready when the previous part ends.
        bounds = [round(len(chunk) * _NOISE_TIME_FRACTION**power) for power in (2, 1, 0)]
        parts = [(chunk[start:stop], self._noise[start:stop]) for start, stop in pairwise(bounds)]
        futures = [
            executor.submit(sample_noise, call.table, call.options.seed, words.start, noise)
            for words, noise in parts
        ]
        call.sample_labels(chunk[: bounds[0]])
        for future, (words, noise) in zip(futures, parts, strict=True):
            future.result()
            call.sample_labels(words, noise)

    def sample_priors(self, rng: np.random.Generator) -> float:
        """Update α and each β by Metropolis-Hastings, and return the new log joint."""
        return self._update_priors(partial(sample_prior, rng=rng))

    def optimize_priors(self) -> float:
        """Update α and each β by a Newton step, and return the log joint before the update."""
        return self._update_priors(optimize_prior)

    def _update_priors(
        self, update_prior: Callable[[float, LogLikelihood], tuple[float, float]]
    ) -> float:
        table = self.table
        log_joint = 0.0
        for name, value in table.priors.items():
            new_value, term = update_prior(value, partial(table.compute_log_likelihood, name))
            table.priors[name] = float(new_value)
            log_joint += float(term)
        return log_joint
