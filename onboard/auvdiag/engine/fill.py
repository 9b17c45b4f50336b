"""Fills lost readings by the first paper's two methods."""

import numpy as np
from numpy.typing import NDArray

from auvdiag.channels import ANGLES
from auvdiag.events import Floats, Mask
from auvdiag.features import View
from auvdiag.models.card import Card


def fill(raw: Floats, card: Card) -> View:
    """`raw` is [channel, time], with NaN where a reading was lost. It is not changed."""
    real = raw == raw
    if np.count_nonzero(real) == real.size:
        return View(raw)
    present, known = real.any(axis=1), real
    if np.count_nonzero(present) < len(present):
        means = np.array(card.means or 0.0, np.float32).reshape(-1, 1)
        raw, known = np.where(real, raw, means), real | ~present[:, None]
    if card.fill == "forward":
        return View(_forward(raw, known), real)
    return View(_local_mean(raw, known, [name in ANGLES for name in card.channels]), real)


def _forward(raw: Floats, real: Mask) -> Floats:
    """Repeats each reading up to the next. Before a channel's first, that first one stands in."""
    places = real.ravel().nonzero()[0]
    readings = raw.take(places)
    rows = np.arange(0, raw.size, raw.shape[1])
    places[places.searchsorted(rows)] = rows
    spans = np.empty_like(places)
    np.subtract(places[1:], places[:-1], out=spans[:-1])
    spans[-1] = raw.size - places[-1]
    return readings.repeat(spans).reshape(raw.shape)


def _local_mean(raw: Floats, real: Mask, angles: list[bool]) -> Floats:
    """The mean of the two readings before and the two after, or of as many of those as exist."""
    readings = raw[real].astype(np.float64)
    counts = real.sum(axis=1)
    ends = counts.cumsum()
    lost = (~real).ravel().nonzero()[0]
    row = lost // raw.shape[1]
    following = lost - np.arange(len(lost))
    first = np.maximum(following - 2, (ends - counts)[row])
    last = np.minimum(following + 2, ends[row])

    # Unwrapping makes neighbouring angles continuous, so that 179 and -179 average to 180.
    is_angle = np.array(angles)
    turns = np.rint(np.diff(readings) / 360) * is_angle.repeat(counts)[1:]
    unwound: NDArray[np.float64] = np.concatenate(([0.0], turns.cumsum())) * 360
    sums = np.concatenate(([0.0], (readings - unwound).cumsum()))
    means = (sums[last] - sums[first]) / (last - first) + unwound[first]
    lowest = np.where(np.maximum.reduceat(readings, ends - counts) > 180, 0, -180)[row]
    means = np.where(is_angle[row], (means - lowest) % 360 + lowest, means)

    values = raw.copy()
    values.ravel()[lost] = means
    return values
