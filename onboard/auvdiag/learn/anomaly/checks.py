"""What a navigation baseline looks at, and which channels it blames."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from auvdiag.channels import PWMS, describe
from auvdiag.learn.anomaly.normal import Check, Normal, Windows
from auvdiag.models.card import Card
from auvdiag.models.features.response import CROSS_CHECKS, Figure
from auvdiag.models.marginal import Matrix

# Where the vehicle is, where it heads and the day's air pressure say nothing about its health.
POSITIONS = ("depth", "pressure", "yaw", "altitude")
# Nor does the level of a current sensor, whose offset is unknown and may differ from day to day.
ONLY_CHANGES = (*POSITIONS, "current")
ACTIVITY = ("spread", "roughness")
# By unit, how much a level may differ from one dive to the next though the logs do not show it.
LEVEL_FLOORS = {"m": 0.01, "hPa": 1.0, "deg": 0.75, "deg/s": 0.3, "m/s2": 0.1, "us": 10.0}
# The same for the rate of turn in deg/s, the mean square of the throttle, and being in a flight mode.
OVERALL_FLOORS = {"turn": 5.0, "effort": 0.01, "mode": 0.2}
# For a channel of unknown unit, in multiples of its change that is too small to matter.
OWN_FLOOR = 20.0
# Spread and roughness are logarithms, so this is a tenth of their size.
ACTIVITY_FLOOR = 0.1
# A command rests for long spells, so its spread is far less steady.
COMMAND_ACTIVITY_FLOOR = 0.3
# A vehicle at rest floats the same way far more closely than it flies the same way.
REST_SHARE = 0.2
# What doubles a figure's variance: this share of the window missing or, for the IMU, this many deg/s
# of turning or of change between its readings, since a reading's time is only known to within a step.
BLURS = {"missing": 0.25, "agitation": 30.0, "jitter": 8.0}
# Limits widen under thrust that the logs never showed, but no thrust excuses a tilt 25 degrees from
# the expected one. This is the scatter whose limit lies there.
GROSS_TILT_SCATTER = 5.5
# The limits that are shown leave out this share of the time at each end, when they are at their widest.
RARE = 0.1
# The attitude angle that each gyro or accelerometer is compared with.
PARTNERS = {
    "roll_rate": "roll",
    "pitch_rate": "pitch",
    "yaw_rate": "yaw",
    "accel_x": "pitch",
    "accel_y": "roll",
}


def plan_checks(
    card: Card,
    figures: Sequence[Figure],
    commands: Sequence[str],
    actuators: Sequence[str],
    slow: Sequence[str],
) -> list[Check]:
    """The vehicle answers `commands` and measured `actuators`, which have a check of their own.

    A `slow` channel may arrive faster on the day, when asked to, so its roughness is not judged.
    """
    causes = [*commands, *actuators]
    # Where no command is logged, the current and the rate of dive show only what the pilot asked for.
    unseen_pilot = not causes and set(PWMS).isdisjoint(card.channels)
    load = [("spread", "current")] if unseen_pilot and "current" in card.channels else []
    modes = [figure for figure in figures if figure[0] == "mode"]
    quiet = dict(zip(card.channels, card.scaling["quiet"], strict=True))

    usable = set(figures) - {("roughness", name) for name in slow}

    def floor(kind: str, name: str) -> float:
        if kind in ACTIVITY:
            return COMMAND_ACTIVITY_FLOOR if name in causes else ACTIVITY_FLOOR
        if kind in OVERALL_FLOORS:
            return OVERALL_FLOORS[kind]
        if (kind, name) == ("level", "yaw_rate") and not set(PWMS).isdisjoint(commands):
            # Commands near the dead band can spin a vehicle, so calm logs do not show how fast it may turn.
            return OVERALL_FLOORS["turn"]
        level = LEVEL_FLOORS.get(describe(name).unit, OWN_FLOOR * quiet[name])
        return level * REST_SHARE if kind == "rest" else level

    def pick(kinds: str, names: Iterable[str]) -> list[Figure]:
        return [(kind, name) for name in names for kind in kinds.split() if (kind, name) in usable]

    def check(
        judged: list[Figure], given: list[Figure], together: bool = False, disturbable: bool = False
    ) -> Check:
        gyros = [name for kind, name in judged if kind == "gyro"]
        blurs = pick(
            "missing agitation" if judged and judged[0][0] in CROSS_CHECKS else "missing", [""]
        ) + pick("jitter", gyros)
        return Check(
            judged=tuple(figures.index(figure) for figure in judged),
            floors=tuple(floor(*figure) for figure in judged),
            given=tuple(figures.index(figure) for figure in given),
            given_floors=tuple(floor(*figure) for figure in given),
            together=together,
            disturbable=disturbable,
            blurred_by=tuple((figures.index(figure), BLURS[figure[0]]) for figure in blurs),
            modes=tuple(map(figures.index, modes)) if set(modes) <= set(given) else (),
            one_sided=tuple(figures.index(figure) for figure in judged if figure[0] in ACTIVITY),
        )

    sensed = [name for name in card.channels if name not in (*PWMS, *causes) and ("spread", name) not in load]
    thrust = pick("level spread", causes) + (pick("effort", [""]) if set(commands) & set(PWMS) else []) + load
    # Where the attitude accounts for a gyro or an accelerometer, its level would only repeat the attitude's.
    implied = [name for _, name in pick("gyro gravity", sensed) if name != "yaw_rate"]
    levels = pick("level", (name for name in sensed if name not in (*ONLY_CHANGES, *implied)))
    activity = pick("spread roughness", (name for name in sensed if name != "yaw"))
    if unseen_pilot and levels:
        activity = [(kind, name) for kind, name in activity if name not in POSITIONS]
    floating = pick("rest", ("depth", "roll", "pitch")) if card.scaling["launch_ages"] else []
    checks = [
        # The way it moves as a whole, and then each figure alone, which many calm ones would drown out.
        check(floating + levels + activity, thrust + modes, together=True, disturbable=True),
        check(
            floating + levels + ([] if unseen_pilot else pick("trend", ["depth"])),
            thrust + modes,
            disturbable=True,
        ),
        # Sensors that measure the same motion agree however the vehicle is flown, but steel upsets a compass.
        *(check([gyro], pick("turn", [""]), disturbable="yaw_rate" in gyro) for gyro in pick("gyro", sensed)),
        check(pick("gravity", sensed), pick("level", ("roll", "pitch"))),
    ]
    if thrust:
        tilt = check(pick("level", ("roll", "pitch")), pick("level", causes))
        checks.append(replace(tilt, floors=(GROSS_TILT_SCATTER,) * len(tilt.judged), caution=0.0))
    if "pressure" in sensed:
        checks += [
            check(pick(kind, ["depth"]), pick(kind, ["pressure"]))
            for kind in ("trend", "roughness")
            if (kind, "pressure") in usable
        ]
    return [planned for planned in checks if planned.judged]


def limits(
    figures: Sequence[Figure], checks: Sequence[Check], normals: Sequence[Normal], windows: Windows
) -> tuple[dict[str, tuple[float, float]], dict[str, float]]:
    """By channel: the levels that are accepted, and how far from the expected one a level may usually be."""
    bands, tolerances = {}, {}
    for check, normal in zip(checks, normals, strict=True):
        rows = normal.completed(windows.teaching(check).figures)
        widths = np.sqrt(normal.widening(rows))[:, 0]
        for place, column in enumerate(() if check.together else check.judged):
            kind, name = figures[column]
            if kind == "level" and name not in bands:
                expected = rows[:, column] - rows @ normal.residual[:, place]
                reach = widths / normal.deviation[column, place]
                bands[name] = (
                    float(np.quantile(expected - reach, RARE)),
                    float(np.quantile(expected + reach, 1 - RARE)),
                )
                if check.given:
                    tolerances[name] = float(np.median(reach))
    return bands, tolerances


def owners(card: Card, figures: Sequence[Figure]) -> Matrix:
    """[figure, channel]. When two sensors disagree, the other one may be the culprit."""
    shares = np.zeros((len(figures), len(card.channels)))
    for row, (kind, name) in enumerate(figures):
        if name and kind != "mode":
            shares[row, card.channels.index(name)] = 1.0
        if kind in CROSS_CHECKS and name in PARTNERS:
            shares[row, card.channels.index(PARTNERS[name])] = 0.5
    return shares
