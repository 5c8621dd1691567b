"""One window's spectrum: the FFT, the tables of logarithms, and the features that are read off them."""

from array import array

from rollwise_fw.core import features, tables
from rollwise_fw.core import measurement as m
from rollwise_fw.core.fft import Fft

LEVEL_ONE = 1024  # a level is this times log2 of a power
_ONE_G = 22 * LEVEL_ONE  # 2048 counts, squared
_UNIT_TONE = 16913  # the band of a tone of one count: 1.5 * 250^2
_PAPER_FLOOR = -14 * LEVEL_ONE  # 1/128 g
INPUT_ONE = 1 << 14


class Spectrum(Fft):
    """Call `run` with a window, then any of the others. None allocates."""

    def __init__(self) -> None:
        super().__init__()
        self._logs = tables.logs()
        self._headrooms = tables.headrooms()
        self._powers = array("I", range(features.TRACK_CELLS))

    def levels(self, out: array, floor: int) -> int:
        """Fill 500 int16 cells with the levels of bins 1 to 500 in g^2, and return the largest in size.

        `floor` is negative, and no level is put under it.
        """
        shift = 2 * LEVEL_ONE * self.exponent - _ONE_G
        return features.bin_levels(self.cells, 0, self.places, self._headrooms, self._logs, shift, floor, out)

    def paper_inputs(self, out: array) -> None:
        """The paper's ln a / max |ln a|, in Q14."""
        features.scale_levels(out, (INPUT_ONE << 15) // max(self.levels(out, _PAPER_FLOOR), 1))

    def measure_drum(self, measurement: array) -> int:
        """Fill the drum's logs, and return the fundamental's position in 1/256 of a bin."""
        if self.constant:  # the cells hold only the passes' rounding
            measurement[m.AMPLITUDE] = 0
            for cell in range(m.TONE, m.CAB):
                measurement[cell] = -m.LOG_RATIO_LIMIT
            return features.SEARCH_FIRST << 8
        position = features.track(self.cells, self._powers, self.places)
        fundamental = self._ratios(features.DRUM_PLAN, position, measurement)
        total = features.total_level(self.cells, self.energy_shift, self._logs)
        amplitude = fundamental + 2 * LEVEL_ONE * self.exponent - _UNIT_TONE
        # Eight levels are one of a measurement's log units.
        measurement[m.AMPLITUDE] = max(amplitude + 4 >> 3, 0)
        measurement[m.TONE] = min(max(fundamental - total + 4 >> 3, -m.LOG_RATIO_LIMIT), 0)
        return position

    def measure_cab(self, position: int, measurement: array) -> None:
        self._ratios(features.CAB_PLAN, position, measurement)

    def _ratios(self, plan: bytes, position: int, measurement: array) -> int:
        limit = m.LOG_RATIO_LIMIT
        return features.ratios(self.cells, self.places, plan, position, self._logs, limit, measurement)
