"""Which of the recorder's files to delete, to stay within the caps and the disk."""

import os
from collections.abc import Callable
from pathlib import Path

from auvdiag.narration import INFO, WARNING, Line
from auvdiag.recordings.flight.layout import FileName, Part

MAX_FILE_BYTES = 50_000_000
# Deleting one file then costs at most this share of what is kept.
FILES_PER_CAP = 8
# Each segment repeats the models, so many small ones would fill a small disk with little else.
FILES_PER_DISK = 3
MIN_FILE_BYTES = 2_000_000
# What a write must leave free. Vibration gives way first, and alarm state can still grow after both.
RESERVE_BYTES: dict[Part, int] = {"nav": 250_000, "vib": 2_000_000}
AT_CAP = Line(INFO, "to keep the recordings within their cap")
DISK_FULL = Line(WARNING, "since the recorder's disk is nearly full")


def free_bytes(folder: Path) -> int:
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize


class Retention:
    """Its methods may block, and raise OSError."""

    def __init__(self, folder: Path, log: Callable[[Line], None]) -> None:
        self._folder, self._log = folder, log
        self._caps: dict[Part, int] = {}
        self.sizes: dict[FileName, int] = {}
        # Navigation written, less navigation deleted for want of disk. Old dives give way only to as much
        # of a new one, so another program that fills the disk cannot wipe them.
        self._credit = 0

    def survey(self, caps: dict[Part, int]) -> dict[Part, float]:
        """Lists the files afresh, and returns the size at which each kind should end."""
        self._caps = caps
        own = ((FileName.parse(path), path) for path in self._folder.iterdir() if not path.is_symlink())
        self.sizes = {name: path.stat().st_size for name, path in own if name and path.is_file()}
        spare = free_bytes(self._folder) + self._used("vib")
        room: dict[Part, int] = {"vib": spare - RESERVE_BYTES["vib"], "nav": spare + self._used("nav")}
        return {
            part: min(MAX_FILE_BYTES, cap / FILES_PER_CAP, max(MIN_FILE_BYTES, room[part] / FILES_PER_DISK))
            for part, cap in caps.items()
        }

    def make_room(self, part: Part, needed: int, current: int) -> bool:
        """Whether the disk then has its reserve. Files numbered `current` are never deleted."""
        excess = needed + self._used(part) - self._caps[part]
        while excess > 0 and (freed := self._delete_oldest(part, current, AT_CAP)) is not None:
            excess -= freed
        self._credit += needed if part == "nav" else 0
        lacking = needed + RESERVE_BYTES[part] - free_bytes(self._folder)
        while lacking > 0:
            freed = self._delete_oldest("vib", current, DISK_FULL)
            if freed is None and part == "nav" and self._credit > 0:
                freed = self._delete_oldest("nav", current, DISK_FULL)
                self._credit = min(self._credit, needed) - (freed or 0)
            if freed is None:
                return False
            lacking -= freed
        return True

    def _used(self, part: Part) -> int:
        return sum(size for name, size in self.sizes.items() if name.part == part)

    def _delete_oldest(self, part: Part, current: int, why: Line) -> int | None:
        """The bytes freed, or None if there is no file. Those with an alarm go last."""
        older = [name for name in self.sizes if name.part == part and name.number != current]
        if not older:
            return None
        name = min(older, key=lambda name: (name.alarm, name.number))
        (self._folder / str(name)).unlink(missing_ok=True)
        self._log(why._replace(text=f"deleted {name} ({self.sizes[name] / 1e6:.1f} MB), {why.text}"))
        return self.sizes.pop(name)
