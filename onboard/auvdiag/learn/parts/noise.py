"""Fits the noise of each axis by the likelihood of a Kalman filter like the tracker's."""

import numpy as np
from numpy.typing import NDArray

from auvdiag.learn.parts.regression import LEAST_NOISE
from auvdiag.models.parts.grid import Array
from auvdiag.models.parts.parameters import Noise
from auvdiag.models.parts.tracker import FREEDOM, LASTING, surprise, weathered

# Each round tries every setting up and down by one of these factors' logarithms, and keeps the best moves.
STRIDES = (2.0, 2.0, 1.5, 1.5, 1.0, 1.0, 0.5, 0.5)
# In steps. What lasts longer is drift.
MEMORY_RANGE = (1.0, 60.0)
# However well the logs fit, a change of thrust is not predicted to better than this share of itself.
LEAST_MISFIT = 0.03


def fit_noise(remainder: Array, change: Array, usable: NDArray[np.bool_], scale: float) -> Noise:
    """Arrays are [stretch, step]; `change` is the squared change of the thrusters' effects."""
    variance = scale**2
    best = np.log([variance / 4, variance / 2, 10.0, variance / 100, *[3e-3, 3e-3, 1e-3, 1e-4] * 2])
    floor = max(variance / 1000, LEAST_NOISE**2 / 10)
    low = np.log([floor, floor, MEMORY_RANGE[0], floor, *[LEAST_MISFIT**2, 1e-8, 1e-8, 1e-8] * 2])
    high = np.log([np.inf, np.inf, MEMORY_RANGE[1], np.inf, *[10] * 8])
    moves = np.concatenate([np.zeros((1, len(best))), np.eye(len(best)), -np.eye(len(best))])
    for stride in STRIDES:
        costs = _costs(np.exp(np.clip(best + stride * moves, low, high)), remainder, change, usable)
        up, down = costs[1:].reshape(2, -1) - costs[0]
        # The least of a parabola through the three, damped since all the settings move at once.
        step = np.clip((down - up) / (2 * np.maximum(up + down, 1e-9)), -1.3, 1.3)
        best = np.clip(best + 0.7 * stride * step, low, high)
    white, disturbance, steps, drift, *growth = np.exp(best).tolist()
    return Noise(white, disturbance, float(np.exp(-1 / steps)), drift, tuple(growth[:4]), tuple(growth[4:]))


def _costs(tried: Array, remainder: Array, change: Array, usable: NDArray[np.bool_]) -> Array:
    white, disturbance, steps, drift = tried.T[:4, :, None]
    memory = np.exp(-1 / steps)
    # The fading disturbance and the drifted level, with their variances and covariance.
    fading, level, both, cost = np.zeros((4, len(tried), len(remainder)))
    fading_var = disturbance / (1 - memory**2) + both
    level_var = both + np.var(remainder[usable]) + LEAST_NOISE**2
    weather = 1 + both
    for left, changed, used in zip(remainder.T, change.transpose(1, 2, 0), usable.T, strict=True):
        fresh, noise = (
            weather * disturbance + tried[:, 8:] @ changed,
            weather * white + tried[:, 4:8] @ changed,
        )
        fading, both = fading * memory, both * memory
        fading_var, level_var = fading_var * memory**2 + fresh, level_var + drift
        error, spread = left - fading - level, fading_var + 2 * both + level_var + noise
        squared = error**2 / spread
        cost += used * (np.log(spread) + (FREEDOM + 1) * np.log1p(squared / FREEDOM))
        weather = np.where(used, weathered(weather, squared), weather)
        extra = spread * surprise(squared)
        lasting = used * extra * LASTING
        fading_var, level_var = fading_var + lasting / 2, level_var + lasting / 2
        to_fading, to_level, weight = fading_var + both, level_var + both, used / (spread + extra)
        fading, level = fading + to_fading * weight * error, level + to_level * weight * error
        fading_var, level_var = fading_var - to_fading**2 * weight, level_var - to_level**2 * weight
        both = both - to_fading * to_level * weight
    return np.asarray(cost.sum(axis=1))
