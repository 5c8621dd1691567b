"""A float model turned into the integer layers of rollwise_fw.core.network.

All scaling is folded into the weights, and so is sigmoid, which is a stretched tanh.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rollwise.errors import RollwiseError
from rollwise.nn.network import Network, Predictor
from rollwise_fw.core.model_file import MAX_LAYERS, MAX_PLANES, MAX_SHIFT
from rollwise_fw.core.network import CELL_ONE, MAX_CELLS, SCORE_LIMIT, TANH_INPUT_ONE, TANH_SEGMENTS

INT16_MIN, INT16_MAX = -32768, 32767


@dataclass(frozen=True)
class Taps:
    """Tap `i` fills a cell with `(clip(input[source], low, low + span) - low) * gain`."""

    source: np.ndarray
    low: np.ndarray
    span: np.ndarray
    gain: np.ndarray


@dataclass(frozen=True)
class IntegerLayer:
    """Its scores are `(cells @ joined digits + bias) * factor * 2 ** (shift - 15)`."""

    taps: Taps
    digits: np.ndarray  # int8: cells by neurons by planes, the least significant plane first
    bias: np.ndarray
    factor: np.ndarray
    shift: np.ndarray


def quantize(
    predictor: Predictor, input_step: ArrayLike, output_step: float, input_zero: ArrayLike = 0.0
) -> list[IntegerLayer]:
    """Layers for inputs worth `input_zero + input_step * count` and scores worth `output_step * count`.

    The limits of the inputs are rounded to whole counts.
    """
    weights, biases = as_tanh(predictor.network)
    if len(weights) > MAX_LAYERS:
        raise RollwiseError(f"A device runs at most {MAX_LAYERS} layers, and this model has {len(weights)}.")
    mean, low, high = (
        (value - np.asarray(input_zero)) / input_step
        for value in (predictor.input_mean, predictor.input_low, predictor.input_high)
    )
    z_per_count = (input_step / predictor.input_scale)[:, None]
    # A classifier needs only its largest score. An estimate is read to many digits, and LM leaves large
    # weights that nearly cancel.
    most_planes = 1 if predictor.network.output == "softmax" else MAX_PLANES
    layers = []
    for index, (layer_weights, bias) in enumerate(zip(weights, biases, strict=True)):
        last = index == len(weights) - 1
        if index == 0:
            parts = [_tapped(layer_weights * z_per_count, mean, low, high)]
        else:
            parts = [_carried(layer_weights)]
        if last and predictor.bypass is not None:
            everything = np.full_like(mean, np.inf)
            parts.append(_tapped(predictor.bypass * z_per_count, mean, -everything, everything))
        unit = predictor.output_scale / output_step if last else TANH_INPUT_ONE
        offset = predictor.output_mean / output_step if last else 0.0
        layers.append(_integer_layer(parts, unit, bias * unit + offset, most_planes, last))
    return layers


def as_tanh(network: Network) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Weights and biases of the tanh network that gives the same scores."""
    weights, biases = (
        [np.asarray(each, float) for each in part] for part in (network.weights, network.biases)
    )
    if network.hidden == "sigmoid":  # sigmoid(s) = (1 + tanh(s / 2)) / 2
        for index in range(len(weights) - 1):
            weights[index], biases[index] = weights[index] / 2, biases[index] / 2
            weights[index + 1] = weights[index + 1] / 2
            biases[index + 1] = biases[index + 1] + weights[index + 1].sum(axis=0)
    return weights, biases


def tanh_table() -> np.ndarray:
    """Q15, at steps of 1/64. It travels in the file, since a board's own floats round differently."""
    return np.rint(2 * CELL_ONE * np.tanh(np.arange(TANH_SEGMENTS + 1) / 64)).astype(np.int64)


@dataclass(frozen=True)
class _Part:
    """Some of a layer's cells, which add `cells @ weights + constant` to its float sums."""

    taps: np.ndarray  # rows of (source, low, span, gain)
    weights: np.ndarray
    constant: np.ndarray
    usual_cells: np.ndarray


def _carried(weights: np.ndarray) -> _Part:
    return _Part(
        np.zeros((0, 4), int), weights / CELL_ONE, np.zeros(weights.shape[1]), np.zeros(len(weights))
    )


def _tapped(per_count: np.ndarray, mean: np.ndarray, low: np.ndarray, high: np.ndarray) -> _Part:
    """Cells that give `(clip(counts, low, high) - mean) @ per_count`. An unused input gets no tap."""
    low, high = (np.rint(np.clip(limit, INT16_MIN, INT16_MAX)).astype(int) for limit in (low, high))
    # A cell spans half of int16, so a wider input takes two taps, whose sum loses no bit.
    pieces = [
        (index, start, min(high[index] - start, 2 * CELL_ONE))
        for index in np.flatnonzero(per_count.any(axis=1))
        for start in range(low[index], high[index], 2 * CELL_ONE)
    ]
    source, start, span = np.array(pieces, int).reshape(-1, 3).T
    gain = 2 * CELL_ONE // span
    weights = per_count[source] / gain[:, None]
    return _Part(
        np.column_stack([source, start, span, gain]),
        weights,
        (low - mean) @ per_count + CELL_ONE * weights.sum(axis=0),
        np.clip(mean[source] - start, 0, span) * gain - CELL_ONE,
    )


def _integer_layer(
    parts: list[_Part], unit: float, bias: np.ndarray, most_planes: int, last: bool
) -> IntegerLayer:
    weights = unit * np.vstack([part.weights for part in parts])
    bias = bias + unit * sum(part.constant for part in parts)
    if max(weights.shape) > MAX_CELLS:
        raise RollwiseError(
            f"A device runs layers of at most {MAX_CELLS} inputs and neurons, and this model has one of "
            f"{weights.shape[0]} by {weights.shape[1]}. Train a smaller network."
        )
    # The bias gets half its range here, which leaves room for its correction below.
    needed = np.maximum(np.abs(weights).max(axis=0, initial=0) / 127, np.abs(bias) / (SCORE_LIMIT / 2))
    if not (needed < 2.0 ** (MAX_SHIFT - 1)).all():
        raise RollwiseError("This model's weights are too large for integers. Train it again.")
    needed = np.maximum(needed, 2.0**-MAX_SHIFT)
    mantissa, shift = np.frexp(needed)
    factor = np.minimum(np.rint(mantissa * 2**15), 2**15 - 1).astype(np.int64)
    # Under a tanh the factor's own rounding is harmless, and a neuron's largest weight can be exactly 127.
    step = np.ldexp(factor, shift - 15) if last else needed
    planes = _fewest_planes(weights, step, most_planes, 1 if last else TANH_INPUT_ONE / CELL_ONE)
    fine = 256 ** (planes - 1)
    rounded = np.rint(weights / step * fine).astype(np.int64)
    # Rounding the weights then costs nothing at the usual input, and little near it.
    usual_cells = np.concatenate([part.usual_cells for part in parts])
    bias = np.rint(bias / step + usual_cells @ (weights / step - rounded / fine)).astype(np.int64)
    taps = Taps(*np.vstack([part.taps for part in parts]).T)
    return IntegerLayer(taps, _digits(rounded, planes), bias, factor, shift.astype(np.int64))


def _fewest_planes(weights: np.ndarray, step: np.ndarray, most: int, tolerance: float) -> int:
    """As many as it takes for rounding to move no score by `tolerance`, whatever the cells hold."""
    for planes in range(1, most):
        fine_step = step / 256 ** (planes - 1)
        errors = weights - np.rint(weights / fine_step) * fine_step
        if 2 * CELL_ONE * np.abs(errors).sum(axis=0).max() < tolerance:
            return planes
    return most


def _digits(numbers: np.ndarray, planes: int) -> np.ndarray:
    digits = []
    for _ in range(planes):
        digits.append((numbers + 128) % 256 - 128)
        numbers = (numbers - digits[-1]) >> 8
    return np.stack(digits, axis=-1).astype(np.int8)
