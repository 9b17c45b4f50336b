"""Learns where healthy figures lie, and sets each limit on time that was held out.

Figures are rows of a matrix whose first column is one. Everything learnt is a linear map from a row
to deviations, whose squares are summed and compared with a limit.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from auvdiag.events import Mask
from auvdiag.learn.folds import grouped_folds

Matrix = NDArray[np.float64]
Indices = NDArray[np.intp]

FOLDS = 5
# How far correlations between figures are pulled towards none. A few minutes of logs hold only
# dozens of independent windows, and correlations taken at face value would not hold on the next dive.
SHRINKAGE = 0.35
# A limit is this multiple of the squared deviation that healthy time reaches.
MARGIN = 2.0
# Noise alone stays under its mean square, plus this many of its standard deviations, plus this much.
NOISE_DEVIATIONS, NOISE_ALLOWANCE = 4.0, 14.0
# Unfamiliar given figures widen the limits, by this multiple of the regression's own variance.
CAUTION = 6.0
# Whole recordings are held out unless one is more than this share of all.
MAX_RECORDING_SHARE = 0.4
# A flight mode's liveliness is this quantile of its squared deviations.
MODE_QUANTILE = 0.95
# A minute of flying by hand shows little of what a pilot may do. So a mode's variance grows as it is rarer
# than the commonest, up to this factor, unless it fills many more independent windows than these.
UNSEEN_MODE, FAMILIAR_WINDOWS = 16.0, 400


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
    # Whether an outside force can upset it, so that only a lasting or gross excess is evidence.
    disturbable: bool = False
    caution: float = CAUTION
    # Columns that are one in a flight mode, the last for any other. Limits are wider in livelier modes.
    modes: tuple[int, ...] = ()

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

    def __getitem__(self, keep: Mask) -> "Windows":
        return Windows(self.figures[keep], self.recording[keep], self.start[keep], self.end[keep])

    def by_mode(self, columns: tuple[int, ...]) -> list[Mask]:
        return [self.figures[:, column] > 0 for column in columns] or [np.full(len(self.figures), True)]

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
    # `figures @ residual` is each judged figure less what was expected, in its own unit.
    residual: Matrix

    def widening(self, figures: Matrix) -> Matrix:
        return np.asarray(np.square(figures @ self.doubt).sum(axis=1, keepdims=True))

    def squares(self, figures: Matrix) -> Matrix:
        return np.asarray(np.square(figures @ self.deviation) / self.widening(figures))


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
    limits = np.maximum(MARGIN * seen, size + NOISE_DEVIATIONS * np.sqrt(2 * size) + NOISE_ALLOWANCE)
    return replace(normal, deviation=normal.deviation / np.sqrt(groups @ limits))


def _folds(windows: Windows) -> Iterator[tuple[Windows, Windows]]:
    """Holds out whole recordings where there are enough of similar length, or else stretches of time."""
    count = len(windows.figures)
    if np.bincount(windows.recording).max() <= MAX_RECORDING_SHARE * count:
        for places in grouped_folds(windows.recording.tolist(), FOLDS):
            inside = np.isin(np.arange(count), places)
            yield windows[~inside], windows[inside]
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
    normal = Normal(deviation, np.hstack(doubt), residual)
    if not check.modes:
        return normal
    widening = np.sqrt(_mode_factors(windows, check, normal) - 1)
    return replace(normal, doubt=np.hstack([normal.doubt, columns[:, list(check.modes)] * widening]))


def _mode_factors(windows: Windows, check: Check, normal: Normal) -> Matrix:
    """What each flight mode multiplies the variance by, for being lively and for being little known."""
    squares, modes = normal.squares(windows.figures).mean(axis=1), windows.by_mode(check.modes)
    lively = np.array([np.quantile(squares[own], MODE_QUANTILE) if own.any() else 0 for own in modes])
    lively /= max(1.0, np.quantile(squares, MODE_QUANTILE))
    seen = np.maximum([own.mean() * windows.independent() for own in modes], 1)
    unfamiliar = np.minimum(np.minimum(seen.max() / seen, 1 + FAMILIAR_WINDOWS / seen), UNSEEN_MODE)
    unfamiliar[-1] = UNSEEN_MODE
    return np.asarray(np.maximum(lively, 1) * unfamiliar)


def _inverse_root(covariance: Matrix, floors: Matrix) -> Matrix:
    """The symmetric whitening, which keeps each output close to its own figure so that it can be blamed."""
    variances, axes = np.linalg.eigh(covariance + np.diag(np.square(floors)))
    return np.asarray(axes / np.sqrt(variances) @ axes.T)
