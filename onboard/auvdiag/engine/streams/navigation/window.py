"""The rolling window: the latest steps of a model's time grid, lost ones included."""

import math

import numpy as np
from msgspec import Struct, field

from auvdiag.events import Floats
from auvdiag.models.card import Card

NAN = math.nan


class WindowState(Struct):
    cells: bytearray = field(default_factory=bytearray)
    length: int = 0
    # The newest step, counted from `origin_s`.
    head: int = 0
    origin_s: float = 0.0
    head_s: float = 0.0
    # Counts the times that it has lost its past.
    breaks: int = 0
    # When the vehicle left the context that the model was trained in.
    paused_s: float | None = None
    # Steps with readings since the last diagnosis, and the `head` then.
    fresh: int = 0
    diagnosed: int = 0
    # The channels whose readings are kept out.
    ignored: list[str] = []


class Window:
    def __init__(self, card: Card, state: WindowState) -> None:
        self._channels, self._rate_hz, self._size = card.channels, card.rate_hz, card.window
        self._wanted = frozenset(card.channels)
        self.state = state
        if not state.cells:
            state.cells = bytearray(4 * len(card.channels) * card.window)
        self._flat = np.frombuffer(state.cells, "<f4")
        self._cells = self._flat.reshape(-1, card.window)

    def put(self, time_s: float, readings: dict[str, float]) -> bool:
        """Returns whether the readings began a new step. Of faster data, each step keeps its first."""
        if self._wanted.isdisjoint(readings):
            return False
        state = self.state
        if state.ignored:
            readings = readings | dict.fromkeys(state.ignored, NAN)
        column = [readings.get(name, NAN) for name in self._channels]
        advance = self._advance(time_s) if state.length else self._size
        if advance <= 0:
            if -advance < state.length:
                cells = self._cells[:, advance - 1]
                np.copyto(cells, column, where=np.isnan(cells), casting="unsafe")
            return False
        if advance >= self._size:
            state.length, state.head, state.origin_s = 1, 0, time_s
            state.breaks += 1
        else:
            # Each row's oldest cells land at the end of the row before, which is overwritten next.
            self._flat[:-advance] = self._flat[advance:]
            if advance > 1:
                self._cells[:, -advance:] = NAN
            state.length = min(self._size, state.length + advance)
            state.head += advance
        self._cells[:, -1] = column
        state.head_s = time_s
        return True

    def raw(self) -> Floats:
        """[channel, time], NaN where lost. Valid until the next `put`."""
        return np.ascontiguousarray(self._cells[:, self._size - self.state.length :])

    def keep(self, steps: int) -> None:
        self.state.length = min(self.state.length, steps)
        self.state.breaks += 1

    def ignore(self, channels: list[str]) -> None:
        """Drops what it holds of these channels, and takes no more of them until it is told of others."""
        if channels != self.state.ignored:
            self.state.ignored = channels
            self._cells[[name in channels for name in self._channels]] = NAN

    def _advance(self, time_s: float) -> int:
        state = self.state
        ahead = (time_s - state.origin_s) * self._rate_hz - state.head
        # Timing jitter must not put two samples on one step and none on the next.
        if 0.25 < ahead < 1.75 and 0.6 < (time_s - state.head_s) * self._rate_hz < 1.4:
            return 1
        return math.floor(ahead + 0.5)
