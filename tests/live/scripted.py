"""A board that sends what a test tells it to, in the firmware's own frames."""

import json
import struct
import time

from rollwise.job.state import View
from rollwise_fw.core import protocol
from tests.live.jobs import CARD, cells, gga


class Script:
    """Each method returns the bytes of one frame."""

    def __init__(self):
        self._queue = protocol.FrameQueue(4096)
        self._time_s = 0.0

    def frame(self, kind, time_s, payload):
        frame, queue, self._time_s = protocol.Frame(len(payload)), self._queue, time_s
        frame.begin(kind)
        frame.add_bytes(payload, 0, len(payload))
        queue.put(frame, round(1000 * time_s))
        wire, queue.size = bytes(queue.ring[: queue.size]), 0
        return wire

    def greeting(self, card=CARD, problem=None):
        said = {"protocol": protocol.VERSION, "firmware": "0", "runtime": "script", "problem": problem}
        text = json.dumps(said | {"self_test_passed": True, "model_crc32": card and 1}).encode()
        return self.frame(protocol.GREETING, self._time_s, text + b"\n" + (card.to_bytes() if card else b""))

    def window(self, time_s, level=1, reason=0):
        return self.frame(
            protocol.WINDOW, time_s, bytes(4) + b"".join(part.tobytes() for part in cells(level, reason))
        )

    def sentence(self, time_s, text):
        return self.frame(protocol.SENTENCE, time_s, text.encode())

    def temperature(self, time_s, surface_c):
        return self.frame(protocol.TEMPERATURE, time_s, struct.pack("<I", round(50 * (surface_c + 273.15))))

    def drive(self, seconds, place, level=lambda time_s: 1, surface_c=lambda time_s: 120.0, card=CARD):
        """Frames of a roller that is at `place(time_s)`, east and north in metres, with 10 fixes a second."""
        yield self.greeting(card)
        for tick in range(1, round(20 * seconds) + 1):
            time_s = tick / 20
            if tick % 2 == 0:
                yield self.sentence(time_s, gga(time_s, *place(time_s)))
            if tick % 5 == 0:
                yield self.window(time_s, level(time_s)) + self.temperature(time_s, surface_c(time_s))


class Stream:
    """Gives one piece to each read. A number is a pause in seconds, and an exception is raised."""

    def __init__(self, pieces):
        self._pieces = iter(pieces)
        self.ended = False

    def read(self, size):
        piece = next(self._pieces, None)
        self.ended = piece is None
        if isinstance(piece, BaseException):
            raise piece
        if isinstance(piece, float):
            time.sleep(piece)
        return piece if isinstance(piece, bytes) else b""

    def write(self, data):
        return len(data)


class Witness(View):
    def __init__(self):
        self.results, self.state, self.restored = [], None, None

    def restore(self, log):
        self.restored = log

    def update(self, state, news):
        self.results += news.results
        self.state = state
