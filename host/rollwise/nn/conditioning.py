"""Changes of variable that speed training up. Each is undone exactly in the network that comes out."""

import numpy as np

from rollwise.nn.network import Hidden, Network, Output

# Smaller sets train quickly as they are, and generalise a little better for learning strong directions first.
_LARGE_ROWS, _LARGE_INPUTS = 4000, 64
_TOTAL_VARIANCE = 32  # of softened inputs: it lets the first layer learn as fast as the later ones
_FIRST_WEIGHTS = 0.2  # of their usual size, since that variance would saturate the first layer
_DIRECTIONS = 8
_SAMPLE_ROWS = 1000
_STRONG = 10  # times the inputs' mean variance


class Conditioner:
    """Centres the inputs and, if asked to `soften` a large set, shrinks their few strongest directions.

    The bins of a spectrum rise and fall together, and that one steep direction holds back every step.
    """

    def __init__(self, inputs: np.ndarray, dtype: type, soften: bool) -> None:
        self._centre = inputs.mean(axis=0, dtype=dtype)
        self._directions = self._cuts = None
        self._gain = self.first_weights_scale = 1.0
        self.softens = soften and len(inputs) >= _LARGE_ROWS and inputs.shape[1] >= _LARGE_INPUTS
        if self.softens:
            sample = inputs[:: len(inputs) // _SAMPLE_ROWS + 1] - self._centre
            directions = sample[:: len(sample) // _DIRECTIONS + 1].T
            for _ in range(3):  # subspace iteration
                directions = np.linalg.qr(sample.T @ (sample @ directions))[0]
            strong = _STRONG * np.mean(sample**2) + 1e-30
            variances = np.mean((sample @ directions) ** 2, axis=0)
            self._directions = directions
            self._cuts = (directions * (1 - np.sqrt(strong / (variances + strong)))).T
            variance = float(np.sum(self._soften(sample) ** 2)) / len(sample)
            self._gain, self.first_weights_scale = (_TOTAL_VARIANCE / (variance or 1)) ** 0.5, _FIRST_WEIGHTS

    def _soften(self, rows: np.ndarray) -> np.ndarray:
        if self._directions is not None:
            rows -= rows @ self._directions @ self._cuts
            rows *= self._gain
        return rows

    def apply(self, inputs: np.ndarray) -> np.ndarray:
        return self._soften(np.subtract(inputs, self._centre, dtype=self._centre.dtype))

    def network(self, layers: list[np.ndarray], hidden: Hidden, output: Output) -> Network:
        """The network on the caller's inputs. Training used tanh, and tanh(s) = 2 sigmoid(2 s) - 1."""
        weights = [layer[:, :-1].T.astype(np.float64, order="C") for layer in layers]
        biases = [layer[:, -1].astype(np.float64) for layer in layers]
        weights[0] = self._soften(weights[0].T).T  # the map is symmetric
        biases[0] -= self._centre @ weights[0]
        if hidden == "sigmoid":
            for index in range(len(layers) - 1):
                weights[index] *= 2
                biases[index] *= 2
                biases[index + 1] -= weights[index + 1].sum(axis=0)
                weights[index + 1] *= 2
        return Network(weights, biases, hidden, output)
