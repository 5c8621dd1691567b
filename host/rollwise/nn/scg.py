"""Scaled conjugate gradients (M. Møller, Neural Networks 6, 1993).

Møller estimates the curvature along each direction from a second gradient. Here it is exact, which costs
less and stays accurate in float32.
"""

from collections.abc import Iterator

import numpy as np

from rollwise.nn.backprop import Batch
from rollwise.nn.stopping import Step

_FIRST_SCALE = 1e-6
_MAX_SCALE = 1e12
_MIN_SQUARED_GRADIENT = 1e-14


def scaled_conjugate_gradients(batch: Batch, weights: np.ndarray, decay: float) -> Iterator[Step]:
    """Minimise the batch's loss plus `decay` times the squared weights, and yield each step taken."""
    loss = batch.forward(weights)
    yield Step(weights, loss)
    value = loss + decay * float(weights @ weights)
    descent = direction = -batch.gradient() - 2 * decay * weights
    scale = _FIRST_SCALE  # Møller's lambda
    steps = 0
    while descent @ descent > _MIN_SQUARED_GRADIENT:
        slope = float(direction @ descent)
        if slope <= 0 or steps % len(weights) == 0:
            direction, slope = descent, float(descent @ descent)
        squared_length = float(direction @ direction)
        curvature = batch.curvature(direction) / squared_length + 2 * decay
        while True:
            if curvature + scale <= 0:
                scale = -2 * curvature
            distance = slope / ((curvature + scale) * squared_length)
            trial = weights + distance * direction
            loss = batch.advance(trial, distance)
            trial_value = loss + decay * float(trial @ trial)
            agreement = 2 * (value - trial_value) / (distance * slope)  # 1 on a quadratic
            if agreement >= 0.75:
                scale = max(scale / 4, 1e-15)
            elif agreement < 0.25:
                scale += (curvature + scale) * (1 - agreement)
            if agreement > 0:
                break
            if not (scale < _MAX_SCALE and np.isfinite(agreement)):
                return
        weights, value = trial, trial_value
        steps += 1
        yield Step(weights, loss)
        previous, descent = descent, -batch.gradient() - 2 * decay * weights
        direction = descent + float(descent @ (descent - previous)) / slope * direction
