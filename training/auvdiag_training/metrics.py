"""Figures of merit. A verdict is a label's number, or NO_VERDICT, which is always wrong."""

import math
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from auvdiag_training.costs import Costs

Classes = NDArray[np.int64]
# The engine said `starting`, `unknown` or `stale`. As an index, it picks a confusion's last column.
NO_VERDICT = -1
Z_95 = 1.96


class Share(Struct, frozen=True):
    """A proportion, with its counts and 95% Wilson interval."""

    value: float
    count: int
    total: int
    low: float
    high: float

    def __str__(self) -> str:
        if not self.total:
            return "-"
        return f"{self.value:.1%} ({self.count}/{self.total}; {100 * self.low:.0f}-{100 * self.high:.0f})"


def share(hits: ArrayLike, sources: ArrayLike | None = None) -> Share:
    """`sources` names each trial's recording. Trials of one recording count as one in the interval."""
    flags = np.asarray(hits, bool)
    if not flags.size:
        return Share(0.0, 0, 0, 0.0, 1.0)
    value = float(flags.mean())
    weight = Z_95**2 / (flags.size if sources is None else len(np.unique(sources)))
    centre = (value + weight / 2) / (1 + weight)
    half = math.sqrt(weight * value * (1 - value) + weight**2 / 4) / (1 + weight)
    return Share(value, int(flags.sum()), flags.size, max(0.0, centre - half), min(1.0, centre + half))


def confusion(truth: Classes, verdicts: Classes, size: int) -> Classes:
    """Counts by [true, predicted], with one more column for no verdict."""
    counts = np.zeros((size, size + 1), np.int64)
    np.add.at(counts, (truth, verdicts), 1)
    return counts


def mean_cost(truth: Classes, verdicts: Classes, costs: Costs) -> float:
    """With no verdict the vehicle carries on, which costs what a `normal` verdict does."""
    return float(np.array(costs)[truth, np.maximum(verdicts, 0)].mean())


class Calibration(Struct, frozen=True):
    # The mean gap between confidence and accuracy over the bins, weighted by their counts.
    expected_error: float
    brier: float
    log_loss: float
    confidence: list[float]
    accuracy: list[float]
    counts: list[int]


def calibration(truth: Classes, probabilities: NDArray[Any], bins: int = 10) -> Calibration:
    confidence = probabilities.max(1)
    right = probabilities.argmax(1) == truth
    places = np.minimum((confidence * bins).astype(int), bins - 1)
    members = [places == place for place in np.unique(places)]
    claimed = np.array([confidence[member].mean() for member in members])
    found = np.array([right[member].mean() for member in members])
    counts = [int(member.sum()) for member in members]
    wanted = np.eye(probabilities.shape[1])[truth]
    return Calibration(
        expected_error=float(np.average(np.abs(claimed - found), weights=counts)),
        brier=float(np.square(probabilities - wanted).sum(1).mean()),
        log_loss=float(-np.log(np.maximum((probabilities * wanted).sum(1), 1e-7)).mean()),
        confidence=claimed.tolist(),
        accuracy=found.tolist(),
        counts=counts,
    )
