"""Standing alarms on disk.

Two files take turns, so that one is whole whenever power fails. Each is overwritten in place,
which still works on a full disk, and the wait for the disk is left to a worker.
"""

import contextlib
import os
from pathlib import Path

import msgspec

from auvdiag.daemon.worker import Worker
from auvdiag.engine.alarms.lifecycle import AlarmState
from auvdiag.errors import FileError
from auvdiag.models.model import Versioned

FORMAT = 1
BLOCK_BYTES = 4096


class _Stored(msgspec.Struct):
    format: int
    serial: int
    alarms: AlarmState


class AlarmStore:
    def __init__(self, folder: Path) -> None:
        self._paths = [folder / f"alarms.{slot}.json" for slot in range(2)]
        self._serial = 0
        # Files that `load` could not read.
        self.damaged: list[Path] = []

    def load(self) -> AlarmState:
        """The newest whole state. Shelving does not outlast a restart, since its clock does not."""
        copies = [copy for path in self._paths if (copy := self._read(path))]
        if not copies:
            return AlarmState()
        newest = max(copies, key=lambda copy: copy.serial)
        self._serial = newest.serial
        for alarm in newest.alarms.standing.values():
            alarm.shelved_until_s = None
        return newest.alarms

    def set_damaged_aside(self) -> None:
        for path in self.damaged:
            with contextlib.suppress(OSError):
                path.replace(path.with_suffix(".damaged"))

    def save(self, alarms: AlarmState, worker: Worker) -> None:
        """Raises OSError. On return the state survives kill -9, and soon after that a power cut."""
        data = msgspec.json.encode(_Stored(FORMAT, self._serial + 1, alarms))
        path = self._paths[(self._serial + 1) % 2]
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o640), "wb") as file:
            size = max(os.fstat(file.fileno()).st_size, -(-len(data) // BLOCK_BYTES) * BLOCK_BYTES)
            file.write(data.ljust(size))
        self._serial += 1
        worker.submit(lambda: _sync(path))

    def _read(self, path: Path) -> _Stored | None:
        try:
            data = path.read_bytes()
            # Empty if the daemon was killed between creating the file and writing it.
            if not data:
                return None
            version = msgspec.json.decode(data, type=Versioned).format
            if version > FORMAT:
                raise FileError(path, f"alarm state format {version} is newer than this release reads")
            return msgspec.json.decode(data, type=_Stored)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError):
            self.damaged.append(path)
            return None


def _sync(path: Path) -> None:
    for each in (path, path.parent):
        with contextlib.suppress(OSError):
            descriptor = os.open(each, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
