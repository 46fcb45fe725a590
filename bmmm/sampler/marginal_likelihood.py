"""The Dirichlet-multinomial marginal likelihood, and the hyperparameter updates that use it.

For F values with counts n_f, total N and a symmetric prior β, with the multinomial integrated out,

    log P = Σ_f [lgamma(n_f + β) - lgamma(β)] - [lgamma(N + Fβ) - lgamma(Fβ)].
"""

import math
from collections.abc import Callable

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from bmmm._util.arrays import Array
from bmmm._util.jit import compile_kernel
from bmmm.sampler.layout import VECTOR_WIDTH
from bmmm.sampler.simd_types import compare_greater, create_zeros, load_vector

MIN_PRIOR = 1e-5
MAX_PRIOR = 1e4
RELATIVE_PROPOSAL_WIDTH = 0.1
MAX_LOG2_STEP = 2
_HISTOGRAM_SIZE = 256

# Maps candidate values of a prior to the log marginal likelihood under each.
type LogLikelihood = Callable[[Array], Array]


@compile_kernel
def _accumulate_log_rising_factorials(
    counts: Array, priors: Array, histogram: Array, sums: Array
) -> None:
    """Add Σ over `counts` of lgamma(count + priors[i]) - lgamma(priors[i]) to each `sums[i]`.

    Most counts are small, so those that fit `histogram`, which must be zeroed scratch space, need
    only one lgamma for each distinct value.
    """
    n_large = 0
    zeros = create_zeros((0,))
    for start in range(0, len(counts), VECTOR_WIDTH):
        # Most counts are 0, so only the set bits of this mask are visited.
        if start + VECTOR_WIDTH <= len(counts):
            mask = compare_greater(load_vector(counts, start, zeros), zeros)
        else:
            mask = (1 << len(counts) - start) - 1
        while mask:
            count = counts[start + trailing_zeros(mask)]
            mask &= mask - 1
            if count < len(histogram):
                histogram[np.int64(count)] += 1
            else:
                n_large += 1
                for index, prior in enumerate(priors):
                    sums[index] += math.lgamma(count + prior)
    for index, prior in enumerate(priors):
        n_nonzero = n_large
        for count in range(len(histogram) - 1, 0, -1):
            n_nonzero += histogram[count]
            if histogram[count]:
                sums[index] += histogram[count] * math.lgamma(count + prior)
        sums[index] -= n_nonzero * math.lgamma(prior)


def compute_log_marginal(counts: Array, totals: Array, priors: Array) -> Array:
    """Return the log marginal likelihood under each of `priors`, summed over multinomials.

    Args:
        counts: The counts, of shape (n_values, n_multinomials), or (n_values,) for one multinomial.
        totals: The sum of each multinomial's counts, of shape (n_multinomials,).
        priors: The values of β to evaluate, of shape (n_priors,).
    """
    value_terms = np.zeros(len(priors))
    total_terms = np.zeros(len(priors))
    if n_values := len(counts):
        histogram = np.zeros(_HISTOGRAM_SIZE, np.int64)
        _accumulate_log_rising_factorials(counts.ravel(), priors, histogram, value_terms)
        no_histogram = np.zeros(1, np.int64)
        _accumulate_log_rising_factorials(totals, priors * n_values, no_histogram, total_terms)
    return value_terms - total_terms


def _compute_log_proposal(source: float, target: float) -> float:
    """Return the log density, up to a constant, of proposing `target` from `source`."""
    width = RELATIVE_PROPOSAL_WIDTH * source
    return -math.log(width) - 0.5 * ((target - source) / width) ** 2


def sample_prior(
    prior: float, log_likelihood: LogLikelihood, rng: np.random.Generator
) -> tuple[float, float]:
    """Take one Metropolis-Hastings step from `prior`, under a flat hyperprior.

    The Gaussian proposal's width is proportional to `prior`, so it needs the Hastings correction.

    Returns:
        The new value, and its `log_likelihood`.
    """
    proposal = rng.normal(prior, RELATIVE_PROPOSAL_WIDTH * prior)
    if not MIN_PRIOR <= proposal <= MAX_PRIOR:
        proposal = prior
    current, proposed = log_likelihood(np.array([prior, proposal]))
    correction = _compute_log_proposal(proposal, prior) - _compute_log_proposal(prior, proposal)
    if -rng.exponential() < proposed - current + correction:
        return proposal, proposed
    return prior, current


def optimize_prior(prior: float, log_likelihood: LogLikelihood) -> tuple[float, float]:
    """Take one finite-difference Newton step on log2(`prior`), to maximize `log_likelihood`.

    Returns:
        The new value, and the log likelihood before the step.
    """
    at_half, current, at_double = log_likelihood(prior * np.array([0.5, 1, 2]))
    slope = (at_double - at_half) / 2
    curvature = at_double - 2 * current + at_half
    log2_step = -slope / curvature if curvature < 0 else np.sign(slope) * MAX_LOG2_STEP
    log2_step = min(max(log2_step, -MAX_LOG2_STEP), MAX_LOG2_STEP)
    return min(max(prior * 2**log2_step, MIN_PRIOR), MAX_PRIOR), current
