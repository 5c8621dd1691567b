import numpy as np

from rollwise.roller.recordings import Block
from rollwise.roller.windows import Windows, measure_blocks


def lines(amplitudes_g, frequency_hz=50.0, seconds=3.0, noise_g=0.002, seed=0):
    """Sines at the given orders of a frequency, on top of gravity."""
    rng = np.random.default_rng(seed)
    phase = 2 * np.pi * frequency_hz * np.arange(round(2000 * seconds)) / 2000
    waves = sum(g * np.sin(order * phase + rng.uniform(0, 6)) for order, g in amplitudes_g.items())
    return 1 + waves + noise_g * rng.standard_normal(len(phase))


def measured(drum_g, cab_g=None, flags=None, **options):
    flags = np.zeros(len(drum_g), np.uint8) if flags is None else flags
    return Windows.join(measure_blocks([Block(drum_g, cab_g, flags)], **options))
