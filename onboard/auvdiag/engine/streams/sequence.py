"""Tells lost, late, repeated and restarted packets apart."""

from enum import IntEnum

from msgspec import Struct, field

from auvdiag.messages import Counters

# Reordering on a link is briefer than this. What lies further back may come from a new start.
LATE_S = 1.0
# So many packets in a row from far back are a restart whose first packets were lost.
RESTART_PACKETS = 3
# A clock that gains this much on the receiver's, or on its own sequence numbers, has leapt.
LEAP_S = 3.0
UNNUMBERED_LEAP_S = 30.0
HISTORY = 62
# More packets than any link loses.
MAX_STRIDE = 1 << 31


class Arrival(IntEnum):
    NEXT = 0
    RESTART = 1
    LATE = 2
    REPEAT = 3


class Sender(Struct):
    """One sender's sequence and clock."""

    counters: Counters = field(default_factory=Counters)
    seq: int | None = None
    t: float | None = None
    at: float = 0.0
    # How far `seq` moved with the latest packet: 1 unless some were lost.
    stride: int = 1
    period_s: float = 0.0
    # Bit n is set when packet `seq - n` has arrived.
    arrived: int = 1
    far_back: int = 0
    # Packets in a row on which the clock gained seconds on the receiver's.
    leaps: int = 0
    # Packets from so far back that they were of no use.
    strays: int = 0

    def repeat(self) -> Arrival:
        self.counters.received += 1
        self.counters.repeated += 1
        return Arrival.REPEAT

    def admit(self, seq: int | None, t: float, at: float) -> Arrival:
        self.counters.received += 1
        if self.t is None:
            return self._begin(seq, t, at)
        elapsed = t - self.t
        # A number that stands still while time goes on is no count.
        uncounted = seq is None or self.seq is None or (seq == self.seq and elapsed > 0)
        stride = None if uncounted else _stride(self.seq or 0, seq or 0)
        if stride is None:
            if elapsed < 0:
                return self._look_back(seq, t, at, None, -elapsed)
            leapt = elapsed - (at - self.at) > UNNUMBERED_LEAP_S
        elif stride <= 0 and elapsed <= 0:
            return self._look_back(seq, t, at, -stride, -elapsed)
        else:
            expected = stride * self.period_s
            leapt = (
                not 0 < stride < MAX_STRIDE
                or elapsed < -LATE_S
                or expected > 2 * elapsed + LEAP_S
                or elapsed > max(2 * expected, at - self.at) + LEAP_S
            )
        self.leaps = self.leaps + 1 if elapsed - (at - self.at) > LEAP_S else 0
        if leapt:
            return self._begin(seq, t, at)
        self.stride = stride or 1
        if stride:
            self.counters.lost += stride - 1
            self.arrived = (self.arrived << min(stride, HISTORY) | 1) & ((1 << HISTORY) - 1)
        self.period_s += (elapsed / self.stride - self.period_s) * (0.1 if self.period_s else 1)
        self.seq, self.t, self.at, self.far_back = seq, t, at, 0
        return Arrival.NEXT

    def _look_back(self, seq: int | None, t: float, at: float, back: int | None, age_s: float) -> Arrival:
        if age_s > LATE_S:
            self.far_back += 1
            if seq == 0 or t == 0 or at - self.at > LATE_S or self.far_back >= RESTART_PACKETS:
                return self._begin(seq, t, at)
            self.strays += 1
        if back is None:
            return Arrival.LATE
        if back < HISTORY:
            if self.arrived >> back & 1:
                self.counters.repeated += 1
                return Arrival.REPEAT
            self.arrived |= 1 << back
            self.counters.lost = max(0, self.counters.lost - 1)
        self.counters.late += 1
        return Arrival.LATE

    def _begin(self, seq: int | None, t: float, at: float) -> Arrival:
        self.counters.restarts += self.t is not None
        self.seq, self.t, self.at = seq, t, at
        self.stride, self.period_s, self.arrived, self.far_back = 1, 0.0, 1, 0
        return Arrival.RESTART


def _stride(before: int, seq: int) -> int:
    """The step between two sequence numbers, which may wrap at 16 or 32 bits."""
    stride = seq - before
    if stride < 0:
        for modulus in (1 << 16, 1 << 32):
            if before < modulus and stride + modulus < 1000:
                return stride + modulus
    return stride
