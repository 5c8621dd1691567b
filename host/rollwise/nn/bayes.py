"""Bayesian regularisation: MacKay's evidence updates between Levenberg-Marquardt steps.

The objective is beta * |errors|^2 + alpha * |weights|^2. Only the ratio `decay` = alpha / beta moves the
minimum. With gamma effective parameters, alpha = gamma / (2 |weights|^2) and
beta = (rows - gamma) / (2 |errors|^2).
"""

from collections.abc import Iterator

import numpy as np

from rollwise.nn.lm import Descent, Problem
from rollwise.nn.stopping import Step

_FIRST_DECAY = 0.1
_DECAY_RANGE = 1e-8, 1e6
_TOLERANCE = 1e-4
# The updates hold at a minimum. Far from one, a free decay can crush the weights before they have learned.
_MAX_DECAY_GROWTH = 1.5


def bayesian_regularisation(problem: Problem, weights: np.ndarray, damping: float) -> Iterator[Step]:
    """Yield the start and each step, until neither the weights nor the decay have anywhere to go."""
    descent = Descent(problem, weights, damping)
    decay, gain = _FIRST_DECAY, 1.0
    while True:
        local = problem.linearise(descent.weights)
        gamma = local.effective_parameters(decay)
        yield descent.report(gamma)
        noise_variance = descent.squared_error / max(problem.rows - gamma, 1e-3)
        wanted = gamma * noise_variance / max(float(descent.weights @ descent.weights), 1e-12)
        previous = decay
        decay = min(max(wanted, _DECAY_RANGE[0]), _MAX_DECAY_GROWTH * decay, _DECAY_RANGE[1])
        if gain < _TOLERANCE and abs(decay / previous - 1) < 0.01:
            return
        gain = descent.take_step(local, decay)
        if gain == 0:
            return
