import json
import subprocess
import sys
from collections import Counter

import pytest
from click.testing import CliRunner

from auvdiag.commands.evaluate import command
from auvdiag.evaluation import scoring
from auvdiag.evaluation.conditions import at_default_rates, with_loss
from auvdiag.evaluation.table import mission_tables
from auvdiag.events import NavSample, Tick
from auvdiag.learn.labels import Span
from auvdiag.messages import AlarmChange, PartsDiagnosis, PartStatus
from auvdiag.models.model import load_model
from auvdiag.simulator.dataset import write_dives

LABELS = [Span(0, 100, "normal"), Span(100, 1e9, "weak_thrust", "thruster2", 0.5)]


def alarm(part, label):
    fields = {"source": "parts", "severity": "warning", "risk": 1, "text": f"{part} {label}", "advice": ""}
    return "alarm", AlarmChange(id=part, part=part, label=label, event="raised", **fields)


def share(estimate, state="fault"):
    parts = {"thruster2": PartStatus(state, None, estimate)}
    return "fault.parts", PartsDiagnosis(state=state, model="m", parts=parts)


def score(monkeypatch, said):
    """An engine that says just this, at these seconds."""
    monkeypatch.setattr(
        scoring.offline, "run", lambda *_: ((Tick(at), said.get(at, [])) for at in range(200))
    )
    return scoring.score_dive("dive", [], LABELS, load_model("sim-nav"), 0.0)


def test_alarms_are_held_against_the_part_the_onset_and_the_size(monkeypatch):
    dive = score(
        monkeypatch,
        {
            49: [share(None, "ok"), alarm("hull", "leak")],
            104: [alarm("thruster1", "no_thrust")],
            108: [alarm("thruster2", "weak_thrust")],
            138: [share(0.6)],
            139: [share(0.0)],
        },
    )
    (outcome,) = dive.outcomes
    assert (outcome.delay_s, outcome.named_as) == (8, "weak_thrust")
    assert outcome.size_error == pytest.approx(0.1)
    assert [it.part for it in dive.wrong + dive.false_alarms] == ["thruster1", "hull"]
    assert (dive.healthy_s, dive.judged["fault.parts"] / dive.under_way) == (100, 0.75)
    assert "1 of 1 (21-100%)" in mission_tables([dive])


@pytest.mark.parametrize(("at", "wrong"), [(99, 1), (161, 0)])
def test_an_alarm_before_the_onset_or_past_the_deadline_names_nothing(monkeypatch, at, wrong):
    dive = score(monkeypatch, {at: [alarm("thruster2", "weak_thrust")]})
    assert (dive.outcomes[0].delay_s, len(dive.wrong)) == (None, wrong)


def test_logs_are_thinned_to_ardusubs_rates_and_lose_packets():
    values = dict.fromkeys(("roll", "depth", "pwm1", "accel_x", "dvl"), 1.0)
    log = [NavSample(values=values, t=step / 20, at=step / 20) for step in range(2000)]
    counts = Counter(name for sample in at_default_rates(log) for name in sample.values)
    assert counts == pytest.approx(
        {"roll": 1000, "depth": 300, "pwm1": 200, "accel_x": 200, "dvl": 2000}, abs=1
    )
    assert len(list(with_loss(log))) == pytest.approx(1200, abs=70)


def test_a_folder_is_learnt_and_scored_with_no_training_library(tmp_path):
    list(write_dives(tmp_path / "all", 2, 60, 0))
    folder = tmp_path / "vehicle"
    folder.mkdir()
    (tmp_path / "all" / "normal").rename(folder / "learn")
    next((tmp_path / "all" / "propeller_severe").iterdir()).rename(folder / "1.csv")
    (folder / "labels.csv").write_text("file,from_s,to_s,label\n1.csv,0,,anomaly\n")
    program = "from auvdiag.commands.evaluate import command; command()"
    arguments = [sys.executable, "-X", "importtime", "-c", program, folder, "--json"]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-400:]
    scores = json.loads(done.stdout)
    assert list(scores) == ["as logged", "default rates", "40% lost"]
    assert [(dive["file"], dive["outcomes"][0]["noticed"]) for dive in scores["as logged"]] == [
        ("1.csv", True)
    ]
    assert not any(f" {name}\n" in done.stderr for name in ("tensorflow", "sklearn", "scipy"))


def test_a_classifiers_options_reach_the_training_package(tmp_path):
    assert "--folds" in CliRunner().invoke(command, ["--help"]).output
    assert (
        "'--folds': 1 is not in the range"
        in CliRunner().invoke(command, [str(tmp_path), "--folds", "1"]).output
    )
