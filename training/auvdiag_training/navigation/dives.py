"""Labelled recordings in memory, with what the engine makes of each: its channels and its context."""

from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec import Struct

from auvdiag import recordings
from auvdiag.engine.core import Engine, EngineState
from auvdiag.engine.diagnoser import LEAD_IN_STEPS, PAUSE_S
from auvdiag.engine.setup import Setup
from auvdiag.errors import FileError
from auvdiag.events import Mask, NavSample
from auvdiag.models.card import Card
from auvdiag.settings import Settings
from auvdiag_training.dataset import Dataset, Entry
from auvdiag_training.progress import progress


class Dive(Struct, frozen=True, kw_only=True):
    # Its path inside the data folder.
    name: str
    label: str
    test: bool
    # As msgpack, which is small, and quick to hash and to send to a worker.
    packed: bytes
    rates_hz: dict[str, float]
    varied: tuple[str, ...]
    pwm_stopped: float | None
    # For each context, whether each sample was inside it.
    inside: dict[str, Mask]

    def samples(self) -> list[NavSample]:
        return msgspec.msgpack.decode(self.packed, type=list[NavSample])

    def stretches(self, card: Card) -> list[list[NavSample]]:
        """The runs of samples that the engine would diagnose, in the card's context, without a break."""
        samples = self.samples()
        times = np.array([sample.at for sample in samples])
        active = np.flatnonzero(self.inside[card.context])
        pauses = (np.diff(active) > 1) & (np.diff(times[active]) > PAUSE_S)
        found = []
        for run in np.split(active, np.flatnonzero(pauses) + 1) if len(active) else []:
            start_s = times[run[0]]
            lead_s = PAUSE_S if start_s - times[0] < PAUSE_S else (LEAD_IN_STEPS + 0.5) / card.rate_hz
            found.append(samples[times.searchsorted(start_s - lead_s) : run[-1] + 1])
        return found


def load_dives(dataset: Dataset, entries: Sequence[Entry]) -> list[Dive]:
    dives = []
    with progress("Reading", len(entries)) as advance:
        for entry in entries:
            dives.append(_load(dataset, entry))
            advance()
    return dives


def _load(dataset: Dataset, entry: Entry) -> Dive:
    samples = [each for each in recordings.samples(entry.path, dataset.options) if type(each) is NavSample]
    navigation = Engine(Setup(Settings(), {}), EngineState(0.0)).navigation
    context = navigation.state.context
    inside: dict[str, list[bool]] = {"any": [], "armed": [], "thrusting": []}
    for sample in samples:
        navigation.put(sample, diagnose=False)
        for needed, flags in inside.items():
            flags.append(context.outside(needed) is None)
    tracks = navigation.state.screen.tracks
    periods_s = {name: track.period_s or 0.0 for name, track in tracks.items()}
    if not any(periods_s.values()):
        raise FileError(entry.path, "holds too few navigation readings to be of use")
    return Dive(
        name=entry.path.relative_to(dataset.folder).as_posix(),
        label=dataset.labels[entry.label],
        test=entry.test,
        packed=msgspec.msgpack.encode(samples),
        rates_hz={name: 1 / period_s for name, period_s in periods_s.items() if period_s},
        varied=tuple(name for name, track in tracks.items() if track.varied),
        pwm_stopped=navigation.state.pwm_stopped if context.pwms else None,
        inside={needed: np.array(flags) for needed, flags in inside.items()},
    )
