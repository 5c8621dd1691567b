"""A multilayer network, and the scaling that makes it a model of real quantities."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

Hidden = Literal["tanh", "sigmoid"]
Output = Literal["linear", "softmax"]


@dataclass(frozen=True)
class Network:
    """Dense layers; `weights[i]` is inputs by outputs. One layer alone is a linear model."""

    weights: list[np.ndarray]
    biases: list[np.ndarray]
    hidden: Hidden = "tanh"
    output: Output = "linear"

    def scores(self, inputs: np.ndarray) -> np.ndarray:
        """The last layer before any softmax, rows by outputs."""
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            sums = inputs @ weights + biases
            inputs = np.tanh(sums) if self.hidden == "tanh" else 0.5 + 0.5 * np.tanh(0.5 * sums)
        return inputs @ self.weights[-1] + self.biases[-1]


@dataclass(frozen=True)
class Predictor:
    """A network with its scaling: the one form that every model is stored and exported in.

    With `z = (x - input_mean) / input_scale`, the scores are
    `output_mean + output_scale * (network(z of x held within input_low..input_high) + z @ bypass)`.
    Beyond the range it was trained on, the network thus holds still and only the linear bypass goes on.
    """

    network: Network
    input_mean: np.ndarray
    input_scale: np.ndarray
    input_low: np.ndarray
    input_high: np.ndarray
    output_mean: float = 0.0
    output_scale: float = 1.0
    bypass: np.ndarray | None = None  # inputs by outputs

    def scores(self, inputs: np.ndarray) -> np.ndarray:
        """Rows by outputs: the estimate of a regressor, or the logits of a classifier."""
        held = np.clip(inputs, self.input_low, self.input_high)
        scores = self.network.scores((held - self.input_mean) / self.input_scale)
        if self.bypass is not None:
            scores = scores + (inputs - self.input_mean) / self.input_scale @ self.bypass
        return self.output_mean + self.output_scale * scores

    def to_json(self) -> dict[str, Any]:
        return {
            "weights": [layer.tolist() for layer in self.network.weights],
            "biases": [layer.tolist() for layer in self.network.biases],
            "hidden": self.network.hidden,
            "output": self.network.output,
            **{name: getattr(self, name).tolist() for name in _INPUT_FIELDS},
            "output_mean": float(self.output_mean),
            "output_scale": float(self.output_scale),
            "bypass": None if self.bypass is None else self.bypass.tolist(),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        weights, biases = ([np.array(layer) for layer in stored[name]] for name in ("weights", "biases"))
        return cls(
            Network(weights, biases, stored["hidden"], stored["output"]),
            output_mean=stored["output_mean"],
            output_scale=stored["output_scale"],
            bypass=None if stored["bypass"] is None else np.array(stored["bypass"]),
            **{name: np.array(stored[name]) for name in _INPUT_FIELDS},
        )


_INPUT_FIELDS = ("input_mean", "input_scale", "input_low", "input_high")
