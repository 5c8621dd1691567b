"""From the board's bytes to messages. Whatever else is on the line is counted and skipped."""

import json
import math
import struct
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rollwise.device.messages import (
    Echo,
    Greeting,
    Message,
    RawSamples,
    SensorStatus,
    Sentence,
    Status,
    Temperature,
    Window,
)
from rollwise.roller.card import ModelCard
from rollwise_fw.core import measurement, protocol, verdict

_HEADER = struct.Struct(protocol.HEADER)
_WINDOW_AGE = struct.Struct(f"<I{2 * (measurement.SIZE + verdict.SIZE)}x")
_BOARD_STATUS = struct.Struct("<4I")
_SENSOR_STATUS = struct.Struct("<12I")


@dataclass(slots=True)
class Counters:
    frames: int = 0
    lost_frames: int = 0  # missing sequence numbers: dropped by the board, or damaged on the way
    damaged_frames: int = 0  # stretches that failed the CRC, once a first frame has been seen
    unreadable_frames: int = 0  # intact, but from firmware of another release
    skipped_bytes: int = 0  # damaged frames, boot text and the like
    restarts: int = 0


class Decoder:
    def __init__(self) -> None:
        self.counters = Counters()
        self._pending = b""
        self._unacknowledged_bytes = 0
        self._last: tuple[int, int] | None = None  # sequence number and time
        self._same_protocol = True

    def feed(self, data: bytes) -> list[Message]:
        self._unacknowledged_bytes += len(data)
        *pieces, pending = (self._pending + data).split(b"\0")
        # One byte over the limit is enough to know that this is no frame.
        self._pending = pending[: protocol.MAX_FRAME_BYTES + 1]
        self.counters.skipped_bytes += len(pending) - len(self._pending)
        return [message for piece in pieces if piece for message in self._decode(piece)]

    def acknowledgement(self) -> bytes:
        """What to write after each read, even an empty one. A board on native USB waits for it."""
        units, self._unacknowledged_bytes = divmod(
            self._unacknowledged_bytes, protocol.ACKNOWLEDGED_UNIT_BYTES
        )
        return protocol.acknowledge(units)

    def _decode(self, piece: bytes) -> Sequence[Message]:
        body = _intact_body(piece)
        if body is None:
            self.counters.skipped_bytes += len(piece)
            self.counters.damaged_frames += self._last is not None
            return []
        kind, sequence, time_ms = _HEADER.unpack_from(body)
        self._count(kind, sequence, time_ms)
        if self._same_protocol or kind == protocol.GREETING:
            try:
                messages = _READERS[kind](time_ms / 1000, body[_HEADER.size :])
            except (KeyError, TypeError, ValueError, RecursionError, struct.error):
                pass
            else:
                if messages and isinstance(messages[0], Greeting):
                    self._same_protocol = messages[0].protocol == protocol.VERSION
                return messages
        self.counters.unreadable_frames += 1
        return []

    def _count(self, kind: int, sequence: int, time_ms: int) -> None:
        self.counters.frames += 1
        if self._last is not None:
            last_sequence, last_time_ms = self._last
            missing = (sequence - last_sequence - 1) & 0xFFFF
            if time_ms < last_time_ms or (missing and sequence == 0 and kind == protocol.GREETING):
                self.counters.restarts += 1
            else:
                self.counters.lost_frames += missing
        self._last = sequence, time_ms


def _intact_body(piece: bytes) -> bytes | None:
    """Undo COBS, then check and remove the CRC."""
    if len(piece) > protocol.MAX_FRAME_BYTES:
        return None
    frame, at, code = bytearray(), 0, 255
    while at < len(piece):
        if code != 255:
            frame.append(0)
        code = piece[at]
        frame += piece[at + 1 : at + code]
        at += code
    body, crc = bytes(frame[: -protocol.CRC_BYTES]), frame[-protocol.CRC_BYTES :]
    intact = at == len(piece) and len(body) >= _HEADER.size
    return body if intact and zlib.crc32(body) == int.from_bytes(crc, "little") else None


def _greeting(time_s: float, payload: bytes) -> list[Greeting]:
    text, _, card = payload.partition(b"\n")
    said = json.loads(text)
    readable = card and said["protocol"] == protocol.VERSION
    return [
        Greeting(
            protocol=said["protocol"],
            firmware=said["firmware"],
            runtime=said["runtime"],
            self_test_passed=said["self_test_passed"],
            model_crc32=said["model_crc32"],
            card=ModelCard.from_bytes(card) if readable else None,
            problem=said["problem"],
        )
    ]


def _window(time_s: float, payload: bytes) -> list[Window]:
    (age_ms,) = _WINDOW_AGE.unpack(payload)
    cells = np.frombuffer(payload, "<i2", offset=4)
    return [Window(round(time_s - age_ms / 1000, 3), cells[: measurement.SIZE], cells[measurement.SIZE :])]


def _sensor_status(numbers: tuple[int, ...]) -> SensorStatus:
    identity, running, axis, rate_dhz, lost, faults, count, *biased_sums, squares_high, squares_low = numbers
    if axis > 2:
        raise ValueError(axis)
    x, y, z = ((total - 32768 * count) / max(count, 1) for total in biased_sums)
    variance = ((squares_high << 15) + squares_low) / max(count, 1) - (x, y, z)[axis] ** 2
    per_g = measurement.COUNTS_PER_G
    return SensorStatus(
        identity=identity,
        running=bool(running),
        rate_hz=rate_dhz / 10,
        lost_samples=lost,
        faults=faults,
        mean_g=(x / per_g, y / per_g, z / per_g),
        noise_g=math.sqrt(max(variance, 0)) / per_g,
        vertical_axis=axis,
    )


def _status(time_s: float, payload: bytes) -> list[Status]:
    dropped, free_heap_bytes, busiest_us, thermometer_faults = _BOARD_STATUS.unpack_from(payload)
    drum, *others = map(_sensor_status, _SENSOR_STATUS.iter_unpack(payload[_BOARD_STATUS.size :]))
    cab = others[0] if others else None
    return [Status(time_s, drum, cab, dropped, free_heap_bytes, busiest_us / 1000, thermometer_faults)]


def _raw(time_s: float, payload: bytes) -> list[RawSamples]:
    """One message for each run of samples between missing ones."""
    channel, first_index, age_ms = struct.unpack_from("<3I", payload)
    counts = np.frombuffer(payload, "<i2", offset=12)
    first_s = time_s - age_ms / 1000 - len(counts) / measurement.RATE_HZ
    edges = np.flatnonzero(np.diff(counts != protocol.MISSING, prepend=False, append=False))
    return [
        RawSamples(channel, first_index + start, counts[start:end], first_s + end / measurement.RATE_HZ)
        for start, end in edges.reshape(-1, 2).tolist()
    ]


def _temperature(time_s: float, payload: bytes) -> list[Temperature]:
    (kelvin_x50,) = struct.unpack("<I", payload)
    return [Temperature(time_s, round(kelvin_x50 / 50 - 273.15, 2))]


_READERS: dict[int, Callable[[float, bytes], Sequence[Message]]] = {
    protocol.GREETING: _greeting,
    protocol.WINDOW: _window,
    protocol.STATUS: _status,
    protocol.RAW: _raw,
    protocol.SENTENCE: lambda time_s, payload: [Sentence(time_s, payload.decode("ascii", "replace"))],
    protocol.TEMPERATURE: _temperature,
    protocol.ECHO: lambda time_s, payload: [Echo(payload)],
}
