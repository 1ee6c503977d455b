"""Reports in real Chromium: that of STATSELECT_CHROMIUM, one on the PATH, or Playwright's own."""

import os
import shutil
from pathlib import Path

import pytest

playwright = pytest.importorskip("playwright.sync_api")
axe = pytest.importorskip("axe_playwright_python.sync_playwright")

# Anything that sticks out of the page, unless it is inside a table's own scrolling box.
STRAYS = """() => [...document.querySelectorAll("body *")]
    .filter(each => !each.parentElement.closest(".scroll"))
    .filter(each => each.getBoundingClientRect().right > document.documentElement.clientWidth + 0.5)
    .map(each => each.outerHTML.slice(0, 80))"""
WIDE_TABLES = '() => [...document.querySelectorAll(".scroll")].filter(each => each.scrollWidth > each.clientWidth + 1)'


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        on_path = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
        program = os.environ.get("STATSELECT_CHROMIUM") or next(filter(None, on_path), None)
        if program is None and not Path(driver.chromium.executable_path).exists():
            pytest.skip("no Chromium: install it, run `playwright install chromium`, or set STATSELECT_CHROMIUM")
        with driver.chromium.launch(executable_path=program) as launched:
            yield launched


@pytest.mark.parametrize(
    ("report", "width"), [("hitters_page", 1280), ("awkward_page", 360), ("awkward_page", 1280), ("formulas_page", 360)]
)
def test_page_holds(report, width, browser, request):
    address, requests, errors = request.getfixturevalue(report).path.as_uri(), [], []
    with browser.new_context(viewport={"width": width, "height": 800}, offline=True) as context:
        page = context.new_page()
        page.on("request", lambda each: requests.append(each.url))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert [url for url in requests if not url.startswith("data:")] == [address] and not errors
        assert page.evaluate("document.scripts.length") == 0
        assert page.evaluate("[...document.images].every(each => each.naturalWidth > 0 && each.alt.length > 20)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width and not page.evaluate(STRAYS)
        findings = axe.Axe().run(page).response["violations"]
        assert not [each["id"] for each in findings if each["impact"] in ("serious", "critical")]


@pytest.mark.parametrize("report", ["hitters_page", "awkward_page", "comparison_page"])
def test_every_table_fits_a_printed_page(report, browser, request):
    # A4, less the margins.
    with browser.new_context(viewport={"width": 688, "height": 1000}, offline=True) as context:
        page = context.new_page()
        page.goto(request.getfixturevalue(report).path.as_uri())
        page.emulate_media(media="print")
        assert page.evaluate("[...document.querySelectorAll('table')].every(each => each.checkVisibility())")
        assert not page.evaluate(WIDE_TABLES) and not page.evaluate(STRAYS)


def test_on_a_phone_row_names_and_headers_stay_in_view(browser, hitters_page):
    with browser.new_context(viewport={"width": 360, "height": 500}, offline=True) as context:
        page = context.new_page()
        page.goto(hitters_page.path.as_uri())
        steps = page.locator("#path .scroll").first
        assert not steps.is_visible()
        page.locator("#path summary").first.click()
        assert (
            steps.evaluate("box => { box.scrollTo(9999, 9999); return Math.min(box.scrollLeft, box.scrollTop) }") > 50
        )
        box, name, header = (
            each.bounding_box() for each in (steps, steps.locator("tbody th").last, steps.locator("thead th").last)
        )
        assert (name["x"], header["y"]) == pytest.approx((box["x"], box["y"]), abs=2)
