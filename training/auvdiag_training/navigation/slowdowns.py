"""How much more slowly than the IMU each other channel may arrive, before health looks like a fault."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from auvdiag.channels import describe
from auvdiag.engine.diagnoser import MIN_READINGS
from auvdiag.engine.streams.navigation.fill import fill
from auvdiag.events import Floats
from auvdiag.models.card import Card
from auvdiag.models.features import extractor
from auvdiag_training.navigation.windows import Window

SLOWDOWNS = (2, 4, 10)
MAX_WINDOWS = 300
# The share of healthy windows that may turn into faults.
TOLERATED = 0.1
# The limit lies this far below the slowdown that failed, since live rates are estimates.
MARGIN = 0.8


def fit_slowdowns(
    windows: Sequence[Window], card: Card, network: Callable[[Floats], ArrayLike]
) -> dict[str, float]:
    """A limit for each channel that needs one."""
    healthy = [each.view for each in windows if each.stretch.label == card.normal and each.view.real is None]
    whole = [view.values for view in healthy if view.values.shape[1] > MIN_READINGS * SLOWDOWNS[-1]]
    extract = extractor(card)

    def share_ok(row: int, slowdown: int) -> float:
        features = []
        for values in whole[:MAX_WINDOWS]:
            raw = values.copy()
            raw[row, np.arange(raw.shape[1]) % slowdown > 0] = np.nan
            features.append(extract(fill(raw, card))[0])
        return float(np.mean(np.asarray(network(np.stack(features))).argmax(axis=1) == card.normal))

    limits = {}
    for row, name in enumerate(card.channels):
        if whole and describe(name).sensor != "imu":
            least = share_ok(row, 1) - TOLERATED
            if failed := next((each for each in SLOWDOWNS if share_ok(row, each) < least), None):
                limits[name] = MARGIN * failed
    return limits
