"""The character Bi-LSTM, evaluated over a trie.

An LSTM's state after a prefix does not depend on what follows, so words with a common prefix share
that computation. In the backward direction, so do words with a common suffix. With x the character
at a node, and h', c' the state of its parent (zero at the root):

    i, f, g, o = split(W x + b + U h')
    c = sigmoid(f) c' + sigmoid(i) tanh(g)
    h = sigmoid(o) tanh(c)

W x + b is computed once for each distinct character, and each level of the trie is one matrix
product.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Generator, Tensor, nn

from bmmm._util.arrays import Array, deduplicate_sorted
from bmmm.neural.devices import supports_triton
from bmmm.neural.layers import create_embedding_table, create_uniform_parameter
lazy from bmmm.neural.spelling_kernels import FusedTrieLSTM

# A longer word is truncated in the middle, so that one URL cannot slow every step.
MAX_WORD_LENGTH = 32
CHARACTER_EMBEDDING_STD = 0.3


class Subtrie(NamedTuple):
    """The part of a trie that some words use. Node 0 is the root, and nodes are sorted by depth.

    Attributes:
        character_ids: The distinct characters in use.
        character_indices: Each node's index in `character_ids`.
        parents: Each node's parent.
        end_nodes: The node at which each word ends.
        level_offsets: The first node at each depth from 1, then the number of nodes.
    """

    character_ids: Tensor
    character_indices: Tensor
    parents: Tensor
    end_nodes: Tensor
    level_offsets: list[int]


def encode_spellings(words: Sequence[str], alphabet: str) -> list[list[int]]:
    """Return each word's character ids: 1 + the index in `alphabet`, or 0 if it is not there."""
    character_ids = {character: index for index, character in enumerate(alphabet, 1)}
    n_kept = MAX_WORD_LENGTH // 2
    spellings = []
    for word in words:
        if len(word) > MAX_WORD_LENGTH:
            word = word[:n_kept] + word[-n_kept:]
        spellings.append([character_ids.get(character, 0) for character in word] or [0])
    return spellings


class PrefixTrie:
    """The trie of `spellings`, in arrays. Node 0 is the root, and nodes are sorted by depth.

    Attributes:
        paths: Each word's nodes, of shape (n_words, max_length), padded with the root.
        end_nodes: The node at which each word ends.
        parents: Each node's parent.
        character_ids: Each node's character.
        level_offsets: The first node at each depth from 1, then the number of nodes.
    """

    def __init__(self, spellings: Sequence[Sequence[int]]) -> None:
        lengths = np.array([len(spelling) for spelling in spellings])
        is_character = np.arange(lengths.max()) < lengths[:, None]
        padded_ids = np.zeros(is_character.shape, np.int64)
        padded_ids[is_character] = [character for spelling in spellings for character in spelling]
        # A node's key is `parent * radix + character_id`.
        radix = padded_ids.max() + 1
        self.paths = np.zeros(is_character.shape, np.int32)
        self.end_nodes = np.zeros(len(spellings), np.int64)
        keys_by_level = [np.zeros(1, np.int64)]
        level_offsets = [1]
        for depth, is_active in enumerate(is_character.T):
            keys = self.end_nodes[is_active] * radix + padded_ids[is_active, depth]
            distinct_keys, indices_in_level = np.unique(keys, return_inverse=True)
            nodes = level_offsets[-1] + indices_in_level
            self.end_nodes[is_active] = nodes
            self.paths[is_active, depth] = nodes
            keys_by_level.append(distinct_keys)
            level_offsets.append(level_offsets[-1] + len(distinct_keys))
        self.parents, self.character_ids = np.divmod(np.concatenate(keys_by_level), radix)
        self.level_offsets = np.array(level_offsets)

    def extract_subtrie(self, word_ids: Array) -> Subtrie:
        """Return the nodes on the paths of `word_ids`, renumbered consecutively."""
        paths = self.paths[word_ids]
        nodes = np.append(0, deduplicate_sorted(np.sort(paths[paths > 0])))
        character_ids, character_indices = np.unique(self.character_ids[nodes], return_inverse=True)
        return Subtrie(
            character_ids=torch.from_numpy(character_ids),
            character_indices=torch.from_numpy(character_indices),
            parents=torch.from_numpy(nodes.searchsorted(self.parents[nodes])),
            end_nodes=torch.from_numpy(nodes.searchsorted(self.end_nodes[word_ids])),
            level_offsets=np.unique(nodes.searchsorted(self.level_offsets)).tolist(),
        )


def _convert_sigmoid_to_tanh_(sigmoid_of_double: Tensor) -> Tensor:
    """Compute tanh(x) = 2 sigmoid(2x) - 1 in place. On a CPU, sigmoid is several times faster."""
    return sigmoid_of_double.mul_(2).sub_(1)


class _LevelActivations(NamedTuple):
    """The values at one level of the trie that the backward pass needs."""

    nodes: slice
    gates: Tensor  # The sigmoids of all four pre-activations.
    input_gate: Tensor
    forget_gate: Tensor
    output_gate: Tensor
    parent_cell: Tensor
    candidate: Tensor
    cell_tanh: Tensor


class _TrieLSTM(torch.autograd.Function):
    """The hidden state at the end of each word of a subtrie.

    `projections` is W x + b for each distinct character, and `recurrent` is U. The caller doubles
    the g quarter of both, so that tanh(g) can be computed from a sigmoid.

    The gradient is explicit because autograd would allocate a whole-trie tensor at each level.
    """

    @staticmethod
    def forward(ctx: Any, projections: Tensor, recurrent: Tensor, subtrie: Subtrie) -> Tensor:
        state_dim = len(recurrent)
        all_gates = projections.index_select(0, subtrie.character_indices)
        hidden, cell = all_gates.new_zeros(2, len(all_gates), state_dim)
        levels = []
        for start, stop in pairwise(subtrie.level_offsets):
            nodes = slice(start, stop)
            parents = subtrie.parents[nodes]
            parent_cell = cell.index_select(0, parents)
            gates = all_gates[nodes].addmm_(hidden.index_select(0, parents), recurrent).sigmoid_()
            input_gate, forget_gate, candidate_sigmoid, output_gate = gates.chunk(4, 1)
            candidate = _convert_sigmoid_to_tanh_(candidate_sigmoid.clone())
            new_cell = torch.mul(forget_gate, parent_cell, out=cell[nodes])
            new_cell.addcmul_(input_gate, candidate)
            cell_tanh = _convert_sigmoid_to_tanh_((2 * new_cell).sigmoid_())
            torch.mul(output_gate, cell_tanh, out=hidden[nodes])
            levels.append(
                _LevelActivations(
                    nodes,
                    gates,
                    input_gate,
                    forget_gate,
                    output_gate,
                    parent_cell,
                    candidate,
                    cell_tanh,
                )
            )
        ctx.save_for_backward(projections, recurrent)
        ctx.subtrie = subtrie
        ctx.hidden = hidden
        ctx.levels = levels
        return hidden.index_select(0, subtrie.end_nodes)

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor, Tensor, None]:
        projections, recurrent = ctx.saved_tensors
        subtrie = ctx.subtrie
        hidden = ctx.hidden
        grad_all_hidden = torch.zeros_like(hidden).index_add_(0, subtrie.end_nodes, grad_output)
        grad_all_cells = torch.zeros_like(hidden)
        grad_all_gates = hidden.new_empty(len(hidden), projections.shape[1])
        grad_all_gates[0] = 0
        recurrent_transposed = recurrent.T.contiguous()
        for level in reversed(ctx.levels):
            parents = subtrie.parents[level.nodes]
            grad_hidden = grad_all_hidden[level.nodes]
            grad_cell_tanh = grad_hidden * level.output_gate
            grad_cell = torch.ops.aten.tanh_backward(grad_cell_tanh, level.cell_tanh)
            grad_cell.add_(grad_all_cells[level.nodes])
            grad_gates = grad_all_gates[level.nodes]
            grad_i, grad_f, grad_g, grad_o = grad_gates.chunk(4, 1)
            torch.mul(grad_cell, level.candidate, out=grad_i)
            torch.mul(grad_cell, level.parent_cell, out=grad_f)
            torch.mul(grad_cell, level.input_gate, out=grad_g).mul_(2)
            torch.mul(grad_hidden, level.cell_tanh, out=grad_o)
            torch.ops.aten.sigmoid_backward(grad_gates, level.gates, grad_input=grad_gates)
            grad_all_hidden.index_add_(0, parents, grad_gates @ recurrent_transposed)
            grad_all_cells.index_add_(0, parents, grad_cell.mul_(level.forget_gate))
        grad_projections = torch.zeros_like(projections)
        grad_projections.index_add_(0, subtrie.character_indices, grad_all_gates)
        grad_recurrent = hidden.index_select(0, subtrie.parents).T @ grad_all_gates
        return grad_projections, grad_recurrent, None


class CharacterLSTM(nn.Module):
    """A Bi-LSTM over characters, with embeddings and states of size `dim`.

    Attributes:
        letters: The character embeddings. Row 0, for unknown characters, is never trained.
        input: W for each direction.
        recurrent: U for each direction.
        bias: b for each direction.
    """

    gate_scales: Tensor

    def __init__(self, n_characters: int, dim: int, generator: Generator) -> None:
        super().__init__()
        self.letters = create_embedding_table(n_characters, dim, CHARACTER_EMBEDDING_STD, generator)
        self.input = create_uniform_parameter((2, dim, 4 * dim), dim, generator)
        self.recurrent = create_uniform_parameter((2, dim, 4 * dim), dim, generator)
        self.bias = create_uniform_parameter((2, 4 * dim), dim, generator)
        gate_scales = torch.tensor([1.0, 1.0, 2.0, 1.0]).repeat_interleave(dim)
        self.register_buffer("gate_scales", gate_scales, persistent=False)

    def forward(self, subtries: Sequence[Subtrie]) -> Tensor:
        """Return the final states for the forward and backward `subtries`: (n_words, 2 * dim)."""
        if supports_triton(self.letters.device):
            # Both subtries have the same characters.
            embeddings = self.letters.index_select(0, subtries[0].character_ids)
            projections = torch.baddbmm(
                self.bias[:, None], embeddings.expand(2, -1, -1), self.input
            )
            return FusedTrieLSTM.apply(projections, self.recurrent, subtries)
        scaled_parameters = [
            parameter * self.gate_scales for parameter in (self.input, self.recurrent, self.bias)
        ]
        states = []
        for subtrie, weights, recurrent, bias in zip(subtries, *scaled_parameters, strict=True):
            embeddings = self.letters.index_select(0, subtrie.character_ids)
            projections = torch.addmm(bias, embeddings, weights)
            states.append(_TrieLSTM.apply(projections, recurrent, subtrie))
        return torch.cat(states, 1)
