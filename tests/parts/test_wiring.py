"""The model and the vehicle's outputs: rewired, moved, or of another frame."""

import functools
import math

import msgspec
import pytest
from msgspec.structs import replace

from auvdiag.engine import offline
from auvdiag.engine.alarms.state import AlarmState
from auvdiag.engine.core import Engine, EngineState
from auvdiag.events import AutopilotReport
from auvdiag.learn.anomaly.navigation import learn_navigation
from auvdiag.simulator.rov import Design, Fault, dive
from auvdiag.vehicle.parameters import Wiring
from hovering import Flown, edited, healthy, setup_of

SIX = Design("six")
MOTORS = {f"pwm{number}": number for number in range(1, 9)}
FORWARD = dict.fromkeys(MOTORS, 1)
MOVED = {"pwm11" if number == 3 else name: number for name, number in MOTORS.items()}


@functools.cache
def samples(*faults):
    return list(dive(45, seed=3, faults=faults))


def mirrored(events, from_s=0.0):
    return edited(events, lambda t, values: {"pwm3": 3000 - values["pwm3"]} if t >= from_s else {})


def moved(events):
    return edited(events, lambda t, values: {"pwm3": None, "pwm11": values["pwm3"]})


def said(at=0.0, motors=MOTORS, **directions):
    return AutopilotReport(at=at, motors=motors, directions=dict.fromkeys(motors, 1) | directions)


def is_quiet(flown):
    return not flown.alarms and flown.diagnoses[-1].state == "ok"


def test_a_direction_that_is_merely_listed_mirrors_nothing():
    assert is_quiet(Flown([said(pwm3=-1), *samples()]))


def test_a_list_that_opens_with_a_reversed_motor_mirrors_nothing():
    first = AutopilotReport(at=0.0, directions={"pwm1": -1})
    assert is_quiet(Flown([first, replace(first, directions=FORWARD | {"pwm1": -1}), *samples()]))


def test_a_reversal_that_is_announced_alone_is_a_change():
    assert is_quiet(Flown([AutopilotReport(at=0.0, directions={"pwm3": -1}), *mirrored(samples())]))


def test_a_direction_that_is_seen_to_change_counts():
    events = mirrored(samples(), 20)
    assert is_quiet(Flown([said(), *events[:200], said(20, pwm3=-1), *events[200:]]))


def test_a_direction_that_changed_while_the_daemon_was_stopped_counts():
    before = Engine(setup_of(), EngineState(0.0))
    before.handle(said())
    stored = msgspec.json.decode(msgspec.json.encode(before.state.alarms), type=AlarmState)
    engine = Engine(setup_of(), EngineState(0.0, stored))
    for event in offline.ticked([said(pwm3=-1), *mirrored(samples())]):
        engine.handle(event)
    status = engine.status(45.0)
    assert (status.alarms, status.streams["parts"].state) == ([], "ok")


def test_a_thruster_that_moved_to_another_output_is_still_diagnosed():
    flown = Flown([said(motors=MOVED), *moved(samples(Fault("no_thrust", 20, thruster=3)))])
    assert flown.named == {"thruster3": "no_thrust"}


def test_a_model_of_six_thrusters_says_that_it_cannot_judge_eight():
    (blind,) = [alarm for alarm in Flown(dive(100, seed=3), SIX).alarms if alarm.source == "watch.parts"]
    assert "knows 6 thrusters, and this vehicle has more, on pwm7, pwm8" in blind.text


def test_the_autopilots_parameters_show_the_other_motors_on_deck():
    still = {"armed": False, "depth": 0.0} | dict.fromkeys(MOTORS, 1500)
    last = Flown([said(), *edited(samples()[:30], lambda t, values: still)], SIX).diagnoses[-1]
    assert last.state == "unknown" and last.reason_code == "wrong_vehicle" and "pwm7, pwm8" in last.reason


@pytest.mark.parametrize(
    "outputs",
    [
        lambda t, values: {"pwm7": 1100 + 400 * (t // 7 % 2), "pwm8": 1500},
        lambda t, values: dict.fromkeys(("pwm7", "pwm8"), round(1500 + 400 * math.sin(t / 3))),
        lambda t, values: {
            "pwm7": round(1500 - 9 * values["pitch"]),
            "pwm8": round(1500 - 9 * values["roll"]),
        },
    ],
    ids=["switched light", "dimmed lights", "gimbal"],
)
def test_lights_and_servos_are_no_motors(outputs):
    assert is_quiet(Flown(edited(dive(70, seed=3, design=SIX), outputs), SIX))


def test_logs_from_before_and_after_a_rewiring_teach_one_vehicle():
    first, second = healthy()[:1500], moved(mirrored(healthy()[1500:]))
    late = said(second[100].at, MOVED, pwm11=-1)
    model = learn_navigation([[said(), *first], [*second[:100], late, *second[100:]]])
    assert model.card.parts.wiring == Wiring(MOTORS, FORWARD)
    assert model.card.parts.commands == tuple(MOTORS)
    for events in ([said(), *samples()], [said(pwm3=-1), *mirrored(samples())]):
        status = [body for topic, body in offline.diagnose(events, model) if topic == "status"][-1]
        assert (status.alarms, status.streams["parts"].state) == ([], "ok")
