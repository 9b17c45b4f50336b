"""The file formats. A new one is a module that fits `Format`, and a line in FORMATS."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from auvdiag.errors import FileError
from auvdiag.events import Event
from auvdiag.recordings import bag, dataflash, flight, table, tlog, wav
from auvdiag.recordings.chunks import chunks, plain_name
from auvdiag.recordings.options import Identity, ReadOptions

HEAD_BYTES = 512


class Format(Protocol):
    """Every command imports every format, so each imports its libraries only when it reads."""

    @property
    def SUFFIXES(self) -> tuple[str, ...]:
        """In lower case. They find its files in a folder, and claim one whose start is damaged."""

    def recognises(self, head: bytes) -> bool:
        """Whether a file that starts with these HEAD_BYTES says that it is of this format."""

    def identify(self, path: Path, options: ReadOptions) -> Identity: ...

    def read(self, path: Path, options: ReadOptions) -> Iterator[Event]:
        """Damage becomes `Skipped` events. Raises FileError for a file with nothing to use."""


FORMATS: list[Format] = [
    flight,
    bag,
    wav,
    dataflash,
    tlog,
    table,
]


def format_of(path: Path) -> Format:
    """By what the file says it is, or else by its name. Any other file is taken for a table."""
    if bag.is_folder(path):
        return bag
    if path.is_dir():
        raise FileError(path, "it is a folder, not a recording")
    if not path.is_file():
        raise FileError(path, "it is not a regular file" if path.exists() else "no such file")
    head, suffix = next(chunks(path), b"")[:HEAD_BYTES], plain_name(path).suffix.lower()
    recognised = [each for each in FORMATS if each.recognises(head)]
    named = [each for each in FORMATS if suffix in each.SUFFIXES]
    return (recognised or named or [table])[0]
