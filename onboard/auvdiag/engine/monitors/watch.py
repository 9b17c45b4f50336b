"""The watch: a monitor that cannot judge a vehicle under way is itself an alarm."""

from msgspec import Struct

from auvdiag.engine.alarms.state import AlarmState
from auvdiag.engine.alarms.timers import leaky
from auvdiag.engine.findings import RECOVERED_S, Finding, Outcome, Recovery
from auvdiag.engine.reasons import Reason
from auvdiag.messages import thruster_of

ADVICE = "A fault would go unnoticed. Mend the cause, or end the dive."


class Watch(Struct):
    under_way_s: float = 0.0
    judged_s: float = 0.0
    # Seconds without a verdict, less those with one; and seconds in a row with one.
    blind_s: float = 0.0
    seeing_s: float = 0.0
    # The cause that its alarm gives, or would give.
    told: Reason | None = None

    def count(self, seconds: float, judged: bool, needed: bool, limit_s: float) -> None:
        """`needed` is whether there is anything to judge."""
        if needed:
            self.under_way_s += seconds
            self.judged_s += seconds * judged
        self.seeing_s = self.seeing_s + seconds if judged else 0.0
        self.blind_s = leaky(self.blind_s, seconds if needed and not judged else -seconds, limit_s)

    def has_told(self, cause: Reason) -> bool:
        return self.told is not None and (self.told.code, self.told.subject) == (cause.code, cause.subject)

    def outcomes(
        self, source: str, cause: Reason | None, limit_s: float, alarms: AlarmState
    ) -> list[Outcome]:
        # An alarm keeps its first words. One from an earlier run is put down to the first lasting cause.
        if self.blind_s > limit_s / 2 and not (self.told and alarms.of(f"watch.{source}")):
            self.told = cause
        if cause and self.blind_s > limit_s:
            thruster = thruster_of(source)
            part = thruster or "monitor"
            said = (
                f"{'its vibration' if thruster else 'the vehicle'} cannot be diagnosed, because {cause.text}"
            )
            return [Finding(f"watch.{source}", "blind", "warning", said, ADVICE, part, ago_s=self.blind_s)]
        if alarms.standing and self.seeing_s >= RECOVERED_S and self.blind_s <= limit_s / 2:
            return [Recovery(alarm) for alarm in alarms.of(f"watch.{source}")]
        return []
