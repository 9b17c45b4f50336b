"""A bank of hypotheses that change like a Markov chain, decided by Viterbi's algorithm.

Each hypothesis keeps the likeliest path that ends in it, and the caller keeps a filter for that path
(per-survivor processing). With log transitions A and log likelihoods L, each step is

    w[j] ← max over i of (w[i] + A[i, j]) + L[j]

Against hypothesis 0 alone, that is Page's CUSUM test for a change at an unknown time.
"""

import numpy as np
from numpy.typing import NDArray

from auvdiag.estimation.store import Array, Store, stored

Indices = NDArray[np.intp]
# Stands for a log probability of minus infinity, which would make sums NaN.
NEVER = -1e9


class Bank:
    def __init__(self, size: int, store: Store) -> None:
        self._indices = np.arange(size)
        self.log_weights = stored(store, "log_weights", (size,), np.where(self._indices, NEVER, 0.0))
        # Steps since each one's path left hypothesis 0.
        self.ages = stored(store, "ages", (size,))

    def branch(self, entries: Array) -> Indices:
        """`entries` is A transposed. Returns the hypothesis from which each one's path now comes."""
        paths = entries + self.log_weights
        sources = paths.argmax(axis=1)
        self.log_weights[:] = paths[self._indices, sources]
        self.ages[:] = self.ages[sources] + 1
        self.ages[0] = 0
        return sources

    def weigh(self, log_likelihoods: Array) -> None:
        self.log_weights += log_likelihoods
        self.log_weights -= self.log_weights.max()

    def probabilities(self) -> Array:
        weights = np.exp(self.log_weights)
        return np.asarray(weights / weights.sum())

    def restart(self, log_odds: Array) -> None:
        """Every path starts now, with these odds against hypothesis 0."""
        self.log_weights[:], self.ages[:] = log_odds, 0
