"""Fits what each command does: the curves and timings by search, and the rest by robust regression."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from msgspec import structs
from numpy.lib.stride_tricks import sliding_window_view

from auvdiag.learn.parts import frame
from auvdiag.learn.parts.regression import Regression, Steps
from auvdiag.models.parts import physics
from auvdiag.models.parts.grid import Array
from auvdiag.models.parts.parameters import Axis, Curve, Timing
from auvdiag.models.parts.physics import TERMS

Found = TypeVar("Found", Curve, Timing)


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
    "voltage_exponent": Setting(1.0, 0.5, 0.0, 2.5),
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
        self.curve = Curve(**_starts(self._settings))
        usable = steps.commanded
        commands = physics.step_means(steps.command.value[:, physics.HISTORY - physics.LEAD : -physics.LEAD])
        answered = {}
        for axis, rate, tilt, sign in (("roll", "p", "down_y", 1), ("pitch", "q", "down_x", -1)):
            if axis in axes:
                causes = (steps.terms[..., TERMS.index(rate)], sign * steps.terms[..., TERMS.index(tilt)])
                changes = (
                    np.diff(each, axis=1)[usable[:, 1:] & usable[:, :-1]] for each in (commands, *causes)
                )
                answered[axis] = frame.levelling(*changes)
        uncommanded = frame.uncommanded(
            commands[usable], [each for each in answered.values() if each is not None]
        )
        self.regressions = {axis: Regression(axis, steps, uncommanded, answered.get(axis)) for axis in axes}
        self._rounds = 0
        groups = (tuple(axis for axis in group if axis in axes) for group in GROUPS)
        self.timings = {group: Timing(**_starts(_timing_settings(group))) for group in groups if group}
        self.settle()

    @property
    def misfit(self) -> float:
        return sum(float(np.log(each.scale)) for each in self.regressions.values())

    def settle(self) -> None:
        outputs, terms = self._outputs(self.curve), self.steps.terms
        for _ in range(2):
            drag = np.zeros((*terms.shape[:-1], 2))
            for group, timing in self.timings.items():
                felt = efforts(outputs, physics.kernel(timing))
                for axis in group:
                    regression = self.regressions[axis]
                    regression.settle(felt, terms, is_mature=self._rounds > 1)
                    if axis in ("surge", "sway"):
                        drag[..., int(axis == "sway")] = (
                            efforts(outputs, physics.drag_kernel(timing)) @ regression.effects
                        )
            if not self._is_current:
                physics.add_flow(terms, drag)

    def refine(self) -> None:
        self._rounds += 1
        outputs = self._outputs(self.curve)
        for group, timing in self.timings.items():
            self.timings[group] = _improve(
                timing, _timing_settings(group), partial(self._errors, outputs, group)
            )
        self.curve = _improve(self.curve, self._settings, self._errors_of_curve)
        self.settle()

    def _outputs(self, curve: Curve) -> Array:
        return physics.output(curve, self.steps.command, self.steps.supplied, not self._is_current)

    def _errors_of_curve(self, curve: Curve) -> Array:
        outputs = self._outputs(curve)
        return np.concatenate([self._errors(outputs, *each) for each in self.timings.items()])

    def _errors(self, outputs: Array, group: tuple[Axis, ...], timing: Timing) -> Array:
        felt = efforts(outputs, physics.kernel(timing))
        return np.concatenate([self.regressions[axis].fit(felt) for axis in group])


def efforts(outputs: Array, kernel: Array) -> Array:
    """[stretch, step, thruster]"""
    felt: Array = sliding_window_view(outputs, len(kernel), axis=1)[:, :: physics.STEP_ROWS] @ kernel
    return felt


def _improve(best: Found, settings: dict[str, Setting], errors_of: Callable[[Found], Array]) -> Found:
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


def _starts(settings: dict[str, Setting]) -> dict[str, float]:
    return {name: setting.start for name, setting in settings.items()}
