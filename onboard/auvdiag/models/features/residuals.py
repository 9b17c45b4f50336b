"""The default view of a navigation window: levels, and what a healthy vehicle's model leaves unexplained.

A linear model predicts each reading from the step before, and from the commands where the card has
them. The residuals give each channel's bias and roughness; then how much weaker or stronger than usual
the most suspect actuator seems or, with no commands, how they correlate.
Filled values carry almost no weight, so
neither the share lost nor the fill method moves the figures much.

`card.scaling` holds `response` [channel, regressor] and `noise` [channel], the model and its usual error;
`lowest` and `highest`, at which each channel saturates;
`neutral` and `reach` for each command, which are the card's last channels; and `launch`, if windows
begin with one.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from auvdiag.channels import wrapped
from auvdiag.events import Floats, Mask
from auvdiag.models.card import Card
from auvdiag.models.features import Extractor, View
from auvdiag.models.features.window_stats import FILLED_WEIGHT, MAX_CORRELATED, TINY, launch_weights

# Where the vehicle is says nothing about a fault, so these are modelled by their rates of change.
POSITIONS = ("depth", "pressure", "yaw")
# Motors do not turn within this share of a command's reach.
DEAD_BAND = 0.06
# Thrust follows its command within this many steps, and a curve of this many terms fits it and its power.
LAGS, CURVE_TERMS = 3, 4
# An actuator's gain is held towards healthy by this much evidence, so that an idle one says nothing.
GAIN_PRIOR = 30.0
# The least and greatest change of gain and its significance, by motion and by current.
SUSPECT_FIGURES = 8
# A channel that is quieter than usual counts as no more exact than this share of its usual error.
LEAST_SIZE = 0.02
# A channel swings about its mean by some such number of its usual errors.
USUAL_SWING = 3.0


def sensed_count(card: Card) -> int:
    return len(card.channels) - len(card.scaling["neutral"])


def summary_names(card: Card) -> tuple[str, ...]:
    sensed = card.channels[: sensed_count(card)]
    return tuple(f"{name} {figure}" for figure in ("spread", "roughness", "level") for name in sensed)


def regressors(card: Card) -> Callable[[Floats], tuple[Floats, Floats | None]]:
    """From a window to its states [one and then each channel, step] and drives [command, term, step]."""
    count = sensed_count(card)
    neutral, reach, lowest, highest = (
        np.array(card.scaling[name], np.float32)[:, None]
        for name in ("neutral", "reach", "lowest", "highest")
    )
    positions = [(row, name == "yaw") for row, name in enumerate(card.channels[:count]) if name in POSITIONS]

    def split(values: Floats) -> tuple[Floats, Floats | None]:
        length = values.shape[1]
        states = np.empty((1 + count, length), np.float32)
        states[0] = 1
        np.maximum(np.minimum(values[:count], highest), lowest, out=states[1:])
        for row, wraps in positions:
            moves = np.subtract(values[row, 1:], values[row, :-1], out=states[1 + row, 1:])
            if wraps:
                moves[:] = wrapped(moves)
            states[1 + row, 0] = moves[0] if length > 1 else 0
        if count == len(values):
            return states, None
        asked = (values[count:] - neutral) / reach
        curve = np.empty((CURVE_TERMS, *asked.shape), np.float32)
        size = np.maximum(np.abs(asked) - DEAD_BAND, 0)
        np.copysign(size, asked, out=curve[0])
        np.multiply(curve[0], size, out=curve[1])
        np.square(size, out=curve[2])
        np.multiply(curve[2], size, out=curve[3])
        drives = np.empty((len(asked), CURVE_TERMS, LAGS, length), np.float32)
        by_command = curve.swapaxes(0, 1)
        drives[..., :LAGS] = by_command[:, :, None, :1]
        for lag in range(min(LAGS, length)):
            drives[:, :, lag, lag:] = by_command[:, :, : length - lag]
        return states, drives.reshape(len(asked), -1, length)

    return split


def build(card: Card) -> Extractor:
    count, split, launch = sensed_count(card), regressors(card), "launch" in card.scaling
    per_error = 1 / np.array(card.scaling["noise"], np.float32)[:, None]
    response = np.array(card.scaling["response"], np.float32).reshape(count, -1) * per_error
    # One product gives each state and what it predicts of the next, both in usual errors.
    scaled = np.eye(count, 1 + count, 1, np.float32) * per_error
    by_state = np.vstack((scaled, response[:, : 1 + count]))
    by_drive = response[:, 1 + count :].reshape(count, -1, LAGS * CURVE_TERMS).swapaxes(0, 1).copy()
    per_swing = per_error / USUAL_SWING
    weights = launch_weights(card.window) if launch else np.ones((1, card.window), np.float32)
    # After a launch, depth is measured from a known place: the surface.
    sounded = card.channels.index("depth") if launch and "depth" in card.channels else None
    pairs = np.ravel_multi_index(np.triu_indices(min(count, MAX_CORRELATED)), (count, count))
    # Current tells a dead thruster from a fouled one, so it is weighed apart from the motion.
    sides = np.array([[name != "current", name == "current"] for name in card.channels[:count]], np.float32)
    ones, tiny, least = np.ones(card.window, np.float32), np.float32(TINY), np.float32(LEAST_SIZE)

    def extract(view: View) -> tuple[Floats, Floats]:
        states, drives = split(view.values)
        length = states.shape[1]
        # Weights of readings and of residuals, then levels, residuals, and the sizes of swings and residuals.
        terms = np.empty((6, count, length), np.float32)
        levels, residuals, swings = terms[2], terms[3], terms[4]
        levels[:] = states[1:]
        if sounded is not None:
            levels[sounded] = view.values[sounded]
        np.subtract(levels, (levels.dot(ones[:length]) / length)[:, None], out=swings)
        swings *= per_swing
        # Laid end to end, since numpy is several times quicker on flat arrays.
        found, predicted = by_state.dot(states).reshape(2, -1)
        flat = terms.reshape(6, -1)
        flat[3, 0] = 0
        np.subtract(found[1:], predicted[:-1], out=flat[3, 1:])
        if drives is not None:
            effects: Any = by_drive @ drives
            residuals -= effects.sum(axis=0)
        residuals[:, 0] = 0
        # Large values count by their logarithm, so that one jolt cannot pass for a rough ride.
        np.arcsinh(flat[3:5], out=flat[3:5])
        if view.real is None:
            flat[:2] = 1
        else:
            flat[0] = view.real[:count].ravel()
            np.multiply(flat[0, 1:], flat[0, :-1] + np.float32(FILLED_WEIGHT), out=flat[1, 1:])
            flat[1, 0] = 0
            flat[2:4] *= flat[:2]
            flat[4] *= flat[0]
        np.abs(swings, out=swings)
        np.abs(residuals, out=terms[5])
        sums = weights[:, :length].dot(terms.reshape(-1, length).T).reshape(-1, 3, 2 * count)
        totals = sums[:, :1] + tiny
        means = sums[:, 1:] / totals
        bias = means[0, 0, count:]

        residuals -= bias[:, None] * terms[1]
        extent = (length / card.window, totals.item(count) / length)
        parts = [np.log(means[-1, 1] + least), means[:, 0, :count].ravel(), bias, extent]
        if drives is None:
            parts.append(_correlations(residuals).take(pairs))
        else:
            steps = totals[0, 0, count:]
            precision = sides / (np.vecdot(residuals, residuals) / steps + least)[:, None]
            parts += (abs(bias), _suspects(effects, residuals, precision, steps / length))
        features = np.concatenate(parts, dtype=np.float32)
        return features, features[: 3 * count]

    return extract


def subsets(card: Card) -> list[Mask | None]:
    """Sets of features worth trying alone, and None for all.

    Under closed-loop control, levels and spreads may say more of the day and the pilot than of a fault.
    """
    if (count := sensed_count(card)) == len(card.channels):
        return [None]
    places = np.arange(len(build(card)(View(np.zeros((len(card.channels), 2), np.float32)))[0]))
    unexplained = places >= len(places) - (2 + count + SUSPECT_FIGURES)
    return [unexplained, unexplained | (places // count == 1), None]


def _correlations(residuals: Floats) -> Floats:
    products: Floats = residuals.dot(residuals.T)
    norms = np.sqrt(products.diagonal() + np.float32(TINY))
    # A channel's correlation with itself says nothing, so its place holds that with its last step.
    products.ravel()[:: len(norms) + 1] = np.vecdot(residuals[:, 1:], residuals[:, :-1])
    products /= norms[:, None] * norms
    return products


def _suspects(effects: Floats, residuals: Floats, precision: Floats, shares: Floats) -> Floats:
    """The least and the greatest change in an actuator's gain that would explain the residuals.

    `effects` is [command, channel, step]. Only extremes are given, so that a fault seen on one thruster
    is known on the others.
    """
    swings = np.vecdot(effects, effects) - np.square(effects.sum(axis=2)) / effects.shape[2]
    evidence = np.maximum((swings * shares).dot(precision), 0) + GAIN_PRIOR
    changes = np.vecdot(effects, residuals).dot(precision) / evidence
    figures = np.concatenate((changes, np.arcsinh(changes * np.sqrt(evidence) / 3)), axis=1)
    figures.sort(axis=0)
    return figures[[0, -1]].ravel()
