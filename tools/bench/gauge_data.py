"""Tables on which gauge corrections are judged, and the held-out trials that benchmark and tests share."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

from rollwise.gauge import GaugeModel
from rollwise.gauge.pairs import Pairs, Scaling, rms
from rollwise.sim.gauge import gauge_table
from rollwise.tables import csv_text, read_table
from rollwise.units import KG_M3_PER_UNIT

# The lowest RMSE in kg/m3 of seven usual corrections, from the raw gauge to an MLP, with each lot held out.
KENTUCKY_BEST = {("a", "core"): 41.1, ("b", "core"): 41.6, ("a", "nuclear"): 53.2, ("b", "nuclear"): 48.4}
COLUMNS = "--reading reading_kg_m3 --reference core_kg_m3 --temperature temperature_c --moisture moisture"

Fitted = Callable[[np.ndarray], np.ndarray]


def _pairs(path: Path, inputs: list[str], reference: str, lots: list[str]) -> Pairs:
    table = read_table(path)
    matrix = np.column_stack([table.numbers(name) for name in (*inputs, reference)])
    numbers = np.unique([table.labels(name) for name in lots], axis=1, return_inverse=True)[1].ravel()
    return Pairs(matrix[:, :-1], matrix[:, -1], numbers)[np.isfinite(matrix.sum(axis=1))]


def kentucky(data: Path, gauge: str, reference: str) -> Pairs:
    inputs = [f"pqi_{gauge}_pcf", f"pqi_{gauge}_moisture"]
    pcf = _pairs(data / "gauge-kentucky" / "kentucky.csv", inputs, f"{reference}_pcf", ["lot"])
    return Pairs(pcf.inputs * [KG_M3_PER_UNIT["pcf"], 1], pcf.reference * KG_M3_PER_UNIT["pcf"], pcf.lots)


def concrete(data: Path) -> Pairs:
    mix = ["cement", "slag", "fly_ash", "water", "superplasticizer", "coarse_aggregate", "fine_aggregate"]
    return _pairs(data / "concrete" / "concrete.csv", [*mix, "age_days"], "strength_mpa", mix)


def simulated(seed: int, rows: int = 290) -> Pairs:
    table = gauge_table(seed, rows)
    inputs = np.column_stack([table[name] for name in ("reading_kg_m3", "temperature_c", "moisture")])
    return Pairs(inputs, table["core_kg_m3"], table["lot"])


def write_simulated(path: Path, rows: int) -> Path:
    table = gauge_table(0, rows)
    path.write_text(csv_text(list(table), zip(*table.values(), strict=True)), encoding="utf-8")
    return path


def held_out_auto(pairs: Pairs, folds: np.ndarray) -> tuple[float, float, list[str]]:
    """The RMSE and the coverage of `auto` on folds that it never saw, and the method it chose for each."""
    errors, covered, methods = [], [], []
    for fold in np.unique(folds):
        seen, unseen = pairs[folds != fold], pairs[folds == fold]
        model = GaugeModel.fit(seen.inputs, seen.reference, groups=seen.lots)
        value, low, high, _ = model.predict_interval(unseen.inputs)
        errors.append(value - unseen.reference)
        covered.append((low <= unseen.reference) & (unseen.reference <= high))
        methods.append(model.card.method)
    return rms(np.concatenate(errors)), float(np.concatenate(covered).mean()), methods


def scikit_learn(pairs: Pairs, **options: object) -> Fitted:
    """MLPRegressor, given standardised inputs and targets."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    scaling, mean, sd = Scaling(pairs), pairs.reference.mean(), pairs.reference.std()
    peer = MLPRegressor(random_state=0).set_params(**options)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        peer.fit(scaling.inputs, (pairs.reference - mean) / sd)
    return lambda inputs: mean + sd * peer.predict(scaling.standard(inputs))


def held_out_scikit_learn(pairs: Pairs, folds: np.ndarray) -> float:
    errors = [
        scikit_learn(pairs[folds != fold], max_iter=2000)(pairs.inputs[folds == fold])
        - pairs.reference[folds == fold]
        for fold in np.unique(folds)
    ]
    return rms(np.concatenate(errors))


def five_cores(pairs: Pairs, draws: int) -> np.ndarray:
    """The mean RMSE on the other rows of `auto`, the offset and a least-squares line."""
    rng, scores = np.random.default_rng(0), []
    for _ in range(draws):
        cores, rest = (pairs[rows] for rows in np.split(rng.permutation(len(pairs)), [5]))
        estimates = (
            GaugeModel.fit(cores.inputs, cores.reference).predict(rest.inputs),
            rest.reading + np.mean(cores.reference - cores.reading),
            np.polyval(np.polyfit(cores.reading, cores.reference, 1), rest.reading),
        )
        scores.append([rms(estimate - rest.reference) for estimate in estimates])
    return np.mean(scores, axis=0)
