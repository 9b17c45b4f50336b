"""Shrunken linear discriminants between each pair of labels, and each label's Mahalanobis distance.

They estimate only means and covariances, which suits a few dozen recordings. Rows fall into regimes,
such as short and long windows. Each regime has its own discriminants, and another set infers the regime.
"""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.special import softmax

Reals = NDArray[np.floating[Any]]
Classes = NDArray[np.int64]

# A covariance is this much that of its own labels, and the rest that of all labels.
OWN = 0.5
# In squared standard units, so that a feature that was constant in training cannot dominate.
LEAST_VARIANCE = 1e-3
# A feature is shrunk in inverse proportion to its squared gap between labels, in variances, plus this.
LEAST_RELEVANCE = 0.1
# The share by which each variance is inflated, so that no direction counts as exact in a distance.
DISTANCE_SHRINKAGE = 0.05


class Tuning(NamedTuple):
    """What differs between kinds of features."""

    # How far irrelevant features are distrusted.
    shrinkage: float
    # Standardised features are clipped here, so that one wild figure cannot outvote the rest.
    clip: float
    # The features over which distance is measured.
    measured: slice = slice(None)
    # The open-set limit is this many times what held-out rows bear out.
    slack: float = 1.0


class Discriminants(NamedTuple):
    """Scores are relu(standard @ weights + biases) @ readout: minus the log-odds by which others win."""

    weights: Reals
    biases: Reals
    readout: Reals

    def scores(self, standard: Reals) -> Reals:
        return np.asarray(np.maximum(standard @ self.weights + self.biases, 0) @ self.readout)


class Classifier(NamedTuple):
    centre: Reals
    spread: Reals
    tuning: Tuning
    gate: Discriminants
    experts: list[Discriminants]
    # Distances are mean squares of whitened features less a centroid, one for each regime and label.
    whitening: Reals
    centroids: Reals

    def read(self, features: Reals) -> tuple[Reals, Reals, Reals]:
        """Regimes' probabilities [row, regime], then scores and squared distances [row, regime, label]."""
        standard = np.clip((features - self.centre) / self.spread, -self.tuning.clip, self.tuning.clip)
        scores = np.stack([expert.scores(standard) for expert in self.experts], axis=1)
        white = standard[:, self.tuning.measured] @ self.whitening
        squares = np.vecdot(white, white)[:, None] - 2 * white @ self.centroids.T
        distances = (squares + np.vecdot(self.centroids, self.centroids)).reshape(scores.shape) / white.shape[
            1
        ]
        return softmax(self.gate.scores(standard), axis=1), scores, distances

    def network(self, sharpness: Reals, limits: Reals) -> Any:
        """As a Keras model of stock layers, which gives what `mix` does."""
        import keras
        from keras import layers, ops

        def dense(values: Any, weights: Reals, biases: Reals | None = None, activation: Any = None) -> Any:
            layer = layers.Dense(weights.shape[1], activation, use_bias=biases is not None)
            outputs = layer(values)
            layer.set_weights([weights] if biases is None else [weights, biases])
            return outputs

        regimes, labels = len(self.experts), self.experts[0].readout.shape[1]
        inputs = keras.Input(self.centre.shape)
        scaled = layers.Rescaling((1 / self.spread).tolist(), (-self.centre / self.spread).tolist())(inputs)
        standard = ops.clip(scaled, -self.tuning.clip, self.tuning.clip)
        weights, biases, readouts = zip(*self.experts, strict=True)
        margins = dense(standard, np.hstack(weights), np.hstack(biases), "relu")
        scores = dense(margins, linalg.block_diag(*readouts) * sharpness.repeat(labels))
        joint = ops.softmax(ops.reshape(scores, (-1, regimes, labels)))
        if regimes > 1:
            gate = dense(dense(standard, *self.gate[:2], "relu"), self.gate.readout, None, "softmax")
            joint = joint * ops.expand_dims(gate, 2)
        measured = standard if len(self.whitening) == len(self.centre) else standard[:, self.tuning.measured]
        white, scale = dense(measured, self.whitening), 1 / (limits.repeat(labels) * len(self.whitening))
        offsets = np.vecdot(self.centroids, self.centroids) * scale
        distances = dense(white, -2 * self.centroids.T * scale, offsets)
        distances += dense(ops.sum(white * white, axis=1, keepdims=True), scale[None])
        novelty = ops.sum(ops.reshape(joint, (-1, regimes * labels)) * distances, axis=1, keepdims=True)
        return keras.Model(inputs, ops.concatenate([ops.sum(joint, axis=1), novelty], axis=1))


def mix(gate: Reals, scores: Reals, distances: Reals, sharpness: Reals, limits: Reals) -> tuple[Reals, Reals]:
    """Labels' probabilities, and novelty: the distance to the likely label, as a multiple of its limit."""
    joint = gate[:, :, None] * softmax(scores * sharpness[:, None], axis=2)
    return joint.sum(axis=1), (joint * distances / limits[:, None]).sum(axis=(1, 2))


def fit_classifier(
    features: Reals,
    truth: Classes,
    regimes: Classes,
    count: int,
    tuning: Tuning,
    used: NDArray[np.bool_] | None = None,
) -> Classifier:
    """`count` is the number of regimes. Features that are not `used` are ignored."""
    low, centre, high = np.quantile(features[:: 1 + len(features) // 4000], [0.16, 0.5, 0.84], axis=0)
    spread = np.maximum((high - low) / 2, 0.2 * features.std(axis=0))
    spread[spread < 1e-6] = 1
    if used is not None:
        spread[~used] = np.inf
    standard = np.clip((features - centre) / spread, -tuning.clip, tuning.clip).astype(np.float32)

    def moments(rows: NDArray[np.bool_], otherwise: NDArray[np.bool_]) -> tuple[Reals, Reals]:
        own = standard[rows if np.count_nonzero(rows) > 1 else otherwise]
        mean = own.mean(axis=0)
        own -= mean
        return mean, own.T @ own / len(own) + np.float32(LEAST_VARIANCE) * np.eye(len(mean), dtype=np.float32)

    labels = [truth == label for label in range(truth.max() + 1)]
    cells = [[moments(own & (regimes == regime), own) for own in labels] for regime in range(count)]
    means, covariances = (np.array([[cell[part] for cell in row] for row in cells]) for part in (0, 1))
    within = covariances.mean(axis=1)
    between = [np.cov(each.T, bias=True) for each in means]
    gate = _fit_pairs(means.mean(axis=1), within + np.reshape(between, within.shape), 0.0)
    experts = [_fit_pairs(*each, tuning.shrinkage) for each in zip(means, covariances, strict=True)]

    usual = within.mean(axis=0, dtype=float)[tuning.measured, tuning.measured]
    root = np.linalg.cholesky(usual + DISTANCE_SHRINKAGE * np.diag(usual.diagonal()))
    whitening = np.linalg.inv(root).T.astype(np.float32)
    centroids = means.reshape(-1, len(centre))[:, tuning.measured] @ whitening
    return Classifier(centre, spread, tuning, gate, experts, whitening, centroids)


def _fit_pairs(means: Reals, covariances: Reals, shrinkage: float) -> Discriminants:
    pooled = covariances.mean(axis=0)
    # Relevance is half a pair's own gap and half the usual one, as a few recordings make either noisy.
    usual = 4 * means.var(axis=0) / pooled.diagonal()
    pairs = np.array(list(combinations(range(len(means)), 2)), int).reshape(-1, 2)
    directions = np.zeros((len(pairs), means.shape[1]))
    for direction, (loser, winner) in zip(directions, pairs, strict=True):
        gap = means[winner] - means[loser]
        covariance = (1 - OWN) * pooled + OWN / 2 * (covariances[winner] + covariances[loser])
        relevance = (gap**2 / covariance.diagonal() + usual) / 2 + LEAST_RELEVANCE
        shrunk = covariance + np.diag(covariance.diagonal() * shrinkage / relevance)
        direction[:] = linalg.cho_solve(linalg.cho_factor(shrunk, check_finite=False), gap)
        # Shrinking changed its length; this makes it a log-odds again.
        direction *= direction @ gap / np.maximum(direction @ covariance @ direction, 1e-12)
    biases = -np.vecdot(directions, means[pairs].mean(axis=1))
    losers = np.eye(len(means))[pairs.T.ravel()]
    return Discriminants(np.vstack([directions, -directions]).T, np.hstack([biases, -biases]), -losers)
