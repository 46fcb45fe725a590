"""Streamed counts, compared with those of a corpus in memory."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sample_files import FUZZED_BYTES, SUFFIXES, assert_same_counts, render_text

from bmmm import Corpus, InputError, count_corpus, read_corpus

WORDS = st.sampled_from(["a", "bb", "é", "e\u0301", "long-word"])


@given(FUZZED_BYTES, st.sampled_from(SUFFIXES))
def test_arbitrary_bytes_are_counted_correctly_or_raise_input_error(write_file, data, suffix):
    path = write_file(f"fuzz.{suffix}", data)
    try:
        corpus = read_corpus(path)
    except InputError:
        return
    assert_same_counts(count_corpus(path, jobs=1), corpus)


@given(
    st.lists(st.lists(WORDS, min_size=1, max_size=30), min_size=1, max_size=8),
    st.sampled_from(SUFFIXES),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(5, 90),
)
def test_result_is_independent_of_chunk_size(write_file, sentences, suffix, line_end, chunk_size):
    tags = [["X"] * len(sentence) for sentence in sentences]
    content = render_text(suffix, sentences, tags).replace("\n", line_end)
    path = write_file(f"chunks.{suffix}", content)
    format = {"txt": "text", "tsv": "columns"}.get(suffix, suffix)
    chunk_bytes = chunk_size if suffix == "txt" else chunk_size + 40  # A row must fit in a chunk.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bmmm.io.input_files.CHUNK_BYTES", chunk_bytes)
        patch.setattr("bmmm.io.corpus_counter.MIN_PENDING_BIGRAMS", 7)
        patch.setattr("bmmm.text.corpus.BIGRAM_CHUNK_TOKENS", chunk_size)
        assert list(read_corpus(path, format=format)) == sentences
        assert_same_counts(count_corpus(path, format=format, jobs=2), Corpus(sentences))
