"""From recordings to the outline of a vibration model, and the signals that the engine would diagnose."""

import math
from typing import NamedTuple

import numpy as np
from msgspec import structs

from auvdiag.engine import learning
from auvdiag.errors import AuvdiagError, FileError
from auvdiag.events import Floats
from auvdiag.learn.healthy_spectrum import healthy_spectrum
from auvdiag.learn.stopped import stopped_rms_g
from auvdiag.models.card import Card, Ranges
from auvdiag_training.dataset import Dataset, Recording
from auvdiag_training.progress import note
from auvdiag_training.recipes import Choices

FRAME, HOP = 2048, 1024
# Senders' clocks differ a little from their nominal rates.
RATE_TOLERANCE = 0.01
# Resampled frames differ slightly where they overlap. Unrelated ones differ by twice their variance.
OVERLAP_TOLERANCE = 0.5
# A frame cannot be judged when an axis's level lies this far beyond all training frames. The spectrum's
# shape is not bounded, since a strange one may be a fault, and is left to the open-set test.
LEVEL_MARGIN_DB, SHAPE_MARGIN_DB = 10, 1000


class Signal(NamedTuple):
    """An unbroken run of frames of one recording and label: in g, shaped [axis, time]."""

    values: Floats
    label: int
    recording: Recording
    speed_rpm: float | None = None

    def frames(self) -> list[Floats]:
        return [self.values[:, at : at + FRAME] for at in range(0, self.values.shape[1] - FRAME + 1, HOP)]


def outline(dataset: Dataset, choices: Choices, features: str) -> tuple[Card, list[Signal]]:
    """The model takes the recordings' lowest rate and fewest axes."""
    formats = {each.name: {(it.rate_hz, it.axes) for it in each.packets()} for each in dataset.recordings}
    rates, counts = zip(*set().union(*formats.values()), strict=True)
    rate_hz, axes = min(rates), choices.axes or min(counts)
    for name, sent in formats.items():
        if any(count < axes for _, count in sent):
            raise FileError(name, f"has fewer axes than the {axes} of --axes")
    if len(rates) > 1:
        note(f"The recordings differ in rate or axes; the model takes {rate_hz:g} Hz and the first {axes}.")
    card = Card(
        name=choices.arch,
        kind="vibration",
        labels=dataset.labels,
        channels=tuple("xyz"[:axes]),
        units=("g",) * axes,
        rate_hz=rate_hz,
        min_rate_hz=rate_hz * (1 - RATE_TOLERANCE),
        window=FRAME,
        features=features,
        costs=dataset.costs,
        in_g=dataset.in_g,
    )
    healthy = [each.keeping(card.labels[:1]) for each in dataset.recordings]
    frames = [frame for each in healthy for signal in signals_of(each, card) for frame in signal.frames()]
    card = structs.replace(card, stopped_rms_g=stopped_rms_g([it.var(axis=1).mean() ** 0.5 for it in frames]))
    signals = []
    for recording in dataset.recordings:
        signals += (own := signals_of(recording, card))
        problem = f"no {FRAME} samples on end that are not flat, clipped, stopped or absurd in scale"
        if lost := set(recording.labels) - {card.labels[signal.label] for signal in own}:
            note(f"{recording.name}: its {min(lost)} is not trained on, as it has {problem}.")
    if lost := set(card.labels) - {card.labels[signal.label] for signal in signals}:
        raise AuvdiagError(f"the recordings of {min(lost)!r} have {problem}")
    return structs.replace(card, scaling=healthy_spectrum(frames, len(frames))), signals


def signals_of(recording: Recording, card: Card) -> list[Signal]:
    """The daemon's frames, joined again where they overlap, so that training can cut its own."""
    signals, packets = [], recording.packets()
    for span in recording.spans:
        runs: list[tuple[list[Floats], float | None]] = []
        for view in learning.windows((it for it in packets if span.from_s <= it.at < span.to_s), card):
            first, second = view.values[:, :HOP], view.values[:, HOP:]
            gap = np.square(first - runs[-1][0][-1]).mean() if runs else math.inf
            if gap > OVERLAP_TOLERANCE * first.var(axis=1).mean() or view.speed_rpm != runs[-1][1]:
                runs.append(([first], view.speed_rpm))
            runs[-1][0].append(second)
        label = card.labels.index(span.label)
        signals += [Signal(np.hstack(halves), label, recording, speed_rpm) for halves, speed_rpm in runs]
    return signals


def fit_ranges(names: tuple[str, ...], summaries: Floats, axes: int) -> Ranges:
    """Each summary begins with the axes' levels, and holds natural logarithms of power."""
    margin = np.where(np.arange(len(names)) < axes, LEVEL_MARGIN_DB, SHAPE_MARGIN_DB) * np.log(10) / 10
    low, high = summaries.min(axis=0) - margin, summaries.max(axis=0) + margin
    return Ranges(names, tuple(low.tolist()), tuple(high.tolist()))
