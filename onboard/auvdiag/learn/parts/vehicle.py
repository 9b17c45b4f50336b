"""From stretches of healthy diving to a parts model."""

from collections.abc import Collection

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from auvdiag.channels import PWMS
from auvdiag.errors import AuvdiagError
from auvdiag.estimation.store import Array
from auvdiag.learn.parts.battery import learn_ohms
from auvdiag.learn.parts.buoyancy import learn_buoyancy
from auvdiag.learn.parts.noise import Unexplained, fit_noise
from auvdiag.learn.parts.regression import LEAST_EFFECT, LEAST_S, Regression, Steps
from auvdiag.learn.parts.responses import DRAW, THRUST, Fit, starts
from auvdiag.vehicle import hull
from auvdiag.vehicle.disturbance import ECHO, activity, curve_errors
from auvdiag.vehicle.effectors.thruster import Curve, Thrusters
from auvdiag.vehicle.grid import GAP, VALUE
from auvdiag.vehicle.hull import AXES, COLUMN, COMMANDS, TERMS_OF, Axis
from auvdiag.vehicle.parameters import Noise, Response, Vehicle
from auvdiag.vehicle.prediction import Readings
from auvdiag.vehicle.steps import HISTORY, STEP_ROWS, STEP_S, filtered, step_means

# Where no profile says so, a speed controller stops at one of these: reversible, or one way.
USUAL_STOPS = (1500.0, 1100.0, 1000.0)
FULL_AHEAD_US, LEAST_SPAN_US = 1900.0, 400.0
# So is one whose changes follow from the thrusters' to this share, even if it was too idle to show its
# effect.
MIXED = 0.5
# One that draws less than this share of the usual current is dead already.
DARK = 0.25
# One that moves with the pitch in this share of its steps, less those against it, is a servo.
SLAVED = 0.8
# A thruster's command changes in at least this share of the steps.
LEAST_BUSY = 0.03
# The curves and timings have settled after this many rounds.
ROUNDS = 4
# The logs show a response up to this quantile of the outputs.
REACH = 0.99
# A step is left out if its squared gaps are this many times the usual.
LONGER = 1.5


class UnteachableError(AuvdiagError):
    """The logs cannot teach what the thrusters do. The text completes "cannot name parts: "."""


def learn(
    planes: NDArray[np.float32], pwm_stopped: float | None, restless: Collection[str] = ()
) -> tuple[Vehicle, list[str]]:
    """The model, and the thrusters that drew next to no current even in these logs, which it leaves out.

    `planes` is [plane, stretch, row, channel], with every PWM channel. The `restless` ones are known to be no
    thrusters.
    """
    rows = planes[VALUE].astype(float)
    outputs = _busy_outputs(rows, restless)
    tried = [
        (_steps(planes, outputs, stop), stop) for stop in ((pwm_stopped,) if pwm_stopped else USUAL_STOPS)
    ]
    motion, stopped = min(
        ((Fit(steps, _axes(steps)), stop) for steps, stop in tried), key=lambda it: it[0].misfit
    )
    motion.refine()
    thrusters = _thrusters(motion, outputs)
    if not thrusters:
        raise UnteachableError("no command has a clear effect on the motion; add logs with more manoeuvres")
    if thrusters != outputs:
        steps = _steps(planes, thrusters, stopped)
        motion = Fit(steps, _axes(steps))
        motion.refine()
    steps, patterns, draw = motion.steps, motion.find_patterns(), _draw(motion.steps)
    amps = draw.regressions["current"].effects if draw else np.ones(len(thrusters))
    lit = amps >= DARK * np.median(amps)
    dark = [name for name, is_lit in zip(thrusters, lit, strict=True) if not is_lit]
    if dark:
        steps = _steps(planes, [name for name in thrusters if name not in dark], stopped)
        motion, draw = Fit(steps, _axes(steps)), _draw(steps)
    motion.patterns = {axis: signs[lit] for axis, signs in patterns.items() if signs[lit].any()}
    motion.settle()
    for _ in range(ROUNDS - 1):
        motion.refine()
    parts = Vehicle(
        effectors=(structs.replace(steps.thrusters, thrust=motion.curve, current=(draw or motion).curve),),
        responses=_responses([motion, draw] if draw else [motion]),
        buoyancy=learn_buoyancy(motion),
        battery_ohms=learn_ohms(rows),
    )
    return parts, dark


def _busy_outputs(rows: Array, restless: Collection[str]) -> list[str]:
    if not len(rows):
        raise UnteachableError(_too_short(0))
    under_way = hull.under_way(rows)
    pwms = step_means(rows[:, HISTORY:, COMMANDS])[under_way]
    if len(pwms) * STEP_S < LEAST_S:
        raise UnteachableError(_too_short(len(pwms)))
    if np.isnan(pwms).all():
        raise UnteachableError("the logs hold no thrust commands (pwm1 and on) at least every 3 s")
    changes = np.nan_to_num(np.diff(pwms, axis=0))
    busy = (np.abs(changes) > 0.5).mean(axis=0) > LEAST_BUSY
    # A camera that is held level moves with the pitch, but does not cause it.
    pitching = np.nan_to_num(np.diff(step_means(rows[:, HISTORY:, COLUMN["pitch"], None])[under_way][:, 0]))
    busy &= (np.sign(pitching) @ np.sign(changes)) ** 2 < (SLAVED * (changes != 0).sum(axis=0)) ** 2
    busy &= [name not in restless for name in PWMS]
    if not busy.any():
        raise UnteachableError("the thrust commands hardly vary; add logs with more manoeuvres")
    return [name for name, is_busy in zip(PWMS, busy, strict=True) if is_busy]


def _thrusters(motion: Fit, outputs: list[str]) -> list[str]:
    """Those that move the vehicle, and those that the mixer drives together with them."""
    moves = np.sum([each.strengths() for each in motion.regressions.values()], axis=0) > LEAST_EFFECT
    changes = np.diff(motion.steps.commands[:, HISTORY::STEP_ROWS], axis=1)
    changes = changes[motion.steps.commanded[:, 1:]]
    for index in np.flatnonzero(~moves) if moves.any() else ():
        own, others = changes[:, index], np.delete(changes, index, axis=1)
        left = own - others @ np.linalg.lstsq(others, own)[0]
        moves[index] = left @ left < (1 - MIXED) * (own @ own)
    return [name for name, is_thruster in zip(outputs, moves, strict=True) if is_thruster]


def _too_short(steps: int) -> str:
    return f"the logs hold {steps * STEP_S:.0f} s of usable diving, and it takes {LEAST_S:.0f} s"


def _steps(planes: NDArray[np.float32], outputs: list[str], stopped: float) -> Steps:
    chosen = planes[..., [*COLUMN.values(), *(len(COLUMN) + PWMS.index(name) for name in outputs)]].astype(
        float
    )
    rows, volts = chosen[VALUE], chosen[VALUE, ..., COLUMN["voltage"]]
    thrusters = Thrusters(
        channels=tuple(outputs),
        pwm_stopped=stopped,
        pwm_span=max(FULL_AHEAD_US - stopped, LEAST_SPAN_US),
        thrust=Curve(**starts(THRUST)),
        current=Curve(**starts(DRAW)),
        volts=float(np.median(volts[volts > 0])) if (volts > 0).any() else None,
    )
    (measured, terms), readings = hull.motion(rows), Readings.of(chosen)
    terms |= hull.flow(terms, 0 * terms["one"], 0 * terms["one"])
    commanded = np.isfinite(filtered(rows[..., COMMANDS], np.ones(HISTORY + STEP_ROWS))).all(axis=-1)
    commanded &= hull.under_way(rows)
    gaps_s2 = dict(zip(AXES, np.moveaxis(hull.gaps_squared(chosen[GAP]), -1, 0), strict=True))
    usable = {axis: np.isfinite(measured[axis]) & commanded for axis in AXES}
    # Where readings were lost, the steps that are mostly guesswork are left out.
    for axis in filter(lambda it: usable[it].any(), AXES):
        usable[axis] &= gaps_s2[axis] < max(LONGER * float(np.median(gaps_s2[axis][usable[axis]])), STEP_S**2)
    readings = readings._replace(ends=thrusters.command(readings.ends))
    return Steps(thrusters, rows, readings, measured, terms, usable, gaps_s2, commanded)


def _is_taught(steps: Steps, axis: Axis) -> bool:
    usable = steps.usable[axis]
    unbroken = usable[:, 2:] & usable[:, 1:-1] & usable[:, :-2]
    return bool(unbroken.sum() * STEP_S >= LEAST_S and np.ptp(steps.measured[axis][usable]) > 0)


def _axes(steps: Steps) -> list[Axis]:
    axes: list[Axis] = [axis for axis in AXES if axis != "current" and _is_taught(steps, axis)]
    turns: tuple[Axis, ...] = ("roll", "pitch", "yaw")
    if set(turns).isdisjoint(axes):
        if all(np.isnan(steps.measured[axis]).all() for axis in turns):
            raise UnteachableError("the logs hold no turn rates (roll_rate, pitch_rate, yaw_rate)")
        raise UnteachableError(_too_short(int(np.all([steps.usable[axis] for axis in turns], axis=0).sum())))
    return axes


def _draw(steps: Steps) -> Fit | None:
    """None where there is no current, or it does not follow the commands."""
    if not _is_taught(steps, "current"):
        return None
    draw = Fit(steps, ["current"])
    for _ in range(2 * ROUNDS):
        draw.refine()
    current = draw.regressions["current"]
    return draw if current.strengths().sum() > LEAST_EFFECT and np.median(current.effects) > 0 else None


def _responses(fits: list[Fit]) -> tuple[Response, ...]:
    axes = [(fit, axis) for fit in fits for axis in fit.regressions]
    noises = fit_noise([_unexplained(fit.regressions[axis]) for fit, axis in axes])
    return tuple(_response(fit, axis, noise) for (fit, axis), noise in zip(axes, noises, strict=True))


def _level(regression: Regression) -> float:
    """Whitening all but hides a constant, so the regression leaves one."""
    return float(np.median(regression.remainder[regression.usable]))


def _unexplained(regression: Regression) -> Unexplained:
    efforts = np.pad(regression.efforts, ((0, 0), (ECHO + 1, 0), (0, 0)), "edge")
    # The first term is the constant.
    passive = regression.terms[..., 1:] @ regression.coefficients[regression.count + 1 :]
    causes = np.dstack(
        [activity(efforts * regression.effects), curve_errors(efforts, regression.effects), passive**2]
    )
    remainder = np.where(regression.usable, regression.remainder - _level(regression), np.nan)
    return Unexplained(remainder, causes, regression.scale)


def _response(fit: Fit, axis: Axis, noise: Noise) -> Response:
    regression = fit.regressions[axis]
    terms = dict(zip(TERMS_OF[axis], regression.coefficients[regression.count :].tolist(), strict=True))
    terms["one"] += _level(regression)
    strongest = np.abs(regression.efforts[regression.usable]).max(axis=-1)
    return Response(
        axis=axis,
        timing=next(timing for group, timing in fit.timings.items() if axis in group),
        effects=tuple(regression.effects.tolist()),
        terms=terms,
        gaps_s2=float(fit.steps.gaps_s2[axis][regression.usable].mean()),
        noise=structs.replace(noise, reach=float(np.quantile(strongest, REACH))),
    )
