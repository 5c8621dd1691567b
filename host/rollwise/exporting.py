"""Either kind of model as ONNX or as a device file."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rollwise import units
from rollwise.errors import RollwiseError
from rollwise.export.device_file import device_bytes
from rollwise.export.quantize import INT16_MAX
from rollwise.files import atomic_path, refuse_overwrite
from rollwise.model_store import read_model
from rollwise.nn.network import Predictor
from rollwise_fw.core.judge import SCORE_ONE

if TYPE_CHECKING:
    from rollwise.gauge.model import GaugeModel
    from rollwise.roller.model import RollerModel


@dataclass(frozen=True)
class Exported:
    predictor: Predictor
    steps: dict[str, Any]  # what the integers are worth: keywords of device_bytes and quantized_onnx
    metadata: dict[str, Any]
    device_file: Callable[[], bytes]  # made on demand: float ONNX has no size limits
    notes: list[str]  # what the user of the files must know


def export_model(
    model: Path | str,
    *,
    onnx: Path | str | None = None,
    quantized_onnx: Path | str | None = None,
    device: Path | str | None = None,
) -> Exported:
    """Write all the files that are named, or none of them."""
    paths = [Path(path) for path in (onnx, quantized_onnx, device) if path is not None]
    if not paths:
        raise RollwiseError("Name a file to write, with --onnx, --quantized-onnx or --device.")
    if len({str(path.resolve()).casefold() for path in paths}) < len(paths):
        raise RollwiseError("Two outputs have the same name. Give each its own.")
    for path in paths:
        refuse_overwrite(path, Path(model))
    exported = _load(Path(model))

    contents = {} if device is None else {device: exported.device_file()}
    if onnx is not None or quantized_onnx is not None:
        from rollwise.export import onnx_file  # onnx is slow to import

        if onnx is not None:
            contents[onnx] = onnx_file.float_onnx(exported.predictor, exported.metadata)
        if quantized_onnx is not None:
            contents[quantized_onnx] = onnx_file.quantized_onnx(
                exported.predictor, exported.metadata, **exported.steps
            )
    with ExitStack() as renames:
        for path, content in contents.items():
            renames.enter_context(atomic_path(Path(path))).write_bytes(content)
    return exported


def _load(path: Path) -> Exported:
    if read_model(path)[0] == "roller":
        from rollwise.roller.model import RollerModel

        return _roller(RollerModel.load(path))
    from rollwise.gauge.model import GaugeModel

    return _gauge(GaugeModel.load(path))


def _roller(model: "RollerModel") -> Exported:
    from rollwise.roller.card import SIMULATED_NOTICE

    gives = "a logit for each level" if model.is_paper else "percent compaction"
    note = f"The network takes one window's {len(model.input_names)} features, and gives {gives}."
    return Exported(
        model.predictor,
        {"input_step": model.input_step, "output_step": 1 / SCORE_ONE},
        {"kind": "roller", "input_names": model.input_names, **asdict(model.card)},
        model.device_bytes,
        [SIMULATED_NOTICE] * model.simulated + [note],
    )


def _gauge(model: "GaugeModel") -> Exported:
    from rollwise.gauge.card import SIMULATED_NOTICE

    temperature_unit = model.card.columns.temperature_unit
    input_units = [model.unit] + [
        temperature_unit if name == "temperature" else None for name in model.input_names[1:]
    ]
    predictor = _in_units(model.predictor, input_units)
    steps = _gauge_steps(predictor)
    card = {"simulated": model.simulated, "unit": model.unit, "input_names": model.input_names}
    card |= {"input_units": input_units, "gauge_offset_kg_m3": model.card.gauge_offset}
    limits = {"input_low": predictor.input_low.tolist(), "input_high": predictor.input_high.tolist()}
    takes = ", ".join(
        f"{name} ({unit})" if unit else name
        for name, unit in zip(model.input_names, input_units, strict=True)
    )
    note = f"The network takes {takes}, and gives the corrected value{f' ({model.unit})' * bool(model.unit)}."
    return Exported(
        predictor,
        steps,
        {"kind": "gauge", "method": model.card.method, **card, **limits},
        lambda: device_bytes(
            predictor, "gauge", card=json.dumps(card | steps, separators=(",", ":")), **steps
        ),
        [SIMULATED_NOTICE] * model.simulated + [note],
    )


def _in_units(predictor: Predictor, input_units: list[str | None]) -> Predictor:
    """From kg/m3 and C to the calibration table's units, in which its users go on measuring."""
    per_kg_m3 = 1 / units.KG_M3_PER_UNIT.get(input_units[0] or "", 1.0)

    def converted(values: np.ndarray) -> np.ndarray:
        values = np.where(
            np.equal(np.array(input_units), "F"), units.convert_temperature(values, "C", "F"), values
        )
        values[0] *= per_kg_m3
        return values

    return replace(
        predictor,
        input_mean=converted(predictor.input_mean),
        input_scale=converted(predictor.input_mean + predictor.input_scale) - converted(predictor.input_mean),
        input_low=converted(predictor.input_low),
        input_high=converted(predictor.input_high),
        output_mean=predictor.output_mean * per_kg_m3,
        output_scale=predictor.output_scale * per_kg_m3,
    )


def _gauge_steps(predictor: Predictor) -> dict[str, Any]:
    """Counts as fine as int16 allows. Only an input with a bypass matters beyond its calibrated range."""
    zero = (predictor.input_low + predictor.input_high) / 2
    reach = np.maximum(predictor.input_high - predictor.input_low, predictor.input_scale)
    if predictor.bypass is not None:
        reach = np.where(predictor.bypass.any(axis=1), np.maximum(4 * reach, np.abs(zero)), reach)
    usual_output = max(abs(predictor.output_mean), predictor.output_scale)
    return {
        "input_zero": zero.tolist(),
        "input_step": (reach / INT16_MAX).tolist(),
        "output_step": 2.0 ** (np.frexp(usual_output)[1].item() - 18),
    }
