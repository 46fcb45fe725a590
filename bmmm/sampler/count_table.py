"""The sampler's sufficient statistics: feature counts by class, and their priors."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from bmmm._util.arrays import Array, compute_offsets
from bmmm._util.sparse import build_csr
from bmmm.sampler.blocks import Block
from bmmm.sampler.layout import (
    DEFAULT_TILE_WIDTH,
    MAX_VECTORS_PER_TILE,
    VECTOR_WIDTH,
    allocate_aligned,
    compute_block_offsets,
)
lazy from bmmm.sampler import kernel
lazy from bmmm.sampler.marginal_likelihood import compute_log_marginal
lazy from bmmm.sampler.terms import MAX_SMALL_COUNT, SharedTerms

ALPHA_KEY = "alpha"
INITIAL_ALPHA = 1.0
INITIAL_BETA = 0.1
_MAX_FLOAT32_INTEGER = 1 << 24
_EXPONENT_MARGIN = 3  # The binary orders of magnitude by which products stay inside their type.


def _choose_tile_width(n_classes: int) -> int:
    """Return the narrowest tile width that covers `n_classes` in the minimum number of tiles."""
    n_vectors = math.ceil(n_classes / VECTOR_WIDTH)
    n_tiles = math.ceil(n_vectors / MAX_VECTORS_PER_TILE)
    return VECTOR_WIDTH * math.ceil(n_vectors / n_tiles)


class CountTable:
    """The counts and priors against which a word is scored. A new table is empty.

    Args:
        blocks: The blocks to count. Only their names, groups, columns and weights are read.
        n_classes: The number of classes.
        max_count: An upper bound on the sum of any row of the table.
        priors: Initial values for any keys of the attribute `priors`.
        tile_width: The number of classes that are scored at once: 16, 32, 48 or 64. By default it
            is chosen from `n_classes`.

    Attributes:
        counts: The counts, arranged as `layout.py` describes. They are float32 if that is
            exact up to `max_count`, and otherwise float64.
        priors: α under the key "alpha", and the β of each group of blocks under "beta <group>".
    """

    def __init__(
        self,
        blocks: Sequence[Block],
        n_classes: int,
        max_count: int,
        priors: Mapping[str, float] | None = None,
        tile_width: int | None = None,
    ) -> None:
        self.n_classes = n_classes
        self._max_count = max_count
        self._block_weights = [block.weight for block in blocks]
        column_counts = [len(block.columns) for block in blocks]
        self._block_offsets = compute_block_offsets(column_counts).tolist()
        self._blocks_by_prior: dict[str, list[int]] = {}
        for index, block in enumerate(blocks):
            self._blocks_by_prior.setdefault(f"beta {block.group or block.name}", []).append(index)
        defaults = {ALPHA_KEY: INITIAL_ALPHA, **dict.fromkeys(self._blocks_by_prior, INITIAL_BETA)}
        self.priors = {name: (priors or {}).get(name, value) for name, value in defaults.items()}

        tile_width = tile_width or _choose_tile_width(n_classes)
        n_tiles = math.ceil(n_classes / tile_width)
        self._tile_shape = (0,) * (tile_width // VECTOR_WIDTH)
        dtype = np.float32 if max_count <= _MAX_FLOAT32_INTEGER else np.float64
        shape = self._block_offsets[-1], n_tiles * tile_width
        self.counts = allocate_aligned(shape, dtype)

    def to_state(self) -> dict[str, Any]:
        """Return the counts, as a sparse integer matrix without padding, and the priors."""
        # This is several times as fast as SciPy's conversion. The padding is all zeros.
        indices = np.flatnonzero(self.counts != 0)
        rows, columns = np.divmod(indices, self.counts.shape[1])
        row_offsets = compute_offsets(np.bincount(rows, minlength=len(self.counts)))
        values = self.counts.ravel()[indices].astype(np.int64)
        counts = build_csr(values, columns, row_offsets, self.n_classes)
        return {"counts": counts, "priors": self.priors}

    @classmethod
    def from_state(cls, blocks: Sequence[Block], n_classes: int, state: dict[str, Any]) -> Self:
        """Rebuild a table of `blocks` and `n_classes` from the `state` that `to_state` returned."""
        max_count = int(state["counts"].sum(axis=1).max())
        table = cls(blocks, n_classes, max_count, state["priors"], DEFAULT_TILE_WIDTH)
        table.counts[:, :n_classes] = state["counts"].toarray()
        if table.counts.min() < 0 or not all(prior > 0 for prior in table.priors.values()):
            raise ValueError("counts must be >= 0, and priors must be > 0")
        return table

    def compute_row_priors(self) -> Array:
        """Return each row's prior: α for the sizes, β for a value, and Fβ for F values' total."""
        row_priors = np.full(len(self.counts), self.priors[ALPHA_KEY], np.float64)
        for name, block_indices in self._blocks_by_prior.items():
            for index in block_indices:
                first_row = self._block_offsets[index]
                total_row = self._block_offsets[index + 1] - 1
                row_priors[first_row:total_row] = self.priors[name]
                row_priors[total_row] = self.priors[name] * (total_row - first_row)
        return row_priors

    def compute_log_likelihood(self, prior_name: str, candidates: Array) -> Array:
        """Return the part of the log joint that depends on one prior, for each candidate value.

        Args:
            prior_name: A key of `priors`.
            candidates: The values of the prior to evaluate, of shape (n_candidates,).
        """
        if prior_name == ALPHA_KEY:
            class_sizes = self.counts[0, : self.n_classes]
            return compute_log_marginal(class_sizes, class_sizes.sum(keepdims=True), candidates)
        log_likelihoods = np.zeros(len(candidates))
        for index in self._blocks_by_prior[prior_name]:
            rows = self.counts[self._block_offsets[index] : self._block_offsets[index + 1]]
            log_marginals = compute_log_marginal(rows[:-1], rows[-1], candidates)
            log_likelihoods += self._block_weights[index] * log_marginals
        return log_likelihoods

    def compute_log_joint(self) -> float:
        """Return log P(classes, features | priors), with each block's term times its weight."""
        log_likelihoods = (
            self.compute_log_likelihood(name, np.array([value]))[0]
            for name, value in self.priors.items()
        )
        return float(sum(log_likelihoods))

    def prepare_scoring(self, shared: SharedTerms) -> kernel.ScoringTable:
        """Return the kernel's view of the counts, the current priors and the `shared` terms.

        Its `shared_scores` are uninitialized: call `kernel.evaluate_shared_terms`.
        """
        dtype = self.counts.dtype.type
        row_priors = self.compute_row_priors()
        # Every factor lies between 2^min_exponent and 2^max_exponent.
        min_exponent = math.log2(min(*self.priors.values(), 1))
        max_exponent = math.log2(self._max_count + row_priors.max() + MAX_SMALL_COUNT)
        exponent_limit = np.finfo(dtype).maxexp - _EXPONENT_MARGIN
        max_factors = max(int(2 * exponent_limit / (max_exponent - min_exponent)), 1)
        shared_shape = 2, len(shared.rows), self.counts.shape[1]
        return kernel.ScoringTable(
            self.counts,
            row_priors.astype(dtype),
            allocate_aligned(shared_shape, np.float32),
            self.n_classes,
            self._tile_shape,
            max_factors,
            dtype(2.0 ** round(-max_factors * (min_exponent + max_exponent) / 2)),
        )
