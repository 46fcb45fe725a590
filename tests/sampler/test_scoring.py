"""Compare the kernel's scores with the exact log joint."""

import numpy as np
import pytest
from sampler_oracle import (
    build_block,
    check_conditionals,
    compute_exact_log_joint,
    subtract_maximum,
)

from bmmm.sampler import scoring, terms
from bmmm.sampler.chain import Chain
from bmmm.sampler.marginal_likelihood import MAX_PRIOR, MIN_PRIOR
from bmmm.sampler.scoring import score_words


@pytest.mark.parametrize("max_count", [1, 4, 16, 17, 128, 300, 10**5])
@pytest.mark.parametrize("n_classes", [3, 16, 45, 70])
def test_conditional_equals_the_ratio_of_joints(max_count, n_classes):
    check_conditionals(max_count + n_classes, max_count, n_classes)


@pytest.mark.parametrize("n_classes", [3, 16, 20, 96])
def test_conditional_is_exact_beyond_float32_counts(n_classes):
    check_conditionals(10**9 + n_classes, 10**9, n_classes)


@pytest.mark.parametrize("max_count", [1, 16, 128, 300, 10**9])
def test_conditional_is_exact_with_shared_terms(monkeypatch, max_count):
    monkeypatch.setattr(scoring, "MIN_WORDS_TO_SHARE", 1)
    monkeypatch.setattr(terms, "MIN_SHARED_FACTORS", 1)
    monkeypatch.setattr(terms, "MIN_SHARED_LARGE_COUNTS", 1)
    check_conditionals(max_count, max_count, n_classes=20)


@pytest.mark.parametrize("beta", [MIN_PRIOR, MAX_PRIOR])
def test_float32_products_survive_extreme_counts_and_priors(beta):
    # The last word has 40 factors that are tiny in one class, and huge in the other.
    blocks = [build_block("a", [[400_000] * 40 + [0], [0] * 40 + [1], [1] * 40 + [0]])]
    priors = {"alpha": 1, "beta a": beta}
    table = Chain(blocks, 2, np.array([0, 1, 0]), priors=priors).table
    assert table.counts.dtype == np.float32
    _, scores = score_words(table, blocks, np.array([0, 1, 0]), keep_scores=True)
    expected = subtract_maximum(
        [compute_exact_log_joint(blocks, [0, 1, label], 2, priors) for label in (0, 1)]
    )
    np.testing.assert_allclose(scores[2] - scores[2].max(), expected, atol=1e-3)


def test_scores_resolve_a_few_nats_at_a_billion_tokens():
    blocks = [build_block("a", [[10**9, 10**9], [10**9 + 70_000, 10**9 - 70_000], [10**9, 10**9]])]
    labels = np.array([0, 1, 0])
    priors = {"alpha": 1, "beta a": 0.1}
    table = Chain(blocks, 2, labels, priors=priors).table
    _, scores = score_words(table, blocks, labels, keep_scores=True)
    expected = subtract_maximum(
        [compute_exact_log_joint(blocks, [0, 1, label], 2, priors) for label in (0, 1)]
    )
    assert -5 < expected.min() < -0.1
    np.testing.assert_allclose(scores[2] - scores[2].max(), expected, atol=1e-3)
