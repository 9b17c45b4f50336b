"""One axis's response to the thrusters, by robust regression on whitened steps."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auvdiag.learn.parts import frame
from auvdiag.models.parts.grid import Array
from auvdiag.models.parts.parameters import Axis
from auvdiag.models.parts.physics import AXES, STEP_S, TERMS, TERMS_OF, Commands

# Steps of the past from which an axis's remainder is predicted, to whiten it. Two can hold a swell.
ORDER = 2
# For the current, they lie this many gaps between readings apart. Nearer ones differ mostly by errors of
# timing, which would make the effects too small. On the other axes, the autopilot's answers would.
CURRENT_SPACING = 3.0
# Of the Student's t by which bumps and tugs are discounted.
FREEDOM = 4.0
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

    command: Commands
    supplied: Array
    measured: Array
    terms: Array
    # [stretch, step, axis]
    usable: NDArray[np.bool_]
    gaps_s2: Array
    # [stretch, step]: under way, with every command known.
    commanded: NDArray[np.bool_]


class Regression:
    """Each `fit` uses the whitening, the weights and the prior that the last `settle` left."""

    def __init__(self, axis: Axis, steps: Steps, uncommanded: Array, answered: Array | None) -> None:
        self.axis, self._uncommanded, self._answered = axis, uncommanded, answered
        self.usable = steps.usable[..., AXES.index(axis)]
        self.measured = np.where(self.usable, steps.measured[..., AXES.index(axis)], 0.0)
        self.count = count = steps.command.value.shape[-1]
        gap_s = float(np.sqrt(np.mean(steps.gaps_s2[..., AXES.index(axis)][self.usable])))
        self._spacing = max(1, round(CURRENT_SPACING * gap_s / STEP_S)) if axis == "current" else 1
        self._whole = np.all([self._earlier(self.usable, lag) for lag in range(ORDER + 1)], axis=0)
        self._whitening = np.array([1.0, -0.8, *[0.0] * (ORDER - 1)])
        self._weights = np.ones(int(self._whole.sum()))
        self.scale = max(float(np.std(self._whiten(self.measured))), LEAST_NOISE)
        # How much the steps count for, against the prior on the curves and against that on the coefficients.
        self._trust = self._sway = 1.0
        names = TERMS_OF[axis]
        self._damping = np.array([False] * count + [name in DAMPING.get(axis, ()) for name in names])
        self._expected = np.zeros(count + len(names))
        self._firmness = np.diag([0.0] * count + [(name != "one") / TERM_SPREAD**2 for name in names])
        self._usual = USUAL_TURN if axis in DAMPING else USUAL_PUSH
        self._expect(np.ones(count) * 100 * self._usual)

    @property
    def effects(self) -> Array:
        return np.asarray(self.coefficients[: self.count])

    @property
    def remainder(self) -> Array:
        left = self.measured - self.efforts @ self.effects - self.terms @ self.coefficients[self.count :]
        return np.where(self.usable, left, 0.0)

    def fit(self, efforts: Array) -> Array:
        """Returns the errors, whitened, weighted and scaled."""
        self.efforts = efforts
        inputs = np.concatenate([self._whiten(efforts), self._whitened_terms], axis=-1) / self.scale
        weighted = inputs.T * (self._weights * self._sway)
        self._information, self._score = (
            weighted @ inputs + 1e-9 * np.eye(len(weighted)),
            weighted @ self._target,
        )
        information = self._information + self._firmness
        score = self._score + self._firmness @ self._expected
        for _ in range(2):
            wrong = self._damping & (np.linalg.solve(information, score) > 0)
            information[wrong, wrong] *= 1e6
            self._information[wrong, wrong] *= 1e6
        self.covariance = np.linalg.inv(information)
        self.coefficients = self.covariance @ score
        return np.asarray(np.sqrt(self._weights * self._trust) * (self._target - inputs @ self.coefficients))

    def settle(self, efforts: Array, terms: Array, is_mature: bool) -> None:
        """Fits, and renews what the next fit rests on. Symmetry is sought once the fit `is_mature`."""
        self.terms = terms[..., [TERMS.index(name) for name in TERMS_OF[self.axis]]]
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
        self._weights = (FREEDOM + 1) / (FREEDOM + (left / self.scale) ** 2 / (1 + LOOSE**2 * possible))
        claimed = float(self._weights @ shown) + 1e-9
        fair = float(self._weights @ (shown / (1 + (LOOSE / 2) ** 2 * shown))) + 1e-9
        self._trust = fair / claimed / 2
        self._sway = min(self._trust, BEST_KNOWN**-2 / claimed)
        self._prepare()
        self._expect(self.effects)
        self.fit(efforts)
        if is_mature and self.axis != "current":
            self._expect_symmetry()
            self.fit(efforts)

    def strengths(self) -> Array:
        """How far each output's effect stands above the noise, as a chi-squared."""
        shown = self._whiten(self.efforts) * self.effects / self.scale
        return np.asarray(self._weights @ shown**2)

    def _expect(self, effects: Array) -> None:
        own = slice(self.count)
        self._expected[own] = 0.0
        if self.axis == "current":
            self._firmness[own, own] = np.linalg.inv(frame.alike_currents(effects))
        else:
            size = max(float(np.abs(effects).max()), self.scale)
            self._firmness[own, own] = np.eye(self.count) / max(
                size, self._usual
            ) ** 2 + frame.without_effect(self._uncommanded, effects, size)

    def _expect_symmetry(self) -> None:
        own, rest = slice(self.count), slice(self.count, None)
        information = self._information
        absorbed = np.linalg.solve((information + self._firmness)[rest, rest], information[rest, own]).T
        known = information[own, own] - absorbed @ information[rest, own]
        pull = self._score[own] - absorbed @ self._score[rest]
        size = max(float(np.abs(self.effects).max()), self.scale)
        null = frame.without_effect(self._uncommanded, self.effects, size)
        mean, covariance = frame.symmetric(known + null, pull, size, max(size, self._usual), self._answered)
        firmness = np.linalg.inv(covariance)
        self._firmness[own, own] = firmness + null
        self._expected[own] = np.linalg.solve(firmness + null, firmness @ mean)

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
