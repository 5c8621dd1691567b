"""ONNX models, scaling included: the float model, and the firmware's integers bit for bit."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from rollwise.export.quantize import INT16_MAX, INT16_MIN, IntegerLayer, quantize, tanh_table
from rollwise.nn.network import Predictor
from rollwise_fw import __version__
from rollwise_fw.core.network import CELL_ONE, SCORE_LIMIT, TANH_SEGMENTS

# Old enough for any runtime from 2021 on. The onnx package would default to its own newest.
OPSET = 13
IR_VERSION = 7


def float_onnx(predictor: Predictor, metadata: Mapping[str, Any]) -> bytes:
    graph = _Graph(np.float32)
    network = predictor.network

    def standardised(values: str) -> str:
        return graph.op("Div", graph.op("Sub", values, predictor.input_mean), predictor.input_scale)

    values = standardised(graph.clip("inputs", predictor.input_low, predictor.input_high))
    for index, (weights, biases) in enumerate(zip(network.weights, network.biases, strict=True)):
        if index:
            values = graph.op(network.hidden.capitalize(), values)
        values = graph.op("Gemm", values, weights, biases)
    if predictor.bypass is not None:
        values = graph.op("Add", values, graph.op("MatMul", standardised("inputs"), predictor.bypass))
    scores = graph.op("Add", graph.op("Mul", values, predictor.output_scale), predictor.output_mean)
    return _finish(graph, scores, predictor, metadata)


def quantized_onnx(
    predictor: Predictor,
    metadata: Mapping[str, Any],
    input_step: ArrayLike,
    output_step: float,
    input_zero: ArrayLike = 0.0,
) -> bytes:
    """The same inputs and outputs as `float_onnx`. The steps are those of `device_bytes`."""
    graph = _Graph(np.float32)
    counts = graph.op("Round", graph.op("Div", graph.op("Sub", "inputs", input_zero), input_step))
    counts = graph.op("Cast", graph.clip(counts, INT16_MIN, INT16_MAX), to=TensorProto.INT64)
    graph.dtype = np.int64
    scores = ""
    for layer in quantize(predictor, input_step, output_step, input_zero):
        carried = [_squash(graph, scores)] if scores else []
        cells = graph.op("Concat", *carried, _gather(graph, layer, counts), axis=1)
        scores = _rescale(graph, layer, _dense(graph, layer, cells))
    graph.dtype = np.float32
    scores = graph.op("Mul", graph.op("Cast", scores, to=TensorProto.FLOAT), output_step)
    return _finish(graph, scores, predictor, metadata)


class _Graph:
    """Nodes in the making. An operand is a node's name, or numbers that become a constant of `dtype`."""

    def __init__(self, dtype: type) -> None:
        self.dtype = dtype
        self.nodes = []
        self.constants = []

    def constant(self, value: ArrayLike, dtype: type | None = None) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype or self.dtype), name))
        return name

    def op(self, kind: str, *operands: ArrayLike, output: str = "", **attributes: Any) -> str:
        names = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        output = output or f"{kind.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def clip(self, values: str, low: ArrayLike, high: ArrayLike) -> str:
        """ONNX's own Clip takes only one pair of limits for all columns."""
        return self.op("Min", self.op("Max", values, low), high)

    def round_shift(self, values: str, bits: ArrayLike) -> str:
        return self.floor_shift(self.op("Add", values, np.left_shift(1, bits) >> 1), bits)

    def floor_shift(self, values: str, bits: ArrayLike) -> str:
        """Python's `>>`. Div rounds towards zero, and BitShift takes no sign."""
        divisor = self.constant(np.left_shift(1, bits))
        return self.op("Div", self.op("Sub", values, self.op("Mod", values, divisor)), divisor)


def _gather(graph: _Graph, layer: IntegerLayer, counts: str) -> str:
    taps = layer.taps
    above_low = graph.op("Sub", graph.op("Gather", counts, taps.source, axis=1), taps.low)
    return graph.op("Sub", graph.op("Mul", graph.clip(above_low, 0, taps.span), taps.gain), CELL_ONE)


def _dense(graph: _Graph, layer: IntegerLayer, cells: str) -> str:
    joined = ""
    for plane in np.moveaxis(layer.digits, -1, 0):
        # MatMulInteger would need 8-bit cells, and the firmware's have 15.
        weights = graph.op("Cast", graph.constant(plane, np.int8), to=TensorProto.INT64)
        sums = graph.op("MatMul", cells, weights)
        joined = graph.op("Add", graph.round_shift(joined, 8), sums) if joined else sums
    return joined


def _rescale(graph: _Graph, layer: IntegerLayer, sums: str) -> str:
    scaled = graph.floor_shift(graph.op("Mul", graph.op("Add", sums, layer.bias), layer.factor), 15)
    left = np.maximum(layer.shift, 0)
    limit = SCORE_LIMIT >> left
    held = graph.clip(graph.round_shift(scaled, np.maximum(-layer.shift, 0)), -limit, limit)
    return graph.op("Mul", held, 1 << left)


def _squash(graph: _Graph, scores: str) -> str:
    table = tanh_table()
    size = graph.op("Min", graph.op("Abs", scores), (TANH_SEGMENTS << 10) - 1)
    segment = graph.op("Div", size, 1024)
    rise = graph.op("Mul", graph.op("Gather", np.diff(table), segment), graph.op("Mod", size, 1024))
    q25 = graph.op("Add", graph.op("Gather", table << 10, segment), rise)
    return graph.op("Mul", graph.round_shift(q25, 11), graph.op("Sign", scores))


def _finish(graph: _Graph, scores: str, predictor: Predictor, metadata: Mapping[str, Any]) -> bytes:
    # Zero, or NaN for a row with a missing input, which clipping and casting would turn into a number.
    unknown = graph.op("MatMul", graph.op("Sub", "inputs", "inputs"), np.ones((len(predictor.input_mean), 1)))
    outputs = [graph.op("Add", scores, unknown, output="scores")]
    if predictor.network.output == "softmax":
        outputs.append(graph.op("Softmax", "scores", output="probabilities"))

    def rows_of(name: str, width: int) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", width])

    model = helper.make_model(
        helper.make_graph(
            graph.nodes,
            "rollwise",
            [rows_of("inputs", len(predictor.input_mean))],
            [rows_of(name, len(predictor.network.biases[-1])) for name in outputs],
            graph.constants,
        ),
        producer_name="rollwise",
        producer_version=__version__,
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    )
    helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    return model.SerializeToString()
