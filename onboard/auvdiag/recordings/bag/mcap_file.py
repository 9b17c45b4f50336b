"""ROS 2's MCAP files."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode

from auvdiag.recordings.bag.items import Connection, Damage, Item, Message
from auvdiag.recordings.blocks import MAX_RECORD_BYTES, seek_next
from auvdiag.recordings.mcap_records import DAMAGE, Records, unpack

_PREFIX = struct.Struct("<BQ")
_CHUNK_HEAD = struct.Struct("<BQ28xI")
# How a chunk begins: its opcode and length, two times, a size, a checksum, and the name of its compression.
# The end of the data, after which the summary repeats every channel, serves as well.
_LANDMARK = re.compile(
    rb"(?s)\x06.{4}\0{4}.{16}.{4}\0{4}.{4}(\0{4}.{4}\0{4}|\x04\0{3}zstd|\x03\0{3}lz4)|\x0f\x04\0{7}"
)


def read(path: Path) -> Iterator[Item]:
    schemas: dict[int, records.Schema] = {}
    for it in _records(path):
        if isinstance(it, records.Message):
            yield Message(it.channel_id, it.log_time / 1e9, it.data)
        elif isinstance(it, records.Schema):
            schemas[it.id] = it
        elif isinstance(it, records.Channel) and it.schema_id in schemas:
            schema = schemas[it.schema_id]
            definition = schema.data.decode(errors="replace")
            yield Connection(
                it.id, it.topic, schema.name, "ros1" if it.message_encoding == "ros1" else "cdr", definition
            )
        elif isinstance(it, Damage):
            yield it


def _records(path: Path) -> Iterator[records.McapRecord | Damage]:
    source = Records(path)
    with path.open("rb") as file:
        yield from source.read(file)
        while source.unread is not None:
            start = source.whole
            if not _seek_landmark(file, start):
                with suppress(*DAMAGE):
                    yield from _whole_part_of_chunk(file, start, source)
                yield Damage(f"it is cut off or damaged in its last {source.unread} bytes")
                return
            yield Damage(f"{file.tell() - start} bytes are damaged, from byte {start}")
            yield from source.read(file)


def _seek_landmark(file: BinaryIO, after: int) -> bool:
    """Data can look like the start of a chunk, but its two lengths then disagree."""
    while seek_next(file, _LANDMARK, after + 1):
        after, head = file.tell(), file.read(_CHUNK_HEAD.size + 12).ljust(_CHUNK_HEAD.size + 12)
        opcode, length, name_bytes = _CHUNK_HEAD.unpack_from(head)
        data_at = _CHUNK_HEAD.size + name_bytes + 8
        stated = int.from_bytes(head[data_at - 8 : data_at], "little")
        if opcode == Opcode.DATA_END or _PREFIX.size + length == data_at + stated:
            file.seek(after)
            return True
    return False


def _whole_part_of_chunk(file: BinaryIO, start: int, source: Records) -> list[records.McapRecord]:
    """Of a last chunk that was cut off, perhaps into zeros. One that is whole has failed its checksum."""
    file.seek(start)
    opcode, length = _PREFIX.unpack(file.read(_PREFIX.size))
    if opcode != Opcode.CHUNK or length > MAX_RECORD_BYTES:
        return []
    chunk = records.Chunk.read(ReadDataStream(file))
    if file.read(1) not in (b"", b"\0"):
        return []
    data, end = source.inflater.inflate(chunk.compression, chunk.data.rstrip(b"\0"), file.tell()), 0
    while end + _PREFIX.size <= len(data):
        following = end + _PREFIX.size + _PREFIX.unpack_from(data, end)[1]
        if following > len(data):
            break
        end = following
    return unpack(chunk, data[:end], check=False)
