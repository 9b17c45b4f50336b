"""The daemon's latest word, and whether it is still to be believed."""

import contextlib
import math
import threading
import time

from auvdiag.client import SILENCE_S, Subscriber
from auvdiag.errors import AuvdiagError
from auvdiag.messages import PartsDiagnosis, PartStatus, Status


class Listener:
    def __init__(self, endpoint: str) -> None:
        # The last that was heard, however long ago.
        self.status: Status | None = None
        self._parts: PartsDiagnosis | None = None
        self._status_at = self._parts_at = -math.inf
        subscriber = Subscriber(endpoint, ["status", "fault.parts"])
        threading.Thread(target=self._listen, args=[subscriber], daemon=True).start()

    @property
    def silent(self) -> bool:
        return time.monotonic() - self._status_at > SILENCE_S

    @property
    def parts(self) -> dict[str, PartStatus]:
        """Empty unless a model is judging them."""
        fresh = time.monotonic() - self._parts_at <= SILENCE_S
        return self._parts.parts if self._parts and fresh else {}

    def _listen(self, subscriber: Subscriber) -> None:
        while True:
            # What is not the daemon's output counts as silence.
            with contextlib.suppress(AuvdiagError):
                for _, body in subscriber:
                    if isinstance(body, Status):
                        self.status, self._status_at = body, time.monotonic()
                    elif isinstance(body, PartsDiagnosis):
                        self._parts, self._parts_at = body, time.monotonic()
