"""From the estimator's beliefs to the probability of each fault on each part."""

import math
from typing import NamedTuple

import numpy as np

from auvdiag.models.parts.battery import Battery, high_ohms
from auvdiag.models.parts.buoyancy import Balance
from auvdiag.models.parts.depth_step import DepthStep
from auvdiag.models.parts.jumps import Belief

# Shares of healthy thrust below which a thruster is reversed, gives none, and is weak.
REVERSED, NO_THRUST, WEAK = -0.4, 0.17, 0.83
# All together are plainly weak below this one.
ALL_WEAK = 0.65
# An explanation less likely than this is not worked through.
NEGLIGIBLE = 1e-3
# Shares of healthy current above which it is fouled, and below which it draws none.
FOULED, NO_CURRENT = 1.35, 0.3
# No share is known better than this, since the curves are not.
LEAST_SD = 0.03


class Verdict(NamedTuple):
    # Of each fault; the rest is health.
    probabilities: dict[str, float]
    estimate: float | None = None
    uncertainty: float | None = None
    current_share: float | None = None
    # How long ago the fault began, where that is known.
    age_s: float = 0.0

    @property
    def chance(self) -> float:
        return sum(self.probabilities.values())


def thrusters(belief: Belief, has_current: bool) -> tuple[list[Verdict], Verdict]:
    """Each thruster's, and that of the power to all. A fault of all at once is no fault of each."""
    chances = belief.probability[:, None]
    means = (chances * belief.share).sum(axis=0)
    variances = np.abs((chances * (belief.variance + (belief.share - means) ** 2)).sum(axis=0)[0]).tolist()
    shares, drawn = means.tolist()
    sds = np.sqrt(np.abs(belief.variance) + LEAST_SD**2)
    # For each subject, its cases: the chance, then the shares of thrust and current, then their deviations.
    *cases, together = np.concatenate([chances, belief.share, sds], axis=1).transpose(2, 0, 1).tolist()
    common, common_sd = shares[-1], math.sqrt(variances[-1])
    dark = sum(
        chance * _below(ALL_WEAK, thrust, sd) * _below(NO_CURRENT, current, current_sd)
        for chance, thrust, current, sd, current_sd in together
    )
    power = Verdict({"no_power": dark * has_current}, common, common_sd, drawn[-1] if has_current else None)
    # The common share also takes up every error in the drag, so it counts only once it is plainly low.
    plain = _below(ALL_WEAK, common, common_sd)
    common = 1 + plain * (common - 1)
    return [
        Verdict(
            _faults(own, has_current),
            share * common,
            math.sqrt(variance * common**2 + plain * (common_sd * share) ** 2 + LEAST_SD**2),
            current * drawn[-1] if has_current else None,
            age_s if own[1][0] > own[0][0] else 0.0,
        )
        for own, share, variance, current, age_s in zip(
            cases, shares, variances, drawn, belief.age_s.tolist(), strict=False
        )
    ], power


def _faults(cases: list[list[float]], has_current: bool) -> dict[str, float]:
    none = weak = fouled = backward = 0.0
    for chance, thrust, current, sd, current_sd in cases:
        if chance < NEGLIGIBLE:
            continue
        free = chance * _below(FOULED, current, current_sd) if has_current else chance
        fouled += chance - free
        weak += free * _below(WEAK, thrust, sd)
        if thrust < WEAK:
            none += free * _below(NO_THRUST, thrust, sd)
            backward += free * _below(REVERSED, thrust, sd)
    return {"no_thrust": none - backward, "weak_thrust": weak - none, "fouled": fouled, "reversed": backward}


def buoyancy(balance: Balance, limit: float) -> Verdict | None:
    if balance.estimate is None or balance.is_landed:
        return None
    change, sd = balance.change, math.hypot(balance.uncertainty, balance.reference_doubt)
    faults = {"added_weight": _below(-limit, change, sd), "lost_weight": _below(-limit, -change, sd)}
    return Verdict(faults, balance.estimate, balance.uncertainty)


def battery(found: Battery, healthy_ohms: float) -> Verdict | None:
    if (estimate := found.ohms()) is None:
        return None
    return Verdict({"high_resistance": 1 - _below(high_ohms(healthy_ohms), *estimate)}, *estimate)


def depth(step: DepthStep) -> Verdict | None:
    if not step.is_settled:
        return None
    return Verdict({"depth_sensor_bias": float(bool(step.offset_m))}, step.offset_m, step.usual_error_m)


def _below(limit: float, mean: float, sd: float) -> float:
    return math.erfc((mean - limit) / (math.sqrt(2) * sd + 1e-12)) / 2
