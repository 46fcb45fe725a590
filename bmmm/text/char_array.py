"""Words as one array of code points, so that spelling features need no Python loop."""

from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np

from bmmm._util.arrays import Array, compute_offsets

HASH_BASE = 0x9E3779B97F4A7C15  # Odd, so that it has an inverse modulo 2^64.
_HASH_MODULUS = 1 << 64
_HASH_MASK = _HASH_MODULUS - 1
_BASES = np.array([[HASH_BASE], [pow(HASH_BASE, -1, _HASH_MODULUS)]], np.uint64)


class CharArray:
    """The concatenated characters of a list of words.

    Args:
        words: The words, none of them empty.
        text: A replacement for `"".join(words)` that has the same length.

    Attributes:
        text: The concatenated words.
        code_points: The code point of each character of `text`.
        lengths: The number of characters in each word.
        starts: The index in `text` of each word's first character.
        ends: The index in `text` after each word's last character.
    """

    def __init__(self, words: list[str], text: str | None = None) -> None:
        self.text = "".join(words) if text is None else text
        self.code_points = np.frombuffer(self.text.encode("utf-32-le", "surrogatepass"), np.uint32)
        self.lengths = np.fromiter(map(len, words), np.int64, len(words))
        offsets = compute_offsets(self.lengths)
        self.starts = offsets[:-1]
        self.ends = offsets[1:]

    @classmethod
    def from_lowercased(cls, words: list[str]) -> Self:
        """Build the array of `word.lower()` for each of `words`."""
        text = "".join(words)
        # Lowercase Σ depends on its position in the word, and lowercase İ is two characters.
        if "Σ" in text or "İ" in text:
            return cls(list(map(str.lower, words)))
        return cls(words, text.lower())

    def map_characters(
        self, function: Callable[[str], int], dtype: type[np.integer] = np.uint8
    ) -> Array:
        """Return `function` of each character as `dtype`, with one call per distinct character."""
        counts = np.bincount(self.code_points)
        (distinct_code_points,) = counts.nonzero()
        table = np.zeros(len(counts), dtype)
        table[distinct_code_points] = [
            function(chr(code_point)) for code_point in distinct_code_points.tolist()
        ]
        return table.take(self.code_points)

    def combine_flags(self, flags: Array) -> Array:
        """Reduce per-character `flags` to per-word flags with bitwise OR."""
        return np.bitwise_or.reduceat(flags, self.starts)

    @cached_property
    def _rolling_hash(self) -> tuple[Array, Array]:
        """The prefix sums of (code point + 1) · base^index, and base^-index, all modulo 2^64."""
        size = len(self.code_points) + 1
        powers = _BASES.repeat(size, axis=1)
        np.multiply.accumulate(powers, axis=1, out=powers)
        prefix_sums = np.zeros(size, np.uint64)
        np.add.accumulate((self.code_points + 1) * powers[0, :-1], out=prefix_sums[1:])
        return prefix_sums, powers[1]

    def hash_spans(self, starts: Array, ends: Array) -> Array:
        """Return a 64-bit polynomial hash of each `text[start:end]`, independent of position."""
        prefix_sums, inverse_powers = self._rolling_hash
        return (prefix_sums[ends] - prefix_sums[starts]) * inverse_powers[starts]

    def get_strings(self, starts: Array, ends: Array) -> list[str]:
        """Return `text[start:end]` for each pair of `starts` and `ends`."""
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        return [self.text[start:end] for start, end in spans]


def hash_word(word: str) -> int:
    """Return the hash that `CharArray.hash_spans` gives for the whole of `word`."""
    key = 0
    for code_point in map(ord, reversed(word)):
        key = (key * HASH_BASE + code_point + 1) & _HASH_MASK
    return key


def group_keys(keys: Array) -> tuple[Array, Array, Array]:
    """Group equal `keys`.

    Returns:
        The index in `keys` of one member of each group, each key's group id, and the group sizes.
    """
    _, group_ids, group_sizes = np.unique(keys, return_inverse=True, return_counts=True)
    representative_indices = np.empty(len(group_sizes), np.int64)
    representative_indices[group_ids] = np.arange(len(keys))
    return representative_indices, group_ids, group_sizes


def _search_sorted(table: Array, keys: Array) -> Array:
    """Return each key's index in `table` by binary search. A missing key gets any index."""
    order = np.argsort(table)
    return order[np.searchsorted(table[order], keys) % len(table)]


def _compute_slots(keys: Array, n_bits: int) -> Array:
    """Map `keys` to slots below 2^`n_bits` by multiplicative hashing."""
    return (keys.astype(np.uint64, copy=False) * HASH_BASE >> 64 - n_bits).view(np.int64)


def _search_hashed(table: Array, keys: Array) -> Array:
    """Return each key's index in `table` by hashing. A missing key gets any index."""
    n_bits = len(table).bit_length() + 3  # The load factor is at most 1/8.
    table_slots = _compute_slots(table, n_bits)
    table_indices = np.arange(len(table))
    index_by_slot = np.zeros(1 << n_bits, np.int32)
    index_by_slot[table_slots] = table_indices
    has_collided = index_by_slot[table_slots] != table_indices
    index_by_slot[table_slots[has_collided]] = -1
    indices = index_by_slot[_compute_slots(keys, n_bits)].astype(np.int64)
    # Binary search mispredicts its branches, so it is used only for slots with collisions.
    collisions = np.flatnonzero(indices < 0)
    indices[collisions] = _search_sorted(table, keys[collisions])
    return indices


def find_keys(table: Array, keys: Array) -> Array:
    """Return the index of each of `keys` in a `table` of distinct 64-bit keys, or -1."""
    if not len(table):
        return np.full(len(keys), -1)
    search = _search_sorted if len(keys) < len(table) else _search_hashed
    indices = search(table, keys)
    return np.where(table[indices] == keys, indices, -1)
