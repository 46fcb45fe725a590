"""Parallel text: read `source ||| target` files, and pair the sentences of two corpora."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bmmm._util.arrays import Array, compute_offsets, concatenate_ranges
from bmmm._util.errors import InputError
from bmmm.io.corpus_reader import to_path_list
from bmmm.io.detection import format_summary
from bmmm.io.formats.base import split_tokens
from bmmm.io.input_files import PathLike, collect_paths, get_display_name, iter_lines, read_chunks
from bmmm.io.validation import BITEXT_SEPARATOR, BitextError
from bmmm.text import tokenizer
from bmmm.text.corpus import Corpus
from bmmm.text.orthography import detect_letters
from bmmm.text.read_options import ReadOptions
from bmmm.text.translations import is_copy
from bmmm.text.verses import parse_reference

logger = logging.getLogger(__name__)

N_ORTHOGRAPHY_SAMPLE_LINES = 20_000

type _SentenceKeys = Sequence[Sequence[Hashable]]  # The keys of each sentence of a corpus.
type _SentenceGroup = tuple[list[int], list[int]]  # Source and target sentence indices.


def _build_corpus(
    lines: list[str], file_name: str, encoding: str, tokenize: bool, letters: str | None
) -> Corpus:
    """Return one side of a bitext, with a sentence for each of `lines`."""
    if tokenize:
        sample = "\n".join(lines[:N_ORTHOGRAPHY_SAMPLE_LINES])
        if letters is None:
            letters = detect_letters(sample)
        tokens_per_line = len(sample.split()) / (sample.count("\n") + 1)
        segment = tokenizer.needs_segmentation(sample, tokens_per_line, file_name)
        corpus = Corpus(tokenizer.tokenize(line, letters, segment) for line in lines)
    else:
        corpus = Corpus(map(split_tokens, lines))
    corpus.read_options = ReadOptions("text", encoding, tokenize=tokenize, letters=letters)
    return corpus


def read_bitext(
    path: PathLike, encoding: str = "utf-8", tokenize: bool = False, letters: str | None = None
) -> tuple[Corpus, Corpus]:
    """Read a file of `source ||| target` lines. Either side of a line may be empty.

    Args:
        path: A plain or compressed file, or "-" for standard input.
        encoding: The file's encoding.
        tokenize: Whether to split punctuation from the words of both sides.
        letters: The punctuation characters that are letters in the source language. By default
            they are detected, as those of the target language always are.

    Returns:
        The source and the target corpus, each with one sentence per line.
    """
    file_name = get_display_name(path)
    source_lines = []
    target_lines = []
    for line_number, line in enumerate(iter_lines(read_chunks(path, encoding)), 1):
        sides = line.split(BITEXT_SEPARATOR) if split_tokens(line) else ["", ""]
        if len(sides) != 2:
            raise InputError(f"{file_name}, line {line_number}: expected source ||| target")
        source_lines.append(sides[0])
        target_lines.append(sides[1])
    source = _build_corpus(source_lines, file_name, encoding, tokenize, letters)
    target = _build_corpus(target_lines, file_name, encoding, tokenize, None)
    if not source.words:
        raise InputError(f"{file_name} is empty: it has no words")
    source.sources = collect_paths(path)
    first_words = source.get_first_words()
    logger.info(format_summary(file_name, "source ||| target", source, len(source), first_words))
    return source, target


def read_with_bitext_fallback[T](
    read_text: Callable[[], T], paths: Any, options: Mapping[str, Any]
) -> tuple[T | Corpus, Corpus | None]:
    """Read monolingual text, or both sides if the file has `source ||| target` lines.

    Args:
        read_text: A function that reads `paths` as monolingual text.
        paths: A path or a sequence of paths. It is used only after a `BitextError`.
        options: Keywords of `read_corpus`. Only `encoding`, `tokenize` and `letters` are used.

    Returns:
        `(read_text(), None)`, or `(source, target)` for a bitext.

    Raises:
        BitextError: The bitext is one of several files, or a pipe that cannot be read again.
    """
    try:
        return read_text(), None
    except BitextError:
        path, *other_paths = to_path_list(paths)
        if other_paths or not os.path.isfile(path):
            raise
    encoding = options.get("encoding", "utf-8")
    return read_bitext(path, encoding, bool(options.get("tokenize")), options.get("letters"))


def _has_explicit_ids(corpus: Corpus) -> bool:
    return any(origin.ids for origin in corpus.origins)


def _list_id_keys(corpus: Corpus) -> _SentenceKeys:
    """Return each sentence's id as its only key, unless the ids are just line numbers."""
    if not _has_explicit_ids(corpus):
        return []
    return [[sentence_id] for sentence_id in corpus.sentence_ids]


def _list_verse_keys(corpus: Corpus) -> list[list[tuple[str, int, int]]]:
    """Return the (book, chapter, verse) of each verse that each sentence covers."""
    if not _has_explicit_ids(corpus):
        return []
    return [
        [(verses.book, verses.chapter, verse) for verse in range(verses.first, verses.last + 1)]
        if verses
        else []
        for verses in map(parse_reference, corpus.sentence_ids)
    ]


def _group_sentences(
    source_keys: _SentenceKeys, target_keys: _SentenceKeys
) -> list[_SentenceGroup]:
    """Group the sentences that share keys, and return the groups that have both sides.

    A sentence with several keys, such as a verse range, merges their groups by union-find.
    """
    parents: dict[Hashable, Hashable] = {}

    def find_root(key: Hashable) -> Hashable:
        while parents.get(key, key) != key:
            key = parents[key]
        return key

    for keys in (*source_keys, *target_keys):
        for key in keys[1:]:
            parents[find_root(key)] = find_root(keys[0])
    groups: dict[Hashable, _SentenceGroup] = defaultdict(lambda: ([], []))
    for side, sentence_keys in enumerate((source_keys, target_keys)):
        for sentence_index, keys in enumerate(sentence_keys):
            if keys:
                groups[find_root(keys[0])][side].append(sentence_index)
    return [group for group in groups.values() if all(group)]


def _concatenate_groups(corpus: Corpus, groups: list[list[int]]) -> tuple[Array, Array]:
    """Return the token indices of the sentences in `groups`, and each group's offset in them."""
    sentence_indices = np.array([index for group in groups for index in group])
    sentence_lengths = np.diff(corpus.offsets)[sentence_indices]
    token_indices = concatenate_ranges(corpus.offsets[sentence_indices], sentence_lengths)
    group_offsets = compute_offsets(np.array([len(group) for group in groups]))
    return token_indices, compute_offsets(sentence_lengths)[group_offsets]


def _compute_line_offsets(corpus: Corpus) -> Array:
    """Return the token offset of each line of the corpus's file, including empty lines."""
    if corpus.lines is None:
        return corpus.offsets
    return corpus.offsets[np.searchsorted(corpus.lines, np.arange(corpus.lines[-1] + 1))]


@dataclass(frozen=True)
class Bitext:
    """Two corpora whose sentences are aligned in pairs. Its length is the number of pairs.

    Attributes:
        source: The text.
        target: Its translation.
        source_tokens: Token indices in `source`, in order of pair.
        target_tokens: The same for `target`.
        source_offsets: The offset of each pair in `source_tokens`, with shape (n_pairs + 1,).
        target_offsets: The same for `target_tokens`.
        is_paired_by_id: Whether verses or ids determined the pairs. Otherwise pair i is line i.
    """

    source: Corpus
    target: Corpus
    source_tokens: Array
    target_tokens: Array
    source_offsets: Array
    target_offsets: Array
    is_paired_by_id: bool = False

    def __len__(self) -> int:
        return len(self.source_offsets) - 1

    @property
    def has_shared_records(self) -> bool:
        """Whether the sides of each pair are from one record of a file, so they cannot shift."""
        is_same_file = bool(self.target.sources) and self.target.sources == self.source.sources
        return self.is_paired_by_id and (self.target.is_inline or is_same_file)

    @property
    def is_copy(self) -> bool:
        """Whether the translation has the same words as the text, pair by pair."""
        source_ids = self.source.ids[self.source_tokens]
        target_ids = self.source.find_ids(self.target.words)[self.target.ids[self.target_tokens]]
        return is_copy(source_ids, target_ids, self.source_offsets, self.target_offsets)

    @classmethod
    def from_corpora(cls, source: Corpus, target: Corpus) -> Self:
        """Pair `source` with `target`: by verse, or by id if they share most ids, or else by line.

        Raises:
            InputError: They have verses but none in common, or different numbers of lines.
        """
        if target.is_inline and len(target) == len(source):
            return cls._from_groups(
                source, target, [([index], [index]) for index in range(len(source))]
            )
        target_name = ", ".join(target.sources) or "the translation"
        source_verses = _list_verse_keys(source)
        target_verses = _list_verse_keys(target)
        if any(source_verses) and any(target_verses):
            if groups := _group_sentences(source_verses, target_verses):
                return cls._from_groups(source, target, groups)
            # Equally long texts with different book names may still pair by line.
            source_books = {verses[0][0] for verses in source_verses if verses}
            target_books = {verses[0][0] for verses in target_verses if verses}
            if len(source) != len(target) or source_books & target_books:
                raise InputError(
                    f"{target_name} has no verse in common with the text: it starts at "
                    f"{target.sentence_ids[0]}, and the text at {source.sentence_ids[0]}"
                )
        groups = _group_sentences(_list_id_keys(source), _list_id_keys(target))
        if 2 * len(groups) > min(len(source), len(target)):
            return cls._from_groups(source, target, groups)
        return cls._from_lines(source, target, target_name)

    @classmethod
    def _from_groups(cls, source: Corpus, target: Corpus, groups: list[_SentenceGroup]) -> Self:
        source_tokens, source_offsets = _concatenate_groups(source, [group[0] for group in groups])
        target_tokens, target_offsets = _concatenate_groups(target, [group[1] for group in groups])
        return cls(
            source,
            target,
            source_tokens,
            target_tokens,
            source_offsets,
            target_offsets,
            is_paired_by_id=True,
        )

    @classmethod
    def _from_lines(cls, source: Corpus, target: Corpus, target_name: str) -> Self:
        source_offsets = _compute_line_offsets(source)
        target_offsets = _compute_line_offsets(target)
        n_source_lines = len(source_offsets) - 1
        n_target_lines = len(target_offsets) - 1
        n_pairs = min(n_source_lines, n_target_lines)
        # The longer file may only have extra blank lines.
        if any(offsets[n_pairs] != offsets[-1] for offsets in (source_offsets, target_offsets)):
            raise InputError(
                f"the text has {n_source_lines:,} lines and {target_name} has "
                f"{n_target_lines:,}: line {n_pairs + 1:,} has no counterpart. Leave an empty "
                "line for a missing sentence, or give both their verse references"
            )
        # Where either side has a merged verse, the pair is empty and the previous pair absorbs it.
        merged_lines = np.union1d(source.merged_lines, target.merged_lines)
        merged_lines = merged_lines[(merged_lines > 0) & (merged_lines < n_pairs)]
        line_indices = np.arange(n_pairs + 1)
        unmerged_lines = np.setdiff1d(line_indices, merged_lines)
        start_lines = unmerged_lines[np.searchsorted(unmerged_lines, line_indices)]
        return cls(
            source,
            target,
            np.arange(source.n_tokens),
            np.arange(target.n_tokens),
            source_offsets[start_lines],
            target_offsets[start_lines],
        )

    def get_token_indices(self, pair_index: int) -> tuple[Array, Array]:
        """Return the indices in `source` and in `target` of the tokens of pair `pair_index`."""
        end = pair_index + 1
        return (
            self.source_tokens[self.source_offsets[pair_index] : self.source_offsets[end]],
            self.target_tokens[self.target_offsets[pair_index] : self.target_offsets[end]],
        )

    def get_word_ids(self, pair_index: int) -> tuple[Array, Array]:
        """Return the source word ids and the target word ids of pair `pair_index`."""
        source_indices, target_indices = self.get_token_indices(pair_index)
        return self.source.ids[source_indices], self.target.ids[target_indices]

    def format_location(self, pair_index: int) -> str:
        """Return the line or sentence id of the non-empty pair `pair_index`, for a message."""
        if not self.is_paired_by_id:
            return f"line {pair_index + 1:,}"
        source_indices, _ = self.get_token_indices(pair_index)
        sentence_index = np.searchsorted(self.source.offsets, source_indices[0], "right") - 1
        return self.source.sentence_ids[sentence_index]

    def encode_links(self, links: Array) -> Array:
        """Convert word alignment links to sorted, distinct 64-bit keys.

        Args:
            links: Rows of (pair index, source position, target position), with shape (n_links, 3).

        Returns:
            The keys `source_token_index << 32 | target_token_index`.
        """
        pair_indices, source_positions, target_positions = links.astype(np.int64).reshape(-1, 3).T
        source_indices = self.source_tokens[self.source_offsets[pair_indices] + source_positions]
        target_indices = self.target_tokens[self.target_offsets[pair_indices] + target_positions]
        return np.unique(source_indices << 32 | target_indices)
