"""The default view of a vibration frame: band spectra, phase between axes, envelope and shaft orders.

Noise that is independent on each axis averages out of a cross-spectrum, and the phase between axes
shows how the housing moves, which changes little with speed. The frame is not tapered: that keeps
all of its signal against the noise, and leaves gravity in bin 0, which is never used.

A card whose `scaling` has `speeds_rpm` was trained with known shaft speeds. It takes the view's speed,
or the one that its command gave in training (`commands`), and a last feature says whether it had one.
"""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auvdiag.events import Floats
from auvdiag.models.card import Card
from auvdiag.models.features import Extractor, View, level
from auvdiag.models.features.level import SILENCE

BANDS = 64
# Bands are about four bins wide below this bin, and widen in proportion to frequency above it.
KNEE = 100
# The first shaft orders lie in the lowest bins, which are also given one by one.
FINE_BINS = 24
ENVELOPE_BANDS = 24
# The top bands, about a quarter of the spectrum, are taken for the level of white noise.
FLOOR_BANDS = 7
# Relative to the mean, power this far above the floor is the least that counts.
SOFTENING = 0.3
# The shaft is sought below 12,000 r/min, in no fewer and no more bins than these.
SHAFT_HZ, SHAFT_BINS = 200, (16, 128)
# A frame that holds less than this many turns shows nothing of the shaft.
SLOWEST_BINS = 0.5
REGIONS = ("lowest", "low", "high", "highest")


def summary_names(card: Card) -> tuple[str, ...]:
    return (*level.summary_names(card), *(f"share of the {region} frequencies" for region in REGIONS))


def band_powers(card: Card) -> slice:
    """Where among the features each axis's band powers lie."""
    start = 2 * len(card.channels) + len(REGIONS)
    return slice(start, start + len(card.channels) * BANDS)


def build(card: Card) -> Extractor:
    axes, bins = len(card.channels), card.window // 2 + 1
    # Rows of the products: each axis and the envelope with itself, then each pair of axes.
    pairs = [(row, row) for row in range(axes + 1)] + list(itertools.combinations(range(axes), 2))
    left, right = np.array(pairs).T
    edges = np.rint(np.geomspace(KNEE + 1, KNEE + bins, BANDS + 1) - KNEE).astype(np.intp)
    starts, widths = edges[:-1], np.diff(edges)
    # The axes' bands are laid end to end, since numpy is several times quicker on short, flat arrays.
    cells = np.arange(axes * BANDS)
    axis_of, band_of = np.divmod(cells, BANDS)
    first, second = (cells.reshape(axes, BANDS)[rows[axes + 1 :]].ravel() for rows in (left, right))
    by_axis = np.eye(axes, dtype=np.float32)[axis_of]
    by_region = np.eye(len(REGIONS), dtype=np.float32)[band_of * len(REGIONS) // BANDS]
    to_floor = by_axis * (band_of >= BANDS - FLOOR_BANDS)[:, None].astype(np.float32)
    from_floor = (by_axis.T * widths[band_of] / widths[-FLOOR_BANDS:].sum()).astype(np.float32)
    to_sums = np.hstack([by_axis, by_region])
    density = (bins - 1) / widths[band_of]
    # Each feature is log(value * weight / reference + least), in the order of `extract`'s values.
    whole, mean, mean_above, envelope = range(4)
    layout = (
        (axes, 1, whole, 0),
        (len(REGIONS), 1, mean, 0),
        (axes, 1, whole, 0),
        (len(cells), density, mean, 0),
        (len(cells), density, mean_above, SOFTENING),
        (axes * FINE_BINS, bins, mean, 1),
        (ENVELOPE_BANDS, 1, envelope, 1e-6),
        (3 + 5 * axes, 1, whole, 0),
    )
    weight, reference, least = (
        np.concatenate([np.full(part[0], part[column], kind) for part in layout])
        for column, kind in ((1, np.float32), (2, np.intp), (3, np.float32))
    )
    ones, orders = np.ones(axes, np.float32), _order_finder(card)
    speeds_rpm, commands = card.scaling.get("speeds_rpm"), card.scaling.get("commands")

    def extract(view: View) -> tuple[Floats, Floats]:
        speed_rpm = view.speed_rpm if speeds_rpm else None
        if not speed_rpm and speeds_rpm and commands and view.command is not None:
            # Beyond the commands of training the speed is not known, and is estimated.
            speed_rpm = float(np.interp(view.command, commands, speeds_rpm, 0, 0))
        # The envelope is the power of the steps between samples, in which knocks stand out. As a
        # fourth row it is free, since the FFT takes four rows at once.
        rows = np.empty((axes + 1, card.window), np.float32)
        rows[:axes], rows[axes, 0] = view.values, 0
        steps = view.values[:, 1:] - view.values[:, :-1]
        ones.dot(np.square(steps, out=steps), out=rows[axes, 1:])
        spectra: NDArray[Any] = np.fft.rfft(rows, norm="forward")
        products, conjugates = np.empty((len(pairs), bins), np.complex64), spectra.conj()
        np.multiply(spectra, conjugates, out=products[: axes + 1])
        for row, (one, other) in enumerate(pairs[axes + 1 :], axes + 1):
            np.multiply(spectra[one], conjugates[other], out=products[row])
        banded, bin_power = np.add.reduceat(products, starts, axis=1).ravel(), products.real

        power = banded.real[: len(cells)] + SILENCE
        size = np.sqrt(power)
        coherence = banded[len(cells) + BANDS :] * (1 / (size[first] * size[second]))
        above = np.maximum(power - power.dot(to_floor).dot(from_floor), SILENCE)
        sums = power.dot(to_sums)
        sums_above = above.dot(by_axis) + sums[:axes] * np.float32(1e-3)
        loudness = sum(sums.tolist()[:axes]) / axes
        references = (1, loudness, sum(sums_above.tolist()) / axes, bin_power.item(axes, 0) + 1e-30)
        values = (
            sums,
            sums_above,
            power,
            above,
            bin_power[:axes, 1 : FINE_BINS + 1].ravel(),
            banded.real[len(cells) : len(cells) + ENVELOPE_BANDS],
            orders(spectra[:axes], bin_power[:axes], loudness, speed_rpm),
        )
        logs = np.log(np.concatenate(values) / np.array(references, np.float32)[reference] * weight + least)
        known = (bool(speed_rpm),) if speeds_rpm else ()
        return np.concatenate((logs, coherence.view(np.float32), known), dtype=np.float32), logs[: len(sums)]

    return extract


def _order_finder(card: Card) -> Callable[[NDArray[Any], Floats, float, float | None], Floats]:
    """Measures the shaft's tone between the bins. Where its speed is not known, it is the strongest low one.

    The force of an unbalance grows with the square of the speed, so dividing that out gives a size
    that holds at speeds which were never recorded. Gives three positive figures, and five an axis.
    """
    top = np.clip(SHAFT_HZ * card.window / card.rate_hz, *SHAFT_BINS)
    # In bins: steps of 3% until they reach half a bin.
    speeds = np.append(np.geomspace(1, 16, 95), np.arange(16.5, top, 0.5))
    bins = np.arange(1, int(top) + 8)[:, None]
    between = ((-1) ** bins * np.sinc(bins - speeds)).astype(np.complex64)
    # For each speed, the two bins either side of its second order, and of its third.
    harmonics = (speeds[:, None] * [2, 2, 3, 3]).astype(np.intp) + np.array([0, 1, 0, 1])
    ones, slower = np.ones(len(card.channels), np.float32), (1 / speeds).astype(np.float32)
    midpoints, fastest = (speeds[1:] + speeds[:-1]) / 2, speeds.item(-1)

    def find(spectra: NDArray[Any], bin_power: Floats, loudness: float, speed_rpm: float | None) -> Floats:
        low, faint = spectra[:, 1 : len(bins) + 1], 5e-5 * loudness
        if speed_rpm:
            speed = min(max(abs(speed_rpm) / 60 * card.window / card.rate_hz, SLOWEST_BINS), fastest)
            place = midpoints.searchsorted(speed)
            firsts = [abs(tone) ** 2 + faint for tone in low.dot(between[:, place]).tolist()]
        else:
            tones = np.square(np.abs(low.dot(between)))
            place = (ones.dot(tones) * slower).argmax()
            speed = speeds.item(place)
            firsts = [tone + faint for tone in tones[:, place].tolist()]
        total, per_force = sum(firsts), speed**-4
        figures = [speed, total * per_force, total / loudness]
        for first, near in zip(firsts, bin_power[:, harmonics[place]].tolist(), strict=True):
            second, third = near[0] + near[1] + faint, near[2] + near[3] + faint
            figures += (
                first * per_force,
                first / loudness + 0.01,
                first / total,
                second / total,
                third / total,
            )
        return np.array(figures, np.float32)

    return find
