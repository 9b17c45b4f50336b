"""Recordings in any format, as a stream of events. Memory does not grow with the file."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from auvdiag.errors import FileError
from auvdiag.events import Event, NavSample, Sample, Skipped, VibPacket
from auvdiag.recordings import bag, manifest, table
from auvdiag.recordings.chunks import INPUT, compression_damage, natural, plain_name
from auvdiag.recordings.formats import FORMATS, format_of
from auvdiag.recordings.options import Identity, NeedsProfileError, ReadOptions
from auvdiag.recordings.span import select
from auvdiag.text import printable

__all__ = [
    "Identity",
    "NeedsProfileError",
    "ReadOptions",
    "find",
    "identify",
    "in_g",
    "manifest",
    "read",
    "read_warning",
    "samples",
]

DEFAULTS = ReadOptions()


def identify(path: Path | str, options: ReadOptions = DEFAULTS) -> Identity:
    return format_of(Path(path)).identify(Path(path), options)


def read(path: Path | str, options: ReadOptions = DEFAULTS) -> Iterator[Event]:
    """Every event, with `Skipped` for what is damaged. Raises FileError for a file that cannot be used."""
    path = Path(path)
    events = _with_compression_damage(format_of(path).read(path, options), path)
    return select(events, path, options.from_s, options.to_s)


def samples(path: Path | str, options: ReadOptions = DEFAULTS) -> Iterator[Sample]:
    """The samples alone. Damage is logged as one warning at the end."""
    return (event for event in read_warning(path, options) if isinstance(event, NavSample | VibPacket))


def read_warning(path: Path | str, options: ReadOptions = DEFAULTS) -> Iterator[Event]:
    """Every event, and damage is also logged as one warning at the end."""
    count, cause = 0, ""
    for event in read(path, options):
        if isinstance(event, Skipped):
            count, cause = count + event.count, cause or event.cause
        yield event
    if count:
        _warn(f"{path}: {count} skipped; the first: {cause}")


def in_g(paths: Iterable[Path], options: ReadOptions = DEFAULTS) -> bool:
    """Whether a model learnt from these files takes true g. Raises FileError if only some are in g."""
    kinds = {identify(path, options).in_g: path for path in paths}
    if len(kinds) > 1:
        raise FileError(
            kinds[False],
            f"its scale is unknown, unlike that of {kinds[True]}; give --scale or a manifest.csv",
        )
    return False not in kinds


def find(folder: Path | str) -> list[Path]:
    """The recordings at any depth under a folder, with dive_2 before dive_10. Hidden files are left out.

    So is a table of notes, with a warning.
    """
    from auvdiag.recordings.side_tables import LABELS, MANIFEST
    from auvdiag.recordings.table.notes import is_notes

    folder = Path(folder)
    if not folder.is_dir():
        raise FileError(folder, "no such folder")
    if bag.is_folder(folder):
        return [folder]
    found: list[Path] = []
    for path in sorted(folder.iterdir(), key=natural):
        if path.name.startswith(".") or path.name.lower() in (LABELS, MANIFEST):
            continue
        if path.is_dir():
            leads_back = folder.resolve().is_relative_to(path.resolve())
            found += [] if leads_back else find(path)
        elif (suffix := plain_name(path).suffix.lower()) in table.SUFFIXES and is_notes(path):
            _pass_over(path.absolute())
        elif any(suffix in each.SUFFIXES for each in FORMATS):
            found.append(path)
    return found


@cache
def _pass_over(path: Path) -> None:
    """Said once, however often a command searches the folder."""
    _warn(f"{path}: passed over, since it holds notes and no series of readings")


def _warn(text: str) -> None:
    import logging

    logging.getLogger(__name__).warning(printable(text))


def _with_compression_damage(events: Iterator[Event], path: Path) -> Iterator[Event]:
    event = None
    for event in events:
        yield event
    if damage := compression_damage(path):
        yield Skipped(event.at if event else 0.0, INPUT, "malformed", damage)
