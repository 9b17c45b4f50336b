"""Finds a step in an attitude angle that its gyro did not feel. Then the angle is wrong, and not the gyro."""

import math

import numpy as np

from auvdiag.channels import wrapped
from auvdiag.models.card import Card
from auvdiag.models.features import View

# A lesser step is too little evidence against a gyro to alarm. An estimator may take this long over one.
STEP_DEG, STEP_S = 10.0, 1.0


def has_stepped(angle: str, view: View, card: Card) -> bool:
    """Whether it moved briefly, and far more than the gyro felt. A gyro's fault would last."""
    names = (angle, f"{angle}_rate")
    if not all(name in card.channels and name not in view.lacking for name in names):
        return False
    span, lag = int(card.scaling["span"][0]), math.ceil(STEP_S * card.rate_hz)
    degrees, rate = (view.values[card.channels.index(name), -span:] for name in names)
    moves = wrapped(degrees[lag:] - degrees[:-lag])
    if np.abs(moves).max(initial=0) < STEP_DEG:
        return False
    felt = np.convolve(rate, np.ones(lag + 1), "valid") * lag / (lag + 1) / card.rate_hz
    excess = moves - felt
    unfelt = np.minimum(np.abs(moves) - np.abs(felt), np.abs(excess - np.median(excess)))
    # A reading's time is only known to within a step, and a turn's size with it.
    return bool((unfelt > STEP_DEG + np.abs(rate).max() / card.rate_hz).any())
