"""A tanh network on one set of rows: its loss, and the derivatives that the trainers need.

The weights are one flat vector. Each layer is a view of it, outputs by (inputs + 1), with the bias last.
Activations are units by rows, above a row of ones, so that a layer is a single matrix product.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rollwise.nn.network import Output


def initial_weights(sizes: Sequence[int], rng: np.random.Generator) -> np.ndarray:
    """Glorot's uniform draw."""
    return np.concatenate(
        [
            rng.uniform(-1, 1, outputs * (inputs + 1)) * (6 / (inputs + outputs)) ** 0.5
            for inputs, outputs in pairwise(sizes)
        ]
    )


class Batch:
    """Rows passing through a network. Derivatives are taken where `forward` or `advance` last left it."""

    def __init__(self, sizes: Sequence[int], output: Output, inputs: np.ndarray, targets: np.ndarray) -> None:
        self.rows = len(inputs)
        self.softmax = output == "softmax"
        self.targets = np.ascontiguousarray(targets.T, inputs.dtype)
        self.activations = [np.ones((size + 1, self.rows), inputs.dtype) for size in sizes[:-1]]
        self.activations[0][:-1] = inputs.T
        self.units = [activation[:-1] for activation in self.activations[1:]]
        self._blocks = []
        start = 0
        for fan_in, fan_out in pairwise(sizes):
            self._blocks.append((slice(start, start := start + fan_out * (fan_in + 1)), (fan_out, -1)))

    def split(self, weights: np.ndarray) -> list[np.ndarray]:
        return [weights[cells].reshape(shape) for cells, shape in self._blocks]

    def forward(self, weights: np.ndarray) -> float:
        """Return the mean squared error or the mean cross-entropy."""
        self.layers = self.split(weights)
        return self._finish(self.layers[0] @ self.activations[0])

    def advance(self, weights: np.ndarray, distance: float) -> float:
        """`forward`, for weights at `distance` along the line that `curvature` was last given.

        The first layer's sums are linear along it, which spares the largest product of a wide network.
        """
        self.layers = self.split(weights)
        origin, velocity = self._line
        sums = velocity * distance
        sums += origin
        return self._finish(sums)

    def _finish(self, sums: np.ndarray) -> float:
        self._first_sums = sums
        for index, units in enumerate(self.units, 1):
            np.tanh(sums, out=units)
            sums = self.layers[index] @ self.activations[index]
        if not self.softmax:
            self.errors = sums - self.targets
            return float(np.vdot(self.errors, self.errors)) / self.rows
        # The floor keeps float32 clear of subnormal numbers, which are slow.
        sums = np.maximum(sums - sums.max(axis=0), -40)
        self._shares = np.exp(sums)
        totals = self._shares.sum(axis=0)
        self._shares /= totals
        self.errors = self._shares - self.targets
        return float((np.log(totals) - (sums * self.targets).sum(axis=0)).mean(dtype=np.float64))

    def backward(self, outer: np.ndarray) -> list[np.ndarray]:
        """Carry derivatives by the last layer's sums back to the sums of every layer."""
        self._slopes = [1 - units * units for units in self.units]
        deltas = [outer]
        for layer, slope in zip(self.layers[:0:-1], self._slopes[::-1], strict=True):
            delta = np.dot(layer[:, :-1].T, deltas[0])
            delta *= slope
            deltas.insert(0, delta)
        return deltas

    def gather(self, deltas: list[np.ndarray]) -> np.ndarray:
        """Turn derivatives by each layer's sums into a flat derivative by the weights."""
        pairs = zip(deltas, self.activations, strict=True)
        return np.concatenate([(delta @ activation.T).ravel() for delta, activation in pairs])

    def gradient(self) -> np.ndarray:
        self._deltas = self.backward(self.errors * ((1 if self.softmax else 2) / self.rows))
        return self.gather(self._deltas)

    def curvature(self, direction: np.ndarray) -> float:
        """The loss's exact second derivative along `direction`. Call `gradient` first."""
        moves = self.split(direction)
        velocity = moves[0] @ self.activations[0]
        self._line = self._first_sums, velocity
        total = 0.0
        for index, units in enumerate(self.units):
            # Each source of acceleration, weighted by the loss's derivative at the place where it arises:
            # tanh'' = -2 tanh tanh', and the product of moving weights with moving units.
            bend = units * velocity
            bend *= velocity
            total -= 2 * np.vdot(self._deltas[index], bend)
            unit_velocity = self._slopes[index] * velocity
            move = moves[index + 1]
            total += 2 * np.vdot(self._deltas[index + 1] @ unit_velocity.T, move[:, :-1])
            velocity = move @ self.activations[index + 1]
            velocity += self.layers[index + 1][:, :-1] @ unit_velocity
        if not self.softmax:
            return float(total + 2 * np.vdot(velocity, velocity) / self.rows)
        velocity = velocity - (self._shares * velocity).sum(axis=0)
        return float(total + np.vdot(self._shares * velocity, velocity) / self.rows)
