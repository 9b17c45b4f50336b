"""The default view of a vibration frame: band spectra, the phase between axes, and the envelope.

Noise that is independent on each axis averages out of a cross-spectrum, and the phase between axes
shows how the housing moves, which changes little with speed. The frame is not tapered: that keeps
all of its signal against the noise, and leaves gravity in bin 0, which is never used.
"""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auvdiag.events import Floats
from auvdiag.features import Extractor, View, level
from auvdiag.features.level import SILENCE
from auvdiag.models.card import Card

BANDS = 64
# Bands are about four bins wide below this bin, and widen in proportion to frequency above it.
KNEE = 100
# The first shaft orders lie in the lowest bins, which are also given one by one.
FINE_BINS = 24
ENVELOPE_BANDS = 24
# The top bands, about a quarter of the spectrum, are taken for the level of white noise.
FLOOR_BANDS = 7
# Relative to the mean, power this far above the floor is the least that counts.
SOFTENING = np.float32(0.3)
REGIONS = ("lowest", "low", "high", "highest")


def summary_names(card: Card) -> tuple[str, ...]:
    return (*level.summary_names(card), *(f"share of the {region} frequencies" for region in REGIONS))


def build(card: Card) -> Extractor:
    axes = len(card.channels)
    # Rows of the products: each axis and the envelope with itself, then each pair of axes.
    pairs = [(row, row) for row in range(axes + 1)] + list(itertools.combinations(range(axes), 2))
    left, right = np.array(pairs).T
    first, second = left[axes + 1 :], right[axes + 1 :]
    bins = card.window // 2 + 1
    edges = np.rint(np.geomspace(KNEE + 1, KNEE + bins, BANDS + 1) - KNEE).astype(np.intp)
    starts, widths = edges[:-1], np.diff(edges).astype(np.float32)
    floor_of = np.zeros((BANDS, 1), np.float32)
    floor_of[-FLOOR_BANDS:] = 1 / widths[-FLOOR_BANDS:].sum()
    floor_of = floor_of * widths
    region_of = np.tile(np.eye(len(REGIONS), dtype=np.float32).repeat(BANDS // len(REGIONS), 0), (axes, 1))
    ones, density = np.ones(BANDS, np.float32), (bins - 1) / widths

    def extract(view: View) -> tuple[Floats, Floats]:
        # The envelope is the power of the steps between samples, in which knocks stand out. As a
        # fourth row it is free, since the FFT takes four rows at once.
        rows = np.zeros((axes + 1, card.window), np.float32)
        rows[:axes] = view.values
        steps = view.values[:, 1:] - view.values[:, :-1]
        np.einsum("at,at->t", steps, steps, out=rows[axes, 1:])
        spectra: NDArray[Any] = np.fft.rfft(rows, norm="forward")
        products = spectra.take(left, 0) * spectra.conj().take(right, 0)
        banded, bin_power = np.add.reduceat(products, starts, axis=1), products.real

        power = banded[:axes].real + SILENCE
        size = np.sqrt(power)
        coherence = banded[axes + 1 :] / (size.take(first, 0) * size.take(second, 0))
        above = np.maximum(power - power.dot(floor_of), 0)
        total = power.dot(ones)
        total_above = above.dot(ones) + total * np.float32(1e-3)
        per_mean, per_mean_above = axes / sum(total.tolist()), axes / sum(total_above.tolist())
        parts = (
            total,
            power.ravel().dot(region_of) * per_mean,
            total_above,
            power * density * per_mean,
            above * density * per_mean_above + SOFTENING,
            bin_power[:axes, 1 : FINE_BINS + 1] * (bins * per_mean) + 1,
            banded[axes, :ENVELOPE_BANDS].real / (float(bin_power[axes, 0]) + 1e-30) + 1e-6,
        )
        logs = np.log(np.concatenate(parts, axis=None))
        return np.concatenate((logs, coherence.view(np.float32)), axis=None), logs[: axes + len(REGIONS)]

    return extract
