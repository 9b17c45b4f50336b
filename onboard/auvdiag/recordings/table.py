"""CSV and its relatives."""

from collections.abc import Iterator
from pathlib import Path

from auvdiag.decode.cells import Lines
from auvdiag.decode.table import Table
from auvdiag.errors import MalformedError
from auvdiag.events import Event, Skipped
from auvdiag.recordings.options import Identity, ReadOptions


def identify(path: Path, options: ReadOptions) -> Identity:
    table = Table("file", options.loaded_profile())
    for _ in _rows(path, table):
        if table.rows:
            return Identity("navigation", "csv", table.rows.layout.profile.model)
    return Identity("navigation", "csv")


def read(path: Path, options: ReadOptions) -> Iterator[Event]:
    return _rows(path, Table("file", options.loaded_profile()))


def _rows(path: Path, table: Table) -> Iterator[Event]:
    lines, at = Lines(), 0.0
    with path.open("rb") as stream:
        while chunk := stream.read(65536):
            for line in lines.feed(chunk):
                try:
                    if sample := table.read(line, at):
                        sample.at = at = max(at, sample.t)
                        yield sample
                except MalformedError as error:
                    yield Skipped(at, "file", "malformed", str(error))
