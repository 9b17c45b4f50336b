"""Finds the logs that are of one dive, as a `.tlog` and its `.BIN` are."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np

from auvdiag.channels import SURFACE_M
from auvdiag.learn.logs import Array, Outline, Series

# Two logs of one dive differ by a centimetre or so, once any offset is taken out. Two dives that both hold
# their depth do too, so the difference must also be small beside the depth's own spread.
TWIN_M, TWIN_SHARE, TWIN_READINGS = 0.05, 0.3, 10


def twins(outlines: Sequence[Outline]) -> list[list[int]]:
    """The indices of each dive's logs. The first holds the most of it."""
    runs = [list(_runs(each.depth)) if each.depth else [] for each in outlines]
    owners = list(range(len(outlines)))
    for one, other in combinations(range(len(outlines)), 2):
        if any(_match(*first, *second) for first, second in product(runs[one], runs[other])):
            owners = [owners[one] if owner == owners[other] else owner for owner in owners]
    groups = [[at for at, owner in enumerate(owners) if owner == each] for each in dict.fromkeys(owners)]
    return [sorted(group, key=lambda at: -outlines[at].under_water_s()) for group in groups]


def _runs(depth: Series) -> Iterator[tuple[Array, Array]]:
    """Times and depths from one start of the vehicle's clock to the next."""
    restarts = np.flatnonzero(np.diff(depth.t) < -1) + 1
    for t, values in zip(np.split(depth.t, restarts), np.split(depth.values, restarts), strict=True):
        if (values > SURFACE_M).sum() >= TWIN_READINGS:
            yield t, values


def _match(t: Array, depth: Array, other_t: Array, other_depth: Array) -> bool:
    """Compared at the readings that both have near each other, since either may have gaps."""
    if len(t) / (np.ptp(t) or 1) > len(other_t) / (np.ptp(other_t) or 1):
        t, depth, other_t, other_depth = other_t, other_depth, t, depth
    after = other_t.searchsorted(t).clip(1, len(other_t) - 1)
    gaps = other_t[after] - other_t[after - 1]
    shared = (other_t[0] <= t) & (t <= other_t[-1]) & (gaps <= 3 * np.median(gaps)) & (depth > SURFACE_M)
    if shared.sum() < TWIN_READINGS:
        return False
    difference = depth[shared] - np.interp(t[shared], other_t, other_depth)
    return bool(difference.std() < min(TWIN_M, TWIN_SHARE * depth[shared].std()))
