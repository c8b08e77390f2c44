import os
import shutil

import pytest

import rankopt
from rankopt.cli import main
from rankopt.instances.generators import noisy_ballots, rating_panel, tournament

HOSTILE = ["<script>document.title='x'</script>", '"><img src=x onerror=alert(1)>', "$\\bad{$ & 李", "x" * 300]


@pytest.fixture(scope="module")
def votes(tmp_path_factory):
    frame = rating_panel(14, 6, 9, seed=1).data.to_frame()
    frame["item"] = frame["item"].map(dict(enumerate(HOSTILE))).fillna("p" + frame["item"].astype(str))
    frame["judge"] = frame["judge"].map(
        dict(enumerate(["Secret A", "secret a", "Secret C", "Secret D", "Secret E", "Secret F"]))
    )
    path = tmp_path_factory.mktemp("report") / "votes.csv"
    frame.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("Chromium and its driver are not installed")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    quiet += " disable-component-update disable-sync"
    for flag in quiet.split() + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_in_a_browser_labels_stay_text_tables_sort_and_a_phone_needs_no_sideways_scrolling(votes, browser):
    def column(number):
        return browser.execute_script(
            f"return [...document.querySelector('.ranking').tBodies[0].rows].map(r => r.cells[{number}].textContent)"
        )

    page = votes.with_name("report.html")
    assert main(["report", str(votes), "-o", str(page), "--top", "4", "--title", "<b>Round</b>"]) == 0
    browser.get(page.as_uri())
    order = rankopt.rank(votes).order
    assert (browser.title, column(1)) == ("<b>Round</b>", order)
    assert browser.execute_script("return [...document.images].map(image => image.naturalWidth > 0)") == [True, True]
    assert browser.execute_script("return document.querySelector('.ranking .cut').sectionRowIndex") == 3

    browser.find_elements("css selector", ".ranking th button")[2].click()
    assert column(1) == order[::-1]
    browser.find_elements("css selector", ".ranking th button")[2].click()
    assert column(1) == order

    phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 360


def test_hidden_judges_are_nowhere_in_the_page(votes):
    page = votes.with_name("hidden.html")
    assert main(["report", str(votes), "-o", str(page), "--top", "4", "--hide-judges", "--without", "Secret F"]) == 0
    text = page.read_text("utf-8")
    assert "ecret " not in text
    assert "Judge 5<" in text
    assert "http" not in text.split("base64,")[0].replace("http-equiv", "")


@pytest.mark.parametrize(
    "data", [noisy_ballots(5, 8).data, tournament(5, 40).data, rating_panel(3, 1, 3).data], ids=repr
)
def test_other_data_and_no_cut_line(tmp_path, data):
    rankopt.report(data, tmp_path / "r.html")
    assert f"ranked by {rankopt.rank(data).method}" in (tmp_path / "r.html").read_text("utf-8")
