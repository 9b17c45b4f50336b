"""Groups the files named into missions, each of which gets a fresh engine."""

import heapq
import re
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from auvdiag import recordings
from auvdiag.errors import AuvdiagError, FileError
from auvdiag.events import Event, NavSample
from auvdiag.recordings import ReadOptions, flight
from auvdiag.recordings.chunks import plain_name
from auvdiag.recordings.flight.layout import FileName
from auvdiag.recordings.formats import format_of


class Mission(NamedTuple):
    """Files that were recorded at the same time, or the segments of one run of the daemon in order."""

    paths: tuple[Path, ...]

    @property
    def is_flight(self) -> bool:
        return _is_flight(self.paths[0])

    @property
    def name(self) -> str:
        more = len(self.paths) - 1
        return f"{self.paths[0]} and {more} more" if more else str(self.paths[0])

    def events(self, options: Sequence[ReadOptions]) -> Iterator[Event]:
        """The files merged, as if all began at the same moment."""
        if len(self.paths) == 1:
            return recordings.read(self.paths[0], options[0])
        streams = [_from_zero(path, each) for path, each in zip(self.paths, options, strict=True)]
        return heapq.merge(*streams, key=attrgetter("at"))


def gather(named: Sequence[Path], together: bool) -> list[Mission]:
    paths = [path for each in named for path in (_inside(each) if each.is_dir() else [each])]
    if together and len(paths) > 1 and any(map(_is_flight, paths)):
        raise AuvdiagError("--together is for foreign files; the daemon's own recordings join by themselves")
    if together:
        return [Mission(tuple(paths))]
    groups: dict[object, dict[int, Path]] = {}
    for index, path in enumerate(paths):
        if name := FileName.parse(plain_name(path)):
            series = groups.setdefault((path.parent, name.run), {})
            if name.part == "nav" or name.number not in series:
                series[name.number] = path
        else:
            groups[index] = {0: path}
    return [Mission(tuple(series[number] for number in sorted(series))) for series in groups.values()]


def thruster_name(path: Path) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", plain_name(path).stem)[:32]


def _is_flight(path: Path) -> bool:
    try:
        return format_of(path) is flight
    except (FileError, OSError):
        return False


def _inside(folder: Path) -> list[Path]:
    if paths := recordings.find(folder):
        return paths
    raise FileError(folder, "it holds no recordings")


def _from_zero(path: Path, options: ReadOptions) -> Iterator[Event]:
    start = None
    for event in recordings.read(path, options):
        start = event.at if start is None else start
        event = structs.replace(event, at=event.at - start)
        if isinstance(event, NavSample):
            event.input = str(path)
        yield event
