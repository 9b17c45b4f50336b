"""Learns where healthy figures lie, and sets each limit on time that was held out.

Figures are rows of a matrix whose first column is one. Everything learnt is a linear map from a row
to deviations, whose squares are summed and compared with a limit.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]
Indices = NDArray[np.intp]

FOLDS = 5
# How far correlations between figures are pulled towards none. A few minutes of logs hold only
# dozens of independent windows, and correlations taken at face value would not hold on the next dive.
SHRINKAGE = 0.35
# A limit is this multiple of the squared deviation that healthy time reaches.
MARGIN = 2.0


@dataclass(frozen=True)
class Check:
    """Some figures, as columns, and the others that they are expected to follow."""

    judged: tuple[int, ...]
    # For each judged figure, the least that its usual scatter is taken to be.
    floors: tuple[float, ...]
    given: tuple[int, ...] = ()
    # For each given figure, a change too small to learn anything from.
    given_floors: tuple[float, ...] = ()
    # One limit on their distance from normal, or a limit for each.
    together: bool = True
    # Columns that make the judged ones less certain, each with the value that doubles their variance.
    blurred_by: tuple[tuple[int, float], ...] = ()
    # Unfamiliar given figures widen the limits, by this multiple of the regression's own variance.
    caution: float = 6.0

    def groups(self) -> Matrix:
        """[judged figure, limit]: which squared deviations add up against each limit."""
        return np.ones((len(self.judged), 1)) if self.together else np.eye(len(self.judged))


@dataclass(frozen=True)
class Windows:
    """Figures of overlapping windows, in time order, with the steps that each covers."""

    figures: Matrix
    recording: Indices
    # Counted through all the recordings, so that windows of different ones never overlap.
    start: Indices
    end: Indices

    def __getitem__(self, keep: NDArray[np.bool_]) -> "Windows":
        return Windows(self.figures[keep], self.recording[keep], self.start[keep], self.end[keep])

    def independent(self) -> float:
        """How many windows would cover the same time without overlapping."""
        length = self.end - self.start
        fresh = np.minimum(np.diff(self.end, prepend=self.start[0]), length)
        return float((fresh / length).sum())


@dataclass(frozen=True)
class Normal:
    """`figures @ deviation` is in units of the limit; `figures @ doubt` widens it, as squares."""

    deviation: Matrix
    doubt: Matrix

    def squares(self, figures: Matrix) -> Matrix:
        widening = np.square(figures @ self.doubt).sum(axis=1, keepdims=True)
        return np.asarray(np.square(figures @ self.deviation) / widening)


def learn(windows: Windows, check: Check) -> Normal:
    groups, normal = check.groups(), _fit(windows, check)
    # The median fold's peak, since the worst fold holds a speed or manoeuvre that no other shows, and
    # which the final fit does know.
    peaks = [(_fit(rest, check).squares(held.figures) @ groups).max(axis=0) for rest, held in _folds(windows)]
    # Nor may the logs themselves come near a limit, but for their worst window, which may be a glitch.
    known = np.quantile(normal.squares(windows.figures) @ groups, 1 - 1 / windows.independent(), axis=0)
    seen = np.maximum(np.median(peaks, axis=0), known)
    # However tame the held-out time, Gaussian noise alone should hardly ever reach a limit.
    size = groups.sum(axis=0)
    limits = np.maximum(MARGIN * seen, size + 4 * np.sqrt(2 * size) + 14)
    return Normal(normal.deviation / np.sqrt(groups @ limits), normal.doubt)


def _folds(windows: Windows) -> Iterator[tuple[Windows, Windows]]:
    """Holds out whole recordings where there are enough of similar length, or else stretches of time."""
    count = len(windows.figures)
    _, recording, sizes = np.unique(windows.recording, return_inverse=True, return_counts=True)
    if sizes.max() <= 0.4 * count:
        for number in range(min(FOLDS, len(sizes))):
            yield windows[recording % FOLDS != number], windows[recording % FOLDS == number]
        return
    for number in range(FOLDS):
        held = windows[np.arange(count) * FOLDS // count == number]
        yield windows[(windows.end <= held.start.min()) | (windows.start >= held.end.max())], held


def _fit(windows: Windows, check: Check) -> Normal:
    """A ridge regression of the judged figures on the given ones, and a whitening of what is left."""
    figures = windows.figures
    columns = np.eye(figures.shape[1])
    centring = columns - np.outer(columns[0], figures.mean(axis=0))
    judged, given = centring[:, list(check.judged)], centring[:, list(check.given)]
    causes = figures @ given
    novelty = given @ _inverse_root(causes.T @ causes / len(causes), np.array(check.given_floors))
    residual = judged - novelty @ ((figures @ novelty).T @ (figures @ judged) / len(figures))

    left = figures @ residual
    scatter = np.hypot(left.std(axis=0), check.floors)
    deviation = residual / scatter
    if check.together:
        correlation = (1 - SHRINKAGE) * (left / scatter).T @ (left / scatter) / len(left)
        deviation = deviation @ _inverse_root(correlation, np.sqrt(1 - correlation.diagonal()))

    doubt = [columns[:, :1], novelty * np.sqrt(check.caution / windows.independent())]
    doubt += [columns[:, [column]] / doubling for column, doubling in check.blurred_by]
    return Normal(deviation, np.hstack(doubt))


def _inverse_root(covariance: Matrix, floors: Matrix) -> Matrix:
    """The symmetric whitening, which keeps each output close to its own figure so that it can be blamed."""
    variances, axes = np.linalg.eigh(covariance + np.diag(np.square(floors)))
    return np.asarray(axes / np.sqrt(variances) @ axes.T)
