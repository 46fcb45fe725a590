"""A slow, high-precision log joint that shares no code with the sampler, and checks against it."""

import itertools
from decimal import Decimal, localcontext
from functools import cache

import numpy as np
import pytest
from scipy import sparse

from bmmm.sampler.blocks import Block
from bmmm.sampler.chain import Chain
from bmmm.sampler.scoring import score_words

N_WORDS = 9


@cache
def compute_log_gamma(x):
    """Return lgamma(x) + a constant, to 25 digits. float64 cannot resolve a billion tokens."""
    product = Decimal(1)
    while x < 60:
        product *= x
        x += 1
    correction = 1 / (12 * x) - 1 / (360 * x**3) + 1 / (1260 * x**5) - 1 / (1680 * x**7)
    return (x - Decimal("0.5")) * x.ln() - x + correction - product.ln()


def compute_log_dirichlet_multinomial(counts, prior):
    prior = Decimal(prior)
    counts = [int(count) for count in counts]
    total_prior = len(counts) * prior
    value_terms = sum(
        compute_log_gamma(count + prior) - compute_log_gamma(prior) for count in counts if count
    )
    total_term = compute_log_gamma(sum(counts) + total_prior) - compute_log_gamma(total_prior)
    return value_terms - total_term


def compute_exact_log_joint(blocks, labels, n_classes, priors):
    labels = np.asarray(labels)
    with localcontext(prec=40):
        class_sizes = np.bincount(labels, minlength=n_classes)
        log_joint = compute_log_dirichlet_multinomial(class_sizes, priors["alpha"])
        for block in blocks:
            counts = block.matrix.toarray()
            beta = priors[f"beta {block.group or block.name}"]
            for label in set(labels.tolist()):
                term = compute_log_dirichlet_multinomial(counts[labels == label].sum(axis=0), beta)
                log_joint += Decimal(block.weight) * term
        return log_joint


def subtract_maximum(log_joints):
    """Convert `Decimal` log joints to floats relative to the largest."""
    maximum = max(log_joints)
    return np.array([float(log_joint - maximum) for log_joint in log_joints])


def to_probabilities(log_weights):
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def build_block(name, counts, **options):
    counts = np.array(counts, np.int64)
    return Block(name, sparse.csr_array(counts), list(map(str, range(counts.shape[1]))), **options)


def generate_problem(seed, max_count, n_classes):
    """Return three random blocks with two empty rows, labels with an empty class, and priors."""
    rng = np.random.default_rng(seed)

    def sample_counts(n_columns):
        shape = N_WORDS, n_columns
        counts = np.exp(rng.uniform(0, np.log(max_count + 1), shape)).astype(np.int64)
        counts *= rng.random(shape) < 0.6
        counts[0, 0] = max_count
        counts[-2:] = 0
        return counts

    blocks = [
        build_block("left", sample_counts(7), group="context"),
        build_block("right", sample_counts(30), group="context"),
        build_block("suffix", sample_counts(3), weight=0.3),
    ]
    priors = {"alpha": 0.7, "beta context": 10 ** rng.uniform(-5, 1), "beta suffix": 0.05}
    labels = rng.choice(rng.permutation(n_classes)[: min(n_classes - 1, 5)], N_WORDS)
    return blocks, labels, priors


def check_conditionals(seed, max_count, n_classes):
    """Assert that each word's scores are the exact log joints of its moves, up to a constant."""
    blocks, labels, priors = generate_problem(seed, max_count, n_classes)
    table = Chain(blocks, n_classes, labels, priors=priors).table
    best_labels, scores = score_words(table, blocks, labels, keep_scores=True)
    for word, word_scores in enumerate(scores):
        log_joints = []
        for label in range(n_classes):
            new_labels = np.where(np.arange(N_WORDS) == word, label, labels)
            log_joints.append(compute_exact_log_joint(blocks, new_labels, n_classes, priors))
        expected = subtract_maximum(log_joints)
        np.testing.assert_allclose(word_scores - word_scores.max(), expected, atol=2e-3, rtol=1e-6)
        assert expected[best_labels[word]] > -2e-3
    expected_log_joint = float(compute_exact_log_joint(blocks, labels, n_classes, priors))
    assert table.compute_log_joint() == pytest.approx(expected_log_joint, rel=1e-9)


def check_stationary_distribution(temperature):
    """Assert that a long chain visits the states of a tiny model as its tempered posterior says."""
    n_sweeps = 30_000
    blocks = [
        build_block("a", [[2, 0, 1], [1, 1, 0], [0, 3, 0], [0, 0, 0]]),
        build_block("b", [[18, 9], [1, 0], [17, 12], [0, 1]], weight=0.5),
    ]
    priors = {"alpha": 0.8, "beta a": 0.5, "beta b": 0.9}
    states = list(itertools.product(range(3), repeat=4))
    log_joints = [compute_exact_log_joint(blocks, state, 3, priors) for state in states]
    expected = to_probabilities(subtract_maximum(log_joints) / temperature)
    chain = Chain(blocks, 3, np.zeros(4, int), priors=priors)
    rng = np.random.default_rng(0)
    visit_counts = dict.fromkeys(states, 0)
    for _ in range(n_sweeps):
        chain.run_sweep(temperature, rng)
        visit_counts[tuple(chain.labels.tolist())] += 1
    frequencies = np.array(list(visit_counts.values())) / n_sweeps
    total_variation = np.abs(frequencies - expected).sum() / 2
    assert total_variation < 0.03


def check_prior_samples():
    """Assert that Metropolis-Hastings samples of each prior follow its posterior on a grid."""
    rng = np.random.default_rng(0)
    counts = [rng.multinomial(12, rng.dirichlet([0.4] * 6)) for _ in range(40)]
    blocks = [
        build_block("a", counts[:20], group="shared"),
        build_block("b", counts[20:], group="shared", weight=0.5),
    ]
    labels = np.array([0] * 12 + [1] * 4 + [2, 2, 3, 4])
    chain = Chain(blocks, 12, labels)
    priors = chain.table.priors
    samples = []
    for _ in range(40_000):
        log_joint = chain.sample_priors(rng)
        samples.append(list(priors.values()))
    assert log_joint == pytest.approx(float(compute_exact_log_joint(blocks, labels, 12, priors)))
    n_burn_in = 500
    grid = np.geomspace(0.005, 30, 250)
    for name, values in zip(priors, np.array(samples)[n_burn_in:].T, strict=True):
        log_joints = [
            compute_exact_log_joint(blocks, labels, 12, {**priors, name: value}) for value in grid
        ]
        # A cell of the geometric grid has a width proportional to its value.
        posterior = to_probabilities(subtract_maximum(log_joints) + np.log(grid))
        empirical_cdf = (values[:, None] < grid).mean(axis=0)
        expected_cdf = posterior.cumsum() - posterior / 2
        assert np.abs(empirical_cdf - expected_cdf).max() < 0.06, name
