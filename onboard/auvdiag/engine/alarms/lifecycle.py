"""Turns findings into alarms. An alarm is a condition, and a new or returning one is a new event."""

from collections.abc import Callable, Iterable

from msgspec import structs

from auvdiag.engine.alarms import wording
from auvdiag.engine.alarms.state import AlarmState
from auvdiag.engine.alarms.timers import Timers
from auvdiag.engine.alarms.wording import Moment
from auvdiag.engine.findings import Finding, Outcome, Recovery
from auvdiag.events import Control
from auvdiag.messages import SEVERITIES, Alarm, AlarmChange, Change

MAX_SHELF_S = 86_400.0
# Channels that fail this soon after each other have one cause, though their checks differ in speed.
SAME_CAUSE_S = 15.0
# Each time that a condition returns, it must be gone this much longer to have ended, up to the most. So
# one that comes and goes becomes one that holds.
CALM_S, MOST_CALM_S = 10.0, 60.0


class Alarms:
    def __init__(
        self,
        state: AlarmState,
        calm: Timers,
        now: Callable[[], Moment],
        publish: Callable[[AlarmChange], None],
    ) -> None:
        """`calm` has, by id, when a latched alarm's part was first seen to work since it last failed."""
        self.state, self._calm, self._now, self._publish = state, calm, now, publish
        self.standing = state.standing

    def apply(self, outcomes: Iterable[Outcome]) -> None:
        """For outcomes that have had their wait already."""
        findings: dict[tuple[str, str, str | None], list[Finding]] = {}
        recovered: dict[str, set[str | None]] = {}
        found: list[Finding] = []
        working: list[Alarm] = []
        for outcome in outcomes:
            if isinstance(outcome, Recovery):
                if outcome.alarm.acknowledged or not outcome.latched:
                    recovered.setdefault(outcome.alarm.id, set()).add(outcome.channel)
                elif outcome.channel is None:
                    working.append(outcome.alarm)
                continue
            found.append(outcome)
            if self._is_news(outcome):
                findings.setdefault((outcome.source, outcome.label, outcome.part), []).append(outcome)
        for alarm_id, channels in recovered.items():
            alarm = self.standing.get(alarm_id)
            # Where two checks share an alarm, neither clears what the other still finds.
            if alarm and not (None in channels and any(_is_about(each, alarm) for each in found)):
                self._recover(alarm, channels)
        for alarm in working:
            if alarm.id in self.standing and not any(_is_about(each, alarm) for each in found):
                self._end(alarm)
        for finding in found if self._calm else ():
            for alarm in self._kin(finding):
                self._calm.pop(alarm.id, None)
        for finding in sorted(map(_join, findings.values()), key=_gravity):
            self._report(finding)

    def gravest_first(self) -> list[Alarm]:
        return sorted(self.state.every().values(), key=_gravity)

    def refusal(self, request: Control) -> str | None:
        """Why a request about an alarm cannot be carried out."""
        if request.id not in self.state.every():
            return f"no standing alarm has the id {request.id!r}"
        if request.op == "shelve" and not 0 < (request.seconds or 0) <= MAX_SHELF_S:
            return f"shelving needs `seconds`, above 0 and at most {MAX_SHELF_S:g}"
        return None

    def obey(self, request: Control, alarm: Alarm) -> None:
        if request.op == "shelve":
            alarm.shelved_until_s = self._now().uptime_s + (request.seconds or 0)
            self._announce("shelved", alarm)
        elif request.op == "unshelve":
            self._unshelve(alarm)
        elif request.op == "ack":
            if not alarm.acknowledged:
                alarm.acknowledged = True
                self._announce("acknowledged", alarm)
            if request.reset:
                self._clear(alarm, "reset")
            elif not alarm.holds:
                self._clear(alarm, "recovered")

    def expire_shelves(self, uptime_s: float) -> None:
        for alarm in self.state.every().values():
            if uptime_s >= (alarm.shelved_until_s or 0):
                self._unshelve(alarm)

    def _kin(self, finding: Finding) -> list[Alarm]:
        return [alarm for alarm in self.standing.values() if _is_kin(finding, alarm)]

    def _is_news(self, finding: Finding) -> bool:
        channels = set(finding.channels)
        for alarm in self.standing.values():
            if (alarm.part, alarm.label) != (finding.part, finding.label) or _is_worse(finding, alarm):
                continue
            if alarm.source == finding.source:
                if finding.exclusive or not alarm.channels or channels <= set(alarm.channels):
                    return False
            # Two sources may find one fault of one part, as its vibration and its thrust do.
            elif finding.part and not channels.isdisjoint(alarm.channels):
                return False
        return True

    def _report(self, finding: Finding) -> None:
        kin = self._kin(finding)
        fresh = tuple(name for name in finding.channels if not any(name in each.channels for each in kin))
        if not kin:
            self._raise(finding)
        elif fresh and not finding.exclusive:
            self._extend(kin[-1], finding._replace(channels=fresh))
        elif finding.label != kin[-1].label or _is_worse(finding, kin[-1]):
            self._relabel(kin[-1], finding)

    def _raise(self, finding: Finding) -> None:
        source = finding.source
        before = [alarm for alarm in self.state.ended.values() if _is_return(finding, alarm)]
        superseded = self._superseded(finding)
        labels = dict.fromkeys(label for each in superseded for label in (*each.earlier_labels, each.label))
        number = self.state.raised[source] = self.state.raised.get(source, 0) + 1
        alarm = Alarm(
            id=f"{source}-{number}",
            source=source,
            label=finding.label,
            severity=finding.severity,
            risk=None,
            text="",
            advice=finding.advice,
            earlier_labels=tuple(label for label in labels if label != finding.label),
            returns=max((each.returns + 1 for each in before), default=0),
        )
        self.standing[alarm.id] = alarm
        self._word(alarm, finding)
        self._announce("raised", alarm)
        for each in superseded:
            self._clear(each, "superseded")

    def _superseded(self, finding: Finding) -> list[Alarm]:
        """A return takes the place of the alarm that ended, unless that was graver."""
        ended = self.state.ended.values()
        return [each for each in ended if _is_return(finding, each) and _gravity(finding) <= _gravity(each)]

    def _extend(self, alarm: Alarm, finding: Finding) -> None:
        """More channels join an alarm only if they failed with it, and nobody has yet dismissed it."""
        began_s = self._now().uptime_s - finding.ago_s
        together = alarm.since_s is not None and abs(began_s - alarm.since_s) <= SAME_CAUSE_S
        together = together or finding.severity == "advisory"
        if not together or alarm.acknowledged or alarm.shelved_until_s or _is_worse(finding, alarm):
            self._raise(finding)
            return
        alarm.channels += finding.channels
        alarm.text += f" The same goes for {wording.listed(finding.channels)}."
        self._announce("relabelled", alarm)

    def _relabel(self, alarm: Alarm, finding: Finding) -> None:
        """An alarm's severity never falls while it stands."""
        worse = _is_worse(finding, alarm)
        if worse or finding.label not in alarm.earlier_labels:
            alarm.acknowledged, alarm.shelved_until_s = False, None
        if worse:
            alarm.severity = finding.severity
        # Milder advice must not replace what the alarm's severity still calls for.
        if finding.severity == alarm.severity:
            alarm.advice = finding.advice
        earlier = dict.fromkeys((*alarm.earlier_labels, alarm.label))
        alarm.earlier_labels = tuple(label for label in earlier if label != finding.label)
        self._word(alarm, finding._replace(advice=alarm.advice))
        self._announce("escalated" if worse else "relabelled", alarm)
        for each in self._superseded(finding):
            self._clear(each, "superseded")

    def _word(self, alarm: Alarm, finding: Finding) -> None:
        now = self._now()
        alarm.label, alarm.risk = finding.label, finding.risk
        alarm.part, alarm.channels, alarm.suspects = finding.part, finding.channels, finding.suspects
        alarm.measured, alarm.expected = finding.measured, finding.expected
        alarm.headline = wording.headline(finding.part, finding.label)
        alarm.text = wording.text(finding, now, alarm.earlier_labels)
        alarm.since_s = max(0.0, now.uptime_s - finding.ago_s)

    def _recover(self, alarm: Alarm, channels: set[str | None]) -> None:
        """A channel that works leaves the alarm, so that its next failure is news."""
        left = tuple(name for name in alarm.channels if name not in channels)
        if left and None not in channels:
            alarm.channels = left
        else:
            self._clear(alarm, "recovered")

    def _end(self, alarm: Alarm) -> None:
        now_s = self._now().uptime_s
        if now_s - self._calm.setdefault(alarm.id, now_s) >= min(CALM_S * alarm.returns, MOST_CALM_S):
            del self._calm[alarm.id]
            self.state.remove(alarm)
            alarm.holds, self.state.ended[alarm.id] = False, alarm

    def _clear(self, alarm: Alarm, reason: str) -> None:
        self._calm.pop(alarm.id, None)
        self.state.remove(alarm)
        alarm.holds = False
        self._announce("cleared", alarm, reason)

    def _unshelve(self, alarm: Alarm) -> None:
        if alarm.shelved_until_s is not None:
            alarm.shelved_until_s = None
            self._announce("unshelved", alarm)

    def _announce(self, event: Change, alarm: Alarm, reason: str | None = None) -> None:
        self._publish(AlarmChange(event=event, reason=reason, **structs.asdict(alarm)))


def _gravity(each: Finding | Alarm) -> int:
    """Sorts the gravest first."""
    return -SEVERITIES.index(each.severity)


def _is_about(finding: Finding, alarm: Alarm) -> bool:
    return (finding.source, finding.label, finding.part) == (alarm.source, alarm.label, alarm.part)


def _is_kin(finding: Finding, alarm: Alarm) -> bool:
    same_part = (finding.source, finding.part) == (alarm.source, alarm.part)
    return same_part and (finding.exclusive or alarm.label == finding.label)


def _is_return(finding: Finding, alarm: Alarm) -> bool:
    elsewhere = finding.channels and alarm.channels and set(finding.channels).isdisjoint(alarm.channels)
    return _is_kin(finding, alarm) and (finding.exclusive or not elsewhere)


def _is_worse(finding: Finding, alarm: Alarm) -> bool:
    return _gravity(finding) < _gravity(alarm)


def _join(findings: list[Finding]) -> Finding:
    """One condition found several times, as on each channel of a sensor."""
    gravest = min(findings, key=_gravity)
    channels = tuple(dict.fromkeys(name for finding in findings for name in finding.channels))
    others = wording.listed([name for name in channels if name not in gravest.channels])
    evidence = f"{gravest.evidence} (also {others})" if others else gravest.evidence
    return gravest._replace(channels=channels, evidence=evidence)
