"""Finds a lone jolt in a window: a bump or a glitch that would pass for roughness until it rolled out."""

import numpy as np
from numpy.typing import NDArray

from auvdiag.events import Floats

# A jolt is at most this many readings, each this many median deviations out.
JOLT_READINGS = 3
DEVIATIONS = 15
# The quick test: one reading holds this share of its channel's variance.
DOMINANT_SHARE = 0.25


def without_jolts(raw: Floats, filled: Floats, rows: NDArray[np.intp]) -> Floats | None:
    """`raw` with the jolts in those rows marked as lost, or None if there is none."""
    squares = filled.take(rows, 0)
    squares -= squares.sum(axis=1, keepdims=True) / squares.shape[1]
    squares *= squares
    dominated = squares.max(axis=1) > DOMINANT_SHARE * squares.sum(axis=1)
    calmed = None
    for row in rows[dominated]:
        deviations = np.abs(raw[row] - np.median(filled[row]))
        wild = deviations > DEVIATIONS * np.nanmedian(deviations)
        if 0 < np.count_nonzero(wild) <= JOLT_READINGS:
            calmed = raw.copy() if calmed is None else calmed
            calmed[row, wild] = np.nan
    return calmed
