"""The standing alarms. This is a stored format: the daemon keeps it on disk, and in each recording."""

import re

from msgspec import Struct

from auvdiag.channels import CHANNELS
from auvdiag.engine.alarms.dive import Dive
from auvdiag.engine.alarms.wording import headline
from auvdiag.messages import Alarm
from auvdiag.vehicle.parameters import Wiring


class AlarmState(Struct):
    # By id, those whose condition holds.
    standing: dict[str, Alarm] = {}
    # How many alarms each source has raised, which numbers the next.
    raised: dict[str, int] = {}
    # By id, those that only wait to be acknowledged. They are kept apart so that they hide and explain
    # nothing. Formats 1 and 2 had none of what follows.
    ended: dict[str, Alarm] = {}
    dive: Dive | None = None
    # The models' hashes, and the wiring that they are taken to have been learnt under.
    wiring: tuple[str, Wiring] | None = None

    def __post_init__(self) -> None:
        self.standing = {alarm.id: alarm for alarm in self.standing.values()}
        for alarm in self.standing.values():
            if not alarm.headline:
                _upgrade(alarm)

    def every(self) -> dict[str, Alarm]:
        """All that an operator is shown."""
        return self.standing | self.ended

    def of(self, source: str) -> list[Alarm]:
        return [alarm for alarm in self.standing.values() if alarm.source == source]

    def drop(self, source: str) -> None:
        """Forgets a source's alarms unannounced, for a replay under another model."""
        for alarm in self.every().values():
            if alarm.source == source:
                self.remove(alarm)

    def remove(self, alarm: Alarm) -> None:
        del (self.standing if alarm.holds else self.ended)[alarm.id]


def _upgrade(alarm: Alarm) -> None:
    """Format 1 had no part, and named a sensor alarm's channel only in its text."""
    kind, _, name = alarm.source.partition(".")
    alarm.part = name if kind in ("sensor", "thruster") else None
    if kind == "sensor" and name != "clock":
        words = re.findall(r"\w+", alarm.text.partition(": ")[2])
        known = next((word for word in words if word in CHANNELS), None)
        alarm.channels = (known or (words[0] if name == "link" and words else name),)
    alarm.headline = headline(alarm.part, alarm.label)
