"""Fits what each command does: the curves and timings by search, and the rest by robust regression."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from functools import partial

import numpy as np
from msgspec import structs

from auvdiag.estimation.store import Array
from auvdiag.learn.parts import frame
from auvdiag.learn.parts.regression import Regression, Steps
from auvdiag.vehicle import hull
from auvdiag.vehicle.effectors.thruster import Curve
from auvdiag.vehicle.hull import Axis
from auvdiag.vehicle.steps import HISTORY, LEAD, Timing, filtered, step_means


@dataclass(frozen=True)
class Setting:
    """One number that the search may move."""

    start: float
    spread: float
    low: float
    high: float


# The search starts from a typical small thruster, and logs that say little leave it there.
THRUST = {
    "dead_band": Setting(0.05, 0.03, 0.0, 0.25),
    "exponent": Setting(1.8, 0.3, 1.0, 2.5),
    "linear": Setting(0.1, 0.1, 0.0, 0.6),
    "reverse": Setting(1.0, 0.15, 0.5, 1.5),
    "voltage_exponent": Setting(1.0, 0.2, 0.5, 1.4),
}
DRAW = THRUST | {"exponent": Setting(2.7, 0.5, 0.6, 3.5), "linear": Setting(0.1, 0.4, 0.0, 1.0)}
TIMING = {"delay_s": Setting(0.0, 0.1, -0.2, 0.8), "lag_s": Setting(0.15, 0.1, 0.02, 1.0)}
WASHOUT = TIMING | {"washout_s": Setting(1.5, 0.6, 0.3, 6.0)}
# Axes that are read by one sensor, and meet drag alike, share their timing.
GROUPS: tuple[tuple[Axis, ...], ...] = (
    ("roll", "pitch", "yaw"),
    ("surge", "sway"),
    ("heave",),
    ("sink",),
    ("current",),
)


class Fit:
    """The responses to one curve: the motion's to thrust, or the battery's."""

    def __init__(self, steps: Steps, axes: Sequence[Axis]) -> None:
        self.steps, self._is_current = steps, "current" in axes
        self._settings = DRAW if self._is_current else THRUST
        self.curve = steps.thrusters.current if self._is_current else steps.thrusters.thrust
        self.regressions = {axis: Regression(axis, steps) for axis in axes}
        self.patterns: frame.Patterns = {}
        groups = (tuple(axis for axis in group if axis in axes) for group in GROUPS)
        self.timings = {group: Timing(**starts(_timing_settings(group))) for group in groups if group}
        self.settle()

    @property
    def misfit(self) -> float:
        return sum(float(np.log(each.scale)) for each in self.regressions.values())

    def find_patterns(self) -> frame.Patterns:
        steps = self.steps
        known = steps.commanded[:, 1:] & steps.commanded[:, :-1]
        commands = np.diff(step_means(steps.commands[:, HISTORY - LEAD : -LEAD]), axis=1)[known]
        terms = {name: np.diff(term, axis=1)[known] for name, term in steps.terms.items()}
        return frame.find_patterns(
            {axis: it.evidence() for axis, it in self.regressions.items()}, commands, terms
        )

    def settle(self) -> None:
        outputs, terms = self.outputs(self.curve), self.steps.terms
        for _ in range(2):
            drags = dict.fromkeys(("surge", "sway"), 0 * terms["one"])
            for group, timing in self.timings.items():
                felt = filtered(outputs, timing.kernel())
                for axis in group:
                    regression = self.regressions[axis]
                    regression.settle(felt, terms, self.patterns, self._bounds(axis))
                    if axis in drags:
                        drags[axis] = filtered(outputs, timing.drag_kernel()) @ regression.effects
            if not self._is_current:
                terms |= hull.flow(terms, drags["surge"], drags["sway"])

    def _bounds(self, axis: Axis) -> tuple[float, float]:
        """Of an axis's effect, by that of an axis which the logs show better."""
        known, low, high = frame.BOUNDS.get(axis, (axis, 0.0, 0.0))
        if known == axis or known not in self.patterns:
            return -np.inf, np.inf
        size = float(np.abs(self.regressions[known].effects).max())
        return low * size, high * size

    def refine(self) -> None:
        outputs = self.outputs(self.curve)
        for group, timing in self.timings.items():
            self.timings[group] = _improve(
                timing, _timing_settings(group), partial(self._errors, outputs, group)
            )
        self.curve = _improve(self.curve, self._settings, self._errors_of_curve)
        self.settle()

    def outputs(self, curve: Curve) -> Array:
        steps, thrusters = self.steps, structs.replace(self.steps.thrusters, thrust=curve, current=curve)
        return steps.readings.blend(thrusters.output(steps.readings.ends, steps.rows, self._is_current))

    def _errors_of_curve(self, curve: Curve) -> Array:
        outputs = self.outputs(curve)
        return np.concatenate([self._errors(outputs, *each) for each in self.timings.items()])

    def _errors(self, outputs: Array, group: tuple[Axis, ...], timing: Timing) -> Array:
        felt = filtered(outputs, timing.kernel())
        return np.concatenate([self.regressions[axis].fit(felt) for axis in group])


def _improve[Found: (Curve, Timing)](
    best: Found, settings: dict[str, Setting], errors_of: Callable[[Found], Array]
) -> Found:
    """One step of Gauss and Newton's method, halved until it helps."""
    start, spread, low, high = np.array([astuple(each) for each in settings.values()]).T

    def made(values: Array) -> Found:
        return structs.replace(best, **dict(zip(settings, values.tolist(), strict=True)))

    def errors(values: Array) -> Array:
        return np.concatenate([errors_of(made(values)), (values - start) / spread])

    values = np.array([getattr(best, name) for name in settings])
    left = errors(values)
    nudges = np.where(values + spread / 5 > high, -spread, spread) / 5
    slopes = np.array([errors(values + nudge) - left for nudge in np.diag(nudges)]).T / nudges
    pull = -slopes.T @ left
    free = ~((values <= low) & (pull < 0) | (values >= high) & (pull > 0))
    step = np.zeros_like(values)
    step[free] = np.linalg.lstsq(slopes[:, free], -left)[0]
    for share in (1.0, 0.5, 0.25):
        tried = np.clip(values + share * step, low, high)
        if np.sum(errors(tried) ** 2) < left @ left:
            return made(tried)
    return best


def _timing_settings(group: tuple[Axis, ...]) -> dict[str, Setting]:
    return WASHOUT if group[0] in ("surge", "sway", "heave", "sink") else TIMING


def starts(settings: dict[str, Setting]) -> dict[str, float]:
    return {name: setting.start for name, setting in settings.items()}
