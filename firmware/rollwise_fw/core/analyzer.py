"""From a window of samples to its measurement and its verdict."""

from array import array

from rollwise_fw.core import measurement as m
from rollwise_fw.core import verdict as v
from rollwise_fw.core.judge import Judge
from rollwise_fw.core.spectrum import BINS, Spectrum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rollwise_fw.core.model_file import DeviceModel


class Analyzer:
    """Feed it consecutive windows. With no model it measures, and withholds every level.

    A model that cannot judge compaction raises ValueError with the reason.
    """

    def __init__(self, model: "DeviceModel | None") -> None:
        self._judge = Judge(None)
        self._network = None
        self._paper_inputs = None
        self.measurement = array("h", bytearray(2 * m.SIZE))
        self.verdict = array("h", bytearray(2 * v.SIZE))
        if model is not None:
            if model.kind != "roller":
                raise ValueError("a gauge model cannot judge vibration")
            self._judge = Judge(model.settings)
            self._network = model.network
            if len(model.network.scores) != self._judge.score_count:
                raise ValueError("the model's scores do not match its levels")
            if model.recipe == "paper":
                self._paper_inputs = array("h", bytearray(2 * BINS))
        self._spectrum = Spectrum()

    def process(
        self, drum: array, cab: "array | None", flags: int, drum_rate_dhz: int, cab_rate_dhz: int
    ) -> None:
        """Fill `measurement` and `verdict` from 1000 int16 counts a channel. Allocates nothing.

        The rates are the sensors' true ones in 0.1 Hz, from 1 to 3 kHz.
        """
        cells, spectrum = self.measurement, self._spectrum
        spectrum.run(drum)
        if spectrum.constant and not flags & m.GAP:  # a window wholly inside a gap is constant too
            flags |= m.DEAD
        position = spectrum.measure_drum(cells, self._paper_inputs)
        cells[m.FREQUENCY_CHZ] = (position * drum_rate_dhz + 12800) // 25600

        if cab is None or flags & m.NO_CAB:
            flags |= m.NO_CAB
        else:
            spectrum.run(cab)
            if spectrum.constant:
                flags |= m.NO_CAB
            else:
                spectrum.measure_cab((position * drum_rate_dhz + cab_rate_dhz // 2) // cab_rate_dhz, cells)
        if flags & m.NO_CAB:
            for cell in range(m.CAB, m.SIZE):
                cells[cell] = 0
        cells[m.FLAGS] = flags

        scores = self._network.run(self._paper_inputs or cells) if self._network else ()
        self._judge.judge(cells, scores, self.verdict)
