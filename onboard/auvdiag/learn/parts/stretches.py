"""Gathers healthy diving on the estimator's own grid, in bounded memory."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from auvdiag.channels import PWMS
from auvdiag.vehicle.grid import PLANES, ROW_S, VALUE, Grid
from auvdiag.vehicle.hull import COLUMN, under_way
from auvdiag.vehicle.steps import HISTORY, STEP_ROWS

CHANNELS = (*COLUMN, *PWMS)
# A minute.
ROWS = 200 * STEP_ROWS
# Beyond this many stretches, an even sample of them is kept. More would teach nothing new.
MAX_STRETCHES = 90


class Piece(NamedTuple):
    """Of the recordings in the order that they were begun, on the navigation timeline."""

    recording: int
    from_s: float = -math.inf
    to_s: float = math.inf


class _Stretch(NamedTuple):
    recording: int
    times_s: NDArray[np.float64]
    planes: NDArray[np.float32]


class Stretches:
    def __init__(self, ignore: Collection[str]) -> None:
        self._ignore = frozenset(ignore)
        self._grid: Grid | None = None
        self._history = np.empty(0)
        self._kept: list[_Stretch] = []
        self._seen, self._stride, self._recording = 0, 1, -1

    def begin(self) -> None:
        """Before each recording."""
        self.end()
        self._recording += 1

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

    def planes(self, without: Collection[Piece] = ()) -> NDArray[np.float32]:
        """[plane, stretch, row, channel]"""
        self.end()
        planes = np.array([each.planes for each in self._kept], np.float32)
        planes = planes.reshape(-1, PLANES, HISTORY + ROWS, len(CHANNELS)).swapaxes(0, 1)
        for rows, (recording, times_s, _) in zip(planes[VALUE], self._kept, strict=True):
            for piece in without:
                if piece.recording == recording:
                    rows[(piece.from_s <= times_s) & (times_s < piece.to_s), COLUMN["under_way"]] = 0.0
        return planes[:, (planes[VALUE, :, HISTORY:, COLUMN["under_way"]] == 1).any(axis=1)]

    def _take(self, grid: Grid) -> None:
        times_s = grid.next_s + ROW_S * np.arange(-HISTORY, ROWS)
        rows = np.concatenate([self._history, grid.take(ROWS)], axis=1)
        self._history = rows[:, -HISTORY:]
        if not under_way(rows[VALUE]).any():
            return
        if self._seen % self._stride == 0:
            self._kept.append(_Stretch(self._recording, times_s, rows.astype(np.float32)))
        self._seen += 1
        if len(self._kept) > MAX_STRETCHES:
            self._kept, self._stride = self._kept[::2], 2 * self._stride
