"""What a navigation baseline looks at, and which channels it blames."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from auvdiag.channels import PWMS, describe
from auvdiag.learn.anomaly.normal import Check, Matrix
from auvdiag.models.card import Card
from auvdiag.models.features.response import Figure

# How deep the vehicle is, where it heads and the day's air pressure say nothing about its health.
ONLY_CHANGES = ("depth", "pressure", "yaw")
# By unit, how much a level may differ from one dive to the next though the logs do not show it.
LEVEL_FLOORS = {"m": 0.01, "hPa": 1.0, "deg": 0.5, "deg/s": 0.3, "m/s2": 0.1, "A": 0.3, "us": 10.0}
# The same for the rate of turn in deg/s, and for the mean square of the throttle.
OVERALL_FLOORS = {"turn": 5.0, "effort": 0.01}
# Spread and roughness are logarithms, so this is a tenth of their size.
ACTIVITY_FLOOR = 0.1
# A vehicle at rest floats the same way far more closely than it flies the same way.
REST_SHARE = 0.3
# What doubles a figure's variance: this share of the window missing or, for a gyro, this many deg/s
# of turning or of change between its readings, since a reading's time is only known to within a step.
BLURS = {"missing": 0.25, "agitation": 30.0, "jitter": 8.0}
# Limits widen under thrust that the logs never showed, but no thrust excuses a tilt 25 degrees from
# the expected one. This is the scatter whose limit lies there.
GROSS_TILT_SCATTER = 5.5
# The attitude angle that each gyro or accelerometer is compared with.
PARTNERS = {
    "roll_rate": "roll",
    "pitch_rate": "pitch",
    "yaw_rate": "yaw",
    "accel_x": "pitch",
    "accel_y": "roll",
}


def plan_checks(card: Card, figures: Sequence[Figure], steered: bool) -> list[Check]:
    """`steered` says whether the thrust commands vary enough to learn a response to them."""
    quiet = dict(zip(card.channels, card.scaling["quiet"], strict=True))

    def floor(kind: str, name: str) -> float:
        if kind in ("spread", "roughness"):
            return ACTIVITY_FLOOR * (3 if name in PWMS else 1)
        if not name:
            return OVERALL_FLOORS[kind]
        level = LEVEL_FLOORS.get(describe(name).unit, 20 * quiet[name])
        return level * REST_SHARE if kind == "rest" else level

    def pick(kinds: str, names: Iterable[str]) -> list[Figure]:
        return [(kind, name) for name in names for kind in kinds.split() if (kind, name) in figures]

    def check(judged: list[Figure], given: list[Figure], together: bool = False) -> Check:
        gyros = [name for kind, name in judged if kind == "gyro"]
        blurs = pick("missing agitation" if gyros else "missing", [""]) + pick("jitter", gyros)
        return Check(
            judged=tuple(figures.index(figure) for figure in judged),
            floors=tuple(floor(*figure) for figure in judged),
            given=tuple(figures.index(figure) for figure in given),
            given_floors=tuple(floor(*figure) for figure in given),
            together=together,
            blurred_by=tuple((figures.index(figure), BLURS[figure[0]]) for figure in blurs),
        )

    sensed = [name for name in card.channels if name not in PWMS]
    thrust = pick("level spread", PWMS) + pick("effort", [""]) if steered else []
    levels = pick("level", (name for name in sensed if name not in ONLY_CHANGES))
    activity = pick("spread roughness", (name for name in sensed if name != "yaw"))
    floating = pick("rest", ("depth", "roll", "pitch")) if card.scaling["launch_ages"] else []
    checks = [
        # The way it moves as a whole, and then each figure alone, which many calm ones would drown out.
        check(floating + levels + activity, thrust, together=True),
        check(floating + levels + pick("trend", ["depth"]), thrust),
        # Sensors that measure the same motion agree however the vehicle is flown.
        *(check([gyro], pick("turn", [""])) for gyro in pick("gyro", sensed)),
        check(pick("gravity", sensed), pick("level", ("roll", "pitch"))),
    ]
    if thrust:
        tilt = check(pick("level", ("roll", "pitch")), pick("level", PWMS))
        checks.append(replace(tilt, floors=(GROSS_TILT_SCATTER,) * len(tilt.judged), caution=0.0))
    if "pressure" in sensed:
        checks += [check(pick(kind, ["depth"]), pick(kind, ["pressure"])) for kind in ("trend", "roughness")]
    return [planned for planned in checks if planned.judged]


def owners(card: Card, figures: Sequence[Figure]) -> Matrix:
    """[figure, channel]. When two sensors disagree, the other one may be the culprit."""
    shares = np.zeros((len(figures), len(card.channels)))
    for row, (kind, name) in enumerate(figures):
        if name:
            shares[row, card.channels.index(name)] = 1.0
        if kind in ("gyro", "gravity") and name in PARTNERS:
            shares[row, card.channels.index(PARTNERS[name])] = 0.5
    return shares
