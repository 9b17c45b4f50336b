"""The recorder's files on disk. A worker calls the methods, which may block and never raise."""

import contextlib
import math
import os
from collections import deque
from pathlib import Path
from typing import BinaryIO

from auvdiag.narration import Line
from auvdiag.recorder.retention import MAX_FILE_BYTES, Retention
from auvdiag.recordings.flight.layout import FileName, Part

PARTIAL = ".partial.mcap"


class Storage:
    def __init__(self, folder: Path, run: str) -> None:
        # Lines for the log, which the recorder takes from its own thread.
        self.news = deque[Line]()
        self._folder, self._run, self._retention = folder, run, Retention(folder, self.news.append)
        self._open: dict[Part, tuple[FileName, BinaryIO]] = {}
        self._number, self._alarm, self._segment = 0, False, 0
        # The latest segment whose vibration did not fit.
        self._without_vibration = -1
        # For the recorder to read: the latest segment that was written to, that was deleted or moved while
        # open, and that failed, with the cause; why vibration is left out; and the size at which files end.
        self.written = self.vanished = 0
        self.failure: tuple[int, str] = (0, "")
        self.shortage: str | None = None
        self.file_limits: dict[Part, float] = {"nav": MAX_FILE_BYTES, "vib": MAX_FILE_BYTES}

    def begin(self, segment: int, caps: dict[Part, int]) -> None:
        self.end()
        if self._without_vibration != self._segment:
            self.shortage = None
        self._segment, self._alarm = segment, False
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            self.file_limits = self._retention.survey(caps)
        except OSError as error:
            self._fail(error)
        self._number = max([self._number, *(name.number for name in self._retention.sizes)]) + 1

    def write(self, pieces: dict[Part, bytes], alarm: bool) -> None:
        if self._segment in (self.failure[0], self.vanished):
            return
        try:
            if not all((self._folder / str(name)).exists() for name, _ in self._open.values()):
                self.vanished = self._segment
            for part, data in pieces.items():
                if self._make_room(part, len(data)):
                    self._append(part, data)
            if alarm and not self._alarm:
                self._mark()
            for part in pieces.keys() & self._open.keys():
                os.fsync(self._open[part][1].fileno())
        except OSError as error:
            if self.vanished != self._segment:
                self._fail(error)
        else:
            self.written = self._segment

    def end(self) -> None:
        while self._open:
            with contextlib.suppress(OSError):
                self._open.popitem()[1][1].close()

    def _make_room(self, part: Part, needed: int) -> bool:
        """Whether to write. Navigation is always tried; vibration that does not fit ends for the segment."""
        if part == "vib" and self._without_vibration == self._segment:
            return False
        if self._retention.make_room(part, needed, self._number) or part == "nav":
            return True
        self._without_vibration, self.file_limits["vib"] = self._segment, math.inf
        self.shortage = f"vibration is not recorded, since the disk of {self._folder} is nearly full"
        return False

    def _append(self, part: Part, data: bytes) -> None:
        fresh, partial = part not in self._open, self._folder / PARTIAL
        if fresh:
            self._open[part] = FileName(self._number, self._run, self._alarm, part), partial.open("wb")
        name, file = self._open[part]
        file.write(data)
        file.flush()
        # A file gets its name only once its header is whole.
        if fresh:
            partial.replace(self._folder / str(name))
        self._retention.sizes[name] = file.tell()

    def _mark(self) -> None:
        self._alarm, sizes = True, self._retention.sizes
        for part, (name, file) in self._open.items():
            marked = name._replace(alarm=True)
            (self._folder / str(name)).rename(self._folder / str(marked))
            self._open[part], sizes[marked] = (marked, file), sizes.pop(name)

    def _fail(self, error: OSError) -> None:
        self.failure = self._segment, f"nothing can be recorded in {self._folder} ({error.strerror})"
        self.end()
        with contextlib.suppress(OSError):
            (self._folder / PARTIAL).unlink()
