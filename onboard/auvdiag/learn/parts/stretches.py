"""Gathers healthy diving on the estimator's own grid, in bounded memory."""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from auvdiag.channels import PWMS
from auvdiag.vehicle.grid import PLANES, VALUE, Grid
from auvdiag.vehicle.hull import COLUMN, under_way
from auvdiag.vehicle.steps import HISTORY, STEP_ROWS, STEP_S

CHANNELS = (*COLUMN, *PWMS)
# A minute.
ROWS = 200 * STEP_ROWS
# Beyond this many stretches, an even sample of them is kept. More would teach nothing new.
MAX_STRETCHES = 90


class Stretches:
    def __init__(self, ignore: Collection[str]) -> None:
        self._ignore = frozenset(ignore)
        self._grid: Grid | None = None
        self._history = np.empty(0)
        self._kept: list[NDArray[np.float32]] = []
        self._seen, self._stride = 0, 1
        self.seconds = 0.0

    def add(self, time_s: float, readings: Mapping[str, float], is_under_way: bool) -> None:
        if self._grid and self._grid.is_leap(time_s):
            self.end()
        if self._grid is None:
            self._grid, self._history = (
                Grid.of(CHANNELS, time_s),
                np.full((PLANES, HISTORY, len(CHANNELS)), np.nan),
            )
        if self._ignore:
            readings = {name: value for name, value in readings.items() if name not in self._ignore}
        self._grid.add(time_s, readings, is_under_way)
        if self._grid.is_ready(ROWS):
            self._take(self._grid)

    def end(self) -> None:
        """What comes next does not follow on."""
        while self._grid and self._grid.next_s < self._grid.latest_s:
            self._take(self._grid)
        self._grid = None

    def planes(self) -> NDArray[np.float32]:
        """[plane, stretch, row, channel]"""
        self.end()
        return (
            np.array(self._kept, np.float32).reshape(-1, PLANES, HISTORY + ROWS, len(CHANNELS)).swapaxes(0, 1)
        )

    def _take(self, grid: Grid) -> None:
        rows = np.concatenate([self._history, grid.take(ROWS)], axis=1)
        self._history = rows[:, -HISTORY:]
        steps = int(under_way(rows[VALUE]).sum())
        if not steps:
            return
        self.seconds += steps * STEP_S
        if self._seen % self._stride == 0:
            self._kept.append(rows.astype(np.float32))
        self._seen += 1
        if len(self._kept) > MAX_STRETCHES:
            self._kept, self._stride = self._kept[::2], 2 * self._stride
