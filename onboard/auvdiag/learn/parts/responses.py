"""Fits what each command does: the curves and timings by search, and the rest by robust regression."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from msgspec import structs
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from auvdiag.models.parts import physics
from auvdiag.models.parts.grid import Array
from auvdiag.models.parts.parameters import Axis, Curve, Timing
from auvdiag.models.parts.physics import AXES, TERMS, TERMS_OF

Found = TypeVar("Found", Curve, Timing)

# Steps of the past from which an axis's remainder is predicted, to whiten it. Two can hold a swell.
ORDER = 2
# Of the Student's t by which bumps and tugs are discounted.
FREEDOM = 4.0
# A change of thrust is an outlier only if the response misses by much more than this share of it.
LOOSE = 0.5
# These can only oppose the motion. Left free, a speed takes the credit for the acceleration that made it.
DAMPING = {"roll": ("p", "pp"), "pitch": ("q", "qq"), "yaw": ("r", "rr")}
# A mixer never commands some combinations, such as two thrusters against each other. Their effect is taken
# to be nil, within this share of the others': that is exact for a symmetric frame.
UNCOMMANDED = 0.05
# Thrusters of one vehicle draw the same current within about this share.
CURRENT_SPREAD = 0.05
# No sensor is quieter than this, in any axis's unit. It keeps noiseless simulations finite.
LEAST_NOISE = 1e-3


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
DRAW = THRUST | {"exponent": Setting(2.7, 0.4, 1.0, 3.5)}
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


@dataclass
class Steps:
    """Stretches of healthy diving, all of one length: arrays are [stretch, row or step, ...]."""

    command: Array
    supplied: Array
    measured: Array
    terms: Array
    # [stretch, step, axis]
    usable: NDArray[np.bool_]


class Regression:
    """One axis. Each `fit` uses the whitening and weights that the last `reweigh` left."""

    def __init__(self, axis: Axis, steps: Steps) -> None:
        self.axis = axis
        self.usable = steps.usable[..., AXES.index(axis)]
        self.measured = np.where(self.usable, steps.measured[..., AXES.index(axis)], 0.0)
        self.terms = steps.terms[..., [TERMS.index(name) for name in TERMS_OF[axis]]]
        self.whole = np.all([_earlier(self.usable, lag) for lag in range(ORDER + 1)], axis=0)
        self.whitening = np.array([1.0, -0.8, *[0.0] * (ORDER - 1)])
        self.weights = np.ones(int(self.whole.sum()))
        self.scale = max(float(np.std(self.whiten(self.measured))), LEAST_NOISE)
        count = steps.command.shape[-1]
        self.count = count
        self.coefficients = np.zeros(count + self.terms.shape[-1])
        # What the effects are expected to be like before the logs are seen, for a typical effect of 1.
        self._shape = (
            1 + CURRENT_SPREAD**2 * np.eye(count) if axis == "current" else _commanded(steps.command)
        )
        damping = DAMPING.get(axis, ())
        self._damping = np.array([False] * count + [name in damping for name in TERMS_OF[axis]])
        self._typical = 1e3 * self.scale

    def whiten(self, values: Array) -> Array:
        whitened = sum(weight * _earlier(values, lag) for lag, weight in enumerate(self.whitening))
        return np.asarray(whitened)[self.whole]

    def take_terms(self, terms: Array) -> None:
        self.terms = terms[..., [TERMS.index(name) for name in TERMS_OF[self.axis]]]
        self._whitened_terms, self._target = self.whiten(self.terms), self.whiten(self.measured) / self.scale

    def fit(self, efforts: Array) -> Array:
        """Returns the errors, whitened, weighted and scaled."""
        self.efforts = efforts
        inputs = np.concatenate([self.whiten(efforts), self._whitened_terms], axis=-1) / self.scale
        weighted = inputs.T * self.weights
        information = _ridged(weighted @ inputs)
        information[: self.count, : self.count] += np.linalg.inv(self._shape) / self._typical**2
        for _ in range(2):
            wrong = self._damping & (np.linalg.solve(information, weighted @ self._target) > 0)
            information[wrong, wrong] *= 1e6
        self.covariance = np.linalg.inv(information)
        self.coefficients = self.covariance @ (weighted @ self._target)
        return np.asarray(np.sqrt(self.weights) * (self._target - inputs @ self.coefficients))

    def reweigh(self) -> None:
        remainder = self.remainder
        past = np.stack([_earlier(remainder, lag)[self.whole] for lag in range(1, ORDER + 1)], axis=-1)
        root = np.sqrt(self.weights)
        memory = np.linalg.lstsq(past * root[:, None], _earlier(remainder, 0)[self.whole] * root)[0]
        self.whitening = np.concatenate([[1.0], -memory])
        left = self.whiten(remainder)
        self.scale = max(float(np.sqrt(np.mean(self.weights * left**2))), LEAST_NOISE)
        # The great changes of thrust teach the most, so they are no outliers even where they fit loosely.
        thrust = self.whiten(self.efforts) @ self.effects
        self.weights = (FREEDOM + 1) / (FREEDOM + left**2 / (self.scale**2 + (LOOSE * thrust) ** 2))
        self._typical = max(float(np.sqrt(np.mean(self.effects**2))), self.scale)

    def strengths(self) -> Array:
        """How far each output's effect stands above the noise, as a chi-squared."""
        shown = self.whiten(self.efforts) * self.effects / self.scale
        return np.asarray(self.weights @ shown**2)

    @property
    def effects(self) -> Array:
        return self.coefficients[: self.count]

    @property
    def remainder(self) -> Array:
        return np.where(
            self.usable,
            self.measured - self.efforts @ self.effects - self.terms @ self.coefficients[self.count :],
            0.0,
        )


class Fit:
    """The responses to one curve: the motion's to thrust, or the battery's."""

    def __init__(self, steps: Steps, axes: Sequence[Axis]) -> None:
        self._steps, self._is_current = steps, "current" in axes
        self._settings = DRAW if self._is_current else THRUST
        self.curve = Curve(**_starts(self._settings))
        self.regressions = {axis: Regression(axis, steps) for axis in axes}
        groups = (tuple(axis for axis in group if axis in axes) for group in GROUPS)
        self.timings = {group: Timing(**_starts(_timing_settings(group))) for group in groups if group}
        self.settle()

    @property
    def misfit(self) -> float:
        return sum(float(np.log(each.scale)) for each in self.regressions.values())

    def settle(self) -> None:
        outputs, terms = self._outputs(self.curve), self._steps.terms
        for _ in range(2):
            drag = np.zeros((*terms.shape[:-1], 2))
            for group, timing in self.timings.items():
                felt = efforts(outputs, physics.kernel(timing))
                for axis in group:
                    regression = self.regressions[axis]
                    regression.take_terms(terms)
                    regression.fit(felt)
                    regression.reweigh()
                    regression.take_terms(terms)
                    if axis in ("surge", "sway"):
                        drag[..., int(axis == "sway")] = (
                            efforts(outputs, physics.drag_kernel(timing)) @ regression.effects
                        )
            if not self._is_current:
                physics.add_flow(terms, drag)

    def refine(self) -> None:
        outputs = self._outputs(self.curve)
        for group, timing in self.timings.items():
            self.timings[group] = _improve(
                timing, _timing_settings(group), partial(self._errors, outputs, group)
            )
        self.curve = _improve(self.curve, self._settings, self._errors_of_curve)
        self.settle()

    def _outputs(self, curve: Curve) -> Array:
        outputs = physics.output(curve, self._steps.command, self._steps.supplied)
        return np.abs(outputs) if self._is_current else outputs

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


def _ridged(information: Array) -> Array:
    """Keeps a term that is always zero, or that repeats another, solvable."""
    return information + np.diag(1e-6 * np.diag(information) + 1e-9)


def _timing_settings(group: tuple[Axis, ...]) -> dict[str, Setting]:
    return WASHOUT if group[0] in ("surge", "sway", "heave", "sink") else TIMING


def _starts(settings: dict[str, Setting]) -> dict[str, float]:
    return {name: setting.start for name, setting in settings.items()}


def _earlier(values: NDArray[Any], lag: int) -> NDArray[Any]:
    return values[:, ORDER - lag : values.shape[1] - lag]


def _commanded(command: Array) -> Array:
    """A covariance that is 1 for combinations of thrusters that are commanded, and small for the others."""
    flat = command.reshape(-1, command.shape[-1])
    power, directions = np.linalg.eigh(flat.T @ flat)
    share = np.maximum(power, 0) / (np.maximum(power, 0) + 0.01 * power.mean() + 1e-12)
    covariance: Array = (directions * (share**2 + UNCOMMANDED**2)) @ directions.T
    return covariance
