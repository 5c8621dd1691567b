"""A simulated test strip: lanes rolled pass by pass, and gauged after every pass."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from rollwise.roller.recordings import Block
from rollwise.roller.strip import LabelledPass
from rollwise.roller.windows import Windows, measure_blocks
from rollwise.sim.roller import CONTROL_HZ, Mat, Roller, drive_frequency, vibrate, wander

SPOTS = 5
SPOT_NOISE_PERCENT = 0.2  # of one gauged spot
UNEVENNESS_PERCENT = 0.15  # of the true density along a lane
UNEVENNESS_S = 8  # the time it takes to roll from a weak stretch to a dense one
AIR_C = 25.0
COOLING_S = 2400.0
PASS_INTERVAL_S = 70.0


@dataclass(frozen=True)
class StripPlan:
    """The defaults are the roller paper's test: thirty passes of a minute on two lanes."""

    lanes: int = 2
    passes: int = 15
    pass_s: float = 60.0
    frequency_scatter_hz: float = 0.3  # between passes
    roller: Roller = field(default_factory=Roller)
    mat: Mat = field(default_factory=Mat)


@dataclass(frozen=True)
class SimulatedPass:
    lane: int
    number: int
    drum_g: np.ndarray
    cab_g: np.ndarray
    true_percent: np.ndarray  # under the drum, at CONTROL_HZ
    spot_percent: np.ndarray  # the true values at the gauged spots
    label_percent: float  # the mean of the gauge's readings there
    temperature_c: float


def compaction_after(
    passes: float | np.ndarray, laid_percent: float = 92.6, most_percent: float = 97.9
) -> np.ndarray:
    """Each pass takes a fixed share of what is left to gain. As in the paper, about ten reach 97 %."""
    return most_percent - (most_percent - laid_percent) * np.exp(-np.asarray(passes) / 5.5)


def cooled(laid_c: float, elapsed_s: float | np.ndarray) -> np.ndarray:
    return AIR_C + (laid_c - AIR_C) * np.exp(-np.asarray(elapsed_s) / COOLING_S)


def simulate_strip(seed: int = 0, plan: StripPlan | None = None) -> Iterator[SimulatedPass]:
    plan = plan or StripPlan()
    for lane in range(1, plan.lanes + 1):
        yield from _lane(lane, plan, np.random.default_rng([seed, lane]))


def _lane(lane: int, plan: StripPlan, rng: np.random.Generator) -> Iterator[SimulatedPass]:
    points = round(plan.pass_s * CONTROL_HZ)
    numbers = np.arange(1, plan.passes + 1)
    # No two lanes are laid alike, so the pass count alone does not tell the level.
    mean_percent = compaction_after(
        numbers * rng.lognormal(0, 0.15), rng.normal(92.6, 0.4), rng.normal(97.9, 0.2)
    )
    along = mean_percent[:, None] + UNEVENNESS_PERCENT * wander(rng, points, UNEVENNESS_S * CONTROL_HZ)
    spot_percent = along[:, ((np.arange(SPOTS) + 0.5) / SPOTS * points).astype(int)]
    labels = rng.normal(spot_percent, SPOT_NOISE_PERCENT).mean(axis=1)
    percent = np.where(numbers[:, None] % 2, along, along[:, ::-1])  # even passes are rolled backwards
    temperature_c = cooled(rng.normal(145, 3), numbers * PASS_INTERVAL_S)
    frequency_hz = [
        drive_frequency(replace(plan.roller, frequency_hz=set_hz), plan.pass_s, rng)
        for set_hz in rng.normal(plan.roller.frequency_hz, plan.frequency_scatter_hz, plan.passes)
    ]
    channels = vibrate(
        percent.ravel(),
        temperature_c.repeat(points),
        np.concatenate(frequency_hz),
        rng,
        plan.roller,
        plan.mat,
    )
    drum_g, cab_g = (channel.reshape(plan.passes, -1) for channel in channels)
    for i, number in enumerate(numbers.tolist()):
        yield SimulatedPass(
            lane, number, drum_g[i], cab_g[i], percent[i], spot_percent[i], labels[i], temperature_c[i]
        )


def labelled(one: SimulatedPass, paper: bool = False) -> LabelledPass:
    """The pass as training sees it, without the detour through files."""
    block = Block(one.drum_g, one.cab_g, np.zeros(len(one.drum_g), np.uint8))
    windows = Windows.join(measure_blocks([block], paper=paper))
    return LabelledPass(str(one.lane), one.number, float(one.label_percent), windows)
