"""Weighs the explanations of a sudden change: which thruster, since when, and what became of it."""

from typing import NamedTuple

import numpy as np

from auvdiag.models.parts.grid import Array

# What may become of one: its share of thrust and of current, each with a standard deviation, and how common
# that is for one thruster and for all at once.
FATES = np.array(
    [
        (0.0, 0.04, 0.0, 0.05, 0.22, 0.2),  # dead, or no power
        (0.0, 0.04, 0.6, 0.45, 0.01, 1e-9),  # its propeller is gone
        (0.3, 0.15, 0.35, 0.2, 0.08, 0.05),  # weak
        (0.55, 0.12, 0.55, 0.2, 0.14, 0.3),
        (0.75, 0.08, 0.75, 0.15, 0.08, 1.0),
        (0.4, 0.25, 1.0, 0.05, 0.001, 3.0),  # weak at its usual current, or the vehicle is held
        (0.3, 0.2, 1.9, 0.5, 0.14, 0.01),  # fouled
        (0.9, 0.12, 1.9, 0.4, 0.003, 0.01),  # dragging
        (-1.0, 0.2, 1.0, 0.15, 0.04, 1e-9),  # reversed
        (1.0, 0.08, 1.0, 0.08, 0.15, 3.0),  # sound, or sound again
        (1.0, 0.05, 0.3, 0.4, 1e-9, 1.0),  # the current sensor reads low
        (1.3, 0.3, 1.2, 0.3, 0.04, 1.0),  # stronger than was learnt, which is no fault
    ]
)
_THRUST, _THRUST_SD, _CURRENT, _CURRENT_SD = FATES.T[:4]
_PRIOR = np.log(FATES.T[4:] / (_THRUST_SD * _CURRENT_SD))
# The log odds that a given thruster changes at a given onset.
ODDS = -10.0
# Steps are less independent than the filter takes them to be, so evidence counts for this share.
TRUST = 0.8


class Jumps(NamedTuple):
    # [subject, onset]
    probability: Array
    # [thrust or current, subject, onset], if it did jump then.
    size: Array
    variance: Array


class Belief(NamedTuple):
    # [case, subject], where the cases are that the subject has not just changed, and that it has.
    probability: Array
    # [case, thrust or current, subject], as shares of healthy.
    share: Array
    variance: Array
    # For each subject, how long ago it changed, if it has.
    age_s: Array

    def thrust(self) -> tuple[Array, Array]:
        """Each thruster's expected share, with what is common to all, and its own variance."""
        shares = (self.probability * self.share[:, 0]).sum(axis=0)
        variances = (self.probability * (self.variance[:, 0] + (self.share[:, 0] - shares) ** 2)).sum(axis=0)
        return shares[:-1] * shares[-1], np.maximum(variances[:-1], 0)


def weigh(information: Array, score: Array, before: Array) -> Jumps:
    """Each fate is a normal distribution, so its evidence has a closed form. t is thrust, and c current."""
    (tt, tc), (_, cc) = TRUST * information[..., None]
    pull_t, pull_c = TRUST * score[..., None]
    to_t, to_c = _THRUST - before[0, ..., None], _CURRENT - before[1, ..., None]
    left_t, left_c = pull_t - tt * to_t - tc * to_c, pull_c - tc * to_t - cc * to_c
    firm_t, firm_c = tt + _THRUST_SD**-2, cc + _CURRENT_SD**-2
    inverse = 1 / (firm_t * firm_c - tc * tc)
    more_t, more_c = (firm_c * left_t - tc * left_c) * inverse, (firm_t * left_c - tc * left_t) * inverse
    odds = to_t * (pull_t + left_t) + to_c * (pull_c + left_c) + more_t * left_t + more_c * left_c
    odds = (odds + np.log(inverse)) / 2 + ODDS
    odds[:-1] += _PRIOR[0]
    odds[-1] += _PRIOR[1]
    top = max(float(odds.max()), 0.0)
    # The floor keeps every sum above zero.
    weights = np.exp(np.maximum(odds - top, -200))
    by_onset = weights.sum(axis=-1)
    sizes = np.array([to_t + more_t, to_c + more_c])
    size = (weights * sizes).sum(axis=-1) / by_onset
    square = (weights * (sizes * sizes + np.array([firm_c, firm_t]) * inverse)).sum(axis=-1) / by_onset
    return Jumps(by_onset / (by_onset.sum() + np.exp(-top)), size, square - size * size)


def believe(found: Jumps, before: Array, ages_s: Array, share: Array, variance: Array) -> Belief:
    """`share` and `variance` are the filter's, which hold if nothing jumped."""
    jumped = found.probability.sum(axis=-1)
    weights, after = found.probability / jumped[:, None], before + found.size
    mean = (weights * after).sum(axis=-1)
    spread = (weights * (after * after + found.variance)).sum(axis=-1) - mean * mean
    age_s = (weights * ages_s).sum(axis=-1)
    return Belief(
        np.array([1 - jumped, jumped]), np.array([share, mean]), np.array([variance, spread]), age_s
    )
