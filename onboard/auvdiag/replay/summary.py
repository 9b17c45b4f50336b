"""What a replay came to, gathered as it runs, in memory that does not grow with its length."""

import re
from collections import Counter

from msgspec import Struct, field

from auvdiag.engine.alarms.wording import headline
from auvdiag.events import Event, NavSample, Skipped, VibPacket
from auvdiag.messages import SEVERITIES, Alarm, AlarmChange, Diagnosis, Message, Severity, Status
from auvdiag.replay.autopilot import AutopilotLog
from auvdiag.replay.clock import Clock

# More than anyone reads. Beyond it the mildest are left out.
MAX_ALARMS = 500
# Of an alarm that keeps changing, the latest tell how it ended.
MAX_CHANGES = 8
# With less of the dive judged than this, the absence of an alarm says little.
MOSTLY = 0.5
# Verdicts from the gravest down.
TONES = ("critical", "warning", "advisory", "unreadable", "unknown", "ok")


class Source(Struct):
    """One model's diagnoses."""

    last: Diagnosis
    # By label where there is one, and otherwise by state.
    counts: Counter[str] = field(default_factory=Counter)

    @property
    def has_judged(self) -> bool:
        return bool(self.counts.keys() - {"starting", "unknown", "stale"})


class Coverage(Struct):
    """One stream's seconds under way and judged, within the seconds replayed."""

    # The engine's totals at the latest status. They count from the start of its run, which may be earlier.
    totals: tuple[float, float]
    under_way_s: float = 0.0
    judged_s: float = 0.0


class Stage(Struct, frozen=True):
    """A change to an alarm, and the alarm's label and severity from then on."""

    seconds: float
    # "raised", "escalated", "cleared (recovered)"
    what: str
    label: str
    severity: Severity


class Episode(Struct):
    """One alarm from first to last. Times are seconds from the start of the recording."""

    # As last announced, so that a label which was withdrawn is not shown.
    alarm: Alarm
    since_s: float
    stages: list[Stage]
    cleared_s: float | None = None
    # When its condition was seen to end. A latched alarm stands beyond that, until it is acknowledged.
    ended_s: float | None = None

    @property
    def raised_s(self) -> float:
        return self.stages[0].seconds

    @property
    def rank(self) -> tuple[int, bool, bool, float]:
        """Sorts the gravest first; then those that still held, or stood, at the end; then the earliest."""
        gravity = SEVERITIES.index(self.alarm.severity)
        return -gravity, self.ended_s is not None, self.cleared_s is not None, self.raised_s

    @property
    def headline(self) -> str:
        """The alarms in a recording of version 1 have none of their own."""
        return self.alarm.headline or headline(self.alarm.part, self.alarm.label)

    def text(self, clock: Clock) -> str:
        """The engine times a dive from its own first sample, which an excerpt or a later segment lacks."""
        text, start = self.alarm.text, f"{self.alarm.headline}, since "
        if self.alarm.since_s is None or not text.startswith(start):
            return text
        return f"{start}{clock.time(self.since_s)}: {text.removeprefix(start).partition(': ')[2]}"


class Summary(Struct):
    name: str
    clock: Clock = field(default_factory=Clock)
    # Why the recording could not be read to its end.
    error: str | None = None
    # The first and last event replayed, in seconds from the start of the recording.
    from_s: float | None = None
    to_s: float = 0.0
    samples: int = 0
    lost: int = 0
    skipped: int = 0
    sources: dict[str, Source] = {}
    coverage: dict[str, Coverage] = {}
    episodes: dict[str, Episode] = {}
    alarms_left_out: int = 0
    first_alarm_s: float | None = None
    autopilot: AutopilotLog = field(default_factory=AutopilotLog)
    notes: list[str] = []

    def add(self, event: Event, messages: list[Message]) -> None:
        self.to_s = self.clock.read(event)
        if self.from_s is None:
            self.from_s = self.to_s
        if type(event) is NavSample or type(event) is VibPacket:
            self.samples += 1
        elif type(event) is Skipped:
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
                self._note_status(body)
            else:
                self._note_change(body)

    @property
    def seconds(self) -> float:
        return self.to_s - (self.from_s or 0.0)

    @property
    def alarms(self) -> list[Episode]:
        """The gravest first."""
        return sorted(self.episodes.values(), key=lambda episode: episode.rank)

    @property
    def shares_judged(self) -> dict[str, float]:
        """Of the time under way, for each model, or stream without one, that had any."""
        return {
            name: min(1.0, each.judged_s / each.under_way_s)
            for name, each in self.coverage.items()
            if each.under_way_s
        }

    @property
    def judged(self) -> float | None:
        """The least of them, since each model watches for faults that the others do not."""
        return min(self.shares_judged.values(), default=None)

    @property
    def finding(self) -> str:
        """The verdict without its share."""
        if self.error:
            return "unreadable"
        if self.episodes:
            worst = self.alarms[0]
            return f"{worst.alarm.severity} alarm: {worst.headline}"
        for source in self.sources.values():
            if source.last.state == "fault":
                return f"no alarm, but it ends in a fault: {plain(source.last.label or 'unnamed')}"
        for source in self.sources.values():
            if not source.has_judged:
                return f"not judged: the model {source.last.model} gave no diagnosis"
        if self.judged is not None and self.judged < MOSTLY:
            return "mostly not judged"
        return "no alarm" if self.sources else "no alarm from the checks, with no model"

    @property
    def verdict(self) -> str:
        if self.error or self.judged is None:
            return self.finding
        return f"{self.finding} ({percent(self.judged)} judged)"

    @property
    def tone(self) -> str:
        """One of TONES. `ok` needs a model that has judged the vehicle."""
        if self.error:
            return "unreadable"
        if self.episodes:
            return self.alarms[0].alarm.severity
        return "ok" if self.finding == "no alarm" else "unknown"

    def _note_status(self, status: Status) -> None:
        self.lost = 0
        for name, row in status.streams.items():
            if name == "nav" or name.startswith("thruster."):
                self.lost += row.lost
            totals = row.under_way_s, row.judged_s
            each = self.coverage.get(name) or self.coverage.setdefault(name, Coverage(totals))
            each.under_way_s += max(0.0, totals[0] - each.totals[0])
            each.judged_s += max(0.0, totals[1] - each.totals[1])
            each.totals = totals
        # An alarm from before the seconds replayed is known only from here.
        for alarm in status.alarms:
            if alarm.id not in self.episodes and not self.alarms_left_out:
                self._open(alarm, status.uptime_s)
            # So is the end of a latched alarm's condition.
            if not alarm.holds and (episode := self.episodes.get(alarm.id)) and episode.ended_s is None:
                episode.ended_s = self.to_s
                episode.stages.append(Stage(self.to_s, "ended", alarm.label, alarm.severity))

    def _note_change(self, change: AlarmChange) -> None:
        episode = self.episodes.get(change.id)
        if episode is None:
            if change.event == "cleared" and self.alarms_left_out:
                return
            episode = self._open(change, change.uptime_s)
        episode.alarm, episode.since_s = change, self._since_s(change, change.uptime_s)
        if change.event == "cleared":
            episode.cleared_s = self.to_s
            if episode.ended_s is None:
                episode.ended_s = self.to_s
        if change.event != "raised":
            what = change.event + (f" ({change.reason})" if change.reason else "")
            if change.label != episode.stages[-1].label:
                what += f" from {plain(episode.stages[-1].label)} to {plain(change.label)}"
            episode.stages.append(Stage(self.to_s, what, change.label, change.severity))
            del episode.stages[1:-MAX_CHANGES]

    def _since_s(self, alarm: Alarm, uptime_s: float) -> float:
        return (self.from_s or 0.0) if alarm.since_s is None else self.to_s - (uptime_s - alarm.since_s)

    def _open(self, alarm: Alarm, uptime_s: float) -> Episode:
        is_new = isinstance(alarm, AlarmChange) and alarm.event == "raised"
        raised = Stage(self.to_s, "raised" if is_new else "already standing", alarm.label, alarm.severity)
        episode = self.episodes[alarm.id] = Episode(alarm, self._since_s(alarm, uptime_s), [raised])
        if self.first_alarm_s is None:
            self.first_alarm_s = self.to_s
        if len(self.episodes) > MAX_ALARMS:
            self.alarms_left_out += 1
            del self.episodes[max(self.episodes, key=lambda key: self.episodes[key].rank)]
        return episode


def plain(names: str) -> str:
    """Labels and parts as a person reads them."""
    return re.sub(r"\bthruster([0-9]+)\b", r"thruster \1", names).replace("_", " ")


def percent(share: float) -> str:
    """Rounded down, so that 100% is all of it."""
    return f"{int(share * 100 + 1e-6)}%"
