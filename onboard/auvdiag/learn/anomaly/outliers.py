"""Finds the windows of healthy logs that must not be learnt from: a recovery, a snag, a collision."""

from collections.abc import Sequence

import numpy as np

from auvdiag.channels import CHANNELS
from auvdiag.events import Mask
from auvdiag.learn.anomaly.normal import Check, Windows
from auvdiag.learn.anomaly.recurrence import recurring_peak
from auvdiag.models.features.response import Figure
from auvdiag.models.marginal import Matrix

# Launch and recovery recur in every log, so this share at each end of one is no proof of what is normal.
END_SHARE = 0.15
# An outlier lies this many times further from the median than what recurs, and this many deviations from it.
MARGIN, MIN_DEVIATIONS = 1.5, 6.0
# What a user's own channel does seldom may be a manoeuvre, such as a rudder hard over.
OWN_MARGIN = 5.0
# Turns a median absolute deviation into a Gaussian's standard one.
MAD_TO_SIGMA = 1.4826


def find_outliers(windows: Windows, checks: Sequence[Check], names: Sequence[Figure]) -> Mask:
    """Each flight mode is held against itself. Windows that overlap an outlier go with it."""
    floors = {
        column: floor
        for check in checks[::-1]
        for column, floor in zip(check.judged, check.floors, strict=True)
    }
    figures = windows.figures[:, list(floors)]
    _, first, recording, sizes = np.unique(windows.recording, True, True, True)
    place = (np.arange(len(figures)) - first[recording] + 0.5) / sizes[recording]
    middle = np.abs(place - 0.5) <= 0.5 - END_SHARE
    margins = np.array([MARGIN if names[column][1] in CHANNELS else OWN_MARGIN for column in floors])
    wild = np.full(len(figures), False)
    for own in windows.by_mode(checks[0].modes):
        usual = own & middle if (own & middle).any() else middle
        offsets = np.abs(figures - _known_median(figures[usual]))
        scatter = np.hypot(MAD_TO_SIGMA * _known_median(offsets[usual]), list(floors.values()))
        distance = np.nan_to_num(offsets)
        limit = np.maximum(margins * recurring_peak(distance[usual]), MIN_DEVIATIONS * scatter)
        wild |= own & (distance > limit).any(axis=1)
    return np.asarray(
        windows.start[wild].searchsorted(windows.end) > windows.end[wild].searchsorted(windows.start, "right")
    )


def _known_median(figures: Matrix) -> Matrix:
    """Each column's median over the rows in which it is known, or NaN if it never is."""
    columns = (column[np.isfinite(column)] for column in figures.T)
    return np.array([np.median(known) if known.size else np.nan for known in columns])
