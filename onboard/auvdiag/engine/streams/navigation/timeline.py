"""Puts several senders, each with a clock of its own, on one timeline.

The busiest sender leads, and is placed by its own clock alone. The others are kept in step with it
through the times at which their packets are received.
"""

from msgspec import Struct, field

from auvdiag.engine.streams.navigation.clock import Clock
from auvdiag.engine.streams.sequence import Arrival, Sender
from auvdiag.events import NavSample

# A leader that is silent for this long, and for a few of its periods, gives way.
SILENT_S = 0.25
# A follower is moved once in this long, or at once if it is out by as much.
ADJUST_S = 1.0


class Member(Struct):
    sender: Sender = field(default_factory=Sender)
    clock: Clock = field(default_factory=Clock)
    offset_s: float = 0.0
    # Queueing only delays packets, so the least lag seen since the last adjustment is the true one.
    least_lag_s: float = ADJUST_S
    adjusted_at: float = 0.0

    def follow(self, lag_s: float, at: float) -> None:
        self.least_lag_s = lag_s if abs(lag_s) > ADJUST_S else min(self.least_lag_s, lag_s)
        if abs(lag_s) > ADJUST_S or at - self.adjusted_at >= ADJUST_S:
            self.offset_s += self.least_lag_s
            self.least_lag_s, self.adjusted_at = ADJUST_S, at


class Timeline(Struct):
    """Seconds since the first sample. It carries on across restarts."""

    members: dict[str, Member] = {}
    leader: str | None = None
    now_s: float = 0.0
    at: float | None = None

    def place(self, sample: NavSample) -> tuple[Arrival, float, Sender]:
        at = sample.at
        member = self.members.get(sample.input)
        joined = member is None
        if member is None:
            member = self.members[sample.input] = Member(adjusted_at=at)
        stamp = member.clock.read(sample)
        if stamp is None:
            return member.sender.repeat(), self.now_s, member.sender
        seq, t = stamp
        arrival = member.sender.admit(seq, t, at)
        if arrival is Arrival.RESTART:
            member.offset_s = self.now_s + (0.0 if self.at is None else at - self.at) - t
        if sample.input != self.leader and arrival < Arrival.LATE:
            self._align(sample, t, member)
        time_s = t + member.offset_s
        if time_s >= self.now_s or arrival is Arrival.RESTART:
            self.now_s, self.at = time_s, at
        return Arrival.NEXT if joined else arrival, time_s, member.sender

    def _align(self, sample: NavSample, t: float, member: Member) -> None:
        if self.leader is None:
            self.leader = sample.input
            return
        leader = self.members[self.leader]
        time_s, silent_s = t + member.offset_s, sample.at - leader.sender.at
        if silent_s > SILENT_S + 3 * leader.sender.period_s:
            member.offset_s += max(0.0, self.now_s - time_s)
            self.leader = sample.input
            return
        lag_s = (leader.sender.t or 0.0) + leader.offset_s + silent_s - time_s
        if 0 < member.sender.period_s < leader.sender.period_s / 2 or not leader.sender.period_s:
            member.offset_s += lag_s if lag_s > SILENT_S else 0.0
            self.leader = sample.input
        else:
            member.follow(lag_s, sample.at)
