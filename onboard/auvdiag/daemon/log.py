"""The daemon's log, on standard error."""

import contextlib
import os
import sys
import time

from auvdiag.daemon.worker import Worker
from auvdiag.narration import Line
from auvdiag.text import printable

NAMES = {2: "CRITICAL", 3: "ERROR", 4: "WARNING", 5: "NOTICE", 6: "INFO"}


class Log:
    def __init__(self) -> None:
        self._worker = Worker("log", 1 << 20)
        self._descriptor = sys.stderr.fileno()
        stream = os.fstat(self._descriptor)
        # journald adds the time itself, and reads the priority from a prefix.
        self._journal = os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"

    def write(self, line: Line) -> None:
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        prefix = f"<{line.priority}>" if self._journal else f"{now} {NAMES[line.priority]:8} "
        data = f"{prefix}{printable(line.text, 1000)}\n".encode()
        self._worker.submit(lambda: self._put(data), len(data))

    def close(self) -> None:
        self._worker.close(timeout_s=1.0)

    def _put(self, data: bytes) -> None:
        with contextlib.suppress(OSError):
            os.write(self._descriptor, data)
