"""The logs that hold a fault, each with the reason. They must be left out, and not raise the caution.

A fault that begins in a log, or that the other logs lack, lasts under a model of the rest. One that is in all
the logs is learnt, and shows in the model itself.
"""

import math
from collections.abc import Sequence

import numpy as np

from auvdiag.estimation.store import Array
from auvdiag.learn.parts import Learnt
from auvdiag.learn.parts.stretches import CHANNELS, Piece
from auvdiag.learn.parts.vehicle import MIXED
from auvdiag.learn.selftest.folds import CrossValidation, Dive, whole
from auvdiag.learn.selftest.hearing import LASTING_S, Blame, Hearing
from auvdiag.learn.selftest.outcome import moment, thrusters
from auvdiag.vehicle.effectors import Thrusters
from auvdiag.vehicle.grid import VALUE
from auvdiag.vehicle.hull import under_way
from auvdiag.vehicle.parameters import Vehicle
from auvdiag.vehicle.steps import HISTORY, step_means

# The axes that are measured best. Each thruster of a frame has its full effect on one of them, or none.
TELLING = ("yaw", "heave", "sink")
# As shares of an axis's strongest thruster: one drives the axis above the first, and does nothing below the
# second. A sound one that does not drive an axis is learnt with up to about 0.1 of it.
DRIVES, NOTHING = 0.5, 0.15
# Unless the others draw alike within this share, the current does not show a dead thruster surely enough to
# refuse the logs. The model then does without that thruster, and says so.
ALIKE = 0.2
# A fault may have been there for this long before it was seen.
UNSEEN_S = 30.0
# The start of a dive: this share of it, or enough to learn from.
START_SHARE, START_S = 0.25, 60.0


def find(validation: CrossValidation) -> dict[str, str]:
    """A model that learnt a fault half-way may take the wrong thruster for dead, so that is asked last."""
    found = _begun_early(validation) or _accused(validation) or _dead_throughout(validation)
    return {validation.logs[recording].name: why for dive, why in found.items() for recording in dive}


def _accused(validation: CrossValidation) -> dict[Dive, str]:
    """A model that learnt a fault accuses sound dives too, so one model that can be trusted has the say."""
    dive_of = {recording: dive for dive in validation.dives for recording in dive}
    accusers = [
        (fold.vehicle, hearings)
        for fold in validation.folds
        if (hearings := [each for each in fold.hearings if _fault(validation, each)])
    ]
    if not accusers:
        return {}
    accused = dict.fromkeys(dive_of[each.piece.recording] for _, own in accusers for each in own)
    judge, hearings = min(accusers, key=lambda it: _unevenness(it[0]))
    if len(accusers) > 1 and (learnt := validation.learn(whole(accused))) and not learnt.dark:
        judge, hearings = learnt.vehicle, []
    heard = {dive_of[each.piece.recording] for each in hearings}
    hearings = hearings + [validation.hear(judge, piece) for piece in whole(accused.keys() - heard)]
    convicted: dict[Dive, tuple[Hearing, Blame]] = {}
    for each in hearings:
        if blame := _fault(validation, each):
            convicted.setdefault(dive_of[each.piece.recording], (each, blame))
    return _upheld(validation, convicted)


def _upheld(validation: CrossValidation, convicted: dict[Dive, tuple[Hearing, Blame]]) -> dict[Dive, str]:
    """A fault stays on its part once the dive is learnt too, up to the onset. A model's misfit does not."""
    without = [
        Piece(recording, blame.time_s - UNSEEN_S if recording == hearing.piece.recording else -math.inf)
        for dive, (hearing, blame) in convicted.items()
        for recording in dive
    ]
    learnt = validation.learn(without) if convicted else None
    return {
        dive: _reason(validation, hearing, blame)
        for dive, (hearing, blame) in convicted.items()
        if not learnt or blame.part in _blamed(validation, learnt, Piece(hearing.piece.recording))
    }


def _blamed(validation: CrossValidation, learnt: Learnt, piece: Piece) -> set[str]:
    lasting = validation.hear(learnt.vehicle, piece).lasting
    suspects = (name for each in lasting for name in each.suspicion.verdict.suspects)
    return {*(each.part for each in lasting), *suspects, *map(Thrusters.part, learnt.dark)}


def _begun_early(validation: CrossValidation) -> dict[Dive, str]:
    """Every block's model has learnt some of a lone dive's fault, so its start judges a thruster in doubt."""
    learnt, (dive, *more) = validation.survey.parts.whole, validation.dives
    if more or isinstance(learnt, str):
        return {}
    peaks = (each.peak for fold in validation.folds for each in fold.hearings)
    doubted = {it.part for it in peaks if it and it.suspicion.log_odds > 0}
    seconds = max(validation.survey.diving[recording].seconds for recording in dive)
    dark = set(map(Thrusters.part, learnt.dark))
    if not (doubted or dark) or seconds < START_S + LASTING_S:
        return {}
    (_, rest), twins = validation.cut([dive], [max(START_SHARE, START_S / seconds)])
    start = validation.learn(rest + twins)
    for hearing in (validation.hear(start.vehicle, piece) for piece in rest) if start else ():
        for blame in sorted(hearing.lasting, key=lambda it: it.part not in dark):
            if blame.part in doubted or (dark and blame.suspicion.is_of_thrust):
                return {dive: _reason(validation, hearing, blame)}
    return {}


def _reason(validation: CrossValidation, hearing: Hearing, blame: Blame) -> str:
    what = thrusters(blame.suspicion.verdict.suspects or [blame.part], "or")
    since = moment(validation, hearing.piece, blame)
    return f"it shows a fault by {since}: {what}, {blame.suspicion.label}"


def _fault(validation: CrossValidation, hearing: Hearing) -> Blame | None:
    """A change of weight may be a load, which is no reason to refuse a vehicle's only dive."""
    lasting = [each for each in hearing.lasting if each.suspicion.is_of_thrust or len(validation.dives) > 1]
    return max(lasting, key=lambda it: (it.suspicion.is_of_thrust, it.seconds), default=None)


def _dead_throughout(validation: CrossValidation) -> dict[Dive, str]:
    """A dive is kept if it shows by itself that the thruster works."""
    learnt = validation.survey.parts.whole
    if isinstance(learnt, str) or not (why := _dead(validation, learnt, [])):
        return {}
    found = {}
    for dive in validation.dives:
        others = whole(each for each in validation.dives if each != dive)
        alone = validation.learn(others) if others else None
        if own := _dead(validation, alone, others) if alone else why:
            found[dive] = own
    return found


def _dead(validation: CrossValidation, learnt: Learnt, without: list[Piece]) -> str | None:
    """A thruster that the mixer drives with the others, and that draws no current; or else, does nothing.

    The motion cannot clear one that draws none, since the frame's pattern fills in what the logs leave open.
    """
    vehicle, rows = learnt.vehicle, validation.survey.parts.planes(without)[VALUE].astype(float)
    if "current" in vehicle.axes:
        amps = np.array(vehicle.responses[-1].effects)
        is_sure = np.abs(amps / np.median(amps) - 1).max() < ALIKE
        dead = [name for name in learnt.dark if is_sure and _is_mixed(rows, name, vehicle.commands)]
        what = f"{thrusters(map(Thrusters.part, dead))}, no_thrust, with next to no current" if dead else ""
    else:
        shares, commands = _shares(vehicle, TELLING), np.array(vehicle.commands)
        dead = [
            name
            for name in commands[shares.max(axis=0, initial=0) < NOTHING].tolist()
            if any(_is_mixed(rows, name, commands[axis > DRIVES].tolist()) for axis in shares)
        ]
        what = f"{thrusters(map(Thrusters.part, dead), 'or')}, no_thrust, which moves nothing" if dead else ""
    if not dead:
        return None
    return f"it shows a fault: {what}; mend it, or learn without it by --ignore {dead[0]}"


def _is_mixed(rows: Array, output: str, peers: Sequence[str]) -> bool:
    commands = step_means(rows[:, HISTORY:, [CHANNELS.index(name) for name in (output, *peers)]])
    changes = np.diff(np.where(under_way(rows)[..., None], commands, np.nan), axis=1)
    own, others = np.hsplit(changes[np.isfinite(changes).all(axis=-1)], [1])
    return bool(np.sum((own - others @ np.linalg.lstsq(others, own)[0]) ** 2) < (1 - MIXED) * np.sum(own**2))


def _unevenness(vehicle: Vehicle) -> tuple[int, float]:
    """A faulty thruster is learnt as missing, or with a part of its fellows' effect or current."""
    shares = _shares(vehicle, (*TELLING, "current"))
    working = int((_shares(vehicle, TELLING).max(axis=0, initial=0) > NOTHING).sum())
    return -working, float(np.minimum(shares, 1 - shares).mean()) if shares.size else 0.0


def _shares(vehicle: Vehicle, axes: tuple[str, ...]) -> Array:
    """[axis, thruster]: the size of each one's effect, as a share of the strongest. `sink` stands in."""
    wanted = set(axes) - ({"sink"} if "heave" in vehicle.axes else set())
    sizes = np.abs([each.effects for each in vehicle.responses if each.axis in wanted])
    sizes = sizes.reshape(-1, len(vehicle.commands))
    return np.asarray(sizes / (sizes.max(axis=1, keepdims=True) + 1e-12))
