"""Events that are parsed once and gone through many times, kept packed."""

import io
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO

import zstandard

from auvdiag.events import Event

# Large enough that pickling costs little for each event, and small beside the daemon's own memory.
BATCH = 2_000


class Spool:
    """A nameless temporary file, shared by recordings so that a season's logs need one descriptor."""

    def __init__(self, in_memory: bool = False) -> None:
        self.file: IO[bytes] = io.BytesIO() if in_memory else tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def keep(self, events: Iterable[Event]) -> "Spooled":
        places, source = [], iter(events)
        while batch := list(islice(source, BATCH)):
            packed = zstandard.compress(pickle.dumps(batch), 1)
            places.append((self.file.seek(0, 2), self.file.write(packed)))
        return Spooled(self, places)


class Spooled:
    def __init__(self, spool: Spool, places: list[tuple[int, int]]) -> None:
        self._spool, self._places = spool, places

    def __iter__(self) -> Iterator[Event]:
        for offset, size in self._places:
            self._spool.file.seek(offset)
            yield from pickle.loads(zstandard.decompress(self._spool.file.read(size)))
