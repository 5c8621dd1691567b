"""From the antenna's fixes to the strokes of the drum.

A point of the plane is a complex number, easting + northing * 1j, and a direction is one of length 1.

Fixes jitter, so the track gets a new node only once the antenna is a whole step from the last one. A leg is
a row of nodes in one gear. It ends at its tip, the farthest fix, when the antenna has come back by a step,
has stood still, or has lost its fix. The heading at a node is the chord between nodes on both sides of it,
so a stroke is given out about a metre after the antenna has passed.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from rollwise.job.settings import JobSettings

RTK_FIXED, RTK_FLOAT = 4, 5
MAX_SILENCE_S = 2.5  # a longer wait for the next fix is a lost fix
MAX_SPEED_M_S = 8.0  # anything faster is a jump of the solution
MAX_SPURT_M_S = 2.0  # and so is a greater gain of speed from one fix to the next
MAX_ACCELERATION_M_S2 = 1.0
HALF_CHORD_M = 0.6
SLOWEST_ROLLING_M_S = 0.5  # a stroke that took longer than this allows began with a halt

# By GGA quality: the step, which the jitter stays well within, and the wait for it that means standing still.
_STEP_M_AND_PATIENCE_S = {RTK_FIXED: (0.5, 5.0), RTK_FLOAT: (1.0, 5.0), 2: (2.0, 8.0), 9: (2.0, 8.0)}
_UNCORRECTED = (3.0, 12.0)

STROKE = np.dtype(
    [
        ("start_s", "f8"),
        ("end_s", "f8"),
        ("start", "c16"),  # the middle of the drum
        ("end", "c16"),
        ("start_facing", "c16"),  # where the machine's front points
        ("end_facing", "c16"),
        ("odometer_m", "f8"),
        ("run", "i4"),  # goes up by one at each change of gear
        ("forward", "?"),
        ("altitude_m", "f4"),
        ("quality", "u1"),
    ]
)


class Pose(NamedTuple):
    """Where the drum is now."""

    east_m: float
    north_m: float
    heading_deg: float | None  # of the machine's front, clockwise from north; None until it has moved
    forward: bool


class _Node(NamedTuple):
    time_s: float
    point: complex
    altitude_m: float
    quality: int


class Track:
    def __init__(self, settings: JobSettings, facing: complex | None = None) -> None:
        """With no `facing`, the first move tells it."""
        self._offset = complex(settings.drum_ahead_m, -settings.drum_right_m)
        self._forward = not settings.starts_in_reverse
        self.facing = facing
        self._run = 1
        self._odometer_m = 0.0
        self._latest: _Node | None = None
        self._velocity_m_s: complex | None = None  # from the fix before it
        self._resting: deque[_Node] = deque()  # recent fixes, while there is no leg
        self._leg: list[_Node] = []
        self._travel = 0j
        self._tip = _Node(0.0, 0j, 0.0, 0)
        self._posed = 0  # nodes of the leg that have their heading
        self._last_pose: tuple[float, complex, complex] | None = None
        self._strokes: list[tuple] = []

    def feed(self, fixes: np.ndarray, points_m: np.ndarray) -> np.ndarray:
        """Take fixes in order of time, with their projected positions, and return the new strokes."""
        known = np.isfinite(points_m[:, 0]) & np.isfinite(points_m[:, 1])
        points = np.where(known[:, None], points_m, 0.0) @ np.array([1, 1j])
        columns = (fixes["utc_s"], points, fixes["altitude_m"], fixes["quality"])
        nodes = map(_Node, *(column.tolist() for column in columns))
        for has_position, node in zip(known.tolist(), nodes, strict=True):
            if has_position:
                self._take(node)
            else:
                self._lose()
        return self._new_strokes()

    def wait_until(self, utc_s: float) -> np.ndarray:
        """Say that no fix came before this time, and return the strokes that this completes."""
        if self._latest and utc_s - self._latest.time_s > MAX_SILENCE_S:
            self._lose()
        return self._new_strokes()

    @property
    def drum(self) -> Pose | None:
        """None while there is no fix."""
        if self._latest is None:
            return None
        facing = self.facing
        point = self._latest.point + self._offset * (facing or 0)
        heading_deg = None if facing is None else math.degrees(math.atan2(facing.real, facing.imag)) % 360
        return Pose(point.real, point.imag, heading_deg, self._forward)

    def _new_strokes(self) -> np.ndarray:
        strokes, self._strokes = self._strokes, []
        return np.array(strokes, STROKE)

    def _take(self, fix: _Node) -> None:
        step_m, patience_s = _STEP_M_AND_PATIENCE_S.get(fix.quality, _UNCORRECTED)
        if latest := self._latest:
            waited_s = fix.time_s - latest.time_s
            if not 0 <= waited_s <= MAX_SILENCE_S or self._jumped(latest, fix, step_m):
                self._lose()
            elif waited_s:
                self._velocity_m_s = (fix.point - latest.point) / waited_s
        self._latest = fix
        if not self._leg:
            self._rest(fix, step_m, patience_s)
            return
        last, back = self._leg[-1], self._travel.conjugate()
        beyond_tip_m = ((fix.point - self._tip.point) * back).real
        moved = fix.point - last.point
        if beyond_tip_m <= -step_m:
            self._end_leg()
            self._begin_leg(self._tip, fix)
        elif abs(moved) >= (step_m if (moved * back).real > 0 else 2 * step_m):
            self._extend(fix)
        elif fix.time_s - last.time_s > patience_s:
            self._end_leg()
            self._resting.extend((self._tip, fix))
        elif beyond_tip_m > 0:
            self._tip = fix

    def _jumped(self, latest: _Node, fix: _Node, step_m: float) -> bool:
        """Whether the solution moved, and not the roller. A jump would pass for a move, and turn the drum."""
        moved, waited_s = fix.point - latest.point, fix.time_s - latest.time_s
        velocity_m_s = self._velocity_m_s
        reachable_m_s = math.inf if velocity_m_s is None else abs(velocity_m_s) + MAX_SPURT_M_S
        if abs(moved) > min(reachable_m_s, MAX_SPEED_M_S) * waited_s + step_m:
            return True
        if velocity_m_s is None or fix.quality == latest.quality:
            return False
        # A jump is to be expected where the kind of fix changes, so less counts as one.
        jitter_m = min(step_m, _STEP_M_AND_PATIENCE_S.get(latest.quality, _UNCORRECTED)[0]) / 2
        return abs(moved - velocity_m_s * waited_s) > jitter_m + MAX_ACCELERATION_M_S2 * waited_s**2 / 2

    def _rest(self, fix: _Node, step_m: float, patience_s: float) -> None:
        """Old fixes are forgotten, so that a solution that drifts slowly never adds up to a step."""
        resting = self._resting
        resting.append(fix)
        while fix.time_s - resting[0].time_s > patience_s:
            resting.popleft()
        if len(resting) < 4:
            return
        origin = resting[0]
        # Two pairs of fixes must agree, so that a single wild one starts nothing.
        moved_m = min(abs(fix.point - origin.point), abs(resting[-2].point - resting[1].point))
        if moved_m >= max(step_m, _STEP_M_AND_PATIENCE_S.get(origin.quality, _UNCORRECTED)[0]):
            resting.clear()
            self._begin_leg(origin, fix)

    def _lose(self) -> None:
        self._end_leg()
        self._resting.clear()
        self._latest = self._velocity_m_s = None

    def _begin_leg(self, origin: _Node, fix: _Node) -> None:
        if self.facing is not None:
            forward = ((fix.point - origin.point) * self.facing.conjugate()).real > 0
            self._run += forward != self._forward
            self._forward = forward
        self._leg = [origin]
        self._extend(fix)

    def _extend(self, fix: _Node) -> None:
        moved = fix.point - self._leg[-1].point
        self._travel, self._tip = moved / abs(moved), fix
        self._leg.append(fix)
        # The first node's chord lies wholly ahead of it.
        reach_m = HALF_CHORD_M if self._posed else 2 * HALF_CHORD_M
        while abs(fix.point - self._leg[self._posed].point) >= reach_m:
            self._pose_next()

    def _end_leg(self) -> None:
        if self._leg and self._tip is not self._leg[-1]:
            self._leg.append(self._tip)
        while self._posed < len(self._leg):
            self._pose_next()
        self._leg, self._posed, self._last_pose = [], 0, None

    def _pose_next(self) -> None:
        node = self._leg[self._posed]
        facing = self.facing = self._heading(self._posed) * (1 if self._forward else -1)
        drum = node.point + self._offset * facing
        if self._last_pose:
            start_s, start, start_facing = self._last_pose
            length_m = abs(drum - start)
            start_s = max(start_s, node.time_s - max(length_m, 0.1) / SLOWEST_ROLLING_M_S)
            self._odometer_m += length_m
            ends = (start_s, node.time_s, start, drum, start_facing, facing)
            self._strokes.append(
                (*ends, self._odometer_m, self._run, self._forward, node.altitude_m, node.quality)
            )
        self._last_pose = node.time_s, drum, facing
        self._posed += 1
        if self._posed > 64:
            del self._leg[:48]
            self._posed -= 48

    def _heading(self, index: int) -> complex:
        """The direction of travel at a node. Near a leg's end the chord reaches farther the other way."""
        leg, here = self._leg, self._leg[index].point
        first = last = index
        while first > 0 and abs(leg[first].point - here) < HALF_CHORD_M:
            first -= 1
        while last < len(leg) - 1 and (
            abs(leg[last].point - here) < HALF_CHORD_M
            or abs(leg[last].point - leg[first].point) < 2 * HALF_CHORD_M
        ):
            last += 1
        while first > 0 and abs(leg[last].point - leg[first].point) < 2 * HALF_CHORD_M:
            first -= 1
        chord = leg[last].point - leg[first].point
        return chord / abs(chord) if chord else self._travel
