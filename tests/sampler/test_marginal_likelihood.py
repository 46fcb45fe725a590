"""Compare the updates of α and β with the exact log joint on a grid."""

import numpy as np
import pytest
from sampler_oracle import (
    check_prior_samples,
    compute_exact_log_joint,
    generate_problem,
    subtract_maximum,
)

from bmmm.sampler.chain import Chain


def test_sampled_priors_match_the_grid_posterior():
    check_prior_samples()


def test_newton_steps_converge_to_the_best_prior():
    blocks, labels, _ = generate_problem(seed=0, max_count=50, n_classes=6)
    chain = Chain(blocks, 6, labels)
    for _ in range(12):
        chain.optimize_priors()
    priors = chain.table.priors
    grid = np.geomspace(0.01, 100, 200)
    log_joints = [
        compute_exact_log_joint(blocks, labels, 6, {**priors, "beta context": beta})
        for beta in grid
    ]
    expected = grid[subtract_maximum(log_joints).argmax()]
    assert priors["beta context"] == pytest.approx(expected, rel=0.15)
