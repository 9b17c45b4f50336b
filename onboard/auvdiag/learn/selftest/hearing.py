"""Runs a vehicle's model on a piece of a log, and notes what it would have alarmed on."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from auvdiag.engine.learning import Reading
from auvdiag.learn.parts.stretches import Piece
from auvdiag.vehicle.estimator import Estimator, EstimatorState
from auvdiag.vehicle.parameters import Vehicle
from auvdiag.vehicle.parts.part import BLOCK_S, Verdict

# With the default costs, an alarm takes these log odds for two blocks running.
ALARM_ODDS = 3.0
# Beyond these log odds either way, the verdicts no longer tell how far.
SURE_ODDS = 7.0
# A fault lasts if it stands for this long, and for this share of the time since it was first seen. Where the
# log ends with it standing, the last of these is long enough.
LASTING_S, LASTING_SHARE, AT_END_S = 20.0, 0.5, 8.0
# Faults can be injected once so much has been judged, and then this often.
FIRST_MARK_S, MARK_EVERY_S = 10.0, 30.0


class Suspicion(NamedTuple):
    # The lesser of this block's and the last one's.
    log_odds: float
    verdict: Verdict
    is_of_thrust: bool

    @property
    def label(self) -> str:
        return max(self.verdict.probabilities, key=self.verdict.probabilities.__getitem__)


class Listener:
    """The parts monitor without its alarms."""

    def __init__(self, vehicle: Vehicle, state: EstimatorState | None = None) -> None:
        self.state = state or EstimatorState()
        self._estimator = Estimator(vehicle, self.state, {})
        self._last: dict[str, float] = {}

    def add(self, time_s: float, values: Mapping[str, float], diving: bool) -> Iterator[dict[str, Suspicion]]:
        """For each block, by part, those that may have a fault."""
        parts = self.state.parts
        for block in self._estimator.add(time_s, values, diving):
            found, odds = {}, {}
            for part in parts:
                for name, verdict in part.update(block, self._estimator.setting).items():
                    if (chance := verdict.chance) > 0:
                        odds[name] = min(math.log(chance / max(1 - chance, 1e-12)), SURE_ODDS)
                        held = min(odds[name], self._last.get(name, -math.inf))
                        found[name] = Suspicion(held, verdict, part is parts.thrusters)
            self._last = odds
            yield found


class Blame(Struct):
    part: str
    suspicion: Suspicion
    # When it was first seen: the receive time, that on the timeline, and how much had been judged by then.
    at: float
    time_s: float
    after_s: float
    seconds: float = 0.0


class Hearing(NamedTuple):
    piece: Piece
    judged_s: float
    # On the navigation timeline.
    marks_s: list[float]
    # The worst moment for any thruster.
    peak: Blame | None
    lasting: list[Blame]


def hear(vehicle: Vehicle, readings: Iterable[Reading], piece: Piece) -> Hearing:
    """A fault that stands at the piece's end is followed beyond it, to see whether it lasts."""
    listener, judged_s, followed_s, marks_s = Listener(vehicle), 0.0, 0.0, list[float]()
    peak: Blame | None = None
    blames: dict[str, Blame] = {}
    lasting: dict[str, Blame] = {}
    standing: set[str] = set()
    for reading in readings:
        if reading.time_s < piece.from_s:
            continue
        if reading.time_s >= piece.to_s and standing <= lasting.keys():
            break
        for found in listener.add(reading.time_s, reading.values, reading.context.diving):
            followed_s += BLOCK_S
            standing = {name for name, each in found.items() if each.log_odds > ALARM_ODDS}
            for name in standing:
                blame = blames.get(name)
                if not blame or blame.seconds + BLOCK_S < LASTING_SHARE * (followed_s - blame.after_s):
                    blame = blames[name] = Blame(name, found[name], reading.at, reading.time_s, followed_s)
                blame.seconds, blame.suspicion = blame.seconds + BLOCK_S, found[name]
                if blame.seconds >= LASTING_S:
                    lasting.setdefault(name, blame)
            if reading.time_s >= piece.to_s:
                continue
            judged_s = followed_s
            if judged_s >= FIRST_MARK_S + MARK_EVERY_S * len(marks_s):
                marks_s.append(reading.time_s)
            for name, each in found.items():
                if each.is_of_thrust and each.log_odds > (peak.suspicion.log_odds if peak else -SURE_ODDS):
                    peak = Blame(name, each, reading.at, reading.time_s, judged_s)
    lasting = {name: blames[name] for name in standing if blames[name].seconds >= AT_END_S} | lasting
    return Hearing(piece, judged_s, marks_s, peak, sorted(lasting.values(), key=lambda it: it.after_s))
