"""Sample many fine-grained classes of a normalized text, in rounds.

After each round, the neighbours' fine classes become features, so that every neighbour is
informative and not only the most frequent words. The sampler can be used on its own:

    text, _ = normalize_corpus(corpus)
    sampler = FineSampler.from_text(text)
    fine_classes = sampler.build_fine_classes(sampler.run_chain(ChainRun(seed=0)).labels)
    labels = fine_classes.merge_classes(14)[fine_classes.labels]
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bmmm._util.arrays import Array
from bmmm.clustering.fine_clustering import FineClasses, split_frequent_words
from bmmm.clustering.reassignment import N_BATCHES, WordRows
from bmmm.features import (
    Affixes,
    Alignment,
    Context,
    Extractor,
    FeatureKind,
    Morfessor,
    NeighbourClasses,
    Orthography,
    Paradigm,
)
from bmmm.features.alignment import ALIGNED_CLASS_BLOCK
from bmmm.features.selection import FeatureDefaults
from bmmm.induce.chains import ChainRun, ChainState
from bmmm.sampler.blocks import Block
from bmmm.sampler.layout import DEFAULT_TILE_WIDTH
from bmmm.text.counts import Counts
from bmmm.text.normalization import RULES_VERSION
lazy from bmmm.sampler.chain import Chain

MIN_FINE_CLASSES = 128
MIN_EARLY_WORDS = 12_000
MIN_ROUNDS = 3
MIN_DEFAULT_SWEEPS = 5
TARGET_TOKEN_VISITS = 6_000_000  # The number of sweeps times the number of tokens.


@dataclass(frozen=True)
class Schedule:
    """The sampling schedule of a `FineSampler`.

    Attributes:
        n_sweeps: The total number of sweeps.
        n_rounds: The number of rounds among which the sweeps are divided.
        temperature: The temperature of every sweep except the last, which has 0.
        margin: Within a round, classes this many nats below a word's best are not scored again.
        early_token_fraction: All rounds except the last sample only the most frequent words that
            cover this fraction of the tokens.
        tile_width: As in `CountTable`.
    """

    n_sweeps: int = 24
    n_rounds: int = 8
    temperature: float = 1.1
    margin: float = 12.0
    early_token_fraction: float = 0.9
    tile_width: int | None = DEFAULT_TILE_WIDTH

    def choose_sweep_count(self, n_tokens: int) -> int:
        """Return the default number of sweeps for a text of `n_tokens`.

        A longer text has more tokens of each word, so its classes converge in fewer sweeps.
        """
        return min(max(round(TARGET_TOKEN_VISITS / n_tokens), MIN_DEFAULT_SWEEPS), self.n_sweeps)

    def replace_sweep_count(self, n_sweeps: int) -> Self:
        """Return a schedule of `n_sweeps`. More give longer rounds, and fewer give fewer rounds."""
        n_rounds = min(max(self.n_rounds * n_sweeps // self.n_sweeps, MIN_ROUNDS), self.n_rounds)
        return replace(self, n_sweeps=n_sweeps, n_rounds=n_rounds)


SCHEDULE = Schedule()

FEATURES = FeatureDefaults(
    (
        Context(n_words=300, damping=0.7),
        Affixes(suffixes=(1, 2, 3, 4), prefixes=(2, 3)),
        Orthography(joint=True),
        Paradigm(),
    )
)

# For each feature type, the weights of all its blocks, or of each block by name. A tuple has a
# weight for each stage.
type BlockWeights = Mapping[type[FeatureKind], tuple[float, ...] | Mapping[str, tuple[float, ...]]]
SAMPLING_STAGE = 0
REASSIGNMENT_STAGE = 1

# The spelling features are correlated, so at full weight they would determine the classes.
BLOCK_WEIGHTS: BlockWeights = {
    Context: (0.6, 0.1),
    NeighbourClasses: (0.8, 0.65),
    Affixes: {
        "suffix1": (0.8, 0.25),
        "suffix2": (0.7, 0.35),
        "suffix3": (0.3, 0.3),
        "suffix4": (0.3, 0.3),
        "prefix2": (0.3, 0.3),
        "prefix3": (0.3, 0.5),
    },
    Orthography: {"shape": (2.0, 2.0)},
    Paradigm: (0.45, 0.5),
    Morfessor: (0.3, 0.3),
    Alignment: (0.7, 0.6),
}


def _scale_weight(block: Block, feature: FeatureKind, weights: BlockWeights, stage: int) -> Block:
    """Multiply the weight of `block`, which is from `feature`, by its entry in `weights` if any."""
    entry = next((weights[key] for key in weights if isinstance(feature, key)), {})
    if isinstance(entry, Mapping):
        base_name = block.name.partition(" #")[0]  # A repeated name has a suffix such as " #2".
        entry = entry.get(base_name, (1.0, 1.0))
    return replace(block, weight=block.weight * entry[stage])


@dataclass(frozen=True, eq=False, repr=False)
class FineSampler:
    """A text's features and the sampling settings, which any number of chains can share.

    Attributes:
        text: The normalized text.
        extractor: The fitted extractor of the features that are the same in every round.
        blocks: Those features, for every word of `text`.
        pins: The class that each sampled word is pinned to, or -1. The sampled words are the
            `len(pins)` most frequent.
        n_fine: The number of classes to sample.
        schedule: The sampling schedule.
        weights: The multipliers of the blocks' weights.
    """

    text: Counts
    extractor: Extractor
    blocks: list[Block]
    pins: Array
    n_fine: int
    schedule: Schedule
    weights: BlockWeights

    @classmethod
    def from_text(
        cls,
        text: Counts,
        n_fine: int = MIN_FINE_CLASSES,
        features: Sequence[FeatureKind] = FEATURES.features,
        *,
        schedule: Schedule = SCHEDULE,
        n_sampled: int | None = None,
        pins: Array | None = None,
        jobs: int = 1,
    ) -> Self:
        """Fit and extract the features of a text.

        Args:
            text: The normalized text.
            n_fine: The number of classes. It is capped at the number of sampled words.
            features: The features to extract.
            schedule: The sampling schedule.
            n_sampled: The number of most frequent words to sample, by default all.
            pins: The class that each sampled word is pinned to, or -1. If it is given, its length
                replaces `n_sampled`.
            jobs: The number of threads for the extraction.
        """
        if pins is None:
            pins = np.full(n_sampled or len(text.words), -1)
        extractor, blocks = Extractor.fit(text, features, jobs=jobs)
        return cls(text, extractor, blocks, pins, min(n_fine, len(pins)), schedule, BLOCK_WEIGHTS)

    @property
    def n_sampled(self) -> int:
        """The number of most frequent words that get a fine class."""
        return len(self.pins)

    def replace_settings(self, n_fine: int, weights: BlockWeights) -> Self:
        """Return a sampler that shares these features, with `n_fine` classes and `weights`."""
        return replace(self, n_fine=min(n_fine, self.n_sampled), weights=weights)

    def pad_labels(self, labels: Array) -> Array:
        """Extend the most frequent words' `labels` to the whole vocabulary, with -1."""
        return np.pad(labels, (0, len(self.text.words) - len(labels)), constant_values=-1)

    def run_chain(self, run: ChainRun) -> ChainState:
        """Run one chain in the context `run`, or resume it, and return its final state."""
        n_sweeps = self.schedule.n_sweeps
        state = run.load_state(self._create_initial_labels(), self.n_fine)
        for sweeps in np.array_split(np.arange(n_sweeps), self.schedule.n_rounds):
            if not len(sweeps) or sweeps[0] < len(state.trace):
                continue  # The round is empty, or the checkpoint includes it.
            is_final = sweeps[-1] == n_sweeps - 1
            n_words = self.n_sampled if is_final else self._count_early_words()
            self._run_round(run, state, sweeps.tolist(), n_words)
            run.save_state(state, lambda: state.labels, is_final)
        return state

    def build_fine_classes(self, labels: Array, min_classes: int = 1, jobs: int = 1) -> FineClasses:
        """Prepare a chain's classes for merging.

        Args:
            labels: The chain's final labels.
            min_classes: The minimum number of fine classes.
            jobs: The number of threads.
        """
        translation_counts = [
            block.matrix for block in self.blocks if block.group == ALIGNED_CLASS_BLOCK
        ]
        linear_scale = max(self.n_fine / MIN_FINE_CLASSES, 1.0)
        return FineClasses.from_labels(
            self.text, labels, self.pins >= 0, min_classes, translation_counts, jobs, linear_scale
        )

    def build_word_rows(self, labels: Array, min_classes: int, normalized_ids: Array) -> WordRows:
        """Extract the features with which rare words are reassigned.

        Args:
            labels: As in `build_fine_classes`.
            min_classes: As in `build_fine_classes`.
            normalized_ids: The index in `text` of each word of the original text.
        """
        fine_labels, parent_classes = split_frequent_words(labels, self.pins >= 0, min_classes)
        extractor, blocks = self._extract_features(
            fine_labels, len(parent_classes), REASSIGNMENT_STAGE
        )
        return WordRows(
            self.text.words, normalized_ids, blocks, self.n_sampled, extractor, RULES_VERSION
        )

    def _run_round(self, run: ChainRun, state: ChainState, sweeps: list[int], n_words: int) -> None:
        """Run the numbered `sweeps` over the `n_words` most frequent words, and update `state`."""
        schedule = self.schedule
        previous_labels = state.labels if sweeps[0] else None
        _, blocks = self._extract_features(previous_labels, self.n_fine, SAMPLING_STAGE)
        chain = Chain(
            [block.select_first_rows(n_words) for block in blocks],
            self.n_fine,
            state.labels[:n_words],
            priors=state.priors,
            is_fixed=self.pins[:n_words] >= 0,
            n_batches=N_BATCHES,
            tile_width=schedule.tile_width,
            jobs=run.jobs,
        )
        del blocks  # The chain has its own packed copy.
        for sweep in sweeps:
            temperature = schedule.temperature if sweep < schedule.n_sweeps - 1 else 0.0
            # Sweep 0 scores against nearly empty classes, so sweep 1 ignores what it pruned.
            rescore_all = sweep in (sweeps[0], 1)
            rng = run.create_rng(sweep)
            chain.run_sweep(temperature, rng, margin=schedule.margin, rescore_all=rescore_all)
            log_joint = chain.optimize_priors()
            run.record_sweep(state, temperature, log_joint, chain.table.priors)
        state.labels = np.pad(chain.labels, (0, self.n_sampled - n_words), constant_values=-1)

    def _extract_features(
        self, labels: Array | None, n_classes: int, stage: int
    ) -> tuple[Extractor, list[Block]]:
        """Return an extractor and its blocks, with the weights of `stage`.

        If `labels` is given, they include the neighbours' classes, with the window, damping and
        weight of the first `Context` feature.
        """
        contexts = [feature for feature in self.extractor.features if isinstance(feature, Context)]
        class_features = []
        if contexts and labels is not None:
            neighbour_classes = NeighbourClasses(
                words=self.text.words,
                labels=self.pad_labels(labels),
                n_classes=n_classes,
                window=contexts[0].window,
                damping=contexts[0].damping,
                weight=contexts[0].weight,
            )
            class_features.append(neighbour_classes)
        class_extractor, class_blocks = Extractor.fit(self.text, class_features)
        features = self.extractor.features + class_extractor.features
        layouts = self.extractor.layouts + class_extractor.layouts
        weighted_layouts = [
            [_scale_weight(block, feature, self.weights, stage) for block in layout]
            for feature, layout in zip(features, layouts, strict=True)
        ]
        extractor = Extractor(features, weighted_layouts)
        blocks = [
            replace(block, weight=template.weight)
            for block, template in zip(self.blocks + class_blocks, extractor.layout, strict=True)
        ]
        return extractor, blocks

    def _create_initial_labels(self) -> Array:
        """Seed a class with each group of pinned words, and each other with one frequent word."""
        labels = np.full(self.n_sampled, -1, np.int32)
        is_pinned = self.pins >= 0
        pinned_classes, pinned_labels = np.unique(self.pins[is_pinned], return_inverse=True)
        labels[is_pinned] = pinned_labels
        seed_ids = np.flatnonzero(~is_pinned)[: self.n_fine - len(pinned_classes)]
        labels[seed_ids] = len(pinned_classes) + np.arange(len(seed_ids))
        return labels

    def _count_early_words(self) -> int:
        """Return the number of most frequent words to sample in all rounds except the last.

        Rare words take most of a sweep's time, and have little effect on the classes.
        """
        cumulative_tokens = np.cumsum(self.text.frequencies[: self.n_sampled])
        n_early_tokens = self.schedule.early_token_fraction * cumulative_tokens[-1]
        n_frequent = np.searchsorted(cumulative_tokens, n_early_tokens) + 1
        last_seed_id = np.flatnonzero(self._create_initial_labels() >= 0)[-1]
        return int(min(max(n_frequent, MIN_EARLY_WORDS, last_seed_id + 1), self.n_sampled))
