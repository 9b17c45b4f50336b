import math
from pathlib import Path

import pytest

from auvdiag.engine import offline
from auvdiag.evaluation.totals import shares_judged
from auvdiag.evaluation.transcript import Transcript, replay
from auvdiag.evaluation.trials import judge
from auvdiag.events import NavSample
from auvdiag.learn.injection import Injection, plan
from auvdiag.learn.logs import Log, Outline
from auvdiag.models.model import load_model
from auvdiag.replay.summary import Summary
from auvdiag.simulator.rov import Design, dive

MODEL = Path(__file__).parents[1] / "formats" / "v2" / "hovering-baseline.onnx"


def planned(commands, wet=(100, 300), **options):
    events = [
        NavSample(
            values={"depth": 2.0 * (wet[0] <= at < wet[1])} | commands(at), t=at, at=at, pwm_stopped=1500
        )
        for at in range(400)
    ]
    return plan(Outline.of(Log("dive", events)), **options)


def swinging(at, size):
    return size * math.sin(math.tau * at / 20)


@pytest.mark.parametrize(("wet", "onsets_s"), [((100, 300), [150, 200, 250]), ((100, 180), [120, 140])])
def test_onsets_divide_the_time_under_water_and_need_half_a_minute_of_it(wet, onsets_s):
    assert (
        sorted({each.at_s for each in planned(lambda at: {"pwm1": 1500 + swinging(at, 150)}, wet)})
        == onsets_s
    )


def test_a_thruster_must_be_in_use_and_a_weak_one_must_not_saturate():
    sizes = {"pwm1": 150, "pwm2": 70, "pwm3": 380}
    found = planned(lambda at: {name: 1500 + swinging(at, it) for name, it in sizes.items()} | {"pwm7": 1100})
    assert {(each.part, each.label) for each in found} == {
        ("thruster1", "reversed"),
        ("thruster1", "weak_thrust"),
        ("thruster3", "reversed"),
    }


@pytest.mark.parametrize(("logged", "edited"), [(1600, [1400, 1700]), (1200, [1800, 1100]), (0, [0, 0])])
def test_a_thrusters_command_is_mirrored_or_doubled_within_its_range(logged, edited):
    sample = NavSample(values={"pwm1": logged}, t=0)
    found = planned(lambda at: {"pwm1": 1500 + swinging(at, 150)})[:2]
    assert [each.edit(sample).values["pwm1"] for each in found] == edited
    assert sample.values == {"pwm1": logged}


def test_only_fins_are_slipped_and_weakened():
    signed = ("rudder_command", "propeller_command", "climb_command", "pitch_command")
    found = planned(lambda at: dict.fromkeys(signed, swinging(at, 1)) | {"lamp_command": at % 2}, slip=20)
    assert {each.part for each in found} == {"rudder"}
    sample = NavSample(values={"rudder_command": -3}, t=0)
    edits = {each.label: each.edit(sample).values["rudder_command"] for each in found}
    assert edits == {"fin_offset": 17, "fin_weak": -6}


@pytest.fixture(scope="module")
def log():
    return Log("dive", list(dive(50, seed=3, design=Design("six"))))


def test_a_fork_says_what_a_whole_replay_of_the_edited_log_says(log):
    setup = offline.setup_for(load_model(MODEL))
    injection = Injection(20, "reversed", "thruster2", "pwm2", gain=-1, rest=1500)
    _, (forked,) = replay(log, log.events, setup, [injection])
    whole = Transcript()
    for event, messages in offline.run(
        (injection.edit(it) if it.at >= 20 else it for it in log.events), setup
    ):
        if event.at >= 20:
            whole.add(event.at, messages)
    assert forked == whole
    assert "thruster2" in {alarm.part for alarm in forked.raised}


def test_coverage_is_the_share_that_replay_gives(log):
    model, summary = load_model(MODEL), Summary("dive")
    for event, messages in offline.run(log.events, offline.setup_for(model)):
        summary.add(event, messages)
    assert 0 < summary.shares_judged["parts"] < 1
    assert shares_judged([judge(log, model).coverage]) == pytest.approx(summary.shares_judged)
