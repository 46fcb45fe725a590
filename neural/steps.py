"""Optimizer steps, which a single CUDA GPU replays from a CUDA graph.

A step is hundreds of small kernels, and Python takes several times as long to launch them as the
GPU takes to run them. A graph launches them all in one call, but fixes their shapes and addresses.
"""

from collections.abc import Iterable, Sequence
from itertools import batched
from typing import override

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer

from bmmm._util.arrays import Array
from bmmm.neural.batches import TrainingBatch
from bmmm.neural.devices import DeviceCopy, allow_tf32, upload_batches
from bmmm.neural.distributed import DistributedContext
from bmmm.neural.fine_tuning import EncoderTuner
from bmmm.neural.layers import compute_seed
from bmmm.neural.objectives import TrainingObjective
from bmmm.neural.padding import measure_tokens, measure_words, pad_tokens, pad_words

BATCHES_PER_MEASUREMENT = 16
# When a batch exceeds the padded sizes, they grow to its sizes times this factor.
SIZE_HEADROOM = 1.15


def create_optimizer(objective: TrainingObjective) -> Optimizer:
    """Return Adam, with one parameter group for a fine-tuned encoder and one for the rest."""
    config = objective.network.config
    parameters_by_rate: dict[float, list[nn.Parameter]] = {}
    for name, parameter in objective.named_parameters():
        if parameter.requires_grad:
            is_encoder = name.startswith("vector_source.")
            rate = config.encoder_learning_rate if is_encoder else config.learning_rate
            parameters_by_rate.setdefault(rate, []).append(parameter)
    groups = [
        {"params": parameters, "lr": rate, "initial_lr": rate}
        for rate, parameters in parameters_by_rate.items()
    ]
    return torch.optim.Adam(groups, fused=True)


class StepRunner:
    """Minimizes an objective with Adam, without synchronizing with the device.

    Args:
        objective: The loss, which is moved to `device`.
        device: The device to train on.
        distributed: The processes over which gradients are averaged.

    Attributes:
        optimizer: Adam, for the trainable parameters of `objective`.
    """

    def __init__(
        self, objective: TrainingObjective, device: torch.device, distributed: DistributedContext
    ) -> None:
        self.config = objective.network.config
        self.device = device
        self.generator = torch.Generator(device)
        self.objective: nn.Module = distributed.wrap_module(objective.to(device))
        self.optimizer = create_optimizer(objective)

    def scale_learning_rate(self, factor: float) -> None:
        """Set each learning rate to the configuration's times `factor`."""
        for group in self.optimizer.param_groups:
            group["lr"] = group["initial_lr"] * factor

    def train_epoch(self, batches: Iterable[TrainingBatch], seed: Sequence[int]) -> None:
        """Take one step for each of `batches`, which are on the host, with noise from `seed`."""
        self.generator.manual_seed(compute_seed(*seed))
        with allow_tf32(self.device):
            self._take_steps(batches)

    def _take_steps(self, batches: Iterable[TrainingBatch]) -> None:
        for batch in upload_batches(batches, self.device):
            self._take_step(batch)

    def _take_step(self, batch: TrainingBatch) -> None:
        self.objective(batch, self.generator).backward()
        self.optimizer.step()
        self.optimizer.zero_grad()


class GraphStepRunner(StepRunner):
    """Pads the batches to one shape, and replays a CUDA graph of the step.

    The graph is captured again when a batch exceeds that shape, or the learning rate changes.
    """

    def __init__(
        self, objective: TrainingObjective, device: torch.device, distributed: DistributedContext
    ) -> None:
        super().__init__(objective, device, distributed)
        # Every version of torch can capture the default generator, without registering it.
        self.device_index = torch.cuda.current_device() if device.index is None else device.index
        self.generator = torch.cuda.default_generators[self.device_index]
        self.stream = torch.cuda.Stream(device)
        self.graph: torch.cuda.CUDAGraph | None = None
        self.token_sizes: Array = np.zeros(1, np.int64)
        self.word_sizes: Array = np.zeros(1, np.int64)

    @override
    def scale_learning_rate(self, factor: float) -> None:
        previous_rate = self.optimizer.param_groups[0]["lr"]
        super().scale_learning_rate(factor)
        if self.optimizer.param_groups[0]["lr"] != previous_rate:
            self.graph = None

    @override
    def train_epoch(self, batches: Iterable[TrainingBatch], seed: Sequence[int]) -> None:
        with torch.cuda.device(self.device_index), torch.random.fork_rng([self.device_index]):
            super().train_epoch(batches, seed)

    @override
    def _take_steps(self, batches: Iterable[TrainingBatch]) -> None:
        # With the exact sum, every batch has the same words, so they are uploaded only once.
        has_constant_words = self.config.exact
        for group in batched(batches, BATCHES_PER_MEASUREMENT, strict=False):
            token_sizes = [measure_tokens(batch.tokens) for batch in group]
            self.token_sizes = self._grow_sizes(self.token_sizes, token_sizes)
            if not has_constant_words:
                word_sizes = [measure_words(batch.words) for batch in group]
                self.word_sizes = self._grow_sizes(self.word_sizes, word_sizes)
            for batch in group:
                tokens = pad_tokens(batch.tokens, self.token_sizes)
                words = (batch.words, batch.log_weights)
                if not has_constant_words:
                    words = pad_words(*words, self.word_sizes)
                if self.graph is None:
                    self.tokens = DeviceCopy(tokens, self.device)
                    self.words = DeviceCopy(words, self.device)
                    self.graph = self._capture_step(
                        TrainingBatch(*self.words.value, self.tokens.value)
                    )
                    continue
                self.tokens.overwrite_value(tokens)
                if not has_constant_words:
                    self.words.overwrite_value(words)
                self.graph.replay()

    def _grow_sizes(self, padded_sizes: Array, batch_sizes: list[Array]) -> Array:
        """Return sizes that fit all `batch_sizes`. Discard the graph if `padded_sizes` do not."""
        required_sizes = np.max(batch_sizes, 0)
        if (required_sizes <= padded_sizes).all():
            return padded_sizes
        self.graph = None
        # A multiple of 8 suits the GPU, and absorbs the variance of the smallest sizes.
        new_sizes = 8 * np.ceil(required_sizes * SIZE_HEADROOM / 8).astype(np.int64)
        return np.maximum(padded_sizes, new_sizes)

    def _capture_step(self, batch: TrainingBatch) -> torch.cuda.CUDAGraph:
        """Take a step on `batch`, and return a graph that repeats it on the same addresses."""
        # Capture runs nothing, and cannot compile kernels or create Adam's moments.
        self._take_step(batch)
        graph = torch.cuda.CUDAGraph()
        self.optimizer.param_groups[0]["capturable"] = True
        with torch.cuda.graph(graph, stream=self.stream, capture_error_mode="thread_local"):
            self._take_step(batch)
        self.optimizer.param_groups[0]["capturable"] = False
        return graph


def create_step_runner(
    objective: TrainingObjective, device: torch.device, distributed: DistributedContext
) -> StepRunner:
    """Return the fastest runner that supports `objective` on `device` in `distributed`."""
    is_fine_tuning = isinstance(objective.vector_source, EncoderTuner)  # Its shapes are not padded.
    if device.type == "cuda" and distributed.world_size == 1 and not is_fine_tuning:
        return GraphStepRunner(objective, device, distributed)
    return StepRunner(objective, device, distributed)
