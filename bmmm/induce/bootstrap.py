"""The default method: the paper's model, run in stages so that it learns its own contexts.

1. Normalize capitalization, digits and invisible characters.
2. Sample many fine classes (`fine_classes.py`).
3. Merge the fine classes into K by their similarity (`bmmm.clustering`).
4. Reassign each rare word to its most probable class.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from bmmm._util.arrays import Array
from bmmm._util.errors import InputError
from bmmm._util.parallel import call_in_parallel
from bmmm._util.sparse import count_pairs, encode_one_hot
from bmmm.clustering.fine_clustering import FineClasses
from bmmm.clustering.reassignment import WordRows, create_reassignment_chain, reassign_rare_words
from bmmm.induce.chains import sample_best_chain
from bmmm.induce.fine_classes import FEATURES, MIN_FINE_CLASSES, SCHEDULE, FineSampler
from bmmm.induce.initialization import Initialization, resolve_initialization
from bmmm.induce.method_config import MethodConfig, Runtime
from bmmm.models.mixture import MixtureModel
from bmmm.models.spec import Spec
from bmmm.text.counts import Counts
from bmmm.text.normalization import normalize_corpus
lazy from bmmm.sampler.chain import Chain

METHOD_CONFIG = MethodConfig(FEATURES, {"sweeps": None, "chains": 1, "min_count": 1})
MAX_EXTRA_CLASSES = 1_000
MAX_HAPAXES = 40_000
# The fraction of a fine class's tokens that must have one initial class for it to cast a vote.
MIN_COVERAGE = 0.25
# The maximum similarity that is subtracted from two fine classes with different votes.
CONFLICT_PENALTY = 2.0


def _compute_sampling_limit(text: Counts) -> int:
    """Return the maximum number of words of `text` to sample.

    A large number of hapaxes, such as codes or noise, would dominate the classes. So the further
    their number exceeds `MAX_HAPAXES`, the fewer of them are sampled.
    """
    n_hapaxes = int(np.count_nonzero(text.frequencies == 1))
    n_sampled_hapaxes = min(n_hapaxes, MAX_HAPAXES**2 // max(n_hapaxes, 1))
    return len(text.words) - n_hapaxes + n_sampled_hapaxes


def _prepare_text(text: Counts, initialization: Initialization) -> tuple[Counts, Array, Array]:
    """Normalize `text`, except for its pinned words, and choose the words to sample.

    Returns:
        The normalized text, the index in it of each word of `text`, and the class that each
        sampled word is pinned to, or -1.
    """
    pinned_ids = np.flatnonzero(initialization.pins >= 0)
    normalized_text, normalized_ids = normalize_corpus(text, pinned_ids.tolist())
    if len(normalized_text.words) < initialization.n_classes:
        normalized_text, normalized_ids = normalize_corpus(text, range(len(text.words)))
    n_sampled = initialization.count_sampled_words(
        normalized_text, normalized_ids[pinned_ids], _compute_sampling_limit(normalized_text)
    )
    pins = np.full(n_sampled, -1)
    pins[normalized_ids[pinned_ids]] = initialization.pins[pinned_ids]
    return normalized_text, normalized_ids, pins


def _merge_with_initial_classes(
    fine_classes: FineClasses, initial_counts: Array, pins: Array
) -> Array:
    """Return the class of each fine class, in a merge that the user's initial classes constrain.

    Args:
        fine_classes: The classes to merge.
        initial_counts: The tokens of each fine class that have each initial class, of shape
            (n_fine, n_classes).
        pins: The class that each sampled word is pinned to, or -1.
    """
    n_classes = initial_counts.shape[1]
    has_vote = initial_counts.max(axis=1) >= np.maximum(MIN_COVERAGE * fine_classes.sizes, 1)
    votes = np.where(has_vote, initial_counts.argmax(axis=1), -1)
    cluster_ids = fine_classes.merge_classes(n_classes, pins)
    # The merge is repeated with a penalty only if some cluster has conflicting votes.
    cluster_votes = set(zip(cluster_ids[has_vote], votes[has_vote], strict=True))
    if len(cluster_votes) > len(set(cluster_ids[has_vote])):
        # Initial labels for only a few of the classes are weak evidence about the partition.
        penalty = CONFLICT_PENALTY * np.mean(initial_counts.any(axis=0)) ** 2
        has_conflict = (votes[:, None] != votes) * np.outer(has_vote, has_vote)
        penalized_similarity = fine_classes.similarity - penalty * has_conflict
        penalized_classes = replace(fine_classes, similarity=penalized_similarity)
        cluster_ids = penalized_classes.merge_classes(n_classes, pins)
    # Renumber the clusters without pins, to maximize their overlap with the initial classes.
    new_ids = np.arange(n_classes)
    free_ids = np.setdiff1d(new_ids, pins)
    overlaps = encode_one_hot(cluster_ids, n_classes).T @ initial_counts
    _, assignment = linear_sum_assignment(overlaps[np.ix_(free_ids, free_ids)], maximize=True)
    new_ids[free_ids] = free_ids[assignment]
    return new_ids[cluster_ids]


def fit_model(text: Counts, spec: Spec, runtime: Runtime) -> MixtureModel:
    """Fit the method "bootstrap" to `text`, with the options in `spec` and `runtime`."""
    if spec.init == "random":
        raise InputError("init='random' applies only to the methods 'paper' and 'tokens'")
    n_sweeps = spec.options["sweeps"] or SCHEDULE.choose_sweep_count(text.n_tokens)
    derived_options = () if spec.options["sweeps"] else ("sweeps",)
    spec = replace(
        spec, options={**spec.options, "sweeps": n_sweeps}, derived_options=derived_options
    )
    initialization = resolve_initialization(text, spec, "frequent")
    n_classes = initialization.n_classes
    normalized_text, normalized_ids, pins = _prepare_text(text, initialization)

    sampler = FineSampler.from_text(
        normalized_text,
        max(n_classes + min(n_classes // 2, MAX_EXTRA_CLASSES), MIN_FINE_CLASSES),
        spec.all_features,
        schedule=SCHEDULE.replace_sweep_count(n_sweeps),
        pins=pins,
        jobs=runtime.jobs,
    )
    state = sample_best_chain(sampler.run_chain, sampler.blocks, initialization, runtime)

    def prepare_reassignment() -> tuple[WordRows, Chain]:
        rows = sampler.build_word_rows(state.labels, n_classes, normalized_ids)
        return rows, create_reassignment_chain(rows, n_classes, runtime.jobs)

    tasks: list[Callable[[], Any]] = [
        prepare_reassignment,
        partial(sampler.build_fine_classes, state.labels, n_classes, runtime.jobs),
    ]
    (rows, chain), fine_classes = call_in_parallel(tasks, runtime.jobs)

    if (initial_labels := initialization.initial_labels) is None:
        merged_ids = fine_classes.merge_classes(n_classes, pins)
    else:
        fine_labels = sampler.pad_labels(fine_classes.labels)[normalized_ids]
        has_both = (initial_labels >= 0) & (fine_labels >= 0)
        shape = len(fine_classes.sizes), n_classes
        initial_counts = count_pairs(
            fine_labels[has_both], initial_labels[has_both], shape, text.frequencies[has_both]
        )
        merged_ids = _merge_with_initial_classes(fine_classes, initial_counts.toarray(), pins)
    labels = merged_ids[fine_classes.labels]
    frequencies = normalized_text.frequencies[: sampler.n_sampled]
    is_fixed = reassign_rare_words(chain, frequencies, labels, pins >= 0)
    trace = state.get_trace_columns()
    model = MixtureModel.from_chain(
        text, rows, chain, is_fixed, initialization.spec, trace, fine_classes, runtime.jobs
    )
    initialization.transfer.transfer_names_and_pins(model)
    return model
