"""Mends a sender's stamps where they cannot place its samples.

A `t` that sticks, counts whole seconds, or is set as a burst arrives puts many samples on one moment.
Those are spaced by their count instead, at the rate at which they arrive.
"""

from msgspec import Struct

from auvdiag.engine.streams.sequence import LATE_S
from auvdiag.events import NavSample

# A step under this share of the usual one has bunched. Heavy loss and jitter hardly ever make one.
BUNCHED_SHARE = 0.2
# The usual step is the lesser mean of two runs of so many packets, so that one stall does not set it.
RUN_PACKETS = 32
# No navigation sensor is worth reading at a faster pace.
LEAST_USUAL_S = 0.004
# Counting begins when most steps of late ended a bunch, and ends when few did.
MEMORY_STEPS = 5
BEGIN_SHARE, END_SHARE = 0.6, 0.2
# A clock that advances by under this share of the receiver's has stuck, once that lasts this long.
STUCK_SHARE = 0.05
STUCK_S = 0.2
# More packets in a row than reordering puts behind the furthest.
BEHIND_PACKETS = 5
# The arrival rate is measured over spans of at least this, and remembers this many.
SPAN_S = 0.25
MEMORY_SPANS = 10
# A span this many times the last, and this long, is a silence.
SILENCE_SPANS = 2.5
SILENCE_S = 1.5
# A `seq` that moves further than this has restarted.
MAX_STRIDE = 1000


class Clock(Struct):
    # The latest packet, as it came.
    t: float | None = None
    at: float = 0.0
    seq: int | None = None
    values: dict[str, float | bool | None] = {}
    # Mended time less `t`. It stays zero for a sound clock.
    offset_s: float = 0.0
    counting: bool = False

    usual_s: float = LEAST_USUAL_S
    run_t: float = 0.0
    run_packets: int = 0
    run_mean_s: float = 0.0
    # The packet that began the present bunch, by a channel of it; the bunch's size; how common they are.
    opener: str = ""
    opened_at: float = 0.0
    bunch: int = 0
    bunching: float = 0.0

    # The furthest that `t` has come since it last restarted, when that was, and the packets since.
    peak_t: float = 0.0
    peak_at: float = 0.0
    behind: int = 0

    span_at: float = 0.0
    span_s: float = 0.0
    span_packets: int = 0
    seconds: float = 0.0
    packets: float = 0.0

    def read(self, sample: NavSample) -> tuple[int | None, float] | None:
        """The `seq` and `t` to go by, or None for the last packet over again."""
        t, at, seq, values = sample.t, sample.at, sample.seq, sample.values
        if self.t is None:
            self.peak_t, self.peak_at = t, at
            self.run_t, self.span_at, self.opened_at, self.opener = t, at, at, next(iter(values), "")
        else:
            step_s, stride = t - self.t, 1
            if seq == self.seq:
                if not step_s and values == self.values:
                    return None
                seq = None
            elif seq is not None and self.seq is not None and 0 < seq - self.seq < MAX_STRIDE:
                stride = seq - self.seq
            self._note_step(sample, step_s, stride)
            self._note_peak(t, at, step_s)
            silent = self._note_arrival(at, stride)
            if self.counting:
                counted = self.packets and not silent
                self.offset_s += (stride * self.seconds / self.packets if counted else at - self.at) - step_s
        self.t, self.at, self.seq, self.values = t, at, sample.seq, values
        return seq, t + self.offset_s

    def _note_step(self, sample: NavSample, step_s: float, stride: int) -> None:
        self.run_packets += stride
        if self.run_packets >= RUN_PACKETS:
            mean_s = (sample.t - self.run_t) / self.run_packets
            self.usual_s = max(LEAST_USUAL_S, min(mean_s, self.run_mean_s))
            self.run_t, self.run_packets, self.run_mean_s = sample.t, 0, mean_s
        waited_s = STUCK_SHARE * (sample.at - self.at)
        if not 0 <= step_s < max(BUNCHED_SHARE * self.usual_s, waited_s):
            if self.bunch or self.bunching > END_SHARE / 2:
                self.bunching += (bool(self.bunch) - self.bunching) / MEMORY_STEPS
                self.counting = self.bunching > (END_SHARE if self.counting else BEGIN_SHARE)
            self.opener, self.opened_at, self.bunch = next(iter(sample.values), ""), sample.at, 0
        # Different channels may well share a moment.
        elif self.opener in sample.values:
            self.bunch += 1
            if self.bunch > 1 and step_s <= waited_s and sample.at - self.opened_at >= STUCK_S:
                self.counting, self.bunching = True, 1.0

    def _note_peak(self, t: float, at: float, step_s: float) -> None:
        """A clock that runs backwards, or goes round within a second, gets no further than a stuck one."""
        if t > self.peak_t or step_s < -LATE_S:
            self.peak_t, self.peak_at, self.behind = t, at, 0
            return
        self.behind += 1
        if self.behind >= BEHIND_PACKETS and at - self.peak_at > 2 * LATE_S:
            self.counting, self.bunching = True, 1.0

    def _note_arrival(self, at: float, stride: int) -> bool:
        """Returns whether the packet ends a silence."""
        self.span_packets += stride
        span_s = at - self.span_at
        if span_s < SPAN_S:
            return False
        silent = span_s > max(SILENCE_S, SILENCE_SPANS * self.span_s)
        if not silent:
            self.seconds += span_s - self.seconds / MEMORY_SPANS
            self.packets += self.span_packets - self.packets / MEMORY_SPANS
        self.span_at, self.span_s, self.span_packets = at, span_s, 0
        return silent
