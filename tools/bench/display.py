"""How quick the job log and the cab display are, early and late in a made-up shift.

python -m tools.bench.display [--hours 10]
"""

import argparse
import gzip
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

from rollwise.job.display import Display
from rollwise.job.log import JobLog, LogWriter, read_log
from rollwise.job.nmea import Fix
from rollwise.job.state import News, State
from rollwise.roller.recordings import write_recording
from rollwise.roller.results import results
from rollwise.sim.job import Job, simulate_job
from tools.bench.report import START_S, write_shift

UPDATES = 400
FLAT = 1.5  # the late figure over the early one, with room for noise
# Reading a pixel back makes the browser finish its drawing.
DRAW_MS = """() => {
  const times = [];
  for (let i = 0; i < 100; i++) {
    const start = performance.now();
    show();
    $("map").getContext("2d").getImageData(0, 0, 1, 1);
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b)[10];
}"""


def say(name: str, value: float, unit: str, most: float | None = None) -> None:
    verdict = "" if most is None else f"  target {most:.3g} or less: {'met' if value <= most else 'MISSED'}"
    print(f"{name:<58}{value:8.2f} {unit:<3}{verdict}", flush=True)


def before(log: JobLog, utc_s: float) -> JobLog:
    windows, fixes = log.window_utc_s < utc_s, log.fixes["utc_s"] < utc_s
    return replace(
        log,
        **{
            name: getattr(log, name)[windows]
            for name in ("window_utc_s", "measurements", "verdicts", "window_part")
        },
        fixes=log.fixes[fixes],
        fix_part=log.fix_part[fixes],
        temperatures=log.temperatures[log.temperatures["utc_s"] < utc_s],
    )


def news_from(log: JobLog, start_s: float, end_s: float) -> Iterator[News]:
    """A window at a time, as from a board."""
    edges_s = np.arange(start_s, end_s + 0.1, 0.25)
    columns = log.window_utc_s, log.fixes["utc_s"], log.temperatures["utc_s"]
    w, f, t = (np.searchsorted(column, edges_s) for column in columns)
    for i in range(len(edges_s) - 1):
        yield News(
            windows=[(float(log.window_utc_s[w[i]]), log.measurements[w[i]], log.verdicts[w[i]])],
            fixes=[Fix(*row) for row in log.fixes[f[i] : f[i + 1]].tolist()],
            temperatures=log.temperatures[t[i] : t[i + 1]].tolist(),
        )


def time_reading(log: JobLog, path: Path, hours: float) -> None:
    """Written again in the small records that a monitor writes."""
    with LogWriter(path, log.settings, log.cards[0]) as writer:
        for news in news_from(log, START_S, START_S + 3600 * hours - 1):
            writer.add_window(*news.windows[0])
            for fix in news.fixes:
                writer.add_fix(fix)
            for temperature in news.temperatures:
                writer.add_temperature(*temperature)
            writer.flush()
    started = time.process_time()
    read_log(path)
    say(
        f"Reading a log of {hours:g} h, {path.stat().st_size / 1e6:.0f} MB",
        time.process_time() - started,
        "s",
        hours / 10,
    )


def time_display(log: JobLog, hour: float, page: Page) -> dict[tuple[str, str], float]:
    start_s = START_S + 3600 * hour - UPDATES / 4 - 1
    state = State(log.settings, "bench", card=log.cards[0], result_at=time.monotonic() + 600)
    state.trend.extend(results(None, [0.0] * 240, log.measurements[:240], log.verdicts[:240], True))
    state.result = state.trend[-1]
    with Display() as display:
        started = time.process_time()
        display.restore(before(log, start_s))
        display.map.wait()
        say(f"Restoring the map of {hour:g} h from the log", time.process_time() - started, "s")
        answer = display.state("", 0)
        while answer["more"]:
            answer = display.state(display.run_id, answer["version"])
        sent_bytes, started = 0, time.process_time()
        for news in news_from(log, start_s, start_s + UPDATES / 4):
            display.update(state, news)
            display.map.wait()
            answer = display.state(display.run_id, answer["version"])
            sent_bytes += len(gzip.compress(json.dumps(answer).encode(), 1))
        update_ms = 1000 * (time.process_time() - started) / UPDATES
        started = time.perf_counter()
        page.goto(display.url)
        page.wait_for_function(f"() => version >= {answer['version']}")
        say(f"Opening the page with {hour:g} h of map", time.perf_counter() - started, "s")
        page.evaluate("map.whole = true")
        say(f"Drawing all {hour:g} h at once", page.evaluate(DRAW_MS), "ms")
        page.evaluate("map.whole = false")
        return {
            ("Server's work for a window", "ms"): update_ms,
            ("Sent for a window", "kB"): sent_bytes / UPDATES / 1000,
            ("Drawing the page", "ms"): page.evaluate(DRAW_MS),
        }


def time_monitor(folder: Path, page: Page) -> None:
    job, recording, log = (
        simulate_job(job=Job(lanes=1, passes=3)),
        folder / "pass.csv",
        folder / "killed.rwlog",
    )
    write_recording(recording, job.drum_g, job.cab_g)
    command = [
        sys.executable,
        "-m",
        "rollwise",
        "monitor",
        "--emulate",
        recording,
        "--model",
        "demo",
        "--json",
    ]
    started = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    say("`monitor --emulate --json`, times real time", job.duration_s / (time.perf_counter() - started), "x")
    command += ["--speed", "1", "--web", "--web-port", "0", "--log", log]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as monitor:
        assert monitor.stderr
        page.goto(monitor.stderr.readline().split()[-1])
        page.wait_for_function("() => panel?.result?.time_s > 3")
        monitor.kill()
        killed = time.perf_counter()
        page.wait_for_function("() => $('word').textContent === 'NO DATA'")
        say("From a kill to NO DATA on the page", time.perf_counter() - killed, "s", 2)
    kept_s = read_log(log).window_utc_s
    shown_s = page.evaluate("panel.result.time_s")
    say("Shown before the kill and not in the log", max(shown_s - 0.5 - (kept_s[-1] - kept_s[0]), 0), "s", 1)


def main(hours: float = 10) -> None:
    chromium = shutil.which("chromium", path=Path(__file__).parents[2] / ".tools" / "bin") or shutil.which(
        "chromium"
    )
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch)
        write_shift(folder / "shift.rwlog", hours)
        log = read_log(folder / "shift.rwlog")
        time_reading(log, folder / "live.rwlog", hours)
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1024, "height": 768})
        early, late = (time_display(log, hour, page) for hour in (0.25, hours))
        for name, unit in early:
            say(f"{name}, in the first hour", early[name, unit], unit)
            say(f"{name}, in hour {hours:g}", late[name, unit], unit, FLAT * early[name, unit])
        time_monitor(folder, page)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=10)
    main(parser.parse_args().hours)
