"""Replays a log through the engine, and keeps what it published that a score needs."""

import math
from collections.abc import Iterable, Sequence

from msgspec import Struct

from auvdiag.engine import offline, snapshot
from auvdiag.engine.core import Engine, EngineState
from auvdiag.engine.setup import Setup
from auvdiag.events import Control, Event
from auvdiag.learn.injection import DEADLINE_S, Injection
from auvdiag.learn.logs import Log, within
from auvdiag.messages import AlarmChange, Message, PartsDiagnosis, PartStatus, Severity, Status

MAX_SUSPECTS = 2


class Raised(Struct):
    """An alarm as it was raised, or changed its label or severity."""

    at_s: float
    id: str
    part: str | None
    label: str
    severity: Severity
    text: str
    # The dive's other log, if it was raised only there.
    twin: str | None = None
    suspects: tuple[str, ...] | None = None

    @property
    def parts(self) -> tuple[str, ...]:
        """Those that it names. Three suspects or more name none."""
        if self.suspects:
            return self.suspects if len(self.suspects) <= MAX_SUSPECTS else ()
        return (self.part,) if self.part else ()


class Transcript(Struct):
    first_s: float = math.inf
    last_s: float = 0.0
    raised: list[Raised] = []
    # By the alarm's id.
    cleared_s: dict[str, float] = {}
    parts: list[tuple[float, dict[str, PartStatus]]] = []
    # At each status, the watch's running totals by source: seconds under way, and seconds judged.
    watched: list[tuple[float, dict[str, tuple[float, float]]]] = []

    def add(self, at_s: float, messages: Iterable[Message]) -> None:
        self.first_s, self.last_s = min(self.first_s, at_s), at_s
        for _, body in messages:
            if isinstance(body, PartsDiagnosis):
                self.parts.append((at_s, body.parts))
            elif isinstance(body, Status):
                totals = {
                    name: (it.under_way_s, it.judged_s * bool(it.model)) for name, it in body.streams.items()
                }
                self.watched.append((at_s, totals))
            elif isinstance(body, AlarmChange):
                if body.event in ("raised", "relabelled", "escalated"):
                    said = body.id, body.part, body.label, body.severity, body.text
                    self.raised.append(Raised(at_s, *said, suspects=body.suspects))
                elif body.event == "cleared":
                    self.cleared_s[body.id] = at_s


def replay(
    log: Log, events: Iterable[Event], setup: Setup, injections: Sequence[Injection] = ()
) -> tuple[Transcript, list[Transcript]]:
    """Of the events as they are, and of each injection, which starts from the engine's state at its onset."""
    said, healthy, engine = Transcript(), log.healthy, None
    onsets_s = sorted({each.at_s for each in injections})
    forks: dict[float, tuple[bytes, list[Event]]] = {}
    for event in offline.ticked(events):
        engine = engine or Engine(setup, EngineState(event.at))
        at_s, known = event.at - log.start_at, len(said.raised)
        for onset_s in onsets_s:
            if 0 <= at_s - onset_s <= DEADLINE_S:
                if onset_s not in forks:
                    forks[onset_s] = snapshot.dump(engine.state), []
                forks[onset_s][1].append(event)
        said.add(at_s, engine.handle(event))
        # As an operator would, so that a false alarm can clear, and counts again if it returns.
        for alarm in said.raised[known:]:
            if within(healthy, at_s):
                said.add(at_s, engine.handle(Control(op="ack", id=alarm.id, at=event.at)))
    injected = [Transcript() for _ in injections]
    for injection, transcript in zip(injections, injected, strict=True):
        if fork := forks.get(injection.at_s):
            engine = Engine(setup, snapshot.load(fork[0]).state)
            for event in fork[1]:
                transcript.add(event.at - log.start_at, engine.handle(injection.edit(event)))
    return said, injected
