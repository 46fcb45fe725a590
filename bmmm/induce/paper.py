"""BMMM as published (Christodoulopoulos, Goldwater and Steedman 2011): annealed Gibbs sampling."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bmmm._util.arrays import Array
from bmmm.clustering.reassignment import WordRows
from bmmm.features import Alignment, Context, Extractor, Morfessor, Orthography
from bmmm.features.context import BOUNDARY_COLUMN
from bmmm.features.selection import FeatureDefaults
from bmmm.induce.chains import ChainRun, ChainState, sample_best_chain
from bmmm.induce.initialization import Initialization, resolve_initialization
from bmmm.induce.method_config import MethodConfig, Runtime
from bmmm.models.mixture import MixtureModel
from bmmm.models.spec import Spec
from bmmm.sampler.blocks import Block
from bmmm.sampler.chain import Chain
from bmmm.text.counts import Counts

METHOD_CONFIG = MethodConfig(
    FeatureDefaults((Context(), Morfessor(), Orthography())),
    {"sweeps": 2_000, "chains": 1, "min_count": 1},
)
FINAL_TEMPERATURE = 0.66
SIGMOID_RANGE = (-6, 6)


def compute_temperatures(n_sweeps: int) -> Array:
    """Return the annealing schedule, of shape (n_sweeps,).

    It is a sigmoid from 2 down to 1, then linear down to `FINAL_TEMPERATURE` over the last fifth.
    """
    n_linear = math.ceil(n_sweeps / 5)
    sigmoid = 1 + 1 / (1 + np.exp(np.linspace(*SIGMOID_RANGE, n_sweeps - n_linear)))
    linear = np.linspace(FINAL_TEMPERATURE, 1, n_linear, endpoint=False)[::-1]
    return np.concatenate([sigmoid, linear])


def _create_initial_labels(initialization: Initialization, word_ids: Array, run: ChainRun) -> Array:
    """Return the initial class of each row, where row i belongs to the word `word_ids[i]`."""
    n_classes = initialization.n_classes
    if initialization.initial_labels is not None:
        labels = initialization.initial_labels[word_ids]  # The first sweep replaces each -1.
    else:
        labels = run.create_rng(-1).integers(n_classes, size=len(word_ids), dtype=np.int32)
        if initialization.spec.init == "frequent":
            labels = np.where(word_ids < n_classes, word_ids, labels)
    pins = initialization.pins[word_ids]
    return np.where(pins >= 0, pins, labels)


def _run_chain(
    blocks: Sequence[Block], word_ids: Array, initialization: Initialization, run: ChainRun
) -> ChainState:
    n_classes = initialization.n_classes
    n_sweeps = initialization.spec.options["sweeps"]
    state = run.load_state(_create_initial_labels(initialization, word_ids, run), n_classes)
    is_pinned = initialization.pins[word_ids] >= 0
    chain = Chain(
        blocks, n_classes, state.labels, priors=state.priors, is_fixed=is_pinned, jobs=run.jobs
    )
    temperatures = compute_temperatures(n_sweeps)
    for sweep in range(len(state.trace), n_sweeps):
        rng = run.create_rng(sweep)
        chain.run_sweep(temperatures[sweep], rng)
        log_joint = chain.sample_priors(rng)
        run.record_sweep(state, temperatures[sweep], log_joint, chain.table.priors)
        run.save_state(state, lambda: chain.labels, is_final=sweep == n_sweeps - 1)
    state.labels = chain.labels
    return state


def anneal_chains(
    blocks: Sequence[Block], word_ids: Array, initialization: Initialization, runtime: Runtime
) -> tuple[Chain, dict[str, Array]]:
    """Run the annealed chains, and return the best one and its trace.

    Args:
        blocks: The features, with a row for each word type or for each token.
        word_ids: The word type of each row.
        initialization: The spec, initial labels and pins.
        runtime: The execution settings.
    """
    # The chain function may be sent to Dask workers, which do not need the translations.
    stripped = replace(initialization, spec=initialization.spec.strip_translations())
    run_chain = partial(_run_chain, blocks, word_ids, stripped)
    state = sample_best_chain(run_chain, blocks, initialization, runtime)
    chain = Chain(blocks, initialization.n_classes, state.labels, priors=state.priors)
    return chain, state.get_trace_columns()


def _drop_boundary_column(block: Block) -> Block:
    is_context = block.group in (Context.name, Alignment.name)
    if not is_context or block.columns[-1:] != [BOUNDARY_COLUMN]:
        return block
    return replace(block, matrix=block.matrix[:, :-1], columns=block.columns[:-1])


def extract_paper_features(
    text: Counts, spec: Spec, per_token: bool = False
) -> tuple[Extractor, list[Block]]:
    """Call `Extractor.fit` with the paper's variants of the features in `spec`.

    The paper's contexts are words, so the sentence boundary is dropped. With it, some classes would
    be spent on the words that start or end sentences.

    Args:
        text: The training text.
        spec: The fit's spec.
        per_token: Whether the blocks have a row for each token instead of each word type.
    """
    features = [feature.to_paper_variant() for feature in spec.all_features]
    extractor, blocks = Extractor.fit(text, features, per_token)
    layouts = [list(map(_drop_boundary_column, layout)) for layout in extractor.layouts]
    return Extractor(extractor.features, layouts), list(map(_drop_boundary_column, blocks))


def fit_model(text: Counts, spec: Spec, runtime: Runtime) -> MixtureModel:
    """Fit the method "paper" to `text`, with the options in `spec` and `runtime`."""
    initialization = resolve_initialization(text, spec, "random")
    extractor, blocks = extract_paper_features(text, spec)
    is_pinned = initialization.pins >= 0
    n_sampled = initialization.count_sampled_words(text, np.flatnonzero(is_pinned))
    word_ids = np.arange(len(text.words), dtype=np.int32)
    rows = WordRows(text.words, word_ids, blocks, n_sampled, extractor, normalization_version=0)
    chain, trace = anneal_chains(
        rows.get_sampled_blocks(), word_ids[:n_sampled], initialization, runtime
    )
    model = MixtureModel.from_chain(
        text, rows, chain, is_pinned[:n_sampled], initialization.spec, trace
    )
    initialization.transfer.transfer_names_and_pins(model)
    return model
