"""Where a navigation model declines to judge: data unlike its own, or a channel that arrives too slowly."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from auvdiag.channels import describe
from auvdiag.engine.streams.navigation.fill import fill
from auvdiag.engine.streams.navigation.windowing import MIN_READINGS
from auvdiag.events import Floats
from auvdiag.models.card import Card, Ranges
from auvdiag.models.features import extractor
from auvdiag_training.navigation.windows import slide

# This share of the training windows at each end does not widen a range.
TAIL = 0.01
# How many times slower than the IMU a channel is tried, on this many healthy windows.
SLOWDOWNS, TRIED_WINDOWS = (2, 4, 10), 100
# The share of healthy windows that may turn into faults.
TOLERATED = 0.1
# The limit lies this far below the slowdown that failed, since live rates are estimates.
MARGIN = 0.8


def fit_ranges(names: tuple[str, ...], summaries: Floats, margin: float, tolerated: int) -> Ranges:
    """Each end moves outwards by `margin` times its distance from the median."""
    low, median, high = np.quantile(summaries.astype(float), [TAIL, 0.5, 1 - TAIL], axis=0)
    # A figure that never varied must still survive rounding to float32.
    slack = 1e-4 * (1 + np.abs(median))
    low, high = low - margin * (median - low) - slack, high + margin * (high - median) + slack
    return Ranges(names, tuple(low.tolist()), tuple(high.tolist()), tolerated)


def fit_slowdowns(
    healthy: list[Floats], card: Card, network: Callable[[Floats], ArrayLike]
) -> dict[str, float]:
    """A limit for each channel whose slowness would make health look like a fault."""
    stride = 1 + sum(values.shape[1] for values in healthy) // TRIED_WINDOWS
    views = [view for values in healthy for view in slide(values, MIN_READINGS * SLOWDOWNS[-1], stride, card)]
    extract = extractor(card)

    def share_ok(row: int, slowdown: int) -> float:
        features = []
        for view in views:
            raw = np.where(True if view.real is None else view.real, view.values, np.nan)
            raw[row] = np.where(np.arange(raw.shape[1]) % slowdown, np.nan, view.values[row])
            features.append(extract(fill(raw, card))[0])
        outputs = np.asarray(network(np.stack(features)))
        return float(np.mean((outputs[:, :-1].argmax(axis=1) == card.normal) & (outputs[:, -1] <= 1)))

    limits = {}
    for row, name in enumerate(card.channels):
        if views and describe(name).sensor != "imu":
            least = share_ok(row, 1) - TOLERATED
            if failed := next((each for each in SLOWDOWNS if share_ok(row, each) < least), None):
                limits[name] = MARGIN * failed
    return limits
