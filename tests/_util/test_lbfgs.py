"""`minimize_lbfgs`, compared with SciPy's BFGS."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from bmmm._util.lbfgs import minimize_lbfgs


@pytest.mark.parametrize("seed", range(3))
def test_ill_conditioned_logistic_regression_reaches_the_minimum(seed):
    rng = np.random.default_rng(seed)
    inputs = (rng.normal(size=(200, 8)) * np.geomspace(0.3, 3, 8)).astype(np.float32)
    labels = (rng.random(200) < expit(inputs @ rng.normal(size=8))).astype(np.float32)

    def compute_loss(weights):
        logits = inputs @ weights
        loss = np.sum(np.logaddexp(0, logits) - labels * logits) + weights @ weights / 2
        return float(loss), inputs.T @ (expit(logits) - labels) + weights

    expected = minimize(compute_loss, np.zeros(8), jac=True, method="BFGS")
    actual = minimize_lbfgs(compute_loss, np.zeros(8, np.float32), max_steps=30)
    assert actual.dtype == np.float32
    assert compute_loss(actual)[0] == pytest.approx(expected.fun, rel=1e-4)


def test_minimum_is_returned_unchanged():
    point = minimize_lbfgs(lambda x: (float(x @ x), 2 * x), np.zeros(3, np.float32), max_steps=5)
    assert point.tolist() == [0, 0, 0]
