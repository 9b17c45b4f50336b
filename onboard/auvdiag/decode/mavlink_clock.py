"""Puts every message on the vehicle's clock, although some carry no time and some a time that wraps."""

import math
from typing import Generic, TypeVar

Item = TypeVar("Item")

# Microsecond stamps are often 32 bits wide, and wrap after 71 minutes.
WRAP_S = 2**32 / 1e6
# Receive time stands in for this long after a stamp. Past it, the link may have stalled with a backlog.
TRUST_S = 0.4
# A vehicle that sends no stamp for this long, or for this many messages, is timed by their arrival.
WAIT_S = 2.0
MAX_WAITING = 100
# A microsecond stamp further than this from the millisecond ones is on another clock, such as Unix time.
AGREE_S = 1.0


class VehicleClock(Generic[Item]):
    def __init__(self) -> None:
        # The latest stamp, and when it arrived.
        self._anchor: tuple[float, float] | None = None
        self._has_milliseconds = False
        self._latest = -math.inf
        self._waiting: list[tuple[Item, float]] = []
        self._by_arrival = False

    def stamp(self, item: Item, at: float, boot_ms: int | None, usec: int | None) -> list[tuple[Item, float]]:
        """The items whose time is now known. One with no stamp may wait for the next that has one."""
        t = self._stated(at, boot_ms, usec)
        self._waiting.append((item, at))
        if t is not None:
            if self._anchor is not None and t < self._anchor[0] - TRUST_S:
                self._latest = -math.inf
            self._anchor, self._by_arrival = (t, at), False
        elif not self._by_arrival and (self._anchor is None or at - self._anchor[1] > TRUST_S):
            if at - self._waiting[0][1] < WAIT_S and len(self._waiting) < MAX_WAITING:
                return []
            self._by_arrival = True
        stamp, stamped_at = self._anchor or (0.0, 0.0)
        timed = []
        for waited, arrived in self._waiting:
            estimate = max(stamp + (arrived - stamped_at), self._latest - TRUST_S)
            self._latest = max(self._latest, estimate)
            timed.append((waited, estimate))
        self._waiting.clear()
        return timed

    def _stated(self, at: float, boot_ms: int | None, usec: int | None) -> float | None:
        if boot_ms:
            t = boot_ms / 1e3
            self._has_milliseconds = True
        elif not usec or usec >= 1e14:
            return None
        else:
            t = usec / 1e6
            if self._anchor is not None:
                stamp, stamped_at = self._anchor
                t += WRAP_S * round((stamp - t) / WRAP_S)
                if self._has_milliseconds and not -TRUST_S < t - stamp < at - stamped_at + AGREE_S:
                    return None
        if self._anchor is None:
            self._latest = -math.inf
        return t
