"""Cuts a rolled area into map sheets, each turned so that its stretch of road runs across the page."""

import io
import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from rollwise.job.sweep import CELL_M, cell_keys, centres, find_keys
from rollwise.pages import png_address

WIDTH_PX = 1200
TALLEST_PX = 800
SHEET_M = 200.0  # sheets grow beyond this only to keep their number down
MAX_SHEETS = 16
SHORTEST_M = 15.0
THINNEST_ROAD_PX = 36
TALLEST_STRETCHED_PX = 240
MARGIN_PX = 12
_PAPER = 255  # the palette's index for ground that was not rolled


@dataclass(frozen=True)
class Sheet:
    members: np.ndarray  # indices of its cells, rising
    corner: complex  # the top left, in metres
    along: complex  # the direction that runs to the right
    px_per_m: float
    stretch: int  # how much wider than true the road is drawn
    padding_px: int  # added on each side of a road that would still be a hairline
    height_px: int

    def to_pixels(self, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        turned = (points_m - self.corner) / self.along * self.px_per_m
        return turned.real, -turned.imag * self.stretch


class Painter:
    """Paints any layer of one sheet."""

    def __init__(self, sheet: Sheet, cells: np.ndarray) -> None:
        self._members, self._padding_px = sheet.members, sheet.padding_px
        own = cells[self._members]
        y_px, x_px = np.ogrid[: sheet.height_px, :WIDTH_PX]
        points = sheet.corner + (x_px + 0.5 - 1j * (y_px + 0.5) / sheet.stretch) * (
            sheet.along / sheet.px_per_m
        )
        east, north = (np.floor(part / CELL_M).astype(np.int64) for part in (points.real, points.imag))
        self._cell_of_pixel = find_keys(cell_keys(own), (north << 32) + east)
        x_px, y_px = sheet.to_pixels(centres(own))
        self._pixel_of_cell = y_px.astype(int) * WIDTH_PX + x_px.astype(int)

    def paint(self, classes: np.ndarray, colours: list[str]) -> str:
        """A pixel that holds several cells shows the lowest class, so that a small fault is never lost."""
        own = classes[self._members].astype(np.uint8)
        pixels = np.append(own, np.uint8(_PAPER))[self._cell_of_pixel]
        np.minimum.at(pixels.reshape(-1), self._pixel_of_cell, own)
        image = Image.fromarray(_padded(pixels, self._padding_px))
        image.putpalette(b"".join(bytes.fromhex(colour[1:]) for colour in colours).ljust(768, b"\xff"))
        png = io.BytesIO()
        image.save(png, "png")
        return png_address(png.getvalue())


def _padded(pixels: np.ndarray, padding_px: int) -> np.ndarray:
    """Spread the road onto the paper above and below it."""
    for shift in (1, -1) * padding_px:
        pixels = np.where(pixels == _PAPER, np.roll(pixels, shift, axis=0), pixels)
    return pixels


def cut_sheets(cells: np.ndarray) -> list[Sheet]:
    points, longest_m = centres(cells), SHEET_M
    while len(groups := _cut(points, np.arange(len(points)), longest_m)) > MAX_SHEETS:
        longest_m *= max(1.25, min(len(groups) / MAX_SHEETS, 4))
    return [_sheet(points[members], members) for members in groups]


def _axis(points: np.ndarray) -> complex:
    """The direction in which the points spread most, never westward."""
    spread = complex(np.square(points - points.mean()).sum())
    return (spread / abs(spread)) ** 0.5 if spread else 1


def _cut(points: np.ndarray, members: np.ndarray, longest_m: float) -> list[np.ndarray]:
    own = points[members]
    turned = (own - own[0]) / _axis(own)
    station_m = turned.real if np.ptp(turned.real) >= np.ptp(turned.imag) else turned.imag
    length_m = np.ptp(station_m)
    if length_m <= longest_m:
        return [members]
    # Half of the sheets on each side, so that a straight road gets sheets of one length.
    count = math.ceil(1.05 * length_m / longest_m)
    first = station_m < station_m.min() + length_m * (count // 2) / count
    return _cut(points, members[first], longest_m) + _cut(points, members[~first], longest_m)


def _sheet(points: np.ndarray, members: np.ndarray) -> Sheet:
    along = _axis(points)
    turned = (points - points[0]) / along
    length_m, breadth_m = np.ptp(turned.real) + 2 * CELL_M, np.ptp(turned.imag) + 2 * CELL_M
    px_per_m = min((WIDTH_PX - 2 * MARGIN_PX) / max(length_m, SHORTEST_M), TALLEST_PX / breadth_m)
    road_px = len(points) * CELL_M**2 / length_m * px_per_m
    stretch = max(
        1, min(math.ceil(THINNEST_ROAD_PX / road_px), int(TALLEST_STRETCHED_PX / breadth_m / px_per_m))
    )
    padding_px = max(0, MARGIN_PX - 2 - math.ceil(road_px * stretch / 2))
    height_px = math.ceil(breadth_m * px_per_m * stretch) + 2 * MARGIN_PX
    middle = complex(turned.real.min() + turned.real.max(), turned.imag.min() + turned.imag.max()) / 2
    corner = points[0] + (middle + complex(-WIDTH_PX, height_px / stretch) / 2 / px_per_m) * along
    return Sheet(members, corner, along, px_per_m, stretch, padding_px, height_px)
