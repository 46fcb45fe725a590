# cython: annotation_typing=False, boundscheck=False, wraparound=False, initializedcheck=False
"""The inner loops of the affix and paradigm features, which are fast for one word or a million.

Cython compiles this module with the types in `_spelling.pxd`. Without a C compiler, Numba compiles
its loops. They treat the 64-bit hashes as signed, because Numba unifies int64 and uint64 to float.
"""

import cython
import numpy as np

from bmmm._util.arrays import Array
from bmmm.text.char_array import HASH_BASE, CharArray

SIGNED_HASH_BASE = HASH_BASE - (1 << 64)


def _hash_span(code_points: Array, start: int, end: int) -> int:
    """Return the hash that `CharArray.hash_spans` gives."""
    key = 0
    for index in range(end - 1, start - 1, -1):
        key = key * SIGNED_HASH_BASE + code_points[index] + 1
    return key


def _find_key(keys: Array, key: int) -> int:
    """Return the index of `key` in the ascending `keys`, or -1, by branchless binary search."""
    first = 0
    size = len(keys)
    while size > 1:
        half = size >> 1
        first = first + half if keys[first + half] <= key else first
        size -= half
    return first if size and keys[first] == key else -1


def _factorize_block(
    code_points: Array,
    word_ends: Array,
    length: int,
    slots: Array,
    spans: Array,
    affix_ids: Array,
    keys: Array,
    block: int,
) -> int:
    """Fill `spans` and row `block` of `affix_ids` and `keys`, and return the number of affixes."""
    slot_mask = len(slots) - 1
    for slot in range(len(slots)):
        slots[slot] = 0
    n_affixes = 0
    for word_id in range(len(word_ends)):
        start = word_ends[word_id - 1] if word_id else 0
        end = word_ends[word_id]
        if length < 0:
            start = max(start, end + length)
        else:
            end = min(end, start + length)
        key = _hash_span(code_points, start, end)
        product = key
        product *= SIGNED_HASH_BASE
        slot = product >> 32 & slot_mask
        while slots[slot] and keys[block, slots[slot] - 1] != key:
            slot = slot + 1 & slot_mask
        if not slots[slot]:
            keys[block, n_affixes] = key
            spans[n_affixes, 0] = start
            spans[n_affixes, 1] = end
            n_affixes += 1
            slots[slot] = n_affixes
        affix_ids[block, word_id] = slots[slot] - 1
    return n_affixes


def factorize_affixes(
    characters: CharArray, lengths: list[int]
) -> tuple[list[list[str]], Array, Array]:
    """Find the distinct affixes of each length. This releases the GIL while it hashes.

    Args:
        characters: The words.
        lengths: n for a prefix of n characters, and -n for a suffix. A shorter word is its own
            affix.

    Returns:
        For each length: the distinct affixes in order of appearance; each word's index among them;
        and an array that starts with their hashes.
    """
    code_points = characters.code_points
    word_ends = characters.ends
    text = characters.text
    n_words = len(word_ends)
    # An open-addressing hash table, at most half full, holds each affix id + 1.
    slots = np.empty(2 << n_words.bit_length(), np.int32)
    spans = np.empty((n_words, 2), np.int64)
    id_array = np.empty((len(lengths), n_words), np.int32)
    key_array = np.empty((len(lengths), n_words), np.int64)
    affix_ids = id_array
    keys = key_array
    affix_lists = []
    for block, length in enumerate(lengths):
        with cython.nogil:
            n_affixes = _factorize_block(
                code_points, word_ends, length, slots, spans, affix_ids, keys, block
            )
        affixes = []
        for index in range(n_affixes):
            affixes.append(text[spans[index, 0] : spans[index, 1]])
        affix_lists.append(affixes)
    return affix_lists, id_array, key_array.view(np.uint64)


def _find_other_endings(
    ending_keys: Array,
    ending_ids: Array,
    stem_keys: Array,
    stem_spans: Array,
    stem_endings: Array,
    min_stem_length: int,
    max_ending_length: int,
    code_points: Array,
    word_ends: Array,
    max_values: int,
    pairs: Array,
) -> int:
    """Write the results of `ParadigmIndex.find_other_endings` to `pairs`. Return their count."""
    n_pairs = 0
    start = 0
    for word_id in range(len(word_ends)):
        end = word_ends[word_id]
        best_start = 0
        best_size = 0
        best_ending = 0
        first_split = max(start + min_stem_length, end - max_ending_length)
        for split in range(first_split, end + 1):
            ending = _find_key(ending_keys, _hash_span(code_points, split, end))
            if ending < 0:
                continue
            stem = _find_key(stem_keys, _hash_span(code_points, start, split))
            if stem >= 0 and stem_spans[stem, 1] >= best_size:
                best_start = stem_spans[stem, 0]
                best_size = stem_spans[stem, 1]
                best_ending = ending_ids[ending]
        limit = n_pairs + max_values
        for index in range(best_start, best_start + best_size):
            if n_pairs == limit:
                break
            if stem_endings[index] != best_ending:
                pairs[0, n_pairs] = word_id
                pairs[1, n_pairs] = stem_endings[index]
                n_pairs += 1
        start = end
    return n_pairs


class ParadigmIndex:
    """A search structure for the (stem, ending) pairs that `Paradigm` has learned.

    Args:
        ending_keys: The hash of each ending.
        stem_keys: The stem hash of each pair. A stem's pairs are consecutive.
        stem_endings: The ending id of each pair.
        min_stem_length: The minimum number of characters in a stem.
        max_ending_length: The maximum number of characters in an ending.
    """

    def __init__(
        self,
        ending_keys: Array,
        stem_keys: Array,
        stem_endings: Array,
        min_stem_length: int,
        max_ending_length: int,
    ) -> None:
        if len(stem_keys) != len(stem_endings):
            raise ValueError("stem_keys and stem_endings must have the same length")
        ending_keys = ending_keys.view(np.int64)
        stem_keys = np.asarray(stem_keys, np.uint64).view(np.int64)
        ending_ids = np.argsort(ending_keys).astype(np.int64)
        stem_starts = np.flatnonzero(np.diff(stem_keys, prepend=~stem_keys[:1]))
        stem_sizes = np.diff(stem_starts, append=len(stem_keys))
        stem_order = np.argsort(stem_keys[stem_starts], kind="stable")
        self._ending_keys = ending_keys[ending_ids]
        self._ending_ids = ending_ids
        self._stem_keys = stem_keys[stem_starts[stem_order]]
        self._stem_spans = np.stack([stem_starts, stem_sizes], 1, dtype=np.int64)[stem_order]
        self._stem_endings = np.ascontiguousarray(stem_endings, np.int64)
        self._min_stem_length = min_stem_length
        self._max_ending_length = max_ending_length

    def find_other_endings(
        self, code_points: Array, word_ends: Array, max_values: int
    ) -> tuple[Array, Array]:
        """Find the other endings of each word's stem. This releases the GIL.

        A word is split where its ending is known and its stem has the most endings. Ties go to
        the longest stem.

        Args:
            code_points: The concatenated words, in lower case.
            word_ends: The index in `code_points` after each word.
            max_values: The maximum number of endings for a word.

        Returns:
            The word id and the ending id of each result.
        """
        max_values = max(min(max_values, len(self._ending_ids)), 0)
        result = np.empty((2, len(word_ends) * max_values), np.int64)
        pairs = result
        with cython.nogil:
            n_pairs = _find_other_endings(
                self._ending_keys,
                self._ending_ids,
                self._stem_keys,
                self._stem_spans,
                self._stem_endings,
                self._min_stem_length,
                self._max_ending_length,
                code_points,
                word_ends,
                max_values,
                pairs,
            )
        return result[0, :n_pairs], result[1, :n_pairs]


if not cython.compiled:
    from bmmm._util.jit import compile_module_loops

    compile_module_loops(
        globals(), ["_factorize_block", "_find_other_endings"], ["_hash_span", "_find_key"]
    )
