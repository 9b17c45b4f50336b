"""Slow logs with few channels for the baselines' tests, and ways to edit and to judge a log."""

import copy
import dataclasses
import functools
import itertools
import math

import numpy as np
import onnx
from msgspec.structs import replace

from auvdiag.engine import offline
from auvdiag.events import AutopilotReport, NavSample
from auvdiag.models.save import assemble
from auvdiag.simulator.design import TORPEDO, Design, Mount
from auvdiag.simulator.rov import dive
from auvdiag.simulator.situations import Held

DIVER = Design(frame=(Mount((0, 0, 0), (0, 0, 1)),), weather=0.5)


def raised(events, model):
    """Each alarm that is raised, with its time."""
    return [
        (event.at, body)
        for event, messages in offline.run(events, offline.setup_for(model))
        for topic, body in messages
        if topic == "alarm" and body.event == "raised"
    ]


def anomalies(events, model):
    return [(at, alarm) for at, alarm in raised(events, model) if alarm.label == "anomaly"]


def without_parts(model):
    """A named part explains the anomaly, which then raises no alarm of its own."""
    return assemble(onnx.load_from_string(model.graph), replace(model.card, parts=None))


def changed(samples, change):
    return [replace(each, values=change(each.values, each.t)) for each in samples]


def without(samples, names, from_s=0.0):
    return changed(samples, lambda it, t: {name: it[name] for name in it if name not in names or t < from_s})


@functools.cache
def flight(seed, design, held_s):
    """An endless dive at 1 Hz, of which a copy flies only what no test has flown yet."""
    slow = dataclasses.replace(design, rate_hz=1.0, substeps=10)
    pushing_down = Held(held_s, sticks=(0, 0, 1, 0, 0, 0))
    return itertools.tee(dive(None, seed=seed, design=slow, situations=[pushing_down]), 1)[0]


def each_second(seconds, *which):
    return itertools.islice(copy.copy(flight(*which)), seconds)


def logged(samples, columns, period_s=1.0):
    """Each column's value is that of the channel that it names."""
    return [
        replace(
            each,
            values={column: each.values[name] for column, name in columns.items()},
            t=row * period_s,
            at=row * period_s,
            seq=None,
        )
        for row, each in enumerate(samples)
    ]


def torpedo(seconds, seed, period_s=1.0, aground_s=math.inf, jammed_s=math.inf):
    """A finned vehicle that flies up and down, whose rudder is measured. It is as slow as its rows are."""
    columns = {name: name for name in ("depth", "pitch", "roll", "rudder_command", "rudder")}
    columns |= {"elevator": "elevator_command", "rpm": "propeller"}
    samples = each_second(round(seconds / period_s), seed, TORPEDO, aground_s / period_s)
    log = logged(samples, columns, period_s)
    for before, each in itertools.pairwise(log):
        if each.t >= jammed_s:
            each.values["rudder"] = before.values["rudder"]
    return log


def hovering(seconds, seed, roll=lambda t: 0.0, depth=lambda t: 8.0, mode=None):
    """An ROV's log at 1 Hz, with no commands."""
    log = []
    for t, noise in enumerate(np.random.default_rng(seed).normal(size=(seconds, 3)).tolist()):
        log += [AutopilotReport(at=t, mode=mode(t))] if mode else []
        values = {"depth": depth(t) + 0.02 * noise[0], "roll": roll(t) + 2 * noise[1], "pitch": 2 * noise[2]}
        log.append(NavSample(values=values, t=t, at=t))
    return log


def diver(seconds, seed, snagged_s=math.inf):
    """An ROV with one vertical thruster, whose pilot pushes down hard once it is snagged."""
    columns = {name: name for name in ("depth", "roll", "pitch", "pwm1")}
    return logged(each_second(seconds, seed, DIVER, snagged_s), columns)
