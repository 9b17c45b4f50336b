"""The whole records of an MCAP file that may be cut off, damaged, or made to inflate without bound."""

import dataclasses
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from mcap.exceptions import McapError
from mcap.records import Chunk, McapRecord, Message
from mcap.stream_reader import StreamReader, breakup_chunk

from auvdiag.recordings.blocks import MAX_RECORD_BYTES, Inflater
from auvdiag.recordings.chunks import seekable

DAMAGE = (McapError, ValueError, struct.error, OverflowError, MemoryError)


class Records:
    """Up to the first damage. Checksums keep a damaged chunk from being taken for data."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.inflater = Inflater(path)
        # Once iteration has ended: where the last whole record ends, and how many bytes follow it.
        # `unread` is None for a file that ends as it should.
        self.whole = 0
        self.unread: int | None = None

    def __iter__(self) -> Iterator[McapRecord]:
        with seekable(self._path) as plain, plain.open("rb") as file:
            yield from self.read(file)

    def read(self, file: BinaryIO) -> Iterator[McapRecord]:
        """From the file's start, or from the start of a record."""
        self.whole, self.unread = file.tell(), None
        reader = StreamReader(file, self.whole > 0, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES)
        try:
            for record in reader.records:
                if isinstance(record, Chunk):
                    yield from self._unpack(record, file.tell())
                else:
                    yield record
                self.whole = file.tell()
        except DAMAGE:
            self.unread = file.seek(0, 2) - self.whole

    def _unpack(self, chunk: Chunk, position: int) -> list[McapRecord]:
        data = self.inflater.inflate(chunk.compression, chunk.data, position)
        found = breakup_chunk(dataclasses.replace(chunk, compression="", data=data), validate_crc=True)
        # ROS writes no checksums by default.
        strays = any(type(it) is Message and not spans(chunk, it.log_time) for it in found)
        if strays or len(data) != chunk.uncompressed_size:
            raise ValueError("a chunk is not what its header states")
        return found


def spans(chunk: Chunk, time_ns: int) -> bool:
    return not chunk.message_end_time or chunk.message_start_time <= time_ns <= chunk.message_end_time
