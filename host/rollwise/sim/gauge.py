"""A simulated electrical density gauge, whose reading moves with the mat's temperature and moisture.

It senses permittivity. Water's is high and falls as it warms, and the binder's rises with heat. The sizes
of these effects are assumed, to give a raw error of the order that the gauge paper saw.
"""

import numpy as np

REFERENCE_DENSITY_KG_M3 = 2400.0
SPOTS_PER_LOT = 10
READING_NOISE_KG_M3 = 8.0
CORE_NOISE_KG_M3 = 8.0
LOT_BIAS_KG_M3 = 4.0  # texture and aggregate, which no input explains


def raw_readings(
    density_kg_m3: np.ndarray,
    temperature_c: np.ndarray | float,
    moisture: np.ndarray | float,
    rng: np.random.Generator,
) -> np.ndarray:
    """What the gauge shows, in kg/m3, on spots of known density. `moisture` is its own index, 2 to 12."""
    heat = 30 * np.tanh((np.asarray(temperature_c) - 85) / 25)
    water = 110 * (np.asarray(moisture) / 10) ** 2 * np.exp(-(np.asarray(temperature_c) - 30) / 70)
    return rng.normal(2265 + 0.9 * (density_kg_m3 - 2300) + heat + water, READING_NOISE_KG_M3)


def gauge_table(seed: int = 0, rows: int = 290) -> dict[str, np.ndarray]:
    """The columns of a calibration table: lots of ten spots, from a cold mat to one behind the paver."""
    rng = np.random.default_rng([seed, 0x6A])
    lot = np.arange(rows) // SPOTS_PER_LOT

    def by_lot(low: float, high: float, scatter: float) -> np.ndarray:
        return rng.normal(rng.uniform(low, high, lot[-1] + 1)[lot], scatter)

    density_kg_m3 = by_lot(2220, 2360, 30)
    temperature_c = by_lot(25, 145, 7).round(1)
    moisture = np.clip(by_lot(3, 11, 1.5), 1, 14).round(1)
    bias_kg_m3 = rng.normal(0, LOT_BIAS_KG_M3, lot[-1] + 1)[lot]
    return {
        "lot": lot + 1,
        "reading_kg_m3": (raw_readings(density_kg_m3, temperature_c, moisture, rng) + bias_kg_m3).round(1),
        "temperature_c": temperature_c,
        "moisture": moisture,
        "core_kg_m3": rng.normal(density_kg_m3, CORE_NOISE_KG_M3).round(1),
        "simulated": np.full(rows, "true"),
    }
