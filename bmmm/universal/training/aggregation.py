"""Differentiable versions of `Graph.aggregate_messages`, for torch tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bmmm._util.arrays import Array
from bmmm._util.jit import compile_kernel
from bmmm._util.sparse import Sparse
from bmmm.sampler.simd_types import create_zeros, load_vector, store_vector, to_float32
from bmmm.universal.graph import MESSAGE_SIZE, Graph

type Aggregator = Callable[[Tensor], Tensor]


@compile_kernel
def _add_transposed_product_kernel(
    row_offsets: Array, column_indices: Array, values: Array, source: Array, target: Array
) -> None:
    prototype = to_float32(create_zeros((0,)))  # Supplies the vector type of the loads.
    for row in range(len(row_offsets) - 1):
        message = load_vector(source, row * MESSAGE_SIZE, prototype)
        for index in range(row_offsets[row], row_offsets[row + 1]):
            offset = column_indices[index] * MESSAGE_SIZE
            total = load_vector(target, offset, prototype) + message * values[index]
            store_vector(target, offset, total)


def _add_transposed_product(matrix: Sparse, source: Array, target: Array) -> None:
    """Compute `target += matrix.T @ source`, on float32 arrays with MESSAGE_SIZE columns."""
    _add_transposed_product_kernel(matrix.indptr, matrix.indices, matrix.data, source, target)


class _CompiledAggregation(torch.autograd.Function):
    """Message aggregation with Numba kernels for both the forward and the backward pass."""

    @staticmethod
    def forward(context: Any, messages: Tensor, graph: Graph) -> Tensor:
        context.graph = graph
        aggregated = graph.aggregate_messages(messages.detach().float().numpy())
        return torch.from_numpy(aggregated).to(messages.dtype)

    @staticmethod
    def backward(context: Any, output_gradient: Tensor) -> tuple[Tensor, None]:
        graph = context.graph
        n_slots, n_sources = graph.scatter.shape
        # The rows are the message slots, followed by the group sums.
        gradient = np.zeros((n_sources, MESSAGE_SIZE), np.float32)
        upstream = output_gradient.float().contiguous().numpy()
        _add_transposed_product(graph.scatter, upstream, gradient)
        _add_transposed_product(graph.gather, gradient[n_slots:], gradient)
        message_gradient = torch.from_numpy(gradient[:n_slots]).view(output_gradient.shape)
        return message_gradient.to(output_gradient.dtype), None


def create_cpu_aggregator(graph: Graph) -> Aggregator:
    """Return a function that aggregates messages over `graph` with compiled CPU kernels."""
    return lambda messages: _CompiledAggregation.apply(messages, graph)


def _to_sparse_tensor(matrix: Sparse, device: torch.device) -> Tensor:
    entries = matrix.tocoo()
    indices = torch.from_numpy(np.array(entries.coords, np.int64))
    return torch.sparse_coo_tensor(
        indices, entries.data, entries.shape, device=device, check_invariants=False
    )


def create_torch_aggregator(graph: Graph, device: torch.device) -> Aggregator:
    """Return a function that aggregates messages over `graph` with `torch.sparse` on `device`."""
    gather = _to_sparse_tensor(graph.gather, device)
    scatter = _to_sparse_tensor(graph.scatter, device)

    def aggregate_messages(messages: Tensor) -> Tensor:
        slots = messages.float().reshape(-1, MESSAGE_SIZE)
        group_sums = torch.sparse.mm(gather, slots)
        aggregated = torch.sparse.mm(scatter, torch.cat([slots, group_sums]))
        return aggregated.view(messages.shape).to(messages.dtype)

    return aggregate_messages
