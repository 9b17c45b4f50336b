"""Reports as a reader meets them, in headless Chromium."""

import heapq
import math
import shutil
import subprocess
import sys

import pytest
from msgspec import structs

from auvdiag.engine import offline
from auvdiag.engine.setup import Setup
from auvdiag.events import NavSample, Tick
from auvdiag.messages import AlarmChange, Diagnosis
from auvdiag.replay.summary import Summary
from auvdiag.report import Chart, write_overview, write_report
from auvdiag.settings import Navigation, Settings, Thruster
from auvdiag.simulator import dataset, thruster, vehicle

MARKUP = '</script><b>x</b><a href="y">&amp;%{x}'
RANGES = "Object.keys(timeline.layout).filter(k => k.startsWith('xaxis')).map(k => timeline.layout[k].range)"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-quic", "--disable-sync", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page asks for any other, or reports an error."""
    page, requests, errors = browser.new_page(viewport={"width": 1200, "height": 900}), [], []
    page.set_default_timeout(120_000)
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    yield lambda path: page.goto(path.as_uri()) and page
    page.close()
    assert len(requests) == 1
    assert not errors


def report(path, played, name="mission"):
    summary, chart = Summary(name), Chart()
    for event, messages in played:
        summary.add(event, messages)
        chart.add(event, messages)
    write_report(path, summary, chart)
    return path


def trace(page, name):
    return page.evaluate("name => timeline.data.find(each => each.name === name)", name)


def auvdiag(*arguments):
    return subprocess.run([sys.executable, "-m", "auvdiag", *arguments], capture_output=True, text=True)


def test_a_mission_opens_on_its_verdict_and_all_its_panels_zoom_together(tmp_path, visit):
    dive = vehicle.dive(40, seed=3, fault="propeller_severe", fault_at_s=20)
    samples = heapq.merge(
        (each for each in dive if not 10 < each.t < 11), thruster.spin(40, seed=1), key=lambda each: each.at
    )
    settings = Settings(
        navigation=Navigation(model="sim-nav"), thruster=(Thruster(name="port", model="sim-thruster"),)
    )
    page = visit(report(tmp_path / "r.html", offline.run(samples, Setup.load(settings))))
    assert page.inner_text("body").lower().startswith("critical alarm: propeller_severe")
    titles = " ".join(page.locator(".annotation-text").all_text_contents())
    for title in ("Alarms", "Probability, nav", "Probability, thruster.port", "Risk", "Vibration", "Depth"):
        assert title in titles
    assert trace(page, "gap")["base"] == pytest.approx([10], abs=0.1)

    area = page.locator(".nsewdrag").nth(1).bounding_box()
    page.mouse.move(area["x"] + area["width"] / 4, area["y"] + 20)
    page.mouse.down()
    page.mouse.move(area["x"] + area["width"] / 2, area["y"] + 20, steps=3)
    page.mouse.up()
    page.wait_for_function("() => timeline.data.find(each => each.name === 'depth').x.at(-1) < 21")
    assert all(each == pytest.approx([10, 20], abs=0.2) for each in page.evaluate(RANGES))

    page.locator(".legend2toggle").first.click()
    page.wait_for_function("() => timeline.data.some(each => each.visible === 'legendonly')")
    page.locator("#alarms button").first.click()
    assert trace(page, "normal")["visible"] == "legendonly"
    assert all(start < 20 and 30 < end < 40 for start, end in page.evaluate(RANGES))
    page.mouse.dblclick(area["x"] + 50, area["y"] + 20, delay=20)
    page.wait_for_function("() => timeline.layout.xaxis.range[0] === 0")


def test_an_hour_is_drawn_from_few_points_with_its_spike_and_gap_and_zooms_into_detail(tmp_path, visit):
    samples = (
        NavSample(values={"roll": 50.0 if seq == 40_001 else math.sin(seq)}, t=seq / 20, seq=seq, at=seq / 20)
        for seq in range(72_000)
        if seq != 20_001
    )
    page = visit(report(tmp_path / "r.html", offline.run(samples, Setup(Settings(), {}))))
    roll = trace(page, "roll")
    assert len(roll["x"]) < 1100
    assert max(roll["y"]) == 50
    assert trace(page, "gap")["base"] == pytest.approx([1000], abs=8)
    page.evaluate("Plotly.relayout(timeline, {'xaxis.range': [1990, 2010]}).then(() => {})")
    roll = trace(page, "roll")
    assert roll["x"][roll["y"].index(50)] == pytest.approx(2000.05, abs=0.25)


def test_text_from_logs_stays_text_in_the_page_and_in_the_plot(tmp_path, visit):
    diagnosis = Diagnosis(
        state="fault", label=MARKUP, probabilities={MARKUP: 1.0}, risk=1.0, reason=MARKUP, model=MARKUP
    )
    alarm = AlarmChange(
        **dict.fromkeys(("id", "source", "label", "text"), MARKUP),
        event="raised",
        severity="warning",
        risk=None,
        advice="",
        acknowledged=False,
        shelved_until_s=None,
        earlier_labels=(),
    )
    packet = structs.replace(next(thruster.spin(1, seed=0, packet_samples=2048)), thruster=MARKUP)
    played = [(packet, [("alarm", alarm)])]
    played += [
        (NavSample(values={MARKUP: 1.0}, t=at, at=at), [(f"fault.{MARKUP}", diagnosis)]) for at in (0, 9)
    ]
    page = visit(report(tmp_path / "r.html", played, name=MARKUP + "\udcff"))
    assert page.inner_text("h1").endswith(MARKUP)
    assert MARKUP + "\\udcff" in page.title()
    assert page.locator("#alarms td").last.inner_text() == MARKUP
    for part in (".legend2text", ".annotation-text", ".ytick", ".bartext"):
        assert MARKUP in page.locator(part).all_text_contents(), part
    for row in (0, 1):
        page.locator(".nsewdrag").nth(row).hover(position={"x": 2, "y": 10})
        page.wait_for_selector(".hoverlayer text", state="attached")
        assert MARKUP in page.text_content(".hoverlayer")
        assert page.locator("body b, body a").count() == 0
        page.mouse.move(0, 0)
        page.wait_for_selector(".hoverlayer text", state="detached")


def test_a_mission_with_nothing_to_plot_still_has_a_verdict(tmp_path, visit):
    assert "no model" in visit(report(tmp_path / "r.html", [(Tick(0), [])])).inner_text("h1")


def test_an_overview_counts_alarms_and_sorts_by_any_column(tmp_path, visit):
    summaries = [
        Summary("dive10", seconds=100, worst=("leak", "critical")),
        Summary("dive9", seconds=9.5),
        Summary(MARKUP, error=MARKUP),
    ]
    write_overview(tmp_path / "r.html", summaries)
    page = visit(tmp_path / "r.html")
    assert page.inner_text("h1") == "1 of 3 recordings had an alarm; 1 could not be read"
    page.get_by_text("Length (s)").click()
    assert page.locator("td:first-child").all_inner_texts() == [MARKUP, "dive9", "dive10"]


def test_replay_writes_a_report_into_a_new_folder(tmp_path):
    dataset.write_csv(tmp_path / "dive.csv", vehicle.dive(8, seed=1, fault="propeller_severe"))
    done = auvdiag("replay", tmp_path / "dive.csv", "--model", "sim-nav", "--report", tmp_path / "new/r.html")
    assert done.returncode == 0, done.stderr
    assert "<h1>critical alarm: propeller_severe</h1>" in (tmp_path / "new/r.html").read_text()


@pytest.mark.parametrize("library", ["plotly", "jinja2"])
def test_importing_without_the_extra_fails_at_once(library):
    code = f"import sys; sys.modules['{library}'] = None; import auvdiag.report"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ModuleNotFoundError" in done.stderr
