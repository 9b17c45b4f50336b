"""A filter for each hypothesis and axis: its disturbances, and the error of its gain."""

import math

import numpy as np

from auvdiag.estimation import robust
from auvdiag.estimation.bank import Indices
from auvdiag.estimation.store import Array, Mask, Store, stored
from auvdiag.vehicle.disturbance import Disturbances, Step
from auvdiag.vehicle.hull import TURNS
from auvdiag.vehicle.hypotheses import MAX_LEAD, PRESENT, Hypotheses
from auvdiag.vehicle.noise import NoiseModel, Variances
from auvdiag.vehicle.parameters import Vehicle
from auvdiag.vehicle.steps import STEP_S

# Standard deviations of an axis's gain, which a skid or a battery moves, and of the current sensor's; and the
# time in which they may wander as far again.
GAIN_SD, CURRENT_GAIN_SD, GAIN_S = 0.2, 0.1, 300.0
# While thrusters may suck air, the gains of the axes that they lift wander this far in a step.
AIR_GAIN_SD = 0.1
# Trim differs by dive by about this share of what one effector can do, and ballast by all of it.
TRIM_SD = 0.2
# A lasting turning moment from outside grows by about this share of it in a step.
TUG_SD = 0.15
# A current sensor may rest anywhere within about this many amperes of zero, and elsewhere on another day.
OFFSET_SD_A = 100.0
# Lights and payloads switch about this many on and off. All that can be switched off draws no more than this.
LOAD_SD_A, LOADS_A = 1.5, 4.0


class Filters:
    """Arrays are [hypothesis, axis]. The current, where there is one, is the last axis."""

    def __init__(self, vehicle: Vehicle, noise: NoiseModel, size: int, store: Store) -> None:
        self._noise, shape = noise, (size, len(vehicle.axes))
        self._is_current = is_current = vehicle.among(("current",))
        self._is_turn, self._is_lifted = (
            vehicle.among(TURNS),
            vehicle.among(("roll", "pitch", "heave", "sink")),
        )
        full = np.abs(vehicle.effects).max(axis=1)
        level_sd = np.select([is_current, self._is_turn], [OFFSET_SD_A, TRIM_SD * full], full)
        jump_sd = np.select([is_current, self._is_turn], [LOAD_SD_A, TUG_SD * full], np.inf)
        gain_variance, gain_memory = np.where(is_current, CURRENT_GAIN_SD, GAIN_SD) ** 2, 1 - STEP_S / GAIN_S
        usual = noise.fading / (1 - noise.memory**2 + 1e-3)
        self._prior = {"level": level_sd**2 + usual, "fading": usual, "gain": gain_variance}
        self._wander = gain_variance * (1 - gain_memory**2)

        self._disturbances = Disturbances(("gain",), shape, store, jump_sd**2)
        self._filter, self._at = self._disturbances.filter, self._disturbances.filter.index
        self.level, self.fading, self.gain = map(self.state, self._prior)
        self.transition = np.ones((len(self._at), 1, shape[1]))
        self.transition[self._at["fading"]], self.transition[self._at["gain"]] = noise.memory, gain_memory
        self.jacobian, self._process = np.ones_like(self._filter.mean), np.zeros_like(self._filter.mean)
        # What the effectors were last predicted to give.
        self.predicted = stored(store, "predicted", shape)
        # The current's level cannot fall below this, so a thruster's missing current cannot pass for a load.
        self._least_a = stored(store, "least_a", (1,), np.nan)
        self._in_air = stored(store, "in_air", (1,))

    @property
    def in_air(self) -> bool:
        return bool(self._in_air[0])

    def state(self, name: str) -> Array:
        return np.asarray(self._filter.mean[self._at[name]])

    def begin(self) -> None:
        self._filter.mean[:] = self._filter.covariance[:] = 0.0
        self._disturbances.noise_scale[:], self._least_a[:] = 1.0, np.nan
        for name, variance in self._prior.items():
            self._filter.restart(name, variance)

    def resume(self) -> None:
        """After a time unseen, in which the water and the load may have changed."""
        known = self._filter.variance[self._at["level"]] + LOAD_SD_A**2
        self._filter.restart("level", np.where(self._is_current, known, self._prior["level"]))
        self._filter.restart("fading", self._prior["fading"])

    def rest(self, current_a: float) -> None:
        """This is the current with every effector at rest, read while there was no motion to judge."""
        self.level[:, self._is_current] = current_a - self._noise.constants[self._is_current]
        self._filter.restart("level", self._prior["level"] * ~self._is_current)
        self._least_a[:] = np.nan

    def set_in_air(self, in_air: bool) -> None:
        """What the air did to the gains ends with it."""
        gain = self._at["gain"]
        if self.in_air and not in_air:
            self.gain[:, self._is_lifted] = 0.0
            self._filter.restart("gain", np.minimum(self._filter.variance[gain], self._prior["gain"]))
        self._in_air[:] = in_air
        self._process[gain] = self._wander + AIR_GAIN_SD**2 * in_air * self._is_lifted

    def branch(self, sources: Indices) -> None:
        """Each hypothesis takes over the filters of the one that its path now comes from."""
        for each in (self._filter.mean, self._filter.covariance, self._disturbances.noise_scale):
            each[:] = each.take(sources, axis=-2)

    def enter(self, hypotheses: Hypotheses, sources: Indices, entered: Mask) -> Array:
        """Just after `branch`, on the `entered` axes. Returns the variance that this adds to each level."""
        self._filter.variance[self._at["gain"]] += entered * hypotheses.gain_variances[:, None]
        # Unless it marks a jump, a hypothesis takes over with the level at which it predicts as its source.
        jump = (self.predicted[sources] - self.predicted) * (1 + self.gain)
        self.level += jump * ~hypotheses.is_sudden[np.arange(len(sources)), sources, None]
        return np.asarray((jump * hypotheses.spreads[:, None]) ** 2)

    def step(self, residual: Array, predicted: Array, added: Variances, has_current: bool) -> Step:
        at, scale, noise = self._at, self._disturbances.noise_scale, self._noise
        self.predicted[:] = self.jacobian[at["gain"]] = predicted
        self._process[at["level"]] = added.level
        self._process[at["fading"]] = scale * noise.fading + added.fading
        white = scale * noise.white + added.white
        step = self._disturbances.step(
            residual - predicted, self.jacobian, self.transition, self._process, white
        )
        if has_current:
            amps = self.level[:, -1]
            if math.isnan(self._least_a[0]):
                sd = math.sqrt(self._filter.variance[at["level"], PRESENT, -1])
                self._least_a[:] = amps[PRESENT] - 3 * sd - LOADS_A
            np.maximum(amps, self._least_a, out=amps)
        return step

    def implausibility(self, levels: Array) -> Array:
        """Minus the log prior of each hypothesis's levels: a lasting moment from outside, and other loads."""
        turns, least_a = self._is_turn, self._least_a[0]
        found = robust.deviance(levels[:, turns] ** 2 / self._prior["level"][turns]).sum(axis=1)
        if not math.isnan(least_a):
            found += np.minimum((levels[:, -1] - least_a - LOADS_A) ** 2 / LOADS_A**2, MAX_LEAD)
        return np.asarray(found / 2)
