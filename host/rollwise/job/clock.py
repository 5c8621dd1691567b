"""Putting the board's and the receiver's clocks on the job's one timeline, which is UTC in seconds."""

import math

DRIFT = 200e-6  # more than two crystals differ by


class Follower:
    """Maps another clock on to ours, from messages that arrive late by a varying amount.

    No message arrives early, so the quickest one tells the offset. The offset may creep up by `DRIFT`,
    to follow a clock that runs slower than ours.
    """

    def __init__(self) -> None:
        self.offset_s = math.inf
        self.latest_s = -math.inf  # on the other clock

    def observe(self, their_s: float, arrival_s: float) -> None:
        creep_s = DRIFT * max(their_s - self.latest_s, 0)
        self.offset_s = min(self.offset_s + creep_s, arrival_s - their_s)
        self.latest_s = max(self.latest_s, their_s)
