"""Telemetry logs: MAVLink frames, each after its receive time in big-endian microseconds."""

import math
from collections.abc import Iterator
from pathlib import Path

from auvdiag.decode import mavlink_messages as mav
from auvdiag.decode.ardupilot_steps import Decoded
from auvdiag.decode.mavlink import Heartbeats, MavlinkDecoder
from auvdiag.decode.mavlink_frames import VERSION_1, VERSION_2, Scanner
from auvdiag.errors import FileError
from auvdiag.events import Event, NavSample
from auvdiag.recordings.chunks import INPUT, Timeline, chunks
from auvdiag.recordings.options import Identity, ReadOptions

SUFFIXES: tuple[str, ...] = (".tlog",)
STAMP_BYTES = 8
# The ground station's clock is consulted this often, while the vehicle does not know the time of day.
DATE_EVERY_S = 1.0


def recognises(head: bytes) -> bool:
    return len(head) > STAMP_BYTES and head[0] == 0 and head[STAMP_BYTES] in (VERSION_1, VERSION_2)


def identify(path: Path, options: ReadOptions) -> Identity:
    return Identity("navigation", "tlog")


def read(path: Path, options: ReadOptions) -> Iterator[Event]:
    any_sample = False
    for events in _batches(path, MavlinkDecoder(INPUT, options.system)):
        any_sample = any_sample or NavSample in map(type, events)
        yield from events
    if not any_sample:
        sender = "an autopilot" if options.system is None else f"the autopilot of system {options.system}"
        raise FileError(path, f"it holds no MAVLink navigation messages from {sender}")


def frames(path: Path) -> Iterator[tuple[float, bytes]]:
    """The sound frames that tell of a vehicle, as they stand, each with its seconds since the start.

    A log also holds what the ground station sent, which would arm and drive any vehicle that heard it again.
    """
    scanner, timeline = Scanner({}, STAMP_BYTES, whole=True), Timeline()
    heartbeats = Heartbeats()
    # An answer is also how a ground station steps through a calibration.
    telling = MavlinkDecoder(INPUT).wanted.keys() - {mav.COMMAND_ACK.id}
    for chunk in chunks(path):
        for found in scanner.feed(chunk):
            if isinstance(found, str):
                continue
            message, _, frame, stamp = found
            at = timeline.place(int.from_bytes(stamp) / 1e6)
            if message in telling and (message != mav.HEARTBEAT.id or heartbeats.hears_autopilot(frame)):
                yield at, frame


def _batches(path: Path, decoder: MavlinkDecoder) -> Iterator[list[Decoded]]:
    scanner, timeline, date_at = Scanner(decoder.wanted, STAMP_BYTES), Timeline(), 0.0
    for chunk in chunks(path):
        for found in scanner.feed(chunk):
            if isinstance(found, str):
                decoder.skip(found, timeline.now)
                continue
            message, sender, payload, stamp = found
            at = timeline.place(utc_s := int.from_bytes(stamp) / 1e6)
            decoder.read(message, sender, payload, at)
            if at >= date_at and not decoder.knows_utc:
                date_at = at + DATE_EVERY_S
                decoder.autopilot.date(utc_s, at)
        yield decoder.flush(timeline.now)
    if scanner.is_cut_off():
        decoder.skip("the file ends part-way through a frame", timeline.now)
    yield decoder.flush(math.inf)
