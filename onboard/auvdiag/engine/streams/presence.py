"""Whether a stream is there: when it was last seen, against its own rate, and in what order."""

from msgspec import Struct

from auvdiag.engine.alarms.state import AlarmState
from auvdiag.engine.alarms.wording import listed
from auvdiag.engine.checks.bad_clock import LEAPING
from auvdiag.engine.checks.never_seen import relied_on
from auvdiag.engine.findings import Finding, Outcome, Recovery
from auvdiag.engine.reasons import Reason
from auvdiag.engine.streams.sequence import Sender
from auvdiag.messages import thruster_of
from auvdiag.settings import Sensors, Settings

# A slow stream is stale after this many of its usual gaps, so that one lost packet passes; then an alarm.
STALE_GAPS = 3.5
ALARM_GAPS = 10
# The usual gap is the median of a few, noted this far apart, so that one stall does not teach it.
GAPS_KEPT = 5
NOTE_EVERY_S = 0.25
# One packet shows no rate. Loggers write a first row a minute before the rest.
LONE_PACKET_S = 90.0
# Input must flow this long before its alarm clears.
RESUMED_S = 1.0
ADVICE = "Nothing is known about it; check the sender and its link."

# Disorder is counted over the last one to two such spans.
TALLY_S = 5.0
MIN_RESTARTS = 2
MIN_STRAYS = 3
# Every packet sent twice is half, and does no harm.
REPEATED_SHARE = 0.8
LATE_SHARE = 0.4
LOST_SHARE = 0.05
# So many packets in a row that gain seconds on the receiver's clock are not stamped in seconds.
LEAPING_PACKETS = 10

# Received, lost, late, repeated, restarts and strays.
Tally = tuple[int, int, int, int, int, int]
NONE: Tally = (0, 0, 0, 0, 0, 0)


class Presence(Struct):
    # Since when it has flowed without a break or, if never seen, been waited for.
    since_at: float
    at: float | None = None
    t: float | None = None
    gaps_s: list[float] = []
    noted_at: float = 0.0
    usual_gap_s: float = 0.0
    tallies: tuple[Tally, Tally] = (NONE, NONE)
    tallied_at: float = 0.0

    def see(self, at: float, t: float, limits: Sensors) -> None:
        if self.at is None:
            self.since_at = self.noted_at = at
        elif at - self.noted_at >= NOTE_EVERY_S or not self.gaps_s:
            gap_s = at - self.at
            if gap_s > self.stale_after_s(limits):
                self.since_at = at
            gaps_s = self.gaps_s = [*self.gaps_s[1 - GAPS_KEPT :], gap_s]
            self.noted_at, self.usual_gap_s = at, sorted(gaps_s)[(len(gaps_s) - 1) // 2]
        self.at, self.t = at, t

    def stale_after_s(self, limits: Sensors) -> float:
        return max(limits.stale_after_s, STALE_GAPS * self.usual_gap_s)

    def alarm_after_s(self, limits: Sensors) -> float:
        return max(limits.alarm_after_s, ALARM_GAPS * self.usual_gap_s if self.gaps_s else LONE_PACKET_S)

    def silent_s(self, at: float) -> float:
        return at - (self.since_at if self.at is None else self.at)

    def staleness(self, at: float, limits: Sensors) -> Reason | None:
        if self.silent_s(at) <= self.stale_after_s(limits):
            return None
        return Reason("no_input", "no input has arrived" if self.at is None else "the input has stopped")

    def outcomes(self, stream: str, at: float, settings: Settings, alarms: AlarmState) -> list[Outcome]:
        limits = settings.sensors
        source, silent_s = f"input.{stream}", self.silent_s(at)
        if not self.staleness(at, limits):
            flowing = alarms.standing and self.at is not None and self.at - self.since_at >= RESUMED_S
            return [Recovery(alarm) for alarm in alarms.of(source)] if flowing else []
        if self.at is None:
            label, limit_s = "never_seen", limits.startup_grace_s
        else:
            label, limit_s = "stale", self.alarm_after_s(limits)
        if silent_s < limit_s or alarms.of(source):
            return []
        thruster = thruster_of(stream)
        said = f"no {'vibration' if thruster else 'navigation'} readings for {silent_s:.0f} s"
        if not thruster and (keys := list(dict.fromkeys(relied_on(settings).values()))):
            said += f", so {listed(keys)} cannot be checked"
        return [Finding(source, label, "warning", said, ADVICE, thruster or "navigation", ago_s=silent_s)]

    def tally(self, senders: list[Sender], at: float) -> None:
        if at - self.tallied_at >= max(TALLY_S, STALE_GAPS * self.usual_gap_s):
            self.tallies, self.tallied_at = (self.tallies[1], _tally(senders)), at

    def disorder(self, senders: list[Sender], loss_matters: bool = False) -> Reason | None:
        now, then = _tally(senders), self.tallies[0]
        if now[1:] == then[1:]:
            return None
        received, lost, late, repeated, restarts, strays = (a - b for a, b in zip(now, then, strict=True))
        if any(sender.leaps >= LEAPING_PACKETS for sender in senders):
            return Reason("bad_clock", f"{LEAPING}: send `t` in seconds")
        if repeated > REPEATED_SHARE * received:
            return Reason("bad_sequence", "the same packet keeps arriving")
        if restarts >= MIN_RESTARTS or strays >= MIN_STRAYS or late > max(MIN_STRAYS, LATE_SHARE * received):
            said = "the sender keeps restarting, or two senders share an input without names of their own"
            return Reason("bad_sequence", said)
        if loss_matters and lost > LOST_SHARE * received:
            said = f"{lost / (lost + received):.0%} of its packets are lost, and a frame needs all of them"
            return Reason("lossy", said)
        return None


def _tally(senders: list[Sender]) -> Tally:
    received, lost, late, repeated, restarts, strays = NONE
    for sender in senders:
        each = sender.counters
        received, lost, late = received + each.received, lost + each.lost, late + each.late
        repeated, restarts, strays = (
            repeated + each.repeated,
            restarts + each.restarts,
            strays + sender.strays,
        )
    return received, lost, late, repeated, restarts, strays
