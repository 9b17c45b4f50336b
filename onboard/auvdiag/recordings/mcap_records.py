"""The whole records of an MCAP file that may be cut off, damaged, or made to inflate without bound."""

import dataclasses
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from mcap.exceptions import McapError
from mcap.records import Chunk, McapRecord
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
                    data = self.inflater.inflate(record.compression, record.data, file.tell())
                    if len(data) != record.uncompressed_size:
                        raise ValueError("a chunk is not of its stated size")
                    yield from unpack(record, data, check=True)
                else:
                    yield record
                self.whole = file.tell()
        except DAMAGE:
            self.unread = file.seek(0, 2) - self.whole


def unpack(chunk: Chunk, inflated: bytes, check: bool) -> list[McapRecord]:
    return breakup_chunk(dataclasses.replace(chunk, compression="", data=inflated), check)
