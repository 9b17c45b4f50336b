"""Reads the recorder's files, whole or cut off anywhere."""

import itertools
import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
from mcap import records
from mcap.exceptions import McapError
from mcap.stream_reader import StreamReader
from zstandard import ZstdError

from auvdiag.engine import snapshot
from auvdiag.engine.core import EngineState
from auvdiag.engine.setup import Setup
from auvdiag.errors import FileError
from auvdiag.events import Event, Skipped, VibPacket
from auvdiag.messages import AlarmChange
from auvdiag.models.model import MAX_MODEL_BYTES, Model
from auvdiag.recordings.chunks import seekable
from auvdiag.recordings.flight_format import EVENT_TOPICS, FORMAT, METADATA, STATE, FileName
from auvdiag.settings import Settings

_DECODERS = {
    topic: (msgspec.msgpack.Decoder if kind is VibPacket else msgspec.json.Decoder)(kind).decode
    for kind, topic in EVENT_TOPICS.items()
}
_DAMAGE = (McapError, ValueError, struct.error, ZstdError, OverflowError, MemoryError)


class Header(NamedTuple):
    run: str
    segment: int
    part: str
    fields: dict[str, str]


class Gap(NamedTuple):
    """From here on the vibration is missing, so thrusters cannot be diagnosed again."""


class Segment:
    """One `nav` file, with its `vib` file if that lies beside it. Either may be named."""

    def __init__(self, path: Path) -> None:
        self.header = read_header(path)
        twin = _twin(path)
        if self.header.part == "nav":
            self.path, self._vibration = path, twin
        elif twin is None:
            raise FileError(
                path, "holds only vibration; its .nav.mcap file, which it needs, is not beside it"
            )
        else:
            self.path, self._vibration, self.header = twin, path, read_header(twin)
        # What could not be read, in sentences. Complete once `events` has ended.
        self.losses: list[str] = []

    def start(self, models: dict[str, Model]) -> tuple[Setup, EngineState]:
        """The engine as it was when the file began. `models` caches them by hash."""
        for record in _records(self.path, []):
            if not isinstance(record, records.Attachment):
                continue
            if record.name != STATE:
                if record.name not in models:
                    model = Model(record.data, self.path)
                    models[model.sha256] = model
                continue
            try:
                hashes = msgspec.json.decode(self.header.fields["models"], type=dict[str, str])
                settings = msgspec.json.decode(self.header.fields["settings"], type=Settings)
                state = snapshot.load(record.data).state
                named = {name: models[sha256] for name, sha256 in hashes.items()}
                return Setup.load(settings, named.__getitem__), state
            except (ValueError, KeyError):
                break
        raise FileError(self.path, "it ends or is damaged within its header, before any event")

    def events(self) -> Iterator[Event | Gap | AlarmChange]:
        """In the order that the engine saw them. After a gap, the thrusters' recorded alarms come too."""
        vibration = self._numbered(self._vibration) if self._vibration else iter(())
        waiting = next(vibration, None)
        handled, whole = 0, True
        for number, item in itertools.chain(self._numbered(self.path), [(math.inf, None)]):
            while whole and waiting and waiting[0] == handled + 1:
                handled += 1
                yield waiting[1]
                waiting = next(vibration, None)
            if item is None:
                return
            # An alarm bears the number of the event that caused it.
            if whole and number > handled + (not isinstance(item, AlarmChange)):
                whole = False
                self.losses.append(f"{self.path.name}: vibration is missing, so thrusters are not replayed")
                yield Gap()
            if not isinstance(item, AlarmChange):
                handled += 1
                yield item
            elif not whole and "thruster." in item.source:
                yield item

    def _numbered(self, path: Path) -> Iterator[tuple[int, Event | AlarmChange]]:
        topics: dict[int, str] = {}
        for record in _records(path, self.losses):
            if isinstance(record, records.Channel):
                topics[record.id] = record.topic
            elif isinstance(record, records.Message):
                topic = topics.get(record.channel_id, "")
                try:
                    if topic in _DECODERS:
                        yield record.sequence, _DECODERS[topic](record.data)
                    elif topic == "alarm":
                        yield record.sequence, msgspec.json.decode(record.data, type=AlarmChange)
                except ValueError as error:
                    raise FileError(path, f"event {record.sequence} cannot be read: {error}") from error


def read(path: Path) -> Iterator[Event]:
    segment, at = Segment(path), 0.0
    for event in segment.events():
        if not isinstance(event, Gap | AlarmChange):
            at = event.at
            yield event
    yield from (Skipped(at, path.name, "malformed", loss) for loss in segment.losses)


def read_header(path: Path) -> Header:
    for record in _records(path, []):
        if isinstance(record, records.Metadata) and record.name == METADATA:
            fields = record.metadata
            try:
                if int(fields["format"]) > FORMAT:
                    raise FileError(
                        path, f"recording format {fields['format']} is newer than this release reads"
                    )
                return Header(fields["run"], int(fields["segment"]), fields["part"], fields)
            except (ValueError, KeyError):
                break
        if not isinstance(record, records.Header):
            break
    raise FileError(path, "it does not begin as the daemon's recordings do")


def _twin(path: Path) -> Path | None:
    name = FileName.parse(path)
    if name is None:
        return None
    other = name._replace(part="vib" if name.part == "nav" else "nav")
    paths = (path.with_name(str(other._replace(alarm=alarm))) for alarm in (False, True))
    return next((path for path in paths if path.is_file() and path.stat().st_size), None)


def _records(path: Path, losses: list[str]) -> Iterator[records.McapRecord]:
    """Every whole record. Checksums keep a damaged chunk from being taken for data."""
    with seekable(path) as plain, plain.open("rb") as file:
        whole = 0
        try:
            for record in StreamReader(
                file, validate_crcs=True, record_size_limit=2 * MAX_MODEL_BYTES
            ).records:
                whole = file.tell()
                yield record
        except _DAMAGE:
            unread = max(0, plain.stat().st_size - whole)
            losses.append(
                f"{path.name} was cut off or damaged, with {unread} bytes after its last whole record"
            )
