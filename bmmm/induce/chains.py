"""Run Markov chains, each with its own random numbers, trace and checkpoint."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.dask import map_on_cluster
from bmmm._util.progress import create_progress_bar
from bmmm.induce.initialization import Initialization
from bmmm.induce.method_config import Runtime
from bmmm.io.archive import report_corruption
from bmmm.io.checkpoint import Checkpoint
from bmmm.models.word_classes import check_ids
from bmmm.sampler.blocks import Block

CHECKPOINT_INTERVAL_SECONDS = 10.0


@dataclass
class ChainState:
    """The resumable state of a chain.

    Attributes:
        labels: Each row's class, or -1 if it has none yet.
        priors: α and each β, by name.
        trace: The log joint, temperature and priors of each completed sweep.
    """

    labels: Array
    priors: dict[str, float] = field(default_factory=dict)
    trace: list[dict[str, float]] = field(default_factory=list)

    def get_trace_columns(self) -> dict[str, Array]:
        """Return `trace` by column. A prior is NaN for the sweeps before its features were used."""
        names = self.trace[-1] if self.trace else ()
        return {name: np.array([row.get(name, np.nan) for row in self.trace]) for name in names}


@dataclass
class ChainRun:
    """The execution context of one chain.

    Attributes:
        seed: The fit's seed.
        chain_index: The chain's index among the fit's chains.
        jobs: The number of threads for this chain.
        checkpoint: Where the chain saves its state, if anywhere.
        on_sweep: A callback after each sweep. It can stop the chain by raising an exception.
    """

    seed: int
    chain_index: int = 0
    jobs: int = 1
    checkpoint: Checkpoint | None = None
    on_sweep: Callable[[], object] | None = None

    def create_rng(self, sweep: int) -> np.random.Generator:
        """Return the generator for `sweep`, where -1 is the initialization.

        Each sweep has its own generator, so a resumed chain is identical to an uninterrupted one.
        """
        return np.random.default_rng([self.seed, self.chain_index, sweep + 1])

    def record_sweep(
        self, state: ChainState, temperature: float, log_joint: float, priors: Mapping[str, float]
    ) -> None:
        """Store a sweep's `temperature`, `log_joint` and `priors` in `state`; call `on_sweep`."""
        state.priors = dict(priors)
        state.trace.append({"log_joint": log_joint, "temperature": float(temperature), **priors})
        if self.on_sweep:
            self.on_sweep()

    def load_state(self, initial_labels: Array, n_classes: int) -> ChainState:
        """Return the checkpoint's state, or if there is none, a state with `initial_labels`.

        Saved labels are validated against `n_classes`.
        """
        if self.checkpoint is None or (saved := self.checkpoint.read_state()) is None:
            return ChainState(initial_labels)
        with report_corruption(self.checkpoint.path):
            check_ids(saved["sample"] + 1, len(initial_labels), n_classes + 1)  # -1 is valid.
            return ChainState(saved["sample"], saved["priors"], saved["trace"])

    def save_state(
        self, state: ChainState, get_labels: Callable[[], Array], is_final: bool
    ) -> None:
        """Write a checkpoint if `is_final` or if `CHECKPOINT_INTERVAL_SECONDS` have elapsed.

        Args:
            state: The priors and trace to write.
            get_labels: Returns the current labels. It is called only if they are written.
            is_final: Whether the chain has finished.
        """
        if self.checkpoint is None:
            return
        if is_final or self.checkpoint.seconds_since_write >= CHECKPOINT_INTERVAL_SECONDS:
            saved = {"sample": get_labels(), "priors": state.priors, "trace": state.trace}
            self.checkpoint.write_state(saved)


# Runs one chain to its end. It must be picklable, so that a Dask worker can run it.
type ChainFunction = Callable[[ChainRun], ChainState]


def sample_best_chain(
    run_chain: ChainFunction,
    blocks: Sequence[Block],
    initialization: Initialization,
    runtime: Runtime,
) -> ChainState:
    """Run independent chains, and return the final state with the highest log joint.

    Args:
        run_chain: The sampler.
        blocks: The sampler's features, for the checkpoint's fingerprint.
        initialization: The initial labels, and the spec with the seed and the number of chains.
        runtime: The threads or the cluster to run on, and the checkpoint path.
    """
    spec = initialization.spec
    n_chains = spec.options["chains"]
    jobs_per_chain = max(runtime.jobs // n_chains, 1)
    runs = [ChainRun(spec.seed, index, jobs_per_chain) for index in range(n_chains)]
    block_data = [(block.name, block.weight, block.matrix) for block in blocks]
    if checkpoint := runtime.create_checkpoint(spec, initialization.initial_labels, block_data):
        for run in runs:
            suffix = f".{run.chain_index}" if run.chain_index else ""
            run.checkpoint = replace(checkpoint, path=checkpoint.path + suffix)
    if runtime.client is None:
        states = _run_in_threads(run_chain, runs, spec.options["sweeps"], runtime.jobs)
    else:
        states = _run_on_cluster(run_chain, runs, runtime.client)
    return max(states, key=lambda state: state.trace[-1]["log_joint"])


def _run_on_cluster(
    run_chain: ChainFunction, runs: list[ChainRun], client: Any
) -> list[ChainState]:
    states = []
    with create_progress_bar("sampling", len(runs), "chain") as progress_bar:
        for state in map_on_cluster(client, run_chain, runs):
            states.append(state)
            progress_bar.update()
    return states


def _run_in_threads(
    run_chain: ChainFunction, runs: list[ChainRun], n_sweeps: int, jobs: int
) -> list[ChainState]:
    """Run the chains on threads, which share the features. The kernel releases the GIL."""
    stop_event = threading.Event()
    with create_progress_bar("sampling", len(runs) * n_sweeps, "sweep") as progress_bar:

        def on_sweep() -> None:
            if stop_event.is_set():
                raise KeyboardInterrupt
            progress_bar.update()

        runs = [replace(run, on_sweep=on_sweep) for run in runs]
        if min(jobs, len(runs)) == 1:
            return list(map(run_chain, runs))
        with ThreadPoolExecutor(jobs) as executor:
            try:
                return list(executor.map(run_chain, runs))
            finally:
                stop_event.set()  # After Ctrl-C or an error, the other chains end their sweep.
