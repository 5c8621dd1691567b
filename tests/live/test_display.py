"""The cab display in headless Chromium. ROLLWISE_SCREENSHOTS names a folder to keep pictures in."""

import http.client
import os
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from rollwise import pages
from rollwise.device.link import Link
from rollwise.errors import RollwiseError
from rollwise.job import live, live_map
from rollwise.job.display import Display
from rollwise.job.live import Emulation, monitor
from rollwise.job.log import read_log
from rollwise.job.settings import JobSettings
from rollwise_fw.core import verdict as v
from tests.live.jobs import CARD, gga
from tests.live.scripted import Script, Stream

NAME = "<script>document.title='ran'</script>=1+1"
SIZES = {"landscape": (1024, 768), "portrait": (768, 1024), "small": (960, 540)}
MAP_COLOURS = """() => {
  const canvas = document.getElementById("map"), counts = {};
  const data = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  for (let at = 0; at < data.length; at += 4) {
    const rgb = (data[at] << 16) | (data[at + 1] << 8) | data[at + 2];
    const colour = "#" + rgb.toString(16).padStart(6, "0");
    if (data[at + 3] && colour !== "#ffffff") counts[colour] = (counts[colour] ?? 0) + 1;
  }
  return Object.keys(counts).filter((colour) => counts[colour] > 2500).sort();
}"""
OVERFLOWING = """() => [...document.querySelectorAll("body, #advice, #word, #figures > div, button, .chip")]
  .filter((box) => box.scrollWidth > box.clientWidth + 1
    || (box.id !== "word" && box.scrollHeight > box.clientHeight + 1))
  .map((box) => box.id || box.textContent)"""


def there_and_back(time_s):
    """20 m east, then 10 m back, and stay."""
    return 20 - abs(20 - min(time_s, 30)), 0


class Roller:
    """Drives at full speed, then stands and repeats whatever the test sets."""

    def __init__(self, seconds=30, card=CARD):
        self.level, self.reason, self.surface_c, self.quality = 3, 0, 110.0, 4
        self.silent = self.stopped = False
        self.arrived = threading.Event()
        self._seconds, self._card = seconds, card

    def __iter__(self):
        script, time_s = Script(), self._seconds
        yield from script.drive(time_s, there_and_back, lambda time_s: 1 + 2 * (time_s > 20), card=self._card)
        self.arrived.set()
        while not self.stopped:
            yield 0.1
            time_s += 0.25
            if not self.silent:
                yield script.temperature(time_s, self.surface_c) + script.window(
                    time_s, self.level, self.reason
                )
            if self._seconds and not self.silent:
                yield script.sentence(time_s, gga(time_s, *there_and_back(time_s), self.quality))


@contextmanager
def running(roller, log=None, port=0):
    stream = Stream(roller)
    with Display(port=port) as display:
        arguments = Link(stream), JobSettings(NAME), [display], log, Emulation("job", lambda: stream.ended)
        thread = threading.Thread(target=monitor, args=arguments)
        thread.start()
        try:
            roller.arrived.wait(20)
            yield display
        finally:
            roller.stopped = True
            thread.join()


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport={"width": 1024, "height": 768}), []
    page.on("pageerror", lambda error: errors.append(error))
    expect.set_options(timeout=15_000)
    yield page
    page.close()
    assert errors == []


def photograph(page, name):
    if folder := os.environ.get("ROLLWISE_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"display-{name}.png")


def expect_colours(page, colours):
    deadline = time.monotonic() + 15
    while (seen := set(page.evaluate(MAP_COLOURS))) != set(colours) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert seen == set(colours)


def test_every_word_is_large_and_fits_a_tablet(page):
    roller, requests = Roller(), []
    page.on("request", lambda request: requests.append(request.url))
    with running(roller) as display:
        page.goto(display.url)
        for roller.level, roller.reason, roller.surface_c, word, detail in [
            (3, 0, 110, "DONE", "96-97 %"),
            (1, 0, 110, "ROLL AGAIN", "<95 %"),
            (2, 0, 70, "TOO COLD", "95-96 %"),
            (4, 0, 110, "STOP: TOO DENSE", ">97 %"),
            (0, v.DOUBLE_JUMP, 110, "BOUNCING", "amplitude"),
            (0, v.LOOSE_SENSOR, 110, "NO LEVEL", "loose"),
        ]:
            expect(page.locator("#word")).to_have_text(word)
            expect(page.locator("#detail")).to_contain_text(detail)
            for name, (width, height) in SIZES.items():
                page.set_viewport_size({"width": width, "height": height})
                assert page.evaluate(OVERFLOWING) == [], (word, name)
                assert page.evaluate("parseFloat(getComputedStyle($('word')).fontSize)") > 56
                photograph(page, f"{name}-{word[:4]}")
        expect(page.locator("#simulated")).to_contain_text("SIMULATED")
        expect(page.locator("#scale")).to_contain_text("96-97 % of Marshall")
        expect(page.locator("#title")).to_contain_text(NAME)
    assert page.title() == "Rollwise"
    assert all(url.startswith(display.url) for url in requests)


def test_the_layers_show_the_track_and_come_back_from_the_log(page, tmp_path):
    levels, passes = pages.level_colours([95, 96, 97], 96, 97), pages.pass_colours(5)
    with running(Roller(), tmp_path / "day.rwlog") as display:
        page.goto(display.url)
        expect(page.locator("#fix")).to_contain_text("RTK fixed")
        expect_colours(page, [levels[0], levels[2]])
        page.get_by_role("button", name="Passes").click()
        expect_colours(page, passes[:2])
        page.get_by_role("button", name="Temperature").click()
        page.get_by_role("button", name="°C / °F").click()
        expect_colours(page, pages.ramp(pages.HEAT_RAMP[1:], 4)[2:3])
        expect(page.locator("#surface")).to_have_text("230°")
        photograph(page, "temperature")
    # The same page finds the next monitor, whose real model must not inherit simulated levels.
    real = Roller(0, replace(CARD, id="b" * 12, simulated=False))
    with running(real, tmp_path / "day.rwlog", urlsplit(display.url).port):
        expect(page.locator("#simulated")).to_be_hidden()
        page.get_by_role("button", name="Passes").click()
        expect_colours(page, passes[:2])
        page.get_by_role("button", name="Level").click()
        expect_colours(page, [pages.NO_VALUE])


def test_stale_data_is_plainly_stale(page):
    page.clock.install()
    roller = Roller()
    with running(roller) as display:
        page.goto(display.url)
        roller.quality = 0
        expect(page.locator("#map-note")).to_contain_text("NO FIX")
        roller.silent = True
        expect(page.locator("#word")).to_have_text("NO DATA")
        expect(page.locator("#percent")).to_have_text("–")  # noqa: RUF001
        roller.silent = False
        expect(page.locator("#word")).to_have_text("DONE")
    # By the page's own clock, so that a busy machine cannot fail the test.
    page.clock.run_for(1700)
    assert page.locator("#word").text_content() == "NO DATA"
    expect(page.locator("#link")).to_have_text("Monitor lost")
    photograph(page, "stale")


def test_without_gnss_or_a_model_the_trend_takes_the_maps_place(page):
    roller = Roller(0, card=None)
    roller.reason = v.UNCALIBRATED
    with running(roller) as display:
        page.goto(display.url)
        expect(page.locator("#detail")).to_contain_text("No model")
        expect(page.locator("#cmv")).to_have_text("37.5")
        expect(page.locator("#map")).to_be_hidden()
        photograph(page, "no-gnss")


def test_only_changed_tiles_are_sent_again():
    with running(Roller()) as display:
        pass
    display.map.wait()
    everything = display.state("", 0)
    assert len(everything["tiles"]) >= 3
    assert display.state(display.run_id, everything["version"])["tiles"] == []
    assert len(display.state(display.run_id, everything["version"] - 1)["tiles"]) == 1


def test_the_restored_map_equals_the_live_one(tmp_path, monkeypatch):
    monkeypatch.setattr(live, "TELL_EVERY_S", 0)
    monkeypatch.setattr(live_map, "RESTORED_AT_ONCE", 70)
    with running(Roller(), tmp_path / "day.rwlog") as first:
        pass
    with Display() as second:
        second.restore(read_log(tmp_path / "day.rwlog"))
        second.map.wait()
    first.map.wait()
    assert sorted(first.state("", 0)["tiles"]) == sorted(second.state("", 0)["tiles"])


def test_it_listens_on_loopback_and_answers_only_to_its_own_name():
    with Display() as display:
        address = urlsplit(display.url)
        assert address.hostname == "127.0.0.1"
        for name, path, status in [
            ("localhost", "/state?since=x", 200),
            ("other.invalid", "/state", 403),
            ("localhost", "/x", 404),
        ]:
            connection = http.client.HTTPConnection(address.netloc)
            connection.request("GET", path, headers={"Host": name})
            assert connection.getresponse().status == status
            connection.close()
        with pytest.raises(RollwiseError, match="--web-port"):
            Display(port=address.port)
