"""Fills lost readings by the first paper's two methods."""

import numpy as np
from numpy.typing import NDArray

from auvdiag.channels import ANGLES
from auvdiag.events import Floats, Mask
from auvdiag.models.card import Card
from auvdiag.models.features import View

Places = NDArray[np.intp]


def fill(raw: Floats, card: Card) -> View:
    """`raw` is [channel, time], with NaN where a reading was lost. It is not changed."""
    real = raw == raw
    if np.count_nonzero(real) == real.size:
        return View(raw)
    # The readings of all channels lie in one flat array, each channel's between two bounds.
    places = real.ravel().nonzero()[0]
    rows = np.arange(0, raw.size + 1, raw.shape[1])
    bounds = places.searchsorted(rows)
    counts = (bounds[1:] - bounds[:-1]).tolist()
    if 0 in counts:
        means = np.array(card.means or 0.0, np.float32).reshape(-1, 1)
        values = fill(np.where(real.any(axis=1, keepdims=True), raw, means), card).values
    elif card.fill == "forward":
        values = _forward(raw, places, bounds, rows)
    else:
        values = _local_mean(raw, real, bounds, [name in ANGLES for name in card.channels])
    return View(values, real, counts)


def _forward(raw: Floats, places: Places, bounds: Places, rows: Places) -> Floats:
    """Repeats each reading up to the next. Before a channel's first, that first one stands in."""
    starts = np.empty(len(places) + 1, np.intp)
    starts[:-1] = places
    starts[bounds] = rows
    return raw.take(places).repeat(starts[1:] - starts[:-1]).reshape(raw.shape)


def _local_mean(raw: Floats, real: Mask, bounds: Places, angles: list[bool]) -> Floats:
    """The mean of the two readings before and the two after, or of as many of those as exist."""
    readings = raw[real].astype(np.float64)
    lost = (~real).ravel().nonzero()[0]
    row = lost // raw.shape[1]
    following = lost - np.arange(len(lost))
    first = np.maximum(following - 2, bounds[row])
    last = np.minimum(following + 2, bounds[row + 1])

    # Unwrapping makes neighbouring angles continuous, so that 179 and -179 average to 180.
    is_angle = np.array(angles)
    turns = np.rint(np.diff(readings) / 360) * is_angle.repeat(np.diff(bounds))[1:]
    unwound: NDArray[np.float64] = np.concatenate(([0.0], turns.cumsum())) * 360
    sums = np.concatenate(([0.0], (readings - unwound).cumsum()))
    means = (sums[last] - sums[first]) / (last - first) + unwound[first]
    lowest = np.where(np.maximum.reduceat(readings, bounds[:-1]) > 180, 0, -180)[row]
    means = np.where(is_angle[row], (means - lowest) % 360 + lowest, means)

    values = raw.copy()
    values.ravel()[lost] = means
    return values
