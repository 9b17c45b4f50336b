"""Statistics of a navigation window, for models of format 1 and the ranges of the paper's networks.

For each channel: its level over the whole window and over six intervals from its start, its spread,
and its roughness from one reading to the next. Then the window's length and share of readings, and
last how steps correlate, between channels and with the step before. Filled values carry almost no
weight, so that neither the share lost nor the fill method moves the figures much.
"""

import numpy as np

from auvdiag.events import Floats
from auvdiag.models.card import Card
from auvdiag.models.features import Extractor, View

# Air pressure and heading say nothing about a fault, so only their change in the window is used.
RELATIVE = ("pressure", "yaw")
# Positions are in steps of a 196-step window, and scale with another length. The intervals are short
# where a launch is brisk, and have soft edges, so that one with no reading borrows from its nearest.
NOMINAL_STEPS = 196
INTERVALS = ((4, 10), (10, 20), (20, 40), (40, 80), (80, 130))
HEAD_DECAY, EDGE_DECAY = 2.0, 3.0
# Roughness discounts the steps before this one, where a launch's jolt would swamp it.
SETTLED = 18
# A step from a filled value has this weight, which counts only where no two readings are adjacent.
FILLED_WEIGHT = 0.02
# Only the first channels are correlated, since pairs grow with the square.
MAX_CORRELATED = 12
TINY = 1e-20


def summary_names(card: Card) -> tuple[str, ...]:
    return tuple(f"{name} {figure}" for figure in ("spread", "roughness", "level") for name in card.channels)


def build(card: Card) -> Extractor:
    """`card.scaling["floor"]` is each channel's least spread or roughness worth telling from zero."""
    count = len(card.channels)
    weights = launch_weights(card.window)
    floors = np.tile(np.array(card.scaling["floor"], np.float32), 2)
    absolute = np.array([name not in RELATIVE for name in card.channels], np.float32)
    yaw = card.channels.index("yaw") if "yaw" in card.channels else None
    paired = min(count, MAX_CORRELATED)
    pairs = np.flatnonzero(np.triu(np.ones((paired, paired))))
    tiny, filled_weight = np.float32(TINY), np.float32(FILLED_WEIGHT)

    def extract(view: View) -> tuple[Floats, Floats]:
        values = view.values
        if yaw is not None:
            values = values.copy()
            values[yaw] = np.unwrap(values[yaw], period=360)
        length = values.shape[1]
        # Rows: weights of readings and of steps, then weighted offsets, step sizes and squared offsets.
        terms = np.empty((5, count * length), np.float32)
        read, stepped, offsets, steps = terms[0], terms[1], terms[2], terms[3]
        read[:] = True if view.real is None else view.real.ravel()
        np.add(read[:-1], filled_weight, out=stepped[1:])
        stepped[::length] = 0
        stepped *= read
        # Offsets from the first value keep float32 exact enough at any depth.
        first = values[:, 0]
        flat = values.ravel()
        np.subtract(flat, first.repeat(length), out=offsets)
        np.subtract(flat[1:], flat[:-1], out=steps[1:])
        steps[0] = 0
        terms[2:4] *= terms[:2]
        np.square(offsets, out=terms[4])

        rows = steps.reshape(count, length)[:paired]
        products = rows.dot(rows.T)
        norms = np.sqrt(products.diagonal() + tiny)
        # A channel's correlation with itself says nothing, so its place holds that with its last step.
        products.ravel()[:: paired + 1] = np.vecdot(rows[:, 1:], rows[:, :-1])
        products /= norms[:, None] * norms

        np.abs(steps, out=steps)
        sums = weights[:, :length].dot(terms.reshape(-1, length).T)
        totals = sums[:, : 2 * count] + tiny
        means = sums[:, 2 * count : 4 * count] / totals
        centre = means[0, :count]
        spread = np.sqrt(np.abs(sums[0, 4 * count :] / totals[0, :count] - centre * centre))
        sizes = np.log(np.concatenate((spread, means[-1, count:])) + floors)
        levels = means[:-1, :count] + first * absolute
        extent = (length / card.window, totals[0, 0] / length)
        features = np.concatenate((sizes, levels.ravel(), extent, products.take(pairs)), dtype=np.float32)
        return features, features[: 3 * count]

    return extract


def launch_weights(window: int) -> Floats:
    """[weighting, step]: the whole window, its head, each interval, and last its settled part."""
    place = np.arange(window) * NOMINAL_STEPS / window
    outside = [np.maximum(np.maximum(start - place, place - end + 1), 0) for start, end in INTERVALS]
    rows = [
        np.ones(window),
        np.exp(-place / HEAD_DECAY),
        *(np.exp(-distance / EDGE_DECAY) for distance in outside),
        1 / (1 + np.exp((SETTLED - place) / EDGE_DECAY)),
    ]
    return np.maximum(rows, 1e-14).astype(np.float32)
