"""How the `mcap` library writes a recording, live or when it is finished later."""

from typing import BinaryIO

from mcap.writer import CompressionType, Writer

from auvdiag.recordings.flight.layout import Part

# So that a backlog, or a file that is being finished, is not held whole.
MAX_CHUNK_BYTES = 128 << 10


def start_writer(output: BinaryIO, part: Part) -> Writer:
    # Vibration is mostly noise, which does not shrink.
    writer = Writer(output, MAX_CHUNK_BYTES, CompressionType.ZSTD if part == "nav" else CompressionType.NONE)
    writer.start(library="auvdiag")
    return writer


def add_channel(writer: Writer, topic: str, encoding: str, json_schema: bytes) -> int:
    schema = writer.register_schema(f"auvdiag.{topic}", "jsonschema", json_schema)
    return writer.register_channel(topic, encoding, schema)
