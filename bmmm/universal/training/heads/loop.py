"""Train one head: an ensemble of small networks, merged into one."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from bmmm._util.arrays import Array
from bmmm.text.upos import UPOS
from bmmm.universal.evidence.head import run_head
from bmmm.universal.training.heads.examples import TrainingRows

HIDDEN_SIZE = 64
BATCH_SIZE = 512
LEARNING_RATE = 6e-3
WEIGHT_DECAY = 0.5


def _train_network(rows: TrainingRows, n_steps: int, seed: int) -> dict[str, Array]:
    """Minimize the cross-entropy on `rows` with AdamW, and return the parameters by name."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    inputs, vectors, targets = map(torch.from_numpy, rows)
    n_inputs = inputs.shape[1]
    n_gates = vectors.shape[1]
    parameters = {
        "hidden.weight": torch.randn(n_inputs, HIDDEN_SIZE) * n_inputs**-0.5,
        "hidden.bias": torch.zeros(HIDDEN_SIZE),
        "gate.weight": torch.zeros(HIDDEN_SIZE, n_gates),
        "gate.bias": torch.zeros(n_gates),
        "output.weight": torch.zeros(HIDDEN_SIZE, len(UPOS)),
    }
    tensors = [tensor.requires_grad_() for tensor in parameters.values()]
    optimizer = torch.optim.AdamW(tensors, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    for step in range(n_steps):
        batch = torch.randint(len(inputs), (BATCH_SIZE,))
        logits = run_head(parameters, inputs[batch].float(), vectors[batch].float())
        functional.cross_entropy(logits, targets[batch].float()).backward()
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / n_steps)
        optimizer.step()
        optimizer.zero_grad()
    return {name: tensor.detach().numpy() for name, tensor in parameters.items()}


def merge_networks(networks: Sequence[dict[str, Array]]) -> dict[str, Array]:
    """Return one wider network, whose logits are the mean of those of `networks`."""
    values = {name: [network[name] for network in networks] for name in networks[0]}
    return {
        "hidden.weight": np.hstack(values["hidden.weight"]),
        "hidden.bias": np.hstack(values["hidden.bias"]),
        "gate.weight": np.vstack(values["gate.weight"]) / len(networks),
        "gate.bias": np.mean(values["gate.bias"], axis=0),
        "output.weight": np.vstack(values["output.weight"]) / len(networks),
    }


def train_head(examples: Sequence[TrainingRows], n_steps: int, n_networks: int) -> dict[str, Array]:
    """Train `n_networks` on `examples` for `n_steps` each, and return the head's parameters."""
    rows = TrainingRows(*map(np.concatenate, zip(*examples, strict=True)))
    return merge_networks([_train_network(rows, n_steps, seed) for seed in range(n_networks)])
