"""The daemon's own recordings, behind the readers' interface."""

from collections.abc import Iterator
from pathlib import Path

from auvdiag.events import Event
from auvdiag.recordings.options import Identity, ReadOptions


def identify(path: Path, options: ReadOptions) -> Identity:
    return Identity("mission", "mcap")


def read(path: Path, options: ReadOptions) -> Iterator[Event]:
    from auvdiag.recordings import flight

    return flight.read(path)
