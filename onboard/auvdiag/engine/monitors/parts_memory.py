"""Where one dive ends and the next begins, and what the parts monitor carries over a restart within one."""

import math

from auvdiag.engine.alarms.dive import VERSION, Dive

# A vehicle may have been ballasted anew after this long unjudged, if it was seen at the surface meanwhile;
# and after this long, wherever it was.
SURFACED_S, UNSEEN_S = 60.0, 300.0
# Unless a figure moves by this much, they are noted this seldom, which spares the disk.
MOVED, NOTE_EVERY_S = 0.15, 60.0


def is_new_dive(unjudged_s: float, surfaced: bool) -> bool:
    return unjudged_s > (SURFACED_S if surfaced else UNSEEN_S)


def is_same_dive(dive: Dive, model: str, at: float, t: float) -> bool:
    """For a vehicle found under water. Either clock may have restarted, but one must have run on."""
    is_recent = any(0 <= age_s <= UNSEEN_S for age_s in (at - dive.at, t - dive.t))
    return is_recent and (dive.version, dive.model) == (VERSION, model)


def noted(last: Dive | None, now: Dive) -> Dive | None:
    """`last` itself while it will do."""
    if last and (last.parts, last.figures.keys()) == (now.parts, now.figures.keys()):
        moves = map(math.dist, last.figures.values(), now.figures.values())
        if now.at - last.at < NOTE_EVERY_S and max(moves, default=0.0) < MOVED:
            return last
    # JSON has no NaN, and the alarms are in the same file.
    return now if math.isfinite(now.t + sum(map(sum, now.figures.values()))) else None
