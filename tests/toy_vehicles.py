"""Small made-up vehicles, for what the simulators do not fly."""

import math

import numpy as np
import onnx
from msgspec.structs import replace

from auvdiag.engine import offline
from auvdiag.events import AutopilotReport, NavSample
from auvdiag.models.save import assemble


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


def torpedo(seconds, seed, period_s=1.0, aground_s=math.inf, jammed_s=math.inf):
    """A finned vehicle that flies up and down, whose rudder is measured. It is as slow as its rows are."""
    chance, depth, pitch, rudder, log = np.random.default_rng(seed), 20.0, 0.0, 0.0, []
    for step, noise in enumerate(chance.normal(size=(round(seconds / period_s), 5)).tolist()):
        t = step * period_s
        aground = t >= aground_s
        elevator = -20.0 if aground or step // 30 % 2 == 0 else 20.0
        pitch += 0.4 * (elevator - pitch)
        depth -= 0 if aground else math.sin(math.radians(pitch))
        told = 15 * math.sin(step / 9 + seed)
        rudder += 0 if t >= jammed_s else 0.7 * (told - rudder)
        values = {"depth": depth + 0.005 * noise[0], "pitch": pitch + 0.5 * noise[1], "roll": noise[2]}
        values |= {"elevator": elevator, "rudder_command": told, "rudder": rudder + 0.1 * noise[3]}
        log.append(NavSample(values=values | {"rpm": 900 + 20 * noise[4]}, t=t, at=t))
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
    """An ROV with one vertical thruster, whose pilot pushes ever harder once it is snagged."""
    chance, depth, log = np.random.default_rng(seed), 50.0, []
    for t, noise in enumerate(chance.normal(size=(seconds, 3)).tolist()):
        throttle = 300.0 if t >= snagged_s else 200 * math.sin(t / 8 + seed)
        depth += 0 if t >= snagged_s else throttle / 500
        values = {
            "depth": depth + 0.005 * noise[0],
            "roll": noise[1],
            "pitch": noise[2],
            "pwm1": 1500 + throttle,
        }
        log.append(NavSample(values=values, t=t, at=t, pwm_stopped=1500))
    return log
