"""The watch: a monitor that cannot judge a vehicle under way is itself an alarm."""

from msgspec import Struct

from auvdiag.engine.alarms.state import AlarmState
from auvdiag.engine.alarms.timers import leaky
from auvdiag.engine.findings import RECOVERED_S, Finding, Outcome, Recovery
from auvdiag.messages import thruster_of

ADVICE = "A fault would go unnoticed. Mend the cause, or end the dive."


class Watch(Struct):
    under_way_s: float = 0.0
    judged_s: float = 0.0
    # Seconds without a verdict, less those with one; and seconds in a row with one.
    blind_s: float = 0.0
    seeing_s: float = 0.0

    def count(self, seconds: float, judged: bool, needed: bool, limit_s: float) -> None:
        """`needed` is whether there is anything to judge."""
        if needed:
            self.under_way_s += seconds
            self.judged_s += seconds * judged
        self.seeing_s = self.seeing_s + seconds if judged else 0.0
        self.blind_s = leaky(self.blind_s, seconds if needed and not judged else -seconds, limit_s)

    def outcomes(self, source: str, cause: str | None, limit_s: float, alarms: AlarmState) -> list[Outcome]:
        if cause and self.blind_s > limit_s:
            thruster = thruster_of(source)
            part = thruster or "monitor"
            said = f"{'its vibration' if thruster else 'the vehicle'} cannot be diagnosed, because {cause}"
            return [Finding(f"watch.{source}", "blind", "warning", said, ADVICE, part, ago_s=self.blind_s)]
        if alarms.standing and self.seeing_s >= RECOVERED_S and self.blind_s <= limit_s / 2:
            return [Recovery(alarm) for alarm in alarms.of(f"watch.{source}")]
        return []
