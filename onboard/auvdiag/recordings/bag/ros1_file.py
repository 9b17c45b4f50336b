"""ROS 1's bag files, of version 2.0. The library's reader needs their index, which is written last."""

import io
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from auvdiag.recordings.bag import ROS1_MARK
from auvdiag.recordings.bag.items import Connection, Damage, Item, Message
from auvdiag.recordings.blocks import MAX_RECORD_BYTES, Inflater, seek_next

MESSAGE, BAG_HEADER, CHUNK, CONNECTION = b"\x02", b"\x03", b"\x05", b"\x07"
# How a record begins: the length of its header, the length of that header's first field, and its name.
_LANDMARK = re.compile(rb"[\x10-\xff]\0{3}[\x04-\x40]\0{3}(op|conn|compression|size|time|topic)=")


def read(path: Path) -> Iterator[Item]:
    with path.open("rb") as file:
        file.seek(len(ROS1_MARK))
        yield from _items(file, path.stat().st_size, Inflater(path))


def _items(file: IO[bytes], size: int, inflater: Inflater | None) -> Iterator[Item]:
    """Of the file, or with no `inflater` of one chunk."""
    index_at: int | None = None
    while (start := file.tell()) < size:
        try:
            header = _fields(_block(file))
            if header["op"] == CHUNK and inflater is not None:
                length = _length(file)
                # The records of a plain chunk are read where they lie, so a wrong length loses none.
                if header["compression"] != b"none":
                    data = inflater.inflate(header["compression"].decode(), file.read(length), file.tell())
                    yield from _items(io.BytesIO(data), len(data), None)
                    if len(data) != int.from_bytes(header["size"], "little"):
                        raise ValueError("a chunk is not of its stated size")
                continue
            data = _block(file)
            if header["op"] == MESSAGE:
                seconds, nanoseconds = struct.unpack("<II", header["time"])
                yield Message(int.from_bytes(header["conn"], "little"), seconds + nanoseconds / 1e9, data)
            elif header["op"] == CONNECTION:
                fields = _fields(data)
                topic, kind, definition = (
                    it.decode(errors="replace")
                    for it in (header["topic"], fields["type"], fields["message_definition"])
                )
                yield Connection(int.from_bytes(header["conn"], "little"), topic, kind, "ros1", definition)
            elif header["op"] == BAG_HEADER:
                index_at = int.from_bytes(header["index_pos"], "little")
        except (ValueError, KeyError, struct.error):
            if not seek_next(file, _LANDMARK, start + 1):
                yield Damage(f"it is cut off or damaged, with {size - start} bytes after a last whole record")
                return
            yield Damage(f"{file.tell() - start} bytes are damaged")
    if index_at is not None and not 0 < index_at <= size:
        yield Damage("it was not closed, or is cut off")


def _length(file: IO[bytes]) -> int:
    length: int = struct.unpack("<I", file.read(4))[0]
    if length > MAX_RECORD_BYTES:
        raise ValueError("no record is so long")
    return length


def _block(file: IO[bytes]) -> bytes:
    length = _length(file)
    if len(data := file.read(length)) < length:
        raise ValueError("it is cut off")
    return data


def _fields(block: bytes) -> dict[str, bytes]:
    fields, stream = {}, io.BytesIO(block)
    while stream.tell() < len(block):
        name, value = _block(stream).split(b"=", 1)
        fields[name.decode()] = value
    return fields
