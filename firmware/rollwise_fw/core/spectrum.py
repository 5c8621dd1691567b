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


def bin_array() -> array:
    """What `Spectrum.levels` fills: bins 1 to 500, and one more cell."""
    return array("h", bytearray(2 * BINS + 2))


class Spectrum(Fft):
    """Call `run` with a window, then any of the others. None allocates."""

    def __init__(self) -> None:
        super().__init__()
        self._bins = tables.bins(self.places)
        self._logs = tables.logs()
        self._powers = array("I", range(features.TRACK_CELLS))

    def levels(self, out: array, floor: int) -> int:
        """Fill a `bin_array` with levels of g^2, none under the negative `floor`. Return the total power."""
        shift = 2 * LEVEL_ONE * self.exponent - _ONE_G
        return features.bin_levels(self.cells, shift, self._bins, self._logs, floor, out)

    def measure_drum(self, measurement: array, paper_inputs: "array | None") -> int:
        """Fill the drum's logs, and return the fundamental's position in 1/256 of a bin.

        `paper_inputs` is a `bin_array`, and gets the paper's ln a / max |ln a| in Q14.
        """
        if paper_inputs is None:
            total = features.total_power(self.cells, 0)
        else:
            total = self.levels(paper_inputs, _PAPER_FLOOR)
            features.scale_levels(paper_inputs, (INPUT_ONE << 15) // max(paper_inputs[BINS], 1))
        if self.constant:  # the cells hold only the passes' rounding
            measurement[m.AMPLITUDE] = 0
            for cell in range(m.TONE, m.CAB):
                measurement[cell] = -m.LOG_RATIO_LIMIT
            return features.SEARCH_FIRST << 8
        position = features.track(self.cells, self._powers, self.places)
        fundamental = self._ratios(features.DRUM_PLAN, position, measurement)
        amplitude = fundamental + 2 * LEVEL_ONE * self.exponent - _UNIT_TONE
        tone = fundamental - self._level(total) - 24 * LEVEL_ONE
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
