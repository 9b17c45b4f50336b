"""The engine over recorded events, for replay and evaluation."""

from collections.abc import Iterable, Iterator

from msgspec import structs

from auvdiag.engine.core import TICK_S, Engine, EngineState
from auvdiag.engine.setup import Setup
from auvdiag.events import Event, Floats, NavSample, Sample, Tick, VibPacket
from auvdiag.messages import Diagnosis, Message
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
    navigation = Engine(setup_for(model), EngineState(0.0)).navigation
    for sample in samples:
        navigation.put(sample, diagnose=False)
    windowing = navigation.windowings[0]
    if windowing.window.state.length and not windowing.unfit:
        windowing.diagnose(1)
    return windowing.monitor.state.latest or Diagnosis(state="starting", model=model.card.name)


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
