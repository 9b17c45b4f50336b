"""Turns a thruster's packets into overlapping frames at a model's rate."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from auvdiag.events import Floats, VibPacket
from auvdiag.models.card import Card

MAX_RATE_RATIO = 64
# Senders stamp packets this much off without having lost a sample.
JITTER_S = 0.04
# Far beyond any accelerometer on a thruster, and far inside float32 when squared and summed.
MAX_G = 1e5
# The share of samples that may sit on an axis's extreme values.
CLIPPED_SHARE = 0.02
# The one flaw that is no sign of trouble.
STOPPED = "the thruster is stopped"


class FramerState(Struct):
    pending: bytearray = field(default_factory=bytearray)
    # Rate, axes, type and scale of what is pending.
    layout: tuple[float, int, str, float] | None = None
    # A packet that begins later than this follows a gap.
    latest_t: float = 0.0


class Frame(NamedTuple):
    # In g, shaped [axis, time]. Empty where there is a flaw.
    values: Floats
    flaw: str | None = None


NO_VALUES = np.empty((0, 0), np.float32)


class Framer:
    def __init__(self, card: Card, state: FramerState) -> None:
        self._card, self.state = card, state

    def restart(self) -> None:
        self.state.pending.clear()

    def put(self, packet: VibPacket) -> Iterator[Frame]:
        card, pending = self._card, self.state.pending
        layout = (packet.rate_hz, packet.axes, packet.dtype, packet.scale)
        if layout != self.state.layout or packet.t > self.state.latest_t:
            self.state.layout = layout
            pending.clear()
        pending += packet.data
        usable = card.min_rate_hz <= packet.rate_hz <= card.rate_hz * MAX_RATE_RATIO
        length = max(2, round(card.window * packet.rate_hz / card.rate_hz)) if usable else card.window
        row_bytes = packet.axes * (2 if packet.dtype == "<i2" else 4)
        seconds = len(packet.data) / row_bytes / packet.rate_hz
        self.state.latest_t = packet.t + seconds + max(JITTER_S, 0.75 * seconds)
        while len(pending) >= length * row_bytes:
            data = pending[: length * row_bytes]
            del pending[: length // 2 * row_bytes]
            yield self._frame(data, packet, usable)

    def _frame(self, data: bytearray, packet: VibPacket, usable_rate: bool) -> Frame:
        card, axes = self._card, len(self._card.channels)
        if packet.axes < axes:
            return Frame(NO_VALUES, f"missing axes: the model needs {axes}, and {packet.axes} arrive")
        if not usable_rate:
            side = "low" if packet.rate_hz < card.min_rate_hz else "high"
            rates = f"{packet.rate_hz:g} Hz for a model of {card.rate_hz:g} Hz"
            return Frame(NO_VALUES, f"sample rate too {side}: {rates}")
        rows = np.frombuffer(data, packet.dtype).reshape(-1, packet.axes)
        counts = rows.T[:axes].astype(np.float32, order="C")
        if flaw := _flaw(counts, packet):
            return Frame(NO_VALUES, flaw)
        values = counts * np.float32(packet.scale)
        if card.stopped_rms_g:
            swing = (values - values.sum(axis=1, keepdims=True) / values.shape[1]).ravel()
            if swing.dot(swing) < card.stopped_rms_g**2 * swing.size:
                return Frame(NO_VALUES, STOPPED)
        return Frame(_resample(values, card.window))


def _flaw(counts: Floats, packet: VibPacket) -> str | None:
    highs, lows = counts.max(axis=1, keepdims=True), counts.min(axis=1, keepdims=True)
    extreme = (counts == highs) | (counts == lows)
    suspect = np.count_nonzero(extreme) > CLIPPED_SHARE * counts.shape[1]
    for axis, ((high,), (low,)) in enumerate(zip(highs.tolist(), lows.tolist(), strict=True)):
        if not max(high, -low) * abs(packet.scale) <= MAX_G:
            return f"absurd or missing values on axis {'xyz'[axis]}"
        if high == low:
            return f"flat signal on axis {'xyz'[axis]}"
        # A weak signal in whole counts dwells on its peaks without being clipped.
        dwell = (2 / (high - low)) ** 0.5 if packet.dtype == "<i2" else 0.0
        if suspect and np.count_nonzero(extreme[axis]) > (CLIPPED_SHARE + dwell) * counts.shape[1]:
            return f"clipped signal on axis {'xyz'[axis]}"
    return None


def _resample(values: Floats, length: int) -> Floats:
    """Keeps the band that both rates share. It needs no state, so a replay can begin anywhere."""
    if values.shape[1] == length:
        return values
    resampled: Floats = np.fft.irfft(np.fft.rfft(values), length) * (length / values.shape[1])
    return resampled.astype(np.float32, copy=False)
