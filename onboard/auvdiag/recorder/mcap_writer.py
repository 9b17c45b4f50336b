"""An indexed MCAP file, built in memory from the library's records and taken away piece by piece.

The library's own writer would cost the daemon some 4 MB: it imports the packaging machinery, and keeps
objects for each chunk, of which we end two a second. Here the summary is kept as bytes.
"""

import zlib
from collections import Counter, defaultdict

import zstandard
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode

from auvdiag.recordings.flight.layout import MCAP_MARK

# So that a backlog, or a file that is being finished, is not held whole.
MAX_CHUNK_BYTES = 128 << 10


class McapWriter:
    def __init__(self, compress: bool) -> None:
        self._compress = zstandard.ZstdCompressor(level=1).compress if compress else None
        self._out, self._chunk = RecordBuilder(), RecordBuilder()
        # By channel, the time and offset of each message in the open chunk.
        self._offsets = defaultdict[int, list[tuple[int, int]]](list)
        self._summary = defaultdict[int, RecordBuilder](RecordBuilder)
        self._counts, self._messages = Counter[int](), Counter[int]()
        self._span: tuple[int, ...] = ()
        self.taken = 0
        self._out.write(MCAP_MARK)
        records.Header("", "auvdiag").write(self._out)

    @property
    def size(self) -> int:
        """Of all that has been or can be taken."""
        return self.taken + self._out.count

    def take(self) -> bytes:
        data = bytes(self._out.end())
        self.taken += len(data)
        return data

    def add_metadata(self, name: str, fields: dict[str, str]) -> None:
        offset = self.size
        records.Metadata(name, fields).write(self._out)
        self._summarise(Opcode.METADATA_INDEX, records.MetadataIndex(offset, self.size - offset, name))

    def add_attachment(self, time_ns: int, name: str, media_type: str, data: bytes) -> None:
        offset = self.size
        records.Attachment(time_ns, time_ns, name, media_type, data).write(self._out)
        index = records.AttachmentIndex(
            offset, self.size - offset, time_ns, time_ns, len(data), name, media_type
        )
        self._summarise(Opcode.ATTACHMENT_INDEX, index)

    def add_channel(self, topic: str, encoding: str, json_schema: bytes) -> int:
        number = self._counts[Opcode.CHANNEL] + 1
        schema = records.Schema(number, json_schema, "jsonschema", f"auvdiag.{topic}")
        channel = records.Channel(number, topic, encoding, {}, number)
        for opcode, record in ((Opcode.SCHEMA, schema), (Opcode.CHANNEL, channel)):
            record.write(self._chunk)
            self._summarise(opcode, record)
        return number

    def add_message(self, channel: int, time_ns: int, sequence: int, data: bytes) -> None:
        offset = self._chunk.count
        self._offsets[channel].append((time_ns, offset))
        records.Message(channel, time_ns, data, time_ns, sequence).write(self._chunk)
        if offset >= MAX_CHUNK_BYTES:
            self.end_chunk()

    def end_chunk(self) -> None:
        if not self._offsets:
            return
        times = [time_ns for offsets in self._offsets.values() for time_ns, _ in offsets]
        first, last, plain, start = min(times), max(times), bytes(self._chunk.end()), self.size
        data, compression = (self._compress(plain), "zstd") if self._compress else (plain, "")
        records.Chunk(compression, data, last, first, zlib.crc32(plain), len(plain)).write(self._out)
        end, indexes = self.size, {}
        for channel, offsets in self._offsets.items():
            indexes[channel] = self.size
            self._messages[channel] += len(offsets)
            records.MessageIndex(channel, offsets).write(self._out)
        index = records.ChunkIndex(
            chunk_start_offset=start,
            chunk_length=end - start,
            compression=compression,
            compressed_size=len(data),
            uncompressed_size=len(plain),
            message_start_time=first,
            message_end_time=last,
            message_index_offsets=indexes,
            message_index_length=self.size - end,
        )
        self._summarise(Opcode.CHUNK_INDEX, index)
        self._span = min((first, *self._span)), max((last, *self._span))
        self._offsets.clear()

    def finish(self) -> None:
        self.end_chunk()
        records.DataEnd(0).write(self._out)
        first, last = self._span or (0, 0)
        statistics = records.Statistics(
            attachment_count=self._counts[Opcode.ATTACHMENT_INDEX],
            metadata_count=self._counts[Opcode.METADATA_INDEX],
            chunk_count=self._counts[Opcode.CHUNK_INDEX],
            channel_count=self._counts[Opcode.CHANNEL],
            schema_count=self._counts[Opcode.SCHEMA],
            message_count=self._messages.total(),
            channel_message_counts=self._messages,
            message_start_time=first,
            message_end_time=last,
        )
        self._summarise(Opcode.STATISTICS, statistics)
        summary_start, groups = self.size, []
        # By opcode, schemas come before the channels that use them.
        for opcode, group in sorted(self._summary.items()):
            groups.append(records.SummaryOffset(opcode, self.size, group.count))
            self._out.write(group.end())
        offsets_start = self.size
        for record in (*groups, records.Footer(summary_start, offsets_start, 0)):
            record.write(self._out)
        self._out.write(MCAP_MARK)

    def _summarise(self, opcode: int, record: records.McapRecord) -> None:
        self._counts[opcode] += 1
        record.write(self._summary[opcode])
