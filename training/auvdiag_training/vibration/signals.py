"""A labelled folder's recordings, in memory and in g."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from auvdiag import recordings
from auvdiag.engine.frames import MAX_G
from auvdiag.errors import FileError
from auvdiag.events import Floats, VibPacket
from auvdiag.recordings import ReadOptions
from auvdiag_training.dataset import Dataset, Entry

FRAME = 2048
# Over all recordings and axes: 1 GB in memory, or 108 minutes of three axes at 12.8 kHz.
MAX_SAMPLES = 250_000_000


class Signal(Struct, frozen=True):
    """An unbroken stretch of one recording, at least a frame long."""

    # Shaped [axis, time].
    values: Floats
    rate_hz: float
    label: int
    # The recording's place in `Dataset.entries`.
    source: int


def load_signals(dataset: Dataset) -> list[Signal]:
    signals: list[Signal] = []
    room = MAX_SAMPLES
    for source, entry in enumerate(dataset.entries):
        before = len(signals)
        for packets in _stretches(entry, dataset.options, room):
            values = np.hstack([packet.counts().astype(float) * packet.scale for packet in packets])
            if not np.abs(values).max() <= MAX_G:
                raise FileError(entry.path, f"holds values beyond {MAX_G:g} g; check its scale")
            if values.shape[1] >= FRAME:
                rows = np.ascontiguousarray(values, np.float32)
                signals.append(Signal(rows, packets[0].rate_hz, entry.label, source))
                room -= values.size
        if len(signals) == before:
            raise FileError(entry.path, f"holds no unbroken run of {FRAME} vibration samples, one frame")
    return signals


def _stretches(entry: Entry, options: ReadOptions, room: int) -> Iterator[list[VibPacket]]:
    """Runs of packets with none lost between them. Of a mission, those of the chosen thruster."""
    run: list[VibPacket] = []
    for packet in recordings.samples(entry.path, options):
        if not isinstance(packet, VibPacket) or packet.thruster != options.thruster:
            continue
        room -= packet.counts().size
        if room < 0:
            raise FileError(
                entry.path, f"the data passes {MAX_SAMPLES:,} samples here; shorten the recordings with --to"
            )
        follows = (packet.seq - 1, packet.rate_hz, packet.axes)
        if run and follows != (run[-1].seq, run[-1].rate_hz, run[-1].axes):
            yield run
            run = []
        run.append(packet)
    if run:
        yield run
