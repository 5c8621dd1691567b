"""Signals, a light analyzer and a host for tests of the emulated board."""

from array import array

import numpy as np

from rollwise.device.decode import Decoder
from rollwise.device.messages import RawSamples, Status, Window
from rollwise.roller.recordings import Block
from rollwise.sim.board import EmulatedBoard
from rollwise_fw.core import measurement as m
from rollwise_fw.core import protocol
from rollwise_fw.core import verdict as v

COUNTER_PERIOD = 30011
# Where EndsAnalyzer puts what it was given.
DRUM_FIRST, DRUM_LAST, CAB_FIRST, CAB_LAST, DRUM_RATE, CAB_RATE, LEAST = range(1, 8)


def counter(numbers):
    """Each sample's value tells its number. The cab's is the negative."""
    return np.asarray(numbers) % COUNTER_PERIOD


def signal(seconds, drum_g, cab_g=None):
    """Blocks of functions of the sample's number."""
    total = round(seconds * m.RATE_HZ)
    for start in range(0, total, 7001):
        numbers = np.arange(start, min(start + 7001, total))
        flags = np.full(len(numbers), 0 if cab_g else m.NO_CAB, np.uint8)
        yield Block(drum_g(numbers), cab_g(numbers) if cab_g else None, flags)


def counting(seconds):
    return signal(seconds, lambda n: counter(n) / m.COUNTS_PER_G, lambda n: -counter(n) / m.COUNTS_PER_G)


def tone(seconds, hz=50.0):
    def wave(numbers):
        phase = 2 * np.pi * hz * numbers / m.RATE_HZ
        return np.sin(phase) + 0.1 * np.sin(2 * phase)

    return signal(seconds, lambda n: 1 + 5 * wave(n), lambda n: 1 + wave(n) / 4)


class EndsAnalyzer:
    """Reports what it was given instead of analysing it. It costs the same virtual time."""

    def __init__(self, model):
        self.measurement = array("h", [0] * m.SIZE)
        self.verdict = array("h", [v.UNCALIBRATED] + [0] * (v.SIZE - 1))

    def process(self, drum, cab, flags, drum_rate_dhz, cab_rate_dhz):
        cab = cab or [0]
        given = [flags, drum[0], drum[-1], cab[0], cab[-1], drum_rate_dhz, cab_rate_dhz, min(drum)]
        self.measurement[: len(given)] = array("h", given)


def light_board(blocks, **options):
    return EmulatedBoard(blocks, analyzer=EndsAnalyzer, **options)


def fix(time_s):
    """As long as an RTK receiver's sentences, with one that is not wanted."""
    place = "4134.49795459,N,09345.03431408,W"
    return [
        f"$GNGGA,{time_s:09.2f},{place},4,10,0.9,278.161,M,-31.442,M,6.6,0133*00",
        "$GPGSA,A,3,07,08,16,,,,,,,,,,3.2,1.3,2.9*32",
        f"$GNRMC,{time_s:09.2f},A,{place},0.148,124.888,180320,11.5985,E,D*00",
    ]


class Host:
    def __init__(self, board, raw=False, acknowledges=True):
        self.board, self.decoder, self.messages = board, Decoder(), []
        self.received = bytearray()
        self._acknowledges = acknowledges
        if raw:
            board.write(protocol.command(protocol.GREET) + protocol.command(protocol.RAW_ON))

    def read(self):
        data = self.board.read(self.board.in_waiting)
        self.received += data
        self.messages += self.decoder.feed(data)
        if self._acknowledges:
            self.board.write(self.decoder.acknowledgement())

    def listen(self, until_s=np.inf):
        while not self.board.ended and self.board.time_s < until_s:
            self.read()
        return self

    def all(self, kind):
        return [message for message in self.messages if isinstance(message, kind)]

    @property
    def status(self):
        return self.all(Status)[-1]

    @property
    def cells(self):
        return np.array([window.measurement for window in self.all(Window)]).astype(int)

    @property
    def times_s(self):
        return np.array([window.time_s for window in self.all(Window)])

    def raw(self, channel):
        """The numbers and the values of all raw samples."""
        runs = [run for run in self.all(RawSamples) if run.channel == channel]
        numbers = np.concatenate([run.first_index + np.arange(len(run.counts)) for run in runs])
        return numbers, np.concatenate([run.counts for run in runs]).astype(int)
