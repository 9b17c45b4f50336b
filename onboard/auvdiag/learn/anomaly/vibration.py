"""From healthy vibration recordings to a baseline model."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
from msgspec.structs import replace

from auvdiag.engine import learning
from auvdiag.errors import AuvdiagError
from auvdiag.events import Event, Floats, VibPacket
from auvdiag.learn.anomaly.graph import LABELS, build_graph
from auvdiag.learn.anomaly.normal import Check, Windows, learn
from auvdiag.learn.healthy_spectrum import healthy_spectrum
from auvdiag.learn.stopped import stopped_rms_g
from auvdiag.models.card import Card
from auvdiag.models.features import extractor
from auvdiag.models.model import Model
from auvdiag.models.save import assemble

FRAME = 2048
# Below this rate a frame is a quarter as long, so that diagnoses still come several times a second.
SLOW_HZ = 4_000
MAX_RATE_HZ = 25_600
# Each fold then holds out a dozen.
MIN_FRAMES = 60
# Seconds of anomaly before an alarm: far longer than a knock.
THRESHOLD_S = 0.75
# A band's power is taken to vary by at least this share from one day to the next.
POWER_FLOOR = 0.15


def learn_vibration(
    recordings: Sequence[Iterable[Event]], name: str = "baseline", in_g: bool = True
) -> Model:
    """Each recording is read again, so it cannot be an iterator. It must be of one thruster."""
    firsts = [packet for events in recordings for packet in islice(_packets(events), 1)]
    if not firsts:
        raise AuvdiagError(
            "too little data: the recordings hold no vibration from this thruster; see --thruster"
        )
    rate_hz = min(MAX_RATE_HZ, *(packet.rate_hz for packet in firsts))
    axes = min(packet.axes for packet in firsts)
    card = Card(
        name=name,
        kind="vibration",
        role="baseline",
        labels=LABELS,
        channels=tuple("xyz"[:axes]),
        units=("g",) * axes,
        rate_hz=rate_hz,
        # Slower data would lack part of the top band.
        min_rate_hz=0.98 * rate_hz,
        window=FRAME if rate_hz >= SLOW_HZ else FRAME // 4,
        in_g=in_g,
        features="band_powers",
        false_alarm_cost=1.0,
        threshold=THRESHOLD_S,
    )
    windows, stopped_g = _windows(recordings, card)
    bands = windows.figures.shape[1] - 1
    check = Check(judged=tuple(range(1, bands + 1)), floors=(POWER_FLOOR,) * bands)
    owners = np.vstack([np.zeros(axes), np.eye(axes).repeat(bands // axes, axis=0)])
    origin = {"recordings": len(firsts), "seconds": round(_seconds(len(windows.figures), card))}
    graph = build_graph([[learn(windows, check)]], [check], owners)
    frames = (view.values for events in recordings for view in learning.windows(_packets(events), card))
    scaling = healthy_spectrum((each for each in frames if _rms_g(each) >= stopped_g), len(windows.figures))
    return assemble(graph, replace(card, stopped_rms_g=stopped_g, scaling=scaling, origin=origin))


def _windows(recordings: Sequence[Iterable[Event]], card: Card) -> tuple[Windows, float]:
    """The frames in which the thruster turns, and the RMS in g below which it is stopped."""
    extract = extractor(card)
    figures, sources, levels = [], [], []
    for recording, packets in enumerate(recordings):
        for view in learning.windows(_packets(packets), card):
            figures.append(extract(view)[0])
            sources.append(recording)
            levels.append(_rms_g(view.values))
    stopped_g = stopped_rms_g(levels)
    turning = np.array(levels) >= stopped_g
    if turning.sum() < MIN_FRAMES:
        raise AuvdiagError(
            f"too little data: the recordings hold {_seconds(int(turning.sum()), card):.1f} s of vibration "
            f"that is neither flat nor clipped, and a baseline needs {_seconds(MIN_FRAMES, card):.1f} s"
        )
    # In half frames, with a gap between recordings.
    starts = np.arange(len(figures)) + np.array(sources)
    return Windows(np.array(figures, np.float64), np.array(sources), starts, starts + 2)[turning], stopped_g


def _rms_g(frame: Floats) -> float:
    return math.sqrt(frame.var(axis=1).mean())


def _packets(events: Iterable[Event]) -> Iterator[VibPacket]:
    return (event for event in events if type(event) is VibPacket)


def _seconds(frames: int, card: Card) -> float:
    return float(frames * card.window / 2 / card.rate_hz)
