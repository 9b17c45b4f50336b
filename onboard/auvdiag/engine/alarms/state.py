"""The standing alarms. This is a stored format: the daemon keeps it on disk, and in each recording."""

import re

from msgspec import Struct

from auvdiag.channels import CHANNELS
from auvdiag.engine.alarms.wording import headline
from auvdiag.messages import Alarm


class AlarmState(Struct):
    # By id.
    standing: dict[str, Alarm] = {}
    # How many alarms each source has raised, which numbers the next.
    raised: dict[str, int] = {}

    def __post_init__(self) -> None:
        self.standing = {alarm.id: alarm for alarm in self.standing.values()}
        for alarm in self.standing.values():
            if not alarm.headline:
                _upgrade(alarm)

    def of(self, source: str) -> list[Alarm]:
        return [alarm for alarm in self.standing.values() if alarm.source == source]

    def drop(self, source: str) -> None:
        """Forgets a source's alarms unannounced, for a replay under another model."""
        for alarm in self.of(source):
            del self.standing[alarm.id]


def _upgrade(alarm: Alarm) -> None:
    """Format 1 had no part, and named a sensor alarm's channel only in its text."""
    kind, _, name = alarm.source.partition(".")
    alarm.part = name if kind in ("sensor", "thruster") else None
    if kind == "sensor" and name != "clock":
        words = re.findall(r"\w+", alarm.text.partition(": ")[2])
        known = next((word for word in words if word in CHANNELS), None)
        alarm.channels = (known or (words[0] if name == "link" and words else name),)
    alarm.headline = headline(alarm.part, alarm.label)
