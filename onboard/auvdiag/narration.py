"""Published messages as lines for people: one for each change, with chatter folded."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from auvdiag.messages import Alarm, AlarmChange, Body, Diagnosis, Published, Status
from auvdiag.text import printable

# A subject gets this many lines in a period. The rest are counted, and told in one line at its end.
LINES_PER_PERIOD = 4
PERIOD_S = 10.0
REMIND_EVERY_S = 30.0

# syslog's priorities
CRITICAL, ERROR, WARNING, NOTICE, INFO = 2, 3, 4, 5, 6
PRIORITIES = {"critical": CRITICAL, "warning": WARNING, "advisory": NOTICE}


class Line(NamedTuple):
    priority: int
    text: str


@dataclass(slots=True)
class _Subject:
    began_s: float
    count: int = 0
    latest: Line | None = None


class Narrator:
    def __init__(self) -> None:
        self._states: dict[str, tuple[str, str | None]] = {}
        self._subjects: dict[str, _Subject] = {}
        self._told_s: dict[str, float] = {}
        self._run = ""

    def tell(self, topic: str, body: Body) -> list[Line]:
        if body.run != self._run:
            self._run, self._states, self._subjects, self._told_s = body.run, {}, {}, {}
        if isinstance(body, Diagnosis):
            if self._states.get(topic) == (body.state, body.label):
                return []
            self._states[topic] = (body.state, body.label)
            return self.fold(topic, describe(topic, body), body.uptime_s)
        if isinstance(body, AlarmChange):
            self._told_s[body.id] = body.uptime_s
            return [describe(topic, body)]
        return [*self._unfold(body.uptime_s), *self._remind(body)]

    def fold(self, name: str, line: Line, uptime_s: float) -> list[Line]:
        subject = self._subjects.setdefault(name, _Subject(uptime_s))
        subject.count, subject.latest = subject.count + 1, line
        return [line] if subject.count <= LINES_PER_PERIOD else []

    def _unfold(self, uptime_s: float) -> Iterator[Line]:
        for name, subject in list(self._subjects.items()):
            if uptime_s - subject.began_s >= PERIOD_S:
                del self._subjects[name]
                if subject.latest and subject.count > LINES_PER_PERIOD:
                    folded = subject.count - LINES_PER_PERIOD
                    yield subject.latest._replace(text=f"{subject.latest.text} (last of {folded} folded)")

    def _remind(self, status: Status) -> Iterator[Line]:
        """Also how a late listener learns of the alarms that already stand."""
        told_s, self._told_s = self._told_s, {}
        for alarm in status.alarms:
            last_s = self._told_s[alarm.id] = told_s.get(alarm.id, -1e9)
            quiet = alarm.id in told_s and (alarm.acknowledged or alarm.shelved_until_s is not None)
            if status.uptime_s - last_s >= REMIND_EVERY_S and not quiet:
                self._told_s[alarm.id] = status.uptime_s
                yield _alarm_line("standing" if alarm.holds else "ended but not acknowledged", alarm)


def describe(topic: str, body: Body) -> Line:
    if isinstance(body, AlarmChange):
        if body.event in ("raised", "escalated", "relabelled"):
            return _alarm_line(body.event, body)
        reason = f" ({body.reason})" if body.reason else ""
        return Line(NOTICE, printable(f"alarm {body.id} {body.event}{reason}: {body.label}"))
    if isinstance(body, Status):
        streams = ", ".join(f"{name} {stream.state}" for name, stream in body.streams.items())
        return Line(INFO, printable(f"status: {streams}; {len(body.alarms)} alarms standing"))
    text = f"{topic.removeprefix('fault.')}: {body.state}"
    if body.probabilities and body.label:
        text += f", {body.label}" if body.state == "fault" else ""
        # A baseline's figure is a score, and no probability.
        chance = "" if "anomaly" in body.probabilities else f"p {body.probabilities[body.label]:.2f}, "
        text += f" ({chance}risk {body.risk:.2f}, {body.filled:.0%} filled)"
    text += f", {body.reason}" if body.reason else ""
    return Line(NOTICE if body.state in ("fault", "stale") else INFO, printable(text))


def as_json(topic: str, body: Published | AlarmChange, **more: str) -> bytes:
    """One line: the message's fields, then its topic."""
    return msgspec.json.encode(body)[:-1] + b"," + msgspec.json.encode({"topic": topic, **more})[1:] + b"\n"


def _alarm_line(event: str, alarm: Alarm) -> Line:
    text = f"ALARM {alarm.id} {event}, {alarm.severity}: {alarm.text}"
    return Line(PRIORITIES[alarm.severity], printable(text))
