"""What the board says, as the host holds it. Times are seconds on the board's clock since it started."""

from dataclasses import dataclass

import numpy as np

from rollwise.roller.card import ModelCard


@dataclass(frozen=True, slots=True)
class Greeting:
    """Sent at start, and again whenever the host asks."""

    protocol: int
    firmware: str  # the Rollwise version
    runtime: str  # MicroPython's version and the chip
    self_test_passed: bool
    model_crc32: int | None  # of the device file; None when no model is loaded
    card: ModelCard | None
    problem: str | None  # why the model or the configuration file was refused

    @property
    def emulated(self) -> bool:
        return "emulated" in self.runtime.lower()


@dataclass(frozen=True, slots=True)
class Window:
    time_s: float  # the window's end
    measurement: np.ndarray  # int16, see rollwise_fw.core.measurement
    verdict: np.ndarray  # int16, see rollwise_fw.core.verdict


@dataclass(frozen=True, slots=True)
class SensorStatus:
    identity: int  # what the ID register returned
    running: bool
    rate_hz: float  # measured against the board's clock; nominal for the first half second
    lost_samples: int
    faults: int
    mean_g: tuple[float, float, float]  # X, Y, Z: shows which axis is vertical
    noise_g: float  # scatter on the configured vertical axis
    vertical_axis: int  # 0, 1 or 2


@dataclass(frozen=True, slots=True)
class Status:
    """Sent once a second."""

    time_s: float
    drum: SensorStatus
    cab: SensorStatus | None  # None when not configured
    dropped_frames: int  # not sent, because the host or the link did not keep up
    free_heap_bytes: int
    busiest_hop_ms: float  # most time spent sampling and analysing in one hop, since the last status
    thermometer_faults: int = 0  # readings that failed their check or got no answer


@dataclass(frozen=True, slots=True)
class RawSamples:
    """Sent only while the host asks for them."""

    channel: int  # 0 drum, 1 cab
    first_index: int  # counts lost samples too, so a jump is a gap
    counts: np.ndarray  # int16
    time_s: float  # of the last sample


@dataclass(frozen=True, slots=True)
class Sentence:
    """A GGA or RMC sentence from the receiver, untouched, so that no precision is lost."""

    time_s: float
    text: str


@dataclass(frozen=True, slots=True)
class Temperature:
    time_s: float
    surface_c: float


@dataclass(frozen=True, slots=True)
class Echo:
    """The answer to the command REPEAT: shows that the line carries every byte both ways."""

    payload: bytes


Message = Greeting | Window | Status | RawSamples | Sentence | Temperature | Echo
