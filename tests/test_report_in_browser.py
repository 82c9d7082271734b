"""The report as Chromium lays it out."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

import tierup
from support import sampled, trained

# The edges of each chart's plotting area, which is its second patch, and the labels of its time axis.
AXES = """
return [...document.querySelectorAll("svg:not(#map)")].map(chart => {
    const {left, right} = chart.querySelector("[id=patch_2]").getBoundingClientRect();
    const labels = [...chart.querySelectorAll("[id^=xtick]")].map(tick => tick.textContent.trim());
    return [Math.round(left), Math.round(right), ...labels];
});
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert chromium and driver, "scripts/test installs Chromium and its driver"
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in (
        "--headless",
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path_factory.mktemp('browser')}",
        *["--no-sandbox"] * (os.geteuid() == 0),  # Chromium has none for root
    ):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    options = tierup.JitOptions(background=False, only=["Sampled*", "Trained*"])
    with tierup.VM(sampled.classes(), trained.classes(), jit=options) as vm:
        with vm.sample():
            for square in True, False:
                vm.method("Trained.areas")(5000, square)
            vm.method("Sampled.burn")(1000)
        vm.gc()
        vm.report(path)
    return path


@pytest.fixture
def shown(browser, page):
    browser.set_window_size(1100, 900)
    browser.get(page.as_uri())
    return browser


def test_it_loads_nothing_and_fits_a_narrow_window(shown):
    assert shown.get_log("browser") == []
    assert shown.execute_script("return performance.getEntriesByType('resource').length") == 0
    shown.set_window_size(500, 900)
    assert shown.execute_script("return document.documentElement.scrollWidth <= window.innerWidth")


def test_the_charts_share_one_time_axis(shown):
    first, *others = shown.execute_script(AXES)
    assert len(first) > 4
    assert others == [first] * 3


def test_a_flame_is_as_wide_as_its_time_and_stands_on_its_caller(shown):
    def widest(name):
        boxes = shown.find_elements(By.CSS_SELECTOR, f"#flames [title^='Sampled.{name}']")
        return max(boxes, key=lambda box: box.rect["width"])

    caller, heavy, light = map(widest, ["loops", "heavyLoop", "lightLoop"])
    assert heavy.is_displayed() and heavy.text == "Sampled.heavyLoop"
    assert heavy.rect["width"] / caller.rect["width"] == pytest.approx(0.7, abs=0.15)
    assert heavy.rect["y"] == light.rect["y"] == caller.rect["y"] - 16
    assert light.rect["x"] == pytest.approx(heavy.rect["x"] + heavy.rect["width"], abs=1.5)
    assert "inlined" in heavy.get_attribute("title")
    assert heavy.value_of_css_property("background") != caller.value_of_css_property("background")


def test_methods_are_ranked_by_time_and_open_to_show_their_calls(shown):
    first, second = shown.find_elements(By.CSS_SELECTOR, "#hottest details")[:2]
    assert (first.text, second.text) == ("Sampled.heavyLoop(J)J", "Sampled.lightLoop(J)J")
    first.find_element(By.TAG_NAME, "summary").click()
    assert "Inlined into Sampled." in first.text
    assert "Deoptimizations" in first.text


def test_each_block_of_the_map_is_visible_and_named(shown):
    blocks = shown.find_elements(By.CSS_SELECTOR, "#map path.named")
    assert any("Sampled.loops(I)J" in block.get_attribute("textContent") for block in blocks)
    assert all(block.rect["width"] > 0 and block.rect["height"] > 0 for block in blocks)
