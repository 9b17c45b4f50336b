"""A vibration frame itself, shaped [time, axis], for networks that learn their own filters."""

import numpy as np

from auvdiag.events import Floats
from auvdiag.models.card import Card
from auvdiag.models.features import Extractor, View
from auvdiag.models.features.level import log_power, summary_names

__all__ = ["build", "summary_names"]

# The frame is divided by this power of its RMS. Level varies thirtyfold with speed, which would
# swamp a network, but it also tells of faults, so a trace of it is left.
COMPRESSION = 0.75


def build(card: Card) -> Extractor:
    def extract(view: View) -> tuple[Floats, Floats]:
        power = log_power(view.values)
        swing = view.values - view.values.mean(axis=1, keepdims=True)
        swing /= np.exp(power).mean() ** (COMPRESSION / 2)
        return np.ascontiguousarray(swing.T), power

    return extract
