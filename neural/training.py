"""The training loop. Each restart has two stages, and the weights with the lowest loss are kept.

Every generator is seeded from (seed, restart, epoch), so a checkpoint needs no generator state, and
a resumed run gives exactly the result of an uninterrupted one.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Generator, Tensor
from torch.optim import Optimizer

from bmmm._util.arrays import Array
from bmmm._util.errors import InputError
from bmmm._util.progress import create_progress_bar
from bmmm.io.checkpoint import Checkpoint
from bmmm.neural.batches import NetworkInput
from bmmm.neural.devices import to_arrays, to_tensors
from bmmm.neural.distributed import DistributedContext
from bmmm.neural.fine_tuning import EncoderTuner
from bmmm.neural.inference import CorpusPredictor
from bmmm.neural.layers import create_generator
from bmmm.neural.network import MaskedPosNetwork
from bmmm.neural.objectives import (
    DenseMaskedWordLoss,
    DistillationLoss,
    MaskedWordLoss,
    ReconstructionLoss,
    TrainingObjective,
    VectorSource,
)
from bmmm.neural.quantization import quantize_dense_codes, quantize_logits
from bmmm.neural.steps import create_step_runner

LEARNING_RATE_DECAY = 0.1
MAX_PLATEAUS = 2  # A restart stops early at this plateau. Each earlier one decays the rate.

type CheckpointState = dict[str, Any]


class Check(NamedTuple):
    """An evaluation of the loss over the whole corpus.

    Attributes:
        restart: The index of the restart, from 0.
        epoch: The number of completed epochs, excluding pretraining.
        loss: The loss, in nats per token.
    """

    restart: int
    epoch: int
    loss: float


def count_plateaus(losses: Iterable[float], max_stalled_checks: int) -> int:
    """Count how often more than `max_stalled_checks` consecutive `losses` set no new minimum."""
    best_loss = math.inf
    n_stalled_checks = 0
    n_plateaus = 0
    for loss in losses:
        if loss < best_loss:
            best_loss = loss
            n_stalled_checks = 0
        else:
            n_stalled_checks += 1
        if n_stalled_checks > max_stalled_checks:
            n_stalled_checks = 0
            n_plateaus += 1
    return n_plateaus


@dataclass
class NetworkTrainer:
    """The state of one fit.

    Attributes:
        create_network: Returns a network that is initialized from a generator.
        inputs: The training corpus and the configuration.
        tuner: The pretrained encoder, if it is fine-tuned.
        teacher_tags: The teacher's tag for each token, on `device`, or None to train from scratch.
        seed: The random seed.
        device: The device to train on.
        distributed: This process's rank, and the number of processes.
        checkpoint: The file to resume from and to update after each epoch.
        on_check: Called after each evaluation.
        history: The evaluations so far, of all restarts.
        best_weights: The network's state dict at the evaluation with the lowest loss.
        best_encoder_weights: The fine-tuned encoder's weights at that evaluation.
    """

    create_network: Callable[[Generator], MaskedPosNetwork]
    inputs: NetworkInput
    tuner: EncoderTuner | None
    teacher_tags: Tensor | None
    seed: int
    device: torch.device
    distributed: DistributedContext
    checkpoint: Checkpoint | None
    on_check: Callable[[Check, MaskedPosNetwork], None]
    history: list[Check] = field(default_factory=list)
    best_weights: dict[str, Array] = field(default_factory=dict)
    best_encoder_weights: dict[str, Array] | None = None

    def train_network(self) -> MaskedPosNetwork:
        """Run the remaining restarts, and return the network with the lowest loss."""
        config = self.inputs.config
        pretrained_weights = None
        if self.tuner is not None and config.restarts > 1:
            pretrained_weights = self.tuner.encoder.copy_tunable_weights()
        saved_state = self._read_checkpoint()
        first_restart = saved_state["restart"] if saved_state else 0
        n_epochs = config.pretraining_epochs + config.epochs
        is_primary = self.distributed.rank == 0
        with create_progress_bar("mposm", config.restarts * n_epochs, "epoch", is_primary) as bar:
            for restart in range(first_restart, config.restarts):
                if restart > first_restart:
                    self._load_encoder_weights(pretrained_weights)
                for epoch in self._run_restart(restart, saved_state):
                    bar.update(restart * n_epochs + epoch + 1 - bar.n)
                saved_state = None
        self._load_encoder_weights(self.best_encoder_weights)
        network = self.create_network(create_generator(self.seed))
        network.load_state_dict(to_tensors(self.best_weights))
        return network.to(self.device)

    @property
    def _vector_source(self) -> VectorSource:
        return self.tuner or self.inputs.encoder_vectors

    def _load_encoder_weights(self, weights: dict[str, Array] | None) -> None:
        if self.tuner is not None and weights is not None:
            self.tuner.encoder.load_tuned_weights(weights)
            self.tuner.store_vectors()

    def _run_restart(self, restart: int, saved_state: CheckpointState | None) -> Iterator[int]:
        """Train one network, and yield the index of each epoch after its checkpoint is written."""
        config = self.inputs.config
        generator = create_generator(self.seed, restart)
        network = self.create_network(generator)
        pretraining = self._create_pretraining_objective(network, generator)
        reconstruction = ReconstructionLoss(network, self._vector_source, self.teacher_tags)
        pretraining_epochs = range(config.pretraining_epochs)
        main_epochs = range(config.pretraining_epochs, config.pretraining_epochs + config.epochs)
        yield from self._run_stage(pretraining, pretraining_epochs, restart, saved_state)
        yield from self._run_stage(reconstruction, main_epochs, restart, saved_state)

    def _create_pretraining_objective(
        self, network: MaskedPosNetwork, generator: Generator
    ) -> TrainingObjective:
        if self.teacher_tags is not None:
            return DistillationLoss(network, self._vector_source, self.teacher_tags)
        # MLM keeps the encoder frozen, which would otherwise learn to leak the masked neighbours.
        encoder_vectors = self.inputs.encoder_vectors
        if network.config.pretraining == "dense":
            return DenseMaskedWordLoss(network, encoder_vectors, generator)
        return MaskedWordLoss(network, encoder_vectors, generator)

    def _run_stage(
        self,
        objective: TrainingObjective,
        epochs: range,
        restart: int,
        saved_state: CheckpointState | None,
    ) -> Iterator[int]:
        """Minimize `objective` in those of `epochs` that come after `saved_state`."""
        config = self.inputs.config
        rank, world_size = self.distributed
        runner = create_step_runner(objective, self.device, self.distributed)
        last_saved_epoch = saved_state["epoch"] if saved_state else -1
        if saved_state and last_saved_epoch in epochs:
            _restore_stage(objective, runner.optimizer, saved_state)
        for epoch in range(max(epochs.start, last_saved_epoch + 1), epochs.stop):
            losses = [check.loss for check in self.history if check.restart == restart]
            n_plateaus = count_plateaus(losses, config.patience)
            if n_plateaus == MAX_PLATEAUS:
                return
            runner.scale_learning_rate(LEARNING_RATE_DECAY**n_plateaus)
            epoch_seed = (self.seed, restart, epoch)
            batches = self.inputs.iter_epoch_batches(epoch_seed, rank, world_size)
            runner.train_epoch(batches, (*epoch_seed, rank + 1))
            objective.store_encoder_vectors()
            n_main_epochs = epoch + 1 - config.pretraining_epochs
            is_check_due = n_main_epochs % config.check_every == 0 or n_main_epochs == config.epochs
            if n_main_epochs == 0:
                self._quantize_codes(objective, restart)
            elif n_main_epochs > 0 and is_check_due:
                self._evaluate_network(objective.network, restart, n_main_epochs)
            self._write_checkpoint(objective, runner.optimizer, restart, epoch)
            yield epoch

    def _quantize_codes(self, objective: TrainingObjective, restart: int) -> None:
        """Initialize the tagger by k-means, if `objective` was pretrained on continuous codes."""
        config = self.inputs.config
        rng = np.random.default_rng((self.seed, restart))
        uses_logits = config.pretraining == "linear" and not config.word_inputs
        if isinstance(objective, DenseMaskedWordLoss):
            quantize_dense_codes(objective, self.inputs, rng)
        elif isinstance(objective, MaskedWordLoss) and uses_logits:
            quantize_logits(objective.network, self.inputs, rng)

    def _evaluate_network(self, network: MaskedPosNetwork, restart: int, epoch: int) -> None:
        """Record the loss over the corpus, and keep the weights if it is the lowest so far."""
        predictor = CorpusPredictor(network, self.inputs)
        predictor.store_log_normalizers()
        local_loss = predictor.compute_loss(self.teacher_tags)
        loss = self.distributed.broadcast_loss(local_loss, self.device)
        if not math.isfinite(loss):
            rates = f"learning_rate={network.config.learning_rate!r}"
            if self.tuner is not None:
                rates += f" or encoder_learning_rate={network.config.encoder_learning_rate!r}"
            raise InputError(
                f"training diverged: the loss is {loss} after epoch {epoch}; lower {rates}"
            )
        if all(loss < check.loss for check in self.history):
            self.best_weights = to_arrays(network.state_dict())
            if self.tuner is not None:
                self.best_encoder_weights = self.tuner.encoder.copy_tunable_weights()
        self.history.append(Check(restart, epoch, loss))
        self.on_check(self.history[-1], network)

    def _write_checkpoint(
        self, objective: TrainingObjective, optimizer: Optimizer, restart: int, epoch: int
    ) -> None:
        if self.checkpoint is None or self.distributed.rank != 0:
            return
        moments = optimizer.state_dict()["state"]
        state = {
            "restart": restart,
            "epoch": epoch,
            "weights": to_arrays(objective.state_dict()),
            "moments": {str(index): to_arrays(tensors) for index, tensors in moments.items()},
            "history": self.history,
            "best": self.best_weights,
            "best_encoder": self.best_encoder_weights,
        }
        self.checkpoint.write_state(state)

    def _read_checkpoint(self) -> CheckpointState | None:
        """Return the checkpoint's state, if there is one, and restore the evaluations from it."""
        state = None if self.checkpoint is None else self.checkpoint.read_state()
        if state is not None:
            self.history = [Check(*values) for values in state["history"]]
            self.best_weights = state["best"]
            self.best_encoder_weights = state["best_encoder"]
        return state


def _restore_stage(
    objective: TrainingObjective, optimizer: Optimizer, state: CheckpointState
) -> None:
    """Load the weights of `objective` and the moments of `optimizer` from a checkpoint."""
    objective.load_state_dict(to_tensors(state["weights"]))
    objective.store_encoder_vectors()
    moments = {int(index): to_tensors(arrays) for index, arrays in state["moments"].items()}
    optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
