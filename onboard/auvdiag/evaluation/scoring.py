"""Replays one dive through the engine, and holds its alarms against its labels."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from auvdiag import recordings
from auvdiag.channels import SURFACE_M
from auvdiag.engine import offline
from auvdiag.evaluation.conditions import CONDITIONS
from auvdiag.events import Control, Event, NavSample, Tick
from auvdiag.learn.labels import NORMAL, Span, spans
from auvdiag.learn.spool import Spool
from auvdiag.messages import AlarmChange, Diagnosis, PartsDiagnosis, Severity
from auvdiag.models.model import Model
from auvdiag.recordings import ReadOptions

# An alarm later than this after the onset is a miss.
DEADLINE_S = 60.0
# The published share of thrust is read this long after the alarm, or at the log's end.
SIZE_AFTER_S = 30.0
THRUSTER_LABELS = ("no_thrust", "weak_thrust", "fouled", "reversed")


class Raised(Struct):
    """An alarm as it was raised, or changed its label or severity."""

    at_s: float
    id: str
    part: str | None
    label: str
    severity: Severity
    text: str
    estimate: float | None = None


class Outcome(Struct):
    """What became of one labelled fault."""

    label: str
    part: str | None
    size: float | None
    # Whether any alarm at all came by the deadline.
    noticed: bool
    # Until its part was named, or None if that was not by the deadline.
    delay_s: float | None
    # What that part's alarm said at the deadline.
    named_as: str | None
    size_error: float | None


class DiveScore(Struct):
    file: str
    outcomes: list[Outcome]
    # The first alarm on each thruster that was sound.
    wrong: list[Raised]
    # Raised in healthy time: in a faulty dive, that is before the first onset. Each as it last stood.
    false_alarms: list[Raised]
    healthy_s: float
    # Ticks while submerged and armed, and how many of them had a verdict, by topic.
    under_way: int
    judged: dict[str, int]


def score_file(
    path: Path, root: Path, options: ReadOptions, graphs: dict[str, bytes]
) -> dict[str, DiveScore]:
    """The dive's score under each condition that `graphs` has a model for."""
    events = Spool().keep(recordings.read(path, options))
    start_at = next((event.at for event in events), 0.0) - (options.from_s or 0.0)
    name, labels = path.relative_to(root).as_posix(), spans(path, root)
    return {
        condition: score_dive(name, CONDITIONS[condition](events), labels, Model(graph), start_at)
        for condition, graph in graphs.items()
    }


def score_dive(
    name: str, events: Iterable[Event], labels: list[Span], model: Model, start_at: float
) -> DiveScore:
    faults = [span for span in labels if span.is_fault]
    onset_s = min((span.from_s for span in faults), default=float("inf"))
    healthy = [span for span in labels if span.label == NORMAL and span.from_s < onset_s]
    raised: list[Raised] = []
    requests: list[Control] = []
    verdicts: dict[str, bool] = {}
    judged: Counter[str] = Counter()
    under_way, depth_m, armed, first_s, now_s = 0, None, None, None, 0.0
    for event, messages in offline.run(_with_requests(events, requests), offline.setup_for(model)):
        now_s = event.at - start_at
        first_s = now_s if first_s is None else first_s
        if type(event) is NavSample:
            depth_m, armed = _latest(event, "depth", depth_m), _latest(event, "armed", armed)
        elif type(event) is Tick and armed != 0 and (depth_m is None or depth_m > SURFACE_M):
            under_way += 1
            judged.update(verdicts)
        for topic, body in messages:
            if isinstance(body, Diagnosis):
                verdicts[topic] = body.state in ("ok", "fault")
            if isinstance(body, PartsDiagnosis):
                for alarm in raised:
                    if now_s <= alarm.at_s + SIZE_AFTER_S and (part := body.parts.get(alarm.part or "")):
                        alarm.estimate = alarm.estimate if part.estimate is None else part.estimate
            elif isinstance(body, AlarmChange) and body.event in ("raised", "relabelled", "escalated"):
                raised.append(Raised(now_s, body.id, body.part, body.label, body.severity, body.text))
                # As an operator would, so that it can clear, and counts again if it returns.
                if _within(healthy, now_s):
                    requests.append(Control(op="ack", id=body.id, at=event.at))
    # `ignore` may cut a fault in two.
    onsets = {(span.label, span.part, span.cells.get("from_s")): span for span in reversed(faults)}
    ignored = [span for span in labels if not span.is_fault and span.label != NORMAL]
    wrong = {
        alarm.part: alarm
        for alarm in reversed(raised)
        if alarm.part and alarm.label in THRUSTER_LABELS and not _within(ignored, alarm.at_s)
        if not any(_is_about(alarm, span) and span.from_s <= alarm.at_s for span in faults)
    }
    return DiveScore(
        file=name,
        outcomes=[_outcome(span, raised) for span in reversed(onsets.values()) if span.from_s <= now_s],
        wrong=list(wrong.values()),
        false_alarms=list({alarm.id: alarm for alarm in raised if _within(healthy, alarm.at_s)}.values()),
        healthy_s=sum(max(0.0, min(span.to_s, now_s) - max(span.from_s, first_s or 0.0)) for span in healthy),
        under_way=under_way,
        judged={topic: int(count) for topic, count in judged.items()},
    )


def _with_requests(events: Iterable[Event], requests: list[Control]) -> Iterator[Event]:
    for event in events:
        yield event
        while requests:
            request = requests.pop(0)
            yield Control(op=request.op, id=request.id, at=event.at)


def _latest(sample: NavSample, name: str, before: float | None) -> float | None:
    value = sample.values.get(name)
    return before if value is None or value != value else value


def _within(stretches: list[Span], at_s: float) -> bool:
    return any(span.from_s <= at_s < span.to_s for span in stretches)


def _is_about(alarm: Raised, fault: Span) -> bool:
    """A fault with no part, or an alarm with none such as a classifier's, is matched by its label."""
    return alarm.part == fault.part if fault.part and alarm.part else alarm.label == fault.label


def _outcome(fault: Span, raised: list[Raised]) -> Outcome:
    timely = [alarm for alarm in raised if 0 <= alarm.at_s - fault.from_s <= DEADLINE_S]
    naming = [alarm for alarm in timely if _is_about(alarm, fault)]
    if fault.label in THRUSTER_LABELS and fault.part:
        naming = [alarm for alarm in naming if alarm.part]
    outcome = Outcome(fault.label, fault.part, fault.size, bool(timely), None, None, None)
    if naming:
        last_labels = list({alarm.id: alarm.label for alarm in naming}.values())
        outcome.delay_s = naming[0].at_s - fault.from_s
        outcome.named_as = fault.label if fault.label in last_labels else last_labels[-1]
        if fault.label in THRUSTER_LABELS and fault.size is not None and naming[0].estimate is not None:
            outcome.size_error = abs(naming[0].estimate - fault.size)
    return outcome
