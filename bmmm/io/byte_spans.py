"""Many short strings as spans of one `bytes` object, so that they need no Python loop."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bmmm._util.arrays import Array, compute_offsets
from bmmm.io._tokens import Interner, join_spans


class ByteSpans(NamedTuple):
    """A sequence of UTF-8 strings, in which string i is `data[starts[i]:ends[i]]`."""

    data: bytes
    starts: Array
    ends: Array

    @classmethod
    def from_strings(cls, strings: Sequence[str]) -> ByteSpans:
        """Encode and concatenate `strings`."""
        encoded = list(map(str.encode, strings))
        offsets = compute_offsets(np.fromiter(map(len, encoded), np.int64, len(encoded)))
        return cls(b"".join(encoded), offsets[:-1], offsets[1:])

    def take(self, indices: Array) -> ByteSpans:
        """Select spans by `indices` or by a boolean mask, without copying `data`."""
        if indices.dtype == bool:
            indices = np.flatnonzero(indices)
        return ByteSpans(self.data, self.starts.take(indices), self.ends.take(indices))

    def to_strings(self) -> list[str]:
        """Decode every span."""
        bounds = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return [self.data[start:end].decode() for start, end in bounds]

    def find_prefixed(self, *prefixes: bytes) -> Array:
        """Return the ascending indices of the spans that start with one of `prefixes`."""
        byte_values = np.frombuffer(self.data, np.uint8)
        is_match = np.zeros(len(self.starts), bool)
        for prefix in prefixes:
            (indices,) = (self.ends - self.starts >= len(prefix)).nonzero()
            for offset, byte in enumerate(prefix):
                indices = indices[byte_values[offset:][self.starts[indices]] == byte]
            is_match[indices] = True
        return np.flatnonzero(is_match)

    def factorize(self) -> tuple[list[str], Array]:
        """Return the distinct strings in order of appearance, and each span's index in them."""
        interner = Interner()
        ids = interner.add_spans(*self)
        return interner.get_words(), ids

    def apply_predicate(self, predicate: Callable[[str], object]) -> Array:
        """Return the truth of `predicate` for each span, with one call per distinct string."""
        strings, ids = self.factorize()
        return np.array([bool(predicate(string)) for string in strings], bool)[ids]

    def replace_spans(self, *replacements: ByteSpans) -> bytes:
        """Return `data` with span i replaced by span i of each of `replacements`, in order."""
        gap_starts = np.append(0, self.ends)
        gaps = ByteSpans(self.data, gap_starts[:-1], self.starts)
        return interleave_spans(gaps, *replacements) + self.data[gap_starts[-1] :]


def interleave_spans(*columns: ByteSpans) -> bytes:
    """Concatenate the first span of each of `columns`, then the second of each, and so on."""
    starts, ends = np.empty((2, len(columns[0].starts), len(columns)), np.int64)
    data_offset = 0
    for column_index, column in enumerate(columns):
        np.add(column.starts, data_offset, out=starts[:, column_index])
        np.add(column.ends, data_offset, out=ends[:, column_index])
        data_offset += len(column.data)
    return join_spans(b"".join(column.data for column in columns), starts.ravel(), ends.ravel())
