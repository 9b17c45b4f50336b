import math
import random
from itertools import pairwise

import msgspec
import onnx
import pytest
from msgspec import structs

from auvdiag.engine import offline, snapshot
from auvdiag.engine.core import Engine, EngineState
from auvdiag.evaluation.conditions import at_default_rates
from auvdiag.events import Control
from auvdiag.models.save import assemble
from auvdiag.settings import Thruster
from auvdiag.simulator.rov import Design, Fault, dive
from auvdiag.vehicle.parameters import Vehicle
from hovering import ONSET_S, Flown, edited, model, setup_of

DEAD = Fault("no_thrust", ONSET_S, thruster=2)


def flown(*faults, seconds=55, **more):
    return Flown(dive(seconds, seed=3, faults=faults), **more)


@pytest.mark.parametrize(
    ("label", "thruster", "share", "severity"),
    [
        ("no_thrust", 5, 0.0, "critical"),
        ("weak_thrust", 1, 0.5, "warning"),
        ("fouled", 5, 0.3, "critical"),
        ("reversed", 4, -1.0, "critical"),
    ],
)
def test_a_failed_thruster_is_named_with_its_share(label, thruster, share, severity):
    result, part = flown(Fault(label, ONSET_S, thruster, share)), f"thruster{thruster}"
    assert result.named == {part: label}
    assert result.alarms[0].t > ONSET_S and result.alarms[-1].severity == severity
    assert result.alarms[-1].channels == (f"pwm{thruster}",)
    assert result.parts[part].estimate == pytest.approx(share, abs=0.15)


@pytest.mark.parametrize(
    ("label", "part", "size"),
    [
        ("added_weight", "buoyancy", 15),
        ("lost_weight", "buoyancy", 15),
        ("depth_sensor_bias", "depth", -0.5),
        ("high_resistance", "battery", 0.08),
        ("no_power", "propulsion", 0),
    ],
)
def test_other_faults_are_named_and_blame_no_thruster(label, part, size):
    assert flown(Fault(label, 35, size=size), seconds=65).named == {part: label}


def test_two_faults_stand_together():
    result = flown(DEAD, Fault("added_weight", ONSET_S + 10, size=15), seconds=70)
    assert result.named == {"thruster2": "no_thrust", "buoyancy": "added_weight"}


def test_another_frame_mass_and_thruster_need_no_setting():
    design = Design("five", mass_kg=22, drag=0.7, thrust_n=55, exponent=1.9, reverse=1.0, lag_s=0.2)
    faults = [Fault("weak_thrust", ONSET_S, 4, 0.4)]
    assert Flown(dive(60, seed=3, design=design, faults=faults), design).named == {"thruster4": "weak_thrust"}


def test_a_healthy_dive_with_lights_tugs_and_a_landing_names_no_part_and_is_published_twice_a_second():
    samples = list(dive(200, seed=4, design=Design(bottom_m=3.0)))
    result = Flown(samples)
    # It is driven into the bottom, which is `stuck`, and no fault of a part.
    assert result.named == {"propulsion": "stuck"}
    assert all(samples[round(10 * alarm.t)].values["depth"] > 2.95 for alarm in result.alarms)
    assert max(b.uptime_s - a.uptime_s for a, b in pairwise(result.diagnoses)) <= 0.5
    judged = [each for each in result.diagnoses if each.state == "ok"]
    assert len(judged) > 0.95 * len(result.diagnoses)
    assert all(sum(each.probabilities.values()) == pytest.approx(1) for each in judged)


def test_the_alarm_gives_thrust_and_current_against_what_was_expected():
    alarm = flown(DEAD).alarms[-1]
    assert alarm.text.startswith("Thruster 2: no thrust") and "draws no current (expected" in alarm.text
    assert alarm.measured["current"] < 0.2 * alarm.expected["current"]
    assert alarm.since_s == pytest.approx(ONSET_S, abs=5)


def test_a_configured_thruster_goes_by_its_name():
    assert flown(DEAD, thruster=(Thruster(name="port", channel="pwm2"),)).named == {"port": "no_thrust"}


def test_a_dead_thruster_is_named_at_default_rates_with_loss():
    chance = random.Random(0)
    thinned = [each for each in at_default_rates(dive(80, seed=3, faults=[DEAD])) if chance.random() > 0.2]
    assert list(Flown(thinned).named) == ["thruster2"]


@pytest.mark.parametrize("lost", [("current",), ("accel_x", "accel_y", "accel_z")])
def test_it_does_without_current_or_accelerations(lost):
    samples = dive(70, seed=3, faults=[Fault("no_thrust", ONSET_S, 6)])
    assert list(Flown(edited(samples, lambda t, _: dict.fromkeys(lost))).named) == ["thruster6"]


def test_an_idle_thruster_is_unknown_and_no_alarm():
    still = dict.fromkeys(("roll_rate", "pitch_rate", "yaw_rate"), 0.1) | {
        f"pwm{n}": 1500 for n in range(1, 9)
    }
    samples = edited(dive(25, seed=3), lambda t, values: still | {"current": 0.8})
    result = Flown(samples)
    assert result.named == {"imu": "frozen"} and result.diagnoses[-1].state == "ok"
    assert {result.parts[f"thruster{n}"].state for n in range(1, 9)} == {"unknown"}


def test_without_commands_it_says_what_it_lacks():
    result = Flown(edited(dive(30, seed=3), lambda t, _: {"pwm3": None} if t > 10 else {}))
    assert result.diagnoses[-1].state == "unknown" and "pwm3" in result.diagnoses[-1].reason


@pytest.mark.parametrize(
    "wrong",
    [
        {"current": 0.0},
        {"roll": 175.0},
        {"pitch": 25.0},
        {"voltage": 900.0, "accel_x": 300.0, "yaw_rate": 3900.0},
    ],
)
def test_a_wrong_sensor_names_no_thruster_or_weight_and_leaves_every_figure_finite(wrong):
    result = Flown(edited(dive(55, seed=3), lambda t, _: wrong if t > ONSET_S else {}))
    assert result.named.keys() <= {"battery", "current_sensor", "imu", "vehicle"}
    figures = [part.estimate or 0.0 for each in result.diagnoses for part in each.parts.values()]
    assert all(map(math.isfinite, figures))


def test_an_alarm_clears_once_acknowledged_and_the_thruster_is_seen_to_work():
    def events(until_s):
        for sample in dive(80, seed=3, faults=[Fault("no_thrust", ONSET_S, 2, until_s=until_s)]):
            yield sample
            if sample.t == 45:
                yield Control(op="ack", id="parts-1", at=sample.at)

    assert Flown(events(50)).alarms[-1].event == "cleared"
    assert Flown(events(math.inf)).alarms[-1].event == "acknowledged"


def test_a_restored_engine_goes_on_exactly_as_the_first():
    events = list(offline.ticked(dive(40, seed=3, faults=[DEAD])))
    first, cut = Engine(setup_of(), EngineState(0.0)), 3 * len(events) // 5
    for event in events[:cut]:
        first.handle(event)
    second = Engine(setup_of(), snapshot.load(snapshot.dump(first.state)).state)
    for event in events[cut:]:
        assert msgspec.json.encode(first.handle(event)) == msgspec.json.encode(second.handle(event))
    assert second.alarms.state.of("parts")


def test_twin_thrusters_that_nothing_tells_apart_are_both_named():
    """A second output drives a copy of thruster 2, and the two share its work."""
    own = model()
    stored = msgspec.to_builtins(own.card.parts)
    stored["effectors"][0]["channels"] += ("pwm9",)
    for each in (*stored["responses"], stored["buoyancy"]):
        first, half, *rest = each["effects"]
        each["effects"] = (first, half / 2, *rest, half / 2)
    card = structs.replace(own.card, parts=msgspec.convert(stored, Vehicle))
    halved = dive(110, seed=3, faults=[Fault("weak_thrust", ONSET_S, 2, 0.5)])
    samples = edited(halved, lambda t, values: {"pwm9": values["pwm2"]})
    said = offline.diagnose(samples, assemble(onnx.load_from_string(own.graph), card))
    alarms = [body for topic, body in said if topic == "alarm" and body.source == "parts"]
    assert {(alarm.part, *sorted(alarm.channels)) for alarm in alarms} == {("propulsion", "pwm2", "pwm9")}
    assert set(alarms[0].suspects) == {"thruster2", "thruster9"}
    assert " or ".join(alarms[0].suspects) in alarms[0].text
