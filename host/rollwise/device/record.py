"""Walk the user through a test strip: record each pass, then take its gauge readings."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from rollwise.device.capture import MAX_PASS_S, Capture, PassFile
from rollwise.device.link import Link
from rollwise.device.strip_folder import PERCENT, PLAUSIBLE, Pass, StripFolder, is_lane_name
from rollwise.errors import RollwiseError
from rollwise.tables import cells
from rollwise.units import density_unit
from rollwise_fw.core import verdict
from rollwise_fw.core.measurement import RATE_HZ, WINDOW

Answer = TypeVar("Answer")

_EXTRAS = {"temperature": (-20, 450), "moisture": (0, 100)}  # wide enough for C and for F
# The board's reasons that also keep a window out of training.
_UNSTEADY = {
    verdict.GAP: "samples were lost",
    verdict.DEAD_SENSOR: "the sensor was dead",
    verdict.CLIPPING: "the sensor clipped",
    verdict.VIBRATION_OFF: "the vibration was off",
    verdict.RAMPING: "the vibration was ramping",
    verdict.LOOSE_SENSOR: "the sensor seemed loose",
    verdict.DOUBLE_JUMP: "the drum was bouncing",
}


@dataclass(frozen=True)
class Keyboard:
    ask: Callable[[str], str]  # raises EOFError when the input has ended
    note: Callable[[str], None]

    def until_valid(self, question: str, parse: Callable[[str], Answer]) -> Answer:
        while True:
            text = self.ask(question).strip()
            try:
                return parse(text)
            except ValueError as reason:
                self.note(str(reason))


def record_strip(link: Link, strip: StripFolder, user: Keyboard, seconds: float | None = None) -> None:
    """Record passes until the user stops. With `seconds`, each pass ends by itself."""
    unit = strip.gauge_unit()
    greeting = link.wait_for_greeting()
    if greeting.problem:
        raise RollwiseError(f"The board refused a file ({greeting.problem}). Run `rollwise flash` again.")
    marks: dict[str, object] = {"same_sensor": "true"}
    if greeting.emulated:  # what it gives must never pass for real asphalt
        marks["simulated"] = "true"
    with Capture(link, user.note) as capture, suppress(EOFError):
        capture.check()
        strip.prepare(simulated=greeting.emulated)
        question = "The gauge shows percent, kg/m3, g/cm3 or pcf [percent]: "
        unit = unit or user.until_valid(question, _parse_unit)
        for unread in strip.unread_passes():
            user.note(f"{unread.file_name} has no gauge readings yet.")
            _take_readings(strip, unread, unit, marks, user)
        lane = strip.last_lane()
        while True:
            lane = user.until_valid(f"Lane, or q to finish [{lane}]: ", _parse_lane) or lane
            if lane.casefold() == "q":
                return
            made = strip.next_pass(lane)
            if _record_pass(capture, strip, made, user, seconds):
                _take_readings(strip, made, unit, marks, user)
            capture.check()


def _record_pass(
    capture: Capture, strip: StripFolder, made: Pass, user: Keyboard, seconds: float | None
) -> bool:
    user.ask(f"Lane {made.lane}, pass {made.number}. Press Enter as the drum reaches the strip. ")
    file = capture.start(strip.folder / made.file_name, seconds or MAX_PASS_S)
    try:
        if seconds:
            user.note(f"Recording for {seconds:g} s.")
            capture.wait_until_full()
        else:
            user.ask("Recording. Press Enter at the end of the strip. ")
    finally:
        capture.stop()
        if file.samples < WINDOW:
            file.path.unlink()
    if file.samples < WINDOW:
        user.note("That was shorter than one window, so it does not count as a pass.")
        return False
    user.note(_summary(file))
    return True


def _summary(file: PassFile) -> str:
    missing_s = (file.ticks - file.samples) / RATE_HZ
    parts = [f"{file.samples / RATE_HZ:.1f} s", f"{missing_s:.3f} s missing" if missing_s else "no gaps"]
    if file.clipped:
        parts.append(f"{file.clipped} samples clipped")
    if not file.has_cab:
        parts.append("no cab sensor")
    elif file.without_cab:
        parts.append(f"{file.without_cab / RATE_HZ:.3f} s without the cab")
    text = f"Saved {file.path.name}: {', '.join(parts)}."
    if 2 * sum(file.reasons[reason] for reason in _UNSTEADY) > file.reasons.total():
        usual = max(_UNSTEADY, key=lambda reason: file.reasons[reason])
        text += f" Training will leave out most of it, mainly because {_UNSTEADY[usual]}."
    return text


def _take_readings(
    strip: StripFolder, made: Pass, unit: str, marks: dict[str, object], user: Keyboard
) -> None:
    readings = user.until_valid(
        f"Gauge readings in {unit}, with spaces between (Enter for none): ",
        lambda text: parse_numbers(text, *PLAUSIBLE[unit]),
    )
    if not readings:
        user.note("The recording is kept, and left out of the table.")
        return
    column = "compaction_percent" if unit == PERCENT else "reading"
    spots: list[dict[str, object]] = [{column: reading, **marks} for reading in readings]
    try:
        for name in () if unit == PERCENT else _EXTRAS:
            for spot, value in zip(spots, _ask_extra(name, len(spots), user), strict=False):
                spot[name] = value
    finally:  # what was typed outlasts a Ctrl-C at the next question
        _save(strip, made, spots, user)
    user.note(f"Lane {made.lane}, pass {made.number}: {'; '.join(f'{each:g}' for each in readings)} {unit}.")


def _ask_extra(name: str, spots: int, user: Keyboard) -> list[float]:
    def parse(text: str) -> list[float]:
        values = parse_numbers(text, *_EXTRAS[name])
        if len(values) not in (0, 1, spots):
            raise ValueError(f"That is {len(values)} values for {spots} readings.")
        return values * spots if len(values) == 1 else values

    return user.until_valid(f"{name.capitalize()}, one for all or one each (Enter for none): ", parse)


def _save(strip: StripFolder, made: Pass, spots: list[dict[str, object]], user: Keyboard) -> None:
    while True:
        try:
            return strip.add_rows(made, spots)
        except (OSError, RollwiseError) as error:  # on Windows, Excel locks what it has open
            user.ask(f"Cannot update {strip.table_path} ({error}). Close or mend it, then press Enter. ")


def parse_numbers(text: str, low: float, high: float) -> list[float]:
    """Numbers with either decimal mark. The plausible range settles whether 2,345 is two or two thousand."""
    words = [word.rstrip(",") for word in re.split(r"[\s;%]+", text)]
    # 95.2,95.8 is a list, since no number has two decimal points.
    words = [part for word in words for part in (word.split(",") if word.count(".") > 1 else [word]) if part]
    numbers = []
    for word in words:
        if not cells.is_number(word):
            raise ValueError(f"'{word}' is not a number. Put spaces between the values.")
        meanings = [cells.number(word, {"." if "." in word else ","})]
        if re.fullmatch(r"\d[.,]\d{3}", word):
            meanings.append(float(word[0] + word[2:]))
        plausible = [number for number in meanings if low <= number <= high]
        if not plausible:
            raise ValueError(f"{word} is not between {low:g} and {high:g}. Type the values again.")
        numbers.append(plausible[0])
    return numbers


def _parse_unit(text: str) -> str:
    if text.casefold() in ("", "%", PERCENT):
        return PERCENT
    return density_unit(text)


def _parse_lane(text: str) -> str:
    if text and not is_lane_name(text):
        raise ValueError(
            "Name the lane with up to 40 letters, digits, spaces or hyphens, such as 2 or north."
        )
    return text
