"""The synthetic agreement corpora."""

import re
from collections import Counter
from itertools import chain

import pytest
from neural_helpers import compute_many_to_one

from bmmm.neural import agreement_corpus, fit

ADJACENT_PATTERN = r"(o1o2){1,2}(n1v1|n2v2)"
DISTANT_PATTERN = r"(o1o2){1,2}(n1(o1o2){1,2}v1|n2(o1o2){1,2}v2)"


@pytest.mark.parametrize(
    ("name", "pattern", "n_distinct_sequences"),
    [("D(0)", ADJACENT_PATTERN, 4), ("MORPH", ADJACENT_PATTERN, 4), ("D(2-4)", DISTANT_PATTERN, 8)],
)
def test_tag_sequences_match_table_8(name, pattern, n_distinct_sequences):
    corpus = agreement_corpus(name, 1000)
    sequence_counts = Counter("".join(tags) for tags in corpus.tags)
    assert len(corpus) == 1000
    assert len(sequence_counts) == n_distinct_sequences
    for sequence, count in sequence_counts.items():
        assert re.fullmatch(pattern, sequence)
        assert count == sequence_counts[sequence.replace("n1", "n2").replace("v1", "v2")]


@pytest.mark.parametrize("name", ["D(0)", "MORPH", "D(2-4)"])
def test_each_tag_has_five_words_with_suffixes_only_in_morph(name):
    corpus = agreement_corpus(name, 1000)
    lexicon = set(zip(chain(*corpus), chain(*corpus.tags), strict=True))
    assert len(corpus.words) == 30
    assert set(Counter(tag for _, tag in lexicon).values()) == {5}
    assert {word.endswith(tag) for word, tag in lexicon} == {name == "MORPH"}


def test_linear_config_learns_distant_agreement():
    corpus = agreement_corpus("D(2-4)")
    model = fit(corpus, n_classes=6, config="linear", pretraining_epochs=1, epochs=1)
    assert compute_many_to_one(model, corpus) == 1
