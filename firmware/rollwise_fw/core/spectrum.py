"""One window's spectrum: the FFT, and the features that are read off it."""

from array import array

from rollwise_fw.core import features, tables
from rollwise_fw.core import measurement as m
from rollwise_fw.core.fft import Fft

BINS = m.WINDOW // 2
LEVEL_ONE = 1024  # a level is this times log2 of a power
INPUT_ONE = 1 << 14
_ONE_G = 22 * LEVEL_ONE  # 2048 counts, squared
_UNIT_TONE = 16913  # the band of a tone of one count: 1.5 * 250^2
_PAPER_FLOOR = -14 * LEVEL_ONE  # 1/128 g


class Spectrum(Fft):
    """Call `run` with a window, then any of the others. None allocates."""

    def __init__(self) -> None:
        super().__init__()
        self._bins = tables.bins(self.places)
        self._logs = tables.logs()
        self._scratch = array("I", range(features.TRACK_CELLS))

    def levels(self, out: array, floor: int) -> int:
        """Fill array('H') with the levels in g^2 of bins 1 to 500, + 32768. Return the total power.

        None is put under `floor`, which is from -32768 to 0.
        """
        if len(out) != BINS:
            raise ValueError("a spectrum is 500 bins")
        shift = 2 * LEVEL_ONE * self.exponent - _ONE_G
        return features.bin_levels(self.cells, shift, self._bins, self._logs, floor, out, self._scratch)

    def paper_inputs(self, out: array) -> int:
        """Fill array('h') with the paper's ln a / max |ln a| in Q14. Return the total power."""
        total = self.levels(out, _PAPER_FLOOR)
        features.scale_levels(out, (INPUT_ONE << 15) // max(self._scratch[0], 1))
        return total

    def measure_drum(self, measurement: array, paper_inputs: "array | None") -> int:
        """Fill the drum's logs, and `paper_inputs`. Return the fundamental's position in 1/256 of a bin."""
        if paper_inputs is None:
            total = features.total_power(self.cells, 0)
        else:
            total = self.paper_inputs(paper_inputs)
        if self.constant:  # the cells hold only the passes' rounding
            measurement[m.AMPLITUDE] = 0
            for cell in range(m.TONE, m.CAB):
                measurement[cell] = -m.LOG_RATIO_LIMIT
            return features.SEARCH_FIRST << 8
        position = features.track(self.cells, 0, self.places, self._scratch)
        fundamental = self._ratios(features.DRUM_PLAN, position, measurement)
        amplitude = fundamental + 2 * LEVEL_ONE * self.exponent - _UNIT_TONE
        tone = fundamental - self._level(total) - 25 * LEVEL_ONE
        # Eight levels are one of a measurement's log units.
        measurement[m.AMPLITUDE] = max(amplitude + 4 >> 3, 0)
        measurement[m.TONE] = min(max(tone + 4 >> 3, -m.LOG_RATIO_LIMIT), 0)
        return position

    def measure_cab(self, position: int, measurement: array) -> None:
        self._ratios(features.CAB_PLAN, position, measurement)

    def _ratios(self, plan: bytes, position: int, measurement: array) -> int:
        limit = m.LOG_RATIO_LIMIT
        return features.ratios(self.cells, position, self.places, plan, self._logs, limit, measurement)

    def _level(self, power: int) -> int:
        down = 0
        while power >> down >= len(self._logs):
            down += 3
        return self._logs[power >> down] + LEVEL_ONE * down
