"""Friedland's separate-bias estimator: the size of a constant b in y = H x + Φ b + v.

It rides on Kalman filters that assume b = 0. Their states absorb V b, so their innovations keep (Φ − H V) b,
and least squares on those gives b.
"""

import numpy as np

from auvdiag.estimation.store import Array, Store, stored


class BiasEstimator:
    def __init__(self, states: int, filters: int, size: int, store: Store) -> None:
        # V, and each filter's normal equations.
        self._sensitivity = stored(store, "sensitivity", (states, filters, size))
        self.information = stored(store, "information", (filters, size, size))
        self.score = stored(store, "score", (filters, size))

    def update(
        self,
        regressors: Array,
        transition: Array,
        jacobian: Array,
        gain: Array,
        innovation: Array,
        weight: Array,
    ) -> None:
        """Φ is [filter, bias], and F, H and K are [state, filter]. `weight` is 1 / S, or less."""
        self._sensitivity *= transition[..., None]
        signature = regressors - (jacobian[..., None] * self._sensitivity).sum(axis=0)
        self._sensitivity += gain[..., None] * signature
        weighted = signature * weight[:, None]
        self.information += weighted[:, :, None] * signature[:, None]
        self.score += weighted * innovation[:, None]

    def forget(self, kept: float) -> None:
        self.information *= kept
        self.score *= kept

    def restart(self) -> None:
        self._sensitivity[:] = self.information[:] = self.score[:] = 0.0

    def posterior(self, sharing: Array, prior_mean: Array, prior_variance: Array) -> tuple[Array, Array]:
        """Means and variances, [group, bias]. `sharing` is [group, filter]: 1 for the filters of one b."""
        size = self.score.shape[1]
        information = (sharing @ self.information.reshape(-1, size * size)).reshape(-1, size, size)
        covariance = np.linalg.inv(information + np.eye(size) / prior_variance[..., None])
        means = (covariance @ (sharing @ self.score + prior_mean / prior_variance)[..., None])[..., 0]
        return means, np.asarray(covariance.diagonal(0, 1, 2), float)
