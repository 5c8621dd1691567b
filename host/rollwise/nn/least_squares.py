"""A network with one linear output, as a problem for Levenberg-Marquardt.

A row of the Jacobian is, layer by layer, the outer product of that row's deltas and activations.
"""

import numpy as np

from rollwise.nn.backprop import Batch
from rollwise.nn.lm import Gram, Linearisation, NormalEquations

_BLOCK_ROWS = 512  # of the Jacobian at a time: it stays in the cache, and memory does not grow with the rows


class NetworkProblem:
    def __init__(self, batch: Batch) -> None:
        self.batch, self.rows = batch, batch.rows
        self._space = np.empty(0)

    def squared_error(self, weights: np.ndarray) -> float:
        return self.batch.forward(weights) * self.rows

    def linearise(self, weights: np.ndarray) -> Linearisation:
        batch = self.batch
        deltas = batch.backward(np.ones_like(batch.errors))
        if len(weights) > self.rows:
            return RowEquations(batch, deltas, weights)
        if not len(self._space):
            self._space = np.empty(len(weights) * min(self.rows, _BLOCK_ROWS), weights.dtype)
        gram = np.zeros((len(weights), len(weights)), weights.dtype)
        for start in range(0, self.rows, _BLOCK_ROWS):
            count = min(_BLOCK_ROWS, self.rows - start)
            rows = slice(start, start + count)
            jacobian = self._space[: len(weights) * count].reshape(-1, count)
            first = 0
            for delta, activation in zip(deltas, batch.activations, strict=True):
                block = jacobian[first : (first := first + len(delta) * len(activation))]
                np.multiply(
                    delta[:, None, rows], activation[:, rows], out=block.reshape(len(delta), -1, count)
                )
            gram += jacobian @ jacobian.T
        return NormalEquations(gram, batch.gather([delta * batch.errors for delta in deltas]), weights)


class RowEquations:
    """The rows-by-rows form, for more weights than rows. It builds J J' and never J."""

    def __init__(self, batch: Batch, deltas: list[np.ndarray], weights: np.ndarray) -> None:
        self._deltas, self._weights = deltas, weights
        self._errors = batch.errors[0]
        self._activations = [activation.copy() for activation in batch.activations]  # trials overwrite them
        kernel = _products(self._activations[-1])
        for delta, activation in zip(deltas[:-1], self._activations, strict=False):
            products = _products(activation)
            products *= _products(delta)
            kernel += products
        self._gram = Gram(kernel)
        self._times_weights = sum(  # J w
            np.einsum("ur,ur->r", delta, layer @ activation)
            for delta, layer, activation in zip(deltas, batch.layers, self._activations, strict=True)
        )

    def step(self, damping: float, decay: float) -> np.ndarray:
        shrink = decay / (damping + decay)
        per_row = self._gram.solve(damping + decay, shrink * self._times_weights - self._errors)
        pairs = zip(self._deltas, self._activations, strict=True)
        step = np.concatenate([((delta * per_row) @ activation.T).ravel() for delta, activation in pairs])
        return step - shrink * self._weights

    def effective_parameters(self, decay: float) -> float:
        return self._gram.effective_rank(decay)


def _products(columns: np.ndarray) -> np.ndarray:
    """The inner products of every pair of columns."""
    # The copy keeps numpy from its symmetric routine, whose mirroring costs more than it saves here.
    return columns.T.copy() @ columns
