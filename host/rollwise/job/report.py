"""The day's report: one printable page, and the exports beside it."""

from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from rollwise import pages
from rollwise.files import atomic_folder
from rollwise.job import charts, exports, page_units
from rollwise.job.coverage import Coverage, cautions, coverage
from rollwise.job.maps import draw_maps
from rollwise.job.page_units import PageUnits
from rollwise.job.sheets import WIDTH_PX
from rollwise.job.spot_tests import SpotTests
from rollwise.job.survey import Survey, geometries
from rollwise.job.timeline import Dip, Timeline, median
from rollwise.job.weak_spots import WeakSpot, weak_spots
from rollwise.progress import Progress, silent
from rollwise.roller.card import SIMULATED_NOTICE

PAGE = "report.html"
FILE_NAMES = (PAGE, exports.DESCRIPTION, *exports.FILES)
MOST_ROWS = 30  # of any list on the page; the exports hold all weak spots and passes


class Report(NamedTuple):
    page: Path
    coverage: Coverage | None  # None without a map
    weak_spots: list[WeakSpot]
    cautions: list[str]


def write_report(
    day: Survey,
    folder: Path,
    units: PageUnits = page_units.SYSTEMS["metric"],
    tests: SpotTests | None = None,
    progress: Progress = silent,
) -> Report:
    """Write all of the files, or none."""
    timelines = [Timeline(log) for log in day.logs]
    spots = weak_spots(day.cells, day.crossings, day.target_passes)
    covered = coverage(day) if len(day.cells) else None
    said = list(cautions(day, covered, timelines, units)) if covered else []
    report = Report(folder / PAGE, covered, spots, said)
    done, total = 0, len(day.crossings) + 2 * len(day.cells)

    def wrote(rows: int) -> None:
        nonlocal done
        done += rows
        progress(done, total)

    with atomic_folder(folder) as scratch:
        page = _page(day, timelines, report, units, tests)
        (scratch / PAGE).write_text(page, encoding="utf-8")
        exports.write_exports(scratch, day, spots, timelines, wrote)
    return report


def summary_lines(day: Survey, report: Report, units: PageUnits) -> list[str]:
    """For the terminal."""
    lines = [SIMULATED_NOTICE] * day.simulated
    if covered := report.coverage:
        lines.append(
            f"Rolled {units.area(covered.area_m2)}, {page_units.share(covered.at_target_passes)} of it with "
            f"{day.target_passes} or more passes. Weak spots: {len(report.weak_spots)}."
        )
    else:
        lines.append("No positions of a moving roller, so the report goes by time and pass.")
    return [*(normalize("NFKC", line) for line in lines + report.cautions), f"Report: {report.page}"]


def _page(
    day: Survey, timelines: list[Timeline], report: Report, units: PageUnits, tests: SpotTests | None
) -> str:
    spots, covered = report.weak_spots, report.coverage
    listed = spots[:MOST_ROWS]
    return pages.render(
        "report.html",
        title=f"Compaction report: {day.settings.job_name}",
        simulated=day.simulated,
        emulated=any(part.emulated for log in day.logs for part in log.parts),
        day=day,
        start_s=min(timeline.start_s for timeline in timelines),
        end_s=max(timeline.end_s for timeline in timelines),
        rollers=[_roller(day, index, timeline) for index, timeline in enumerate(timelines)],
        coverage=covered,
        cautions=report.cautions,
        maps=draw_maps(day, listed, units) if covered else None,
        spots=list(zip(listed, exports.spot_degrees(day.projection, listed), strict=True)),
        spot_count=len(spots),
        growth_chart=charts.growth_chart(day, timelines),
        time_chart=charts.time_chart(day, timelines, units),
        tests=tests,
        files=exports.FILES,
        coordinates_note=exports.coordinates_note(day),
        units=units,
        width_px=WIDTH_PX,
        most_rows=MOST_ROWS,
        **{name: getattr(page_units, name) for name in ("number", "share", "duration", "clock", "NOTHING")},
    )


def _roller(day: Survey, index: int, timeline: Timeline) -> dict[str, Any]:
    own = day.crossings["roller"] == index
    speeds_m_s = day.crossings["speed_m_s"][own]
    steady, gaps = timeline.readings[timeline.steady], timeline.gaps
    return {
        "log": timeline.log,
        "name": timeline.log.settings.machine_name,
        "timeline": timeline,
        "geometries": geometries(timeline.log),
        "mapped": len(speeds_m_s) > 0,
        "speed_m_s": median(speeds_m_s),
        "frequency_hz": median(steady["frequency_hz"]),
        "amplitude_mm": median(steady["amplitude_mm"]),
        "seconds": timeline.seconds_by_reason(),
        "gaps": gaps,
        "longest_gaps": sorted(sorted(gaps, key=lambda gap: -gap.duration_s)[:MOST_ROWS]),
        "events": [event for event in timeline.log.events if event.kind not in ("start", "connect", "stop")],
        "dips": _unplaced(timeline.dips(), day.crossings["utc_s"][own]),
    }


def _unplaced(dips: list[Dip], crossed_s: np.ndarray) -> list[Dip]:
    """What the map could not place must be told by time. The latest come first, as they matter most."""
    spans_s = np.reshape([(dip.start_s, dip.start_s + dip.duration_s) for dip in dips], (-1, 2))
    first, last = np.searchsorted(crossed_s, spans_s).T
    return [dip for dip, placed in zip(dips, last > first, strict=True) if not placed][::-1]
