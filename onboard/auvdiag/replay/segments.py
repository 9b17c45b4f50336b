"""Runs the daemon's own recordings through an engine that is restored from them."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import structs

from auvdiag.engine import snapshot
from auvdiag.engine.core import Engine, EngineState
from auvdiag.engine.setup import Setup
from auvdiag.errors import FileError
from auvdiag.events import Event, Tick
from auvdiag.messages import AlarmChange, Message
from auvdiag.models.model import Model
from auvdiag.recordings.flight.segment import Gap, Segment
from auvdiag.settings import Settings

OTHER_RELEASE = "another release recorded this, so the engine starts afresh, with the alarms that stood"


def play(
    paths: Sequence[Path], choose_setup: Callable[[Setup], Setup], notes: list[str]
) -> Iterator[tuple[Path, Event, list[Message]]]:
    """The segments of one run, in order. `choose_setup` returns the recorded setup itself to keep it."""
    models: dict[str, Model] = {}
    engine, previous, at = None, 0, 0.0
    for path in paths:
        try:
            segment = Segment(path)
            recorded, (state, whole) = restore(segment, models)
        except FileError as error:
            if engine is None and path == paths[-1]:
                raise
            notes.append(f"left out {error}")
            continue
        setup = choose_setup(recorded)
        follows = engine is not None and segment.header.segment == previous + 1
        if engine and not follows:
            notes.append(f"the recording before {path.name} is missing")
        if not whole and OTHER_RELEASE not in notes:
            notes.append(OTHER_RELEASE)
        if engine and follows and (setup is not recorded or not whole):
            state = engine.state
        elif setup is not recorded:
            _drop_alarms_of_replaced_models(state, recorded, setup)
        engine, previous = Engine(setup, state), segment.header.segment
        for item in segment.events():
            if isinstance(item, Gap):
                engine = Engine(Setup(structs.replace(setup.settings, thruster=()), setup.models), state)
            elif isinstance(item, AlarmChange):
                yield path, Tick(at), [("alarm", item)]
            else:
                at = item.at
                yield path, item, engine.handle(item)
        notes += segment.losses


def restore(segment: Segment, models: dict[str, Model]) -> tuple[Setup, snapshot.Restored]:
    """The engine as it was when the segment began. `models` caches them by hash."""
    opening = segment.opening()
    for sha256, graph in opening.graphs.items():
        if sha256 not in models:
            model = Model(graph, segment.path)
            models[model.sha256] = model
    try:
        settings = msgspec.json.decode(opening.settings, type=Settings)
        setup = Setup.load(settings, lambda name: models[opening.hashes[name]])
        return setup, snapshot.load(opening.snapshot)
    except KeyError:
        raise FileError(segment.path, "a model in its header is damaged or missing") from None
    except (ValueError, RecursionError) as error:
        raise FileError(segment.path, f"its header cannot be read: {error}") from None


def _drop_alarms_of_replaced_models(state: EngineState, recorded: Setup, setup: Setup) -> None:
    cards = setup.cards()
    for source, card in recorded.cards().items():
        if cards.get(source) != card:
            state.alarms.drop(source)
            state.alarms.drop(f"data.{source}")
            state.alarms.drop(f"watch.{source}")
