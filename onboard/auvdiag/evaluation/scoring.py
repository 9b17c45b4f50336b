"""Holds what the engine said of a dive against the truth about it."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct, field

from auvdiag.errors import AuvdiagError
from auvdiag.evaluation.transcript import Raised, Transcript
from auvdiag.learn.injection import DEADLINE_S, Injection, first_use_s
from auvdiag.learn.labels import IGNORE, Span, refuse_late
from auvdiag.learn.logs import Log, Outline, within
from auvdiag.messages import SEVERITIES
from auvdiag.vehicle.faults import FAULTS

# The published share of thrust is read this long after the alarm, or at the log's end.
SIZE_AFTER_S = 30.0
THRUSTER_LABELS = tuple(each.label.name for each in FAULTS if each.label and not each.part)
# An alarm on one of these singles out no part of the vehicle.
GROUPS = ("propulsion", "monitor", "autopilot", "link", "navigation", "clock", "vehicle")
# The parts whose estimate is a share of healthy thrust start like this.
THRUSTERS = ("thruster", "propeller")


class Outcome(Struct):
    """What became of one fault."""

    label: str
    part: str | None
    size: float | None
    # Delays count from here: its onset, or the part's first use if it was there at launch.
    onset_s: float
    at_launch: bool = False
    gradual: bool = False
    # Whether any alarm at all came by the deadline, and how soon a critical one did.
    noticed: bool = False
    critical_s: float | None = None
    # Until its part was named, or None if that was not by the deadline.
    delay_s: float | None = None
    # What that part's alarm said at the deadline.
    named_as: str | None = None
    # Whether it was named only as one of two suspects.
    one_of_two: bool = False
    size_error: float | None = None
    # How far a gradual fault had gone when it was named, however late.
    size_when_named: float | None = None


class Injected(Struct):
    outcome: Outcome
    # The first alarm on each other part, where the unedited dive has none.
    wrong: list[Raised]
    # The unedited dive has an alarm on this part too, so naming it shows nothing. It counts as a miss.
    masked: bool


class Coverage(Struct):
    under_way_s: float = 0.0
    judged_s: float = 0.0


class Estimates(Struct):
    """The shares of thrust that were published as `ok`."""

    count: int = 0
    # How many lay within two of their stated uncertainties of the truth.
    within: int = 0
    # How often each uncertainty was stated, to two decimals.
    uncertainties: dict[float, int] = {}


class DiveScore(Struct):
    file: str
    outcomes: list[Outcome]
    # The first alarm on each part that was sound.
    wrong: list[Raised]
    # Raised in healthy time: in a faulty dive, that is before the first onset. Each at its gravest.
    false_alarms: list[Raised]
    healthy_s: float
    # By source; and the same without the time in which the vehicle was held.
    coverage: dict[str, Coverage]
    free_coverage: dict[str, Coverage]
    # Of sound thrusters, and of those that had failed or were fading.
    sound: Estimates = field(default_factory=Estimates)
    failing: Estimates = field(default_factory=Estimates)
    injected: list[Injected] = []
    # The dive's other logs.
    twins: list[str] = []
    # Why no model could be learnt for it. Then only the checks ran.
    refusal: str | None = None


def names_part(alarm: Raised) -> bool:
    return any(part not in GROUPS for part in alarm.parts)


def names_thruster(alarm: Raised) -> bool:
    return names_part(alarm) and alarm.label in THRUSTER_LABELS


def score(log: Log, said: Transcript, outline: Outline) -> DiveScore:
    faults, healthy = log.faults, log.healthy
    ignored = [span for span in log.labels if span.label == IGNORE]
    counted = [it for it in said.raised if not within(ignored, it.at_s) and not _is_true(it, log)]
    mistaken = [
        it for it in counted if not any(_is_about(it, each) and each.from_s <= it.at_s for each in faults)
    ]
    by_severity = sorted(counted, key=lambda alarm: SEVERITIES.index(alarm.severity))
    false_alarms = {alarm.id: alarm for alarm in by_severity if within(healthy, alarm.at_s)}
    held = [each for each in log.situations if each.held]
    return DiveScore(
        log.name,
        [_labelled(fault, said, outline) for fault in _begun(log, said)],
        _first_on_each_part(mistaken),
        sorted(false_alarms.values(), key=lambda alarm: alarm.at_s),
        sum(max(0.0, min(span.to_s, said.last_s) - max(span.from_s, said.first_s)) for span in healthy),
        _coverage(said, ignored),
        _coverage(said, [*ignored, *(Span(each.from_s, each.to_s, IGNORE) for each in held)]),
        *_estimates(said, faults, ignored),
    )


def score_injection(injection: Injection, said: Transcript, unedited: Transcript) -> Injected:
    fault = Span(injection.at_s, math.inf, injection.label, injection.part)
    anyway = {
        subject
        for alarm in unedited.raised
        for subject in _subjects(alarm)
        if alarm.at_s <= fault.from_s + DEADLINE_S
        and unedited.cleared_s.get(alarm.id, math.inf) > fault.from_s
    }
    new = [alarm for alarm in said.raised if anyway.isdisjoint(_subjects(alarm))]
    wrong = _first_on_each_part([alarm for alarm in new if fault.part not in alarm.parts])
    return Injected(_outcome(fault, fault.from_s, new), wrong, masked=fault.part in anyway)


def add_twin(dive: DiveScore, twin: DiveScore) -> None:
    """A dive's time and faults count once, but a mistake counts whichever of its logs shows it."""
    dive.twins.append(twin.file)
    for alarm in twin.false_alarms + twin.wrong:
        alarm.twin = twin.file
    known = Counter((alarm.part, alarm.label) for alarm in dive.false_alarms)
    for alarm in twin.false_alarms:
        known[alarm.part, alarm.label] -= 1
        if known[alarm.part, alarm.label] < 0:
            dive.false_alarms.append(alarm)
    dive.wrong = _first_on_each_part(dive.wrong + twin.wrong)


def _begun(log: Log, said: Transcript) -> list[Span]:
    """Each fault in the seconds replayed, once, though `ignore` may have cut it in two."""
    rows: dict[object, Span] = {}
    for span in log.faults:
        if span.to_s > log.from_s and span.from_s < log.to_s:
            rows.setdefault((span.label, span.part, span.cells.get("from_s")), span)
    refuse_late("labels.csv", rows.values(), log.name, said.last_s)
    return list(rows.values())


def _is_true(alarm: Raised, log: Log) -> bool:
    return any(
        alarm.label in each.alarms or (alarm.severity == "advisory" and alarm.label in each.advisories)
        for each in log.situations
        if within([each], alarm.at_s)
    )


def _subjects(alarm: Raised) -> tuple[str, ...]:
    return alarm.parts or (alarm.part or alarm.label,)


def _is_about(alarm: Raised, fault: Span) -> bool:
    """A fault with no part, or an alarm with none such as a classifier's, is matched by its label."""
    if fault.part and (alarm.part or alarm.suspects):
        return any(map(fault.is_on, alarm.parts))
    return alarm.label == fault.label


def _first_on_each_part(alarms: Sequence[Raised]) -> list[Raised]:
    """A thruster's failure is kept apart, so that a sensor's alarm on the same part cannot hide it."""
    first: dict[object, Raised] = {}
    for alarm in filter(names_part, alarms):
        first.setdefault((frozenset(alarm.parts), names_thruster(alarm)), alarm)
    return list(first.values())


def _naming(fault: Span, raised: Sequence[Raised]) -> list[Raised]:
    needs_part = fault.label in THRUSTER_LABELS and fault.part
    return [
        it
        for it in raised
        if it.at_s >= fault.from_s and _is_about(it, fault) and (it.parts or not needs_part)
    ]


def _outcome(fault: Span, onset_s: float, raised: Sequence[Raised]) -> Outcome:
    timely = [alarm for alarm in raised if fault.from_s <= alarm.at_s <= onset_s + DEADLINE_S]
    outcome = Outcome(fault.label, fault.part, fault.size, onset_s, noticed=bool(timely))
    outcome.critical_s = next(
        (max(0.0, it.at_s - onset_s) for it in timely if it.severity == "critical"), None
    )
    if naming := _naming(fault, timely):
        last_labels = list({alarm.id: alarm.label for alarm in naming}.values())
        outcome.delay_s = max(0.0, naming[0].at_s - onset_s)
        outcome.one_of_two = all(len(alarm.parts) > 1 for alarm in naming)
        outcome.named_as = fault.label if fault.label in last_labels else last_labels[-1]
    return outcome


def _labelled(fault: Span, said: Transcript, outline: Outline) -> Outcome:
    at_launch = fault.from_s <= said.first_s
    outcome = _outcome(fault, first_use_s(outline, fault.part) if at_launch else fault.from_s, said.raised)
    outcome.at_launch, outcome.gradual = at_launch, bool(_over_s(fault))
    if not (naming := _naming(fault, said.raised)):
        return outcome
    if outcome.gradual:
        outcome.size_when_named = _size(fault, naming[0].at_s)
    if outcome.delay_s is not None and fault.label in THRUSTER_LABELS:
        for at_s, parts in said.parts:
            if 0 <= at_s - naming[0].at_s <= SIZE_AFTER_S and (part := parts.get(fault.part or "")):
                size = _size(fault, at_s)
                if size is not None and part.estimate is not None:
                    outcome.size_error = abs(part.estimate - size)
    return outcome


def _over_s(fault: Span) -> float:
    cell = fault.cells.get("over_s") or "0"
    try:
        over_s = float(cell.replace(",", "."))
    except ValueError:
        over_s = math.nan
    if not 0 <= over_s < math.inf:
        raise AuvdiagError(f"labels.csv: over_s, {cell!r}, is not a number of seconds")
    return over_s


def _size(fault: Span, at_s: float) -> float | None:
    """A gradual fault reaches its size at a steady rate."""
    if fault.size is None or not (over_s := _over_s(fault)):
        return fault.size
    healthy = float(fault.label in THRUSTER_LABELS)
    return healthy + (fault.size - healthy) * min((at_s - fault.from_s) / over_s, 1.0)


def _coverage(said: Transcript, left_out: Sequence[Span]) -> dict[str, Coverage]:
    """From the engine's own watch, as in `replay`."""
    found: dict[str, Coverage] = {}
    for (_, before), (at_s, after) in pairwise(said.watched):
        if not within(left_out, at_s):
            for source, (under_way_s, judged_s) in after.items():
                coverage, earlier = found.setdefault(source, Coverage()), before.get(source, (0.0, 0.0))
                coverage.under_way_s += under_way_s - earlier[0]
                coverage.judged_s += judged_s - earlier[1]
    return found


def _estimates(
    said: Transcript, faults: Sequence[Span], ignored: Sequence[Span]
) -> tuple[Estimates, Estimates]:
    """Of sound thrusters, and of failing ones. A fault with no size leaves the truth unknown."""
    sound, failing = Estimates(), Estimates()
    for at_s, parts in said.parts:
        if within(ignored, at_s):
            continue
        present = {fault.part: fault for fault in faults if fault.from_s <= at_s < fault.to_s}
        for name, part in parts.items():
            if part.state != "ok" or part.estimate is None or part.uncertainty is None:
                continue
            fault = present.get(name) or present.get("propulsion") or present.get(None)
            truth = _size(fault, at_s) if fault else 1.0
            if name.startswith(THRUSTERS) and truth is not None:
                tally, stated = failing if fault else sound, round(part.uncertainty, 2)
                tally.count += 1
                tally.within += bool(abs(part.estimate - truth) <= 2 * part.uncertainty)
                tally.uncertainties[stated] = tally.uncertainties.get(stated, 0) + 1
    return sound, failing
