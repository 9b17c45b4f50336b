"""The engine and its parts over recorded samples, for replay, training and evaluation."""

from collections.abc import Iterable, Iterator

import numpy as np
from msgspec import structs

from auvdiag.engine.core import TICK_S, Engine, EngineState
from auvdiag.engine.setup import Setup
from auvdiag.engine.streams.navigation.screen import Screen
from auvdiag.engine.streams.navigation.timeline import Timeline
from auvdiag.engine.streams.navigation.window import Window, WindowState
from auvdiag.engine.streams.sequence import Arrival, Sender
from auvdiag.engine.streams.vibration.frames import Framer, FramerState
from auvdiag.events import Event, Floats, NavSample, Sample, Tick, VibPacket
from auvdiag.messages import Diagnosis, Message
from auvdiag.models.card import Card
from auvdiag.models.model import Model
from auvdiag.settings import Navigation, Settings, Thruster

# Of a longer silence in a file, only the start is ticked through: by then every timer has run out.
MAX_SILENCE_S = 60.0


def ticked(events: Iterable[Event]) -> Iterator[Event]:
    """Adds the ticks that a daemon would have made. The first event out is always a tick."""
    due: float | None = None
    for event in events:
        if due is None:
            due = event.at
        ticks = 0
        while due <= event.at:
            yield Tick(due)
            ticks += 1
            due = due + TICK_S if ticks * TICK_S < MAX_SILENCE_S else event.at + TICK_S
        yield event


def run(events: Iterable[Event], setup: Setup) -> Iterator[tuple[Event, list[Message]]]:
    """Each event, ticks included, with what a fresh engine publishes for it."""
    engine = None
    for event in ticked(events):
        engine = engine or Engine(setup, EngineState(event.at))
        yield event, engine.handle(event)


def setup_for(model: Model, thruster: str = "thruster") -> Setup:
    """Default settings round one model."""
    if model.card.kind == "navigation":
        return Setup(Settings(navigation=Navigation(model="model")), {"model": model})
    return Setup(Settings(thruster=(Thruster(name=thruster, model="model"),)), {"model": model})


def diagnose(samples: Iterable[Sample], model: Model) -> Iterator[Message]:
    """All that a fresh engine with default settings publishes. Vibration counts as one thruster's."""
    named = (
        structs.replace(each, thruster="thruster") if type(each) is VibPacket else each for each in samples
    )
    for _, messages in run(named, setup_for(model)):
        yield from messages


def last_diagnosis(samples: Iterable[NavSample], model: Model) -> Diagnosis:
    """The final diagnosis of `diagnose`, for the price of one model call."""
    engine = Engine(setup_for(model), EngineState(0.0))
    navigation = engine.navigation
    for sample in samples:
        navigation.put(sample, diagnose=False)
    return navigation.conclude() or Diagnosis(state="starting", model=model.card.name)


def grid(samples: Iterable[NavSample], card: Card) -> Floats:
    """A whole recording as windows would hold it: [channel, time] on the card's grid, NaN where lost.

    A restart, or a gap longer than the window, shows as one window of lost steps.
    """
    timeline, screen, window = Timeline(), Screen(), Window(card, WindowState())
    cells, end = np.full((len(card.channels), 4 * card.window), np.nan, np.float32), 0
    for sample in samples:
        arrival, time_s, sender = timeline.place(sample)
        if arrival is Arrival.REPEAT:
            continue
        if arrival is Arrival.RESTART:
            screen.restart()
        readings = screen.admit(sample, time_s, sender)
        if arrival is Arrival.RESTART or screen.false_start:
            window.keep(0)
            end = 0 if screen.false_start and end < card.window else end
        head = window.state.head
        if window.put(time_s, readings):
            end += window.state.head - head if window.state.length > 1 else 1 + card.window * (end > 0)
        if end > cells.shape[1]:
            cells = np.pad(cells, ((0, 0), (0, end)), constant_values=np.nan)
        raw = window.raw()
        cells[:, end - raw.shape[1] : end] = raw
    return cells[:, :end].copy()


def frames(packets: Iterable[VibPacket], card: Card) -> Iterator[Floats]:
    """The frames of one thruster that a model would be shown. Flawed ones are left out."""
    sender, framer = Sender(), Framer(card, FramerState())
    for packet in packets:
        arrival = sender.admit(packet.seq, packet.t, packet.at)
        if arrival is Arrival.RESTART or sender.stride > 1:
            framer.restart()
        if arrival < Arrival.LATE:
            yield from (frame.values for frame in framer.put(packet) if frame.flaw is None)


def packets(signal: Floats, rate_hz: float, size: int = 1024) -> list[VibPacket]:
    """A signal in g, shaped [axis, time], as a sender would packet it."""
    return [
        VibPacket(
            thruster="thruster",
            seq=seq,
            t=start / rate_hz,
            at=start / rate_hz,
            rate_hz=rate_hz,
            axes=len(signal),
            dtype="<f4",
            data=signal[:, start : start + size].T.astype("<f4").tobytes(),
        )
        for seq, start in enumerate(range(0, signal.shape[1], size))
    ]
