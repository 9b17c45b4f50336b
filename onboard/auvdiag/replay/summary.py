"""What a replay came to, gathered as it runs, in memory that does not grow with its length."""

from collections import Counter

from msgspec import Struct, field

from auvdiag.events import Event, NavSample, Skipped, VibPacket
from auvdiag.messages import SEVERITIES, AlarmChange, Diagnosis, Message, Status

MAX_CHANGES = 500


class Source(Struct):
    """One model's diagnoses."""

    last: Diagnosis
    # By label where there is one, and otherwise by state.
    counts: Counter[str] = field(default_factory=Counter)


class Summary(Struct):
    name: str
    # Why the recording could not be read to its end.
    error: str | None = None
    began_at: float | None = None
    seconds: float = 0.0
    samples: int = 0
    lost: int = 0
    skipped: int = 0
    sources: dict[str, Source] = {}
    # The first changes of alarm, each with its seconds from the start, and how many there were in all.
    changes: list[tuple[float, AlarmChange]] = []
    change_count: int = 0
    raised: int = 0
    # The label and severity of the worst alarm that stood at any time.
    worst: tuple[str, str] | None = None
    notes: list[str] = []

    def add(self, event: Event, messages: list[Message]) -> None:
        if self.began_at is None:
            self.began_at = event.at
        self.seconds = event.at - self.began_at
        if type(event) is NavSample or type(event) is VibPacket:
            self.samples += 1
        elif isinstance(event, Skipped):
            if not self.skipped:
                self.notes.append(f"first skipped: {event.cause}")
            self.skipped += event.count
        for topic, body in messages:
            if isinstance(body, Diagnosis):
                name = topic.removeprefix("fault.")
                source = self.sources.get(name) or self.sources.setdefault(name, Source(body))
                source.last = body
                source.counts[body.label or body.state] += 1
            elif isinstance(body, Status):
                self.lost = sum(
                    row.lost for name, row in body.streams.items() if not name.startswith("anomaly.")
                )
                for alarm in body.alarms:
                    self._note_alarm(alarm.label, alarm.severity)
            else:
                self.change_count += 1
                self.raised += body.event == "raised"
                self._note_alarm(body.label, body.severity)
                if len(self.changes) < MAX_CHANGES:
                    self.changes.append((self.seconds, body))

    @property
    def verdict(self) -> str:
        if self.error:
            return "unreadable"
        if self.worst:
            return f"{self.worst[1]} alarm: {self.worst[0]}"
        if not self.sources:
            return "no alarm (no model, so only the sensors were checked)"
        for name, source in self.sources.items():
            if source.last.state == "fault":
                return f"no alarm, but {name} ends in {source.last.label}"
            if not source.counts.keys() - {"starting", "unknown", "stale"}:
                return f"no alarm, but {name} could not be diagnosed"
        return "no alarm"

    def _note_alarm(self, label: str, severity: str) -> None:
        if self.worst is None or SEVERITIES.index(severity) > SEVERITIES.index(self.worst[1]):
            self.worst = (label, severity)
