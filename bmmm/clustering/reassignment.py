"""Reassign rare words after a merge. It is the last step of the default method and of `cut`."""

from dataclasses import dataclass

import numpy as np

from bmmm._util.arrays import Array
from bmmm.clustering.fine_clustering import N_SINGLETON_WORDS
from bmmm.features.extractor import Extractor
from bmmm.sampler.blocks import Block
from bmmm.sampler.layout import DEFAULT_TILE_WIDTH
lazy from bmmm.sampler.chain import Chain

N_BATCHES = 8
N_PRIOR_UPDATES = 3
N_SWEEPS = 2
PRUNING_MARGIN = 3.0
# The token counts from which a word keeps the class that the merge gave it.
MIN_FIXED_COUNT = 50
MIN_FIXED_SINGLETON_COUNT = 5


@dataclass(frozen=True)
class WordRows:
    """The sampler's view of a training text: a row of features for each normalized word.

    Attributes:
        words: Each row's normalized word, most frequent first.
        row_indices: The row of each word of the original text.
        blocks: The features of every row.
        n_sampled: The number of leading rows that were sampled, and that the count table includes.
        extractor: The fitted extractor that computes the same features for new words.
        normalization_version: The version of the normalization rules, or 0 for no normalization.
    """

    words: list[str]
    row_indices: Array
    blocks: list[Block]
    n_sampled: int
    extractor: Extractor
    normalization_version: int

    def get_sampled_blocks(self) -> list[Block]:
        """Return views of `blocks` with only the sampled rows."""
        return [block.select_first_rows(self.n_sampled) for block in self.blocks]


def create_reassignment_chain(rows: WordRows, n_classes: int, jobs: int) -> Chain:
    """Return a chain of `n_classes` on `jobs` threads, in which no row of `rows` has a class."""
    blocks = rows.get_sampled_blocks()
    return Chain(blocks, n_classes, n_batches=N_BATCHES, tile_width=DEFAULT_TILE_WIDTH, jobs=jobs)


def reassign_rare_words(chain: Chain, frequencies: Array, labels: Array, is_pinned: Array) -> Array:
    """Give `chain` the merged `labels`, then move each rare word to its most probable class.

    Frequent words keep their labels. A mixture of K multinomials gains more likelihood by splitting
    nouns by gender than by separating two rare parts of speech, so they would undo the merge.

    Args:
        chain: The result of `create_reassignment_chain`.
        frequencies: Each sampled row's token count.
        labels: Each sampled row's class after the merge.
        is_pinned: A mask of the sampled rows that the user pinned.

    Returns:
        A mask of the rows that could not move.
    """
    is_fixed = is_pinned | (frequencies >= MIN_FIXED_COUNT)
    is_fixed[:N_SINGLETON_WORDS] |= frequencies[:N_SINGLETON_WORDS] >= MIN_FIXED_SINGLETON_COUNT
    # Each class keeps its most frequent word, so that no class becomes empty.
    is_fixed[np.unique(labels, return_index=True)[1]] = True
    chain.set_labels(labels, is_fixed)
    for _ in range(N_PRIOR_UPDATES):
        chain.optimize_priors()
    rng = np.random.default_rng(0)  # It has no effect at temperature 0.
    for sweep in range(N_SWEEPS):
        chain.run_sweep(0.0, rng, margin=PRUNING_MARGIN, rescore_all=sweep == 0)
    return is_fixed
