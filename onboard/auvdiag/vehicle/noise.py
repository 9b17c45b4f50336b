"""How much the model may miss by on each axis in each step, from what was learnt and what is commanded."""

from typing import NamedTuple

import numpy as np

from auvdiag.estimation.store import Array
from auvdiag.vehicle.disturbance import ECHO, activity, curve_errors
from auvdiag.vehicle.parameters import Vehicle

# Dead bands and start-up leave this share of an effector's full effect unknown, however calm the water.
LEAST_NOISE = 0.01
# A change may fall anywhere between two readings. Each squared second of gap beyond the usual adds these
# multiples of the step's squared change, and of its noise.
GAP_DOUBT, GAP_NOISE = 1.0, 5.0
# Of whatever an effector gives beyond the most that it gave in the logs, as a share of that.
EXTRAPOLATION_SD = 0.5


class Variances(NamedTuple):
    """[step, axis]: of the white noise, and of what is added to the fading disturbance and to the level."""

    white: Array
    fading: Array
    level: Array


class NoiseModel:
    def __init__(self, vehicle: Vehicle) -> None:
        responses, noises = vehicle.responses, [response.noise for response in vehicle.responses]
        self.white, self.fading, self.memory, self._drift, self._curve, self._hull = np.array(
            [
                (it.white, it.disturbance, it.memory, it.drift, it.curve_growth, it.hull_growth)
                for it in noises
            ]
        ).T
        self._reach = np.array([each.reach for each in noises])[:, None, None]
        self._growth = np.array([(each.white_growth, each.disturbance_growth) for each in noises])
        self._usual_gaps = np.array([response.gaps_s2 for response in responses])
        self._effects = vehicle.effects[:, None]
        self.constants = np.array([response.terms.get("one", 0.0) for response in responses])
        full = np.abs(self._effects).max(axis=(1, 2)) * ~vehicle.among(("current",))
        self._least = (LEAST_NOISE * full) ** 2 * (1 - self.memory**2)

    def beyond_calm(self, efforts: Array, passive: Array, gaps_s2: Array) -> Variances:
        """Arrays are [axis, step, ...], and the commanded `efforts` have the steps that `activity` needs."""
        causes = activity(efforts * self._effects)
        white, fading = (self._growth @ causes.transpose(0, 2, 1)).transpose(1, 2, 0)
        doubt = GAP_DOUBT * causes[..., :2].max(axis=-1).T + GAP_NOISE * (self.white + self.fading)
        white += np.maximum(gaps_s2.T - self._usual_gaps, 0) * doubt
        white += self._hull * (passive.T - self.constants) ** 2
        level = self._drift + self._curve * curve_errors(efforts, self._effects).T
        unknown = np.diff(efforts - efforts.clip(-self._reach, self._reach), axis=1)[:, ECHO:] * self._effects
        level += EXTRAPOLATION_SD**2 * (unknown.sum(axis=-1) ** 2 + (unknown**2).sum(axis=-1)).T
        return Variances(white, fading + self._least, level)
