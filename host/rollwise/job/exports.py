"""The files that go with the report: GeoJSON, Trimble-layout CSV, and the passes by time."""

import json
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rollwise.job.page_units import clock
from rollwise.job.projection import Projection
from rollwise.job.survey import Survey
from rollwise.job.sweep import CELL_M, NO_WINDOW, centres
from rollwise.job.text_rows import Text, choices, lines, numbers, trimble_times
from rollwise.job.timeline import Timeline
from rollwise.job.weak_spots import WeakSpot
from rollwise.roller.card import SIMULATED_NOTICE
from rollwise.roller.results import REASONS
from rollwise.tables import csv_text
from rollwise_fw.core import verdict as v

ROWS_AT_ONCE = 20_000
TRIMBLE = "Trimble-layout CSV, not tested in Veta"
UNKNOWN = "?"
ISO_TIME = "%Y-%m-%dT%H:%M:%SZ"
DESCRIPTION = "exports.txt"
FILES = {
    "all-passes.csv": f"Every pass over every cell. {TRIMBLE}.",
    "final-coverage.csv": f"The last pass over every cell. {TRIMBLE}.",
    "cells.geojson": "A polygon for every cell: passes, level, percent, CMV and temperatures.",
    "weak-spots.geojson": "A point for every weak spot.",
    "passes-by-time.csv": "A row for every stretch of vibration.",
}
_GPS_MODES = {1: "Autonomous", 2: "DGPS", 4: "RTK Fixed", 5: "RTK Float", 9: "SBAS"}
_VIBRATION_UNKNOWN = (NO_WINDOW, v.GAP, v.DEAD_SENSOR, v.SELF_TEST_FAILED)


def write_exports(
    folder: Path, day: Survey, spots: list[WeakSpot], timelines: list[Timeline], wrote: Callable[[int], None]
) -> None:
    """Every file is written, if need be with no rows, so that none is left over from an earlier report."""
    final = np.sort(day.cells["last_crossing"])
    contents = {
        "all-passes.csv": _trimble(day, _batches(day.crossings, wrote), final=False),
        "final-coverage.csv": _trimble(
            day, (day.crossings[rows] for rows in _batches(final, wrote)), final=True
        ),
        "cells.geojson": _collection(day, _cell_features(day, wrote)),
        "weak-spots.geojson": _collection(day, _spot_features(day.projection, spots)),
        "passes-by-time.csv": [_passes_by_time(day, timelines).encode()],
        DESCRIPTION: [_description(day).encode()],
    }
    for name, chunks in contents.items():
        with (folder / name).open("wb") as file:
            file.writelines(chunks)


def coordinates_note(day: Survey) -> str:
    if day.projection is None:
        return "The logs hold no positions, so only passes-by-time.csv has rows."
    return (
        f"CellN_m and CellE_m are the centres of {CELL_M} m cells in {day.projection.name}. Elevation_m is "
        "the receiver's height above sea level less the antenna's. GeoJSON is in WGS 84 degrees. "
        "Times are UTC, and units are metric."
    )


def _description(day: Survey) -> str:
    notes = [SIMULATED_NOTICE] * day.simulated + [coordinates_note(day), ""]
    return "\n".join(notes + [f"{name}: {text}" for name, text in FILES.items()]) + "\n"


def _batches(rows: np.ndarray, wrote: Callable[[int], None]) -> Iterator[np.ndarray]:
    for start in range(0, len(rows), ROWS_AT_ONCE):
        batch = rows[start : start + ROWS_AT_ONCE]
        yield batch
        wrote(len(batch))


def _trimble(day: Survey, batches: Iterator[np.ndarray], final: bool) -> Iterator[bytes]:
    yield (",".join(_trimble_columns(day, day.crossings[:0], final)) + "\r\n").encode()
    for rows in batches:
        pieces = [piece for column in _trimble_columns(day, rows, final).values() for piece in (*column, ",")]
        yield lines([*pieces[:-1], "\r\n"])


def _trimble_columns(day: Survey, rows: np.ndarray, final: bool) -> dict[str, list[Text]]:
    def measured(values: np.ndarray, decimals: int) -> list[Text]:
        return [numbers(values, decimals, UNKNOWN)]

    def by_roller(texts: list[str]) -> list[Text]:
        return [choices([csv_text([text], []).rstrip("\n") for text in texts], rows["roller"])]

    settings, reading, point = [log.settings for log in day.logs], rows["reading"], centres(rows)
    vibration = np.where(
        np.isin(reading["reason"], _VIBRATION_UNKNOWN), 2, reading["reason"] != v.VIBRATION_OFF
    )
    number = measured(rows["pass_number"], 0)
    return {
        "Time": trimble_times(rows["utc_s"]),
        "CellN_m": measured(np.imag(point), 3),
        "CellE_m": measured(np.real(point), 3),
        "Elevation_m": measured(rows["altitude_m"], 3),
        "PassCount" if final else "PassNumber": number,
        "LastRadioLtncy": [UNKNOWN],
        "DesignName": by_roller([each.job_name for each in settings]),
        "Machine": by_roller([each.machine_name for each in settings]),
        "Speed_km/h": measured(rows["speed_m_s"] * 3.6, 1),
        "LastGPSMode": [
            choices([_GPS_MODES.get(code, UNKNOWN) for code in range(11)], rows["quality"].clip(0, 10))
        ],
        "GPSAccTol_m": [UNKNOWN],
        "TargPassCount": [str(day.target_passes)],
        "TotalPasses" if final else "ValidPos": number if final else ["Yes"],
        "Lift": [str(day.settings.lift)],
        "LastCMV": measured(reading["cmv"], 1),
        "TargCMV": [UNKNOWN],
        "LastMDP": [UNKNOWN],
        "TargMDP": [UNKNOWN],
        "LastRMV": measured(reading["rmv"], 1),
        "LastFreq_Hz": measured(reading["frequency_hz"], 1),
        "LastAmp_mm": measured(reading["amplitude_mm"], 2),
        "TargThickness_m": [UNKNOWN],
        "MachineGear": [choices(["Reverse", "Forward"], rows["forward"].astype(np.uint8))],
        "VibeState": [choices(["Off", "On", UNKNOWN], vibration)],
        "LastTemp_c": measured(rows["temperature_c"], 1),
    }


def _collection(day: Survey, features: Iterator[bytes]) -> Iterator[bytes]:
    """Each feature starts with a comma."""
    head = {"type": "FeatureCollection", "name": day.settings.job_name, "simulated": day.simulated}
    head |= {"notice": SIMULATED_NOTICE} if day.simulated else {}
    yield json.dumps(head)[:-1].encode() + b', "features": [' + next(features, b",")[1:]
    yield from features
    yield b"\n]}\n"


def _cell_features(day: Survey, wrote: Callable[[int], None]) -> Iterator[bytes]:
    reasons = [json.dumps((REASONS | {NO_WINDOW: "no data"}).get(code)) for code in range(256)]
    for cells in _batches(day.cells, wrote):
        assert day.projection
        corners = []
        for step in ((0, 0), (1, 0), (1, 1), (0, 1)):
            degrees = day.projection.to_degrees(
                (np.column_stack([cells["east"], cells["north"]]) + step) * CELL_M
            )
            corners.append(["[", numbers(degrees[:, 0], 8), ",", numbers(degrees[:, 1], 8), "]"])
        properties = {
            "passes": numbers(cells["passes"]),
            "level": numbers(np.where(cells["level"] > 0, cells["level"], np.nan), 0, "null"),
            "withheld": choices(reasons, cells["reason"] * (cells["level"] == 0)),
            "percent": numbers(cells["percent"], 2, "null"),
            **{
                name: numbers(cells[name], 1, "null")
                for name in ("cmv", "first_temperature_c", "last_temperature_c")
            },
        }
        yield lines(
            [
                ',\n{"type":"Feature","geometry":{"type":"Polygon","coordinates":[[',
                *(piece for corner in corners for piece in (*corner, ",")),
                *corners[0],
                ']]},"properties":{',
                *(piece for name, text in properties.items() for piece in (f'"{name}":', text, ",")),
                f'"simulated":{json.dumps(day.simulated)}}}}}',
            ]
        )


def spot_degrees(projection: Projection | None, spots: list[WeakSpot]) -> list[list[float]]:
    """Longitude and latitude of each."""
    if not (projection and spots):
        return []
    return projection.to_degrees(np.array([(spot.east_m, spot.north_m) for spot in spots])).round(8).tolist()


def _spot_features(projection: Projection | None, spots: list[WeakSpot]) -> Iterator[bytes]:
    for number, (spot, place) in enumerate(zip(spots, spot_degrees(projection, spots), strict=True), 1):
        properties = {"number": number} | {name: _plain(value) for name, value in spot._asdict().items()}
        properties |= {"level": spot.level or None, "last_pass_utc": clock(properties.pop("utc_s"), ISO_TIME)}
        feature = {"type": "Feature", "geometry": {"type": "Point", "coordinates": place}}
        yield b",\n" + json.dumps(feature | {"properties": properties}).encode()


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return round(value, 2) if math.isfinite(value) else None
    return value


def _passes_by_time(day: Survey, timelines: list[Timeline]) -> str:
    measured = ("duration_s", "percent", "on_target_share", "cmv", "temperature_c")
    rows = []
    for timeline in timelines:
        for one in timeline.passes:
            named = [
                timeline.log.settings.machine_name,
                one.number,
                clock(one.start_s, ISO_TIME),
                one.level or None,
            ]
            rows.append(
                [*named, *(_plain(getattr(one, name)) for name in measured), str(day.simulated).lower()]
            )
    return csv_text(["machine", "pass", "start_utc", "level", *measured, "simulated"], rows)
