"""Runs one mission through the engine."""

import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, structs

from auvdiag import recordings
from auvdiag.engine import offline
from auvdiag.engine.setup import Setup, uses
from auvdiag.errors import AuvdiagError, FileError
from auvdiag.events import Event
from auvdiag.messages import Message
from auvdiag.models.card import Fill
from auvdiag.models.model import Model, load_model
from auvdiag.recordings import ReadOptions
from auvdiag.recordings.missions import Mission, thruster_name
from auvdiag.replay.clock import Clock
from auvdiag.settings import MAX_THRUSTERS, Navigation, Settings, Thruster


def cached_model(name: str) -> Model:
    """A cluster's worker outlives a run, so a file that has been written again is loaded again."""
    return _load(name, os.stat(name).st_mtime_ns if os.path.isfile(name) else None)


@functools.lru_cache(maxsize=MAX_THRUSTERS)
def _load(name: str, _written_ns: int | None) -> Model:
    return load_model(name)


class Choices(Struct, frozen=True):
    options: ReadOptions
    # From a configuration, in place of the recording's own or the defaults.
    settings: Settings | None = None
    # Each replaces the model of its kind.
    models: tuple[str, ...] = ()
    fill: Fill | None = None


class Player:
    def __init__(self, mission: Mission, choices: Choices) -> None:
        self.mission, self._choices = mission, choices
        # The file being read, and what a reader of the results should know.
        self.path = mission.paths[0]
        self.notes: list[str] = []
        self.clock = Clock()
        # What the engine runs with. Known once the first event has been played.
        self.setup = Setup(Settings(), {})

    def play(self) -> Iterator[tuple[Event, list[Message]]]:
        return self._play_flight() if self.mission.is_flight else self._play_files()

    def _play_files(self) -> Iterator[tuple[Event, list[Message]]]:
        choices, paths = self._choices, self.mission.paths
        identities = [recordings.identify(path, choices.options) for path in paths]
        self.notes += dict.fromkeys(note for found in identities for note in found.notes)
        vibrating = [path for path, found in zip(paths, identities, strict=True) if found.kind == "vibration"]
        settings = choices.settings or Settings()
        thrusters = {path: self._thruster(path, len(vibrating) > 1) for path in vibrating}
        # An empty model is one that --model has yet to give.
        recorded = [structs.replace(each, model=each.model or "") for each in thrusters.values()]
        if len(vibrating) == len(paths):
            # Nothing may wait for navigation data.
            recorded = [structs.replace(each, channel=None) for each in recorded]
            settings = structs.replace(settings, navigation=None, limit=(), thruster=())
        elif choices.settings is None:
            suggested = next((found.model for found in identities if found.kind != "vibration"), None)
            settings = Settings(navigation=Navigation(model=suggested))
        # A thruster whose vibration is not among the files still gives its name to a part.
        named = [
            Thruster(name=each.name, channel=each.channel)
            for each in settings.thruster
            if each.channel and each not in thrusters.values()
        ]
        try:
            settings = self._override(structs.replace(settings, thruster=tuple(recorded)))
        except ValueError as error:
            raise AuvdiagError(f"{error}; thrusters are named after their files") from error
        for path, thruster in zip(vibrating, settings.thruster, strict=True):
            if not (thruster.model or thruster.baseline):
                raise FileError(path, "vibration needs a model of its rig: give --model or --config")
        settings = structs.replace(settings, thruster=(*settings.thruster, *named))
        self.setup = Setup.load(settings, cached_model)
        options = [self._options(thrusters.get(path)) for path in paths]
        if len(paths) > 1:
            self.clock.start_at = -(choices.options.from_s or 0.0)
        else:
            self.clock.start_with(self.path, options[0])
        return offline.run(self.mission.events(options), self.setup)

    def _options(self, thruster: Thruster | None) -> ReadOptions:
        """A reader refuses vibration of unknown scale, if a model that judges it was trained in g."""
        if thruster is None:
            return self._choices.options
        names = [use.model for use in uses(self.setup.settings) if use.stream == f"thruster.{thruster.name}"]
        needs_g = any(self.setup.models[name].card.in_g for name in names)
        return structs.replace(self._choices.options, thruster=thruster.name, needs_g=needs_g)

    def _thruster(self, path: Path, several: bool) -> Thruster:
        """The configured thruster that a file belongs to, or a new one that still needs a model."""
        configured = self._choices.settings.thruster if self._choices.settings else ()
        names = [thruster_name(path)] if several else [thruster_name(path), self._choices.options.thruster]
        for name in names:
            if match := next((each for each in configured if each.name == name), None):
                return match
        if len(configured) == 1 and not several:
            return configured[0]
        if configured:
            raise FileError(
                path, "no configured thruster has this file's name; rename it, or give --thruster"
            )
        return Thruster(name=names[-1], model="")

    def _override(self, settings: Settings) -> Settings:
        """A baseline given together with a classifier runs beside it."""
        choices = self._choices
        for kind in ("navigation", "vibration"):
            given = [name for name in choices.models if cached_model(name).card.kind == kind]
            given.sort(key=lambda name: cached_model(name).card.role == "baseline")
            if len(given) > 2:
                raise AuvdiagError(f"--model takes at most a classifier and a baseline for {kind}")
            swap = dict(zip(("model", "baseline"), given, strict=False))
            if swap and kind == "navigation" and (settings.navigation or not settings.thruster):
                navigation = structs.replace(settings.navigation or Navigation(), **swap)
                settings = structs.replace(settings, navigation=navigation)
            elif swap and kind == "vibration" and settings.thruster:
                thrusters = tuple(
                    each if each.model is None and each.baseline is None else structs.replace(each, **swap)
                    for each in settings.thruster
                )
                settings = structs.replace(settings, thruster=thrusters)
            elif swap and len(given) == len(choices.models):
                raise FileError(self.path, f"it holds no {kind} data for the model {given[0]}")
        if choices.fill and settings.navigation:
            navigation = structs.replace(settings.navigation, fill=choices.fill)
            settings = structs.replace(settings, navigation=navigation)
        return settings

    def _play_flight(self) -> Iterator[tuple[Event, list[Message]]]:
        """The engine always runs from the start of the first file; --from only hides what it says."""
        from auvdiag.replay import segments

        options, shown = self._choices.options, False
        from_s, to_s = options.from_s or 0.0, math.inf if options.to_s is None else options.to_s
        for path, event, messages in segments.play(self.mission.paths, self._flight_setup, self.notes):
            self.path, seconds = path, self.clock.read(event)
            if seconds >= to_s:
                break
            if seconds >= from_s:
                shown = True
                yield event, messages
        if from_s and not shown:
            raise FileError(self.path, "it has no samples in the seconds selected")

    def _flight_setup(self, recorded: Setup) -> Setup:
        choices = self._choices
        self.setup = recorded
        if not (choices.settings or choices.models or choices.fill):
            return recorded
        kept = (
            {} if choices.settings else {k: v for k, v in recorded.models.items() if k not in choices.models}
        )
        settings = self._override(choices.settings or recorded.settings)
        self.setup = Setup.load(settings, lambda name: kept.get(name) or cached_model(name))
        return self.setup
