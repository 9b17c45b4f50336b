"""From the files and folders that a user names to a baseline."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from auvdiag import recordings
from auvdiag.errors import AuvdiagError, FileError
from auvdiag.events import NavSample, VibPacket
from auvdiag.learn.anomaly.navigation import learn_navigation
from auvdiag.learn.anomaly.vibration import learn_vibration
from auvdiag.learn.missions.conditions import Condition, as_logged
from auvdiag.models.model import Model
from auvdiag.recordings import ReadOptions
from auvdiag.recordings.missions import gather

Wanted = TypeVar("Wanted", NavSample, VibPacket)


class Recording(Generic[Wanted]):
    """One kind of a file's samples, read afresh for each pass so that memory holds none of them."""

    def __init__(self, path: Path, options: ReadOptions, wanted: type[Wanted]) -> None:
        self._path, self._options, self._read_whole = path, options, False
        self._wanted: type[Wanted] = wanted

    def __iter__(self) -> Iterator[Wanted]:
        # `samples` warns of damage, and once is enough.
        read = recordings.read if self._read_whole else recordings.samples
        for event in read(self._path, self._options):
            if isinstance(event, VibPacket) and event.thruster != self._options.thruster:
                continue
            if isinstance(event, self._wanted):
                yield event
        self._read_whole = True


def learn_files(
    named: Sequence[Path],
    options: ReadOptions,
    name: str,
    kind: str | None = None,
    ignore: Collection[str] = (),
    condition: Condition = as_logged,
) -> Model:
    """Without `kind`, the recordings must all be of one, and a mission counts as navigation."""
    # Data that came twice would be held out against itself. Each of the daemon's files brings its twin.
    unique = {path.resolve(): path for each in named for path in _expand(each)}
    paths = [path for mission in gather(list(unique.values()), together=False) for path in mission.paths]
    kinds = {path: recordings.identify(path, options).kind for path in paths}
    pure = {found: path for path, found in kinds.items() if found != "mission"}
    if kind is None and len(pure) > 1:
        problem = f"it holds vibration, and {pure['navigation']} navigation; choose one with --kind"
        raise FileError(pure["vibration"], problem)
    kind = kind or next(iter(pure), "navigation")
    chosen = [path for path, found in kinds.items() if found in (kind, "mission")]
    if not chosen:
        raise FileError(named[0], f"it holds no {kind} data")
    if kind == "navigation":
        logs = (condition(Recording(path, options, NavSample)) for path in chosen)
        return learn_navigation([[it for it in log if type(it) is NavSample] for log in logs], name, ignore)
    if ignore:
        raise AuvdiagError("--ignore is for navigation channels, and these recordings hold vibration")
    return learn_vibration([Recording(path, options, VibPacket) for path in chosen], name)


def _expand(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = recordings.find(path)
    if not found:
        raise FileError(path, "the folder holds no recordings")
    folders = {each.parent for each in found}
    for healthy in folders:
        beside = any(other != healthy and other.parent == healthy.parent for other in folders)
        if healthy.name.lower() == "normal" and beside:
            raise FileError(path, f"it holds a folder per label; a baseline learns from {healthy} alone")
    return found
