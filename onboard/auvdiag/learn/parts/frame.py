"""The frame: which thrusters push on each axis, and which way. It is the prior on their effects.

A mixer ties the commands together, and an autopilot moves some only against disturbances, so regression alone
cannot give each thruster's effect. But on one axis, each thruster pushes about as hard as the others, one way
or the other, or hardly at all. These patterns of signs are nearly orthogonal, and the mixer commands them.
"""

import functools
import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from auvdiag.estimation.store import Array
from auvdiag.vehicle.hull import TURNS, Axis, Terms

PUSHES: tuple[Axis, ...] = ("surge", "sway", "heave")
# The patterns number 3 to the power of the thrusters. Larger frames do without.
MAX_THRUSTERS = 10
# What each axis's best pattern is worth, in the order of the search. Pilots seldom move sideways.
WORTH: dict[Axis, float] = {"yaw": 1.0, "heave": 1.0, "surge": 1.0, "roll": 1.0, "pitch": 1.0, "sway": 0.3}
# Any pattern is worth this much more than none, less this times each squared cosine with another.
ANY, OVERLAP = 0.2, 2.0
# A combination of thrusters with under this share of the commands' mean power counts as never commanded.
LEAST_POWER = 0.02
# An autopilot holds an axis level if its turning explains this share of some pattern's changes of command.
LEVELLED = 0.25
# The search keeps this many choices for the axes so far.
BEAM = 40
# Standard deviations as shares of an axis's effect: of each thruster about its pattern, and of a turn that
# a push gives because it acts off centre.
ASYMMETRY, OFF_CENTRE = 0.1, 0.3
# An autopilot that answers between two readings hides what its thrusters do to roll and pitch, and a pilot
# may never move sideways. On a small vehicle, each lies between these multiples of another axis's effect.
BOUNDS: dict[Axis, tuple[Axis, float, float]] = {
    "roll": ("yaw", 0.5, np.inf),
    "pitch": ("yaw", 0.5, np.inf),
    "sway": ("surge", 0.3, 1.2),
}
# Thrusters of one vehicle draw the same current within about this share, unless one is plainly different.
CURRENT_SD = 0.06

Patterns = dict[Axis, Array]


class Evidence(NamedTuple):
    """The normal equations of a regression on the thrusters: information × effects = score."""

    information: Array
    score: Array


def find_patterns(evidence: Mapping[Axis, Evidence], command_changes: Array, term_changes: Terms) -> Patterns:
    """By a beam search. An axis that the frame cannot drive, as pitch on many, has none."""
    if command_changes.shape[1] > MAX_THRUSTERS:
        return {}
    signs = _sign_patterns(command_changes.shape[1])
    units = signs / np.linalg.norm(signs, axis=1, keepdims=True)
    # Calm steps count most, so that the pilot's manoeuvres do not drown the autopilot's small answers.
    stir = np.linalg.norm(command_changes, axis=1, keepdims=True)
    weights = (stir > 0) / (stir + np.median(stir) + 1e-9)
    changes = command_changes * weights
    merits: dict[Axis, Array] = {
        axis: _merit(units, each)[0] for axis, each in evidence.items() if axis not in ("roll", "pitch")
    }
    directions = {axis: each.score for axis, each in evidence.items()}
    if "sink" in merits:
        merits["heave"] = (merits["sink"] + merits.get("heave", merits["sink"])) / 2
        directions.setdefault("heave", directions["sink"])
    # The autopilot's answers show roll and pitch even where it holds them too still to measure an effect.
    tilts: dict[Axis, tuple[Array, Array]] = {
        "roll": (term_changes["p"], term_changes["down_y"]),
        "pitch": (term_changes["q"], -term_changes["down_x"]),
    }
    for axis in tilts.keys() & evidence.keys():
        causes = np.column_stack(tilts[axis]) * weights
        causes /= np.abs(causes) + 3 * np.abs(causes).mean(axis=0) + 1e-12
        merit, explained = _merit(units, Evidence(changes.T @ changes, changes.T @ np.linalg.qr(causes)[0]))
        if explained > LEVELLED:
            merits[axis], directions[axis] = merit, -np.linalg.lstsq(causes, changes)[0].sum(axis=0)
    powers, combinations = np.linalg.eigh(changes.T @ changes)
    uncommanded = (units @ combinations) ** 2 @ (1 / (1 + (powers / powers.mean() / LEAST_POWER) ** 2))

    beam: list[tuple[float, dict[Axis, int]]] = [(0.0, {})]
    for axis in filter(merits.__contains__, WORTH):
        for total, chosen in beam.copy():
            overlap = uncommanded + ((units @ units[[*chosen.values()]].T) ** 2).sum(axis=1)
            gains = WORTH[axis] * merits[axis] + ANY - OVERLAP * overlap
            beam += [
                (total + gains.item(it), chosen | {axis: it}) for it in np.argsort(-gains)[:BEAM].tolist()
            ]
        beam = sorted(beam, key=lambda it: -it[0])[:BEAM]
    found = {axis: signs[it] * np.sign(signs[it] @ directions[axis]) for axis, it in beam[0][1].items()}
    return found | ({"sink": found["heave"]} if "heave" in found else {})


def effects_prior(
    axis: Axis, patterns: Patterns, evidence: Evidence, largest: float, bounds: tuple[float, float]
) -> tuple[Array, Array]:
    """Its mean and covariance. The `evidence` gives its size; or with no pattern, the `largest` effect."""
    count, own = len(evidence.score), patterns.get(axis)
    mean, covariance, size = np.zeros(count), ASYMMETRY**2 * np.eye(count), largest
    if own is not None:
        size = float(own @ evidence.score / (own @ evidence.information @ own + 1e-9))
        along = np.outer(own, own) / (own @ own)
        if not bounds[0] <= size <= bounds[1]:
            size = min(max(size, bounds[0]), bounds[1])
            mean, covariance = size * own, covariance - (1 - 1e-4) * ASYMMETRY**2 * along
        else:
            covariance += 100 * along
    for push in patterns.keys() & PUSHES if axis in TURNS else ():
        covariance += (1.0 if own is None else OFF_CENTRE**2) * np.outer(patterns[push], patterns[push])
    return mean, max(abs(size), 1e-3) ** 2 * covariance


def currents_covariance(found: Array) -> Array:
    """Of the prior on the currents, which lets go of a thruster that was `found` far from the others."""
    usual = max(float(np.median(found)), 1e-3)
    return np.asarray(100 * usual**2 + np.diag((CURRENT_SD * usual) ** 2 + (found - usual) ** 2))


def _merit(units: Array, evidence: Evidence) -> tuple[Array, float]:
    """Of each pattern, up to 1; and the most that any explains.

    What a pattern explains cannot tell those that differ only in combinations that are seldom commanded. Its
    alignment with the score can.
    """
    information, score = evidence
    aligned = ((units @ score) ** 2).reshape(len(units), -1).sum(axis=1) + 1e-30
    explained = aligned / (((units @ information) * units).sum(axis=1) + 1e-3 * information.diagonal().mean())
    return (aligned / aligned.max() + 3 * explained / explained.max()) / 4, float(explained.max())


@functools.cache
def _sign_patterns(count: int) -> Array:
    """One of each pair that differ only in their sign."""
    return np.array(list(itertools.product((-1.0, 0.0, 1.0), repeat=count))[: 3**count // 2])
