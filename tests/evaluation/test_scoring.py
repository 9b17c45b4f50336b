import math

import pytest

from auvdiag.errors import AuvdiagError
from auvdiag.evaluation.scoring import Coverage, add_twin, names_thruster, score, score_injection
from auvdiag.evaluation.table import mission_tables
from auvdiag.evaluation.totals import calibration, shares_judged
from auvdiag.evaluation.transcript import Transcript
from auvdiag.events import NavSample
from auvdiag.learn.injection import Injection
from auvdiag.learn.labels import Span
from auvdiag.learn.logs import Log, Outline, Situation
from auvdiag.messages import AlarmChange, PartsDiagnosis, PartStatus

HEALTHY = [Span(0, math.inf, "normal")]
WEAK = [Span(0, 100, "normal"), Span(100, math.inf, "weak_thrust", "thruster2", 0.5)]
# Thruster 2 twitches at 10 s, and is driven from 80 s. Thruster 1 always is.
EVENTS = [
    NavSample(
        values={"depth": 2.0, "pwm1": 1600, "pwm2": 1400 if at == 10 or at >= 80 else 1500},
        t=at,
        at=at,
        pwm_stopped=1500,
    )
    for at in range(200)
]


def alarm(part, label, severity="warning", event="raised", **more):
    fields = {"source": "parts", "severity": severity, "risk": 1, "text": f"{part} {label}", "advice": ""}
    return "alarm", AlarmChange(id=part, part=part, label=label, event=event, **fields, **more)


def share(estimate, state="fault"):
    parts = {"thruster2": PartStatus(state, None, estimate, 0.05), "battery": PartStatus("ok", None, 0, 1)}
    return "fault.parts", PartsDiagnosis(state=state, model="m", parts=parts)


def transcript(said):
    """Of an engine that says just this, at these seconds."""
    found = Transcript()
    for at in range(200):
        found.add(at, said.get(at, []))
    return found


def scored(said, labels=WEAK, situations=(), name="dive"):
    log = Log(name, EVENTS, labels, situations)
    return score(log, said if isinstance(said, Transcript) else transcript(said), Outline.of(log))


def test_alarms_are_held_against_the_part_the_onset_and_the_size():
    dive = scored(
        {
            49: [share(None, "ok"), alarm("hull", "leak")],
            104: [alarm("thruster1", "no_thrust")],
            105: [alarm("propulsion", "no_thrust")],
            108: [alarm("thruster2", "weak_thrust")],
            138: [share(0.6)],
            139: [share(0.0)],
        }
    )
    (outcome,) = dive.outcomes
    assert (outcome.delay_s, outcome.named_as) == (8, "weak_thrust")
    assert outcome.size_error == pytest.approx(0.1)
    assert [(it.part, names_thruster(it)) for it in dive.wrong] == [("hull", False), ("thruster1", True)]
    assert ([it.part for it in dive.false_alarms], dive.healthy_s) == (["hull"], 100)
    assert "1 of 1 (21-100%)" in mission_tables([dive])


@pytest.mark.parametrize(("at", "wrong"), [(99, 1), (161, 0)])
def test_an_alarm_before_the_onset_or_past_the_deadline_names_nothing(at, wrong):
    dive = scored({at: [alarm("thruster2", "weak_thrust")]})
    assert (dive.outcomes[0].delay_s, len(dive.wrong)) == (None, wrong)


@pytest.mark.parametrize(("at", "delay_s"), [(20, 0), (84, 4), (141, None)])
def test_a_fault_at_launch_counts_from_the_first_real_use(at, delay_s):
    dive = scored({at: [alarm("thruster2", "reversed")]}, [Span(0, math.inf, "reversed", "thruster2")])
    assert (dive.outcomes[0].delay_s, dive.wrong) == (delay_s, [])


def test_a_swap_needs_both_thrusters():
    labels = [Span(0, math.inf, "swapped", part) for part in ("thruster1", "thruster2")]
    one = {5: [alarm("thruster1", "swapped")]}
    dives = [scored(one, labels), scored(one | {85: [alarm("thruster2", "swapped")]}, labels)]
    (row,) = (line for line in mission_tables(dives).splitlines() if "swap named" in line)
    assert "1 of 2" in row


@pytest.mark.parametrize(
    ("said", "false"),
    [
        ({60: [alarm("propulsion", "stuck", "advisory")]}, 0),
        ({60: [alarm("buoyancy", "added_weight")]}, 0),
        ({60: [alarm("propulsion", "stuck")]}, 1),
        ({60: [alarm("link", "lossy", "advisory")]}, 1),
        ({95: [alarm("propulsion", "stuck", "advisory")]}, 1),
        (
            {
                60: [alarm("propulsion", "stuck", "advisory")],
                70: [alarm("propulsion", "stuck", event="escalated")],
            },
            1,
        ),
    ],
)
def test_only_what_is_true_to_a_situation_is_no_false_alarm(said, false):
    dive = scored(said, HEALTHY, [Situation(50, 90, advisories=("stuck",), alarms=("added_weight",))])
    assert (len(dive.false_alarms), dive.wrong) == (false, [])


def test_a_false_alarm_counts_once_at_its_gravest():
    said = {5: [alarm("hull", "leak", "critical")], 9: [alarm("hull", "overheating", event="relabelled")]}
    assert [each.severity for each in scored(said, HEALTHY).false_alarms] == ["critical"]


def test_ok_estimates_are_held_against_a_fading_truth():
    labels = [WEAK[0], Span(100, math.inf, "weak_thrust", "thruster2", 0.2, {"over_s": "80"})]
    estimates = {10: 0.95, 20: 0.85, 120: 0.8, 140: 0.8, 141: 0.55}
    said = {at: [share(each, "ok")] for at, each in estimates.items()}
    dive = scored(said | {150: [share(0.0), alarm("thruster2", "weak_thrust")]}, labels)
    assert [(each.within, each.count) for each in (dive.sound, dive.failing)] == [(1, 2), (2, 3)]
    assert calibration([dive.sound, dive.failing]) == (0.6, 0.05)
    assert dive.outcomes[0].size_when_named == pytest.approx(0.5)


def test_an_onset_past_the_logs_end_is_an_error_that_names_the_row():
    cells = {"file": "dive", "from_s": "900", "label": "fouled"}
    with pytest.raises(AuvdiagError, match=r"labels\.csv: fouled begins at 900 s, but dive ends after 199"):
        scored({}, [Span(0, 900, "normal"), Span(900, math.inf, "fouled", cells=cells)])


def test_coverage_in_free_water_leaves_out_the_time_held_and_a_dive_with_no_model_counts_against_it():
    said = transcript({})
    said.watched = [(at, {"parts": (at, min(at, 50))}) for at in range(101)]
    dive = scored(said, HEALTHY, [Situation(51, 101, held=True)])
    assert [shares_judged([each])["parts"] for each in (dive.coverage, dive.free_coverage)] == [0.5, 1]
    assert shares_judged([dive.coverage, {"nav": Coverage(100, 100)}])["parts"] == 0.25


@pytest.mark.parametrize(
    ("unedited", "delay_s"),
    [
        ({}, 5),
        ({130: [alarm("thruster2", "fouled")]}, None),
        ({20: [alarm("thruster2", "fouled")]}, None),
        ({20: [alarm("thruster2", "fouled")], 40: [alarm("thruster2", "fouled", event="cleared")]}, 5),
    ],
)
def test_an_injection_counts_only_if_the_unedited_dive_lacks_its_alarm(unedited, delay_s):
    anyway = {110: [alarm("thruster3", "fouled")]}
    edited = anyway | {105: [alarm("thruster2", "reversed"), alarm("thruster4", "fouled")]}
    injection = Injection(100, "reversed", "thruster2", "pwm2")
    found = score_injection(injection, transcript(edited), transcript(unedited | anyway))
    assert (found.outcome.delay_s, found.masked) == (delay_s, delay_s is None)
    assert [each.part for each in found.wrong] == ["thruster4"]


def test_twins_count_their_time_and_a_shared_alarm_once():
    shared = {5: [alarm("hull", "leak")]}
    dive = scored(shared, HEALTHY)
    add_twin(dive, scored(shared | {9: [alarm("thruster1", "fouled")]}, HEALTHY, name="twin"))
    assert [(each.part, each.twin) for each in dive.false_alarms] == [("hull", None), ("thruster1", "twin")]
    assert dive.healthy_s == 199


def test_a_users_own_part_is_matched_however_the_labels_spell_it():
    labels = [Span(0, 100, "normal"), Span(100, math.inf, "stuck", "stern_plane")]
    said = {108: [alarm("Stern-Plane", "stuck")]}
    assert [it.delay_s for it in scored(said, labels).outcomes] == [8]
    assert [it.delay_s for it in scored({108: [alarm("rudder", "stuck")]}, labels).outcomes] == [None]


@pytest.mark.parametrize(
    ("numbers", "named", "wrong"), [((1, 2), True, False), ((1, 3), False, True), ((2, 1, 3), False, False)]
)
def test_two_suspects_name_a_fault_if_one_is_right_and_three_name_nothing(numbers, named, wrong):
    said = {110: [alarm("propulsion", "weak_thrust", suspects=tuple(f"thruster{it}" for it in numbers))]}
    dive = scored(said)
    injection = Injection(100, "weak_thrust", "thruster2", "pwm2")
    injected = score_injection(injection, transcript(said), transcript({}))
    for outcome, mistakes in ((dive.outcomes[0], dive.wrong), (injected.outcome, injected.wrong)):
        assert (outcome.delay_s == 10) == outcome.one_of_two == named
        assert any(map(names_thruster, mistakes)) == wrong
    assert ("one of two suspects" in mission_tables([dive])) == named
    assert len(scored(said, HEALTHY).false_alarms) == 1


def test_a_fault_that_is_later_told_from_its_fellow_suspect_is_named_outright():
    pair = alarm("propulsion", "weak_thrust", suspects=("thruster1", "thruster2"))
    (outcome,) = scored({110: [pair], 130: [alarm("thruster2", "weak_thrust")]}).outcomes
    assert (outcome.delay_s, outcome.one_of_two) == (10, False)
