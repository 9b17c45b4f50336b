"""Injects faults into the held-out diving, to find what the model catches and how soon."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple, cast

import numpy as np
from msgspec.structs import replace

from auvdiag.channels import PWMS
from auvdiag.engine.learning import Reading
from auvdiag.events import NavSample
from auvdiag.learn.injection import DEADLINE_S, Injection, of_thruster
from auvdiag.learn.logs import Log, Outline
from auvdiag.learn.parts.stretches import Piece
from auvdiag.learn.selftest.folds import CrossValidation
from auvdiag.learn.selftest.hearing import ALARM_ODDS, Listener
from auvdiag.models.self_test import Catch
from auvdiag.vehicle.parameters import Vehicle

# There is an onset for each so many seconds of diving, within these counts.
ONSET_EVERY_S, LEAST_ONSETS, MAX_ONSETS = 90.0, 2, 10
# The filters run for this long before an onset.
SETTLE_S = 20.0


class _Onset(NamedTuple):
    fold: int
    piece: Piece
    time_s: float


# A reading, timed on the navigation timeline, and whether the vehicle was diving.
_Heard = tuple[NavSample, bool]


def inject(validation: CrossValidation, caution: float) -> list[Catch]:
    delays_s: dict[tuple[str, str, str], list[float | None]] = defaultdict(list)
    for (fold, piece), own in groupby(_onsets(validation), lambda it: it[:2]):
        vehicle = replace(validation.folds[fold].vehicle, caution=caution)
        for onset_s, heard in _around(validation.readings(piece.recording), piece, [it.time_s for it in own]):
            for injection, delay_s in _try(vehicle, onset_s, heard):
                delays_s[injection.channel, injection.part, injection.label].append(delay_s)
    return [
        Catch(part, label, len(own), tuple(round(it, 1) for it in own if it is not None))
        for (_, part, label), own in sorted(delays_s.items(), key=lambda it: PWMS.index(it[0][0]))
    ]


def _onsets(validation: CrossValidation) -> list[_Onset]:
    """An even sample of the marks that have another before the deadline, and so enough diving after them."""
    possible = [
        _Onset(index, each.piece, time_s)
        for index, fold in enumerate(validation.folds)
        for each in fold.hearings
        for time_s, next_s in pairwise(each.marks_s)
        if next_s - time_s <= DEADLINE_S
    ]
    judged_s = sum(each.judged_s for fold in validation.folds for each in fold.hearings)
    count = min(max(round(judged_s / ONSET_EVERY_S), LEAST_ONSETS), MAX_ONSETS, len(possible))
    return [possible[int(it)] for it in (np.arange(count) + 0.5) * len(possible) / max(count, 1)]


def _around(
    readings: Iterable[Reading], piece: Piece, onsets_s: Sequence[float]
) -> Iterator[tuple[float, list[_Heard]]]:
    """What was heard about each onset, once its deadline has passed."""
    waiting = {onset_s: list[_Heard]() for onset_s in onsets_s}
    for _, time_s, values, context, _ in readings:
        if time_s >= piece.to_s or not waiting:
            break
        for onset_s in [it for it in waiting if time_s >= it - SETTLE_S]:
            if time_s > onset_s + DEADLINE_S:
                yield onset_s, waiting.pop(onset_s)
            else:
                waiting[onset_s].append((NavSample(values=dict(values), t=time_s, at=time_s), context.diving))
    yield from waiting.items()


def _try(vehicle: Vehicle, onset_s: float, heard: list[_Heard]) -> Iterator[tuple[Injection, float | None]]:
    settled, after = Listener(vehicle), [each for each in heard if each[0].t >= onset_s]
    for sample, diving in heard:
        if sample.t < onset_s:
            list(settled.add(sample.t, _values(sample), diving))
    commands = Outline.of(Log("", [sample for sample, diving in heard if diving])).commands
    for channel, series in commands.items():
        if channel in vehicle.commands and vehicle.pwm_stopped:
            for injection in of_thruster(channel, series, vehicle.pwm_stopped, onset_s):
                yield injection, _delay_s(Listener(vehicle, copy.deepcopy(settled.state)), injection, after)


def _delay_s(listener: Listener, injection: Injection, heard: list[_Heard]) -> float | None:
    """None if it is not named in time, or another thruster is named first."""
    for sample, diving in heard:
        for found in listener.add(sample.t, _values(cast(NavSample, injection.edit(sample))), diving):
            named = {
                part
                for name, each in found.items()
                if each.is_of_thrust and each.log_odds > ALARM_ODDS
                for part in each.verdict.suspects or [name]
            }
            if named:
                return sample.t - injection.at_s if injection.part in named else None
    return None


def _values(sample: NavSample) -> Mapping[str, float]:
    """They have been screened, so none is missing."""
    return cast(Mapping[str, float], sample.values)
