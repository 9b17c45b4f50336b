"""A recording's events, with what is known to have been true while it was made."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from auvdiag.channels import SURFACE_M, is_command
from auvdiag.events import Event, NavSample
from auvdiag.learn.labels import NORMAL, Span

Array = NDArray[np.float64]
# Over a longer gap between two readings the log says nothing. A glider logs every 4 or 5 s.
MAX_GAP_S = 10.0


class Situation(Struct, frozen=True):
    """Something that a sound vehicle meets at work, such as a wall or a load."""

    from_s: float
    to_s: float
    # The labels that are true of it: as an advisory, and at any severity.
    advisories: tuple[str, ...] = ()
    alarms: tuple[str, ...] = ()
    # Whether the vehicle is kept from moving freely.
    held: bool = False


class Log(Struct, frozen=True):
    name: str
    # Gone through more than once, so it cannot be an iterator.
    events: Iterable[Event]
    labels: Sequence[Span] = (Span(0.0, math.inf, NORMAL),)
    situations: Sequence[Situation] = ()
    # The `at` from which all seconds count, and the seconds that are used.
    start_at: float = 0.0
    from_s: float = 0.0
    to_s: float = math.inf

    def __iter__(self) -> Iterator[Event]:
        return self.between()

    def between(self, from_s: float = 0.0, to_s: float = math.inf) -> Iterator[Event]:
        from_s, to_s = max(from_s, self.from_s), min(to_s, self.to_s)
        return (event for event in self.events if from_s <= event.at - self.start_at < to_s)

    @property
    def faults(self) -> list[Span]:
        return [span for span in self.labels if span.is_fault]

    @property
    def healthy(self) -> list[Span]:
        """What a fault leaves behind is not known, so this ends with the first onset."""
        onset_s = min((span.from_s for span in self.faults), default=math.inf)
        return [span for span in self.labels if span.label == NORMAL and span.from_s < onset_s]


class Series(Struct, frozen=True):
    """One channel's readings."""

    at_s: Array
    # By the vehicle's own clock.
    t: Array
    values: Array

    def between(self, from_s: float, to_s: float) -> Array:
        return self.values[(from_s <= self.at_s) & (self.at_s < to_s)]


class Outline(Struct, frozen=True):
    """A log's depth and commands, from which its twins, onsets and uses of each part are found."""

    depth: Series | None
    commands: dict[str, Series]
    pwm_stopped: float | None
    # The samples' times, and the seconds spent under water by each. With no depth, all of them count.
    at_s: Array
    submerged_s: Array

    @classmethod
    def of(cls, log: Log) -> "Outline":
        readings: dict[str, list[tuple[float, float, float]]] = {}
        times_s, stopped = [], None
        for event in log.between():
            if type(event) is NavSample:
                times_s.append(at_s := event.at - log.start_at)
                stopped = event.pwm_stopped or stopped
                for name, value in event.values.items():
                    if (name == "depth" or is_command(name)) and value is not None and math.isfinite(value):
                        readings.setdefault(name, []).append((at_s, event.t, value))
        series = {name: Series(*np.array(rows, float).T) for name, rows in readings.items()}
        depth = series.pop("depth", None)
        times = depth.at_s if depth else np.array(times_s or [log.from_s])
        gaps_s = np.diff(times, prepend=times[0])
        counted = (gaps_s <= MAX_GAP_S) & (depth.values > SURFACE_M if depth else True)
        return cls(depth, series, stopped, times, np.cumsum(gaps_s * counted))

    def under_water_s(self, from_s: float = 0.0, to_s: float = math.inf) -> float:
        before, after = np.interp([from_s, to_s], self.at_s, self.submerged_s)
        return float(after - before)

    def moment_s(self, share: float) -> float:
        """When this share of the time under water had passed."""
        index = self.submerged_s.searchsorted(share * self.submerged_s[-1], "right")
        return float(self.at_s[min(int(index), len(self.at_s) - 1)])


def within(stretches: Iterable[Span | Situation], at_s: float) -> bool:
    return any(each.from_s <= at_s < each.to_s for each in stretches)
