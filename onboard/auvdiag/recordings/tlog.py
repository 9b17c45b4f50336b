"""Telemetry logs: MAVLink frames, each after its receive time in big-endian microseconds."""

from collections.abc import Iterator
from pathlib import Path

from auvdiag.decode.mavlink import WANTED, Vehicle
from auvdiag.decode.mavlink_frames import Scanner
from auvdiag.errors import FileError
from auvdiag.events import Event, Skipped
from auvdiag.recordings.chunks import INPUT, Timeline, chunks
from auvdiag.recordings.options import Identity, ReadOptions

STAMP_BYTES = 8


def identify(path: Path, options: ReadOptions) -> Identity:
    return Identity("navigation", "tlog")


def read(path: Path, options: ReadOptions) -> Iterator[Event]:
    scanner, vehicle, timeline = Scanner(WANTED, STAMP_BYTES), Vehicle(INPUT, options.system), Timeline()
    any_sample = False
    for chunk in chunks(path):
        for found in scanner.feed(chunk):
            if isinstance(found, str):
                yield Skipped(timeline.now, INPUT, "malformed", found)
            elif samples := vehicle.read(found, timeline.place(int.from_bytes(found.prefix) / 1e6)):
                any_sample = True
                yield from samples
    if not any_sample:
        sender = "an autopilot" if options.system is None else f"the autopilot of system {options.system}"
        raise FileError(path, f"it holds no MAVLink navigation messages from {sender}")
    if scanner.is_cut_off():
        yield Skipped(timeline.now, INPUT, "malformed", "the file ends part-way through a frame")
