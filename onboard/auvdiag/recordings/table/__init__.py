"""CSV and its relatives, of navigation or of vibration."""

from collections.abc import Iterator
from pathlib import Path

from auvdiag.events import Event
from auvdiag.recordings.options import Identity, ReadOptions

SUFFIXES = (".csv", ".tsv")


def recognises(head: bytes) -> bool:
    """Text has no mark to know it by."""
    return False


def identify(path: Path, options: ReadOptions) -> Identity:
    from auvdiag.recordings.table import navigation, text, vibration

    table = text.TextTable(path)
    if vibration.rate_of(table, options):
        return Identity("vibration", "csv")
    return navigation.NavigationTable(table, options).identity()


def read(path: Path, options: ReadOptions) -> Iterator[Event]:
    from auvdiag.recordings.table import navigation, text, vibration

    table = text.TextTable(path)
    if rate_hz := vibration.rate_of(table, options):
        yield from vibration.read(table, options, rate_hz)
    else:
        yield from navigation.NavigationTable(table, options).events()
