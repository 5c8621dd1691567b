"""How often the level is right on simulated lanes that training never saw. All figures are simulated.

    python -m tools.bench.levels [SEEDS]

A steady window lies wholly between a pass's ramps. Its true level is that of the mat under the drum.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import soxr
from joblib import Parallel, delayed

from rollwise.roller.levels import Levels
from rollwise.roller.training import Fit, fit
from rollwise.roller.windows import end_times_s
from rollwise.sim.roller import CONTROL_HZ, RAMP_S, Mat, Roller
from rollwise.sim.strip import SimulatedPass, StripPlan, labelled, simulate_strip
from rollwise_fw.core import verdict as v
from rollwise_fw.core.measurement import RATE_HZ

PLANS = {
    "the default roller, 60 s passes": StripPlan(),
    "a heavy, noisy roller, 20 s passes": StripPlan(
        pass_s=20,
        roller=Roller(drum_kg=4000, noise_g=0.08, engine_hz=33),
        mat=Mat(1.35e8, 0.12, 0.001, 3.2e5),
    ),
    "a light 62 Hz roller, 20 s passes": StripPlan(
        pass_s=20,
        roller=Roller(62, 0.3, 1800, 2600, engine_hz=40, noise_g=0.05),
        mat=Mat(9.5e7, 0.12, 0.002, 1.6e5),
    ),
}
LEVELS = Levels()
NEW_LANES = 1000  # added to the seed of the training lanes
MANY_LANES_SEED = 2000
AMPLITUDE_FACTORS = (0.6, 1.15, 1.5)
Figures = dict[str, float]


def with_gain(gain: float) -> Callable[[SimulatedPass], SimulatedPass]:
    return lambda one: replace(one, drum_g=gain * one.drum_g, cab_g=gain * one.cab_g)


def with_clock(ratio: float) -> Callable[[SimulatedPass], SimulatedPass]:
    """Sampled `ratio` times as fast as the recording says."""

    def resampled(one: SimulatedPass) -> SimulatedPass:
        drum_g, cab_g = (
            soxr.resample(signal, RATE_HZ, ratio * RATE_HZ) for signal in (one.drum_g, one.cab_g)
        )
        return replace(one, drum_g=drum_g, cab_g=cab_g)

    return resampled


def trial(fitted: Fit, passes: Sequence[SimulatedPass]) -> Figures:
    columns = []
    for one in passes:
        seen = labelled(one, fitted.classifier.recipe == "paper")
        duration_s = len(one.true_percent) / CONTROL_HZ
        clock = duration_s * RATE_HZ / len(one.drum_g)
        ends_s = end_times_s(0, len(seen.windows)) * clock
        steady = (ends_s - 0.5 * clock >= RAMP_S) & (ends_s <= duration_s - RAMP_S)
        truth = one.true_percent[((ends_s - 0.25) * CONTROL_HZ).astype(int)]
        by_cmv = np.zeros(len(truth))
        by_cmv[seen.reasons == 0] = LEVELS.of(fitted.baselines.by_cmv(seen))
        by_count = np.full(len(truth), LEVELS.of(fitted.baselines.by_pass_count(seen)))
        cells = fitted.classifier.verdicts(seen.windows)[
            :, [v.LEVEL, v.PERCENT_X100, v.LOW_X100, v.HIGH_X100]
        ]
        label = np.full(len(truth), one.label_percent)
        columns.append(np.column_stack([truth, label, by_cmv, by_count, cells])[steady])
    truth, label, by_cmv, by_count, level, *estimate_x100 = np.concatenate(columns).T
    right, given = level == LEVELS.of(truth), level > 0
    percent, low, high = np.array(estimate_x100)[:, given] / 100
    share = max(given.sum(), 1)
    return {
        "right": right.mean(),
        "wrong": (given & ~right).mean(),
        "withheld": 1 - given.mean(),
        "right against the labels": (level == LEVELS.of(label)).mean(),
        "CMV baseline": (by_cmv == LEVELS.of(truth)).mean(),
        "pass-count baseline": (by_count == LEVELS.of(truth)).mean(),
        "RMSE": np.sqrt(((percent - truth[given]) ** 2).sum() / share),
        "coverage of the truth": ((low <= truth[given]) & (truth[given] <= high)).sum() / share,
        "coverage of the labels": ((low <= label[given]) & (label[given] <= high)).sum() / share,
    }


def one_seed(plan: StripPlan, seed: int, on_many: Fit) -> dict[str, Figures]:
    training = [labelled(one, paper=True) for one in simulate_strip(seed, plan)]
    default = fit(training, LEVELS, "default")
    new = list(simulate_strip(NEW_LANES + seed, plan))
    lane = replace(plan, lanes=1, pass_s=20)
    short = list(simulate_strip(NEW_LANES + seed, lane))
    cases = {
        "new lanes": new,
        "one short lane": short,
        "  gain halved, doubled": [with_gain(gain)(one) for gain in (0.5, 2) for one in short],
        "  clock 3 % slow, fast": [with_clock(ratio)(one) for ratio in (0.97, 1.03) for one in short],
        "  1 Hz between passes": list(
            simulate_strip(NEW_LANES + seed, replace(lane, frequency_scatter_hz=1))
        ),
        "  3 Hz off": [
            one
            for off_hz in (plan.roller.frequency_hz - 3, plan.roller.frequency_hz + 3)
            for one in simulate_strip(
                NEW_LANES + seed, replace(lane, roller=replace(plan.roller, frequency_hz=off_hz))
            )
        ],
    }
    figures = {name: trial(default, passes) for name, passes in cases.items()}
    guarded = fit(training, LEVELS, "default", same_sensor=True)
    figures["--same-sensor, one short lane"] = trial(guarded, short)
    for factor in AMPLITUDE_FACTORS:
        roller = replace(plan.roller, amplitude_mm=factor * plan.roller.amplitude_mm)
        passes = list(simulate_strip(NEW_LANES + seed, replace(lane, roller=roller)))
        figures[f"  amplitude times {factor}, --same-sensor"] = trial(guarded, passes)
        figures[f"  amplitude times {factor}, --any-gain"] = trial(default, passes)
    papers = fit(training, LEVELS, "paper", seed, [(40, 20)])
    figures["paper's recipe"] = {**trial(papers, new), "split": papers.paper_runs[0].accuracy("test")}
    figures["trained on twenty lanes"] = trial(on_many, new)
    return figures


def main(seeds: int) -> None:
    for name, plan in PLANS.items():
        # What this model still gets wrong is no fault of a short strip or of noisy labels.
        many = [labelled(one) for one in simulate_strip(MANY_LANES_SEED, replace(plan, lanes=20))]
        on_many = fit(many, LEVELS, "default")
        jobs = (delayed(one_seed)(plan, seed, on_many) for seed in range(seeds))
        runs: list[dict[str, Figures]] = list(Parallel(n_jobs=-1)(jobs))  # type: ignore[arg-type]
        print(f"\nSimulated, {name}, {seeds} seeds{'':6}right  worst seed   wrong  withheld")
        for case in runs[0]:
            right, wrong, withheld = (
                [run[case][key] for run in runs] for key in ("right", "wrong", "withheld")
            )
            print(
                f"{case:>{len(name) + 27}}{np.mean(right):7.1%}{min(right):12.1%}"
                f"{np.mean(wrong):8.1%}{np.mean(withheld):10.1%}"
            )
        for key in list(runs[0]["new lanes"])[3:]:
            print(f"  new lanes, {key}: {np.mean([run['new lanes'][key] for run in runs]):.3f}")
        splits = [run["paper's recipe"]["split"] for run in runs]
        print(f"  paper's recipe on its own random split: {np.mean(splits):.3f}")
    print("\nTargets: 93 % right and at most 3 % withheld on new lanes; at most 10 % wrong in the next four;")
    print("RMSE at most 0.3 points; coverage 0.85 to 0.97.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
