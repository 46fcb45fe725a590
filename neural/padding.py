"""Padding of training batches to one shape, which a CUDA graph needs.

Padding changes no loss or gradient. A padding token has a weight of 0, a padding word has a
probability of 0, a padding feature has a value of 0, and no word ends at a padding trie node.
"""

import math

import numpy as np
import torch
from torch import Tensor

from bmmm._util.arrays import Array, compute_offsets
from bmmm.neural.batches import FeatureBags, TokenBatch, WordBatch
from bmmm.neural.context import PackedGrid
from bmmm.neural.spelling import MAX_WORD_LENGTH, Subtrie


def _pad_vector(values: Tensor | Array, size: int, fill_value: float = 0) -> Tensor:
    """Append `fill_value` to `values` up to the length `size`. NumPy is faster at this scale."""
    array = values.numpy() if isinstance(values, Tensor) else values
    padded = np.full(size, fill_value, array.dtype)
    padded[: len(array)] = array
    return torch.from_numpy(padded)


def _create_mean_weights(n_values: int, size: int) -> Tensor:
    return _pad_vector(np.full(n_values, 1 / n_values, np.float32), size)


def measure_tokens(tokens: TokenBatch) -> Array:
    """Return the smallest `sizes` that `pad_tokens` accepts for `tokens`."""
    n_masked = 0 if tokens.masked_indices is None else len(tokens.masked_indices)
    # At least one padding token exists, in a grid column that has no other tokens.
    n_tokens = len(tokens.token_indices) + 1
    return np.array([n_tokens, n_masked, tokens.grid.n_rows, tokens.grid.n_columns + 1])


def pad_tokens(tokens: TokenBatch, sizes: Array) -> TokenBatch:
    """Pad `tokens` to `sizes`: the numbers of tokens, masked tokens, grid rows and grid columns."""
    n_tokens, n_masked, n_rows, n_columns = sizes.tolist()
    rows, columns = np.divmod(tokens.grid.cell_indices.numpy(), tokens.grid.n_columns)
    padding_cell = (n_rows // 2 + 1) * n_columns - 1  # Its neighbours are within the grid.
    cell_indices = _pad_vector(rows * n_columns + columns, n_tokens, padding_cell)
    token_weights = _create_mean_weights(len(rows), n_tokens)
    masked_indices = None
    target_weights = token_weights
    if tokens.masked_indices is not None:
        masked_indices = _pad_vector(tokens.masked_indices, n_masked, n_tokens - 1)
        target_weights = _create_mean_weights(len(tokens.masked_indices), n_masked)
    return TokenBatch(
        token_indices=_pad_vector(tokens.token_indices, n_tokens),
        word_indices=_pad_vector(tokens.word_indices, n_tokens),
        grid=PackedGrid(cell_indices, n_rows, n_columns),
        masked_indices=masked_indices,
        token_weights=token_weights,
        target_weights=target_weights,
    )


def measure_words(words: WordBatch) -> Array:
    """Return the smallest `sizes` that `pad_words` accepts for `words`."""
    sizes = np.zeros(3 + MAX_WORD_LENGTH, np.int64)
    sizes[0] = len(words.embedding_indices)
    if words.features is not None:
        sizes[1] = len(words.features.values)
    for subtrie in words.subtries:
        trie_sizes = [len(subtrie.character_ids), *np.diff(subtrie.level_offsets)]
        current_sizes = sizes[2 : 2 + len(trie_sizes)]
        np.maximum(current_sizes, trie_sizes, out=current_sizes)
    return sizes


def pad_words(words: WordBatch, log_weights: Tensor, sizes: Array) -> tuple[WordBatch, Tensor]:
    """Pad `words` and their `log_weights`.

    `sizes` has the numbers of words, feature values, characters, and trie nodes at each depth.
    """
    n_words, n_values, n_characters = sizes[:3].tolist()
    level_offsets = np.unique(compute_offsets(sizes[3:])) + 1
    features = None
    if words.features is not None:
        column_indices, row_offsets, values = words.features
        features = FeatureBags(
            column_indices=_pad_vector(column_indices, n_values),
            row_offsets=_pad_vector(row_offsets, n_words, len(values)),
            values=_pad_vector(values, n_values),
        )
    padded_words = WordBatch(
        embedding_indices=_pad_vector(words.embedding_indices, n_words),
        mean_vector_indices=_pad_vector(words.mean_vector_indices, n_words),
        subtries=[
            _pad_subtrie(subtrie, n_words, n_characters, level_offsets)
            for subtrie in words.subtries
        ],
        features=features,
    )
    return padded_words, _pad_vector(log_weights, n_words, -math.inf)


def _pad_subtrie(
    subtrie: Subtrie, n_words: int, n_characters: int, level_offsets: Array
) -> Subtrie:
    """Move each level of `subtrie` to its start in `level_offsets`, and renumber the nodes."""
    old_offsets = np.array(subtrie.level_offsets)
    shifts = (level_offsets[: len(old_offsets)] - old_offsets)[:-1]
    new_nodes = np.arange(old_offsets[-1])
    new_nodes[1:] += np.repeat(shifts, np.diff(old_offsets))
    character_indices, parents = np.zeros((2, level_offsets[-1]), np.int64)
    character_indices[new_nodes] = subtrie.character_indices.numpy()
    parents[new_nodes] = new_nodes[subtrie.parents.numpy()]
    return Subtrie(
        character_ids=_pad_vector(subtrie.character_ids, n_characters),
        character_indices=torch.from_numpy(character_indices),
        parents=torch.from_numpy(parents),
        end_nodes=_pad_vector(new_nodes[subtrie.end_nodes.numpy()], n_words),
        level_offsets=level_offsets.tolist(),
    )
