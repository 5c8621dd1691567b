"""The words that the operator reads, the same on the terminal and on the cab display."""

import math
import time
from typing import NamedTuple

from rollwise import pages
from rollwise.job.nmea import QUALITY_NAMES
from rollwise.job.state import State
from rollwise.job.track import RTK_FIXED
from rollwise.roller.card import ModelCard
from rollwise.roller.results import STEADY
from rollwise_fw.core import verdict as v

FRESH_S = 1.5  # six windows
FIX_FRESH_S = 2.0  # a receiver may send only once a second

# Background and ink for each kind of advice. As on the maps, warm is short of the target and blue is there.
COLOURS = {
    "again": (pages.SHORT_RAMP[-1], "#000000"),
    "done": (pages.REACHED_RAMP[-1], "#ffffff"),
    "over": (pages.OVER_RAMP[-1], "#ffffff"),
    "cold": ("#c9f0ff", "#000000"),
    "bouncing": (pages.BLACK, pages.YELLOW),
    "none": ("#e6e6e6", "#000000"),
    "stale": ("#ffffff", "#000000"),
}

_CURES = {
    v.GAP: "Samples were lost.",
    v.DEAD_SENSOR: "The drum sensor is dead. Check its cable.",
    v.CLIPPING: "The sensor is overloaded. Try a lower amplitude.",
    v.VIBRATION_OFF: "Vibration is off.",
    v.RAMPING: "Vibration is starting or stopping.",
    v.LOOSE_SENSOR: "The drum sensor is loose. Check its bolts.",
    v.UNCALIBRATED: "No model is loaded. Go by passes and CMV.",
    v.FREQUENCY_OUTSIDE: "Set the frequency as on the test strip.",
    v.AMPLITUDE_OUTSIDE: "Set the amplitude as on the test strip.",
    v.SPECTRUM_OUTSIDE: "The vibration is unlike the test strip's.",
    v.CAB_MISSING: "The cab sensor is missing. Check its cable.",
    v.SELF_TEST_FAILED: "The board failed its self-test. Run rollwise doctor.",
}


class Advice(NamedTuple):
    kind: str  # a key of COLOURS
    word: str
    detail: str


def advise(state: State) -> Advice:
    result = state.result
    if result is None or "link" in state.problems or time.monotonic() - state.result_at > FRESH_S:
        why = state.problems.get("link") or state.problems.get("board") or "Waiting for the board."
        return Advice("stale", "NO DATA", why)
    if state.reason == v.DOUBLE_JUMP:
        return Advice("bouncing", "BOUNCING", "Lower the amplitude, or stop vibrating.")
    if result.level is None or state.card is None:
        detail = _CURES.get(state.reason, "The board gives no level.")
    else:
        detail = f"Level {result.level}: {state.card.level_name(result.level)}"
    if state.band == v.OVER_TARGET:
        return Advice("over", "STOP: TOO DENSE", detail)
    if state.band == v.ON_TARGET:
        return Advice("done", "DONE", detail)
    if state.cold and state.reason in STEADY:  # the temperature matters even without a level
        return Advice("cold", "TOO COLD", detail)
    if state.band == v.UNDER_TARGET:
        return Advice("again", "ROLL AGAIN", detail)
    return Advice("none", "NO LEVEL", detail)


def scale(card: ModelCard) -> str:
    """What the levels are measured against."""
    low, high = card.target_low_percent, card.target_high_percent
    target = f"{low:g} % or more" if high is None else f"{low:g}-{high:g} %"
    density = f" ({card.reference_density_kg_m3:.0f} kg/m3)" if card.reference_density_kg_m3 else ""
    edges = ", ".join(f"{edge:g}" for edge in card.edges_percent)
    return f"Target {target} of {card.reference}{density}. Level edges {edges} %."


def trend(state: State) -> tuple[str, list[float | None], float, float]:
    """The last minute of the finest quantity there is: its name, values and range."""
    card = state.card
    if card is None:
        values = [result.cmv for result in state.trend]
        return "CMV", values, 0, 20 * (max(filter(None, values), default=0) // 20 + 1)
    if card.rmse_percent is None:
        return "Level", [result.level for result in state.trend], 1, len(card.edges_percent) + 1
    values = [result.percent for result in state.trend]
    lowest = math.floor(min(filter(None, [*values, card.edges_percent[0] - 2])))
    return "Percent", values, lowest, math.ceil(card.edges_percent[-1] + 1)


def link_health(state: State) -> tuple[bool, str]:
    """Whether all is well now, and the words for it."""
    if "link" in state.problems:
        return False, "Link lost"
    if time.monotonic() - state.result_at > FRESH_S:
        return False, "Link silent"
    counts = {"lost frame": state.lost_frames, "lost sample": state.lost_samples, "restart": state.restarts}
    losses = "".join(f", {count} {name}{'s' * (count > 1)}" for name, count in counts.items() if count)
    return True, ("Emulated board" if state.emulated else "Link good") + losses


def fix_health(state: State) -> tuple[bool, str]:
    fix = state.fix
    if fix is None:
        return "receiver" not in state.problems, "No GNSS"
    if time.monotonic() - state.fix_at > FIX_FRESH_S:
        return False, "GNSS silent"
    if math.isnan(fix.latitude_deg):
        return False, "No fix"
    name = QUALITY_NAMES.get(fix.quality, f"Fix type {fix.quality}")
    if fix.quality != RTK_FIXED:
        return False, f"{name}: map is rough"
    return True, f"{name}, {fix.satellites} satellites" if fix.satellites else name
