"""A thread for work that may block, so that a slow disk or log reader never delays a diagnosis."""

import queue
import threading
from collections.abc import Callable


class Worker:
    def __init__(self, name: str, max_bytes: int) -> None:
        self._jobs: queue.SimpleQueue[tuple[Callable[[], object], int] | None] = queue.SimpleQueue()
        self._max_bytes = max_bytes
        # Each is written by one thread only.
        self._given = self._done = 0
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    def submit(self, job: Callable[[], object], size: int = 1) -> bool:
        """False, with the job dropped, if too much is already waiting. One of size 0 is always taken.

        Jobs must not raise.
        """
        if size and self._given - self._done > self._max_bytes:
            return False
        self._given += size
        self._jobs.put((job, size))
        return True

    def close(self, timeout_s: float = 3.0) -> None:
        self._jobs.put(None)
        self._thread.join(timeout_s)

    def _work(self) -> None:
        while waiting := self._jobs.get():
            waiting[0]()
            self._done += waiting[1]
