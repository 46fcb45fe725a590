"""Recognize what is not a translation: a placeholder such as `TODO`, or a copy of the text."""

import re

import numpy as np

from bmmm._util.arrays import Array, compute_offsets
from bmmm.text.corpus import Corpus

MIN_PLACEHOLDER_RUN = 5
MAX_PLACEHOLDER_TOKENS = 4
MIN_COPIED_FRACTION = 0.95

_PLACEHOLDER = re.compile(r"[\W_]*(?:(?:TODO|TBD|FIXME|[Xx]{3,}|[Uu]ntranslated)[\W_]*)?")
_REPEATED_LINES = re.compile(
    rb"^([^\t\r\n]{1,20})\r?\n(?:\1\r?\n){%d,}" % (MIN_PLACEHOLDER_RUN - 1), re.M
)


def clear_repeated_lines(data: bytes) -> bytes:
    """Return `data` with an empty line for each line in a run of equal, short lines."""
    return _REPEATED_LINES.sub(lambda match: b"\n" * match[0].count(b"\n"), data)


def remove_placeholders(translation: Corpus) -> Corpus:
    """Return `translation` with an empty sentence for each placeholder.

    A placeholder is a short sentence that has no letters, is a conventional one such as `TODO`,
    or is repeated `MIN_PLACEHOLDER_RUN` times in a row.
    """
    lengths = np.diff(translation.offsets)
    indices_by_text: dict[str, list[int]] = {}
    for index in np.flatnonzero((lengths > 0) & (lengths <= MAX_PLACEHOLDER_TOKENS)).tolist():
        indices_by_text.setdefault(" ".join(translation[index]), []).append(index)
    is_kept = np.ones(len(translation), bool)
    span = MIN_PLACEHOLDER_RUN - 1
    for text, indices in indices_by_text.items():
        run_spans = (last - first for first, last in zip(indices, indices[span:], strict=False))
        if _PLACEHOLDER.fullmatch(text) or span in run_spans:
            is_kept[indices] = False
    if is_kept.all():
        return translation

    is_kept_token = is_kept.repeat(lengths)
    word_ids, ids = np.unique(translation.ids[is_kept_token], return_inverse=True)
    words = [translation.words[word_id] for word_id in word_ids.tolist()]
    result = Corpus.from_ids(words, ids, compute_offsets(lengths * is_kept))
    for name in ("lines", "merged_lines", "origins", "sources", "read_options", "is_inline"):
        setattr(result, name, getattr(translation, name))
    if translation.no_space is not None:
        result.no_space = translation.no_space[is_kept_token]
    return result


def is_copy(
    source_ids: Array, target_ids: Array, source_offsets: Array, target_offsets: Array
) -> bool:
    """Return whether nearly every source token occurs in the target side of its own pair.

    Args:
        source_ids: The word id of each source token, in order of pair.
        target_ids: The source word id of each target token, or -1 if it is not a source word.
        source_offsets: The offset of each pair in `source_ids`, then the end of the last.
        target_offsets: The same for `target_ids`.
    """
    if not len(target_ids) or (target_ids >= 0).mean() < MIN_COPIED_FRACTION:
        return False
    target_lengths = np.diff(target_offsets)
    source_pairs = np.arange(len(target_lengths)).repeat(np.diff(source_offsets))
    target_pairs = np.arange(len(target_lengths)).repeat(target_lengths)
    source_keys = source_pairs << 32 | source_ids[: len(source_pairs)]
    target_keys = target_pairs << 32 | target_ids[: len(target_pairs)]
    is_copied = np.isin(source_keys[target_lengths[source_pairs] > 0], target_keys)
    return bool(is_copied.sum() > MIN_COPIED_FRACTION * len(is_copied))
