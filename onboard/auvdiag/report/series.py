"""Histories of bounded size. When one fills it is thinned, and what stands out in it survives."""

from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from auvdiag.channels import OTHER_LIMIT

Doubles = NDArray[np.float64]
# About a millisecond. It only ever doubles, so that each interval holds whole earlier ones.
FINEST_S = 2**-10


class Series:
    """Readings over time. Every point is a real reading at its own time, however few are kept."""

    def __init__(self) -> None:
        self.t: Doubles = np.empty(0)
        self.values: Doubles = np.empty(0)
        # From the reading before each gap to the one after it, shaped [gap, 2].
        self.gaps: Doubles = np.empty((0, 2))
        # Each interval this long keeps its least and greatest reading and its longest gap. Zero keeps all.
        self.resolution_s = 0.0

    def extend(self, t: Doubles, values: Doubles, after_gap: NDArray[np.bool_]) -> None:
        """`t` does not run backwards, and the values are finite."""
        before = np.concatenate((self.t[-1:] if len(self.t) else t[:1], t[:-1]))
        self.gaps = np.concatenate((self.gaps, np.column_stack((before, t))[after_gap & (t > before)]))
        self.t = np.concatenate((self.t, t))
        self.values = np.concatenate((self.values, values.clip(-OTHER_LIMIT, OTHER_LIMIT)))

    def thin(self, capacity: int) -> None:
        """Keeps about `capacity` readings at most, the first and the last among them."""
        if len(self.t) <= capacity and not self.resolution_s:
            return
        self.resolution_s = self.resolution_s or FINEST_S
        while 2 * np.count_nonzero(np.diff(self.t // self.resolution_s)) > capacity:
            self.resolution_s *= 2
        kept = np.union1d(self._extremes(self.t, self.values), (0, len(self.t) - 1))
        self.t, self.values = self.t[kept], self.values[kept]
        if len(self.gaps):
            self.gaps = self.gaps[self._extremes(self.gaps[:, 0], np.diff(self.gaps)[:, 0])[1]]

    def _extremes(self, t: Doubles, values: Doubles) -> NDArray[np.intp]:
        """The indices of each interval's least value and of its greatest, shaped [2, interval]."""
        intervals = t // self.resolution_s
        order, ends = np.lexsort((values, intervals)), np.flatnonzero(np.diff(intervals))
        return np.stack((order[np.append(0, ends + 1)], order[np.append(ends, len(t) - 1)]))


# From least to most worth seeing. `off` is drawn as nothing, and `on` is a plain band such as "armed".
KINDS = ("off", "on", "ok", "starting", "unknown", "stale", "fault")
# More than a screen has pixels for.
MAX_SPANS = 2000


class Span(NamedTuple):
    t: float
    kind: str
    label: str
    detail: str


class Lane:
    """A state over time. Each span lasts until the next."""

    def __init__(self) -> None:
        self.spans: list[Span] = []
        self._resolution_s = FINEST_S

    def enter(self, t: float, kind: str, label: str = "", detail: str = "") -> None:
        if self.spans and self.spans[-1][1:] == (kind, label, detail):
            return
        self.spans.append(Span(t, kind, label, detail))
        if len(self.spans) > MAX_SPANS:
            while len(self.spans) > MAX_SPANS * 3 // 4:
                self._resolution_s *= 2
                self._merge()

    def _merge(self) -> None:
        """Of spans that begin together, the worst and the last remain."""
        kept = []
        for _, together in groupby(self.spans, lambda span: span.t // self._resolution_s):
            group = list(together)
            worst = max(group, key=lambda span: KINDS.index(span.kind))
            kept += [worst] if worst is group[-1] else [worst, group[-1]]
        self.spans = kept
