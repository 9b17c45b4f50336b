"""From the estimator's beliefs to the probability of each fault on each part."""

import math
from typing import NamedTuple

from auvdiag.models.parts.battery import Battery, high_ohms
from auvdiag.models.parts.buoyancy import Balance
from auvdiag.models.parts.depth_step import DepthStep
from auvdiag.models.parts.jumps import Belief

# Shares of healthy thrust below which a thruster is reversed, gives none, and is weak.
REVERSED, NO_THRUST, WEAK = -0.4, 0.17, 0.83
ALL_WEAK = 0.65
# Shares of healthy current above which it is fouled, and below which it draws none.
FOULED, NO_CURRENT = 1.35, 0.3
# No share is known better than this, since the curves are not.
LEAST_SD = 0.03
# A wild reading has passed within this time.
STEP_LASTS_S = 1.5


class Verdict(NamedTuple):
    # Of each fault; the rest is health.
    probabilities: dict[str, float]
    estimate: float | None = None
    uncertainty: float | None = None
    current_share: float | None = None
    # How long ago the fault began, where that is known.
    age_s: float = 0.0


def thrusters(belief: Belief, has_current: bool) -> tuple[list[Verdict], Verdict]:
    """Each thruster's, and that of the power to all. A fault of all at once is no fault of each."""
    verdicts = []
    cases = zip(
        belief.probability.T.tolist(), belief.share.T.tolist(), belief.variance.T.tolist(), strict=True
    )
    for chances, (thrusts, currents), (thrust_variances, current_variances) in cases:
        faults = dict.fromkeys(("no_thrust", "weak_thrust", "fouled", "reversed", "no_power"), 0.0)
        mean = square = drawn = 0.0
        for chance, thrust, current, variance, current_variance in zip(
            chances, thrusts, currents, thrust_variances, current_variances, strict=True
        ):
            mean, drawn = mean + chance * thrust, drawn + chance * current
            square += chance * (thrust * thrust + variance)
            if chance < 1e-4:
                continue
            sd, current_sd = (math.sqrt(max(each, 0) + LEAST_SD**2) for each in (variance, current_variance))
            backward, none, weak = (_below(limit, thrust, sd) for limit in (REVERSED, NO_THRUST, WEAK))
            fouled = (1 - _below(FOULED, current, current_sd)) * has_current
            faults["fouled"] += chance * fouled
            faults["reversed"] += chance * (1 - fouled) * backward
            faults["no_thrust"] += chance * (1 - fouled) * (none - backward)
            faults["weak_thrust"] += chance * (1 - fouled) * (weak - none)
            dark = _below(NO_CURRENT, current, current_sd) * _below(ALL_WEAK, thrust, sd)
            faults["no_power"] += chance * dark * has_current
        verdicts.append((faults, mean, max(square - mean * mean, 0.0), drawn))
    faults, common, common_variance, common_drawn = verdicts.pop()
    power = Verdict({"no_power": faults["no_power"]}, common, math.sqrt(common_variance), common_drawn)
    # The common share also takes up every error in the drag, so it counts only once it is plainly low.
    plain = _below(ALL_WEAK, common, math.sqrt(common_variance))
    common, common_variance = 1 + plain * (common - 1), plain * common_variance
    ages_s = (belief.age_s * (belief.probability[1] > 0.5)).tolist()
    for each in verdicts:
        del each[0]["no_power"]
    return [
        Verdict(
            faults,
            share * common,
            math.sqrt(variance * common**2 + common_variance * share**2 + LEAST_SD**2),
            drawn * common_drawn if has_current else None,
            age_s,
        )
        for (faults, share, variance, drawn), age_s in zip(verdicts, ages_s, strict=False)
    ], power


def buoyancy(balance: Balance, limit: float) -> Verdict | None:
    if balance.estimate is None or balance.landed_m is not None:
        return None
    change, sd = balance.change, balance.uncertainty
    faults = {"added_weight": _below(-limit, change, sd), "lost_weight": _below(-limit, -change, sd)}
    return Verdict(faults, balance.estimate, sd)


def battery(found: Battery, healthy_ohms: float) -> Verdict | None:
    if (estimate := found.ohms()) is None:
        return None
    return Verdict({"high_resistance": 1 - _below(high_ohms(healthy_ohms), *estimate)}, *estimate)


def depth(step: DepthStep) -> Verdict | None:
    if step.read_s is None or (step.stepped_s is not None and step.read_s < step.stepped_s + STEP_LASTS_S):
        return None
    return Verdict({"depth_sensor_bias": float(bool(step.offset_m))}, step.offset_m, step.usual_error_m)


def _below(limit: float, mean: float, sd: float) -> float:
    return math.erfc((mean - limit) / (math.sqrt(2) * sd + 1e-12)) / 2
