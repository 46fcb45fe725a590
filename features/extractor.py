"""The extractor, which fits features to a corpus and gives the same columns for any later text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from bmmm._util.arrays import Array
from bmmm._util.errors import InputError
from bmmm._util.parallel import call_in_parallel
from bmmm._util.sparse import build_csr
from bmmm.features.alignment import Alignment
from bmmm.features.base import FeatureKind
from bmmm.features.builtin import (
    deserialize_feature,
    is_built_in,
    replace_missing_features,
    serialize_feature,
)
from bmmm.features.context import Context, NeighbourClasses
from bmmm.features.paradigm import Paradigm
from bmmm.features.spelling import MORPHOLOGY_GROUP, Affixes, Orthography
from bmmm.io.corpus_reader import require_corpus
from bmmm.sampler.blocks import Block
from bmmm.text.counts import Counts

MAX_CUSTOM_COUNT = 2**40

# Other features hold the GIL, and must run on the main thread so that Ctrl-C interrupts them.
_PARALLEL_FEATURES = (Context, Orthography, Affixes, Paradigm)
# A block without a group has a β under its own name, which must not collide with these.
_RESERVED_GROUP_NAMES = (Context.name, NeighbourClasses.name, Alignment.name, MORPHOLOGY_GROUP)


@dataclass
class Extractor:
    """Fitted features, and the columns of their blocks.

    Attributes:
        features: The fitted features.
        layouts: For each feature, its blocks with zero rows.
    """

    features: list[FeatureKind]
    layouts: list[list[Block]]

    @classmethod
    def fit(
        cls, corpus: Counts, features: Sequence[FeatureKind], per_token: bool = False, jobs: int = 1
    ) -> tuple[Self, list[Block]]:
        """Fit `features` to the training corpus.

        Args:
            corpus: The training corpus.
            features: The configured features.
            per_token: Whether the blocks have a row for each token, and not for each word.
            jobs: The number of threads.

        Returns:
            The extractor, and the blocks of `corpus`.
        """
        if not all(type(feature) in _PARALLEL_FEATURES for feature in features):
            jobs = 1
        tasks = [partial(_fit_feature, feature, corpus, per_token) for feature in features]
        extractor = cls([], [])
        all_blocks = []
        name_counts = Counter(_RESERVED_GROUP_NAMES)
        for feature, blocks in call_in_parallel(tasks, jobs):
            for index, block in enumerate(blocks):
                name_counts[block.name] += 1
                if name_counts[block.name] > 1:
                    blocks[index] = replace(block, name=f"{block.name} #{name_counts[block.name]}")
            extractor.features.append(feature)
            extractor.layouts.append([block.select_rows(np.arange(0)) for block in blocks])
            all_blocks += blocks
        return extractor, all_blocks

    @property
    def layout(self) -> list[Block]:
        """The blocks of all features, with zero rows."""
        return [block for layout in self.layouts for block in layout]

    @property
    def linked_fractions(self) -> list[float]:
        """For each translation, the fraction of the training tokens that were linked to it."""
        return [
            feature.linked or 0.0 for feature in self.features if isinstance(feature, Alignment)
        ]

    @property
    def needs_tokens(self) -> bool:
        """Whether any feature requires a `Corpus`, and not only `Counts`."""
        return any(feature.needs_tokens for feature in self.features)

    def get_layouts_by_name(self) -> dict[str, list[Block]]:
        """Return `layouts` keyed by feature name, or for a repeated name by first block name."""
        layouts: dict[str, list[Block]] = {}
        for feature, layout in zip(self.features, self.layouts, strict=True):
            name = layout[0].name if feature.name in layouts else feature.name
            layouts[name] = layout
        return layouts

    def attach_features(self, custom_features: Iterable[FeatureKind]) -> None:
        """Replace the placeholders of a loaded extractor with `custom_features`, in order."""
        self.features = replace_missing_features(self.features, custom_features)

    def transform(
        self, corpus: Counts, word_ids: Array | None = None, per_token: bool = False
    ) -> list[Block]:
        """Return the blocks of another corpus, with the columns of the training corpus.

        Args:
            corpus: The text to extract features from.
            word_ids: The word of each row, by default all of `corpus.words`.
            per_token: Whether to return a row for each token instead.
        """
        if word_ids is None:
            word_ids = np.arange(len(corpus.words))
        n_rows = corpus.n_tokens if per_token else len(word_ids)
        aligned_blocks = []
        for feature, layout in zip(self.features, self.layouts, strict=True):
            if per_token:
                blocks = feature.compute_token_blocks(require_corpus(corpus))
            else:
                blocks = feature.compute_word_blocks(corpus, word_ids)
            for index, reference in enumerate(layout):
                if blocks:
                    block = _prepare_block(blocks[index], feature, n_rows)
                    matrix = block.align_columns(reference).matrix
                else:
                    matrix = sparse.csr_array((n_rows, len(reference.columns)), dtype=np.int64)
                aligned_blocks.append(replace(reference, matrix=matrix))
        return aligned_blocks

    def to_state(self) -> list[dict[str, Any]]:
        """Return the extractor as JSON values and arrays."""
        return [
            {"feature": serialize_feature(feature), "blocks": list(map(_serialize_layout, layout))}
            for feature, layout in zip(self.features, self.layouts, strict=True)
        ]

    @classmethod
    def from_state(cls, state: list[dict[str, Any]]) -> Self:
        """Rebuild an extractor from the result of `to_state`."""
        features = [deserialize_feature(entry["feature"]) for entry in state]
        layouts = [list(map(_deserialize_layout, entry["blocks"])) for entry in state]
        return cls(features, layouts)


def _fit_feature(
    feature: FeatureKind, corpus: Counts, per_token: bool
) -> tuple[FeatureKind, list[Block]]:
    """Return the fitted feature, and its blocks for `corpus` without their rare columns."""
    feature = feature.learn(require_corpus(corpus) if feature.needs_tokens else corpus)
    if per_token:
        corpus = require_corpus(corpus)
        blocks = feature.compute_token_blocks(corpus)
        row_word_ids = corpus.ids
        n_rows = corpus.n_tokens
    else:
        blocks = feature.blocks(corpus)
        row_word_ids = None
        n_rows = len(corpus.words)
    if not blocks:
        raise InputError(f"the feature {feature.name} returned no blocks")
    blocks = [
        _prepare_block(block, feature, n_rows).drop_rare_columns(row_word_ids) for block in blocks
    ]
    return feature.strip_training_data(), blocks


def _prepare_block(block: Block, feature: FeatureKind, n_rows: int) -> Block:
    """Validate `block` for compiled code, which checks no bounds, and apply `feature.weight`."""
    matrix = sparse.csr_array(block.matrix)
    if matrix.shape != (n_rows, len(block.columns)):
        raise InputError(
            f"the block {block.name} has shape {matrix.shape}, "
            f"but there are {n_rows} words and {len(block.columns)} columns"
        )
    weight = block.weight * feature.weight
    if is_built_in(feature):
        return replace(block, weight=weight)
    counts = np.nan_to_num(matrix.data, nan=-1).clip(-1, MAX_CUSTOM_COUNT).astype(np.int64)
    if (counts < 0).any() or (counts != matrix.data).any():
        raise InputError(f"the block {block.name} must hold integer counts >= 0")
    matrix = build_csr(counts, matrix.indices.copy(), matrix.indptr.copy(), matrix.shape[1])
    matrix.check_format(full_check=True)
    matrix.sum_duplicates()
    return replace(block, matrix=matrix, weight=weight)


def _serialize_layout(block: Block) -> dict[str, Any]:
    return {
        "name": block.name,
        "group": block.group,
        "weight": block.weight,
        "columns": block.columns,
    }


def _deserialize_layout(state: dict[str, Any]) -> Block:
    empty_matrix = sparse.csr_array((0, len(state["columns"])), dtype=np.int64)
    return Block(state["name"], empty_matrix, state["columns"], state["weight"], state["group"])
