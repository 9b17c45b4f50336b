"""Gives each row a time of its own where rows share a stamp: whole seconds, float32, or a clock that sticks.

Live, the time of arrival tells such rows apart. A file has only the stamps round them to go by.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice, pairwise
from operator import attrgetter
from statistics import median, median_low
from typing import NamedTuple

import numpy as np

from auvdiag.events import Event, NavSample

# So many stamps show how the clock ticks. The limit on rows bounds the look ahead, and memory.
SURVEYED_STAMPS = 25
MAX_ROWS = 50_000
# A wait of more ticks than this holds a pause.
PAUSE_TICKS = 1.5
# Fewer rows than this under one stamp may be duplicates or a burst. More may show a stuck clock.
STUCK_ROWS = 5
# Twice the tick of float32 seconds since 1970. Rows that outlast it are not held back for the next stamp.
MAX_TICK_S = 256.0
# The usual step follows a change of rate within about five stamps.
ADAPTATION = 0.2
# Printed to its eight digits, a float32 time since 1970 is a multiple of this.
FLOAT32_PRINTED_S = 100
# 2001, in seconds since 1970. No vehicle has been up for that long.
MIN_DATE_S = 1e9


class Pace(NamedTuple):
    # The usual time between rows and between stamps. None where the stamps cannot show it.
    step_s: float | None
    tick_s: float
    # The most rows that were seen under one stamp.
    most_rows: int
    printed_float32: bool = False

    def stamp(self, t: float) -> float:
        return float(np.float32(t)) if self.printed_float32 else t


def survey(events: Iterable[Event], rate_hz: float | None) -> Pace:
    """`rate_hz` stands in where there are too few stamps."""
    samples = islice((each for each in events if type(each) is NavSample), MAX_ROWS)
    groups = islice(groupby(samples, attrgetter("t")), SURVEYED_STAMPS)
    counts = [(t, _instants(list(rows), False)[-1] + 1) for t, rows in groups]
    most = max((rows for _, rows in counts), default=0)
    printed = most >= STUCK_ROWS and all(t > MIN_DATE_S and t % FLOAT32_PRINTED_S == 0 for t, _ in counts)
    pace = Pace(1 / rate_hz if rate_hz else None, 0.0, most, printed)
    # The first stamp was joined part-way, and the last has no end.
    whole = counts[1:] if most >= STUCK_ROWS else counts
    ticks = [(pace.stamp(end) - pace.stamp(t), rows) for (t, rows), (end, _) in pairwise(whole) if end > t]
    if not ticks:
        return pace
    step_s = median(tick_s / rows for tick_s, rows in ticks)
    return pace._replace(step_s=step_s, tick_s=median_low(tick_s for tick_s, _ in ticks))


def spread(events: Iterable[Event], pace: Pace) -> Iterator[Event]:
    """The events in their order, with `t` rewritten only where it repeats or has been stuck."""
    if pace.step_s is None:
        yield from events
        return
    clock = _Clock(pace, pace.step_s)
    held: list[Event] = []
    stamp, most_held = None, min(MAX_ROWS, max(STUCK_ROWS, MAX_TICK_S / pace.step_s))
    for event in events:
        if type(event) is NavSample:
            if event.t != stamp and stamp is not None:
                if not (clock.is_plain and len(held) == 1):
                    clock.place(held, pace.stamp(stamp), pace.stamp(event.t))
                yield from held
                held = []
            stamp = event.t
        held.append(event)
        if len(held) >= most_held:
            clock.place(held, pace.stamp(stamp or 0.0), None)
            yield from held
            held = []
    clock.place(held, pace.stamp(stamp or 0.0), None)
    yield from held


class _Clock:
    def __init__(self, pace: Pace, step_s: float) -> None:
        self._pace, self._step_s = pace, step_s
        self._coarse = pace.tick_s > PAUSE_TICKS * step_s
        self._first = True
        # Whether a row that is alone under its stamp needs no placing.
        self.is_plain = not self._coarse
        # The time that the clock lost while stuck, and the rows already placed under the present stamp.
        self._lost_s, self._placed = 0.0, 0

    def place(self, events: list[Event], stamp: float, following: float | None) -> None:
        rows = [each for each in events if type(each) is NavSample]
        instants = _instants(rows, not self._coarse)
        count = self._placed + (instants[-1] + 1 if rows else 0)
        start, step_s = stamp + self._lost_s, self._step_s
        if following is not None and following > stamp and count:
            even_s = (following - stamp) / count
            if self._placed or (count >= STUCK_ROWS and even_s < step_s / STUCK_ROWS):
                self._lost_s += max(0.0, count * step_s - (following - stamp))
            elif self._first and self._coarse:
                # The log began part-way through this tick.
                step_s = min(step_s, even_s)
                start += max(0.0, min(self._pace.tick_s, following - stamp) - count * step_s)
            elif following - stamp > PAUSE_TICKS * self._pace.tick_s:
                step_s = min(step_s, even_s)
            else:
                step_s = even_s
                self._step_s += ADAPTATION * (even_s - self._step_s) * self._coarse
        for row, instant in zip(rows, instants, strict=True):
            row.t = start + (self._placed + instant) * step_s
        self._first, self._placed = False, count if following is None else 0
        self.is_plain = not (self._coarse or self._placed or self._lost_s)


def _instants(rows: list[NavSample], may_be_duplicates: bool) -> list[int]:
    """Numbers the moments among rows of one stamp. A row of other channels, or a duplicate, shares one."""
    numbers, number, seen, previous = [], 0, set[str](), None
    for row in rows:
        duplicate = (
            previous is not None
            and len(rows) < STUCK_ROWS
            and (may_be_duplicates or row.seq is not None)
            and (row.seq, row.values) == (previous.seq, previous.values)
        )
        if not (duplicate or seen.isdisjoint(row.values)):
            number += 1
            seen.clear()
        seen.update(row.values)
        numbers.append(number)
        previous = row
    return numbers
