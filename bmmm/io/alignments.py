"""Read word alignments from Pharaoh files and GIZA++ A3 files."""

import re
from typing import NamedTuple

import numpy as np

from bmmm._util.arrays import Array
from bmmm._util.errors import InputError
from bmmm.io.bitext import Bitext
from bmmm.io.formats.base import split_tokens
from bmmm.io.input_files import PathLike, get_display_name, read_lines
from bmmm.text.corpus import Corpus
from bmmm.text.counts import normalize_nfc

A3_RECORD_LINES = 3
N_DIRECTION_SAMPLE_PAIRS = 200

_PHARAOH_LINK = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")
_A3_HEADER = re.compile(r"# Sentence pair \(([0-9]{1,12})\)")
_A3_WORD = re.compile(r"([^ \t]+)[ \t]+\(\{((?:[ \t]+[0-9]{1,9})*)[ \t]*\}\)[ \t]*")

type _Link = tuple[int, int, int]  # The pair index, source position and target position, from 0.


def read_links(path: PathLike, bitext: Bitext, encoding: str = "utf-8") -> Array:
    """Read the word alignment of a bitext.

    Args:
        path: A Pharaoh file, or a GIZA++ A3 file in either direction.
        bitext: The sentence pairs that the file aligns.
        encoding: The encoding of a file that is neither UTF-8 nor marked as UTF-16.

    Returns:
        The links, as the keys of `Bitext.encode_links`.

    Raises:
        InputError: The file is malformed, or does not match `bitext`.
    """
    lines = read_lines(path, encoding)
    parse_links = _parse_a3 if lines and lines[0].startswith("#") else _parse_pharaoh
    return bitext.encode_links(np.array(parse_links(lines, bitext, get_display_name(path))))


def _parse_pharaoh(lines: list[str], bitext: Bitext, file_name: str) -> list[_Link]:
    # Trailing empty pairs need no line, and trailing blank lines need no pair.
    total_offsets = bitext.source_offsets + bitext.target_offsets
    min_lines = int(np.searchsorted(total_offsets, total_offsets[-1]))
    if len(lines) < min_lines or any(line.strip() for line in lines[len(bitext) :]):
        raise InputError(
            f"{file_name} has {len(lines):,} lines and the text {len(bitext):,}: "
            f"line {min(len(lines), len(bitext)) + 1:,} has no counterpart"
        )
    links = []
    for pair_index, line in enumerate(lines[: len(bitext)]):
        n_source, n_target = map(len, bitext.get_token_indices(pair_index))
        for link in line.split():
            match = _PHARAOH_LINK.fullmatch(link)
            if not match:
                raise InputError(
                    f"{file_name}, line {pair_index + 1}: "
                    f"expected links like 0-2, not {link[:30]!r}"
                )
            source_position = int(match[1])
            target_position = int(match[2])
            if source_position >= n_source or target_position >= n_target:
                raise InputError(
                    f"{file_name}, line {pair_index + 1}: the link {link} is past the end of a "
                    f"sentence; the pair has {n_source} and {n_target} tokens, counted from 0"
                )
            links.append((pair_index, source_position, target_position))
    return links


class _A3Record(NamedTuple):
    """One sentence pair of an A3 file. `links` has (source position, target position), from 0."""

    line_number: int
    pair_index: int
    source_words: list[str]
    target_words: list[str]
    links: list[tuple[int, int]]

    def swap_sides(self) -> _A3Record:
        """Return the record with its source and target exchanged."""
        links = [(target, source) for source, target in self.links]
        return _A3Record(
            self.line_number, self.pair_index, self.target_words, self.source_words, links
        )


def _parse_a3_record(lines: list[str], line_number: int, n_pairs: int, file_name: str) -> _A3Record:
    """Parse the `lines` of one record: a header, the target, and the source with its links."""
    header = _A3_HEADER.match(lines[0])
    if not header or len(lines) < A3_RECORD_LINES:
        raise InputError(
            f"{file_name}, line {line_number}: expected '# Sentence pair (n)' and two more lines"
        )
    if not 1 <= int(header[1]) <= n_pairs:
        raise InputError(
            f"{file_name}, line {line_number}: there is no pair {header[1]} among {n_pairs:,}"
        )
    target_words = split_tokens(lines[1])
    source_line = lines[2].strip(" \t")
    source_words: list[str] = []
    links: list[tuple[int, int]] = []
    offset = 0
    while match := _A3_WORD.match(source_line, offset):
        source_position = len(source_words) - 1  # The first word, NULL, has position -1.
        links += [(source_position, int(number) - 1) for number in match[2].split()]
        source_words.append(match[1])
        offset = match.end()
    location = f"{file_name}, line {line_number + 2}"
    if offset < len(source_line) or source_words[:1] != ["NULL"]:
        raise InputError(f"{location}: expected NULL ({{ 3 }}) word ({{ 1 }}) ...")
    if any(not 0 <= target < len(target_words) for _, target in links):
        raise InputError(f"{location}: a link is past the end of its {len(target_words)} tokens")
    links = [(source, target) for source, target in links if source >= 0]
    return _A3Record(line_number, int(header[1]) - 1, source_words[1:], target_words, links)


def _count_matching_words(words: list[str], word_ids: Array, corpus: Corpus) -> int:
    """Count the positions at which `words` and the corpus's `word_ids` agree, ignoring case."""
    return sum(
        normalize_nfc(word).lower() == corpus.words[word_id].lower()
        for word, word_id in zip(words, word_ids, strict=False)
    )


def _is_reversed(records: list[_A3Record], bitext: Bitext) -> bool:
    """Return whether the source of `bitext` matches the target side of `records` better."""
    n_forward = 0
    n_reversed = 0
    for record in records[:N_DIRECTION_SAMPLE_PAIRS]:
        source_ids, _ = bitext.get_word_ids(record.pair_index)
        n_forward += _count_matching_words(record.source_words, source_ids, bitext.source)
        n_reversed += _count_matching_words(record.target_words, source_ids, bitext.source)
    return n_reversed > n_forward


def _is_same_sentence(words: list[str], word_ids: Array, corpus: Corpus) -> bool:
    """Return whether `words` are as many as `word_ids`, or are a prefix of that sentence."""
    # GIZA++ truncates a pair that is long, or whose sides differ greatly in length.
    return len(words) == len(word_ids) or _count_matching_words(words, word_ids, corpus) == len(
        words
    )


def _parse_a3(lines: list[str], bitext: Bitext, file_name: str) -> list[_Link]:
    while not lines[-1].strip():
        lines.pop()
    records = [
        _parse_a3_record(lines[start : start + A3_RECORD_LINES], start + 1, len(bitext), file_name)
        for start in range(0, len(lines), A3_RECORD_LINES)
    ]
    is_reversed = _is_reversed(records, bitext)  # The file does not state its direction.
    links = []
    for record in map(_A3Record.swap_sides, records) if is_reversed else records:
        source_ids, target_ids = bitext.get_word_ids(record.pair_index)
        if not (
            _is_same_sentence(record.source_words, source_ids, bitext.source)
            and _is_same_sentence(record.target_words, target_ids, bitext.target)
        ):
            raise InputError(
                f"{file_name}, line {record.line_number}: pair {record.pair_index + 1} has "
                f"{len(record.source_words)} and {len(record.target_words)} tokens here, "
                f"but {len(source_ids)} and {len(target_ids)} in the text"
            )
        links += [(record.pair_index, source, target) for source, target in record.links]
    return links
