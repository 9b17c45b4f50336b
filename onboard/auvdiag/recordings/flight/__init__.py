"""The daemon's own recordings. docs/recorder.md describes them."""

from collections.abc import Iterator
from pathlib import Path

from auvdiag.events import Event, Skipped
from auvdiag.messages import AlarmChange
from auvdiag.recordings.flight.layout import MCAP_MARK, METADATA
from auvdiag.recordings.options import Identity, ReadOptions

SUFFIXES = (".mcap",)
# Our metadata record follows the header: its opcode and length, and then its name after that name's length.
_NAMED = len(METADATA).to_bytes(4, "little") + METADATA.encode()


def recognises(head: bytes) -> bool:
    return head.startswith(MCAP_MARK) and _NAMED in head


def identify(path: Path, options: ReadOptions) -> Identity:
    return Identity("mission", "mcap")


def read(path: Path, options: ReadOptions) -> Iterator[Event]:
    from auvdiag.recordings.flight.segment import Gap, Segment

    segment, at = Segment(path), 0.0
    for event in segment.events():
        if not isinstance(event, Gap | AlarmChange):
            at = event.at
            yield event
    yield from (Skipped(at, path.name, "malformed", loss) for loss in segment.losses)
