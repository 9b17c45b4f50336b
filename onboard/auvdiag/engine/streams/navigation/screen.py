"""Sets aside readings that no model should see, and keeps the history that sensor checks judge."""

from msgspec import Struct

from auvdiag.channels import MAX_CHANNELS, describe
from auvdiag.engine.streams.navigation.rates import Mark, Rate, estimate
from auvdiag.engine.streams.sequence import Sender
from auvdiag.events import NavSample

# Only these are checked for spikes, in units per metre of water. Healthy accelerations jump wildly.
PER_METRE = {"depth": 1.0, "pressure": 99.3}
# A spike is a jump beyond this, plus what the vehicle can travel, plus four times the usual jump.
SPIKE_M = 0.1
MAX_SPEED_M_S = 2.0
NEW_LEVEL_READINGS = 3
SPIKES_KEPT = 4
LEAST_ABSOLUTE_HPA = 300.0
RATE_EVERY_S = 0.5
SAME_MOMENT_S = 1e-4


class Track(Struct):
    """One channel's history. Times are on the engine's timeline."""

    low: float
    high: float
    per_metre: float
    # The latest reading that was accepted, and when.
    value: float | None = None
    read_s: float = 0.0
    changed_s: float = 0.0
    varied: bool = False
    # Recent readings of any kind, from which its rate is estimated. Never empty.
    marks: list[Mark] = []
    rate: Rate | None = None
    set_aside: int = 0
    spikes_s: list[float] = []
    # Readings in a row that were out of range, and that were at a new level.
    beyond: int = 0
    strays: int = 0
    stray: float = 0.0
    level: float | None = None
    usual_jump: float = 0.0
    # False while the level rests on a single reading, which may itself have been wild.
    confirmed: bool = False

    @property
    def period_s(self) -> float | None:
        return self.rate.period_s if self.rate else None

    def count_wild(self, time_s: float) -> None:
        self.set_aside += 1
        if self.beyond + self.strays == 1:
            self.spikes_s = [*self.spikes_s[1 - SPIKES_KEPT :], time_s]

    def is_spike(self, value: float, time_s: float) -> bool:
        if self.level is None:
            return False
        jump = abs(value - self.level)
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
    rated_s: float = 0.0

    def limit(self, ranges: dict[str, tuple[float, float]]) -> None:
        self.ranges = ranges
        for name, track in self.tracks.items():
            track.low, track.high = self._limits(name)

    def restart(self) -> None:
        """After a sender's restart, a new level is no spike."""
        for track in self.tracks.values():
            track.level, track.confirmed, track.strays = None, False, 0

    def admit(self, sample: NavSample, time_s: float, sender: Sender) -> dict[str, float]:
        """The sample's usable readings."""
        readings: dict[str, float] = {}
        tracks = self.tracks
        mark = (time_s, sender.counters.received, 0 if sample.seq is None else sender.stride)
        self.false_start = False
        for name, value in sample.values.items():
            # NaN and infinity both fail this test. Neither is a reading.
            if value is None or value - value != 0.0:
                continue
            track = tracks.get(name) or self._add(name, mark)
            if track is None:
                continue
            since_s = time_s - track.marks[-1][0]
            if since_s > SAME_MOMENT_S:
                track.marks.append(mark)
            if not track.low <= value <= track.high or track.per_metre or track.beyond:  # noqa: SIM102
                if not self._is_usable(track, value, time_s, name == "pressure" and sample.absolute_pressure):
                    continue
            readings[name] = value
            if since_s >= 0.0:
                track.read_s = time_s
                if value != track.value:
                    track.varied = track.value is not None or track.varied
                    track.value, track.changed_s = value + 0.0, time_s
        if time_s >= self.rated_s + RATE_EVERY_S:
            self.rated_s = time_s
            self._estimate_rates()
        return readings

    def _is_usable(self, track: Track, value: float, time_s: float, absolute: bool) -> bool:
        possible = track.low <= value <= track.high and not (absolute and value < LEAST_ABSOLUTE_HPA)
        track.beyond = 0 if possible else track.beyond + 1
        if not possible or (track.per_metre and track.is_spike(value, time_s)):
            track.count_wild(time_s)
            return False
        if track.per_metre and time_s >= track.read_s:
            if track.level is not None and not track.confirmed:
                self.false_start = track.confirmed = True
            track.level = value + 0.0
        return True

    def _estimate_rates(self) -> None:
        """Channels that arrive together share one estimate."""
        given: tuple[list[Mark], Rate | None] = ([], None)
        for track in self.tracks.values():
            if (track.marks, track.rate) != given:
                given = (track.marks, track.rate)
                marks, rate = estimate(*given)
            track.marks, track.rate = marks.copy(), rate

    def _add(self, name: str, mark: Mark) -> Track | None:
        if len(self.tracks) >= MAX_CHANNELS:
            return None
        track = self.tracks[name] = Track(*self._limits(name), PER_METRE.get(name, 0.0), marks=[mark])
        return track

    def _limits(self, name: str) -> tuple[float, float]:
        channel = describe(name)
        low, high = self.ranges.get(name, (channel.low, channel.high))
        return float(low), float(high)
