"""Read word lists with tag counts, and convert them to the shipped lexicons."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from bmmm._util.arrays import Array, normalize_rows
from bmmm.io.input_files import iter_lines, read_chunks
from bmmm.text.upos import UPOS
from bmmm.universal.evidence.lexicon import (
    TAG_FRACTION_SCALE,
    TagLexicon,
    format_suffix_key,
    hash_words,
)

type TagCounts = dict[str, Array]  # The count of each UPOS tag, by word.

MAX_RARE_WORD_COUNT = 5
MIN_WORDS_PER_SUFFIX = 3


def read_tag_counts(path: Path) -> TagCounts:
    """Read the lines `word<TAB>UPOS<TAB>count` at `path`."""
    tag_counts: TagCounts = defaultdict(lambda: np.zeros(len(UPOS)))
    for line in filter(None, iter_lines(read_chunks(path, "utf-8"))):
        word, tag, count = line.split("\t")
        tag_counts[word][UPOS.index(tag if tag in UPOS else "X")] += int(count)
    return dict(tag_counts)


def build_lexicon(tag_counts: TagCounts) -> TagLexicon:
    """Return the lexicon of `tag_counts`, with entries for the suffixes of its rare words."""
    suffix_counts: TagCounts = defaultdict(lambda: np.zeros(len(UPOS)))
    for word, counts in tag_counts.items():
        if counts.sum() <= MAX_RARE_WORD_COUNT:
            suffix_counts[format_suffix_key(word)] += normalize_rows(counts)
    entries = tag_counts | {
        key: counts for key, counts in suffix_counts.items() if counts.sum() >= MIN_WORDS_PER_SUFFIX
    }
    matrix = np.array(list(entries.values()))
    lexicon = TagLexicon(
        hash_words(entries),
        np.rint(TAG_FRACTION_SCALE * normalize_rows(matrix)).astype(np.uint8),
        np.rint(matrix.sum(axis=1)).clip(max=0xFFFF).astype(np.uint16),
    )
    return TagLexicon.merge_lexicons([lexicon])
