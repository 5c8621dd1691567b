"""Write the model file that rollwise_fw.core.model_file loads."""

import struct
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from rollwise.errors import RollwiseError
from rollwise.export.quantize import INT16_MIN, IntegerLayer, quantize, tanh_table
from rollwise.nn.network import Predictor
from rollwise_fw.core import model_file
from rollwise_fw.core.network import SCORE_LIMIT


def device_bytes(
    predictor: Predictor,
    kind: str,
    recipe: str = "default",
    settings: Sequence[int] | np.ndarray = (),
    card: str | bytes = b"",
    input_step: ArrayLike = 1.0,
    output_step: float = 1 / 1024,
    input_zero: ArrayLike = 0.0,
) -> bytes:
    """The device file of a "roller" or "gauge" model, of the "default" or "paper" recipe.

    An input is worth `input_zero + input_step * count` (one figure for all inputs, or one for each), and a
    score `output_step * count`. `settings` (int16) and `card` are stored as they are.
    """
    layers = quantize(predictor, input_step, output_step, input_zero)
    card = card.encode() if isinstance(card, str) else card
    parts = [struct.pack(f"<{len(settings)}h", *settings), card, *map(_layer_bytes, layers)]
    body = b"".join(part + bytes(len(part) % 2) for part in parts) + tanh_table().astype("<u2").tobytes()
    header = struct.pack(
        model_file.HEADER,
        model_file.MAGIC,
        model_file.VERSION,
        model_file.KINDS.index(kind),
        model_file.RECIPES.index(recipe),
        struct.calcsize(model_file.HEADER) + len(body) + 4,
        len(predictor.input_mean),
        len(layers),
        len(settings),
        len(card),
    )
    data = header + body + struct.pack("<I", zlib.crc32(header + body))
    try:
        model_file.load(data)
    except ValueError as error:
        raise RollwiseError(f"A device could not load this model: {error}.") from None
    return data


def _layer_bytes(layer: IntegerLayer) -> bytes:
    taps = np.column_stack([layer.taps.source, layer.taps.low - INT16_MIN, layer.taps.span, layer.taps.gain])
    neurons = np.column_stack(
        [layer.bias + SCORE_LIMIT, layer.factor, np.maximum(-layer.shift, 0), np.maximum(layer.shift, 0)]
    )
    return b"".join(
        [
            struct.pack(model_file.LAYER, len(taps), *layer.digits.shape[1:]),
            *(struct.pack(model_file.TAP, *tap) for tap in taps),
            *(struct.pack(model_file.NEURON, *neuron) for neuron in neurons),
            (layer.digits.astype(int) + 128).astype(np.uint8).tobytes(),
        ]
    )
