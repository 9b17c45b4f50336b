"""A current sensor's offset is unknown, and its loss costs only what needs it."""

import pytest

from auvdiag.engine import learning
from auvdiag.learn.parts import PartsLearner
from auvdiag.simulator.rov import Fault, dive
from hovering import Flown, edited, healthy, model


def offset(samples, amps):
    return edited(samples, lambda t, values: {"current": values["current"] + amps})


@pytest.mark.parametrize(
    "fault", [Fault("fouled", 25, thruster=5), Fault("no_power", 25), Fault("high_resistance", 25, size=0.08)]
)
def test_an_offset_changes_neither_the_alarm_nor_its_words(fault):
    samples = list(dive(55, seed=3, faults=[fault]))
    plain, shifted = Flown(samples), Flown(offset(samples, -11))
    assert fault.label in plain.named.values()
    assert [(each.t, each.text) for each in shifted.alarms] == [(each.t, each.text) for each in plain.alarms]


def test_logs_whose_offsets_differ_teach_the_same_currents():
    learner = PartsLearner()
    for log in (offset(healthy()[:1500], -11), healthy()[1500:]):
        learner.begin()
        for reading in learning.readings(log):
            learner.add(reading.time_s, reading.values, reading.context)
    learnt, usual = learner.finish()[0], model().card.parts
    assert learnt.responses[-1].effects == pytest.approx(usual.responses[-1].effects, rel=0.1)
    assert learnt.battery_ohms == pytest.approx(usual.battery_ohms, rel=0.1)


def test_a_fouled_thruster_stays_fouled_when_the_current_is_lost():
    samples = dive(70, seed=3, faults=[Fault("fouled", 20, thruster=5)])
    flown = Flown(edited(samples, lambda t, values: {"current": None} if t > 40 else {}))
    assert flown.named == {"thruster5": "fouled", "battery": "stale"}


@pytest.mark.parametrize("degrees", [20, 29])
def test_an_error_of_roll_is_no_weight(degrees):
    def spoilt(t, values):
        return {"current": None, "roll": values["roll"] + degrees * (t > 45)}

    assert "buoyancy" not in Flown(edited(dive(100, seed=3), spoilt)).named
