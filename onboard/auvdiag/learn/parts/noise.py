"""Fits the noise of each axis by the likelihood of the tracker's own filter."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from auvdiag.estimation.store import Array
from auvdiag.learn.parts.regression import LEAST_NOISE
from auvdiag.vehicle.disturbance import Disturbances
from auvdiag.vehicle.parameters import Noise

# Each round tries every setting up and down by one of these factors' logarithms, and keeps the best moves.
STRIDES = (2.0, 2.0, 1.5, 1.5, 1.0, 1.0, 0.5, 0.5)
# In steps. What lasts longer is drift.
MEMORY_RANGE = (1.0, 60.0)
# However well the logs fit, a change of thrust is not predicted to better than this share of itself.
LEAST_MISFIT = 0.03


class Unexplained(NamedTuple):
    """What an axis's regression leaves. Arrays are [stretch, step, ...]."""

    # NaN where the step is not usable.
    remainder: Array
    # Of `activity`, the curve's errors and the hull's.
    causes: Array
    scale: float


def fit_noise(axes: Sequence[Unexplained]) -> list[Noise]:
    """The axes are independent. They share one batch of filters, since the loop over steps costs the most."""
    remainders = np.stack([each.remainder.T for each in axes], axis=1)
    causes = np.stack([each.causes.transpose(1, 2, 0) for each in axes], axis=1)
    best, low, high = np.stack([_start_and_bounds(each.scale**2) for each in axes], axis=1)[:, :, None]
    count = best.shape[-1]
    moves = np.concatenate([np.zeros((1, count)), np.eye(count), -np.eye(count)])
    for stride in STRIDES:
        costs = _costs(np.exp(np.clip(best + stride * moves, low, high)), remainders, causes)
        up, down = np.split(costs[:, 1:] - costs[:, :1], 2, axis=1)
        # The least of a parabola through the three, damped since all the settings move at once.
        step = np.clip((down - up) / (2 * np.maximum(up + down, 1e-9)), -1.3, 1.3)
        best = np.clip(best + 0.7 * stride * step[:, None], low, high)
    return [_noise(settings) for settings in np.exp(best[:, 0])]


def _start_and_bounds(variance: float) -> Array:
    """The logarithms of the settings to start from, of the lowest and of the highest."""
    floor = max(variance / 1000, LEAST_NOISE**2 / 10)
    start = [variance / 4, variance / 2, 10.0, variance / 100, *[3e-3, 3e-3, 1e-3, 1e-4] * 2, 1e-3, 1e-2]
    low = [floor, floor, MEMORY_RANGE[0], floor, *[LEAST_MISFIT**2, 1e-8, 1e-8, 1e-8] * 2, 1e-8, 1e-8]
    high = [np.inf, np.inf, MEMORY_RANGE[1], np.inf, *[10] * 10]
    return np.log(np.array([start, low, high]))


def _noise(settings: Array) -> Noise:
    white, disturbance, steps, drift, *growth = settings.tolist()
    figures = (white, disturbance, float(np.exp(-1 / steps)), drift, growth[:4], growth[4:8], *growth[8:])
    return msgspec.convert(dict(zip(Noise.__struct_fields__, figures, strict=False)), Noise)


def _costs(tried: Array, remainders: Array, causes: Array) -> Array:
    """Minus twice the log likelihood of each trial, as [axis, trial]. The filters are [axis, trial, stretch].

    `tried` is [axis, trial, setting], `remainders` [step, axis, stretch], and `causes` [step, axis, cause,
    stretch].
    """
    white, disturbance, steps, drift = np.moveaxis(tried[..., :4, None], 2, 0)
    memory, found = np.exp(-1 / steps), Disturbances((), (*tried.shape[:2], remainders.shape[-1]), {})
    found.filter.restart("level", np.nanvar(remainders, axis=(0, 2))[:, None, None] + LEAST_NOISE**2)
    found.filter.restart("fading", disturbance / (1 - memory**2))
    transition, jacobian = np.array([np.ones_like(memory), memory]), np.ones_like(found.filter.mean)
    process, scale, cost = drift * jacobian, found.noise_scale, np.zeros_like(found.noise_scale)
    for left, cause in zip(remainders[:, :, None], causes, strict=True):
        activity, curve, hull = cause[:, :4], cause[:, 4:5], cause[:, 5:]
        process[found.filter.index["level"]] = drift + tried[..., 12:13] * curve
        process[found.filter.index["fading"]] = scale * disturbance + tried[..., 8:12] @ activity
        noise = scale * white + tried[..., 4:8] @ activity + tried[..., 13:] * hull
        step = found.step(left, jacobian, transition, process, noise)
        cost += step.log_variance + step.deviance
    return np.asarray(cost.sum(axis=-1))
