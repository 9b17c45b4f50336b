"""Where one dive ends and the next begins, and what the parts monitor carries over a restart within one."""

import math
from collections.abc import Collection, Mapping

from auvdiag.engine.alarms.dive import VERSION, Dive
from auvdiag.models.parts.buoyancy import Balance
from auvdiag.models.parts.estimator import Estimator

# A vehicle may have been ballasted anew after this long unjudged, if it was seen at the surface meanwhile;
# and after this long, wherever it was.
SURFACED_S, UNSEEN_S = 60.0, 300.0
# Unless something happens, the figures are noted this seldom, which spares the disk.
NOTE_EVERY_S = 60.0
# An alarmed thruster's share is noted anew once it has moved this far.
SHARE_MOVED = 0.15


def is_new_dive(unjudged_s: float, surfaced: bool) -> bool:
    return unjudged_s > (SURFACED_S if surfaced else UNSEEN_S)


def is_same_dive(dive: Dive, model: str, at: float, t: float) -> bool:
    """For a vehicle found under water. Either clock may have restarted, but one must have run on."""
    is_recent = any(0 <= age_s <= UNSEEN_S for age_s in (at - dive.at, t - dive.t))
    return is_recent and (dive.version, dive.model) == (VERSION, model)


def recall(dive: Dive, estimator: Estimator) -> None:
    state, thrusters = estimator.state, estimator.parts.thrusters
    if dive.buoyancy:
        state.balance = Balance.about(*dive.buoyancy)
    state.depth.offset_m += dive.depth_offset_m
    for name, shares in dive.shares.items():
        estimator.tracker.assume(thrusters.index(name), shares)


def note(
    last: Dive | None,
    estimator: Estimator,
    channels: Mapping[str, str],
    alarmed: Collection[str],
    model: str,
    at: float,
    t: float,
) -> Dive | None:
    """`last` itself while it will do. `channels` are the thrusters', by part, and `alarmed` are parts."""
    balance, depth = estimator.state.balance, estimator.state.depth
    offset_m = depth.offset_m if depth.is_settled else last.depth_offset_m if last else 0.0
    shares = zip(channels, *estimator.tracker.shares().tolist(), strict=True)
    now = Dive(
        version=VERSION,
        model=model,
        at=at,
        t=t,
        buoyancy=(balance.reference, balance.reference_doubt) if balance.blocks else None,
        depth_offset_m=offset_m,
        parts=tuple(alarmed),
        shares={channels[name]: (thrust, current) for name, thrust, current in shares if name in alarmed},
    )
    if last and at - last.at < NOTE_EVERY_S and _is_alike(last, now):
        return last
    # JSON has no NaN, and the alarms are in the same file.
    figures = (t, offset_m, *(now.buoyancy or ()), *map(sum, now.shares.values()))
    return now if math.isfinite(sum(figures)) else None


def _is_alike(last: Dive, now: Dive) -> bool:
    before, after = ((each.buoyancy is None, each.depth_offset_m, each.parts) for each in (last, now))
    moves = map(math.dist, last.shares.values(), now.shares.values())
    return before == after and max(moves, default=0.0) < SHARE_MOVED
