"""Recordings in any format, as a stream of events. Memory does not grow with the file."""

import logging
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from auvdiag.errors import FileError
from auvdiag.events import Event, NavSample, Sample, Skipped, VibPacket
from auvdiag.recordings import manifest
from auvdiag.recordings.chunks import INPUT, gzip_damage, plain_name
from auvdiag.recordings.options import Identity, ReadOptions
from auvdiag.recordings.span import select
from auvdiag.text import printable

__all__ = ["Identity", "ReadOptions", "find", "identify", "manifest", "read", "samples"]

# The module that reads each suffix, imported when first needed. Any other file is taken for a table.
READERS = {
    ".csv": "table",
    ".tsv": "table",
    ".wav": "wav",
    ".tlog": "tlog",
    ".bin": "dataflash",
    ".mcap": "mission",
}
DEFAULTS = ReadOptions()
# Like a manifest, it speaks of the recordings round it, and is none itself.
LABELS = "labels.csv"


class Reader(Protocol):
    def identify(self, path: Path, options: ReadOptions) -> Identity: ...

    def read(self, path: Path, options: ReadOptions) -> Iterator[Event]: ...


def identify(path: Path | str, options: ReadOptions = DEFAULTS) -> Identity:
    return _reader(Path(path)).identify(Path(path), options)


def read(path: Path | str, options: ReadOptions = DEFAULTS) -> Iterator[Event]:
    """Every event, with `Skipped` for what is damaged. Raises FileError for a file that cannot be used."""
    path = Path(path)
    return select(
        _with_gzip_damage(_reader(path).read(path, options), path), path, options.from_s, options.to_s
    )


def samples(path: Path | str, options: ReadOptions = DEFAULTS) -> Iterator[Sample]:
    """The samples alone. Damage is logged as one warning at the end."""
    count, cause = 0, ""
    for event in read(path, options):
        if isinstance(event, NavSample | VibPacket):
            yield event
        elif isinstance(event, Skipped):
            count, cause = count + event.count, cause or event.cause
    if count:
        logging.getLogger(__name__).warning(printable(f"{path}: {count} skipped; the first: {cause}"))


def find(folder: Path | str) -> list[Path]:
    """The recordings at any depth under a folder, with dive_2 before dive_10. Hidden files are left out."""
    folder = Path(folder)
    if not folder.is_dir():
        raise FileError(folder, "no such folder")
    found: list[Path] = []
    for path in sorted(folder.iterdir(), key=_natural):
        if path.name.startswith(".") or path.name.lower() in (manifest.NAME, LABELS):
            continue
        if path.is_dir():
            leads_back = folder.resolve().is_relative_to(path.resolve())
            found += [] if leads_back else find(path)
        elif plain_name(path).suffix.lower() in READERS:
            found.append(path)
    return found


def _with_gzip_damage(events: Iterator[Event], path: Path) -> Iterator[Event]:
    event = None
    for event in events:
        yield event
    if damage := gzip_damage(path):
        yield Skipped(event.at if event else 0.0, INPUT, "malformed", damage)


def _natural(path: Path) -> list[str | int]:
    parts = re.split(r"([0-9]+)", path.name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _reader(path: Path) -> Reader:
    if path.is_dir():
        raise FileError(path, "it is a folder, not a recording")
    if not path.is_file():
        raise FileError(path, "it is not a regular file" if path.exists() else "no such file")
    return cast(Reader, import_module(f"{__name__}.{READERS.get(plain_name(path).suffix.lower(), 'table')}"))
