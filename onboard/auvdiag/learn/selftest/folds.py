"""Judges all the diving, each piece by a model that did not learn from it."""

import functools
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from msgspec.structs import replace

from auvdiag.engine.learning import Reading, readings
from auvdiag.events import Event, NavSample
from auvdiag.learn.logs import Log, Outline
from auvdiag.learn.parts import Learnt
from auvdiag.learn.parts.stretches import Piece
from auvdiag.learn.parts.vehicle import UnteachableError
from auvdiag.learn.selftest.hearing import Hearing, hear
from auvdiag.learn.survey import Survey
from auvdiag.learn.twins import twins
from auvdiag.vehicle.parameters import Vehicle

# Each fold is one run of learning, so more dives than this are left out several at a time.
MAX_FOLDS = 5
# Where the other dives teach nothing, these are left out in so many blocks of time.
BLOCKS = 3
# Twins are found from depths this far apart, which keeps little of each log in memory.
DEPTH_EVERY_S = 0.4

# The recordings of one dive. The first holds the most of it.
Dive = tuple[int, ...]


class Fold(NamedTuple):
    vehicle: Vehicle
    hearings: list[Hearing]
    # Whether the model learnt nothing at all from the dives that it judged.
    is_whole: bool


class CrossValidation:
    def __init__(self, survey: Survey, logs: Sequence[Log]) -> None:
        self.survey, self.logs = survey, logs
        self.dives = _dives(logs)

    @functools.cached_property
    def folds(self) -> list[Fold]:
        ranked = sorted(self.dives, key=lambda dive: -self.survey.diving[dive[0]].seconds)
        count = min(len(ranked), MAX_FOLDS)
        folds, needed = [], list[Dive]()
        for dives in (ranked[start::count] for start in range(count)):
            if fold := self._fold(whole(dives), [], is_whole=True):
                folds.append(fold)
            else:
                needed += dives
        if needed:
            blocks, others = self.cut(needed, [block / BLOCKS for block in range(1, BLOCKS)])
            folds += filter(None, (self._fold(block, others, is_whole=False) for block in blocks))
        return folds

    def readings(self, recording: int) -> Iterator[Reading]:
        return readings(self.survey.recordings[recording])

    def hear(self, vehicle: Vehicle, piece: Piece) -> Hearing:
        return hear(vehicle, self.readings(piece.recording), piece)

    def learn(self, without: Collection[Piece]) -> Learnt | None:
        try:
            return self.survey.parts.learn(without)
        except UnteachableError:
            return None

    def cut(self, dives: list[Dive], shares: Sequence[float]) -> tuple[list[list[Piece]], list[Piece]]:
        """Blocks that end at these shares of the diving; and the twins, which have other timelines."""
        names, pieces = {self.logs[dive[0]].name for dive in dives}, whole(dives)
        own = sorted(each.recording for each in pieces if self.logs[each.recording].name in names)
        marks = [(recording, it) for recording in own for it in self.survey.diving[recording].marks_s]
        cuts = [marks[int(len(marks) * share)] for share in shares if marks]
        blocks = [
            [
                Piece(it, from_s if it == first else -math.inf, to_s if it == last else math.inf)
                for it in own
                if first <= it <= last
            ]
            for (first, from_s), (last, to_s) in pairwise([(own[0], -math.inf), *cuts, (own[-1], math.inf)])
        ]
        return blocks, [each for each in pieces if each.recording not in own]

    def _fold(self, judged: list[Piece], others: list[Piece], is_whole: bool) -> Fold | None:
        if not (learnt := self.learn(judged + others)):
            return None
        return Fold(learnt.vehicle, [self.hear(learnt.vehicle, piece) for piece in judged], is_whole)


def whole(dives: Iterable[Dive]) -> list[Piece]:
    return [Piece(recording) for dive in dives for recording in dive]


def _dives(logs: Sequence[Log]) -> list[Dive]:
    by_name: dict[str, list[int]] = {}
    for index, log in enumerate(logs):
        by_name.setdefault(log.name, []).append(index)
    files = list(by_name.values())
    outlines = [
        Outline.of(replace(logs[own[0]], events=_depths(chain(*(logs[index] for index in own)))))
        for own in files
    ]
    return [tuple(index for file in group for index in files[file]) for group in twins(outlines)]


def _depths(events: Iterable[Event]) -> Iterator[Event]:
    last_s = -math.inf
    for event in events:
        if type(event) is NavSample and "depth" in event.values and abs(event.t - last_s) >= DEPTH_EVERY_S:
            last_s = event.t
            yield replace(event, values={"depth": event.values["depth"]})
