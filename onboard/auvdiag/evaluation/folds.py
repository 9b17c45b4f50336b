"""Splits a vehicle's logs so that no dive is judged by a model that learnt from it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from auvdiag.evaluation.conditions import Condition, as_logged
from auvdiag.learn.labels import NORMAL
from auvdiag.learn.logs import Log, Outline
from auvdiag.learn.spool import Spool
from auvdiag.learn.twins import twins
from auvdiag.models.model import Model

# Each fold is one run of learning, so more dives than this are left out several at a time.
MAX_FOLDS = 10
# A lone dive is learnt for this share of its time under water, and judged from there on.
LEARNT_SHARE = 1 / 3

# From healthy stretches. Those of one recording have its name.
Learner = Callable[[Sequence[Log]], Model]
# The logs of one dive. The first holds the most of it.
Dive = list[Log]


class Fold(NamedTuple):
    learnt: list[Log]
    judged: list[Dive]


def leave_out(logs: Sequence[Log]) -> list[Fold]:
    """Every dive is judged once. If only one goes under water, its first part is learnt instead."""
    outlines = [Outline.of(log) for log in logs]
    groups = twins(outlines)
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
    return [[logs[index] for index in group] for group in twins([Outline.of(log) for log in logs])]


def learn_from(logs: Sequence[Log], learner: Learner, condition: Condition = as_logged) -> Model:
    """From the time that no label calls faulty."""
    spool = Spool()
    return learner(
        [
            Log(log.name, spool.keep(condition(log.between(span.from_s, span.to_s))), start_at=log.start_at)
            for log in logs
            for span in log.labels
            if span.label == NORMAL and span.from_s < log.to_s and log.from_s < span.to_s
        ]
    )
