"""What a dive has shown outlasts a restart of the daemon or of the sender."""

import functools

import pytest
from msgspec.structs import replace

from auvdiag.config import Config, Recording
from auvdiag.daemon.alarm_store import AlarmStore
from auvdiag.daemon.service import Service
from auvdiag.engine.offline import ticked
from auvdiag.events import Control
from auvdiag.simulator.rov import Fault, dive
from hovering import Flown, edited, setup_of

WEIGHT = Fault("added_weight", 45, size=15)
DEAD = Fault("no_thrust", 25, thruster=5)


@functools.cache
def flown(fault, seconds=110):
    return list(dive(seconds, seed=3, faults=[fault]))


def run(folder, samples, acknowledge=False):
    """One life of the daemon, and the changes to its alarms on parts."""
    said, config = [], Config(state_dir=str(folder), recorder=Recording(enabled=False))
    service = Service(config, setup_of(), samples[0].at, lambda *it: said.append(it), lambda line: None)
    for event in ticked(samples):
        service.handle(event)
    for alarm in service.engine.alarms.gravest_first() if acknowledge else ():
        service.handle(Control(op="ack", id=alarm.id, at=samples[-1].at))
    service.close()
    return [(it.event, it.label) for topic, it in said if topic == "alarm" and it.source == "parts"]


def later(samples, at=0.0, t=0.0):
    return [replace(each, at=each.at + at, t=each.t + t) for each in samples]


@pytest.mark.parametrize("shift", [{}, {"at": -50}, {"t": -50}], ids=["daemon", "computer", "sender too"])
def test_a_weight_added_just_before_a_restart_is_found(tmp_path, shift):
    assert run(tmp_path, flown(WEIGHT)[:490]) == []
    assert run(tmp_path, later(flown(WEIGHT)[510:], **shift)) == [("raised", "added_weight")]


@pytest.mark.parametrize("silence_s", [0, 90])
def test_a_weight_added_just_before_the_sender_restarts_is_found(silence_s):
    silence = {"navigation": "stale"} if silence_s else {}
    again = [replace(each, seq=each.seq - 510) for each in later(flown(WEIGHT)[510:], silence_s, -51)]
    assert Flown(flown(WEIGHT)[:490] + again).named == silence | {"buoyancy": "added_weight"}


def test_another_dive_has_its_own_ballast(tmp_path):
    heavier = flown(WEIGHT)[510:]
    on_deck = edited(flown(WEIGHT)[500:510], lambda t, values: {"depth": 0.0, "armed": False})
    for name, samples in {"later": later(heavier, 3600, 3600), "from deck": on_deck + heavier}.items():
        run(tmp_path / name, flown(WEIGHT)[:440])
        assert run(tmp_path / name, samples) == []


@pytest.mark.parametrize("gap_s", [0, 3600], ids=["same dive", "next dive"])
def test_a_dead_thruster_stays_dead_and_acknowledged(tmp_path, gap_s):
    assert run(tmp_path, flown(DEAD)[:600], acknowledge=True)[-1] == ("acknowledged", "no_thrust")
    assert run(tmp_path, later(flown(DEAD)[620:], gap_s, gap_s)) == []


@pytest.mark.parametrize(
    "fault", [Fault("added_weight", 45, size=15, until_s=90), Fault("depth_sensor_bias", 45, until_s=90)]
)
def test_an_alarm_on_weight_or_depth_clears_after_a_restart_once_its_fault_has_gone(tmp_path, fault):
    samples = flown(fault, 130)
    assert run(tmp_path, samples[:700], acknowledge=True)[-1] == ("acknowledged", fault.label)
    assert run(tmp_path, samples[710:800]) == []
    assert run(tmp_path, samples[810:]) == [("cleared", fault.label)]


def test_that_a_condition_has_ended_is_stored_and_its_return_is_raised(tmp_path):
    samples = list(
        dive(
            110,
            seed=3,
            faults=[Fault("no_thrust", 25, thruster=5, until_s=45), Fault("no_thrust", 90, thruster=5)],
        )
    )
    run(tmp_path, samples[:750])
    assert [alarm.holds for alarm in AlarmStore(tmp_path).load().ended.values()] == [False]
    assert run(tmp_path, samples[760:])[:2] == [("raised", "no_thrust"), ("cleared", "no_thrust")]


def test_a_healthy_dive_is_written_about_once_a_minute(tmp_path):
    run(tmp_path, flown(Fault("no_power", 1e9)))
    store = AlarmStore(tmp_path)
    assert store.load().dive.figures["buoyancy"] and store._serial <= 4
