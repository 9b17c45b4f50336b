"""Gives the files that a power cut or kill -9 left open their index and ending, which viewers insist on."""

import contextlib
import os
from pathlib import Path
from typing import BinaryIO

from mcap import records

from auvdiag.errors import FileError
from auvdiag.files import replacing
from auvdiag.recorder.retention import RESERVE_BYTES, free_bytes
from auvdiag.recorder.writing import add_channel, start_writer
from auvdiag.recordings.flight.layout import CUT, MCAP_MARK, FileName, Part


def finish_earlier_runs(folder: Path, run: str) -> None:
    """May block, and never raises. A file that cannot be finished stays as it is, and still replays."""
    with contextlib.suppress(OSError):
        for abandoned in folder.glob(".????????.partial.mcap"):
            abandoned.unlink()
        for path in sorted(folder.iterdir(), reverse=True):
            name = FileName.parse(path)
            with contextlib.suppress(OSError, FileError, KeyError):
                if name and name.run != run and not path.is_symlink() and _is_unfinished(path):
                    _finish(path, name.part)


def _is_unfinished(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(-len(MCAP_MARK), os.SEEK_END)
        return file.read() != MCAP_MARK


def _finish(path: Path, part: Part) -> None:
    from auvdiag.recordings.flight.segment import read_header

    read_header(path)
    if free_bytes(path.parent) < path.stat().st_size + RESERVE_BYTES["vib"]:
        return
    with replacing(path) as partial, partial.open("wb") as file:
        _copy(path, file, part)
        # Raises if retention has deleted or the user has moved it meanwhile, so that it does not come back.
        path.stat()


def _copy(path: Path, file: BinaryIO, part: Part) -> None:
    from auvdiag.recordings.mcap_records import Records

    writer, source = start_writer(file, part), Records(path)
    # Format 1 gave vibration no schema.
    schemas, channels = {0: b'{"type":"object"}'}, dict[int, int]()
    for it in source:
        if isinstance(it, records.Message):
            writer.add_message(channels[it.channel_id], it.log_time, it.data, it.publish_time, it.sequence)
        elif isinstance(it, records.Metadata):
            writer.add_metadata(it.name, it.metadata)
        elif isinstance(it, records.Attachment):
            writer.add_attachment(it.create_time, it.log_time, it.name, it.media_type, it.data)
        elif isinstance(it, records.Schema):
            schemas[it.id] = it.data
        elif isinstance(it, records.Channel) and it.id not in channels:
            channels[it.id] = add_channel(writer, it.topic, it.message_encoding, schemas[it.schema_id])
    with path.open("rb") as old:
        old.seek(source.whole)
        writer.add_attachment(0, 0, CUT, "application/octet-stream", old.read())
    writer.finish()
