"""Shrunken linear discriminants between each pair of labels, written as a layer of rectified units.

With a few dozen dives they beat any trained network, as they estimate only means and covariances.
"""

from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from auvdiag_training.metrics import Classes

Reals = NDArray[np.float64]
# A pair's covariance is this much its own two labels', and the rest that of all labels.
OWN = 0.5
# In squared standard units, so that a feature that was constant in training cannot dominate.
LEAST_VARIANCE = 1e-3


class Layer(NamedTuple):
    """Scores are relu(features @ weights + biases) @ readout."""

    weights: Reals
    biases: Reals
    readout: Reals

    def scores(self, features: Reals) -> Reals:
        return np.maximum(features @ self.weights + self.biases, 0) @ self.readout


def fit_discriminants(features: Reals, truth: Classes, weights: Reals, shrinkage: Reals) -> Layer:
    """Each label's score is minus the sum of the log-odds by which others beat it.

    `weights` are the windows'. `shrinkage` is the share by which each feature's variance is inflated.
    """
    labels = int(truth.max()) + 1
    members = [(features[truth == label], weights[truth == label]) for label in range(labels)]
    means = [np.average(rows, axis=0, weights=shares) for rows, shares in members]
    covariances = [np.cov(rows.T, aweights=shares, bias=True) for rows, shares in members]
    pooled = np.mean(covariances, axis=0)
    directions, biases, readout = [], [], []
    for loser, winner in permutations(range(labels), 2):
        gap = means[winner] - means[loser]
        covariance = (1 - OWN) * pooled + OWN * (covariances[winner] + covariances[loser]) / 2
        covariance += LEAST_VARIANCE * np.eye(len(gap))
        direction = np.linalg.solve(covariance + np.diag(covariance.diagonal() * shrinkage), gap)
        # Shrinking changed its length; this makes it a log-odds again.
        direction *= direction @ gap / max(direction @ covariance @ direction, 1e-12)
        directions.append(direction)
        biases.append(-direction @ (means[winner] + means[loser]) / 2)
        readout.append(-np.eye(labels)[loser])
    return Layer(np.transpose(directions), np.array(biases), np.array(readout))
