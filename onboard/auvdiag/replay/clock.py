"""The one clock that people are shown: UTC where the recording gives it, else seconds from its start."""

from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct, structs

from auvdiag import recordings
from auvdiag.events import UTC_RANGE_S, Event, NavSample, Utc, VibPacket


class Clock(Struct):
    # The `at` of the recording's start, which for an excerpt is before its first event.
    start_at: float | None = None
    start_utc_s: float | None = None

    def read(self, event: Event) -> float:
        """The event's seconds from the start."""
        if self.start_at is None:
            self.start_at = event.at
        seconds = event.at - self.start_at
        if type(event) is Utc:
            # The latest word counts, since a vehicle's clock is often set some time after it boots.
            self._date(event.utc_s, seconds)
        elif self.start_utc_s is None and (type(event) is NavSample or type(event) is VibPacket):
            self._date(event.t, seconds)
        return seconds

    def start_with(self, path: Path, options: recordings.ReadOptions) -> None:
        """Lets an excerpt keep the times of the whole recording."""
        if options.from_s:
            for event in recordings.read(path, structs.replace(options, from_s=None)):
                self.read(event)
                if type(event) is NavSample or type(event) is VibPacket:
                    return

    def time(self, seconds: float) -> str:
        if self.start_utc_s is None:
            return f"{seconds:.1f} s"
        return (
            f"{datetime.fromtimestamp(round(self.start_utc_s + seconds, 1), UTC):%H:%M:%S.%f}"[:-5] + " UTC"
        )

    @property
    def start(self) -> datetime | None:
        return None if self.start_utc_s is None else datetime.fromtimestamp(self.start_utc_s, UTC)

    @property
    def began(self) -> str | None:
        return f"{self.start:%Y-%m-%d %H:%M:%S} UTC" if self.start else None

    def _date(self, utc_s: float, seconds: float) -> None:
        if UTC_RANGE_S[0] < utc_s - seconds < UTC_RANGE_S[1]:
            self.start_utc_s = utc_s - seconds
