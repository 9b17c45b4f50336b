"""Plays recordings or the simulator to a running daemon, at the pace at which they were recorded."""

import contextlib
import heapq
import os
import random
import select
import socket
import termios
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, dropwhile, takewhile
from operator import attrgetter
from pathlib import Path

import serial
from msgspec import structs

from auvdiag.client import Publisher
from auvdiag.decode.framing import frame
from auvdiag.decode.mavlink import Heartbeats
from auvdiag.decode.profile import Profile
from auvdiag.decode.table import LineDecoder
from auvdiag.endpoints import host_and_port, is_listening
from auvdiag.errors import AuvdiagError, FileError
from auvdiag.events import AutopilotReport, NavSample, Sample
from auvdiag.recordings import tlog
from auvdiag.recordings.chunks import seekable

DATAGRAM_BYTES = 1400
SERIAL_PATIENCE_S = 10.0

# Each item with its time in seconds, or None for one that is neither waited for nor lost.
type Timed[Item] = Iterable[tuple[float | None, Item]]


def play[Item](
    items: Timed[Item], send: Callable[[Item], object], speed: float, loss: float, seed: int
) -> tuple[int, int]:
    """Returns how many were sent and how many dropped. A speed of 0 does not wait at all."""
    chance, origin, sent, dropped = random.Random(seed), None, 0, 0
    for at, item in items:
        if at is not None:
            if speed:
                origin = time.monotonic() - at / speed if origin is None else origin
                time.sleep(max(0.0, origin + at / speed - time.monotonic()))
            if sent and chance.random() < loss:
                dropped += 1
                continue
            sent += 1
        send(item)
    return sent, dropped


# Only ZeroMQ carries what the autopilot says beside the samples.
def merged[Report: AutopilotReport](
    streams: Iterable[Iterable[Sample | Report]],
) -> Iterator[Sample | Report]:
    return heapq.merge(*streams, key=attrgetter("at"))


def as_messages[Report: AutopilotReport](samples: Iterable[Sample | Report]) -> Timed[Sample | Report]:
    """Senders after the first are numbered, so that each keeps its own sequence and clock."""
    senders: dict[str, str] = {}
    for sample in samples:
        if isinstance(sample, NavSample):
            name = senders.setdefault(sample.input, str(len(senders) or ""))
            sample = structs.replace(sample, input=name)
        yield None if isinstance(sample, AutopilotReport) else sample.at, sample


def as_frames(samples: Iterable[Sample]) -> Timed[bytes]:
    return ((at, frame(sample)) for at, sample in as_messages(samples))


def as_lines(samples: Iterable[Sample]) -> Timed[bytes]:
    """A table with our channel names. Its header is sent again whenever a new channel appears."""
    names: list[str] = []
    for sample in samples:
        if not isinstance(sample, NavSample):
            raise AuvdiagError("vibration cannot be sent as CSV lines; use --format packets")
        if added := [name for name in sample.values if name not in names]:
            names += added
            yield None, ",".join(("t", "seq", *names)).encode() + b"\n"
        cells = (sample.t, sample.seq, *map(sample.values.get, names))
        yield sample.at, ",".join("" if cell is None else str(cell + 0) for cell in cells).encode() + b"\n"


def own_lines(path: Path, profile: Profile | None) -> Timed[bytes]:
    """A table's lines as they stand, for a daemon that reads them with the same profile."""
    decoder = LineDecoder("", profile)
    with seekable(path) as plain, plain.open("rb") as file:
        for line in file:
            line = line.rstrip(b"\r\n") + b"\n"
            times = [event.t for event in decoder.feed(line, 0.0) if isinstance(event, NavSample)]
            yield (times[-1] if times else None), line


def own_mavlink(path: Path, from_s: float | None = None, to_s: float | None = None) -> Timed[bytes]:
    """A telemetry log's frames as they stand, less all that was sent to the vehicle."""
    frames = takewhile(lambda frame: to_s is None or frame[0] < to_s, tlog.frames(path))
    selected = dropwhile(lambda frame: frame[0] < (from_s or 0), frames)
    if (first := next(selected, None)) is None:
        raise FileError(path, "it has no MAVLink messages in the seconds selected")
    return chain([first], selected)


@contextlib.contextmanager
def zmq_sender(endpoint: str, bind: bool | None) -> Iterator[Callable[[Sample | AutopilotReport], None]]:
    """Unless told, it connects to a daemon that listens, and binds for one that connects."""
    with Publisher(endpoint, bind=not is_listening(endpoint) if bind is None else bind) as publisher:
        publisher.wait()
        yield publisher.send


@contextlib.contextmanager
def byte_sender(target: str, baud: int) -> Iterator[Callable[[bytes], object]]:
    """It stops if an autopilot answers, which could take a log's heartbeat for its ground station's."""
    heartbeats = Heartbeats()
    try:
        with _line(target, baud) as (handle, write):

            def send(data: bytes) -> None:
                while select.select([handle], [], [], 0)[0] and (heard := os.read(handle, 1 << 16)):
                    if heartbeats.hears_autopilot(heard):
                        raise ValueError("an autopilot answers there; feed only a daemon that has no vehicle")
                write(data)

            yield send
    except (OSError, ValueError, termios.error) as error:
        raise AuvdiagError(f"cannot send to {target}: {error}") from error


@contextlib.contextmanager
def _line(target: str, baud: int) -> Iterator[tuple[int, Callable[[bytes], object]]]:
    """Its file descriptor, and how to write to it."""
    if target.startswith("udp://"):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sock:
            sock.connect(host_and_port(target))

            def write(data: bytes) -> None:
                for start in range(0, len(data), DATAGRAM_BYTES):
                    sock.send(data[start : start + DATAGRAM_BYTES])

            yield sock.fileno(), write
    else:
        with serial.Serial(target, baud, write_timeout=SERIAL_PATIENCE_S) as port:
            yield port.fileno(), port.write
            port.flush()
