"""Test the distribution that a chain samples, its counts and its pruning."""

import numpy as np
import pytest
from sampler_oracle import build_block, check_stationary_distribution, generate_problem
from scipy import stats

from bmmm.sampler import terms
from bmmm.sampler.chain import Chain


@pytest.mark.parametrize("temperature", [1, 2, 0.66])
def test_stationary_distribution_matches_the_enumerated_posterior(temperature):
    check_stationary_distribution(temperature)


@pytest.mark.parametrize("n_classes", [45, 150])
def test_samples_follow_the_conditional_in_every_lane_and_tile(n_classes):
    # With fixed class sizes, a word without features is sampled in proportion to size + α.
    n_free_words = 400_000
    sizes = np.random.default_rng(0).integers(1, 40, n_classes)
    labels = np.concatenate([np.repeat(np.arange(n_classes), sizes), np.full(n_free_words, -1)])
    blocks = [build_block("a", np.zeros((len(labels), 1)))]
    chain = Chain(blocks, n_classes, labels, is_fixed=labels >= 0, n_batches=1)
    chain.run_sweep(1, np.random.default_rng(1))
    observed = np.bincount(chain.labels[labels < 0], minlength=n_classes)
    expected = (sizes + 1) / (sizes + 1).sum() * n_free_words
    assert stats.chisquare(observed, expected).pvalue > 0.001


@pytest.mark.parametrize("n_batches", [0, 3])
def test_counts_stay_consistent_with_labels(monkeypatch, n_batches):
    monkeypatch.setattr(terms, "MIN_SHARED_FACTORS", 2)
    blocks, labels, _ = generate_problem(seed=1, max_count=10**9, n_classes=20)
    labels[::2] = -1
    chain = Chain(blocks, 20, labels, n_batches=n_batches)
    for seed in range(5):
        chain.run_sweep(1e9, np.random.default_rng(seed))
    membership = np.eye(20, dtype=np.int64)[chain.labels]
    expected_rows = [membership.sum(axis=0, keepdims=True)]
    for block in blocks:
        counts = block.matrix.toarray().T @ membership
        expected_rows += [counts, counts.sum(axis=0, keepdims=True)]
    np.testing.assert_array_equal(chain.table.counts[:, :20], np.concatenate(expected_rows))


@pytest.mark.parametrize("n_batches", [0, 2])
def test_labels_do_not_depend_on_the_number_of_threads(n_batches):
    rng = np.random.default_rng(0)
    blocks = [build_block("a", rng.poisson(0.3, (10_000, 10)))]
    labels = rng.integers(45, size=10_000)
    chains = [Chain(blocks, 45, labels, n_batches=n_batches, jobs=jobs) for jobs in (1, 2)]
    for chain in chains:
        chain.run_sweep(1, np.random.default_rng(1))
    assert [chain._n_threads for chain in chains] == [1, 2]
    np.testing.assert_array_equal(chains[0].labels, chains[1].labels)


def test_pruning_skips_only_improbable_classes():
    rng = np.random.default_rng(0)
    true_labels = rng.integers(200, size=3_000)
    distributions = rng.dirichlet([0.05] * 100, 200)
    counts = [rng.multinomial(rng.integers(1, 30), distributions[label]) for label in true_labels]
    blocks = [build_block("a", counts)]

    def run_chain(margin):
        chain = Chain(blocks, 200, true_labels, n_batches=2)
        for sweep in range(3):
            chain.run_sweep(1, np.random.default_rng(sweep), margin=margin, rescore_all=sweep == 0)
        return chain

    unpruned = run_chain(margin=0)
    pruned = run_chain(margin=25)
    assert (unpruned.labels != true_labels).any()
    assert (pruned.labels == unpruned.labels).mean() > 0.995
    assert any((batch.state.tile_masks == 0).any() for batch in pruned._batches)
