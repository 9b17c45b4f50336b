"""Sets aside readings that no model should see, and keeps the history that sensor checks judge."""

import math

from msgspec import Struct

from auvdiag.channels import BOTTOM_TRACKED, MAX_CHANNELS, describe
from auvdiag.engine.rates import Mark, Rate, estimate, is_enough
from auvdiag.engine.streams.sequence import Sender
from auvdiag.engine.tracks import PER_METRE, SPIKES_KEPT, TRACED, Track
from auvdiag.events import NavSample

# A spike is a jump beyond this, plus what the vehicle can travel, plus a few of its usual jumps.
SPIKE_M = 0.1
MAX_SPEED_M_S = 2.0
USUAL_JUMPS = 4
JUMP_MEMORY = 50
# So many readings that agree are a new level, and no spike.
NEW_LEVEL_READINGS = 3
# Less than the air's pressure on any lake.
LEAST_ABSOLUTE_HPA = 300.0
RATE_EVERY_S = 0.5
# Rounding of floats, which is no step of the sensor's.
LEAST_CHANGE = 1e-9
SAME_MOMENT_S = 1e-4
# Echoes that are few and far between show no rate, so none is held for longer than this.
LONGEST_HOLD_S = 30.0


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
        mark = (time_s, sender.counters.received, 0 if sender.seq is None else sender.stride)
        self.false_start = False
        for name, value in sample.values.items():
            if type(value) is not float:
                value = math.nan if value is None else float(value)
            # NaN and infinity both fail this test. Neither is a reading.
            if value - value != 0.0 or (name in BOTTOM_TRACKED and self._means_no_bottom(name, value)):
                continue
            try:
                track = tracks[name]
            except KeyError:
                if len(tracks) >= MAX_CHANNELS:
                    continue
                track = tracks[name] = Track(*self._limits(name), PER_METRE.get(name, 0.0), time_s, [mark])
                track.trace = [] if name in TRACED else None
            since_s = time_s - track.marks[-1][0]
            if since_s > SAME_MOMENT_S:
                track.marks.append(mark)
            if not track.low <= value <= track.high or track.per_metre or track.beyond:  # noqa: SIM102
                if not self._is_usable(track, value, time_s, name == "pressure" and sample.absolute_pressure):
                    continue
            readings[name] = value
            if since_s >= 0.0:
                track.read_s = time_s
                if track.trace is not None:
                    track.trace.append((time_s, value))
                if value != (before := track.value):
                    if before is not None and track.resolution > abs(value - before) > LEAST_CHANGE:
                        track.resolution = abs(value - before)
                    track.value, track.changed_s = value, time_s
        if time_s >= self.rated_s + RATE_EVERY_S:
            self.rated_s = time_s
            self._estimate_rates()
            self._forget_lost_bottom(time_s)
        return readings

    def _means_no_bottom(self, name: str, value: float) -> bool:
        """A sentinel is no reading. Nor is a speed of exactly zero from a DVL that has lost its altitude."""
        if name == "speed" and value == 0:
            return "altitude" in self.tracks and self.tracks["altitude"].value is None
        channel, (low, high) = describe(name), self._limits(name)
        return not (channel.low <= value <= channel.high or low <= value <= high)

    def _forget_lost_bottom(self, time_s: float) -> None:
        for name in BOTTOM_TRACKED:
            track = self.tracks.get(name)
            if track and time_s - track.read_s > min(track.doubt_s, LONGEST_HOLD_S):
                track.value = None

    def _is_usable(self, track: Track, value: float, time_s: float, absolute: bool) -> bool:
        possible = track.low <= value <= track.high and not (absolute and value < LEAST_ABSOLUTE_HPA)
        track.beyond = 0 if possible else track.beyond + 1
        if not possible or (track.per_metre and _is_jump(track, value, time_s)):
            track.set_aside, track.stray = track.set_aside + 1, value
            if track.beyond + track.strays == 1:
                track.spikes_s = [*track.spikes_s[1 - SPIKES_KEPT :], time_s]
            return False
        if track.per_metre and time_s >= track.read_s:
            if track.level is not None and not track.confirmed:
                self.false_start = track.confirmed = True
            track.level = value
        return True

    def _estimate_rates(self) -> None:
        """Channels that arrive together share one estimate."""
        given: tuple[list[Mark], Rate | None] = ([], None)
        for track in self.tracks.values():
            if track.rate and track.rate.estimate_s and not is_enough(track.marks):
                continue
            if (track.marks, track.rate) != given:
                given = (track.marks, track.rate)
                marks, rate = estimate(*given)
            track.marks, track.rate = marks.copy(), rate

    def _limits(self, name: str) -> tuple[float, float]:
        channel = describe(name)
        low, high = self.ranges.get(name, (channel.low, channel.high))
        return float(low), float(high)


def _is_jump(track: Track, value: float, time_s: float) -> bool:
    """Follows the channel's level, and says whether the reading is a spike away from it."""
    if track.level is None:
        return False
    jump = abs(value - track.level)
    reach = (SPIKE_M + MAX_SPEED_M_S * abs(time_s - track.read_s)) * track.per_metre
    limit = reach + USUAL_JUMPS * track.usual_jump
    track.usual_jump += (min(jump, limit) - track.usual_jump) / JUMP_MEMORY
    if jump <= limit:
        track.strays, track.confirmed = 0, True
        return False
    track.strays = track.strays + 1 if track.strays and abs(value - track.stray) <= limit else 1
    track.strays %= NEW_LEVEL_READINGS
    return track.strays > 0
