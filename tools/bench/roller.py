"""Speed of the roller's commands, as users call them."""

import tempfile
from pathlib import Path

import numpy as np
import soundfile

from rollwise.sim.strip import StripPlan, simulate_strip
from tools.bench.running import rollwise


def long_wav(path: Path, minutes: int) -> None:
    """One simulated minute in two channels, repeated."""
    one = list(simulate_strip(9, StripPlan(lanes=1, passes=8)))[-1]
    with soundfile.SoundFile(path, "w", 2000, 2, "FLOAT") as file:
        for _ in range(minutes):
            file.write(np.column_stack([one.drum_g, one.cab_g]))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rollwise("simulate", "--out", folder)
        cost = rollwise("train", "roller", folder / "passes.csv", "--out", folder / "roller.json")
        print(f"train roller, thirty 60 s two-channel passes: {cost} (target: under 20 s)")
        for minutes in (10, 60, 600):
            long_wav(folder / "long.wav", minutes)
            cost = rollwise("classify", folder / "roller.json", folder / "long.wav", "--json")
            print(
                f"classify, {minutes} min of two-channel WAV: {cost}, "
                f"{60 * minutes / cost.seconds:.0f} times real time with start-up (target: 1000, flat memory)"
            )


if __name__ == "__main__":
    main()
