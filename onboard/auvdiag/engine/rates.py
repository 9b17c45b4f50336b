"""Finds a channel's own rate, so that a slow channel is not taken for a lossy one."""

from itertools import pairwise

from msgspec import Struct

# An estimate rests on this many intervals, or on at least three that span this long.
INTERVALS = 32
SPAN_S = 3.0
# So many intervals tell 40% of loss from 50%.
LOSS_INTERVALS = 200
# Intervals under this share of the mean are bursts. Of the rest, those near this quantile lost nothing.
BURST_SHARE = 1 / 12
SHORT_QUANTILE = 0.1
WHOLE_RATIO = 1.75
# Loss makes at most a quarter of the intervals twice as long. More than this is uneven stamping.
JITTER_SHARE = 0.35

# A reading's time, its packet's place among those received, and how far that packet moved `seq`, if any.
Mark = tuple[float, int, int]


class Rate(Struct, frozen=True):
    period_s: float
    # The latest estimate by itself. None while the period is only a first guess.
    estimate_s: float | None = None
    loss: float = 0.0


def is_enough(marks: list[Mark]) -> bool:
    return len(marks) > INTERVALS or (len(marks) > 3 and marks[-1][0] - marks[0][0] >= SPAN_S)


def estimate(marks: list[Mark], before: Rate | None) -> tuple[list[Mark], Rate | None]:
    """The marks still to be used, and the rate. A channel in every numbered packet has the packets' rate."""
    count, span_s = len(marks) - 1, marks[-1][0] - marks[0][0]
    enough, earlier_s = is_enough(marks), before and before.estimate_s
    if not count or (earlier_s and not enough):
        return marks, before
    numbered = marks[-1][2] and marks[-1][1] - marks[0][1] == count
    estimate_s = (
        span_s / sum(mark[2] or 1 for mark in marks[1:]) if numbered else _shortest(marks, span_s / count)
    )
    if not enough:
        return marks, Rate(estimate_s)
    period_s = min(estimate_s, earlier_s or estimate_s)
    loss = max(0.0, 1 - period_s * count / span_s)
    # A slow channel's few intervals say little each time.
    known, weight = before.loss if before else 0.0, 0.5 if count >= INTERVALS else count / LOSS_INTERVALS
    return marks[-1:], Rate(period_s, estimate_s, known + (loss - known) * weight)


def _shortest(marks: list[Mark], mean_s: float) -> float:
    """Loss only lengthens intervals, so the short ones give the period. The very shortest are bursts."""
    intervals = (
        (time_s - last_s) / (stride if stride and packet == last_packet + 1 else 1)
        for (last_s, last_packet, _), (time_s, packet, stride) in pairwise(marks)
    )
    ordered = sorted(interval for interval in intervals if interval > mean_s * BURST_SHARE) or [mean_s]
    longest = WHOLE_RATIO * ordered[int(len(ordered) * SHORT_QUANTILE)]
    whole = [interval for interval in ordered if interval < longest]
    period_s = sum(whole) / len(whole)
    doubled = sum(longest <= interval < 2.5 * period_s for interval in ordered)
    return mean_s if doubled > max(len(whole), JITTER_SHARE * len(ordered)) else period_s
