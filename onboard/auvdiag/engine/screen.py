"""Sets aside readings that no model should see, and keeps the history that sensor checks judge."""

from msgspec import Struct

from auvdiag.channels import MAX_CHANNELS, describe
from auvdiag.engine.sequence import Sender
from auvdiag.events import NavSample

# Only these are checked for spikes, in units per metre of water. Healthy accelerations jump wildly.
PER_METRE = {"depth": 1.0, "pressure": 99.3}
# A spike is a jump beyond this, plus what the vehicle can travel, plus four times the usual jump.
SPIKE_M = 0.1
MAX_SPEED_M_S = 2.0
NEW_LEVEL_READINGS = 3
SPIKES_KEPT = 4
LEAST_ABSOLUTE_HPA = 300.0
# A channel's rate is estimated afresh after this many intervals, or this long.
RATE_INTERVALS = 32
RATE_SPAN_S = 3.0


class Track(Struct, gc=False):
    """One channel's history. Times are on the engine's timeline."""

    low: float
    high: float
    per_metre: float
    # The latest reading that was accepted, and when.
    value: float | None = None
    read_s: float = 0.0
    changed_s: float = 0.0
    varied: bool = False
    # The latest reading of any kind, and its packet's place in the sender's count.
    seen_s: float | None = None
    packet: int = 0
    intervals: list[float] = []
    span_s: float = 0.0
    # The channel's own period, which loss does not lengthen, and the share of its readings lost.
    period_s: float | None = None
    estimate_s: float | None = None
    loss: float = 0.0
    set_aside: int = 0
    spikes_s: list[float] = []
    # Readings in a row that were out of range, and that were at a new level.
    beyond: int = 0
    strays: int = 0
    stray: float = 0.0
    usual_jump: float = 0.0
    # False while the level rests on a single reading, which may itself have been wild.
    confirmed: bool = False

    def estimate_rate(self) -> None:
        """Loss only lengthens intervals, so the short ones give the period."""
        ordered = sorted(self.intervals)
        longest = 1.75 * ordered[len(ordered) // 10]
        whole = [interval for interval in ordered if interval < longest]
        estimate = sum(whole) / len(whole)
        self.period_s = min(estimate, self.estimate_s or estimate)
        self.estimate_s = estimate
        self.loss = max(0.0, 1 - self.period_s * len(ordered) / self.span_s)
        self.intervals, self.span_s = [], 0.0

    def count_wild(self, time_s: float) -> None:
        self.set_aside += 1
        if self.beyond + self.strays == 1:
            self.spikes_s = [*self.spikes_s[1 - SPIKES_KEPT :], time_s]

    def is_spike(self, value: float, time_s: float) -> bool:
        if self.value is None:
            return False
        jump = abs(value - self.value)
        limit = (SPIKE_M + MAX_SPEED_M_S * abs(time_s - self.read_s)) * self.per_metre + 4 * self.usual_jump
        self.usual_jump += (min(jump, limit) - self.usual_jump) * 0.02
        if jump <= limit:
            self.strays, self.confirmed = 0, True
            return False
        self.strays = self.strays + 1 if self.strays and abs(value - self.stray) <= limit else 1
        self.stray = value
        if self.strays < NEW_LEVEL_READINGS:
            return True
        self.strays = 0
        return False


class Screen(Struct):
    tracks: dict[str, Track] = {}
    ranges: dict[str, tuple[float, float]] = {}
    # Set when the only earlier reading of a channel proves to have been wild.
    false_start: bool = False

    def limit(self, ranges: dict[str, tuple[float, float]]) -> None:
        self.ranges = ranges
        for name, track in self.tracks.items():
            track.low, track.high = self._limits(name)

    def restart(self, time_s: float) -> None:
        """After a sender's restart, old levels and times say nothing about new ones."""
        for track in self.tracks.values():
            track.seen_s = track.read_s = track.changed_s = time_s
            track.spikes_s = []
            if track.per_metre:
                track.value, track.confirmed, track.strays = None, False, 0

    def admit(self, sample: NavSample, time_s: float, sender: Sender) -> dict[str, float]:
        """The sample's usable readings."""
        readings: dict[str, float] = {}
        tracks = self.tracks
        packet, stride = sender.counters.received, sender.stride
        self.false_start = False
        for name, value in sample.values.items():
            # NaN and infinity both fail this test. Neither is a reading.
            if value is None or value - value != 0:
                continue
            track = tracks.get(name) or self._add(name)
            if track is None:
                continue
            interval = 0.0 if track.seen_s is None else time_s - track.seen_s
            if interval >= 0:
                if interval > 1e-4:
                    track.intervals.append(interval / stride if track.packet == packet - 1 else interval)
                    track.span_s += interval
                    count = len(track.intervals)
                    if count >= RATE_INTERVALS or (count >= 3 and track.span_s >= RATE_SPAN_S):
                        track.estimate_rate()
                track.seen_s, track.packet = time_s, packet
            if not track.low <= value <= track.high or (
                name == "pressure" and sample.absolute_pressure and value < LEAST_ABSOLUTE_HPA
            ):
                track.beyond += 1
                track.count_wild(time_s)
                continue
            track.beyond = 0
            if track.per_metre:
                if track.is_spike(value, time_s):
                    track.count_wild(time_s)
                    continue
                if track.value is not None and not track.confirmed:
                    self.false_start = track.confirmed = True
            readings[name] = value
            if interval >= 0:
                track.read_s = time_s
                if value != track.value:
                    track.varied = track.varied or track.value is not None
                    track.value, track.changed_s = float(value), time_s
        return readings

    def _add(self, name: str) -> Track | None:
        if len(self.tracks) >= MAX_CHANNELS:
            return None
        track = self.tracks[name] = Track(*self._limits(name), PER_METRE.get(name, 0.0))
        return track

    def _limits(self, name: str) -> tuple[float, float]:
        channel = describe(name)
        low, high = self.ranges.get(name, (channel.low, channel.high))
        return float(low), float(high)
