"""Gauge readings paired with reference densities, and how they are dealt into folds."""

from dataclasses import dataclass

import numpy as np

from rollwise.nn import Network, Predictor


@dataclass(frozen=True)
class Pairs:
    inputs: np.ndarray  # rows by inputs, the reading first
    reference: np.ndarray
    lots: np.ndarray  # a number for each row; with no lots, every row has its own

    def __len__(self) -> int:
        return len(self.reference)

    def __getitem__(self, rows: np.ndarray) -> "Pairs":
        return Pairs(self.inputs[rows], self.reference[rows], self.lots[rows])

    @property
    def reading(self) -> np.ndarray:
        return self.inputs[:, 0]

    @property
    def lot_count(self) -> int:
        return len(np.unique(self.lots))

    def folds(self, most: int, rng: np.random.Generator) -> np.ndarray:
        """A fold number for each row. Lots stay whole."""
        lots, lot_of_row = np.unique(self.lots, return_inverse=True)
        return (rng.permutation(len(lots)) % most)[lot_of_row]


class Scaling:
    """Standard scores of some pairs, and the way back from a network that works in them."""

    def __init__(self, pairs: Pairs) -> None:
        self._low, self._high = pairs.inputs.min(axis=0), pairs.inputs.max(axis=0)
        self._mean = pairs.inputs.mean(axis=0)
        self.input_sd = np.where(self._high > self._low, pairs.inputs.std(axis=0), 1.0)
        self.inputs = self.standard(pairs.inputs)

    def standard(self, inputs: np.ndarray) -> np.ndarray:
        return (inputs - self._mean) / self.input_sd

    def predictor(self, network: Network, mean: float, scale: float, outer_slope: float = 0.0) -> Predictor:
        """`mean + scale * network`, plus `outer_slope` times the centred reading, which is never held."""
        bypass = None
        if outer_slope:
            bypass = np.zeros((len(self._mean), 1))
            bypass[0] = outer_slope * self.input_sd[0] / scale
        return Predictor(network, self._mean, self.input_sd, self._low, self._high, mean, scale, bypass)


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
