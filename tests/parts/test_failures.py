"""The ways in which thrusters really fail, before the launch and during a dive."""

import pytest

from auvdiag.simulator.rov import Fault, dive
from auvdiag.simulator.situations import Held, Launch, Wall
from hovering import ONSET_S, Flown

ARMED_S = 5.0


def flown(*faults, seconds=60, situations=()):
    return Flown(dive(seconds, seed=3, faults=faults, situations=situations))


def first(result, part):
    return next(alarm for alarm in result.alarms if alarm.part == part)


def test_a_thruster_that_is_stuck_on_is_to_have_its_power_cut():
    result = flown(Fault("stuck_on", ONSET_S, 2, 0.6), seconds=40)
    assert {(alarm.part, alarm.label) for alarm in result.alarms} == {("thruster2", "stuck_on")}
    assert result.alarms[-1].severity == "critical" and "Cut its power" in result.alarms[-1].text


def test_a_thruster_that_cuts_out_stays_intermittent_whether_it_runs_or_not():
    result = flown(Fault("intermittent", ONSET_S, 1, 0.3), seconds=65)
    assert result.named == {"thruster1": "intermittent"}
    labels = [each.parts["thruster1"].label for each in result.diagnoses]
    assert set(labels[labels.index("intermittent") :]) == {"intermittent"}


def test_a_thruster_that_runs_one_way_is_called_so_once_it_is_tried_both_ways():
    assert flown(Fault("one_way", ONSET_S, 3, 1), seconds=70).named == {"thruster3": "one_way"}


def test_a_thruster_that_does_not_start_is_named():
    assert set(flown(Fault("no_start", ONSET_S, 4, 0.5), seconds=50).named) == {"thruster4"}


def test_a_vertical_thruster_reversed_at_launch_is_named_before_it_capsizes_the_vehicle_and_alone():
    result = flown(Fault("reversed", 0, 6), seconds=30, situations=[Launch(ARMED_S)])
    assert result.named == {"thruster6": "reversed", "vehicle": "capsized"}
    assert result.alarms[0].part == "thruster6" and result.alarms[0].t < ARMED_S + 5


def test_a_thruster_that_is_dead_at_launch_is_named_in_its_first_seconds():
    result = flown(Fault("no_thrust", 0, 7), seconds=14, situations=[Launch(ARMED_S)])
    assert result.named == {"thruster7": "no_thrust"}


def test_both_of_two_swapped_plugs_are_named_and_one_witness_makes_only_a_warning():
    result = flown(Fault("swapped", 0, 1, other=3), seconds=20, situations=[Launch(ARMED_S)])
    assert result.named == {"thruster1": "swapped", "thruster3": "swapped"}
    assert "the command of thruster3" in first(result, "thruster1").text
    # The current is the same whichever obeys which, so it takes a second manoeuvre.
    assert [alarm.severity for alarm in result.alarms if alarm.part == "thruster1"] == ["warning", "critical"]


def test_the_motion_and_the_current_together_are_critical_at_once():
    assert flown(Fault("no_thrust", ONSET_S, 1), seconds=32).alarms[0].severity == "critical"


@pytest.mark.parametrize(("count", "words"), [(4, "each of thruster1, "), (8, "every thruster gives")])
def test_thrusters_that_weaken_together_are_one_fault_of_the_propulsion(count, words):
    result = flown(*(Fault("weak_thrust", ONSET_S, 1 + index, 0.4) for index in range(count)), seconds=45)
    assert result.named == {"propulsion": "weak_thrust"} and words in result.alarms[0].text
    assert result.parts["propulsion"].estimate == pytest.approx(0.4, abs=0.1)
    assert all(result.parts[f"thruster{1 + index}"].state == "unknown" for index in range(count))


def test_slow_wear_is_named_before_two_fifths_of_the_thrust_is_gone():
    wear = Fault("weak_thrust", 20, 2, 0.3, grows_s=300)
    until_s = wear.at_s + wear.grows_s * 0.4 / 0.7
    assert flown(wear, seconds=until_s).named == {"thruster2": "weak_thrust"}


@pytest.mark.parametrize("situation", [Launch(ARMED_S), Wall(20, 55)], ids=["launch", "wall"])
def test_sound_thrusters_are_not_blamed_for_the_surface_or_a_wall(situation):
    assert flown(situations=[situation]).named == {}


def test_while_the_vehicle_is_held_no_thruster_is_judged():
    result = flown(seconds=50, situations=[Held(20)])
    assert result.named == {"propulsion": "stuck"}
    assert {result.parts[f"thruster{number}"].state for number in range(1, 9)} == {"unknown"}


@pytest.mark.parametrize(
    ("fault", "thrust", "current"),
    [
        (Fault("no_thrust", ONSET_S, 2), (-0.15, 0.15), (0.0, 0.15)),
        (Fault("fouled", ONSET_S, 1, 0.3), (0.0, 0.75), (1.3, 3.0)),
        (Fault("reversed", ONSET_S, 4), (-1.3, -0.7), (0.7, 1.3)),
    ],
    ids=lambda it: getattr(it, "label", ""),
)
def test_the_figures_always_agree_with_the_label(fault, thrust, current):
    statuses = [each.parts[f"thruster{fault.thruster}"] for each in flown(fault, seconds=50).diagnoses]
    named = [each for each in statuses if each.label == fault.label]
    assert named
    for each in named:
        assert thrust[0] <= each.estimate <= thrust[1] and current[0] <= each.current_share <= current[1]
