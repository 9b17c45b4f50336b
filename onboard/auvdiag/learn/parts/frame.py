"""What frames have in common, for whatever the logs leave open. Enough data outweighs all of it.

A mixer ties the commands together, and an autopilot moves some only against disturbances, so regression alone
cannot give every thruster's effect.
"""

import functools
import itertools

import numpy as np

from auvdiag.models.parts.grid import Array

# A combination of thrusters that is never commanded, such as two against each other, does nothing, within
# this share of what the others do. It counts as never commanded below this share of their mean power.
UNCOMMANDED, LEAST_POWER = 0.05, 0.003
# One that was found to have an effect is held only as firmly as this chi-squared.
RELEASE = 4.0
# On one axis, each thruster pushes about as hard as the strongest, one way or the other, or hardly at all.
ASYMMETRY = 0.15
# The patterns number 3 to the power of the thrusters. Larger frames do without.
MAX_SYMMETRIC = 9
# Thrusters of one vehicle draw the same current within about this share, unless one is plainly different.
CURRENT_SPREAD = 0.06
# An autopilot holds an axis if this share of its changes of command answer the turning. A pattern that
# matches those answers gains these log odds.
ANSWERED, ALONG = 0.1, 8.0


def levelling(command_changes: Array, rate_changes: Array, tilt_changes: Array) -> Array | None:
    """The thrusters' signs and shares on an axis, if the autopilot answers its turning with them.

    This shows even where the autopilot holds the axis so still that the effect itself cannot be measured.
    """
    # Calm steps count most, so that the pilot's manoeuvres do not drown the autopilot's small answers.
    stir = np.linalg.norm(command_changes, axis=1, keepdims=True)
    weights = (stir > 0) / (stir + np.median(stir) + 1e-9)
    causes, answers = np.column_stack([rate_changes, tilt_changes]) * weights, command_changes * weights
    causes /= np.abs(causes) + 3 * np.abs(causes).mean(axis=0) + 1e-12
    gains = -np.linalg.lstsq(causes, answers)[0].sum(axis=0)
    direction = gains / (np.linalg.norm(gains) + 1e-12)
    answer = answers @ direction
    left = answer - causes @ np.linalg.lstsq(causes, answer)[0]
    return direction if left @ left < (1 - ANSWERED) * (answer @ answer) else None


def uncommanded(command: Array, used: list[Array]) -> Array:
    """[combination, thruster]: those that seem never to be commanded. Those in `used` are, however gently."""
    power, directions = np.linalg.eigh(
        command.T @ command + sum(np.outer(each, each) for each in used) * (command**2).mean() * len(command)
    )
    unused = power < LEAST_POWER * power.mean()
    # There are only six ways to move.
    unused[:-6] = True
    return np.asarray(directions.T[unused])


def without_effect(combinations: Array, found: Array, size: float) -> Array:
    """A precision that holds their effects at zero, but lets go of one whose effect was `found` plain."""
    return np.asarray(
        combinations.T / ((UNCOMMANDED * size) ** 2 + (combinations @ found) ** 2 / RELEASE) @ combinations
    )


def symmetric(
    information: Array, score: Array, size: float, most: float, answered: Array | None
) -> tuple[Array, Array]:
    """A prior's mean and covariance: the patterns of signs, each at its best size, by how well they fit."""
    count = len(score)
    if count > MAX_SYMMETRIC:
        return np.zeros(count), most**2 * np.eye(count)
    spread = (ASYMMETRY * size) ** 2 * np.eye(count)
    blur = np.linalg.inv(np.eye(count) + information @ spread)
    signs = _patterns(count)
    firmness, pull = ((signs @ (blur @ information)) * signs).sum(axis=1) + most**-2, signs @ (blur @ score)
    odds = (pull**2 / firmness - np.log(firmness)) / 2 - 0.5 * np.abs(signs).sum(axis=1)
    sizes = pull / firmness
    if answered is not None:
        along = signs @ answered / np.sqrt(np.abs(signs).sum(axis=1))
        odds += ALONG * along**2
    weights = np.exp(odds - odds.max())
    weights /= weights.sum()
    mean = (weights * sizes) @ signs
    return mean, (signs.T * (weights * (sizes**2 + 1 / firmness))) @ signs - np.outer(mean, mean) + spread


def alike_currents(found: Array) -> Array:
    """A prior's covariance, which lets go of a thruster that was `found` far from the others."""
    usual = max(float(np.median(found)), 1e-3)
    return np.asarray(100 * usual**2 + np.diag((CURRENT_SPREAD * usual) ** 2 + (found - usual) ** 2))


@functools.cache
def _patterns(count: int) -> Array:
    """One of each pair that differ only in their sign."""
    return np.array(list(itertools.product((-1.0, 0.0, 1.0), repeat=count))[: 3**count // 2])
