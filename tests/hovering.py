"""Simulated vehicles, their models, and what the engine makes of their dives."""

import functools

from msgspec import structs

from auvdiag.engine import learning, offline
from auvdiag.engine.setup import Setup
from auvdiag.learn.anomaly.navigation import learn_navigation
from auvdiag.learn.parts import PartsLearner
from auvdiag.settings import Navigation, Settings
from auvdiag.simulator import rov

ONSET_S = 25.0


@functools.cache
def healthy(design=rov.DEFAULT, seconds=300):
    return list(rov.dive(seconds, seed=100, design=design))


@functools.cache
def model(design=rov.DEFAULT):
    return learn_navigation([healthy(design)])


def taught(samples):
    learner = PartsLearner()
    for reading in learning.readings(samples):
        learner.add(reading.time_s, reading.values, reading.context)
    parts, notes = learner.finish()
    return parts, "\n".join(f"{heading} {text}" for heading, text in notes)


def edited(samples, change):
    """`change(t, values)` gives the readings to replace; None removes one."""
    return [structs.replace(each, values=each.values | change(each.t, each.values)) for each in samples]


def setup_of(design=rov.DEFAULT, **settings):
    return Setup(Settings(navigation=Navigation(baseline="own"), **settings), {"own": model(design)})


class Flown:
    """`alarms` and `named` hold those of every source, so that no test passes over one."""

    def __init__(self, events, design=rov.DEFAULT, **settings):
        messages = [each for _, said in offline.run(events, setup_of(design, **settings)) for each in said]
        self.alarms = [body for topic, body in messages if topic == "alarm"]
        self.diagnoses = [body for topic, body in messages if topic == "fault.parts"]
        self.parts = self.diagnoses[-1].parts
        self.named = {alarm.part: alarm.label for alarm in self.alarms}
