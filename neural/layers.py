"""Layers that draw random numbers from an explicit generator, never from torch's global one.

In a forward pass, `generator=None` selects evaluation mode, with no dropout and no sampling.
"""

import math

import numpy as np
import torch
from torch import Generator, Tensor, nn
from torch.nn import functional


def compute_seed(*keys: int) -> int:
    """Return a hash of `keys` that can seed a generator."""
    return int(np.random.SeedSequence(keys).generate_state(1)[0])


def create_generator(*keys: int) -> Generator:
    """Return a CPU generator whose seed is a hash of `keys`."""
    return Generator().manual_seed(compute_seed(*keys))


def create_uniform_parameter(
    shape: tuple[int, ...], fan_in: int, generator: Generator
) -> nn.Parameter:
    """Sample a parameter uniformly within ±1 / sqrt(`fan_in`), which is torch's default."""
    bound = 1 / math.sqrt(fan_in)
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound, generator=generator))


def create_normal_parameter(
    shape: tuple[int, ...], std: float, generator: Generator
) -> nn.Parameter:
    """Sample a parameter from a normal distribution with mean 0 and standard deviation `std`."""
    return nn.Parameter(torch.empty(shape).normal_(0, std, generator=generator))


def create_embedding_table(
    n_entries: int, dim: int, std: float, generator: Generator
) -> nn.Parameter:
    """Sample normal embeddings of shape (n_entries + 1, dim). Row 0, for unknown entries, is 0."""
    table = create_normal_parameter((n_entries + 1, dim), std, generator)
    table.data[0] = 0
    return table


def _sample_uniform_like(values: Tensor, generator: Generator) -> Tensor:
    return torch.rand(values.shape, generator=generator, device=values.device, dtype=values.dtype)


def apply_dropout(values: Tensor, rate: float, generator: Generator | None) -> Tensor:
    """Zero each of `values` with probability `rate`, and scale the rest to preserve the mean."""
    if generator is None or rate == 0:
        return values
    return values * _sample_uniform_like(values, generator).ge_(rate).div_(1 - rate)


def sample_gumbel_softmax(
    logits: Tensor, temperature: float, generator: Generator | None
) -> Tensor:
    """Return one-hot samples with the straight-through gradient of the Gumbel-softmax.

    Args:
        logits: Log probabilities, with the classes on the last axis.
        temperature: The temperature of the softmax whose gradient is used.
        generator: The source of the Gumbel noise. None takes the argmax instead of a sample.
    """
    if generator is not None:
        uniform_noise = _sample_uniform_like(logits, generator).clamp_(min=1e-20)
        logits = logits - uniform_noise.log_().neg_().log_()
    soft_samples = (logits / temperature).softmax(-1)
    one_hot = torch.zeros_like(soft_samples).scatter_(-1, logits.argmax(-1, keepdim=True), 1.0)
    return one_hot + (soft_samples - soft_samples.detach())


class LinearLayer(nn.Module):
    """An affine map whose bias is initialized to 0."""

    def __init__(self, input_dim: int, output_dim: int, generator: Generator) -> None:
        super().__init__()
        self.weight = create_uniform_parameter((output_dim, input_dim), input_dim, generator)
        self.bias = nn.Parameter(torch.zeros(output_dim))

    def forward(self, values: Tensor) -> Tensor:
        """Map `values` of shape (..., input_dim) to (..., output_dim)."""
        return functional.linear(values, self.weight, self.bias)


class HiddenLayer(LinearLayer):
    """An affine map, ReLU and dropout."""

    def __init__(
        self, input_dim: int, output_dim: int, dropout_rate: float, generator: Generator
    ) -> None:
        super().__init__(input_dim, output_dim, generator)
        self.dropout_rate = dropout_rate

    def forward(self, values: Tensor, generator: Generator | None = None) -> Tensor:
        """Map `values` of shape (..., input_dim) to (..., output_dim)."""
        return apply_dropout(super().forward(values).relu(), self.dropout_rate, generator)


class FeedForward(nn.Module):
    """A multilayer perceptron with one hidden layer."""

    def __init__(
        self,
        input_dim: int,
        hidden_dim: int,
        output_dim: int,
        dropout_rate: float,
        generator: Generator,
    ) -> None:
        super().__init__()
        self.hidden = HiddenLayer(input_dim, hidden_dim, dropout_rate, generator)
        self.output = LinearLayer(hidden_dim, output_dim, generator)

    def forward(self, values: Tensor, generator: Generator | None) -> Tensor:
        """Map `values` of shape (..., input_dim) to (..., output_dim)."""
        return self.output.forward(self.hidden.forward(values, generator))
