"""What a model would be shown, for those that learn one. All of it comes from running the live streams."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from auvdiag.engine.context import Context
from auvdiag.engine.core import Engine, EngineState
from auvdiag.engine.setup import Setup
from auvdiag.engine.streams.navigation.stream import NavigationStream
from auvdiag.engine.tracks import Track
from auvdiag.events import AutopilotReport, Event, Floats, Mask, NavSample, VibPacket
from auvdiag.models.card import Card
from auvdiag.models.features import View
from auvdiag.models.model import Model, Prediction
from auvdiag.settings import Navigation, Settings, Thruster

DEFAULTS = Settings()


class Segment(NamedTuple):
    """Steps over which a window runs unbroken: each window is `values[:, max(0, end - window) : end]`."""

    # [channel, step] on the card's grid, NaN where lost.
    values: Floats
    # For each step: its receive time, whether the vehicle may have been submerged, and its flight mode.
    at_s: NDArray[np.float64]
    submerged: Mask
    modes: list[str | None]


class Reading(NamedTuple):
    at: float
    # On the navigation timeline.
    time_s: float
    # Screened, and without the channels that have failed.
    values: dict[str, float]
    # The engine's own, so valid only until the next reading.
    context: Context
    tracks: dict[str, Track]


class _Collector(Model):
    """Stands where the model will, and keeps what it is shown."""

    def __init__(self, card: Card) -> None:
        self.card, self.sha256 = card, ""
        self.views: list[View] = []
        self._healthy = Prediction([float(index == card.normal) for index in range(len(card.labels))])

    def predict(self, view: View) -> Prediction:
        self.views.append(view._replace(values=view.values.copy()))
        return self._healthy


def windows(events: Iterable[Event], card: Card, settings: Settings = DEFAULTS) -> Iterator[View]:
    """The windows or frames that the daemon would show a model. Vibration counts as one thruster's."""
    collector = _Collector(card)
    engine = _engine(collector, settings)
    for event in events:
        engine.handle(structs.replace(event, thruster="thruster") if type(event) is VibPacket else event)
        yield from collector.views
        collector.views.clear()


def readings(events: Iterable[Event], settings: Settings = DEFAULTS) -> Iterator[Reading]:
    navigation = _engine(None, settings).navigation
    found: list[Reading] = []

    def listen(sample: NavSample, time_s: float, values: dict[str, float], restarted: bool) -> None:
        usable = (
            {name: values[name] for name in values if name not in context.failed}
            if context.failed
            else values
        )
        found.append(Reading(sample.at, time_s, usable, context, navigation.state.screen.tracks))

    context = navigation.context
    navigation.listeners.append(listen)
    for _ in _feed(navigation, events):
        yield from found
        found.clear()


def segments(events: Iterable[Event], card: Card, settings: Settings = DEFAULTS) -> Iterator[Segment]:
    """A segment ends at a restart, a long gap, a wrong sensor, or on leaving the card's context."""
    navigation = _engine(_Collector(card), settings).navigation
    windowing, context = navigation.windowings[0], navigation.context
    window, state = windowing.window, windowing.window.state
    cells = np.empty((len(card.channels), 4 * card.window), np.float32)
    notes: list[tuple[float, bool, str | None]] = []
    breaks = head = -1

    def segment() -> Segment:
        at_s, submerged, modes = zip(*notes, strict=True)
        return Segment(cells[:, : len(notes)].copy(), np.array(at_s), np.array(submerged), list(modes))

    for sample in _feed(navigation, events):
        if state.breaks != breaks and notes:
            yield segment()
            notes = []
        breaks = state.breaks
        if not state.length or (windowing.unfit and not notes):
            continue
        steps, head = state.head - head if notes else state.length, state.head
        submerged = context.submerged is not False
        notes += [
            (sample.at - back / card.rate_hz, submerged, context.mode) for back in reversed(range(steps))
        ]
        if len(notes) > cells.shape[1]:
            cells = np.pad(cells, ((0, 0), (0, len(notes))))
        # Late readings land in earlier steps, so the whole window is taken each time.
        cells[:, len(notes) - state.length : len(notes)] = window.raw()
    if notes:
        yield segment()


def _engine(collector: _Collector | None, settings: Settings) -> Engine:
    navigation, thrusters = None, settings.thruster[:0]
    if collector and collector.card.kind == "navigation":
        navigation = Navigation(model="model", fill=settings.navigation.fill if settings.navigation else None)
    elif collector:
        channel = settings.thruster[0].channel if settings.thruster else None
        thrusters = (Thruster(name="thruster", model="model", channel=channel),)
    settings = structs.replace(settings, navigation=navigation, thruster=thrusters)
    return Engine(Setup(settings, {"model": collector} if collector else {}), EngineState(0.0), quiet=True)


def _feed(navigation: NavigationStream, events: Iterable[Event]) -> Iterator[NavSample]:
    """Each sample, after the stream has taken it without a diagnosis."""
    for event in events:
        if type(event) is NavSample:
            navigation.put(event, diagnose=False)
            yield event
        elif type(event) is AutopilotReport:
            navigation.hear(event)
