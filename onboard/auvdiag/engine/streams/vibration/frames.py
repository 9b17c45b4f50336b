"""Turns a thruster's packets into overlapping frames at a model's rate."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from auvdiag.engine.reasons import STOPPED, Reason
from auvdiag.events import Floats, VibPacket
from auvdiag.models.card import Card

MAX_RATE_RATIO = 64
# Senders stamp packets this much off without having lost a sample.
JITTER_S = 0.04
# Far beyond any accelerometer on a thruster, and far inside float32 when squared and summed.
MAX_G = 1e5
# The share of samples that may sit on an axis's extreme values.
CLIPPED_SHARE = 0.02


class FramerState(Struct):
    pending: bytearray = field(default_factory=bytearray)
    # Rate, axes, type and scale of what is pending.
    layout: tuple[float, int, str, float] | None = None
    # A packet that begins later than this follows a gap.
    latest_t: float = 0.0


class Frame(NamedTuple):
    # In g, shaped [axis, time]. Empty where there is a flaw.
    values: Floats
    flaw: Reason | None = None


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
            said = f"missing axes: the model needs {axes}, and {packet.axes} arrive"
            return Frame(NO_VALUES, Reason("missing_channel", said))
        if not usable_rate:
            side = "low" if packet.rate_hz < card.min_rate_hz else "high"
            rates = f"{packet.rate_hz:g} Hz for a model of {card.rate_hz:g} Hz"
            return Frame(NO_VALUES, Reason("bad_rate", f"sample rate too {side}: {rates}"))
        rows = np.frombuffer(data, packet.dtype).reshape(-1, packet.axes)
        counts = rows.T[:axes].astype(np.float32, order="C")
        if flaw := _flaw(counts, packet):
            return Frame(NO_VALUES, Reason("bad_signal", flaw))
        counts *= packet.scale
        if card.stopped_rms_g and _is_weaker(counts, card.stopped_rms_g):
            return Frame(NO_VALUES, STOPPED)
        return Frame(_resample(counts, card.window))


def _flaw(counts: Floats, packet: VibPacket) -> str | None:
    extremes = zip(counts.argmax(1).tolist(), counts.argmin(1).tolist(), strict=True)
    for axis, (top, bottom) in enumerate(extremes):
        row = counts[axis]
        high, low = row.item(top), row.item(bottom)
        if not max(high, -low) * packet.scale <= MAX_G:
            return f"absurd or missing values on axis {'xyz'[axis]}"
        if high == low:
            return f"flat signal on axis {'xyz'[axis]}"
        # An extreme that is reached only once has nothing as large after it, and needs no counting.
        after_top, after_bottom = row[top + 1 :], row[bottom + 1 :]
        if not (
            (after_top.size and after_top.item(after_top.argmax()) == high)
            or (after_bottom.size and after_bottom.item(after_bottom.argmin()) == low)
        ):
            continue
        # A weak signal in whole counts dwells on its peaks without being clipped.
        dwell = (2 / (high - low)) ** 0.5 if packet.dtype == "<i2" else 0.0
        if np.count_nonzero((row == high) | (row == low)) > (CLIPPED_SHARE + dwell) * row.size:
            return f"clipped signal on axis {'xyz'[axis]}"
    return None


def _is_weaker(values: Floats, rms_g: float) -> bool:
    """Whether the swing about each axis's mean is below `rms_g`."""
    least, half = rms_g * rms_g * values.size, values.shape[1] // 2
    # Half the squared difference of two samples is at most their squared swing: a quick lower bound.
    differences = values[0, :half] - values[0, half : 2 * half]
    if differences.dot(differences) >= 2 * least:
        return False
    return bool(values.var(axis=1).mean() < rms_g * rms_g)


def _resample(values: Floats, length: int) -> Floats:
    """Keeps the band that both rates share. It needs no state, so a replay can begin anywhere."""
    if values.shape[1] == length:
        return values
    resampled: Floats = np.fft.irfft(np.fft.rfft(values), length) * (length / values.shape[1])
    return resampled.astype(np.float32, copy=False)
