"""A vibration frame's power in a few broad bands: the figures that a vibration baseline judges.

Bands overlap, so that a shaft order stays inside one of them as the speed changes. The first figure
is always one, and then come each axis's logarithms of power, lowest band first.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from auvdiag.events import Floats
from auvdiag.models.card import Card
from auvdiag.models.features import Extractor, View
from auvdiag.models.features.level import SILENCE

# The spectrum is cut into slices of equal ratio, and a band is a few neighbours: about an octave.
SLICES = 24
SLICES_PER_BAND = 3
# The taper spreads gravity over bins 0 and 1.
FIRST_BIN = 2


def build(card: Card) -> Extractor:
    starts = np.unique(np.geomspace(FIRST_BIN, card.window // 2, SLICES + 1).astype(np.intp))[:-1]
    bands = sliding_window_view(np.eye(len(starts), dtype=np.float32), SLICES_PER_BAND, axis=1).sum(axis=2)
    taper = np.hanning(card.window + 1)[:-1].astype(np.float32)
    no_summary = np.zeros(0, np.float32)

    def extract(view: View) -> tuple[Floats, Floats]:
        parts = np.fft.rfft(view.values * taper, norm="forward").view(np.float32)
        power = np.add.reduceat(parts * parts, 2 * starts, axis=1) @ bands
        return np.concatenate(((1.0,), np.log(power + SILENCE)), axis=None, dtype=np.float32), no_summary

    return extract
