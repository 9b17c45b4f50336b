"""Reads the recorder's files, whole or cut off anywhere."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
from mcap import records

from auvdiag.errors import FileError
from auvdiag.events import Event, VibPacket
from auvdiag.messages import AlarmChange
from auvdiag.recordings.chunks import plain_name
from auvdiag.recordings.flight.layout import CUT, EVENT_TOPICS, FORMAT, METADATA, STATE, FileName, Opening
from auvdiag.recordings.mcap_records import Records

_DECODERS = {
    topic: (msgspec.msgpack.Decoder if kind is VibPacket else msgspec.json.Decoder)(kind).decode
    for kind, topic in EVENT_TOPICS.items()
}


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

    def opening(self) -> Opening:
        fields, graphs = self.header.fields, {}
        for record in Records(self.path):
            if isinstance(record, records.Attachment) and record.name != STATE:
                graphs[record.name] = record.data
            elif isinstance(record, records.Attachment):
                try:
                    hashes = msgspec.json.decode(fields["models"], type=dict[str, str])
                    return Opening(fields["config"], fields["settings"], hashes, graphs, record.data)
                except (ValueError, KeyError, RecursionError):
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
        source, unread = Records(path), None
        for record in source:
            if isinstance(record, records.Channel):
                topics[record.id] = record.topic
            elif isinstance(record, records.Attachment) and record.name == CUT:
                unread = len(record.data)
            elif isinstance(record, records.Message):
                topic = topics.get(record.channel_id, "")
                try:
                    if topic in _DECODERS:
                        yield record.sequence, _DECODERS[topic](record.data)
                    elif topic == "alarm":
                        yield record.sequence, msgspec.json.decode(record.data, type=AlarmChange)
                except (ValueError, RecursionError) as error:
                    raise FileError(path, f"event {record.sequence} cannot be read: {error}") from error
        if (unread := source.unread if unread is None else unread) is not None:
            self.losses.append(
                f"{path.name} was cut off or damaged, with {unread} bytes after its last whole record"
            )


def read_header(path: Path) -> Header:
    for record in Records(path):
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
    name = FileName.parse(plain_name(path))
    if name is None:
        return None
    other = name._replace(part="vib" if name.part == "nav" else "nav")
    names = (other._replace(alarm=alarm) for alarm in (False, True))
    paths = (path.with_name(f"{each}{packed}") for each in names for packed in ("", ".gz"))
    return next((path for path in paths if path.is_file() and path.stat().st_size), None)
