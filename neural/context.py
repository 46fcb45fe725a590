"""Context encoders, which summarize the tags around a position: a Bi-LSTM, or a fixed window.

A batch's sequences are packed down the columns of a grid, separated by boundary cells, to minimize
padding. Each cell holds a code (a one-hot tag, or MPoSM-Word's hidden layer), a mask flag and a
boundary flag. The code's embedding and the first layer are both linear maps, so their matrices are
multiplied together before they are applied to the batch.
"""

import heapq
import warnings
from typing import NamedTuple

import numpy as np
import torch
from torch import Generator, Tensor, nn
from torch.nn import functional

from bmmm._util.arrays import Array, argsort_descending, concatenate_ranges
from bmmm.neural.config import Config
from bmmm.neural.layers import create_normal_parameter, create_uniform_parameter

MASK_COLUMN = -2
BOUNDARY_COLUMN = -1
CLOSED_GATE_LOGIT = -1e4  # Its sigmoid is exactly 0.
# Small embeddings keep the network nearly linear, where the straight-through gradient is accurate.
TAG_EMBEDDING_STD = 0.1


class PackedGrid(NamedTuple):
    """The layout of packed sequences. Rows are time steps, and columns are the batch axis.

    Attributes:
        cell_indices: Each token's cell, in row-major order.
        n_rows: The height of the grid.
        n_columns: The width of the grid.
    """

    cell_indices: Tensor
    n_rows: int
    n_columns: int


def pack_sequences(lengths: Array, gap: int) -> PackedGrid:
    """Pack sequences of these `lengths`, with at least `gap` boundary cells on each side of each.

    In order of decreasing length, each sequence is appended to the shortest column.
    """
    heights = (lengths + gap).tolist()
    n_columns = max(1, sum(heights) // max(heights))
    column_heap = [(gap, column) for column in range(n_columns)]  # (first free row, column)
    first_cells = np.empty_like(lengths)
    for sequence_index in argsort_descending(lengths).tolist():
        row, column = column_heap[0]
        first_cells[sequence_index] = row * n_columns + column
        heapq.heapreplace(column_heap, (row + heights[sequence_index], column))
    positions = concatenate_ranges(np.zeros_like(lengths), lengths)
    cell_indices = np.repeat(first_cells, lengths) + n_columns * positions
    n_rows, _ = max(column_heap)
    return PackedGrid(torch.from_numpy(cell_indices), n_rows, n_columns)


def _fill_grid(codes: Tensor, grid: PackedGrid, masked_indices: Tensor | None) -> Tensor:
    """Return shape (n_cells, code_dim + 2): each cell's code, mask flag and boundary flag."""
    token_cells = functional.pad(codes, (0, 2))
    if masked_indices is not None:
        token_cells = token_cells.index_fill(0, masked_indices, 0)
        token_cells[:, MASK_COLUMN].index_fill_(0, masked_indices, 1)
    cells = codes.new_zeros(grid.n_rows * grid.n_columns, token_cells.shape[1])
    cells[:, BOUNDARY_COLUMN].fill_(1)
    return cells.index_copy(0, grid.cell_indices, token_cells)


class LSTMContextEncoder(nn.Module):
    """A Bi-LSTM. A boundary cell closes every gate, which resets the state between sequences."""

    def __init__(self, code_dim: int, tag_dim: int, hidden_dim: int, generator: Generator) -> None:
        super().__init__()
        state_dim = hidden_dim // 2
        self.state_dim = state_dim
        self.output_dim = 2 * state_dim
        # The last embedding is the mask's.
        self.embeddings = create_normal_parameter(
            (code_dim + 1, tag_dim), TAG_EMBEDDING_STD, generator
        )
        self.input = create_uniform_parameter((2, 4 * state_dim, tag_dim), state_dim, generator)
        self.recurrent = create_uniform_parameter(
            (2, 4 * state_dim, state_dim), state_dim, generator
        )
        self.bias = create_uniform_parameter((2, 4 * state_dim), state_dim, generator)

    def forward(self, codes: Tensor, grid: PackedGrid, masked_indices: Tensor | None) -> Tensor:
        """Encode the context of each target token.

        Args:
            codes: The tokens' codes, of shape (n_tokens, code_dim).
            grid: The tokens' layout.
            masked_indices: The targets. If it is None, every token is a target, and its context
                is the states of its two neighbours, which do not depend on its own code.

        Returns:
            Shape (n_targets, output_dim).
        """
        cells = _fill_grid(codes, grid, masked_indices).view(grid.n_rows, grid.n_columns, -1)
        states = self._run_lstm(cells).flatten(0, 1)
        if masked_indices is not None:
            return states.index_select(0, grid.cell_indices[masked_indices])
        forward_states, backward_states = states.chunk(2, 1)
        left_context = forward_states.index_select(0, grid.cell_indices - grid.n_columns)
        right_context = backward_states.index_select(0, grid.cell_indices + grid.n_columns)
        return torch.cat([left_context, right_context], 1)

    def _run_lstm(self, cells: Tensor) -> Tensor:
        """Return both directions' hidden states, of shape (n_rows, n_columns, output_dim)."""
        input_weights = functional.pad(
            self.input @ self.embeddings.T, (0, 1), value=CLOSED_GATE_LOGIT
        )
        recurrent_bias = torch.zeros_like(self.bias[0])
        weights: list[Tensor] = []
        for direction_weights in zip(input_weights, self.recurrent, self.bias, strict=True):
            weights += [*direction_weights, recurrent_bias]
        initial_state = cells.new_zeros(2, cells.shape[1], self.state_dim)
        with warnings.catch_warnings():
            # cuDNN warns that it must copy the weights, but they are recomputed at each step.
            warnings.filterwarnings("ignore", "RNN module weights")
            states, _, _ = torch.lstm(
                cells,
                (initial_state, initial_state),
                weights,
                has_biases=True,
                num_layers=1,
                dropout=0.0,
                train=torch.is_grad_enabled(),
                bidirectional=True,
                batch_first=False,
            )
        return states


class WindowContextEncoder(nn.Module):
    """One ReLU layer over the `width` codes on each side of a position."""

    window_offsets: Tensor

    def __init__(
        self, code_dim: int, tag_dim: int, hidden_dim: int, width: int, generator: Generator
    ) -> None:
        super().__init__()
        self.output_dim = hidden_dim
        # The last two embeddings are the mask's and the boundary's.
        self.embeddings = create_normal_parameter(
            (code_dim + 2, tag_dim), TAG_EMBEDDING_STD, generator
        )
        fan_in = 2 * width * tag_dim
        self.input = create_uniform_parameter((2 * width, tag_dim, hidden_dim), fan_in, generator)
        self.bias = nn.Parameter(torch.zeros(hidden_dim))
        window_offsets = torch.tensor([*range(-width, 0), *range(1, width + 1)])
        self.register_buffer("window_offsets", window_offsets, persistent=False)

    def forward(self, codes: Tensor, grid: PackedGrid, masked_indices: Tensor | None) -> Tensor:
        """Encode the context of each target token, as `LSTMContextEncoder.forward` does."""
        target_cells = grid.cell_indices
        if masked_indices is not None:
            target_cells = target_cells[masked_indices]
        neighbour_cells = (target_cells[:, None] + self.window_offsets * grid.n_columns).flatten()
        cells = _fill_grid(codes, grid, masked_indices)
        windows = cells.index_select(0, neighbour_cells).view(len(target_cells), -1)
        weights = (self.embeddings @ self.input).flatten(0, 1)
        return torch.addmm(self.bias, windows, weights).relu()


def create_context_encoder(
    code_dim: int, config: Config, generator: Generator
) -> LSTMContextEncoder | WindowContextEncoder:
    """Create the context encoder that `config.width` selects, for codes of size `code_dim`."""
    if config.width is None:
        return LSTMContextEncoder(code_dim, config.tag_dim, config.hidden_dim, generator)
    return WindowContextEncoder(
        code_dim, config.tag_dim, config.hidden_dim, config.width, generator
    )
