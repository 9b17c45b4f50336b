"""Reports as a reader meets them, in headless Chromium."""

import json
import math
import re
import subprocess
import sys

import numpy as np
import pytest
from msgspec import structs

from auvdiag.events import AutopilotReport, NavSample, Tick
from auvdiag.messages import Diagnosis, PartsDiagnosis, PartStatus
from auvdiag.models.model import load_model
from auvdiag.replay.summary import Summary
from auvdiag.report.history import PAGE_POINTS, History
from auvdiag.report.page import mission_html, write_mission, write_overview
from auvdiag.report.season import season_of
from auvdiag.report.watched import Watched
from auvdiag.simulator import dataset, quadrotor, thruster
from live import auvdiag
from reported import OK, alarm, status, summary_of

MARKUP = '</script></template><i>x</i><img src="y">&amp;{{x}}'
PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}
# A4, less the page's margins.
PAPER_PX = 703
BLUE_AT = """(canvas, share) => canvas.getContext("2d")
    .getImageData(canvas.width * share, 0, 1, canvas.height).data
    .some((blue, at, pixels) => at % 4 === 2 && blue - pixels[at - 2] > 100)"""
WIDEST = "Math.max(...[...document.querySelectorAll('body *')].map(it => it.getBoundingClientRect().right))"


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page asks for any other, or reports an error."""
    pages, requests, errors = [], set(), []

    def open_page(path, **options):
        page = browser.new_page(**{"viewport": {"width": 1200, "height": 900}} | options)
        pages.append(page)
        page.set_default_timeout(120_000)
        page.on("request", lambda request: requests.add(request.url.partition("#")[0]))
        page.on("pageerror", errors.append)
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.goto(path.as_uri())
        page.wait_for_selector("#timeline[data-ready], #overview", state="attached")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert (len(requests), errors) == (1, [])


@pytest.fixture(scope="module")
def short_dive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dive")
    dataset.write_csv(folder / "dive.csv", quadrotor.dive(10, seed=1, fault="propeller_severe"))
    done = auvdiag("replay", folder / "dive.csv", "--model", "sim-nav", "--report", folder / "new/r.html")
    assert done.stdout.endswith(f"Wrote {folder / 'new/r.html'}\n")
    return folder / "new/r.html"


def mission(played, name="mission", cards=None, points=PAGE_POINTS):
    summary, history = Summary(name), History()
    for event, messages in played:
        summary.add(event, messages)
        history.add(summary.to_s, event, messages)
        if isinstance(event, AutopilotReport):
            summary.autopilot.add(summary.to_s, event)
    return summary, mission_html(
        summary, history, Watched(cards or {}, {f"thruster{n}": f"pwm{n}" for n in (1, 2, 5)}), points
    )


def report(folder, played, **more):
    write_mission(folder / "r.html", *mission(played, **more))
    return folder / "r.html"


def samples(rows, rate_hz=20):
    """None is a lost row."""
    return [(NavSample(values=row, t=n / rate_hz, at=n / rate_hz), []) for n, row in enumerate(rows) if row]


def view(page):
    return json.loads(page.get_attribute("#timeline", "data-view"))


def panel(page, title):
    return page.locator(".panel, .lane").filter(has=page.locator("h3", has_text=title))


def hover(page, title, seconds):
    """The time under the cursor, and the panel's readouts."""
    area, (start, end) = panel(page, title).locator(".u-over, .track"), view(page)
    area.hover(position={"x": area.bounding_box()["width"] * (seconds - start) / (end - start), "y": 8})
    return page.inner_text("#now"), panel(page, title).locator("output").all_inner_texts()


def number(text):
    return float(re.match(r"-?[0-9.]+", text)[0])


@pytest.mark.parametrize("points", [PAGE_POINTS, 2000])
def test_one_cursor_reads_what_the_log_holds_at_the_time_shown(tmp_path, visit, points):
    roll = np.random.default_rng(0).uniform(-40, 40, 12_000).round(1)
    rows = [{"roll": float(value), "depth": index / 1000} for index, value in enumerate(roll)]
    page = visit(report(tmp_path, samples(rows), points=points))
    for seconds in (3, 77.7, 300, 519.08):
        now, (reading,) = hover(page, "Roll", seconds)
        assert number(now) == pytest.approx(seconds, abs=1.5)
        assert reading == f"{roll[round(number(now) * 20)]:g}°"
        # Where readings were thinned, another panel's says how far from the cursor it was taken.
        depth, off_s = re.fullmatch(
            r"(\S+) m(?: \((\S+) s\))?", panel(page, "Depth").locator("output").inner_text()
        ).groups()
        assert float(depth) * 50 == pytest.approx(number(now) + float(off_s or 0))


def test_the_real_dive_reads_as_its_log_does_and_shows_the_low_battery(data, tmp_path, visit):
    from auvdiag import recordings

    log = data / "ardusub" / "robosub_dive.tlog"
    assert "autopilot warning: Low battery" in auvdiag("replay", log, "--report", tmp_path / "r.html").stdout
    page = visit(tmp_path / "r.html")
    now, readings = hover(page, "Roll", 519.08)
    seconds = float(re.fullmatch(r"15:01:1\d\.\d\d UTC \((\S+) s\)", now)[1])
    logged = [
        it.values["roll"] for it in recordings.samples(log) if "roll" in it.values and it.at < seconds + 0.006
    ]
    assert number(readings[0]) == pytest.approx(logged[-1], abs=0.006)
    assert "Low battery" in page.inner_text("#autopilot")


def test_a_gap_has_no_reading_and_the_bands_say_what_the_vehicle_was_doing(tmp_path, visit):
    rows = [None if 100 < n < 218 else {"depth": n / 100, "armed": n > 20, "roll": 1.0} for n in range(400)]
    played = samples(rows)
    played[102:102] = [(NavSample(values={"pitch": 1.0}, t=at / 9, at=at / 9), []) for at in range(46, 97)]
    played[101:] = sorted(played[101:], key=lambda pair: pair[0].at)
    played.insert(60, (AutopilotReport(at=3, mode="ALT_HOLD", text="Low battery", priority=4), []))
    page = visit(report(tmp_path, played))
    assert hover(page, "Depth", 8)[1] == ["–"]
    assert hover(page, "Gaps", 8)[1] == ["5.9 s: depth, roll"]
    panel(page, "Roll").get_by_role("button", name="pitch").click()
    assert [panel(page, "Roll").locator("canvas").evaluate(BLUE_AT, share) for share in (0.2, 0.4)] == [
        True,
        False,
    ]
    for lane, seconds, shown in [
        ("Armed", 0.5, "disarmed"),
        ("Armed", 15, "armed"),
        ("Submerged", 15, "submerged"),
        ("Mode", 15, "ALT_HOLD"),
        ("messages", 3, "Low battery"),
    ]:
        assert hover(page, lane, seconds)[1] == [shown]


def test_an_alarms_bar_stops_where_its_condition_ended_and_its_return_has_another(tmp_path, visit):
    def ended(name):
        return status(alarms=[alarm("overheat", id=name, part="hull", holds=False)[1]])

    played = samples([{"roll": 1.0}] * 400)
    played[40][1].append(alarm("overheat", id="a", part="hull"))
    played[100][1].append(ended("a"))
    played[200][1].append(alarm("overheat", id="b", part="hull"))
    played[200][1].append(alarm("overheat", event="cleared", reason="superseded", id="a", part="hull"))
    played[300][1].append(ended("b"))
    page = visit(report(tmp_path, played))
    bars = [
        hover(page, "Hull: overheat", seconds)[1] == ["warning alarm: overheat"] for seconds in (3, 7, 12, 17)
    ]
    assert bars == [True, False, True, False]
    first = page.locator("#alarms li").last.inner_text()
    assert ": ended." in first and "cleared (superseded)" in first
    assert "overheat, ended" in page.locator(".part", has_text="Hull").inner_text()


def test_choosing_an_alarm_on_a_short_dive_lands_on_it(short_dive, visit):
    page = visit(short_dive)
    assert page.inner_text("h1") == "Critical alarm: Propeller severe"
    assert "It knows: added weight" in page.inner_text("header")
    raised_s = number(page.locator("#alarms .link").first.inner_text())
    for where in ("header .link", "#alarms .link", ".track button", "#vehicle button"):
        page.locator(where).first.click()
        start, end = view(page)
        assert start < raised_s < end < start + 5, where
        assert (
            number(page.inner_text("#now")) == pytest.approx(raised_s, abs=0.06) or where == ".track button"
        )
        assert "scores" in page.locator(".panel.responsible h3").first.inner_text()
        page.keyboard.press("Escape")
        assert np.diff(view(page)) > 9


def test_a_thrusters_alarm_brings_up_its_share_its_command_and_the_current_expected(tmp_path, visit):
    played = samples(
        {"depth": 2.0, "pwm1": 1600, "pwm5": 1700, "current": 9.0 - 6 * (n > 3000)} for n in range(6000)
    )
    for index, (_, messages) in list(enumerate(played))[::10]:
        five = (
            PartStatus("fault", "no_thrust", -0.001, 0.02)
            if index > 3000
            else PartStatus("ok", None, 1.0, 0.02)
        )
        parts = {
            "thruster1": PartStatus("ok", None, 0.98, 0.02),
            "thruster2": PartStatus("unknown"),
            "thruster5": five,
        }
        said = {"state": five.state, "label": five.label, "reason": five.label and "thruster5"}
        said["probabilities"] = {"no_thrust": float(index > 3000)}
        messages.append(("fault.parts", PartsDiagnosis(**said, model="m", parts=parts)))
    evidence = {
        "part": "thruster5",
        "measured": {"current": 3.0, "thrust_share": 0.1},
        "expected": {"current": 9.0},
    }
    played[100][1].append(alarm("anomaly", measured={"current": 35.0}))
    played[3080][1].append(
        alarm(
            "no_thrust", "critical", text="It is dead.", source="parts", since_s=150, uptime_s=154, **evidence
        )
    )
    card = structs.replace(load_model("sim-nav").card, healthy={"current": (1.0, 30.0)})
    page = visit(report(tmp_path, played, cards={"parts": card}))
    picture = [" ".join(text.split()) for text in page.locator(".part").all_inner_texts()]
    assert {"98% Thruster 1 ok", "Thruster 2 not judged", "0% Thruster 5 no thrust"} <= set(picture)
    page.locator("#alarms .link").first.click()
    assert view(page) == pytest.approx([122, 182])
    titles = page.locator(".panel h3").all_inner_texts()
    assert titles[:3] == ["Share of healthy thrust (%)", "Current (A)", "Thruster commands (µs)"]
    assert page.locator(".evidence:visible td").all_inner_texts() == [
        "Current",
        "3 A",
        "9 A",
        "",
        "Share of healthy thrust",
        "10%",
        "",
        "",
    ]
    assert page.inner_text("h1") == "Critical alarm: Thruster 5: no thrust"
    assert hover(page, "Diagnosis: Parts", 170)[1] == ["no thrust: thruster 5"]
    assert not re.search(
        r"no_thrust|thrust_share|thruster\d", page.inner_text("#timeline") + page.inner_text(".top")
    )
    page.locator("#alarms .link").last.click()
    assert page.locator(".evidence:visible td").all_inner_texts() == ["Current", "35 A", "", "1 A to 30 A"]


def test_a_vibration_alarm_shows_its_spectrum_beside_a_healthy_one(tmp_path, visit):
    dataset.write_wav(
        tmp_path / "port.wav", thruster.spin(10, seed=1, fault="unbalance", fault_at_s=6, rpm=3000)
    )
    options = ("--model", "sim-thruster", "--scale", thruster.G_PER_COUNT, "--report", tmp_path / "r.html")
    auvdiag("replay", tmp_path / "port.wav", *options)
    spectrum = panel(visit(tmp_path / "r.html"), "Orders of the shaft")
    assert int(re.search(r"(\d+) r/min", spectrum.inner_text())[1]) == pytest.approx(3000, rel=0.15)
    area = spectrum.locator(".u-over")
    area.hover(position={"x": area.bounding_box()["width"] / 16.5, "y": 20})
    faulty, healthy = map(number, spectrum.locator("output").all_inner_texts())
    assert faulty > 4 * healthy > 0


def test_the_mouse_and_the_keyboard_zoom_pan_and_read(short_dive, visit):
    page = visit(short_dive)
    whole = view(page)
    hover(page, "Depth", 2)
    page.mouse.down()
    hover(page, "Depth", 6)
    page.mouse.up()
    assert view(page) == pytest.approx([2, 6], abs=0.05)
    page.focus("#timeline")
    page.keyboard.press("Shift+ArrowRight")
    assert view(page) == pytest.approx([3, 7], abs=0.05)
    before = number(page.inner_text("#now"))
    page.keyboard.press("ArrowLeft")
    assert number(page.inner_text("#now")) == pytest.approx(before - 0.04, abs=0.011)
    page.keyboard.press("+")
    assert np.diff(view(page)) == pytest.approx(2, abs=0.05)
    page.keyboard.press("Escape")
    assert view(page) == whole


def test_it_prints_whole_and_light_from_a_wide_dark_window(short_dive, visit):
    page = visit(short_dive, viewport={"width": 1600, "height": 900}, color_scheme="dark")
    paper = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(paper) == "rgb(20, 25, 31)"
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(paper) == "rgb(255, 255, 255)"
    assert PAPER_PX - 10 < page.evaluate(WIDEST) <= PAPER_PX
    assert panel(page, "Turn rates").get_by_text("yaw_rate").is_visible()


def test_a_phone_shows_the_whole_width_and_a_swipe_over_a_plot_scrolls(short_dive, visit):
    page = visit(short_dive, **PHONE)
    assert page.evaluate(WIDEST) <= 375
    panel(page, "Depth").scroll_into_view_if_needed()
    before, scrolled, area = (
        view(page),
        page.evaluate("scrollY"),
        panel(page, "Depth").locator(".u-over").bounding_box(),
    )
    touch = page.context.new_cdp_session(page)
    for kind, up in [("touchStart", 0), ("touchMove", 40), ("touchMove", 80), ("touchMove", 160)]:
        touch.send(
            "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 200, "y": area["y"] + 20 - up}]}
        )
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    while page.evaluate("scrollY") <= scrolled:
        page.wait_for_timeout(50)
    assert view(page) == before


def test_an_hour_of_noise_fits_three_megabytes(tmp_path):
    summary, history, noise = summary_of(OK), History(), np.random.default_rng(0)
    for minute in range(60):
        for name in range(20):
            t = 60 * minute + np.arange(1200) / 20
            history._add_signal(f"c{name}", np.column_stack((t, t, noise.normal(size=1200))))
    write_mission(tmp_path / "r.html", summary, mission_html(summary, history, Watched({}, {}), PAGE_POINTS))
    assert 1e6 < (tmp_path / "r.html").stat().st_size < 3e6


def test_text_from_logs_stays_text_everywhere(tmp_path, visit):
    diagnosis = Diagnosis(
        state="fault", label=MARKUP, probabilities={MARKUP: 1.0}, reason=MARKUP, model=MARKUP
    )
    raised = alarm(
        MARKUP, **dict.fromkeys(("text", "advice", "part", "headline"), MARKUP), measured={MARKUP: math.nan}
    )
    packet = structs.replace(next(thruster.spin(1, seed=0, packet_samples=2048)), thruster=MARKUP)
    played = [(packet, [raised]), (AutopilotReport(at=0, text=MARKUP, mode=MARKUP), [])]
    played += [
        (NavSample(values={MARKUP: 1.0}, t=at, at=at), [(f"fault.{MARKUP}", diagnosis)]) for at in (0, 9)
    ]
    summary, html = mission(played, name="<i>\udcff")
    summaries = [summary, Summary("=2+2", error=MARKUP)]
    write_overview(
        tmp_path / "r.html", summaries, [html, None], season_of([(each, {}) for each in summaries])
    )
    page = visit(tmp_path / "r.html")
    assert page.inner_text("#recordings").count(MARKUP) == 2
    page.get_by_role("link", name="<i>\\udcff").click()
    page.wait_for_selector("#timeline[data-ready]")
    for part in (
        "h1",
        "#alarms",
        "#autopilot",
        "#vehicle",
        ".evidence",
        ".panel h3",
        ".head button",
        ".track *",
    ):
        assert any(MARKUP in text for text in page.locator(f"#mission {part}").all_text_contents()), part
    assert page.locator("i, img").count() == 0


def test_a_mission_with_nothing_to_plot_still_has_a_verdict(tmp_path, visit):
    assert "no model" in visit(report(tmp_path, [(Tick(0), [])])).inner_text("h1")


def test_an_overview_sorts_by_severity_filters_and_comes_back_from_a_mission_as_it_was(tmp_path, visit):
    verdicts = {
        "june/dive9": [OK, status(), status(9, 9)],
        "june/dive10": [alarm("added_weight", "advisory")],
        "july/dive1": [alarm("leak", "critical")],
        "july/dive2": [alarm("fouled", "warning")],
    }
    made = [
        mission([*samples([{"depth": 1.0}] * 9), (Tick(1), said)], name) for name, said in verdicts.items()
    ]
    made.append((Summary("july/broken", error="it is cut off"), None))
    write_overview(tmp_path / "r.html", *zip(*made, strict=True))
    assert (tmp_path / "r.html").read_text().count("var uPlot=") == 1
    page = visit(tmp_path / "r.html", **PHONE)
    names = page.locator("td.name:visible")
    assert page.inner_text("h1") == "3 of 5 recordings had an alarm; 1 could not be read"
    assert page.evaluate(WIDEST) <= 375
    assert page.locator("tr.unreadable [data-what='s long']").text_content() == ""
    page.get_by_role("button", name="Verdict").click()
    assert names.all_inner_texts() == ["dive1", "dive2", "dive10", "broken", "dive9"]
    page.fill("#filter", "JUNE")
    page.locator("td.verdict:visible").first.click()
    page.wait_for_selector("#timeline[data-ready]")
    assert page.inner_text("#mission h1") == "Advisory alarm: Added weight"
    page.go_back()
    page.reload()
    assert names.all_inner_texts() == ["dive10", "dive9"]


def test_a_season_says_what_changed_and_reads_dive_by_dive(tmp_path, visit):
    shares = [1, 1.01, 0.99, 1, 1, 0.96, 0.93, 0.89, 0.86, 0.82]
    dives = [(summary_of(OK, name=f"d{n}"), {"thruster3_thrust_share": it}) for n, it in enumerate(shares)]
    write_overview(tmp_path / "r.html", [each for each, _ in dives], [None] * 10, season_of(dives))
    page = visit(tmp_path / "r.html")
    assert page.inner_text(".change") == "Thruster 3 has lost 18% of its thrust over the last five dives."
    assert "10 dives; none had an alarm." in page.inner_text("header")
    page.focus("#season")
    page.keyboard.press("ArrowLeft")
    assert (page.inner_text("#now"), page.inner_text(".panel output")) == ("Dive 9: d8", "86%")


def test_without_the_extra_a_report_fails_before_the_work(tmp_path):
    code = "import sys; sys.modules['jinja2'] = None; from auvdiag.commands import main; main()"
    arguments = ["replay", tmp_path / "absent.csv", "--report", tmp_path / "r.html"]
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert "the report extra" in done.stderr
