"""Stream files into `Counts`, in memory proportional to the distinct words and bigrams.

Each chunk is counted independently, on any thread or machine, with its own word ids. The results
are summed in text order, so the total does not depend on scheduling.
"""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from bmmm._util.arrays import Array, deduplicate_sorted
from bmmm._util.dask import map_on_cluster
from bmmm._util.parallel import map_in_threads, resolve_job_count
from bmmm._util.progress import create_progress_bar
from bmmm._util.sparse import Sparse, count_pairs, remap_entries, remap_matrix
from bmmm.io._tokens import Interner
from bmmm.io.corpus_reader import Paths, to_path_list
from bmmm.io.detection import N_PREVIEW_WORDS, ChunkReader, FormattedChunk
from bmmm.io.input_files import COMPRESSION_SUFFIXES, PathLike
from bmmm.text.counts import Counts, check_vocabulary_size, rank_words
from bmmm.text.read_options import ReadOptions

# Until the vocabulary size is known, the sentence boundary has id 0, and word i has id i + 1.
BOUNDARY_ID = 0
MIN_PENDING_BIGRAMS = 1 << 22


@dataclass(frozen=True)
class ChunkCounts:
    """The counts of one chunk, with word ids that are local to it.

    Attributes:
        word_spans: The distinct words, as returned by `Interner.get_spans`.
        bigrams: The bigram counts, of shape (n_words + 1, n_words + 1).
        end_ids: The first and last ids, which pair with adjacent chunks. Empty if it has none.
        first_words: The first tokens, for the log.
        n_bytes: The size of the chunk, for the progress bar.
    """

    word_spans: tuple[bytes, Array, Array]
    bigrams: Sparse
    end_ids: list[int]
    first_words: list[str]
    n_bytes: int


def count_chunk(formatted_chunk: FormattedChunk) -> ChunkCounts:
    """Parse `formatted_chunk`, and count its words and bigrams."""
    chunk = formatted_chunk.chunk
    tokens = formatted_chunk.parse_tokens()
    interner = Interner()
    ids = interner.add_spans(*tokens.words) + 1
    breaks = np.append(tokens.breaks, len(ids)) if chunk.is_last else tokens.breaks
    stream = np.insert(ids, deduplicate_sorted(breaks), BOUNDARY_ID)
    n_ids = len(interner) + 1
    return ChunkCounts(
        word_spans=interner.get_spans(),
        bigrams=count_pairs(stream[:-1], stream[1:], (n_ids, n_ids)),
        end_ids=[*stream[:1].tolist(), *stream[-1:].tolist()],
        first_words=tokens.words.take(np.arange(min(len(tokens), N_PREVIEW_WORDS))).to_strings(),
        n_bytes=len(chunk.data),
    )


class _CountAccumulator:
    """The running sum of the counts of consecutive chunks."""

    def __init__(self) -> None:
        self._interner = Interner()
        self._last_id = BOUNDARY_ID
        self._bigrams = sparse.csr_array((1, 1), dtype=np.int64)
        # The row indices, column indices and counts that are not yet in `_bigrams`.
        self._pending: list[tuple[Array, Array, Array]] = []

    def add_counts(self, chunk_counts: ChunkCounts) -> None:
        is_first_chunk = not len(self._interner)
        global_ids = np.append(BOUNDARY_ID, self._interner.add_spans(*chunk_counts.word_spans) + 1)
        check_vocabulary_size(len(self._interner))
        if is_first_chunk:  # Its local ids are the global ids.
            self._bigrams = chunk_counts.bigrams.copy()
        else:
            self._pending.append(remap_entries(chunk_counts.bigrams, global_ids))
        if chunk_counts.end_ids:
            first_id, last_id = global_ids[chunk_counts.end_ids]
            if self._last_id != BOUNDARY_ID or first_id != BOUNDARY_ID:
                # Count the bigram that spans the two chunks.
                row_indices = np.array([self._last_id], np.int32)
                column_indices = np.array([first_id], np.int32)
                self._pending.append((row_indices, column_indices, np.array([1])))
            self._last_id = last_id
        # Batches proportional to the matrix keep the total copying linear in the text's size.
        n_pending = sum(len(counts) for _, _, counts in self._pending)
        if n_pending > max(MIN_PENDING_BIGRAMS, self._bigrams.nnz // 4):
            self._flush_pending()

    def _flush_pending(self) -> None:
        if not self._pending:
            return
        row_indices, column_indices, counts = map(np.concatenate, zip(*self._pending, strict=True))
        self._pending.clear()
        shape = (len(self._interner) + 1, len(self._interner) + 1)
        self._bigrams.resize(shape)
        self._bigrams = self._bigrams + count_pairs(row_indices, column_indices, shape, counts)

    def build_counts(self) -> Counts:
        self._flush_pending()
        # A token or a boundary follows every token, so a form's row sums to its frequency.
        form_frequencies = self._bigrams.sum(axis=1)[1:]
        forms = self._interner.get_words()
        words, frequencies, word_ids, spellings = rank_words(forms, form_frequencies)
        final_ids = np.append(len(words), word_ids).astype(np.int32)
        bigrams = remap_matrix(self._bigrams, final_ids, len(words) + 1)
        return Counts(words, frequencies, bigrams, spellings)


def _get_total_bytes(paths: list[PathLike]) -> int | None:
    """Return the total size of `paths`, or None if any is compressed or is not a regular file."""
    is_known = all(
        os.path.isfile(path) and not os.fspath(path).endswith(COMPRESSION_SUFFIXES)
        for path in paths
    )
    return sum(map(os.path.getsize, paths)) if is_known else None


def count_corpus(
    paths: Paths,
    *,
    jobs: int | None = None,
    client: Any = None,
    progress: bool = True,
    **options: Any,
) -> Counts:
    """Count the words and bigrams in files of any size, for `fit` or `extract`.

    Args:
        paths: One or more files or directories, plain or compressed. "-" is standard input.
        jobs: The number of threads, by default one per core.
        client: A Dask client or scheduler address, whose workers then count the chunks.
        progress: Whether to show a progress bar.
        **options: The options of `read_corpus`.
    """
    reader = ChunkReader(to_path_list(paths), ReadOptions(**options))
    jobs = resolve_job_count(jobs)
    if client is None:
        results = map_in_threads(count_chunk, reader, jobs)
    else:
        results = map_on_cluster(client, count_chunk, reader)
    accumulator = _CountAccumulator()
    first_words: list[str] = []
    total_bytes = _get_total_bytes(reader.files)
    with create_progress_bar("counting", total_bytes, "B", progress) as progress_bar:
        for chunk_counts in results:
            accumulator.add_counts(chunk_counts)
            first_words = first_words or chunk_counts.first_words
            progress_bar.update(chunk_counts.n_bytes)
    counts = accumulator.build_counts()
    n_sentences = int(counts.bigrams[[counts.boundary]].sum())
    reader.finalize_text(counts, n_sentences, first_words)
    return counts
