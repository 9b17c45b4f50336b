"""What a check is shown, and the findings that every sensor check makes alike."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

from auvdiag.channels import FULL_THROTTLE_US, describe
from auvdiag.engine.alarms.state import AlarmState
from auvdiag.engine.context import Context
from auvdiag.engine.findings import Finding
from auvdiag.engine.tracks import TRACED, Track
from auvdiag.messages import Alarm, Severity
from auvdiag.models.card import Card
from auvdiag.settings import Settings

# As `for_s`: a suspicion, which withholds evidence from the models but is not yet an alarm.
SUSPECT = math.inf
# Checks further apart than this had a silence between them, which proves nothing.
MAX_STEP_S = 10.0


class CheckView:
    """Checks read all of it, and change none. Times are on the navigation timeline."""

    def __init__(
        self,
        settings: Settings,
        cards: list[Card],
        tracks: dict[str, Track],
        context: Context,
        alarms: AlarmState,
    ) -> None:
        self.settings, self.limits, self.cards = settings, settings.sensors, cards
        self.tracks, self.context, self.alarms = tracks, context, alarms
        self.begin(0.0, 0.0, 0.0, 0, False)

    def begin(self, time_s: float, seconds: float, resumed_s: float, restarts: int, leaping: bool) -> None:
        self.time_s = time_s
        # Since the last check.
        self.seconds = seconds if seconds <= MAX_STEP_S and resumed_s < time_s else 0.0
        # When the whole stream last came back from silence, and how often its senders have restarted.
        self.resumed_s, self.restarts = resumed_s, restarts
        self.leaping = leaping
        # The channels that earlier checks have found or suspect to have failed.
        self.distrusted: list[str] = []

    def end(self) -> None:
        for name in TRACED:
            self.trace(name).clear()

    def value(self, name: str) -> float | None:
        """A channel's latest reading, if it can be trusted."""
        track = self.tracks.get(name)
        return None if track is None or name in self.distrusted else track.value

    def latest(self, name: str) -> float | None:
        """A channel's latest possible reading, trusted or not, so that no sensor alarm hides a danger."""
        track, channel = self.tracks.get(name), describe(name)
        if track and track.beyond and channel.low <= track.stray <= channel.high:
            return track.stray
        return track.value if track else None

    def trace(self, name: str) -> list[tuple[float, float]]:
        """The time and value of each reading of a traced channel since the last check."""
        track = self.tracks.get(name)
        return (track and track.trace) or []

    def throttles(self) -> list[float]:
        """How hard each thruster is driven, from 0 to 1. Empty where the commands are not known."""
        stopped = self.context.pwm_stopped
        pwms = (self.value(name) for name in self.context.pwms)
        return [abs(pwm - stopped) / FULL_THROTTLE_US for pwm in pwms if pwm] if stopped else []

    def standing(self, source: str, label: str) -> list[Alarm]:
        return (
            [alarm for alarm in self.alarms.of(source) if alarm.label == label]
            if self.alarms.standing
            else []
        )

    def alarmed(self, label: str) -> Iterator[tuple[str, Alarm]]:
        """Each channel that has a standing sensor alarm of this label."""
        for alarm in self.alarms.standing.values():
            if alarm.label == label and alarm.source.startswith("sensor."):
                yield from ((name, alarm) for name in alarm.channels)


class SensorFault(NamedTuple):
    label: str
    severity: Severity
    advice: str
    for_s: float = 0.0
    distrust: Literal["missing", "wrong"] | None = None

    def on(self, name: str, evidence: str, ago_s: float = 0.0, part: str | None = None) -> Finding:
        part = part or describe(name).sensor
        found = Finding(
            f"sensor.{part}", self.label, self.severity, evidence, self.advice, part, (name,), ago_s
        )
        return found._replace(for_s=self.for_s, distrust=self.distrust)


def amount(name: str, value: float) -> str:
    """A reading for a person, in its channel's unit."""
    return f"{value:.5g} {describe(name).unit}".rstrip()
