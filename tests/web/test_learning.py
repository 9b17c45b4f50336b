"""The page with a real daemon: from its own recordings to a model in use, and back."""

import subprocess
from types import SimpleNamespace

import pytest

from auvdiag.simulator import dataset, quadrotor
from auvdiag.web.baselines import Baselines
from flying import Flight, mission
from live import SIM, auvdiag, daemon, eventually


def models(live):
    return {stream.model for stream in live.controller.status().streams.values()} - {None}


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ashore")
    dataset.write_csv(folder / "dive.csv", quadrotor.dive(90, seed=1))
    auvdiag("baseline", folder / "dive.csv", "--out", folder / "own.onnx")
    return folder / "own.onnx"


def test_learning_puts_a_model_to_use_and_keeps_the_one_before(folder, web, page, baseline):
    sections = f'[navigation]\nmodel = "{baseline}"  # from the pool\n'
    with daemon(folder, sections) as live, web(live.config) as site:
        # Ten seconds at a time, each taken in before the next, so that none is shed.
        samples = list(quadrotor.dive(90, seed=2))
        for end in range(200, len(samples) + 1, 200):
            live.send(samples[end - 200 : end])
            eventually(lambda end=end: live.controller.status().streams["nav"].received == end)
        # A reload ends the recording.
        live.controller.reload()
        page.goto(site.url)
        page.locator("#recordings tr:has-text('00000001-') input").check()
        page.click("#learn")
        page.wait_for_selector("#outcome:is([data-tone=ok], [data-tone=failed])", timeout=200_000)
        assert "learnt-1.onnx is in use" in page.inner_text("#outcome")
        assert models(live) == {"learnt-1"}
        assert "# from the pool" in live.config.read_text()

        page.click("#baselines tr:has-text('own-1.onnx') button")
        page.wait_for_selector("#baselines tr:has-text('own-1.onnx'):has-text('In use')")
        assert models(live) == {"own"}
        assert site.get("api/files")["baselines"] == ["learnt-1.onnx", "own-1.onnx"]


def test_learning_adds_nothing_to_the_recorders_disk_but_the_model(folder, monkeypatch):
    flight = Flight(folder, keep=False).fly(each for each in mission(70) if hasattr(each, "values"))
    flight.service.close()
    (folder / "auv.toml").write_text('[[input]]\ntype = "udp"\n')
    before, meanwhile, start = set(folder.rglob("*")), [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *given, **how: meanwhile.extend(folder.rglob("*")) or start(*given, **how)
    )
    baselines = Baselines(folder / "auv.toml", f"ipc://{folder}/control", SimpleNamespace(silent=True))
    baselines.learn(flight.files("nav"))
    eventually(lambda: baselines.outcome.state != "learning", 200)
    assert baselines.outcome.state == "done"
    assert set(meanwhile) == before == set(folder.rglob("*")) - {folder / "learnt-1.onnx"}


def test_a_failure_changes_nothing_and_a_classifier_stays(folder, web, baseline):
    (folder / "own.onnx").write_bytes(baseline.read_bytes())
    (folder / "broken.onnx").write_bytes(b"no model")
    with daemon(folder, SIM) as live, web(live.config) as site:
        before = live.config.read_bytes()
        eventually(lambda: not site.get("api/state")["silent"])
        empty = eventually(lambda: site.get("api/files")["recordings"])[0]["name"]
        assert site.fetch("api/learn", {"recordings": [empty]})[0] == 200
        eventually(lambda: site.get("api/state")["outcome"]["state"] == "failed", 200)
        assert site.fetch("api/use", {"baseline": "broken.onnx"})[0] == 409
        assert live.config.read_bytes() == before

        # The daemon refuses a reload that moves its state.
        moved = before.replace(b'"state"', b'"elsewhere"')
        live.config.write_bytes(moved)
        status, answer = site.fetch("api/use", {"baseline": "own.onnx"})
        assert (status, "needs a restart" in answer["error"]) == (409, True)
        assert (live.config.read_bytes(), models(live)) == (moved, {"sim-nav"})

        live.config.write_bytes(before)
        assert site.fetch("api/use", {"baseline": "own.onnx"})[0] == 200
        assert models(live) == {"sim-nav", "own"}
        assert site.fetch("api/use", {"baseline": None})[0] == 200
        assert models(live) == {"sim-nav"}


def test_an_alarm_is_acknowledged_and_then_reset(folder, web, page):
    with daemon(folder, SIM) as live, web(live.config) as site:
        live.send(quadrotor.dive(10, seed=1, fault="propeller_severe"))
        [key] = (key for key, alarm in live.alarms().items() if alarm.source == "nav")
        page.goto(site.url)
        article = page.locator(f"article[data-key='{key}']")
        article.locator(".ack").click()
        eventually(lambda: live.alarms()[key].acknowledged)
        article.locator(".reset").click()
        article.wait_for(state="detached")
        assert key not in live.alarms()
