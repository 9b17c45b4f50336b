"""Learns where healthy figures lie, and sets each limit on time that was held out.

Figures are rows of a matrix whose first column is one. Everything learnt is a linear map from a row
to deviations, whose squares are summed and compared with a limit. A figure is NaN where a channel
that it needs was lacking, and then the window still teaches what it can of the others.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from auvdiag.events import Mask
from auvdiag.learn.folds import grouped_folds
from auvdiag.models.marginal import CAUTION, Matrix, inverse_root, noise_limit

Indices = NDArray[np.intp]

FOLDS = 5
# How far correlations between figures are pulled towards none. A few minutes of logs hold only
# dozens of independent windows, and correlations taken at face value would not hold on the next dive.
SHRINKAGE = 0.35
# A limit is this multiple of the squared deviation that healthy time reaches.
MARGIN = 2.0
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
    # The judged figures that may fall as far as they like: a sensor that grows quieter is no anomaly.
    one_sided: tuple[int, ...] = ()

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

    def teaching(self, check: Check) -> "Windows":
        """Those in which all that the check is given is known, and something that it judges."""
        known = np.isfinite(self.figures)
        given, judged = known[:, list(check.given)], known[:, list(check.judged)]
        return self[np.asarray(given.all(axis=1) & judged.any(axis=1))]

    def by_mode(self, columns: tuple[int, ...]) -> list[Mask]:
        return [self.figures[:, column] > 0 for column in columns] or [np.full(len(self.figures), True)]

    def independent(self) -> float:
        """How many windows would cover the same time without overlapping."""
        length = self.end - self.start
        fresh = np.minimum(np.diff(self.end, prepend=self.start[:1]), length)
        return float((fresh / length).sum())


@dataclass(frozen=True)
class Normal:
    """`figures @ deviation` is in units of the limit; `figures @ doubt` widens it, as squares."""

    deviation: Matrix
    doubt: Matrix
    # `figures @ residual` is each judged figure less what was expected, in its own unit.
    residual: Matrix
    # Each residual's usual size.
    scatter: Matrix
    judged: tuple[int, ...]

    def completed(self, figures: Matrix) -> Matrix:
        """With each judged figure that is unknown as expected, so that it is no evidence either way."""
        judged, whole = list(self.judged), np.nan_to_num(figures)
        whole[:, judged] -= np.isnan(figures[:, judged]) * (whole @ self.residual)
        return whole

    def widening(self, figures: Matrix) -> Matrix:
        return np.asarray(np.square(np.nan_to_num(figures) @ self.doubt).sum(axis=1, keepdims=True))

    def squares(self, figures: Matrix) -> Matrix:
        return np.asarray(np.square(self.completed(figures) @ self.deviation) / self.widening(figures))


def learn(windows: Windows, check: Check) -> Normal:
    windows = windows.teaching(check)
    groups, normal = check.groups(), _fit(windows, check)
    # The median fold's peak, since the worst fold holds a speed or manoeuvre that no other shows, and
    # which the final fit does know.
    peaks = [(_fit(rest, check).squares(held.figures) @ groups).max(axis=0) for rest, held in _folds(windows)]
    # Nor may the logs themselves come near a limit, but for their worst window, which may be a glitch.
    known = np.quantile(normal.squares(windows.figures) @ groups, 1 - 1 / windows.independent(), axis=0)
    seen = np.maximum(np.median(peaks, axis=0), known)
    # However tame the held-out time, Gaussian noise alone should hardly ever reach a limit.
    limits = np.maximum(MARGIN * seen, noise_limit(groups.sum(axis=0)))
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
    figures, known = np.nan_to_num(windows.figures), np.isfinite(windows.figures[:, list(check.judged)])
    columns = np.eye(figures.shape[1])
    residual, variance = columns[:, list(check.judged)], np.full(len(check.judged), np.inf)
    for place in np.flatnonzero(known.any(axis=0)):
        own = figures[known[:, place]]
        judged, novelty = _centred(own, (check.judged[place],))[:, 0], _novelty(own, check)
        residual[:, place] = judged - novelty @ ((own @ novelty).T @ (own @ judged) / len(own))
        variance[place] = np.var(own @ residual[:, place])

    left = figures @ residual * known
    scatter = np.hypot(np.sqrt(variance), check.floors)
    deviation = residual / scatter
    if check.together:
        correlation = (1 - SHRINKAGE) * (left / scatter).T @ (left / scatter) / len(left)
        deviation = deviation @ inverse_root(correlation, np.sqrt(1 - correlation.diagonal()))

    doubt = [columns[:, :1], _novelty(figures, check) * np.sqrt(check.caution / windows.independent())]
    doubt += [columns[:, [column]] / doubling for column, doubling in check.blurred_by]
    normal = Normal(deviation, np.hstack(doubt), residual, scatter, check.judged)
    if not check.modes:
        return normal
    widening = np.sqrt(_mode_factors(windows, check, normal) - 1)
    return replace(normal, doubt=np.hstack([normal.doubt, columns[:, list(check.modes)] * widening]))


def _centred(figures: Matrix, picked: tuple[int, ...]) -> Matrix:
    """The map from figures to the picked ones less their means."""
    centring = np.eye(figures.shape[1])[:, list(picked)]
    centring[0] -= figures[:, list(picked)].mean(axis=0)
    return centring


def _novelty(figures: Matrix, check: Check) -> Matrix:
    """The map from figures to the given ones, whitened."""
    given = _centred(figures, check.given)
    causes = figures @ given
    return np.asarray(given @ inverse_root(causes.T @ causes / len(causes), np.array(check.given_floors)))


def _mode_factors(windows: Windows, check: Check, normal: Normal) -> Matrix:
    """What each flight mode multiplies the variance by, for being lively and for being little known."""
    squares, modes = normal.squares(windows.figures).mean(axis=1), windows.by_mode(check.modes)
    lively = np.array([np.quantile(squares[own], MODE_QUANTILE) if own.any() else 0 for own in modes])
    lively /= max(1.0, np.quantile(squares, MODE_QUANTILE))
    seen = np.maximum([own.mean() * windows.independent() for own in modes], 1)
    unfamiliar = np.minimum(np.minimum(seen.max() / seen, 1 + FAMILIAR_WINDOWS / seen), UNSEEN_MODE)
    unfamiliar[-1] = UNSEEN_MODE
    return np.asarray(np.maximum(lively, 1) * unfamiliar)
