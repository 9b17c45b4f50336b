"""What the readers of logs share: a file's bytes in pieces, and receive times made from its clock."""

from collections.abc import Iterator
from pathlib import Path

CHUNK_BYTES = 64 * 1024
# Names the sender of a file's samples.
INPUT = "file"
# A clock that goes back further than this has restarted; less is a late sample.
LATE_S = 1.0
# A clock that leaps further than this was set, as when it first hears GPS. No pause is that long.
LEAP_S = 3600.0
# What is taken to have passed across a restart or a leap.
STEP_S = 0.05


def chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        while chunk := stream.read(CHUNK_BYTES):
            yield chunk


class Timeline:
    """Seconds since the start of a recording. They never run backwards, whatever its clock does."""

    def __init__(self) -> None:
        self.now = 0.0
        self._origin: float | None = None

    def place(self, t: float) -> float:
        if self._origin is None:
            self._origin = t
        at = t - self._origin
        if not -LATE_S <= at - self.now <= LEAP_S:
            at = self.now + STEP_S
            self._origin = t - at
        if at > self.now:
            self.now = at
        return self.now
