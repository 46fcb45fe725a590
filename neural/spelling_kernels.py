"""The character Bi-LSTM of `spelling`, as Triton kernels for a CUDA GPU.

One launch computes one level of both directions' tries, where torch needs about thirty. The grid's
axes are blocks of nodes, blocks of state units, and the direction. All arrays are contiguous, with
the direction on the first axis.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

NODES_PER_BLOCK = 32
UNITS_PER_BLOCK = 32
N_WARPS = 4
# Otherwise Triton compiles a kernel for each pattern of their divisibility by 16.
_SIZE_ARGUMENTS = ["n_nodes", "n_characters", "start_0", "stop_0", "start_1", "stop_1"]


@triton.jit
def _locate_block(
    parents: tl.tensor,
    character_indices: tl.tensor,
    n_nodes: tl.tensor,
    n_characters: tl.tensor,
    bounds: tl.tuple,
    n_block_nodes: tl.constexpr,
) -> tl.tuple:
    """Return the rows of this block's nodes, parents and characters, and two masks, as columns."""
    start_0, stop_0, start_1, stop_1 = bounds
    direction = tl.program_id(2).to(tl.int64)
    nodes = tl.where(direction == 0, start_0, start_1)
    nodes += tl.program_id(0) * n_block_nodes + tl.arange(0, n_block_nodes)[:, None]
    is_node = nodes < tl.where(direction == 0, stop_0, stop_1)
    rows = direction * n_nodes + nodes
    parent_nodes = tl.load(parents + rows, is_node, 0)
    character_rows = direction * n_characters + tl.load(character_indices + rows, is_node, 0)
    return rows, direction * n_nodes + parent_nodes, character_rows, is_node, parent_nodes > 0


@triton.jit
def _compute_tanh(values: tl.tensor) -> tl.tensor:
    return 2 * tl.sigmoid(2 * values) - 1


@triton.jit(do_not_specialize=_SIZE_ARGUMENTS)
def _compute_level(
    parents: tl.tensor,
    character_indices: tl.tensor,
    recurrent: tl.tensor,
    gates: tl.tensor,
    cell: tl.tensor,
    projections: tl.tensor,
    hidden: tl.tensor,
    n_nodes: tl.tensor,
    n_characters: tl.tensor,
    start_0: tl.tensor,
    stop_0: tl.tensor,
    start_1: tl.tensor,
    stop_1: tl.tensor,
    dim: tl.constexpr,
    n_block_nodes: tl.constexpr,
    n_block_units: tl.constexpr,
) -> None:
    """Write the `gates`, `cell` and `hidden` of one level, from those of the previous level."""
    bounds = (start_0, stop_0, start_1, stop_1)
    rows, parent_rows, character_rows, is_node, has_parent = _locate_block(
        parents, character_indices, n_nodes, n_characters, bounds, n_block_nodes
    )
    units = tl.program_id(1) * n_block_units + tl.arange(0, n_block_units)[None, :]
    mask = is_node & (units < dim)
    inputs = projections + character_rows * 4 * dim + units
    input_gate = tl.load(inputs, mask, 0.0)
    forget_gate = tl.load(inputs + dim, mask, 0.0)
    candidate = tl.load(inputs + 2 * dim, mask, 0.0)
    output_gate = tl.load(inputs + 3 * dim, mask, 0.0)
    parent_cell = tl.load(cell + parent_rows * dim + units, mask & has_parent, 0.0)
    for first_unit in range(0, dim, n_block_units):
        parent_units = first_unit + tl.arange(0, n_block_units)
        state_mask = has_parent & (parent_units[None, :] < dim)
        state = tl.load(hidden + parent_rows * dim + parent_units[None, :], state_mask, 0.0)
        weights = recurrent + (tl.program_id(2) * dim + parent_units[:, None]) * 4 * dim + units
        weight_mask = (parent_units[:, None] < dim) & (units < dim)
        input_gate += tl.dot(state, tl.load(weights, weight_mask, 0.0))
        forget_gate += tl.dot(state, tl.load(weights + dim, weight_mask, 0.0))
        candidate += tl.dot(state, tl.load(weights + 2 * dim, weight_mask, 0.0))
        output_gate += tl.dot(state, tl.load(weights + 3 * dim, weight_mask, 0.0))
    input_gate = tl.sigmoid(input_gate)
    forget_gate = tl.sigmoid(forget_gate)
    candidate = _compute_tanh(candidate)
    output_gate = tl.sigmoid(output_gate)
    new_cell = forget_gate * parent_cell + input_gate * candidate
    tl.store(cell + rows * dim + units, new_cell, mask)
    tl.store(hidden + rows * dim + units, output_gate * _compute_tanh(new_cell), mask)
    outputs = gates + rows * 4 * dim + units
    tl.store(outputs, input_gate, mask)
    tl.store(outputs + dim, forget_gate, mask)
    tl.store(outputs + 2 * dim, candidate, mask)
    tl.store(outputs + 3 * dim, output_gate, mask)


@triton.jit(do_not_specialize=_SIZE_ARGUMENTS)
def _backpropagate_level(
    parents: tl.tensor,
    character_indices: tl.tensor,
    recurrent: tl.tensor,
    gates: tl.tensor,
    cell: tl.tensor,
    grad_projections: tl.tensor,
    grad_hidden: tl.tensor,
    grad_cell: tl.tensor,
    n_nodes: tl.tensor,
    n_characters: tl.tensor,
    start_0: tl.tensor,
    stop_0: tl.tensor,
    start_1: tl.tensor,
    stop_1: tl.tensor,
    dim: tl.constexpr,
    n_block_nodes: tl.constexpr,
    n_block_units: tl.constexpr,
) -> None:
    """Add one level's gradients to its parents' and characters', and overwrite its `gates`.

    `gates` then has the gradient of the pre-activations.
    """
    bounds = (start_0, stop_0, start_1, stop_1)
    rows, parent_rows, character_rows, is_node, has_parent = _locate_block(
        parents, character_indices, n_nodes, n_characters, bounds, n_block_nodes
    )
    unit_range = tl.program_id(1) * n_block_units + tl.arange(0, n_block_units)
    units = unit_range[None, :]
    mask = is_node & (units < dim)
    activations = gates + rows * 4 * dim + units
    input_gate = tl.load(activations, mask, 0.0)
    forget_gate = tl.load(activations + dim, mask, 0.0)
    candidate = tl.load(activations + 2 * dim, mask, 0.0)
    output_gate = tl.load(activations + 3 * dim, mask, 0.0)
    cell_tanh = _compute_tanh(tl.load(cell + rows * dim + units, mask, 0.0))
    parent_cell = tl.load(cell + parent_rows * dim + units, mask & has_parent, 0.0)
    grad_h = tl.load(grad_hidden + rows * dim + units, mask, 0.0)
    grad_c = tl.load(grad_cell + rows * dim + units, mask, 0.0)
    grad_c += grad_h * output_gate * (1 - cell_tanh * cell_tanh)
    grad_i = grad_c * candidate * input_gate * (1 - input_gate)
    grad_f = grad_c * parent_cell * forget_gate * (1 - forget_gate)
    grad_g = grad_c * input_gate * (1 - candidate * candidate)
    grad_o = grad_h * cell_tanh * output_gate * (1 - output_gate)
    tl.debug_barrier()  # Every thread must have read `gates` before one overwrites it.
    tl.store(activations, grad_i, mask)
    tl.store(activations + dim, grad_f, mask)
    tl.store(activations + 2 * dim, grad_g, mask)
    tl.store(activations + 3 * dim, grad_o, mask)
    totals = grad_projections + character_rows * 4 * dim + units
    tl.atomic_add(totals, grad_i, mask, "relaxed")
    tl.atomic_add(totals + dim, grad_f, mask, "relaxed")
    tl.atomic_add(totals + 2 * dim, grad_g, mask, "relaxed")
    tl.atomic_add(totals + 3 * dim, grad_o, mask, "relaxed")
    parent_totals = grad_cell + parent_rows * dim + units
    tl.atomic_add(parent_totals, grad_c * forget_gate, mask & has_parent, "relaxed")
    for first_unit in range(0, dim, n_block_units):
        parent_units = first_unit + tl.arange(0, n_block_units)[None, :]
        weights = recurrent + (tl.program_id(2) * dim + parent_units) * 4 * dim
        weights += unit_range[:, None]
        weight_mask = (unit_range[:, None] < dim) & (parent_units < dim)
        grad_state = tl.dot(grad_i, tl.load(weights, weight_mask, 0.0))
        grad_state += tl.dot(grad_f, tl.load(weights + dim, weight_mask, 0.0))
        grad_state += tl.dot(grad_g, tl.load(weights + 2 * dim, weight_mask, 0.0))
        grad_state += tl.dot(grad_o, tl.load(weights + 3 * dim, weight_mask, 0.0))
        state_totals = grad_hidden + parent_rows * dim + parent_units
        tl.atomic_add(state_totals, grad_state, has_parent & (parent_units < dim), "relaxed")


def _launch_levels(kernel: Any, levels: Sequence[tuple[int, ...]], *tensors: Tensor) -> None:
    """Launch `kernel` on `tensors` for each of `levels`, which are both directions' bounds."""
    parents, _, recurrent, _, _, projections, *_ = tensors
    dim = recurrent.shape[1]
    sizes = (parents.shape[1], projections.shape[1])
    for bounds in levels:
        start_0, stop_0, start_1, stop_1 = bounds
        n_level_nodes = max(stop_0 - start_0, stop_1 - start_1)
        grid = (triton.cdiv(n_level_nodes, NODES_PER_BLOCK), triton.cdiv(dim, UNITS_PER_BLOCK), 2)
        with torch.cuda.device_of(parents):
            kernel[grid](
                *tensors,
                *sizes,
                *bounds,
                dim,
                NODES_PER_BLOCK,
                UNITS_PER_BLOCK,
                num_warps=N_WARPS,
                enable_fp_fusion=True,
            )


class FusedTrieLSTM(torch.autograd.Function):
    """Both directions' hidden states at the end of each word, of shape (n_words, 2 * dim).

    `projections` is W x + b, of shape (2, n_characters, 4 * dim), `recurrent` is U, and `subtries`
    has a `Subtrie` for each direction.
    """

    @staticmethod
    def forward(ctx: Any, projections: Tensor, recurrent: Tensor, subtries: Any) -> Tensor:
        """Compute the levels in order of depth."""
        parents = pad_sequence([trie.parents for trie in subtries], batch_first=True)
        characters = pad_sequence([trie.character_indices for trie in subtries], batch_first=True)
        bounds = zip(*(pairwise(trie.level_offsets) for trie in subtries), strict=True)
        ctx.levels = [forward + backward for forward, backward in bounds]
        dim = recurrent.shape[1]
        gates = projections.new_empty(*parents.shape, 4 * dim)
        cell = projections.new_empty(*parents.shape, dim)
        hidden = torch.empty_like(cell)
        hidden[:, 0].zero_()
        tensors = (parents, characters, recurrent, gates, cell)
        _launch_levels(_compute_level, ctx.levels, *tensors, projections, hidden)
        ctx.save_for_backward(*tensors, projections, hidden)
        ctx.subtries = subtries
        pairs = zip(hidden, subtries, strict=True)
        return torch.cat([states.index_select(0, trie.end_nodes) for states, trie in pairs], 1)

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor, Tensor, None]:
        """Backpropagate through the levels, deepest first. It can run once for each `forward`."""
        *tensors, projections, hidden = ctx.saved_tensors
        _, _, recurrent, gates, _ = tensors
        grad_projections = torch.zeros_like(projections)
        grad_hidden = torch.zeros_like(hidden)
        grad_cell = torch.zeros_like(hidden)
        for direction, grad_states in enumerate(grad_output.chunk(2, 1)):
            grad_hidden[direction].index_add_(0, ctx.subtries[direction].end_nodes, grad_states)
        gradients = (grad_projections, grad_hidden, grad_cell)
        _launch_levels(_backpropagate_level, ctx.levels[::-1], *tensors, *gradients)
        grad_recurrent = torch.empty_like(recurrent)
        for direction, trie in enumerate(ctx.subtries):
            parent_states = hidden[direction].index_select(0, trie.parents[1:])
            grad_gates = gates[direction, 1 : len(trie.parents)]
            torch.mm(parent_states.T, grad_gates, out=grad_recurrent[direction])
        return grad_projections, grad_recurrent, None
