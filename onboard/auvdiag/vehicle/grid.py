"""Readings that come at any rates, and with losses, as rows on one time grid."""

import math
from bisect import bisect_right
from collections.abc import Mapping

import numpy as np
from msgspec import Struct

from auvdiag.estimation.store import Array

ROW_S = 0.1
# Readings closer than this are averaged, so that a fast sensor's vibration does not alias.
MERGE_S = 0.07
# A straight line bridges a gap up to this long: five readings lost in a row at ArduSub's default 2 Hz.
MAX_GAP_S = 3.2
# What the grid gives for each cell: the value, the seconds between the readings around it, and those two.
PLANES = 4
VALUE, GAP, EARLIER, LATER = range(PLANES)
# Battery monitors are often read more seldom than they are logged. A repeat within this time is no reading.
HELD, HELD_S = ("voltage", "current"), 1.15
# After a leap of the clock by more than this, nothing that came before leads up to what follows.
LEAP_S = 10.0


class Series(Struct):
    times_s: list[float] = []
    values: list[float] = []
    # How many readings the last point averages, and when the first of them came.
    merged: int = 0
    opened_s: float = -math.inf


class Grid(Struct):
    """Holds each channel's readings until the rows that need them have been taken."""

    series: dict[str, Series]
    # The time of the next row to take.
    next_s: float
    latest_s: float

    @classmethod
    def of(cls, channels: tuple[str, ...], time_s: float) -> "Grid":
        return cls({name: Series() for name in channels}, time_s, time_s)

    def is_leap(self, time_s: float) -> bool:
        return abs(time_s - self.latest_s) > LEAP_S

    def add(self, time_s: float, readings: Mapping[str, float], under_way: float) -> None:
        if time_s > self.latest_s:
            self.latest_s = time_s
        for name, value in (*readings.items(), ("under_way", float(under_way))):
            series = self.series.get(name)
            if series is None:
                continue
            since_s = time_s - series.opened_s
            if name in HELD and since_s < HELD_S and value == series.values[-1]:
                continue
            if since_s >= MERGE_S:
                series.times_s.append(time_s)
                series.values.append(value)
                series.merged, series.opened_s = 1, time_s
            # Attitude wraps at 180°, where a mean is nonsense.
            elif since_s >= 0 and name != "roll":
                series.merged += 1
                series.times_s[-1] += (time_s - series.times_s[-1]) / series.merged
                series.values[-1] += (value - series.values[-1]) / series.merged

    def is_ready(self, count: int) -> bool:
        """Whether every channel that is still heard has reached the end of the next `count` rows."""
        end_s = self.next_s + (count - 1) * ROW_S
        if self.latest_s < end_s + MERGE_S:
            return False
        given_up_s = self.latest_s - MAX_GAP_S
        return not any(
            each.times_s and given_up_s < each.times_s[-1] < end_s for each in self.series.values()
        )

    def take(self, count: int) -> Array:
        """[plane, row, channel], with NaN where nothing is known."""
        wanted = self.next_s + ROW_S * np.arange(count)
        self.next_s += count * ROW_S
        planes = np.full((PLANES, count, len(self.series)), np.nan)
        planes[GAP] = MAX_GAP_S
        # Channels of one message share their times, and are worked out together.
        groups: list[tuple[list[float], list[int], list[Series]]] = []
        for column, series in enumerate(self.series.values()):
            if len(series.times_s) > 1:
                group = next((each for each in groups if each[0] == series.times_s), None)
                if group is None:
                    groups.append(group := (series.times_s.copy(), [], []))
                group[1].append(column)
                group[2].append(series)
        for times_s, columns, members in groups:
            known, read = np.array(times_s), np.array([series.values for series in members]).T
            after = known[1:-1].searchsorted(wanted) + 1
            gap = known[after] - known[after - 1]
            share = (wanted - known[after - 1]) / gap
            share[(gap > MAX_GAP_S) | (np.abs(share - 0.5) > 0.5 + 1e-6)] = np.nan
            found = np.empty((PLANES, count, len(columns)))
            found[EARLIER], found[LATER], found[GAP] = (
                read[after - 1],
                read[after],
                np.minimum(gap, MAX_GAP_S)[:, None],
            )
            found[VALUE] = found[EARLIER] + share[:, None] * (found[LATER] - found[EARLIER])
            planes[..., columns] = found
            used = max(bisect_right(times_s, self.next_s - ROW_S) - 1, 0)
            for series in members:
                del series.times_s[:used], series.values[:used]
        return planes
