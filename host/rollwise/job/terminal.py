"""The monitor's views on standard output: JSON lines, plain lines, and the live panel."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.panel import Panel
from rich.text import Text

from rollwise.job import advice
from rollwise.job.state import News, State, View
from rollwise.roller.card import SIMULATED_NOTICE, ModelCard
from rollwise.roller.results import Result

REDRAW_EVERY_S = 0.2
_BARS = "▁▂▃▄▅▆▇█"


@contextmanager
def terminal_view(as_json: bool = False) -> Iterator[View]:
    """The live panel on a terminal, and lines anywhere else."""
    console = Console()
    if as_json or not sys.stdout.isatty() or console.is_dumb_terminal:
        yield Lines(as_json)
        return
    with Live(console=console, auto_refresh=False) as live:
        yield LivePanel(live)


class Lines(View):
    """One line a window on stdout. What happens to the link, the board and the log goes to stderr."""

    def __init__(self, as_json: bool) -> None:
        self._line: Callable[[Result, ModelCard | None], str] = lambda result, _: json.dumps(result._asdict())
        if not as_json:
            from rollwise.roller.summary import result_line  # slow to import

            self._line = result_line
        self._card: ModelCard | None = None

    def update(self, state: State, news: News) -> None:
        notes = [f"{event.kind}: {event.detail}" for event in news.events if event.detail]
        if state.card and state.card != self._card:
            notes += [SIMULATED_NOTICE] * state.card.simulated + [advice.scale(state.card)]
        self._card = state.card
        if notes:
            print(*notes, sep="\n", file=sys.stderr, flush=True)
        lines = [self._line(result, state.card) for result in news.results]
        if lines:
            print("\n".join(lines), flush=True)


class LivePanel(View):
    def __init__(self, live: Live) -> None:
        self._live = live
        self._drawn_at = 0.0

    def update(self, state: State, news: News) -> None:
        if news.events or time.monotonic() - self._drawn_at >= REDRAW_EVERY_S:
            self._drawn_at = time.monotonic()
            self._live.update(panel(state, self._live.console.width), refresh=True)


def panel(state: State, width: int) -> Panel:
    said, card = advice.advise(state), state.card
    background, ink = advice.COLOURS[said.kind]
    rows = [Text(SIMULATED_NOTICE, "bold reverse")] if card and card.simulated else []
    rows.append(Text.assemble((f"  {said.word}  ", f"bold {ink} on {background}"), "  ", said.detail))
    if said.kind != "stale" and state.result:
        mat = [] if state.surface_c is None else [f"mat {state.surface_c:.0f} C"]
        rows.append(Text("   ".join(_figures(state.result) + mat)))
    rows.append(_trend(state, width - 4))
    if card:
        rows.append(Text(advice.scale(card)))
    health = (advice.link_health(state), advice.fix_health(state))
    rows.append(Text("   ").join(Text(words, "" if well else "bold reverse") for well, words in health))
    rows += [Text(problem, "bold") for problem in state.problems.values() if problem != said.detail]
    return Panel(Group(*rows), title=Text(f"{state.settings.job_name}, {state.source}"), title_align="left")


def _trend(state: State, width: int) -> Text:
    """A bar for each second."""
    label, values, low, high = advice.trend(state)
    label = f"{label} {low:g} to {high:g}  "
    shown = values[::-4][: max(width - len(label), 0)][::-1]
    shares = (None if value is None else min(max((value - low) / (high - low), 0), 0.999) for value in shown)
    return Text(label + "".join("·" if share is None else _BARS[int(share * len(_BARS))] for share in shares))


def _figures(result: Result) -> list[str]:
    figures = []
    if result.percent is not None:
        figures.append(f"{result.percent:.1f} % ({result.percent_low:.1f}-{result.percent_high:.1f})")
    if result.frequency_hz is not None:
        figures += [f"{result.frequency_hz:.1f} Hz", f"CMV {result.cmv:.1f}"]
    if result.amplitude_mm is not None:
        figures.append(f"{result.amplitude_mm:.2f} mm")
    return figures
