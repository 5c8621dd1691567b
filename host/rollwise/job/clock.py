"""Putting the board's and the receiver's clocks on the job's one timeline, which is UTC in seconds."""

import math
import time

DRIFT = 200e-6  # more than two crystals differ by
FALL_FASTER = 10  # a quick message is evidence, and a slow one hardly any
MAX_DISORDER_S = 2.0  # by which a message may be older than one of another kind before it
RESTART_S = 1.0  # the least that a restart of the board takes


class Follower:
    """Maps another clock on to ours, from messages that arrive late by a varying amount.

    No message arrives early, so the quickest one tells the offset. The offset may creep up by `drift`,
    to follow a clock that runs slower than ours.
    """

    def __init__(self, drift: float = DRIFT) -> None:
        self.offset_s = math.inf
        self.latest_s = -math.inf  # on the other clock
        self._drift = drift

    def observe(self, their_s: float, arrival_s: float, may_step: bool = True) -> None:
        """Without `may_step` the offset only creeps, so that intervals keep their length."""
        if self.latest_s == -math.inf:
            self.offset_s = arrival_s - their_s
        else:
            creep_s = self._drift * max(their_s - self.latest_s, 0)
            lowest_s = -math.inf if may_step else self.offset_s - FALL_FASTER * creep_s
            self.offset_s = max(min(self.offset_s + creep_s, arrival_s - their_s), lowest_s)
        self.latest_s = max(self.latest_s, their_s)


class Timeline:
    """UTC that never runs backwards, neither for a restart nor when the computer's clock is set."""

    def __init__(self, after_utc_s: float, drift: float) -> None:
        self.latest_utc_s = after_utc_s  # of all that was placed
        self._drift = drift
        self.unlock()

    def now(self) -> float:
        return self._origin_s + time.monotonic()

    def unlock(self) -> None:
        """Forget the board's clock."""
        self._origin_s = max(time.time(), self.latest_utc_s) - time.monotonic()
        self._board = Follower(self._drift)
        self._latest_by_kind: dict[type, float] = {}
        self._floor_utc_s = self.latest_utc_s + RESTART_S

    def lock(self, seen: list[tuple[float, float]]) -> None:
        """Set the board's clock from (board time, arrival) pairs, of which the first may have queued long."""
        for board_s, arrival_s in seen:
            self._board.observe(board_s, arrival_s)
        self._board.offset_s = max(self._board.offset_s, self._floor_utc_s - min(seen)[0])
        self._board.latest_s = min(seen)[0]

    @property
    def locked(self) -> bool:
        return self._board.latest_s > -math.inf

    def went_back(self, kind: type, board_s: float) -> bool:
        """Whether this time shows that the board has restarted."""
        return board_s < max(self._latest_by_kind.get(kind, 0.0), self._board.latest_s - MAX_DISORDER_S)

    def place(self, kind: type, board_s: float, arrival_s: float) -> float:
        self._latest_by_kind[kind] = board_s
        self._board.observe(board_s, arrival_s, may_step=False)
        utc_s = board_s + self._board.offset_s
        self.latest_utc_s = max(self.latest_utc_s, utc_s)
        return utc_s
