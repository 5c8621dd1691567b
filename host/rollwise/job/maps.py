"""The report's maps: what each layer shows, and the marks on each sheet."""

import math
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from rollwise import pages
from rollwise.job.page_units import PageUnits, Unit
from rollwise.job.sheets import WIDTH_PX, Painter, Sheet, cut_sheets
from rollwise.job.survey import Survey
from rollwise.job.sweep import centres
from rollwise.job.weak_spots import WeakSpot
from rollwise_fw.core import verdict as v

SCALE_BAR_PX = 240


class Layer(NamedTuple):
    """Classes go from the worst to the best, and then to the unknown."""

    title: str
    classes: np.ndarray  # for each cell, an index into the next two
    names: list[str]
    colours: list[str]


class Mark(NamedTuple):
    number: int
    x_px: float
    y_px: float


class Frame(NamedTuple):
    """What is drawn around one sheet's image."""

    letter: str
    height_px: int
    widened: bool  # the road is drawn wider than it is
    north_deg: float  # clockwise from the top of the page
    bar_px: float
    bar_text: str
    marks: list[Mark]


class Map(NamedTuple):
    title: str
    legend: list[tuple[str, str]]  # name and colour
    images: list[str]  # one for each sheet


class Maps(NamedTuple):
    frames: list[Frame]
    layers: list[Map]
    key_plan: str | None  # where the sheets lie, if there are several
    sheet_of_spot: list[str]


def draw_maps(day: Survey, spots: list[WeakSpot], units: PageUnits) -> Maps:
    sheets, layers = cut_sheets(day.cells), _layers(day, units)
    maps = [Map(layer.title, list(zip(layer.names, layer.colours, strict=True)), []) for layer in layers]
    sheet_of_cell = np.empty(len(day.cells), int)
    for index, sheet in enumerate(sheets):
        sheet_of_cell[sheet.members] = index
        painter = Painter(sheet, day.cells)
        for layer, drawn in zip(layers, maps, strict=True):
            drawn.images.append(painter.paint(layer.classes, layer.colours))
    points = centres(day.cells)
    places = np.array([complex(spot.east_m, spot.north_m) for spot in spots])
    homes = np.array([sheet_of_cell[np.abs(points - place).argmin()] for place in places], int)
    frames = [
        _frame(ascii_uppercase[index], sheet, places, np.flatnonzero(homes == index), units.length)
        for index, sheet in enumerate(sheets)
    ]
    key_plan = _key_plan(sheets, points, units.length) if len(sheets) > 1 else None
    return Maps(frames, maps, key_plan, [ascii_uppercase[home] for home in homes])


def _layers(day: Survey, units: PageUnits) -> list[Layer]:
    cells, target = day.cells, day.target_passes
    layers = [_level_layer(day)] if day.card else []
    names = [*map(str, range(1, target)), f"{target} (target)", f"{target + 1} or more"]
    layers.append(Layer("Passes", np.minimum(cells["passes"] - 1, target), names, pages.pass_colours(target)))
    if np.isfinite(cells["cmv"]).any():
        edges = _round_edges(cells["cmv"])
        layers.append(_binned("Last CMV", cells["cmv"], edges, pages.ramp(pages.VALUE_RAMP, len(edges) + 1)))
    for which in ("first", "last"):
        if np.isfinite(temperature_c := cells[f"{which}_temperature_c"]).any():
            title = f"Surface temperature at the {which} pass, {units.temperature.name}"
            layers.append(
                _temperature_layer(title, temperature_c, day.settings.cold_limit_c, units.temperature)
            )
    return layers


def _level_layer(day: Survey) -> Layer:
    card, cells = day.cards[-1], day.cells
    if day.levels_agree:
        title, classes = f"Last level, % of {card.reference}", cells["level"]
        names = [card.level_name(level) for level in range(1, len(card.edges_percent) + 2)]
        colours = pages.level_colours(card.edges_percent, card.target_low_percent, card.target_high_percent)
    else:
        title, classes = "Last level, against each model's own target", cells["band"]
        names = ["below target", "on target", "above target"]
        colours = [pages.SHORT_RAMP[1], pages.REACHED_RAMP[1], pages.OVER_RAMP[1]]
    unjudged = np.where(cells["reason"] == v.SPECTRUM_OUTSIDE, 0, len(names) + 1)
    names, colours = ["outside calibration", *names, "no level"], [pages.BLACK, *colours, pages.NO_VALUE]
    return Layer(title, np.where(classes > 0, classes, unjudged), names, colours)


def _temperature_layer(title: str, temperature_c: np.ndarray, cold_limit_c: float, unit: Unit) -> Layer:
    step = 10 if unit.per_metric == 1 else 20
    limit = unit.of(cold_limit_c)
    edges = [limit, *((round(limit / step) + np.arange(1, 7)) * step)]
    colours = [pages.SKY, *pages.ramp(pages.HEAT_RAMP, len(edges))]
    layer = _binned(title, unit.of(temperature_c), edges, colours)
    layer.names[0] += " (too cold)"
    return layer


def _binned(title: str, values: np.ndarray, edges: list[float], colours: list[str]) -> Layer:
    texts = [f"{edge:.3g}" for edge in edges]
    names = [f"<{texts[0]}", *map("{}-{}".format, texts, texts[1:]), f">{texts[-1]}", "not measured"]
    classes = np.where(np.isfinite(values), np.digitize(values, edges), len(edges) + 1)
    return Layer(title, classes, names, [*colours, pages.NO_VALUE])


def _round_edges(values: np.ndarray) -> list[float]:
    low, high = np.nanpercentile(values, [1, 99])
    step = _round_down(max((high - low) / 3, high / 30, 0.1))
    return (
        step * np.arange(math.floor(low / step) + 1, max(high / step, math.floor(low / step) + 2))
    ).tolist()


def _round_down(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(value))
    return power * next((factor for factor in (5, 2) if factor * power <= value), 1)


def _frame(letter: str, sheet: Sheet, places: np.ndarray, own: np.ndarray, length: Unit) -> Frame:
    bar = _round_down(length.of(SCALE_BAR_PX / sheet.px_per_m))
    x_px, y_px = sheet.to_pixels(places[own])
    return Frame(
        letter=letter,
        height_px=sheet.height_px,
        widened=sheet.stretch > 1 or sheet.padding_px > 0,
        north_deg=round(math.degrees(math.atan2(sheet.along.imag, sheet.along.real))),
        bar_px=round(bar / length.per_metric * sheet.px_per_m, 1),
        bar_text=f"{bar:,g} {length.name}",
        marks=list(
            map(Mark, (own + 1).tolist(), x_px.clip(0, WIDTH_PX).round().tolist(), y_px.round().tolist())
        ),
    )


def _key_plan(sheets: list[Sheet], points: np.ndarray, length: Unit) -> str:
    figure = pages.new_figure(height_in=3.4)
    axes = figure.subplots()
    corner = complex(np.real(points).min(), np.imag(points).min())
    for index, sheet in enumerate(sheets):
        own = length.of(points[sheet.members[:: 1 + len(sheet.members) // 1500]] - corner)
        axes.plot(own.real, own.imag, ".", markersize=3, color=(pages.BLUE, pages.ORANGE)[index % 2])
        middle = own[np.abs(own - own.mean()).argmin()]
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        axes.text(middle.real, middle.imag, ascii_uppercase[index], ha="center", va="center", bbox=box)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel=f"East, {length.name}", ylabel=f"North, {length.name}")
    return pages.inline_image(figure)
