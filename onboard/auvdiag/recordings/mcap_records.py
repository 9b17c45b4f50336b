"""The whole records of an MCAP file that may be cut off, damaged, or made to inflate without bound."""

import dataclasses
import io
import struct
from collections.abc import Iterator
from pathlib import Path

import lz4.frame  # type: ignore[import-untyped]
import zstandard
from mcap.exceptions import McapError
from mcap.records import Chunk, McapRecord
from mcap.stream_reader import StreamReader, breakup_chunk

from auvdiag.errors import FileError
from auvdiag.recordings.chunks import CHUNK_BYTES, check_inflation, seekable

# Twice the largest model, and far above any chunk that a recorder writes. It bounds memory.
MAX_RECORD_BYTES = 128 << 20
# lz4 raises RuntimeError.
_DAMAGE = (McapError, ValueError, struct.error, zstandard.ZstdError, EOFError, RuntimeError, OverflowError)


class Records:
    """Checksums keep a damaged chunk from being taken for data."""

    def __init__(self, path: Path, past_damage: bool = False) -> None:
        """With `past_damage`, a bad chunk is passed over. Otherwise it ends the file."""
        self._path, self._past_damage = path, past_damage
        self._inflated = 0
        # Once iteration has ended: the bad chunks, where the last whole record ends, and how many bytes
        # follow it. `unread` is None for a file that ends as it should.
        self.bad_chunks = self.whole = 0
        self.unread: int | None = None

    def __iter__(self) -> Iterator[McapRecord]:
        with seekable(self._path) as plain, plain.open("rb") as file:
            reader = StreamReader(file, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES)
            try:
                for record in reader.records:
                    yield from self._unpack(record, file.tell()) if isinstance(record, Chunk) else (record,)
                    self.whole = file.tell()
            except (*_DAMAGE, MemoryError):
                self.unread = plain.stat().st_size - self.whole

    def _unpack(self, chunk: Chunk, position: int) -> list[McapRecord]:
        try:
            plain = dataclasses.replace(chunk, compression="", data=self._inflate(chunk, position))
            return breakup_chunk(plain, validate_crc=True)
        except _DAMAGE:
            if not self._past_damage:
                raise
            self.bad_chunks += 1
            return []

    def _inflate(self, chunk: Chunk, position: int) -> bytes:
        """In pieces, since the sizes that a file states cannot be trusted."""
        if not chunk.compression:
            return chunk.data
        opener = lz4.frame.open if chunk.compression == "lz4" else zstandard.open
        with opener(io.BytesIO(chunk.data), "rb") as stream, io.BytesIO() as inflated:
            while piece := stream.read(CHUNK_BYTES):
                self._inflated += inflated.write(piece)
                check_inflation(self._path, self._inflated, position)
                if inflated.tell() > MAX_RECORD_BYTES:
                    raise FileError(self._path, f"a chunk of it inflates to over {MAX_RECORD_BYTES >> 20} MB")
            return inflated.getvalue()
