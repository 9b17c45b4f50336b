"""A batch of independent Kalman filters, each with named states and one scalar measurement.

    x ← F x + w,  w ~ N(0, Q)        y = H x + v,  v ~ N(0, R)

F and Q are diagonal. Arrays are [state, *batch], so that one call into NumPy serves the whole batch.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from auvdiag.estimation.store import Array, Mask, Store, stored


class Innovation(NamedTuple):
    # y − H x, or zero where y is missing; S = H P Hᵀ + R; and P Hᵀ.
    value: Array
    variance: Array
    cross_covariance: Array
    measured: Mask


class KalmanFilter:
    def __init__(self, states: Sequence[str], batch: tuple[int, ...], store: Store) -> None:
        self.index = {name: index for index, name in enumerate(states)}
        self.mean = stored(store, "mean", (len(states), *batch))
        self.covariance = stored(store, "covariance", (len(states), len(states), *batch))
        # A view of the covariance's diagonal.
        self.variance = self.covariance.reshape(-1, *batch)[:: len(states) + 1]

    def restart(self, state: str, variance: ArrayLike) -> None:
        """Forgets how one state goes with the others, and how well it was known."""
        index = self.index[state]
        self.covariance[index], self.covariance[:, index] = 0.0, 0.0
        self.variance[index] = variance

    def predict(self, transition: Array, process_noise: Array) -> None:
        """x ← F x and P ← F P Fᵀ + Q."""
        self.mean *= transition
        self.covariance *= transition[:, None] * transition
        self.variance += process_noise

    def innovation(self, measurement: Array, jacobian: Array, noise: Array) -> Innovation:
        """A measurement that is NaN changes nothing."""
        value = measurement - (jacobian * self.mean).sum(axis=0)
        measured = value == value
        cross = np.einsum("ij...,j...->i...", self.covariance, jacobian)
        return Innovation(
            np.where(measured, value, 0.0), (jacobian * cross).sum(axis=0) + noise, cross, measured
        )

    def update(self, innovation: Innovation) -> Array:
        """K = P Hᵀ / S, x ← x + K (y − H x) and P ← P − K H P. Returns the gain K."""
        gain = innovation.cross_covariance * (innovation.measured / innovation.variance)
        self.mean += gain * innovation.value
        self.covariance -= gain[:, None] * innovation.cross_covariance
        return gain
