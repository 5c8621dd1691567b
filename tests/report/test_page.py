"""The report in a real browser."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from tests.report.days import rolling
from tests.report.tracks import path

NAME = "<script>document.title='run'</script> $x^$"
SIZES = {
    "tablet upright": (768, 1024),
    "tablet on its side": (1024, 768),
    "print": (688, 1017),
}  # A4 less margins


@pytest.fixture(scope="module")
def page(tmp_path_factory, cli, chromium):
    folder = tmp_path_factory.mktemp("page")
    turn = np.exp(0.9j)

    def percent_at(places):
        return np.where(abs(places - 11 * turn) < 1.5, 94.2, 97.5)

    logs = [
        rolling(folder / "a", path(0, 30 * turn, 0), percent_at, job_name=NAME, machine_name=NAME),
        rolling(folder / "b", path(0, 30 * turn), percent_at, machine_name="Finish"),
    ]
    (folder / "cores.csv").write_text("lot,compaction_percent\n<b>,96\n<b>,97\n<b>,99\n<b>,100\n")
    cli("report", *logs, "--out", folder, "--units", "us", "--tests", folder / "cores.csv", "--lower", 96.3)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page, requests = browser.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((folder / "report.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        yield page
        browser.close()


def test_names_stay_text(page):
    assert page.title() == page.inner_text("h1") == f"Compaction report: {NAME}"
    assert page.locator("script").count() == 0


def test_what_the_engineer_reads(page):
    text = " ".join(page.inner_text("body").split())
    assert "<b> 4 98.00 1.83 81.04 82" in text
    assert all(
        part in text for part in ("ft²", "174 °F", "2.8 mph", "3,000 vpm", "149.8 pcf", "94.0 % of steady")
    )
    assert "not tested in Veta" in text
    assert "SIMULATED" not in text
    assert "below target 94.20 %" in " ".join(page.inner_text("#weak-spots").split())


@pytest.mark.parametrize("size", SIZES)
def test_all_fits_and_can_be_read(page, size):
    width, height = SIZES[size]
    page.set_viewport_size({"width": width, "height": height})
    page.emulate_media(media="print" if size == "print" else "screen")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(
        "[...document.querySelectorAll('.scroll')].every(e => e.scrollWidth <= e.clientWidth)"
    )
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    heights = "[...document.querySelectorAll('svg text, td, p')].filter(e => e.textContent.trim())"
    assert min(page.evaluate(f"{heights}.map(e => e.getBoundingClientRect().height)")) >= 12


def test_the_mark_lies_on_the_weak_colour(page):
    picture = Image.open(io.BytesIO(page.locator(".sheet circle").first.screenshot())).convert("RGB")
    swatch = page.locator(".legend span", has_text="<95 %").locator("i")
    middle = picture.getpixel((picture.width // 2, picture.height // 2))
    assert swatch.evaluate("e => getComputedStyle(e).backgroundColor") == f"rgb{middle}"
