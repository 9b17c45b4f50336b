"""A labelled folder's recordings, in memory and in g."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct, structs

from auvdiag import recordings
from auvdiag.engine import offline
from auvdiag.engine.streams.vibration.frames import MAX_G, Framer, FramerState
from auvdiag.errors import FileError
from auvdiag.events import Floats, VibPacket
from auvdiag.models.card import Card
from auvdiag.recordings import ReadOptions
from auvdiag.text import printable
from auvdiag_training.dataset import Dataset, Entry
from auvdiag_training.progress import note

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


def conform(signals: Sequence[Signal], card: Card, dataset: Dataset) -> list[Signal]:
    """What the engine would diagnose of the signals, at the model's rate and with its axes."""
    usable, troubles = [], {}
    for signal in signals:
        framer = Framer(card, FramerState())
        frames = [
            frame for packet in offline.packets(signal.values, signal.rate_hz) for frame in framer.put(packet)
        ]
        flaws = [frame.flaw for frame in frames if frame.flaw]
        if flaws or not frames:
            troubles[signal.source] = flaws[0] if flaws else f"too short for a frame at {card.rate_hz:g} Hz"
        if not flaws and signal.rate_hz == card.rate_hz:
            usable.append(structs.replace(signal, values=signal.values[: len(card.channels)]))
            continue
        for flaw, run in itertools.groupby(frames, lambda frame: frame.flaw):
            if not flaw:
                first, *rest = (frame.values for frame in run)
                values = np.hstack([first, *(later[:, FRAME // 2 :] for later in rest)])
                usable.append(structs.replace(signal, values=values, rate_hz=card.rate_hz))
    for source, trouble in troubles.items():
        entry = dataset.entries[source]
        if not any(signal.label == entry.label for signal in usable):
            raise FileError(
                entry.path, f"{trouble}, which leaves no {dataset.labels[entry.label]} to train on"
            )
        note(printable(f"{entry.path}: {trouble}; that part is not trained on."))
    return usable
