"""The alarm life cycle. Each source has at most one standing alarm."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct, structs

from auvdiag.events import Control
from auvdiag.messages import SEVERITIES, Alarm, AlarmChange, Change, Severity

MAX_SHELF_S = 86_400.0


class Finding(NamedTuple):
    """What is wrong. It becomes an alarm's text: what, since when, on what evidence, and what to do."""

    label: str
    severity: Severity
    evidence: str
    advice: str
    # On the sender's clock, or None when it has never been heard.
    since_t: float | None
    risk: float | None = None


class AlarmState(Struct):
    standing: dict[str, Alarm] = {}
    # How many alarms each source has raised, which numbers the next.
    raised: dict[str, int] = {}

    def of(self, source: str) -> list[Alarm]:
        return [alarm for alarm in self.standing.values() if alarm.source == source]

    def drop(self, source: str) -> None:
        """Forgets a source's alarms unannounced, for a replay under another model."""
        self.standing = {key: alarm for key, alarm in self.standing.items() if alarm.source != source}


class Alarms:
    def __init__(self, state: AlarmState, publish: Callable[[AlarmChange], None]) -> None:
        self._state, self._publish = state, publish
        self.standing = state.standing

    def report(self, source: str, finding: Finding) -> None:
        """Raises, escalates or relabels. An alarm's severity never falls while it stands."""
        alarm = self.standing.get(source)
        if alarm is None:
            number = self._state.raised[source] = self._state.raised.get(source, 0) + 1
            alarm = self.standing[source] = Alarm(
                id=f"{source}-{number}",
                source=source,
                label=finding.label,
                severity=finding.severity,
                risk=finding.risk,
                text=_text(source, finding),
                advice=finding.advice,
            )
            self._announce("raised", alarm)
            return
        worse = SEVERITIES.index(finding.severity) > SEVERITIES.index(alarm.severity)
        if not worse and finding.label == alarm.label:
            return
        if worse or finding.label not in alarm.earlier_labels:
            alarm.acknowledged = False
        if worse:
            alarm.severity, alarm.shelved_until_s = finding.severity, None
        # Milder advice must not replace what the alarm's severity still calls for.
        if finding.severity == alarm.severity:
            alarm.advice = finding.advice
        finding = finding._replace(advice=alarm.advice)
        earlier = dict.fromkeys((*alarm.earlier_labels, alarm.label))
        alarm.earlier_labels = tuple(label for label in earlier if label != finding.label)
        alarm.label, alarm.risk, alarm.text = finding.label, finding.risk, _text(source, finding)
        if alarm.earlier_labels:
            alarm.text += f" Earlier: {', '.join(alarm.earlier_labels)}."
        self._announce("escalated" if worse else "relabelled", alarm)

    def clear(self, source: str, reason: str = "recovered") -> None:
        if alarm := self.standing.pop(source, None):
            self._announce("cleared", alarm, reason)

    def find(self, alarm_id: str | None) -> Alarm | None:
        return next((alarm for alarm in self.standing.values() if alarm.id == alarm_id), None)

    def refusal(self, request: Control) -> str | None:
        """Why a request about an alarm cannot be carried out."""
        if self.find(request.id) is None:
            return f"no standing alarm has the id {request.id!r}"
        if request.op == "shelve" and not 0 < (request.seconds or 0) <= MAX_SHELF_S:
            return f"shelving needs `seconds`, above 0 and at most {MAX_SHELF_S:g}"
        return None

    def obey(self, request: Control, alarm: Alarm, uptime_s: float) -> None:
        if request.op == "shelve":
            alarm.shelved_until_s = uptime_s + (request.seconds or 0)
            self._announce("shelved", alarm)
        elif request.op == "unshelve":
            self._unshelve(alarm)
        else:
            if not alarm.acknowledged:
                alarm.acknowledged = True
                self._announce("acknowledged", alarm)
            if request.reset:
                self.clear(alarm.source, "reset")

    def expire_shelves(self, uptime_s: float) -> None:
        for alarm in self.standing.values():
            if uptime_s >= (alarm.shelved_until_s or 0):
                self._unshelve(alarm)

    def _unshelve(self, alarm: Alarm) -> None:
        if alarm.shelved_until_s is not None:
            alarm.shelved_until_s = None
            self._announce("unshelved", alarm)

    def _announce(self, event: Change, alarm: Alarm, reason: str | None = None) -> None:
        self._publish(AlarmChange(event=event, reason=reason, **structs.asdict(alarm)))


def _text(source: str, finding: Finding) -> str:
    since = "start-up" if finding.since_t is None else f"t={finding.since_t:.1f} s"
    return f"{finding.label} on {source} since {since}: {finding.evidence}. {finding.advice}"
