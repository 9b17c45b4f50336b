"""The filter for what the commands leave unexplained on an axis. Learning fits its noise by its likelihood.

    measured − predicted = level + fading + the other states × their regressors + white noise

The level is a random walk, such as ballast or lights, and the fading disturbance a first-order Gauss-Markov
process, such as a tether or a swell.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from auvdiag.estimation import robust
from auvdiag.estimation.kalman import Innovation, KalmanFilter
from auvdiag.estimation.store import Array, Store, stored
from auvdiag.vehicle.steps import STEP_S

# A change of thrust upsets the prediction for this many steps more, while the speed settles.
ECHO = 3
# Tugs and lights are so common that no single error counts for more than this chi-squared.
WILDEST = 12.0
# This share of an outlier is expected to last in the level, and as much again in the fading disturbance.
LASTING = 0.35
# The noise follows the weather with this time constant, but is never taken for less than was learnt.
WEATHER_S = 8.0


class Step(NamedTuple):
    innovation: Innovation
    gain: Array
    # Minus twice the log likelihood is the sum of these two. The first is zero where nothing was measured.
    log_variance: Array
    deviance: Array


class Disturbances:
    def __init__(
        self, others: Sequence[str], batch: tuple[int, ...], store: Store, largest_jump: ArrayLike = np.inf
    ) -> None:
        """`largest_jump` is the variance of the greatest sudden change that can last."""
        self._largest_jump = largest_jump
        self.filter = KalmanFilter(("level", "fading", *others), batch, store)
        self._lasting = slice(self.filter.index["fading"] + 1)
        self.noise_scale = stored(store, "noise_scale", batch, 1.0)

    def step(self, residual: Array, jacobian: Array, transition: Array, process: Array, white: Array) -> Step:
        self.filter.predict(transition, process)
        found = self.filter.innovation(residual, jacobian, white)
        squared, variance = found.value**2 / found.variance, found.variance
        deviance = robust.deviance(squared)
        # An outlier may be a bump, a tug or a new level; the steps that follow tell which.
        extra = variance * robust.inflation(squared, np.minimum(deviance, WILDEST))
        lasting = np.minimum(LASTING * extra, self._largest_jump)
        self.filter.variance[self._lasting] += lasting
        found.cross_covariance[self._lasting] += lasting
        found = found._replace(variance=variance + extra)
        scale = robust.adapted_scale(self.noise_scale, squared, STEP_S / WEATHER_S)
        np.copyto(self.noise_scale, scale, where=found.measured)
        return Step(found, self.filter.update(found), np.log(variance) * found.measured, deviance)


def activity(effects: Array) -> Array:
    """What the model's errors grow with, as squares: [..., step, cause] from [..., step, effector].

    The causes are each effector's own change, the change of their sum, its echo in the steps before, and the
    sum itself. The first `ECHO` + 1 steps only lead up to the rest.
    """
    change = effects[..., 1:, :] - effects[..., :-1, :]
    net = change.sum(axis=-1) ** 2
    causes = np.empty((*net.shape[:-1], net.shape[-1] - ECHO, 4))
    causes[..., 0], causes[..., 1] = (change[..., ECHO:, :] ** 2).sum(axis=-1), net[..., ECHO:]
    causes[..., 2] = sum(net[..., lag : lag - ECHO] for lag in range(ECHO)) / ECHO
    causes[..., 3] = effects[..., ECHO + 1 :, :].sum(axis=-1) ** 2
    return causes


def curve_errors(efforts: Array, effects: Array) -> Array:
    """[..., step], as squares, from the same steps as `activity`.

    An error of the curve lasts as long as the command does, so each change of command moves the level. For
    its size it is greatest near the dead band. It is partly each effector's own, and partly common to all.
    """
    errors = np.diff(np.sign(efforts) * np.sqrt(np.abs(efforts)), axis=-2)[..., ECHO:, :] * effects
    return np.asarray(errors.sum(axis=-1) ** 2 + (errors**2).sum(axis=-1))
