"""One axis's response to the thrusters, by robust regression on whitened steps."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auvdiag.estimation.store import Array, Mask
from auvdiag.learn.parts import frame
from auvdiag.vehicle.effectors import Thrusters
from auvdiag.vehicle.hull import TERMS_OF, Axis, Terms
from auvdiag.vehicle.prediction import Readings
from auvdiag.vehicle.steps import STEP_S

# Steps of the past from which an axis's remainder is predicted, to whiten it. Two can hold a swell.
ORDER = 2
# For the current, they lie this many gaps between readings apart. Nearer ones differ mostly by errors of
# timing, which would make the effects too small. On the other axes, the autopilot's answers would.
CURRENT_SPACING = 3.0
# Of the Student's t by which bumps and tugs are discounted.
DEGREES_OF_FREEDOM = 4.0
# With less diving than this, the noise cannot be told from the response.
LEAST_S = 45.0
# An output is a thruster if its effect on the motion stands this far above the noise, as a chi-squared.
# Chance gives about 6. Lights and a camera's tilt move nothing.
LEAST_EFFECT = 60.0
# A change of thrust is an outlier only if the response misses by much more than this share of it.
LOOSE = 0.5
# However many steps there are, they err alike, and give an axis's strongest response no better than this
# share.
BEST_KNOWN = 0.02
# These can only oppose the motion. Left free, a speed takes the credit for the acceleration that made it.
DAMPING = {"roll": ("p", "pp"), "pitch": ("q", "qq"), "yaw": ("r", "rr")}
# A term's coefficient, in SI units, is seldom larger than this on a small vehicle.
TERM_SPREAD = 3.0
# No sensor is quieter than this, in any axis's unit. It keeps noiseless simulations finite.
LEAST_NOISE = 1e-3
# A small vehicle's thruster at full gives up to about these rad/s² and m/s².
USUAL_TURN, USUAL_PUSH = 10.0, 2.0


@dataclass
class Steps:
    """Stretches of healthy diving, all of one length: arrays are [stretch, row or step, ...]."""

    # With the curves that the search starts from.
    thrusters: Thrusters
    rows: Array
    # The commands, as shares of full.
    readings: Readings
    measured: dict[Axis, Array]
    terms: Terms
    usable: dict[Axis, Mask]
    gaps_s2: dict[Axis, Array]
    # Under way, with every command known.
    commanded: Mask

    @property
    def commands(self) -> Array:
        return self.readings.blend(self.readings.ends)


class Regression:
    """Each `fit` uses the whitening, the weights and the prior that the last `settle` left."""

    def __init__(self, axis: Axis, steps: Steps) -> None:
        self.axis = axis
        self.usable = steps.usable[axis]
        self.measured = np.where(self.usable, steps.measured[axis], 0.0)
        self.count = count = len(steps.thrusters.channels)
        gap_s = float(np.sqrt(np.mean(steps.gaps_s2[axis][self.usable])))
        self._spacing = max(1, round(CURRENT_SPACING * gap_s / STEP_S)) if axis == "current" else 1
        self._whole = np.all([self._earlier(self.usable, lag) for lag in range(ORDER + 1)], axis=0)
        self._whitening = np.array([1.0, -0.8, *[0.0] * (ORDER - 1)])
        self._weights = np.ones(int(self._whole.sum()))
        self.scale = max(float(np.std(self._whiten(self.measured))), LEAST_NOISE)
        # How much the steps count for, against the prior on the curves and against that on the coefficients.
        self._trust = self._sway = 1.0
        names = TERMS_OF[axis]
        self._damping = np.array([False] * count + [name in DAMPING.get(axis, ()) for name in names])
        self._prior_mean = np.zeros(count + len(names))
        self._prior_precision = np.diag([0.0] * count + [(name != "one") / TERM_SPREAD**2 for name in names])
        self._usual = USUAL_TURN if axis in DAMPING else USUAL_PUSH
        self._expect(np.ones(count) * self._usual * (100 if axis == "current" else 1))

    @property
    def effects(self) -> Array:
        return np.asarray(self.coefficients[: self.count])

    @property
    def remainder(self) -> Array:
        left = self.measured - self.efforts @ self.effects - self.terms @ self.coefficients[self.count :]
        return np.asarray(np.where(self.usable, left, 0.0))

    def fit(self, efforts: Array) -> Array:
        """Returns the errors, whitened, weighted and scaled."""
        self.efforts = efforts
        inputs = np.concatenate([self._whiten(efforts), self._whitened_terms], axis=-1) / self.scale
        weighted = inputs.T * (self._weights * self._sway)
        self._information, self._score = (
            weighted @ inputs + 1e-9 * np.eye(len(weighted)),
            weighted @ self._target,
        )
        information, score = self._information + self._prior_precision, self._score
        score = score + self._prior_precision @ self._prior_mean
        for _ in range(2):
            wrong = self._damping & (np.linalg.solve(information, score) > 0)
            information[wrong, wrong] *= 1e6
            self._information[wrong, wrong] *= 1e6
        self.coefficients = np.linalg.solve(information, score)
        return np.asarray(np.sqrt(self._weights * self._trust) * (self._target - inputs @ self.coefficients))

    def settle(
        self, efforts: Array, terms: Terms, patterns: frame.Patterns, bounds: tuple[float, float]
    ) -> None:
        """Fits, and renews what the next fit rests on. The effect of its own pattern lies within `bounds`."""
        self.terms = np.stack([terms[name] for name in TERMS_OF[self.axis]], axis=-1)
        self._prepare()
        self.fit(efforts)
        remainder, root = self.remainder, np.sqrt(self._weights)
        now, *past = (self._earlier(remainder, lag)[self._whole] * root for lag in range(ORDER + 1))
        self._whitening = np.concatenate([[1.0], -np.linalg.lstsq(np.transpose(past), now)[0]])
        left = self._whiten(remainder)
        self.scale = max(float(np.sqrt(np.mean(self._weights * left**2))), LEAST_NOISE)
        # The great changes of thrust teach the most, so they are no outliers even where they fit loosely.
        # Were that judged by the effects found so far, effects that are too small would confirm themselves.
        shown = (self._whiten(efforts) @ self.effects / self.scale) ** 2
        stirred = (self._whiten(efforts) ** 2).sum(axis=1)
        possible = np.maximum(
            shown, stirred * np.sum((self._whiten(self.measured) / self.scale) ** 2) / stirred.sum()
        )
        self._weights = (DEGREES_OF_FREEDOM + 1) / (
            DEGREES_OF_FREEDOM + (left / self.scale) ** 2 / (1 + LOOSE**2 * possible)
        )
        claimed = float(self._weights @ shown) + 1e-9
        fair = float(self._weights @ (shown / (1 + (LOOSE / 2) ** 2 * shown))) + 1e-9
        self._trust = fair / claimed / 2
        self._sway = min(self._trust, BEST_KNOWN**-2 / claimed)
        self._prepare()
        self._expect(self.effects)
        self.fit(efforts)
        if patterns:
            own, largest = slice(self.count), float(np.abs(self.effects).max())
            mean, covariance = frame.effects_prior(self.axis, patterns, self.evidence(), largest, bounds)
            self._prior_precision[own, own], self._prior_mean[own] = np.linalg.inv(covariance), mean
            self.fit(efforts)

    def strengths(self) -> Array:
        """How far each output's effect stands above the noise, as a chi-squared."""
        shown = self._whiten(self.efforts) * self.effects / self.scale
        return np.asarray(self._weights @ shown**2)

    def evidence(self) -> frame.Evidence:
        """On the effects alone, with the hull's terms marginalised."""
        own, rest, information = slice(self.count), slice(self.count, None), self._information
        absorbed = np.linalg.solve(
            (information + self._prior_precision)[rest, rest], information[rest, own]
        ).T
        known = information[own, own] - absorbed @ information[rest, own]
        return frame.Evidence(known, self._score[own] - absorbed @ self._score[rest])

    def _expect(self, effects: Array) -> None:
        """The prior until the frame is known."""
        own, size = slice(self.count), self._usual
        is_current = self.axis == "current"
        prior = frame.currents_covariance(effects) if is_current else size**2 * np.eye(self.count)
        self._prior_precision[own, own], self._prior_mean[own] = np.linalg.inv(prior), 0.0

    def _prepare(self) -> None:
        self._whitened_terms, self._target = (
            self._whiten(self.terms),
            self._whiten(self.measured) / self.scale,
        )

    def _whiten(self, values: Array) -> Array:
        whitened: Any = sum(weight * self._earlier(values, lag) for lag, weight in enumerate(self._whitening))
        return np.asarray(whitened[self._whole])

    def _earlier(self, values: NDArray[Any], lag: int) -> NDArray[Any]:
        return np.asarray(values[:, (ORDER - lag) * self._spacing : values.shape[1] - lag * self._spacing])
