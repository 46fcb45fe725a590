"""The mutual information between a tag and its neighbours."""

import numpy as np
import pytest

import bmmm
from bmmm.neural import tag_mutual_information


def test_mutual_information_matches_scikit_learn():
    metrics = pytest.importorskip("sklearn.metrics")
    tags = np.random.default_rng(0).integers(2, size=300).cumsum() % 4
    expected = metrics.mutual_info_score(tags[2:-1], 4 * tags[:-3] + tags[3:]) / np.log(2)
    assert tag_mutual_information(tags.reshape(30, 10), (-2, 1)) == pytest.approx(expected)


def test_mutual_information_within_sentences_matches_scikit_learn():
    metrics = pytest.importorskip("sklearn.metrics")
    rng = np.random.default_rng(0)
    sentences = [rng.integers(2, size=length).cumsum() % 4 for length in rng.integers(12, size=60)]
    pairs = [
        (tags[index], 4 * tags[index - 2] + tags[index + 1])
        for tags in sentences
        for index in range(2, len(tags) - 1)
    ]
    actual = tag_mutual_information(sentences, (-2, 1), unit="nats", within_sentences=True)
    assert actual == pytest.approx(metrics.mutual_info_score(*zip(*pairs, strict=True)))


@pytest.mark.parametrize(
    ("language", "published"), [("sv", [0.59, 0.58, 1.51]), ("ko", [0.27, 0.23, 0.86])]
)
def test_mutual_information_matches_table_7(corpora_directory, language, published):
    tags = bmmm.read_corpus(corpora_directory / f"udt-{language}.conll.gz", tag_column=5).tags
    actual = [
        tag_mutual_information(tags, offsets, unit="nats", within_sentences=True)
        for offsets in ((-2, -1), (1, 2), (-2, -1, 1, 2))
    ]
    assert actual == pytest.approx(published, abs=0.005)


@pytest.mark.parametrize("offsets", [(), (0, 1), (5,)])
def test_invalid_offsets_are_rejected(offsets):
    with pytest.raises(bmmm.InputError, match=r"offsets=\(.*\) must be"):
        tag_mutual_information([["a", "b"]], offsets)
