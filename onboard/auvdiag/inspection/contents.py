"""What a recording holds: its channels, their rates and their gaps. Memory is bounded."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
from msgspec import Struct, field

from auvdiag.channels import describe
from auvdiag.events import AutopilotReport, Event, NavSample, Skipped, VibPacket
from auvdiag.recordings.chunks import LATE_S
from auvdiag.replay.autopilot import AutopilotLog
from auvdiag.replay.clock import Clock

# Telemetry jitters by up to twice its period, so a gap is a wait of more than this many usual ones.
GAP_PERIODS = 2.5
MAX_CAUSES = 5


class ChannelContents(Struct):
    name: str
    unit: str
    readings: int
    # Leaving the gaps out. None with fewer than two readings.
    rate_hz: float | None
    low: float
    high: float
    gaps: int
    longest_gap_s: float | None
    # Seconds from the start of the recording at which the longest gap ended.
    longest_gap_end_s: float | None


class Contents(Struct):
    seconds: float = 0.0
    channels: list[ChannelContents] = []
    # Samples or packets missing from a sender's sequence.
    lost: int = 0
    restarts: int = 0
    skipped: int = 0
    first_skipped: list[str] = []
    clock: Clock = field(default_factory=Clock)
    autopilot: AutopilotLog = field(default_factory=AutopilotLog)


class _Tally:
    def __init__(self) -> None:
        self.readings = 0
        self.low, self.high = math.inf, -math.inf
        self.rate_hz: float | None = None
        self._last: float | None = None
        # How many waits there were of each length, to two digits, and their exact sum.
        self._waits: Counter[float] = Counter()
        self._waited: defaultdict[float, float] = defaultdict(float)
        self._longest = (0.0, 0.0)

    def add(self, t: float, elapsed: float, low: float, high: float, count: int = 1) -> None:
        self.readings += count
        self.low, self.high = min(self.low, low), max(self.high, high)
        if self._last is not None and t > self._last:
            wait = t - self._last
            self._waits[rounded := float(f"{wait:.2g}")] += 1
            self._waited[rounded] += wait
            self._longest = max(self._longest, (wait, elapsed))
        self._last = t

    def summary(self, name: str, unit: str) -> ChannelContents:
        waits = sorted(self._waits)
        counts = np.cumsum([self._waits[wait] for wait in waits])
        usual = waits[int(np.searchsorted(counts, counts[-1] / 2))] if waits else 0.0
        steady = [wait for wait in waits if wait <= GAP_PERIODS * usual]
        count = sum(self._waits[wait] for wait in steady)
        rate_hz = self.rate_hz or (count / sum(self._waited[wait] for wait in steady) if steady else None)
        gaps = self._waits.total() - count
        longest = self._longest if gaps else (None, None)
        return ChannelContents(name, unit, self.readings, rate_hz, self.low, self.high, gaps, *longest)


def contents_of(events: Iterable[Event], clock: Clock) -> Contents:
    result = Contents(clock=clock)
    tallies: defaultdict[tuple[str, str], _Tally] = defaultdict(_Tally)
    previous: dict[tuple[type, str], NavSample | VibPacket] = {}
    start = None
    for event in events:
        start = event.at if start is None else start
        elapsed = clock.read(event)
        result.seconds = max(result.seconds, event.at - start)
        if isinstance(event, AutopilotReport):
            result.autopilot.add(elapsed, event)
        if isinstance(event, Skipped):
            result.skipped += event.count
            result.first_skipped += [event.cause][: MAX_CAUSES - len(result.first_skipped)]
            continue
        if isinstance(event, NavSample):
            sender = event.input
            for name, value in event.values.items():
                if value is not None and math.isfinite(value):
                    tallies[name, describe(name).unit].add(event.t, elapsed, value, value)
        elif isinstance(event, VibPacket) and event.data:
            sender, signal = event.thruster, event.counts().astype(np.float64) * event.scale
            result.seconds = max(result.seconds, event.at - start + signal.shape[1] / event.rate_hz)
            for axis, in_g in zip("xyz", signal, strict=False):
                tally = tallies[f"{sender}.{axis}", "g"]
                tally.add(event.t, elapsed, float(in_g.min()), float(in_g.max()), len(in_g))
                tally.rate_hz = event.rate_hz
        else:
            continue
        before = previous.get((type(event), sender), event)
        previous[type(event), sender] = event
        if event.t < before.t - LATE_S:
            result.restarts += 1
        elif event.seq is not None and before.seq is not None:
            result.lost += max(0, event.seq - before.seq - 1)
    result.channels = [tally.summary(*name) for name, tally in tallies.items()]
    return result
