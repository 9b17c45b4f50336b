"""Learns what the checks for a stuck vehicle and for a jammed actuator need."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from auvdiag.channels import BOTTOM_TRACKED, COMMAND_SUFFIX, PWMS
from auvdiag.learn.anomaly.recurrence import recurring_run
from auvdiag.models.propulsion import POSITIONS, Actuator, Motion, Propulsion

Series = NDArray[np.float64]
# One unbroken segment's channels, with lost readings filled in.
Columns = Mapping[str, Series]

# Long enough for a vehicle to answer a command, and for depth rounded to 0.1 m to show a rate.
BLOCK_S, MIN_BLOCK_STEPS = 3.0, 3
# Fewer blocks for each weight would fit noise.
MIN_BLOCKS_PER_WEIGHT = 5
# A motion is used where its causes explain this share of its variance.
MIN_EXPLAINED = 0.6
# Pulls weights towards zero, as a share of each cause's variance: a mixer moves its commands together.
RIDGE = 0.02
# Slower usual motion than this, in m/s or deg/s, is a vehicle holding its place.
MIN_MOTION = {"depth": 0.03, "yaw": 3.0, "speed": 0.1}
# The motion that must be called for, as a quantile of the healthy one and a share of that. Pitch always makes
# a driven vehicle dive or climb. Thrust may only be carrying a weight, unless it is as strong as it ever was.
PITCHED, DRIVEN = (0.4, 0.7), (0.95, 1.0)
# Longer than a touch on the bottom or a tug on the tether.
MIN_STUCK_S = 12.0
# A wait is this multiple of the longest that recurs in healthy logs.
PATIENCE = 2.0
# An actuator may be off by this share of its travel, or by this many times its median error.
TRAVEL_SHARE, ERROR_MULTIPLE = 0.1, 6.0
MIN_JAMMED_S, MIN_JAMMED_STEPS = 5.0, 5


def learn_propulsion(
    segments: Sequence[Columns], commands: Sequence[str], rate_hz: float, pwm_stopped: float | None
) -> Propulsion | None:
    steps = max(MIN_BLOCK_STEPS, round(BLOCK_S * rate_hz))
    means, rates = {}, {}
    for name in segments[0]:
        series = [np.unwrap(each[name], period=360) if name == "yaw" else each[name] for each in segments]
        blocks = [each[1 : 1 + (len(each) - 1) // steps * steps].reshape(-1, steps) for each in series]
        means[name] = rates[name] = np.concatenate(blocks).mean(axis=1)
        if name in POSITIONS:
            rates[name] = np.concatenate([np.diff(each[::steps]) for each in series]) * rate_hz / steps
    motions = []
    for name in MIN_MOTION if commands else ():
        flown = name == "depth" and _motion(name, ["pitch"], PITCHED, means, rates)
        if motion := flown or _motion(name, commands, DRIVEN, means, rates):
            motions.append(motion)
    if not motions:
        return None
    drives = {}
    for name in commands:
        rest = (pwm_stopped or 0.0) if name in PWMS else 0.0
        weakest, usual = np.quantile(np.abs(means[name] - rest), [0.1, 0.5])
        if weakest > usual / 2:
            drives[name] = (rest, float(weakest / 2))
    learnt = Propulsion(tuple(motions), drives, steps / rate_hz, MIN_STUCK_S)
    # The wait must also be long enough while the DVL has lost the bottom, and cannot show that it moves.
    run = max(
        _thwarted_run(each, means, rates) for each in (learnt, learnt.using(means.keys() - BOTTOM_TRACKED))
    )
    return replace(learnt, for_s=max(MIN_STUCK_S, (PATIENCE * run + 2) * learnt.block_s))


def _thwarted_run(learnt: Propulsion, means: Columns, rates: Columns) -> float:
    thwarted = [
        learnt.thwarted(*({name: each[name][block] for name in learnt.channels} for each in (means, rates)))
        is not None
        for block in range(len(next(iter(means.values()))))
    ]
    return recurring_run(thwarted)


def _motion(
    name: str, causes: Sequence[str], demand: tuple[float, float], means: Columns, rates: Columns
) -> Motion | None:
    if not {name, *causes} <= means.keys() or len(rates[name]) < MIN_BLOCKS_PER_WEIGHT * (len(causes) + 1):
        return None
    given, rate = np.column_stack([means[cause] for cause in causes]), rates[name]
    centred = given - given.mean(axis=0)
    products = centred.T @ centred
    weights = np.linalg.lstsq(products + RIDGE * np.diag(products.diagonal()), centred.T @ rate)[0]
    expected = centred @ weights + rate.mean()
    least = demand[1] * float(np.quantile(np.abs(expected), demand[0]))
    if np.var(rate - expected) >= (1 - MIN_EXPLAINED) * np.var(rate) or least < MIN_MOTION[name]:
        return None
    offset = float(rate.mean() - given.mean(axis=0) @ weights)
    return Motion(name, dict(zip(causes, weights.tolist(), strict=True)), offset, least)


def learn_actuators(segments: Sequence[Columns], rate_hz: float) -> tuple[Actuator, ...]:
    actuators = []
    for name in segments[0]:
        command = name + COMMAND_SUFFIX
        if command not in segments[0]:
            continue
        told, measured = (np.concatenate([each[key] for each in segments]) for key in (command, name))
        terms, close = np.column_stack([told, np.ones(len(told))]), np.full(len(told), True)
        # The second fit leaves out the time that the actuator spent on its way.
        for _ in range(2):
            gain, offset = np.linalg.lstsq(terms[close], measured[close])[0].tolist()
            errors = np.abs(gain * told + offset - measured)
            travel = float(np.ptp(np.quantile(measured, [0.01, 0.99])))
            tolerance = max(TRAVEL_SHARE * travel, ERROR_MULTIPLE * float(np.median(errors)))
            close = errors <= tolerance
        if tolerance < travel / 2:
            steps = max(MIN_JAMMED_STEPS, PATIENCE * recurring_run(~close))
            actuators.append(
                Actuator(name, command, gain, offset, tolerance, max(MIN_JAMMED_S, steps / rate_hz))
            )
    return tuple(actuators)
