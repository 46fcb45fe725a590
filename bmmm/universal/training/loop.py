"""The training loop of one encoder. Each step uses one whole example.

The loss is the cross-entropy against each word's gold tag counts, scaled by frequency^-0.3 to
upweight rare words. Muon (Jordan et al. 2024) updates the hidden matrices, and AdamW the biases and
the output layer.
"""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bmmm._util.arrays import Array
from bmmm._util.progress import create_progress_bar
from bmmm.universal.encoder import build_input_matrix, get_parameter_shapes, run_encoder
from bmmm.universal.graph import Graph
from bmmm.universal.training.aggregation import create_cpu_aggregator, create_torch_aggregator
from bmmm.universal.training.examples import TrainingExample, load_example
from bmmm.universal.training.muon import Muon
from bmmm.universal.training.regularization import (
    Parameters,
    add_input_noise,
    apply_dropout,
    mirror_parameters,
)

LEARNING_RATE = 2.5e-3
N_WARMUP_STEPS = 100
WEIGHT_DECAY = 0.1
ADAM_BETAS = (0.9, 0.98)
MAX_GRADIENT_NORM = 1.0

MIRROR_PROBABILITY = 0.35
FREQUENCY_EXPONENT = -0.3
MAJORITY_TAG_LOSS_WEIGHT = 0.5

# Small examples are faster, so this fraction of the steps samples in proportion to n_nodes^-0.7.
# The remaining steps sample uniformly.
SIZE_WEIGHTED_STEP_FRACTION = 0.8
SIZE_EXPONENT = -0.7


def _initialize_parameters(graph: Graph, device: torch.device) -> Parameters:
    """Draw each matrix from a normal distribution of variance 1 / (3 fan_in). Biases are 0."""
    parameters = {}
    shapes = get_parameter_shapes(len(graph.input_names), len(graph.edge_type_names))
    for name, shape in shapes.items():
        scale = (3 * shape[0]) ** -0.5 if len(shape) > 1 else 0.0
        parameters[name] = (torch.randn(shape) * scale).to(device).requires_grad_()
    return parameters


def _create_optimizers(parameters: Parameters) -> list[torch.optim.Optimizer]:
    hidden_matrices = []
    other_parameters = []
    for name, tensor in parameters.items():
        if tensor.ndim == 2 and name != "output.weight":
            hidden_matrices.append(tensor)
        else:
            other_parameters.append(tensor)
    return [
        Muon(hidden_matrices, LEARNING_RATE, WEIGHT_DECAY),
        torch.optim.AdamW(other_parameters, LEARNING_RATE, ADAM_BETAS, weight_decay=WEIGHT_DECAY),
    ]


def _compute_learning_rate(step: int, n_steps: int) -> float:
    """Return the rate under linear warm-up, and linear decay to 0 at `n_steps`."""
    return LEARNING_RATE * min((step + 1) / N_WARMUP_STEPS, 1 - step / n_steps)


def _compute_outputs(
    parameters: Parameters, graph: Graph, device: torch.device, dtype: torch.dtype
) -> Tensor:
    """Run the encoder in `dtype`, and return float32 outputs of shape (n_nodes, len(UPOS) + 1)."""
    if device.type == "cpu":
        aggregate_messages = create_cpu_aggregator(graph)
    else:
        aggregate_messages = create_torch_aggregator(graph, device)
    cast_parameters = {name: tensor.to(dtype) for name, tensor in parameters.items()}
    inputs = torch.from_numpy(build_input_matrix(graph)).to(device, dtype)
    outputs, _ = run_encoder(cast_parameters, inputs, aggregate_messages)
    return outputs.float()


def _compute_loss(outputs: Tensor, example: TrainingExample) -> Tensor:
    """Return the cross-entropy of the tag logits, plus that of the majority-tag-fraction logit."""
    frequency_scales = example.graph.frequencies[:, None] ** FREQUENCY_EXPONENT
    targets = torch.from_numpy(example.tag_counts.toarray() * frequency_scales).to(outputs)
    word_weights = targets.sum(1)
    majority_tag_fractions = targets.amax(1) / word_weights
    majority_tag_loss = functional.binary_cross_entropy_with_logits(
        outputs[:, -1], majority_tag_fractions, word_weights, reduction="sum"
    )
    log_likelihood = (targets * outputs[:, :-1].log_softmax(1)).sum()
    return (MAJORITY_TAG_LOSS_WEIGHT * majority_tag_loss - log_likelihood) / word_weights.sum()


def train_encoder(
    example_paths: Sequence[Path], n_steps: int, seed: int, device_name: str, precision: str
) -> dict[str, Array]:
    """Train one encoder from a random initialization.

    Args:
        example_paths: Files that `write_example` wrote.
        n_steps: The number of optimizer steps.
        seed: Determines the initialization, the order of examples and the regularization.
        device_name: A torch device, such as "cpu" or "cuda".
        precision: The torch dtype of the forward pass, such as "bfloat16".

    Returns:
        The parameters by name, as float16 arrays.
    """
    device = torch.device(device_name)
    dtype = getattr(torch, precision)
    rng = Random(seed)
    noise_rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # The encoders train in parallel processes.
    parameters = _initialize_parameters(load_example(example_paths[0]).graph, device)
    optimizers = _create_optimizers(parameters)
    node_counts = [len(load_example(path).graph.inputs) for path in example_paths]
    sampling_weights = [n_nodes**SIZE_EXPONENT for n_nodes in node_counts]
    with create_progress_bar(f"network {seed}", n_steps, "step") as progress_bar:
        for step in range(n_steps):
            is_size_weighted = step < SIZE_WEIGHTED_STEP_FRACTION * n_steps
            (path,) = rng.choices(example_paths, sampling_weights if is_size_weighted else None)
            example = load_example(path)

            step_parameters = parameters
            if rng.random() < MIRROR_PROBABILITY:
                step_parameters = mirror_parameters(step_parameters, example.graph)
            step_parameters = apply_dropout(step_parameters)
            noisy_graph = add_input_noise(example.graph, noise_rng)
            outputs = _compute_outputs(step_parameters, noisy_graph, device, dtype)

            _compute_loss(outputs, example).backward()
            torch.nn.utils.clip_grad_norm_(parameters.values(), MAX_GRADIENT_NORM)
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = _compute_learning_rate(step, n_steps)
                optimizer.step()
                optimizer.zero_grad()
            progress_bar.update()
    return {
        name: tensor.detach().cpu().numpy().astype(np.float16)
        for name, tensor in parameters.items()
    }
