"""Splits a vehicle's logs so that no dive is judged by a model that learnt from it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from auvdiag.channels import SURFACE_M
from auvdiag.evaluation.conditions import Condition, as_logged
from auvdiag.evaluation.logs import Array, Log, Outline, Series
from auvdiag.events import Event
from auvdiag.learn.labels import NORMAL
from auvdiag.learn.spool import Spool
from auvdiag.models.model import Model

# Each fold is one run of learning, so more dives than this are left out several at a time.
MAX_FOLDS = 10
# A lone dive is learnt for this share of its time under water, and judged from there on.
LEARNT_SHARE = 1 / 3
# Two logs of one dive differ by a centimetre or so, once any offset is taken out. Two dives that both hold
# their depth do too, so the difference must also be small beside the depth's own spread.
TWIN_M, TWIN_SHARE, TWIN_READINGS = 0.05, 0.3, 10

# From stretches of healthy events, each of which can be gone through many times.
Learner = Callable[[Sequence[Iterable[Event]]], Model]
# The logs of one dive. The first holds the most of it.
Dive = list[Log]


class Fold(NamedTuple):
    learnt: list[Log]
    judged: list[Dive]


def leave_out(logs: Sequence[Log]) -> list[Fold]:
    """Every dive is judged once. If only one goes under water, its first part is learnt instead."""
    outlines = [Outline.of(log) for log in logs]
    groups = _twins(outlines)
    dives = [[logs[index] for index in group] for group in groups]
    wet = [group[0] for group in groups if outlines[group[0]].under_water_s()]
    if len(wet) == 1 or len(groups) == 1:
        (index,) = wet or groups[0][:1]
        fold = split(logs[index], outlines[index].moment_s(LEARNT_SHARE))
        return [Fold(fold.learnt, fold.judged + [dive for dive in dives if dive[0] is not logs[index]])]
    count = min(len(dives), MAX_FOLDS)
    return [
        Fold([log for at, dive in enumerate(dives) if at % count != fold for log in dive], dives[fold::count])
        for fold in range(count)
    ]


def split(log: Log, at_s: float) -> Fold:
    return Fold([replace(log, to_s=at_s)], [[replace(log, from_s=at_s)]])


def dives_of(logs: Sequence[Log]) -> list[Dive]:
    return [[logs[index] for index in group] for group in _twins([Outline.of(log) for log in logs])]


def learn_from(logs: Sequence[Log], learner: Learner, condition: Condition = as_logged) -> Model:
    """From the time that no label calls faulty."""
    spool = Spool()
    return learner(
        [
            spool.keep(condition(log.between(span.from_s, span.to_s)))
            for log in logs
            for span in log.labels
            if span.label == NORMAL and span.from_s < log.to_s and log.from_s < span.to_s
        ]
    )


def _twins(outlines: Sequence[Outline]) -> list[list[int]]:
    """The indices of each dive's logs."""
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
