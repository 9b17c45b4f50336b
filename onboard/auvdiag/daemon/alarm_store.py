"""Standing alarms on disk.

Two files hold the same state. The second is written only once the first is safe, so that one is whole
whenever power fails, and either can be lost. Both are made at full size and then overwritten in place,
which still works on a full disk. The wait for the disk is left to a worker.
"""

import contextlib
import os
import zlib
from pathlib import Path

import msgspec

from auvdiag.daemon.worker import Worker
from auvdiag.engine.alarms.state import AlarmState
from auvdiag.errors import FileError
from auvdiag.files import replacing

FORMAT = 3
# Format 3 only adds keys, and lists ended alarms among those that stand. So a release that reads this format
# starts after a rollback, with every alarm.
OLDEST_READER = 2
# Room for some eighty alarms. A file grows by as much again when it must.
ALLOCATION_BYTES = 64 << 10
MAX_BYTES = 16 << 20


class _Envelope(msgspec.Struct):
    # The oldest format whose readers can read it; and, since format 3, its own.
    format: int
    version: int = 0
    # Format 1 had neither: its content stood beside `format`.
    crc32: int = 0
    content: msgspec.Raw = msgspec.Raw()


class _Content(msgspec.Struct):
    serial: int
    alarms: AlarmState


class AlarmStore:
    def __init__(self, folder: Path) -> None:
        self._paths = [folder / f"alarms.{slot}.json" for slot in range(2)]
        self._serial = self._newest_format = 0
        # What the second file should hold, and what it does.
        self._saved = self._mirrored = b""
        # Files that `load` could not read.
        self.damaged: list[Path] = []

    def load(self) -> AlarmState:
        """The newest whole state. Shelving does not outlast a restart, since its clock does not."""
        copies = [copy for path in self._paths if (copy := self._read(path))]
        # Beside a copy that we can read, a higher number is damage: a release writes both files.
        if not copies and self._newest_format > FORMAT:
            problem = f"alarm state format {self._newest_format} is newer than this release reads"
            raise FileError(self.damaged[0], problem)
        if not copies:
            return AlarmState()
        newest = max(copies, key=lambda copy: copy.serial)
        self._serial = newest.serial
        state = newest.alarms
        for alarm in state.every().values():
            alarm.shelved_until_s = None
            if not alarm.holds:
                state.ended[alarm.id] = state.standing.pop(alarm.id, alarm)
        return state

    def keep_damaged(self) -> None:
        """Copies what could not be read, before `save` overwrites it."""
        for path in self.damaged:
            with contextlib.suppress(OSError), path.open("rb") as file:
                path.with_suffix(".damaged").write_bytes(file.read(MAX_BYTES))

    def is_deleted(self) -> bool:
        return not all(map(os.path.exists, self._paths))

    def save(self, alarms: AlarmState, worker: Worker) -> None:
        """Raises FileError. On return the state survives kill -9, and soon after that a power cut."""
        self._serial += 1
        together = msgspec.structs.replace(alarms, standing=alarms.every(), ended={})
        content = msgspec.json.encode(_Content(self._serial, together))
        data = msgspec.json.encode(
            _Envelope(OLDEST_READER, FORMAT, zlib.crc32(content), msgspec.Raw(content))
        )
        first, second = self._paths
        _write(first, data)
        self._saved = data
        try:
            if not second.exists():
                _write(second, data)
        finally:
            # Only now, or the worker might be making the same file.
            worker.submit(self._mirror, 0)

    def _mirror(self) -> None:
        data = self._saved
        if data is not self._mirrored:
            with contextlib.suppress(OSError, FileError):
                _sync(self._paths[0])
                _write(self._paths[1], data)
                _sync(self._paths[1])
                _sync(self._paths[1].parent)
                self._mirrored = data

    def _read(self, path: Path) -> _Content | None:
        try:
            with path.open("rb") as file:
                data = file.read(MAX_BYTES)
            envelope = msgspec.json.decode(data, type=_Envelope)
            self._newest_format = max(self._newest_format, envelope.format)
            if envelope.format == 1:
                return msgspec.json.decode(data, type=_Content)
            if envelope.format in (2, FORMAT) and zlib.crc32(envelope.content) == envelope.crc32:
                return msgspec.json.decode(envelope.content, type=_Content)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, RecursionError):
            pass
        self.damaged.append(path)
        return None


def _write(path: Path, data: bytes) -> None:
    size = -(-len(data) // ALLOCATION_BYTES) * ALLOCATION_BYTES
    if not os.path.exists(path):
        with replacing(path) as partial:
            partial.touch(0o640)
            partial.write_bytes(data.ljust(size))
        return
    try:
        with path.open("r+b", buffering=0) as file:
            # It grows first, so that a full disk leaves the old state whole.
            held = file.seek(0, os.SEEK_END)
            with contextlib.suppress(OSError):
                held += file.write(b" " * (size - held))
            if held < len(data):
                raise FileError(path, "it cannot be written (No space left on device)")
            file.seek(0)
            file.write(data.ljust(held))
    except OSError as error:
        raise FileError(path, f"it cannot be written ({error.strerror})") from error


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
