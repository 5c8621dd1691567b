"""What `train gauge` tells the engineer."""

import numpy as np

from rollwise.gauge import scales
from rollwise.gauge.card import SIMULATED_NOTICE
from rollwise.gauge.model import GaugeModel

# Below this gain over quoting the mean reference, the gauge is said to add little.
USEFUL_GAIN = 0.15

LABELS = {
    "raw": "raw gauge",
    "mean": "ignore the gauge",
    "offset": "core offset",
    "line": "shrunk line",
    "linear": "robust linear model",
    "ensemble": "network ensemble",
    "lm": "network (lm)",
    "br": "network (br)",
    "scg": "network (scg)",
}


def summarise(model: GaugeModel) -> dict[str, object]:
    """The figures of `describe`, in the table's unit."""
    card, scale = model.card, scales.kg_m3_per(model.unit)
    return {
        "method": card.method,
        "unit": card.unit,
        "pairs": card.pairs,
        "held_out": "lots" if card.lots else "rows",
        "lots": card.lots,
        "held_out_rmse": model.held_out_rmse,
        "interval_half_width": card.spread.half_width / scale,
        "gauge_adds_little": _gain(model) < USEFUL_GAIN,
        "simulated": card.simulated,
    }


def describe(model: GaugeModel) -> str:
    card, scale = model.card, scales.kg_m3_per(model.unit)
    digits, unit = scales.decimals(card.unit) - 1, f" {card.unit}" if card.unit else ""
    held_out = (
        f"held-out lots ({card.lots:,} lots, {card.pairs:,} pairs)"
        if card.lots
        else f"held-out rows ({card.pairs:,} pairs)"
    )
    lines = [SIMULATED_NOTICE] if card.simulated else []
    lines.append(f"RMSE{unit and ' in' + unit} on {held_out}:")
    for name, rmse in model.held_out_rmse.items():
        lines.append(f"  {LABELS[name]:<20}{rmse:>10.{digits}f}{'  <- chosen' * (name == card.method)}")
    low, high = model.predictor.input_low[0] / scale, model.predictor.input_high[0] / scale
    if card.method in ("offset", "line") and high > low:
        ends = model.estimate(np.array([model.predictor.input_low, model.predictor.input_high])).value / scale
        slope = (ends[1] - ends[0]) / (high - low)
        lines.append(f"corrected = {slope:.5f} x reading {ends[0] - slope * low:+.{digits}f}")
    lines.append(
        f"90 % interval: +/- {card.spread.half_width / scale:.{digits}f}{unit} for readings from "
        f"{low:.{digits}f} to {high:.{digits}f}, and wider outside them."
    )
    if card.input_names[1:]:
        lines.append(
            f"It is also wider where {' or '.join(card.input_names[1:])} is outside the pairs' range."
        )
    return "\n".join(lines + _cautions(model))


def _gain(model: GaugeModel) -> float:
    rmse = model.card.held_out_rmse
    return 1 - rmse[model.card.method] / rmse["mean"] if rmse["mean"] > 1e-9 else 0.0


def _cautions(model: GaugeModel) -> list[str]:
    card, rmse, cautions = model.card, model.card.held_out_rmse, []
    if (gain := _gain(model)) < USEFUL_GAIN:
        comparison = f"only {100 * gain:.0f} % better" if gain >= 0.005 else "no better"
        cautions.append(
            f"The gauge adds little here: corrected, it is {comparison} than ignoring it and quoting the "
            "mean reference. Corrected values can hide weak spots, so check those with cores."
        )
    if rmse["raw"] < rmse[card.method]:
        cautions.append("On these pairs, the raw gauge did better than this correction.")
    if card.pairs < 10:
        cautions.append("So few pairs make this comparison rough. More cores would narrow the interval.")
    return cautions
