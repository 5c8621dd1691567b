"""Look at a running board, and say for each part what was seen and what to try."""

import json
import math
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from rollwise.device.link import GREETING_PATIENCE_S, Link
from rollwise.device.messages import Echo, Greeting, SensorStatus, Sentence, Status, Temperature
from rollwise.device.ports import PortError, close_port, open_port
from rollwise.errors import RollwiseError
from rollwise.progress import Progress, silent
from rollwise.roller.card import SIMULATED_NOTICE
from rollwise_fw import __version__
from rollwise_fw.config import AXES
from rollwise_fw.core import protocol
from rollwise_fw.core.measurement import RATE_HZ
from rollwise_fw.drivers.icm42688 import IDENTITY

STATUSES = 5  # one a second
RATE_TOLERANCE = 0.06  # the data sheet allows 3 % at first, and 3 % more over temperature
MAX_TILT_DEG = 20
QUIET_G = 0.01  # the sensor's own noise is near 0.002 g
VIBRATING_G = 0.5
MIN_HEAP_BYTES = 8_000
FIFO_MS = 128

State = Literal["ok", "note", "fail"]


@dataclass(frozen=True)
class Finding:
    check: str
    state: State
    saw: str
    advice: str = ""


@dataclass
class Observation:
    statuses: list[Status] = field(default_factory=list)
    echoed: set[int] = field(default_factory=set)
    sentences: int = 0
    surface_c: float | None = None


def describe_model(greeting: Greeting) -> str:
    if greeting.model_crc32 is None:
        return "none, so the board gives frequency and CMV, and withholds levels as uncalibrated."
    card = greeting.card
    text = f"{card.id if card else 'unnamed'}, checksum {greeting.model_crc32:08x}."
    return f"{text} {SIMULATED_NOTICE}" if card and card.simulated else text


def diagnose(port: str | None, progress: Progress = silent) -> list[Finding]:
    try:
        with Link(port) as link:
            try:
                return examine(link, progress)
            except PortError:
                raise
            except RollwiseError as error:
                reason = str(error)
        said = _start_up_text(link.name) if link.health.frames == 0 else ""
    except PortError as error:
        return [_failed("port", str(error))]
    findings = [Finding("port", "ok", f"{link.name} opened"), _failed("firmware", reason)]
    return [*findings, Finding("console", "note", said)] if said else findings


def examine(link: Link, progress: Progress = silent) -> list[Finding]:
    greeting = link.wait_for_greeting(GREETING_PATIENCE_S)
    before = link.health  # what went before may be half a frame, or left from an earlier host
    seen = _observe(link, progress, patience_s=2 if greeting.problem else 3 * STATUSES)
    after = link.health
    spoilt = after.damaged_frames - before.damaged_frames
    lost = after.lost_frames - before.lost_frames
    restarts = after.restarts - before.restarts  # their boot text looks like damage
    findings = [
        _check(
            "port",
            (restarts > 0 or not (spoilt or lost)) and (len(seen.echoed) == 256 or not seen.statuses),
            f"{link.name}: {after.frames - before.frames} frames, {lost} lost, {spoilt} damaged; "
            f"{len(seen.echoed)} of 256 byte values came back",
            "Use a shorter or better USB cable, without a hub, and away from the engine's wiring.",
        ),
        *_firmware(greeting, restarts),
    ]
    if len(seen.statuses) < 2:
        return [*findings, Finding("sensors", "fail", "the board is not sampling", "Mend what failed above.")]
    return [*findings, *judge(seen)]


def judge(seen: Observation) -> Iterator[Finding]:
    first, last = seen.statuses[0], seen.statuses[-1]
    yield from _sensor("drum", first.drum, last.drum)
    if first.cab and last.cab:
        yield from _sensor("cab", first.cab, last.cab)
    else:
        yield Finding("cab", "note", "not configured")
    heap = min(status.free_heap_bytes for status in seen.statuses)
    yield _check("free heap", heap >= MIN_HEAP_BYTES, f"{heap} bytes", "Flash a smaller model.")
    busiest_ms = max(status.busiest_hop_ms for status in seen.statuses)
    yield _check(
        "time per hop",
        busiest_ms < FIFO_MS,
        f"{busiest_ms:.1f} ms at most, of the {FIFO_MS} allowed",
        f"The sensors hold only {FIFO_MS} ms. Raise spi.hz in the configuration, or flash a smaller model.",
    )
    yield _extra(
        "thermometer",
        None if seen.surface_c is None else f"{seen.surface_c:.1f} C",
        "If one is fitted, check its power, SDA and SCL.",
    )
    yield _extra(
        "GNSS",
        f"{seen.sentences} sentences" if seen.sentences else None,
        "If a receiver is fitted, check that its TX goes to the board's RX, and gnss.baud.",
    )


def _observe(link: Link, progress: Progress, patience_s: float) -> Observation:
    seen = Observation()
    # In small pieces, one at a time: the board's input buffer overflows in silence.
    probes = [bytes(range(start, start + 32)) for start in range(0, 256, 32)]
    link.send(protocol.REPEAT, probes[0])
    deadline = time.monotonic() + patience_s
    while len(seen.statuses) < STATUSES and time.monotonic() < deadline:
        for message in link.read():
            match message:
                case Status():
                    seen.statuses.append(message)
                    progress(len(seen.statuses), STATUSES)
                case Echo(payload) if probes and payload == probes[0]:
                    seen.echoed.update(probes.pop(0))
                    if probes:
                        link.send(protocol.REPEAT, probes[0])
                case Sentence():
                    seen.sentences += 1
                case Temperature():
                    seen.surface_c = message.surface_c
    return seen


def _start_up_text(name: str) -> str:
    """Restart a board that sits at its prompt, to hear why the firmware does not run."""
    port = open_port(name, timeout_s=5)
    try:
        port.write(b"\x04")
        lines = re.findall(rb"[ -~]{4,}", port.read(8000))
    except OSError:
        return ""
    finally:
        close_port(port)
    return b" | ".join(line.strip() for line in lines[-10:]).decode()


def _firmware(greeting: Greeting, restarts: int) -> Iterator[Finding]:
    saw = f"Rollwise {greeting.firmware} on {greeting.runtime}"
    if greeting.problem:
        yield Finding("firmware", "fail", f"{saw}; {greeting.problem}", "Flash a good --model or --config.")
    elif restarts:
        yield Finding("firmware", "fail", f"{saw}; it restarted", "Give the board a steadier 5 V supply.")
    elif greeting.firmware != __version__:
        yield Finding("firmware", "note", saw, f"This computer has {__version__}: run `rollwise flash`.")
    else:
        yield Finding("firmware", "ok", saw)
    passed = greeting.self_test_passed
    yield _check("self-test", passed, "passed" if passed else "failed", "Flash again, or report this output.")
    is_real = greeting.card is not None and not greeting.card.simulated
    advice = "" if is_real else "Run `rollwise record`, `train roller`, then `flash --model`."
    yield Finding("model", "ok" if is_real else "note", describe_model(greeting).rstrip("."), advice)


def _sensor(name: str, first: SensorStatus, last: SensorStatus) -> Iterator[Finding]:
    if last.identity in (0x00, 0xFF):
        absent = ' If there is no cab sensor, flash a --config with {"cab": null}.' if name == "cab" else ""
        advice = f"Nothing answers. Check 3.3 V, ground, SCK, MOSI, MISO and the {name}'s CS.{absent}"
    else:
        advice = "Check that the part is an ICM-42688-P. If the value varies, shorten the wires."
    saw = f"{last.identity:#04x}; an ICM-42688-P is {IDENTITY:#04x}"
    yield _check(f"{name} identity", last.identity == IDENTITY, saw, advice)
    faults, lost = last.faults - first.faults, last.lost_samples - first.lost_samples
    yield _check(
        f"{name} wiring",
        last.running and faults <= 0 and lost <= 0,
        f"{'sampling' if last.running else 'not sampling'}; {faults} faults and {lost} lost samples "
        f"just now, {last.faults} and {last.lost_samples} since the start",
        "Reseat the plugs. Keep SPI wires under a metre, or lower spi.hz in the configuration.",
    )
    if not last.running:
        for check in ("orientation", "rate", "noise"):
            yield Finding(f"{name} {check}", "note", "not checked, since there are no samples")
        return
    yield _orientation(name, last)
    yield _check(
        f"{name} rate",
        abs(last.rate_hz / RATE_HZ - 1) <= RATE_TOLERANCE,
        f"{last.rate_hz:.1f} Hz, {last.rate_hz / RATE_HZ - 1:+.1%} from nominal",
        f"More than {RATE_TOLERANCE:.0%} is outside the data sheet. Check the 3.3 V, or replace the sensor.",
    )
    saw = f"{1000 * last.noise_g:.1f} mg rms"
    if last.noise_g > QUIET_G:
        advice = "That is right with the engine on. At rest, check the supply, the ground and the bolts."
        yield Finding(f"{name} noise", "note", saw, advice)
    else:
        yield _check(f"{name} noise", last.noise_g > 0, saw, "The output is frozen. Replace the sensor.")


def _orientation(name: str, sensor: SensorStatus) -> Finding:
    check, sizes_g = f"{name} orientation", [abs(mean_g) for mean_g in sensor.mean_g]
    total_g = math.hypot(*sizes_g)
    saw = "x {:+.2f}, y {:+.2f}, z {:+.2f} g".format(*sensor.mean_g)
    if sensor.noise_g > VIBRATING_G:
        return Finding(
            check, "note", f"{saw}; vibration hides gravity", "Check again with the vibration off."
        )
    if not 0.8 < total_g < 1.2:
        return Finding(check, "fail", saw, "Gravity should give 1 g. Check the 3.3 V, or replace the sensor.")
    tilts_deg = [math.degrees(math.acos(min(size_g / total_g, 1))) for size_g in sizes_g]
    tilt_deg, upright = tilts_deg[sensor.vertical_axis], tilts_deg.index(min(tilts_deg))
    advice = (
        f"Flash a --config that names the upright axis: {json.dumps({name: {'axis': AXES[upright]}})}."
        if tilts_deg[upright] <= MAX_TILT_DEG
        else "No axis is upright. Mount the sensor square, and stand the roller on level ground."
    )
    saw += f"; {AXES[sensor.vertical_axis]} is {tilt_deg:.0f} degrees from vertical"
    return _check(check, tilt_deg <= MAX_TILT_DEG, saw, advice)


def _check(check: str, holds: bool, saw: str, advice: str) -> Finding:
    return Finding(check, "ok", saw) if holds else Finding(check, "fail", saw, advice)


def _extra(check: str, saw: str | None, advice: str) -> Finding:
    return Finding(check, "ok", saw) if saw else Finding(check, "note", "nothing heard", advice)


def _failed(check: str, message: str) -> Finding:
    """An error's first sentence says what was seen, and the rest what to try."""
    saw, _, advice = message.partition(". ")
    return Finding(check, "fail", saw, advice)
