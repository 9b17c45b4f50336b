"""ROS 2's MCAP files."""

import dataclasses
import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.stream_reader import breakup_chunk

from auvdiag.recordings.bag.items import Connection, Damage, Item, Message
from auvdiag.recordings.blocks import MAX_RECORD_BYTES, seek_next
from auvdiag.recordings.mcap_records import DAMAGE, Records, spans

_PREFIX = struct.Struct("<BQ")
_CHUNK_HEAD = struct.Struct("<BQ28xI")
# How a chunk begins: its opcode and length, two times, a size, a checksum, and the name of its compression.
# The end of the data, after which the summary repeats every channel, serves as well.
_LANDMARK = re.compile(
    rb"(?s)\x06.{4}\0{4}.{16}.{4}\0{4}.{4}(\0{4}.{4}\0{4}|\x04\0{3}zstd|\x03\0{3}lz4)|\x0f\x04\0{7}"
)
# The opcode and length of a schema, a channel or a message.
_RECORD = re.compile(rb"(?s)[\x03-\x05].{3}[\0-\x07]\0{4}")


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
            resume = file.tell() if _seek_landmark(file, start) else None
            file.seek(start)
            with suppress(*DAMAGE):
                yield from _salvage(
                    file.read(min(resume - start if resume else source.unread, MAX_RECORD_BYTES)),
                    source,
                    file.tell(),
                )
            yield Damage(f"it is {'damaged' if resume else 'cut off or damaged'} after byte {start}")
            if resume is None:
                return
            file.seek(resume)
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


def _salvage(damaged: bytes, source: Records, position: int) -> Iterator[records.McapRecord]:
    """The whole records of a chunk that is damaged, or cut off, perhaps into zeros."""
    if damaged[:1] != bytes([Opcode.CHUNK]):
        return
    chunk = records.Chunk.read(ReadDataStream(io.BytesIO(damaged[_PREFIX.size :].rstrip(b"\0"))))
    data, start = source.inflater.inflate(chunk.compression, chunk.data, position), 0
    while match := _RECORD.search(data, start):
        start = match.start()
        end = start + _PREFIX.size + _PREFIX.unpack_from(data, start)[1]
        # Damage that begins within a record mostly spoils the start of the next.
        if end <= len(data) and (len(data) - end < _PREFIX.size or _RECORD.match(data, end)):
            with suppress(*DAMAGE):
                (record,) = breakup_chunk(dataclasses.replace(chunk, compression="", data=data[start:end]))
                if not isinstance(record, records.Message) or spans(chunk, record.log_time):
                    yield record
                    start = end - 1
        start += 1
