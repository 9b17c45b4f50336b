"""What only a dive shows: which way a pose's z points, and whether a barometer is in the water."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from auvdiag.channels import HPA_PER_M
from auvdiag.decode.ardupilot_steps import Values
from auvdiag.decode.profile import Column
from auvdiag.decode.ros.sampling import TopicSample

# No wave lifts a depth sensor's reading this far above the surface.
ABOVE_M = 1.0
# A position may truly be higher, as on a crane, but seldom by this much.
HOISTED_M = 5.0
# A wild reading is over sooner.
LASTING_S = 1.0
# A change of depth, or its worth in pressure, that neither noise nor a lag between them explains.
TELLING_M = 0.5
# Of the larger of their changes, the share by which depth and pressure differ: under the first in the water,
# and over the second in a hull.
WET_SHARE, DRY_SHARE = 0.4, 0.75
_QUANTILES = np.linspace(0, 1, 21)


def highest_m(topic: str) -> float:
    """How far above the surface a topic's z may be, before it must be taken to point down."""
    return ABOVE_M if TopicSample(topic).is_named("depth") else HOISTED_M


class DepthSign:
    """Turns over a depth that rises out of the water. One whose sign a profile states is only spoken of."""

    def __init__(self, source: Column, guessed: bool, say: Callable[[str], None]) -> None:
        self._topic, self._guessed, self._say = source.topic, guessed, say
        self._highest_m = highest_m(source.topic)
        self._sign, self._said = 1.0, False
        self._first_m: float | None = None
        self._least_hpa, self._pressure_m = math.inf, math.nan
        self._above_since, self._deepest_m = math.inf, 0.0

    def see_pressure(self, hpa: float) -> None:
        """The water's absolute pressure. Zero is a field that is not yet set."""
        if hpa > 0:
            self._least_hpa = min(self._least_hpa, hpa)
            self._pressure_m = (hpa - self._least_hpa) / HPA_PER_M

    def mend(self, values: Values, at: float) -> None:
        if (stated_m := values.get("depth")) is None:
            return
        self._first_m = stated_m if self._first_m is None else self._first_m
        # A guessed depth may begin above the surface, as on a deck, or where the air is thin.
        surface_m = min(0.0, self._sign * self._first_m)
        height_m = (surface_m if self._guessed else max(surface_m, -HOISTED_M)) - self._sign * stated_m
        self._above_since = min(self._above_since, at) if height_m > ABOVE_M else math.inf
        if at - self._above_since >= LASTING_S:
            self._judge(height_m)
        values["depth"] = depth_m = self._sign * stated_m
        self._deepest_m = max(self._deepest_m, depth_m)

    def _judge(self, height_m: float) -> None:
        if math.isnan(self._pressure_m):
            has_dived = height_m > max(self._highest_m, self._deepest_m)
        else:
            has_dived = self._pressure_m > height_m / 2
        if self._guessed and has_dived:
            self._sign, self._above_since = -self._sign, math.inf
            self._say(f"the dive shows that depth from {self._topic} was upside down; it is now turned over")
        elif not self._said:
            self._said = True
            self._say(
                f"depth from {self._topic} has risen over {ABOVE_M:g} m above the surface; "
                "if the vehicle is under water, its sign is wrong, and a profile's `negate` mends that"
            )


def follows_depth(pressures_hpa: NDArray[np.float64], depths_m: NDArray[np.float64]) -> bool | None:
    """None until either has changed enough to tell. It compares quantiles, as their times need not match."""
    pressure, depth = np.quantile(pressures_hpa, _QUANTILES) / HPA_PER_M, np.quantile(depths_m, _QUANTILES)
    if max(np.ptp(pressure), np.ptp(depth)) < TELLING_M:
        return None
    share = _spread(pressure - depth) / max(_spread(pressure), _spread(depth))
    return True if share < WET_SHARE else False if share > DRY_SHARE else None


def _spread(values: NDArray[np.float64]) -> float:
    return float(np.mean(np.abs(values - np.median(values))))
