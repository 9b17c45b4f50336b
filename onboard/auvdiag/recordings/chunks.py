"""What the readers of logs share: a file's bytes in pieces, and receive times made from its clock."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from auvdiag.errors import FileError
from auvdiag.events import UTC_RANGE_S, Event, NavSample, Utc

CHUNK_BYTES = 64 * 1024
# Logs shrink 3 to 30 times, and those of an idle vehicle 100. Gzip can reach 1,000, on what is no log.
MAX_INFLATION = 250
# So little is harmless, however far it was shrunk.
FREE_INFLATION_BYTES = 16 << 20
GZIP_MARK = b"\x1f\x8b\x08"
# ROS 2 compresses its bags with Zstandard.
ZSTD_MARK = b"\x28\xb5\x2f\xfd"
_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error)
# Names the sender of a file's samples.
INPUT = "file"
# A clock that goes back further than this has restarted; less is a late sample.
LATE_S = 1.0
# A clock that leaps further than this was set, as when it first hears GPS. No pause is that long.
LEAP_S = 3600.0
# What is taken to have passed across a restart or a leap.
STEP_S = 0.05


def chunks(path: Path) -> Iterator[bytes]:
    """The content, inflated if it is compressed. It ends quietly at any `compression_damage`."""
    if _is_compressed(path):
        with suppress(*_DAMAGE):
            yield from _inflate(path)
        return
    with path.open("rb") as stream:
        while chunk := stream.read(CHUNK_BYTES):
            yield chunk


def _is_compressed(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(len(ZSTD_MARK)).startswith((GZIP_MARK, ZSTD_MARK))


def compression_damage(path: Path) -> str | None:
    try:
        for _ in _inflate(path) if _is_compressed(path) else ():
            pass
    except _DAMAGE:
        return "its compression is cut off or damaged"
    return None


def plain_name(path: Path) -> Path:
    """dive.csv for dive.csv.gz."""
    return path.with_suffix("") if path.suffix.lower() in (".gz", ".zstd", ".zst") else path


def natural(path: Path) -> list[str | int]:
    """A key that puts dive_2 before dive_10."""
    parts = re.split(r"([0-9]+)", path.name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


@contextmanager
def seekable(path: Path) -> Iterator[Path]:
    """The file itself, or an inflated copy, for the libraries that move about in a file."""
    if not _is_compressed(path):
        yield path
        return
    import tempfile

    with tempfile.TemporaryDirectory(prefix="auvdiag-") as folder:
        copy = Path(folder, plain_name(path).name)
        with copy.open("wb") as file:
            file.writelines(chunks(path))
        yield copy


def check_inflation(path: Path, inflated: int, packed: int) -> None:
    if inflated > FREE_INFLATION_BYTES + MAX_INFLATION * packed:
        raise FileError(
            path,
            f"it inflates to over {MAX_INFLATION} times its size; if it is a real log, decompress it first",
        )


def _inflate(path: Path) -> Iterator[bytes]:
    import zstandard

    with path.open("rb") as packed:
        opener: Callable[..., Any] = gzip.open if packed.peek().startswith(GZIP_MARK) else zstandard.open
        with opener(packed, "rb") as stream:
            try:
                while chunk := stream.read1(CHUNK_BYTES):
                    check_inflation(path, stream.tell(), packed.tell())
                    yield chunk
            except zstandard.ZstdError as error:
                raise EOFError from error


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


def placed(events: Iterable[Event]) -> Iterator[Event]:
    """Sets `at` from the samples' own times, and tells the time of day where those are dates."""
    timeline, utc_at_zero = Timeline(), 0.0
    for event in events:
        if type(event) is not NavSample:
            yield replace(event, at=timeline.now)
            continue
        event.at = timeline.place(event.t)
        if abs(event.t - event.at - utc_at_zero) > LATE_S and UTC_RANGE_S[0] < event.t < UTC_RANGE_S[1]:
            utc_at_zero = event.t - event.at
            yield Utc(event.at, event.t)
        yield event
