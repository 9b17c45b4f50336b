"""Fits the noise of each axis by the likelihood of the tracker's own filter."""

import msgspec
import numpy as np

from auvdiag.estimation.store import Array, Mask
from auvdiag.learn.parts.regression import LEAST_NOISE
from auvdiag.vehicle.disturbance import Disturbances
from auvdiag.vehicle.parameters import Noise

# Each round tries every setting up and down by one of these factors' logarithms, and keeps the best moves.
STRIDES = (2.0, 2.0, 1.5, 1.5, 1.0, 1.0, 0.5, 0.5)
# In steps. What lasts longer is drift.
MEMORY_RANGE = (1.0, 60.0)
# However well the logs fit, a change of thrust is not predicted to better than this share of itself.
LEAST_MISFIT = 0.03


def fit_noise(remainder: Array, causes: Array, usable: Mask, scale: float) -> Noise:
    """Arrays are [stretch, step, ...]. `causes` are of `activity`, the curve's errors and the hull's."""
    variance = scale**2
    best = np.log(
        [variance / 4, variance / 2, 10.0, variance / 100, *[3e-3, 3e-3, 1e-3, 1e-4] * 2, 1e-3, 1e-2]
    )
    floor = max(variance / 1000, LEAST_NOISE**2 / 10)
    low = np.log([floor, floor, MEMORY_RANGE[0], floor, *[LEAST_MISFIT**2, 1e-8, 1e-8, 1e-8] * 2, 1e-8, 1e-8])
    high = np.log([np.inf, np.inf, MEMORY_RANGE[1], np.inf, *[10] * 10])
    moves = np.concatenate([np.zeros((1, len(best))), np.eye(len(best)), -np.eye(len(best))])
    for stride in STRIDES:
        costs = _costs(np.exp(np.clip(best + stride * moves, low, high)), remainder, causes, usable)
        up, down = costs[1:].reshape(2, -1) - costs[0]
        # The least of a parabola through the three, damped since all the settings move at once.
        step = np.clip((down - up) / (2 * np.maximum(up + down, 1e-9)), -1.3, 1.3)
        best = np.clip(best + 0.7 * stride * step, low, high)
    white, disturbance, steps, drift, *growth = np.exp(best).tolist()
    figures = (white, disturbance, float(np.exp(-1 / steps)), drift, growth[:4], growth[4:8], *growth[8:])
    return msgspec.convert(dict(zip(Noise.__struct_fields__, figures, strict=False)), Noise)


def _costs(tried: Array, remainder: Array, causes: Array, usable: Mask) -> Array:
    """Minus twice the log likelihood of each setting that is tried. The filters are [setting, stretch]."""
    white, disturbance, steps, drift = tried.T[:4, :, None]
    memory, found = np.exp(-1 / steps), Disturbances((), (len(tried), len(remainder)), {})
    found.filter.restart("level", np.var(remainder[usable]) + LEAST_NOISE**2)
    found.filter.restart("fading", disturbance / (1 - memory**2))
    transition, jacobian = np.array([np.ones_like(memory), memory]), np.ones_like(found.filter.mean)
    process, scale, cost = drift * jacobian, found.noise_scale, np.zeros(len(tried))
    for left, cause in zip(np.where(usable, remainder, np.nan).T, causes.transpose(1, 2, 0), strict=True):
        *_, curve, hull = cause
        process[found.filter.index["level"]] = drift + tried[:, 12:13] * curve
        process[found.filter.index["fading"]] = scale * disturbance + tried[:, 8:12] @ cause[:4]
        noise = scale * white + tried[:, 4:8] @ cause[:4] + tried[:, 13:] * hull
        step = found.step(left, jacobian, transition, process, noise)
        cost += (step.log_variance + step.deviance).sum(axis=1)
    return cost
