"""L-BFGS (Nocedal 1980) in single precision.

SciPy's implementation spends longer on each step than the package's loss functions do.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bmmm._util.arrays import Array

HISTORY_SIZE = 5
RELATIVE_TOLERANCE = 1e-5
ARMIJO_CONSTANT = 1e-4
BACKTRACKING_FACTOR = 0.3


class _CorrectionPair(NamedTuple):
    step: Array
    gradient_change: Array
    curvature: float  # The inner product of the two.


def _compute_inner_product(first: Array, second: Array) -> float:
    return float(np.vdot(first, second))


def _compute_direction(gradient: Array, history: deque[_CorrectionPair]) -> Array:
    """Multiply `-gradient` by the approximate inverse Hessian, with the two-loop recursion."""
    direction = -gradient
    alphas = []
    for step, gradient_change, curvature in reversed(history):
        alphas.append(_compute_inner_product(step, direction) / curvature)
        direction -= alphas[-1] * gradient_change
    if history:
        _, gradient_change, curvature = history[-1]
        direction *= curvature / _compute_inner_product(gradient_change, gradient_change)
    for step, gradient_change, curvature in history:
        beta = _compute_inner_product(gradient_change, direction) / curvature
        direction += (alphas.pop() - beta) * step
    return direction


def minimize_lbfgs(
    compute_loss: Callable[[Array], tuple[float, Array]], point: Array, max_steps: int
) -> Array:
    """Return an approximate minimizer of a smooth convex function.

    Args:
        compute_loss: Returns the function's value and gradient at a point.
        point: The initial point.
        max_steps: The iteration limit.
    """
    loss, gradient = compute_loss(point)
    history: deque[_CorrectionPair] = deque(maxlen=HISTORY_SIZE)
    for _ in range(max_steps):
        step = _compute_direction(gradient, history)
        min_decrease = RELATIVE_TOLERANCE * abs(loss) + 1e-9
        while (predicted_decrease := -_compute_inner_product(gradient, step)) > min_decrease:
            new_loss, new_gradient = compute_loss(point + step)
            if new_loss <= loss - ARMIJO_CONSTANT * predicted_decrease:
                break
            step *= BACKTRACKING_FACTOR
        else:
            break
        gradient_change = new_gradient - gradient
        if (curvature := _compute_inner_product(step, gradient_change)) > 0:
            history.append(_CorrectionPair(step, gradient_change, curvature))
        point = point + step
        loss = new_loss
        gradient = new_gradient
    return point
