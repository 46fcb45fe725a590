# cython: annotation_typing=False, boundscheck=False, wraparound=False, initializedcheck=False
"""Byte-level operations on UTF-8 text: splitting fields, interning tokens and joining spans.

A span is a start index and an end index in a bytes object. All loops release the GIL. Cython
compiles this module with the types in `_tokens.pxd`. With no C compiler, Numba compiles its loops.
"""

import cython
import numpy as np

from bmmm._util.arrays import Array

BATCH_SIZE = 64
INITIAL_SLOTS = 1024
PREFIX_BYTES = 8
HASH_MULTIPLIER = 0x9E3779B97F4A7C15 - (1 << 64)  # 2^64 divided by the golden ratio, as an int64.


def _is_line_end(byte: int) -> bool:
    return byte == ord("\n") or byte == ord("\r")


def _is_blank(byte: int) -> bool:
    # No byte of a multi-byte character is among these.
    return byte == ord(" ") or byte == ord("\t") or byte == ord("\v") or byte == ord("\f")


def _skip_bom(text: Array, index: int) -> int:
    """Skip a byte order mark at `index`. In concatenated files, any line may start with one."""
    if len(text) - index >= 3 and text[index] == 0xEF:  # noqa: SIM102
        if text[index + 1] == 0xBB and text[index + 2] == 0xBF:
            return index + 3
    return index


def _find_fields(
    text: Array, at_tabs: bool, starts: Array, ends: Array, line_offsets: Array
) -> int:
    """Write the results of `split_fields` to the three arrays, and return the number of lines."""
    size = len(text)
    # First store the index of every candidate separator in `ends`. This loop is branchless,
    # whereas a search for each token's end would mispredict once per token.
    n_candidates = 0
    for index in range(size):
        ends[n_candidates] = index
        n_candidates += text[index] <= ord(" ")
    ends[n_candidates] = size
    line_offsets[0] = 0
    n_fields = 0
    n_lines = 0
    next_start = _skip_bom(text, 0)
    for candidate in range(n_candidates + 1):
        index = ends[candidate]  # Not yet overwritten, because n_fields <= candidate.
        byte = text[index] if index < size else ord("\n")
        if not (_is_line_end(byte) or (byte == ord("\t") if at_tabs else _is_blank(byte))):
            continue
        field_start = next_start
        field_end = index
        next_start = index + 1
        while at_tabs and field_start < field_end and _is_blank(text[field_start]):
            field_start += 1
        while at_tabs and field_start < field_end and _is_blank(text[field_end - 1]):
            field_end -= 1
        starts[n_fields] = field_start
        ends[n_fields] = field_end
        n_fields += at_tabs or field_start < field_end
        if _is_line_end(byte):
            # Drop the line's trailing empty fields.
            while n_fields > line_offsets[n_lines] and starts[n_fields - 1] == ends[n_fields - 1]:
                n_fields -= 1
            # The LF of a CRLF does not end another line.
            if not (0 < index < size and byte == ord("\n") and text[index - 1] == ord("\r")):
                n_lines += 1
                line_offsets[n_lines] = n_fields
            next_start = _skip_bom(text, next_start)
    return n_lines


def split_fields(data: bytes, at_tabs: bool) -> tuple[Array, Array, Array]:
    """Find the fields of each line.

    A blank line has no fields. The last line is whatever follows the last line end, even if that
    is empty.

    Args:
        data: UTF-8 text.
        at_tabs: If true, each tab separates two fields, which are stripped and may be empty.
            Otherwise, runs of blanks separate fields.

    Returns:
        The fields' starts, their ends, and `line_offsets`, in which line i has the fields
        `line_offsets[i]:line_offsets[i + 1]`.
    """
    text = np.frombuffer(data, np.uint8)
    # These are sized for the worst case. Pages that are never written take no memory.
    arrays = [np.empty(len(data) + 2, np.int64) for _ in range(3)]
    starts, ends, line_offsets = arrays
    with cython.nogil:
        n_lines = _find_fields(text, at_tabs, starts, ends, line_offsets)
    n_fields = line_offsets[n_lines]
    return arrays[0][:n_fields], arrays[1][:n_fields], arrays[2][: n_lines + 1]


def _sum_span_lengths(size: int, starts: Array, ends: Array) -> int:
    """Return the total length of the spans, or -1 unless they all lie within `size` bytes."""
    if len(starts) != len(ends):
        return -1
    total_length = 0
    n_invalid = 0
    for index in range(len(starts)):
        n_invalid += not 0 <= starts[index] <= ends[index] <= size
        total_length += ends[index] - starts[index]
    return -1 if n_invalid else total_length


def _validate_spans(size: int, starts: Array, ends: Array) -> int:
    """Check that every span lies within `size` bytes, and return their total length."""
    with cython.nogil:
        total_length = _sum_span_lengths(size, starts, ends)
    if total_length < 0:
        raise ValueError(f"starts and ends must pair into spans, none outside the {size} bytes")
    return total_length


def _copy_spans(text: Array, starts: Array, ends: Array, output: Array) -> None:
    position = 0
    for span in range(len(starts)):
        for index in range(starts[span], ends[span]):
            output[position] = text[index]
            position += 1


def join_spans(data: bytes, starts: Array, ends: Array) -> bytes:
    """Concatenate `data[start:end]` for each pair of `starts` and `ends`."""
    text = np.frombuffer(data, np.uint8)
    joined = np.empty(_validate_spans(len(data), starts, ends), np.uint8)
    output = joined
    with cython.nogil:
        _copy_spans(text, starts, ends, output)
    return joined.tobytes()


def _load_four_bytes(text: Array, index: int) -> int:
    """Read a little-endian 32-bit integer. The compilers emit a single load for this."""
    return text[index] | text[index + 1] << 8 | text[index + 2] << 16 | text[index + 3] << 24


def _load_prefix(text: Array, start: int, length: int) -> int:
    """Pack a span's first 8 bytes into an integer. With `length`, it identifies them."""
    prefix = 0  # Starting from a signed value keeps Numba's inferred type signed.
    if length >= 4:
        prefix |= _load_four_bytes(text, start + min(length, 8) - 4)
        prefix = prefix << 32 | _load_four_bytes(text, start)
    elif length:
        prefix |= text[start] | text[start + (length >> 1)] << 8 | text[start + length - 1] << 16
    return prefix


def _mix_bits(value: int) -> int:
    product = value * HASH_MULTIPLIER
    return product ^ (product >> 33 & 0x7FFFFFFF)


def _hash_span(text: Array, start: int, length: int, prefix: int) -> int:
    value = _mix_bits(prefix) + length
    offset = PREFIX_BYTES
    while offset < length:
        # The last load overlaps the previous one, so that it stays within the span.
        value = _mix_bits(value ^ _load_prefix(text, start + min(offset, length - 8), 8))
        offset += PREFIX_BYTES
    return _mix_bits(value)


def _has_same_tail(text: Array, start: int, length: int, words: Array, word_start: int) -> bool:
    """Return whether two spans of equal `length` agree after their prefixes."""
    offset = PREFIX_BYTES
    while offset < length and text[start + offset] == words[word_start + offset]:
        offset += 1
    return offset >= length


def _intern_batch(
    text: Array,
    starts: Array,
    ends: Array,
    first: int,
    ids: Array,
    slots: Array,
    words: Array,
    offsets: Array,
    n_words: int,
    scratch: Array,
) -> int:
    """Intern up to `BATCH_SIZE` spans from index `first`, and return the new `n_words`."""
    size = min(BATCH_SIZE, len(starts) - first)
    slot_mask = len(slots) - 1
    for lane in range(size):
        start = starts[first + lane]
        length = ends[first + lane] - start
        scratch[lane, 0] = _load_prefix(text, start, length)
        scratch[lane, 1] = _hash_span(text, start, length, scratch[lane, 0]) & slot_mask
    # A large table does not fit in the cache. These loads are independent, so they overlap.
    for lane in range(size):
        scratch[lane, 2] = slots[scratch[lane, 1], 1]
    for lane in range(size):
        start = starts[first + lane]
        length = ends[first + lane] - start
        prefix = scratch[lane, 0]
        slot = scratch[lane, 1]
        # An empty slot may have been filled by an earlier span of this batch.
        entry = scratch[lane, 2] or slots[slot, 1]
        while entry:
            word_id = (entry & 0x7FFFFFFF) - 1
            if slots[slot, 0] == prefix and entry >> 31 == length:  # noqa: SIM102
                if length <= 8 or _has_same_tail(text, start, length, words, offsets[word_id]):
                    break
            slot = slot + 1 & slot_mask
            entry = slots[slot, 1]
        if not entry:
            word_id = n_words
            n_words += 1
            slots[slot, 0] = prefix
            slots[slot, 1] = length << 31 | n_words
            word_start = offsets[word_id]
            for offset in range(length):
                words[word_start + offset] = text[start + offset]
            words[word_start + length] = ord("\n")
            offsets[n_words] = word_start + length + 1
        ids[first + lane] = word_id
    return n_words


def _intern_spans(
    text: Array,
    starts: Array,
    ends: Array,
    ids: Array,
    slots: Array,
    words: Array,
    offsets: Array,
    progress: Array,
    scratch: Array,
) -> None:
    """Intern spans until they end or `slots` is half full. `progress` is (n_spans, n_words)."""
    while progress[0] < len(starts) and 2 * progress[1] < len(slots):
        progress[1] = _intern_batch(
            text, starts, ends, progress[0], ids, slots, words, offsets, progress[1], scratch
        )
        progress[0] += BATCH_SIZE


class Interner:
    """Assigns ids to distinct byte strings, in order of first appearance. It is not thread-safe."""

    def __init__(self) -> None:
        self._words = np.empty(0, np.uint8)  # Each word is followed by a line feed.
        self._reset_table(INITIAL_SLOTS)

    def __len__(self) -> int:
        return self._n_words

    def _reset_table(self, n_slots: int) -> None:
        # A hash table with linear probing. A slot has a word's prefix, so that most lookups touch
        # one cache line, and then `length << 31 | id + 1`, which is 0 if the slot is empty.
        self._slots = np.zeros((n_slots, 2), np.int64)
        self._offsets = np.zeros(n_slots // 2 + BATCH_SIZE + 1, np.int64)
        self._n_words = 0

    def _reserve_bytes(self, n_bytes: int) -> None:
        n_used = self._offsets[self._n_words]
        if n_used + n_bytes > len(self._words):
            words = np.empty(2 * (n_used + n_bytes), np.uint8)
            words[:n_used] = self._words[:n_used]
            self._words = words

    def add_spans(self, data: bytes, starts: Array, ends: Array) -> Array:
        """Intern `data[start:end]` for each pair of `starts` and `ends`, and return the ids."""
        self._reserve_bytes(_validate_spans(len(data), starts, ends) + len(starts))
        text = np.frombuffer(data, np.uint8)
        result = np.empty(len(starts), np.int32)
        ids = result
        words = self._words
        progress = np.array([0, self._n_words], np.int64)
        scratch = np.empty((BATCH_SIZE, 3), np.int64)
        while True:
            slots = self._slots
            offsets = self._offsets
            with cython.nogil:
                _intern_spans(text, starts, ends, ids, slots, words, offsets, progress, scratch)
            self._n_words = int(progress[1])
            if progress[0] >= len(starts):
                return result
            self._grow_table()

    def _grow_table(self) -> None:
        """Move the words to a larger table. They keep their ids and their offsets in `_words`."""
        spans = self.get_spans()
        n_slots = len(self._slots)
        self._reset_table(n_slots * (2 if n_slots > 1 << 16 else 4))
        self.add_spans(*spans)

    def get_spans(self) -> tuple[bytes, Array, Array]:
        """Return the words as (data, starts, ends), which `add_spans` accepts."""
        offsets = self._offsets[: self._n_words + 1].copy()
        data = self._words[: offsets[self._n_words]].tobytes()
        return data, offsets[: self._n_words], offsets[1:] - 1

    def get_words(self) -> list[str]:
        """Return the words as strings. None may contain a line feed, which no field does."""
        data, _, _ = self.get_spans()
        return data.decode().split("\n")[: self._n_words]


if not cython.compiled:
    from bmmm._util.jit import compile_module_loops

    compile_module_loops(
        globals(),
        ["_find_fields", "_sum_span_lengths", "_copy_spans", "_intern_spans"],
        [
            *("_is_line_end", "_is_blank", "_skip_bom", "_load_four_bytes", "_load_prefix"),
            *("_mix_bits", "_hash_span", "_has_same_tail", "_intern_batch"),
        ],
    )
