"""The recorder's files on disk, kept within their caps. Every method may block, and none raises."""

import contextlib
import os
from pathlib import Path
from typing import BinaryIO

from auvdiag.recordings.flight_format import FileName, Part

PARTIAL = ".partial.mcap"


class Shelf:
    def __init__(self, folder: Path, run: str) -> None:
        self._folder, self._run = folder, run
        self._sizes: dict[FileName, int] = {}
        self._open: dict[Part, tuple[FileName, BinaryIO]] = {}
        self._number, self._alarm, self._segment = 0, False, 0
        self._caps: dict[Part, int] = {}
        # The latest segment that was written to, and the latest that failed, with the cause.
        self.written = 0
        self.failure: tuple[int, str] = (0, "")

    def begin(self, segment: int, caps: dict[Part, int]) -> None:
        self.end()
        self._segment, self._caps, self._alarm = segment, caps, False
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            own = ((FileName.parse(path), path) for path in self._folder.iterdir() if not path.is_symlink())
            self._sizes = {name: path.stat().st_size for name, path in own if name and path.is_file()}
        except OSError as error:
            self._fail(error)
        self._number = max([self._number, *(name.number for name in self._sizes)]) + 1

    def write(self, pieces: dict[Part, bytes], alarm: bool) -> None:
        if self.failure[0] == self._segment:
            return
        try:
            for part, data in pieces.items():
                self._make_room(part, len(data))
                self._append(part, data)
            if alarm and not self._alarm:
                self._mark()
            for part in pieces:
                os.fsync(self._open[part][1].fileno())
        except OSError as error:
            self._fail(error)
        else:
            self.written = self._segment

    def end(self) -> None:
        while self._open:
            with contextlib.suppress(OSError):
                self._open.popitem()[1][1].close()

    def _append(self, part: Part, data: bytes) -> None:
        if part in self._open:
            name, file = self._open[part]
            file.write(data)
            file.flush()
            self._sizes[name] += len(data)
            return
        # A file gets its name only once its header is whole.
        name, partial = FileName(self._number, self._run, self._alarm, part), self._folder / PARTIAL
        file = partial.open("wb")
        self._open[part] = name, file
        file.write(data)
        file.flush()
        partial.replace(self._folder / str(name))
        self._sizes[name] = len(data)

    def _mark(self) -> None:
        self._alarm = True
        for part, (name, file) in self._open.items():
            marked = name._replace(alarm=True)
            (self._folder / str(name)).rename(self._folder / str(marked))
            self._open[part], self._sizes[marked] = (marked, file), self._sizes.pop(name)

    def _make_room(self, part: Part, needed: int) -> None:
        excess = (
            needed + sum(size for name, size in self._sizes.items() if name.part == part) - self._caps[part]
        )
        while excess > 0:
            older = [name for name in self._sizes if name.part == part and name.number != self._number]
            if not older:
                return
            name = min(older, key=lambda name: (name.alarm, name.number))
            (self._folder / str(name)).unlink(missing_ok=True)
            excess -= self._sizes.pop(name)

    def _fail(self, error: OSError) -> None:
        self.failure = self._segment, f"nothing can be recorded in {self._folder} ({error.strerror})"
        self.end()
        with contextlib.suppress(OSError):
            (self._folder / PARTIAL).unlink()
