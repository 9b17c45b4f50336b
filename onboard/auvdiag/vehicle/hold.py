"""Whether something holds the vehicle, under each hypothesis: a wall, the bottom, a tether or its own grip.

It is Page's test that an axis is better predicted with no effector acting. A hold that lasts goes into the
axis's gain, which then shows it.
"""

import numpy as np

from auvdiag.estimation.bank import Indices
from auvdiag.estimation.store import Array, Mask, Store, stored
from auvdiag.vehicle.filters import Filters
from auvdiag.vehicle.hypotheses import INERT
from auvdiag.vehicle.parameters import Vehicle

# Each step's log likelihood ratio is discounted by this share of its size, and by this much.
DISCOUNT, DRIFT = 0.25, 0.02
# An axis is held while the sum is above the first, and surely above the second. It stops at the last.
HELD, SURELY, MOST = 3.0, 8.0, 12.0
# A fault may be why the vehicle seemed held, so it starts this far below the limit, to show that.
GRACE = 1.0
# An axis that has lost this share of its gain is held.
LOST_GAIN = 0.55


class Hold:
    def __init__(self, vehicle: Vehicle, filters: Filters, store: Store) -> None:
        self._filters, self._sums = filters, stored(store, "held", filters.gain.shape)
        # Many logs never show the sway, so its model may be far off.
        self._shows = ~vehicle.among(("sway", "current"))

    def are_held(self, surely: bool = False) -> Mask:
        """For each hypothesis."""
        is_numb = (self._filters.gain < -LOST_GAIN) & self._shows & (not self._filters.in_air)
        return np.asarray(((self._sums > (SURELY if surely else HELD)) | is_numb).any(axis=1))

    def release(self) -> None:
        self._sums[:] = 0.0

    def branch(self, sources: Indices) -> None:
        self._sums[:] = self._sums[sources]

    def enter(self, entered: Mask, moves_current: Mask) -> None:
        """A change that the current would not show also takes back most of the gain that was lost."""
        np.minimum(self._sums, HELD - GRACE, out=self._sums, where=entered)
        gain = self._filters.gain
        np.maximum(gain, -LOST_GAIN / 2, out=gain, where=entered & ~moves_current[:, None])

    def update(self, log_likelihoods: Array) -> None:
        ratios = log_likelihoods[INERT] - log_likelihoods
        self._sums += (ratios - DISCOUNT * np.abs(ratios) - DRIFT) * self._shows
        self._sums.clip(0, MOST, out=self._sums)
