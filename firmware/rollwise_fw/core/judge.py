"""From a measurement and the network's scores to a level, or the reason that there is none.

The host runs this same code, so a window is withheld there exactly when it is on the board. It uses only
small integers, and allocates nothing after start-up.
"""

from array import array

from rollwise_fw.core import measurement as m
from rollwise_fw.core import verdict as v

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence, Sequence

SCORE_ONE = 1024
# Seven windows span 2 s.
MAX_SMOOTHING = 7

# A model's settings are int16 cells: this head, then the edges, the margins and the envelope.
ESTIMATES = 0  # 1 when score 0 is percent compaction; 0 when there is a score for each level
SMOOTHING = 1
NEEDS_CAB = 2
FREQUENCY_LOW_CHZ = 3
FREQUENCY_HIGH_CHZ = 4
TARGET_LOW_X100 = 5
TARGET_HIGH_X100 = 6
NEEDS_LIFT_OFF = 7  # 1 when the model reads only the drum's harmonics
EDGE_COUNT = 8  # that many edges in percent times 100, then for each level its interval's half width
HEAD = 9  # the envelope fills the rest, as triples: a measurement's cell, its lowest and its highest value

# Limits in a measurement's log units, of which 256 are a factor of two.
_WEAKEST_DRUM = 9 * m.LOG_ONE  # 0.25 g. Drums run at 3.5 g and up; an engine alone gives far less.
_LEAST_TONE = -m.LOG_ONE * 5 // 4  # the fundamental holds 18 % of the power; in noise it holds 2 %
_RATTLE = -m.LOG_ONE * 9 // 2  # 4 % of the fundamental between the high lines, where a firm mount is quiet
_JUMP_STARTS = -850  # A(0.5) / A(1) = 0.1
_JUMP_ENDS = -1106  # 0.05
# A rough surface shakes the drum at every frequency, so the half order must also be a line: eight times the
# floor beside it. At a quarter of the fundamental it counts whatever the floor.
_JUMP_OVER_FLOOR = 3 * m.LOG_ONE
_JUMP_FOR_SURE = -2 * m.LOG_ONE
_AMPLITUDE_STEP = m.LOG_ONE * 5 // 8  # 54 % from one window to the next; a tandem's beat gives up to 40 %
_FREQUENCY_STEP_CHZ = 60  # 2.4 Hz a second. A slower change is left to the calibrated range.
# A drum that never lifts off has no harmonics, so every mat softer than that reads alike.
_FAINTEST_HARMONIC = -9 * m.LOG_ONE  # CMV 0.6
_ABOVE_NOISE = m.LOG_ONE // 4  # over the highest floor, which is itself twice a line's noise
_LOOSE_MAT_X100 = 1000  # how much less dense such a mat may be: about as the paver leaves it
_SECOND_HARMONIC = m.drum_cell(2)
_HALF_ORDER = m.drum_cell(0.5)
_HIGHEST_FLOOR = m.CAB - 1


def check_settings(settings: "Sequence[int]") -> None:
    """Raise ValueError unless `Judge` can use these without reading out of bounds."""
    if len(settings) > HEAD and settings[EDGE_COUNT] > 0 and 1 <= settings[SMOOTHING] <= MAX_SMOOTHING:
        envelope = HEAD + 2 * settings[EDGE_COUNT] + 1
        whole = envelope <= len(settings) and (len(settings) - envelope) % 3 == 0
        if whole and all(0 <= settings[i] < m.SIZE for i in range(envelope, len(settings), 3)):
            return
    raise ValueError("the model's settings are damaged")


def _has_no_harmonics(cells: "Sequence[int]") -> bool:
    return cells[_SECOND_HARMONIC] < max(_FAINTEST_HARMONIC, cells[_HIGHEST_FLOOR] + _ABOVE_NOISE)


class Guards:
    """The reasons to withhold that need no model. Feed it consecutive windows."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._frequency_chz = -1  # of the last window: -1 when unknown, 0 when the drum was off
        self._step_chz = 0
        self._amplitude = 0
        self._jumping = False

    def reason(self, cells: "Sequence[int]") -> int:
        flags = cells[m.FLAGS]
        if flags & (m.GAP | m.DEAD):
            self.reset()
            return v.DEAD_SENSOR if flags & m.DEAD else v.GAP
        strong = cells[m.AMPLITUDE] >= _WEAKEST_DRUM or flags & m.NO_UNIT
        if not strong or cells[m.TONE] < _LEAST_TONE:
            self._frequency_chz = 0
            self._jumping = False
            return v.CLIPPING if flags & m.CLIPPED else v.VIBRATION_OFF

        step_chz = abs(cells[m.FREQUENCY_CHZ] - self._frequency_chz)
        # Windows overlap, so the first steady one still differs from the last by an eighth of a ramp's step.
        ramping = self._frequency_chz >= 0 and (
            step_chz > max(_FREQUENCY_STEP_CHZ, self._step_chz // 5)
            or abs(cells[m.AMPLITUDE] - self._amplitude) > _AMPLITUDE_STEP
        )
        self._step_chz = step_chz if self._frequency_chz > 0 else 0
        self._frequency_chz = cells[m.FREQUENCY_CHZ]
        self._amplitude = cells[m.AMPLITUDE]
        rattling = cells[_HIGHEST_FLOOR] > _RATTLE
        limit = _JUMP_ENDS if self._jumping else _JUMP_STARTS
        limit = max(limit, min(cells[m.FLOOR] + _JUMP_OVER_FLOOR, _JUMP_FOR_SURE))
        self._jumping = cells[_HALF_ORDER] > limit and not ramping
        # A bouncing drum often clips too, and the bouncing is what the operator can cure.
        if self._jumping and not rattling:
            return v.DOUBLE_JUMP
        if flags & m.CLIPPED:
            return v.CLIPPING
        if ramping:
            return v.RAMPING
        return v.LOOSE_SENSOR if rattling else v.LEVEL_GIVEN


class Judge:
    """The guards, then the model's calibration, then smoothing. With no settings there is no model."""

    def __init__(self, settings: "Sequence[int] | None") -> None:
        self.score_count = 0
        if settings is not None:
            check_settings(settings)
            self.score_count = 1 if settings[ESTIMATES] else settings[EDGE_COUNT] + 1
        self._settings: Sequence[int] = settings or []
        self._guards = Guards()
        self._recent = array("i", [0] * (MAX_SMOOTHING * self.score_count))
        self.reset()

    def reset(self) -> None:
        self._guards.reset()
        self._held = 0  # windows in `_recent`
        self._next = 0

    def judge(self, cells: "Sequence[int]", scores: "Sequence[int]", verdict: "MutableSequence[int]") -> None:
        reason = self._guards.reason(cells) or self._outside_calibration(cells)
        blind = not reason and self._settings[NEEDS_LIFT_OFF] and _has_no_harmonics(cells)
        # Only in the lowest level does "this or less" settle the level.
        if blind and scores[0] * 100 >= self._settings[HEAD] * SCORE_ONE:
            reason = v.SPECTRUM_OUTSIDE
        for i in range(v.SIZE):
            verdict[i] = 0
        if reason:
            verdict[v.REASON] = reason
            self._held = self._next = 0
            return

        settings = self._settings
        for i in range(self.score_count):
            self._recent[i * MAX_SMOOTHING + self._next] = scores[i]
        self._next = (self._next + 1) % settings[SMOOTHING]
        if self._held < settings[SMOOTHING]:
            self._held += 1
        verdict[v.SMOOTHED] = self._held
        percent_x100 = self._estimate(verdict) if settings[ESTIMATES] else self._classify(verdict)
        if blind:
            verdict[v.LOW_X100] -= _LOOSE_MAT_X100
        if percent_x100 < settings[TARGET_LOW_X100]:
            verdict[v.BAND] = v.UNDER_TARGET
        else:
            verdict[v.BAND] = v.ON_TARGET if percent_x100 < settings[TARGET_HIGH_X100] else v.OVER_TARGET

    def _outside_calibration(self, cells: "Sequence[int]") -> int:
        settings = self._settings
        if not self.score_count:
            return v.UNCALIBRATED
        if not settings[FREQUENCY_LOW_CHZ] <= cells[m.FREQUENCY_CHZ] <= settings[FREQUENCY_HIGH_CHZ]:
            return v.FREQUENCY_OUTSIDE
        if settings[NEEDS_CAB] and cells[m.FLAGS] & m.NO_CAB:
            return v.CAB_MISSING
        at = HEAD + 2 * settings[EDGE_COUNT] + 1
        while at < len(settings):
            if not settings[at + 1] <= cells[settings[at]] <= settings[at + 2]:
                return v.AMPLITUDE_OUTSIDE if settings[at] == m.AMPLITUDE else v.SPECTRUM_OUTSIDE
            at += 3
        return v.LEVEL_GIVEN

    def _total(self, score: int) -> int:
        total = 0
        for i in range(self._held):
            total += self._recent[score * MAX_SMOOTHING + i]
        return total

    def _estimate(self, verdict: "MutableSequence[int]") -> int:
        """The level is read off the estimate, so the two cannot disagree."""
        settings, edges = self._settings, self._settings[EDGE_COUNT]
        percent_x100 = (self._total(0) * 100 // self._held + SCORE_ONE // 2) // SCORE_ONE
        percent_x100 = min(max(percent_x100, 1), 20000)
        below = 0
        while below < edges and percent_x100 >= settings[HEAD + below]:
            below += 1
        margin_x100 = settings[HEAD + edges + below]
        verdict[v.LEVEL] = below + 1
        verdict[v.PERCENT_X100] = percent_x100
        verdict[v.LOW_X100] = percent_x100 - margin_x100
        verdict[v.HIGH_X100] = percent_x100 + margin_x100
        return percent_x100

    def _classify(self, verdict: "MutableSequence[int]") -> int:
        """Return the level's lower edge: a level is on target only if all of it is."""
        best = 0
        for score in range(1, self.score_count):
            if self._total(score) > self._total(best):
                best = score
        verdict[v.LEVEL] = best + 1
        return self._settings[HEAD + best - 1] if best else 0
