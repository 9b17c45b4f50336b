"""One time for a vehicle's messages, whose stamps may be unset, stale, or from several clocks."""

from typing import Any

# A stamp this close to the time that its arrival implies is on the clock that we follow. It is also how
# long that clock may go unheard before another is taken up.
AGREE_S = 1.0
# Readings that were taken together are stamped this close, in any order.
TOGETHER_S = 0.015


class StampClock:
    """It follows stamps, which have no transport jitter. A message with no good one goes by its arrival."""

    def __init__(self, origin_s: float) -> None:
        self._latest_s = self._offset_s = 0.0
        # The last stamp that was followed, on our time, and when it arrived.
        self._followed_s, self._followed_at = origin_s, 0.0
        self._has_clock = False

    def read(self, message: Any, at: float) -> float:
        """It never runs backwards, and never leaps."""
        waited_s = at - self._followed_at
        t = self._followed_s + waited_s
        stamp = getattr(getattr(message, "header", None), "stamp", None)
        if stamp_s := getattr(stamp, "sec", 0) + getattr(stamp, "nanosec", 0) / 1e9:
            gained_s = stamp_s + self._offset_s - self._followed_s
            fits = (0 if waited_s > TOGETHER_S else -TOGETHER_S) < gained_s < waited_s + AGREE_S
            if self._has_clock and fits and gained_s > waited_s - AGREE_S:
                t = self._followed_s = stamp_s + self._offset_s
                self._followed_at = at
            elif not self._has_clock or waited_s > AGREE_S:
                self._has_clock, self._offset_s, self._followed_s, self._followed_at = (
                    True,
                    t - stamp_s,
                    t,
                    at,
                )
        self._latest_s = max(self._latest_s, t)
        return self._latest_s
