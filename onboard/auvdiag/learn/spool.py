"""Events that are parsed once and gone through many times, with none kept in memory."""

import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from itertools import islice

from auvdiag.events import Event

# Large enough that pickling costs little for each event, and small beside the daemon's own memory.
BATCH = 2_000


class Spool:
    """A nameless temporary file, shared by recordings so that a season's logs need one descriptor."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def keep(self, events: Iterable[Event]) -> "Spooled":
        offsets, source = [], iter(events)
        while batch := list(islice(source, BATCH)):
            offsets.append(self.file.seek(0, 2))
            pickle.dump(batch, self.file)
        return Spooled(self, offsets)


class Spooled:
    def __init__(self, spool: Spool, offsets: list[int]) -> None:
        self._spool, self._offsets = spool, offsets

    def __iter__(self) -> Iterator[Event]:
        for offset in self._offsets:
            self._spool.file.seek(offset)
            yield from pickle.load(self._spool.file)
