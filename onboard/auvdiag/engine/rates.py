"""Finds a channel's own rate, so that a slow channel is not taken for a lossy one."""

from itertools import pairwise

from msgspec import Struct

# An estimate rests on this many intervals, or on at least three that span this long.
INTERVALS = 32
SPAN_S = 3.0

# A reading's time, its packet's place among those received, and how far that packet moved `seq`.
Mark = tuple[float, int, int]


class Rate(Struct, frozen=True):
    period_s: float
    # The latest estimate by itself. None while the period is only a first guess.
    estimate_s: float | None = None
    loss: float = 0.0


def estimate(marks: list[Mark], before: Rate | None) -> tuple[list[Mark], Rate | None]:
    """The marks still to be used, and the rate. Loss only lengthens intervals, so the short ones count."""
    count, span_s = len(marks) - 1, marks[-1][0] - marks[0][0]
    enough = count >= INTERVALS or (count >= 3 and span_s >= SPAN_S)
    earlier_s = before and before.estimate_s
    if not count or (earlier_s and not enough):
        return marks, before
    ordered = sorted(
        [
            (time_s - last_s) / stride if packet == last_packet + 1 else time_s - last_s
            for (last_s, last_packet, _), (time_s, packet, stride) in pairwise(marks)
        ]
    )
    longest = 1.75 * ordered[count // 10]
    whole = [interval for interval in ordered if interval < longest]
    estimate_s = sum(whole) / len(whole)
    if not enough:
        return marks, Rate(estimate_s)
    period_s = min(estimate_s, earlier_s or estimate_s)
    return marks[-1:], Rate(period_s, estimate_s, max(0.0, 1 - period_s * count / span_s))
