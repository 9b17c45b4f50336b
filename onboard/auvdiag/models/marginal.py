"""A navigation baseline's marginal distribution: the same model, without the channels that are lacking.

The graph gives deviations d = x D from the figures x, and holds each group's |d|² against a limit.
With D_m the rows of D for figures that are unknown:

- A cause, such as a command, takes its mean given the other causes. It keeps its conditional covariance
  S, so d becomes d (I + k D_mᵀ S D_m)^-½, where k is the squared distance that the causes may stray.
- Any other figure may have any value, so d becomes d (I - D_m⁺ D_m): the least that |d| could be.

All of this is in the graph's own weights, so it serves a baseline of any format.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from auvdiag.events import Floats, Mask
from auvdiag.models.card import Card
from auvdiag.models.features.response import Response
from auvdiag.models.runtime import open_session

Matrix = NDArray[np.float64]

# Unfamiliar given figures widen the limits, by this multiple of the regression's own variance.
# Stored baselines were learnt with this value, and the causes' covariance is recovered by it.
CAUTION = 6.0
# Noise alone stays under its mean square, plus this many of its standard deviations, plus this much.
NOISE_DEVIATIONS, NOISE_ALLOWANCE = 4.0, 14.0
# The name of D in the graph.
WEIGHTS = "linear"
# Sensors fail in few combinations.
MARGINALS_KEPT = 16
_READ = [WEIGHTS, "groups", "widening"]
# From onnx.proto: the numbers of these fields, and the type of a float tensor of any shape.
_GRAPH, _INPUT, _OUTPUT, _NAME, _TYPE = 7, 11, 12, 1, 2
_FLOATS = b"\x0a\x02\x08\x01"


def noise_limit(size: Any) -> Any:
    """A sum of so many squares that Gaussian noise hardly ever reaches."""
    return size + NOISE_DEVIATIONS * np.sqrt(2 * size) + NOISE_ALLOWANCE


def inverse_root(covariance: Matrix, floors: Matrix) -> Matrix:
    """The symmetric whitening, which keeps each output close to its own figure so that it can be blamed."""
    variances, axes = np.linalg.eigh(covariance + np.diag(np.square(floors)))
    return np.asarray(axes / np.sqrt(variances) @ axes.T)


class Marginal(NamedTuple):
    # `figures @ imputation` has each unknown cause at its conditional mean.
    imputation: Floats
    # What takes the place of D.
    weights: Floats
    # For each figure of a phase.
    unknown: Mask


class Marginals:
    def __init__(self, graph: bytes, card: Card) -> None:
        # The same graph, which gives its weights if asked, and takes others as an input if given them.
        self.session = open_session(graph + _declare(_INPUT, [WEIGHTS]) + _declare(_OUTPUT, _READ))
        figures = self.session.get_inputs()[0]
        nothing = {figures.name: np.zeros((1, figures.shape[1]), np.float32)}
        weights, groups, widening = self.session.run(_READ, nothing)
        self._weights = weights.astype(float)
        self._groups = [np.flatnonzero(group) for group in groups.T]
        # The first check is given every cause, and its doubt holds their whitening.
        self._doubt = np.flatnonzero(widening[:, 0])
        self._response = Response(card)
        spans = card.origin.get("seconds", 0) * card.rate_hz / card.scaling["span"][0]
        self._doubt_scale = CAUTION / max(1.0, card.scaling.get("independent", (spans,))[0])
        self.without = lru_cache(MARGINALS_KEPT)(self._without)

    def _without(self, lacking: tuple[str, ...]) -> Marginal:
        unknown = self._response.unknown(lacking)
        imputation, weights = np.eye(len(self._weights)), self._weights.copy()
        for phase in np.arange(len(weights)).reshape(-1, len(unknown)):
            doubt = self._weights[np.ix_(phase, self._doubt)]
            is_cause = unknown & doubt.any(axis=1)
            causes, free = phase[is_cause], phase[unknown & ~is_cause]
            inverse = np.linalg.pinv(doubt[is_cause])
            imputation[np.ix_(phase, causes)] = -(doubt * ~is_cause[:, None]) @ inverse
            covariance = self._doubt_scale * inverse.T @ inverse
            for group in self._groups:
                effects, anything = (self._weights[np.ix_(rows, group)] for rows in (causes, free))
                strayed = noise_limit(min(len(causes), len(group))) * effects.T @ covariance @ effects
                shrinking = inverse_root(strayed, np.ones(len(group)))
                kept = shrinking @ _null_projector(anything @ shrinking)
                weights[np.ix_(phase, group)] = self._weights[np.ix_(phase, group)] @ kept
        return Marginal(imputation.astype(np.float32), weights.astype(np.float32), unknown)


def _declare(role: int, names: list[str]) -> bytes:
    """Protobuf merges these bytes into a model that they follow. The `onnx` package would take 17 MB."""

    def field(number: int, value: bytes) -> bytes:
        return bytes([number << 3 | 2, len(value)]) + value

    tensors = (field(_NAME, name.encode()) + field(_TYPE, _FLOATS) for name in names)
    return b"".join(field(_GRAPH, field(role, tensor)) for tensor in tensors)


def _null_projector(rows: Matrix) -> Matrix:
    """I - A⁺A. The rows are in units of their own, so each is scaled before their rank is judged."""
    rows = rows[rows.any(axis=1)]
    rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(np.eye(rows.shape[1]) - np.linalg.pinv(rows, 1e-6) @ rows)
