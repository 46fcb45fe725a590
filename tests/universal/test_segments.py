"""Splitting a corpus into segments."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmmm import Corpus
from bmmm.universal import fit
from bmmm.universal.segments import (
    MAX_SEGMENT_TOKENS,
    N_SAMPLED_SEGMENTS,
    extract_segment,
    find_segment_spans,
)
from bmmm.universal.weights import EncoderWeights, load_shipped_weights


@pytest.fixture(scope="module")
def toy_sentences(generate_toy_text):
    sentences, _ = generate_toy_text(1_500)
    return sentences


@given(st.lists(st.lists(st.sampled_from("abc"), max_size=4), min_size=1), st.data())
def test_segment_has_tokens_of_its_span(sentences, data):
    corpus = Corpus([["a"], *sentences])
    start = data.draw(st.integers(0, corpus.n_tokens - 1))
    stop = data.draw(st.integers(start + 1, corpus.n_tokens))
    segment, word_ids = extract_segment(corpus, start, stop)
    token_indices = iter(range(corpus.n_tokens))
    expected = [
        [word for word in sentence if start <= next(token_indices) < stop] for sentence in corpus
    ]
    assert list(segment) == [sentence for sentence in expected if sentence]
    assert [corpus.words[word_id] for word_id in word_ids] == segment.words


def test_homogeneous_text_is_one_segment(toy_sentences):
    corpus = Corpus(toy_sentences * 2)
    assert find_segment_spans(corpus) == [(0, corpus.n_tokens)]


def test_text_is_split_where_spelling_changes(toy_sentences):
    n_tokens = sum(map(len, toy_sentences))
    respelled = [[word + "q" for word in sentence] for sentence in toy_sentences]
    (_, boundary), (_, end) = find_segment_spans(Corpus(toy_sentences + respelled * 3))
    assert abs(boundary - n_tokens) <= 250
    assert end == 4 * n_tokens


def test_long_text_is_limited_in_segment_count_and_length(toy_sentences):
    spans = find_segment_spans(Corpus(toy_sentences * 60))
    assert [stop - start for start, stop in spans] == [MAX_SEGMENT_TOKENS] * N_SAMPLED_SEGMENTS


def test_text_of_up_to_twice_the_sample_is_covered(toy_sentences):
    corpus = Corpus(toy_sentences * 10)
    assert MAX_SEGMENT_TOKENS < corpus.n_tokens <= 2 * MAX_SEGMENT_TOKENS
    assert sum(stop - start for start, stop in find_segment_spans(corpus, 1)) == corpus.n_tokens


@pytest.mark.parametrize(("n_sampled_segments", "expected"), [(1, {2}), (3, {4})])
def test_only_a_long_text_gets_fewer_networks(
    toy_corpus, monkeypatch, n_sampled_segments, expected
):
    network_counts = set()
    predict = EncoderWeights.predict

    def record_network_count(weights, *arguments):
        network_counts.add(len(weights.networks))
        return predict(weights, *arguments)

    monkeypatch.setattr(fit, "MAX_SEGMENT_TOKENS", toy_corpus.n_tokens // 2)
    monkeypatch.setattr(EncoderWeights, "predict", record_network_count)
    fit.build_word_table(toy_corpus, load_shipped_weights(), 0, 1, n_sampled_segments)
    assert network_counts == expected
