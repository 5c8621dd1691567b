"""The report's plots: growth with passes, and the day against the clock."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from rollwise import pages
from rollwise.job.page_units import PageUnits
from rollwise.job.survey import Survey
from rollwise.job.timeline import Timeline
from rollwise.roller.results import STEADY

MOST_PASSES = 40
FEWEST_CELLS_SHARE = 0.25  # higher pass counts lie where lanes overlap, and there the drum feels both
TIME_STEPS = 900


def growth_chart(day: Survey, timelines: list[Timeline]) -> str | None:
    """By each cell's pass count where there is a map, and else by the passes in their order."""
    figure = pages.new_figure(height_in=2.6)
    panels = []
    for name in ("percent", "cmv"):
        curves = _by_cell(day, name) if len(day.cells) else _in_order(timelines, name)
        if any(np.isfinite(rows[:, 2]).any() for _, rows in curves):
            panels.append((name, curves))
    if not panels:
        return None
    for axes, (name, curves) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        for label, rows in curves:
            number, low, middle, high = rows.T
            (line,) = axes.plot(number, middle, "o-" if len(number) <= MOST_PASSES else "-", markersize=4)
            line.set_label(f" {label[:30]}")  # Matplotlib hides labels that start with an underscore
            axes.fill_between(number, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set_xlabel("Pass")
        _label(axes, name, day)
        if len(curves) > 1:
            axes.legend()
    return pages.inline_image(figure)


def _by_cell(day: Survey, name: str) -> list[tuple[str, np.ndarray]]:
    reading, curves = day.crossings["reading"], []
    usable = np.isfinite(reading[name]) & np.isin(reading["reason"], STEADY)
    machines = [log.settings.machine_name for log in day.logs]
    for machine in dict.fromkeys(machines):
        own = usable & (np.array(machines) == machine)[day.crossings["roller"]]
        numbers, values = day.crossings["pass_number"][own], reading[name][own]
        counts = np.bincount(numbers, minlength=1)
        shown = np.flatnonzero(counts > FEWEST_CELLS_SHARE * counts.max())[:MOST_PASSES]
        rows = [(number, *np.percentile(values[numbers == number], [10, 50, 90])) for number in shown]
        curves.append((machine, np.reshape(rows, (-1, 4))))
    return curves


def _in_order(timelines: list[Timeline], name: str) -> list[tuple[str, np.ndarray]]:
    return [
        (
            timeline.log.settings.machine_name,
            np.reshape(
                [(one.number, np.nan, getattr(one, name), np.nan) for one in timeline.passes], (-1, 4)
            ),
        )
        for timeline in timelines
    ]


def _label(axes: Axes, name: str, day: Survey) -> None:
    if name != "percent":
        axes.set_ylabel(name.upper() if name == "cmv" else name)
    elif day.levels_agree:
        card = day.cards[-1]
        axes.set_ylabel(f"% of {card.reference}")
        for limit in filter(None, (card.target_low_percent, card.target_high_percent)):
            axes.axhline(limit, color=pages.BLACK, linestyle="--", linewidth=0.8)
    else:
        axes.set_ylabel("Compaction, %")


def time_chart(day: Survey, timelines: list[Timeline], units: PageUnits) -> str | None:
    """Each step of time is a bar from its lowest value to its highest."""
    heat = f"Surface, {units.temperature.name}"
    series = {
        "percent": [timeline.readings["percent"] for timeline in timelines],
        "level": [np.where(t.readings["level"] > 0, t.readings["level"], np.nan) for t in timelines],
        "cmv": [np.where(t.steady, t.readings["cmv"], np.nan) for t in timelines],
        heat: [units.temperature.of(timeline.temperatures_c) for timeline in timelines],
    }
    shown = [name for name, columns in series.items() if any(np.isfinite(each).any() for each in columns)]
    if "percent" in shown:
        shown.remove("level")
    if not shown:
        return None
    start_s, end_s = min(t.start_s for t in timelines), max(t.end_s for t in timelines)
    step_s = max((end_s - start_s) / TIME_STEPS, 0.5)
    machines = list(dict.fromkeys(timeline.log.settings.machine_name for timeline in timelines))
    figure = pages.new_figure(height_in=0.6 + 1.1 * len(shown))
    panels = figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
    for axes, name in zip(panels, shown, strict=True):
        handles = {}
        for timeline, values in zip(timelines, series[name], strict=True):
            machine = timeline.log.settings.machine_name
            colour = pages.SERIES[machines.index(machine) % len(pages.SERIES)]
            steps, first = np.unique(timeline.times_s // step_s, return_index=True)
            times = ((steps + 0.5) * step_s * 1000).astype("datetime64[ms]")
            low, high = np.fmin.reduceat(values, first), np.fmax.reduceat(values, first)
            axes.vlines(times, low, high, colour, linewidth=0.8)
            handles[machine] = axes.plot(times, (low + high) / 2, ".", color=colour, markersize=1.5)[0]
        _label(axes, name, day)
        if len(machines) > 1 and name == shown[0]:
            labels = [machine[:30] for machine in handles]
            figure.legend(handles.values(), labels, loc="outside upper center", ncols=4, markerscale=6)
    locator = AutoDateLocator()
    panels[-1].xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    panels[-1].set_xlabel("UTC")
    return pages.inline_image(figure)
