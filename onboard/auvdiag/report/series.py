"""Histories of bounded size. When one fills, neighbours merge, and what stands out among them survives."""

from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from auvdiag.channels import OTHER_LIMIT

Doubles = NDArray[np.float64]


class Series:
    """Numbers over time. Each point has the least and greatest of the readings merged into it."""

    def __init__(self) -> None:
        self.t: Doubles = np.empty(0)
        self.low: Doubles = np.empty(0)
        self.high: Doubles = np.empty(0)
        # The longest gap, in seconds, that ends within the point.
        self.gap: Doubles = np.empty(0)
        # Readings this close together have been merged. Zero while every one is kept.
        self.resolution_s = 0.0
        self._latest_t = 0.0

    def extend(self, t: Doubles, values: Doubles, after_gap: NDArray[np.bool_], capacity: int) -> None:
        """`t` does not run backwards, and the values are finite."""
        gap = np.diff(t, prepend=self._latest_t if len(self.t) else t[0]) * after_gap
        self._latest_t = t[-1]
        values = values.clip(-OTHER_LIMIT, OTHER_LIMIT)
        self.t, self.gap = np.concatenate((self.t, t)), np.concatenate((self.gap, gap))
        self.low, self.high = np.concatenate((self.low, values)), np.concatenate((self.high, values))
        if self.resolution_s:
            self._merge()
        while len(self.t) > capacity:
            self.resolution_s = 2 * self.resolution_s or 2**-10
            self._merge()

    def _merge(self) -> None:
        starts = np.flatnonzero(np.diff(np.floor(self.t / self.resolution_s), prepend=-np.inf))
        self.t, self.low = self.t[starts], np.minimum.reduceat(self.low, starts)
        self.high, self.gap = np.maximum.reduceat(self.high, starts), np.maximum.reduceat(self.gap, starts)


# From least to most worth seeing. "clear" is the absence of an alarm.
KINDS = ("clear", "ok", "starting", "unknown", "stale", "fault", "advisory", "warning", "critical")
MAX_SPELLS = 2000


class Spell(NamedTuple):
    t: float
    kind: str
    label: str
    detail: str


class Lane:
    """A state over time. Each spell lasts until the next."""

    def __init__(self) -> None:
        self.spells: list[Spell] = []
        self._resolution_s = 2**-6

    def enter(self, t: float, kind: str, label: str = "", detail: str = "") -> None:
        spells = self.spells
        if spells and spells[-1].kind == kind and spells[-1].label == label:
            return
        spells.append(Spell(t, kind, label, detail))
        while len(self.spells) > MAX_SPELLS:
            self._resolution_s *= 2
            self._merge()

    def _merge(self) -> None:
        """Of spells that begin together, the worst and the last remain."""
        kept = []
        for _, together in groupby(self.spells, lambda spell: spell.t // self._resolution_s):
            group = list(together)
            worst = max(group, key=lambda spell: KINDS.index(spell.kind))
            kept += [worst] if worst is group[-1] else [worst, group[-1]]
        self.spells = kept
