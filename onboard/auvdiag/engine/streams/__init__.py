"""A stream takes one kind of sample, and shows its monitors what can be judged."""

from collections.abc import Sequence
from typing import Protocol

from auvdiag.engine.monitors.base import Monitor
from auvdiag.engine.reasons import Reason
from auvdiag.engine.streams.presence import Presence
from auvdiag.engine.streams.sequence import Sender
from auvdiag.messages import Alarm


class Stream(Protocol):
    name: str
    presence: Presence

    @property
    def monitors(self) -> Sequence[Monitor]: ...

    def senders(self) -> list[Sender]: ...

    def obstacle(self) -> Reason | None:
        """What, in how its packets arrive, would keep anything from being judged."""

    def is_explained(self, monitor: Monitor | None) -> bool:
        """Whether one of its own alarms already says why this monitor, or the checks, cannot judge."""

    def reset(self, alarm: Alarm) -> None:
        """After a repair, what led to this alarm no longer counts."""
