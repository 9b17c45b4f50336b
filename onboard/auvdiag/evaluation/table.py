"""Adds dives' scores up, with the counts and an interval beside each figure."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from auvdiag.evaluation.scoring import DEADLINE_S, DiveScore, Outcome
from auvdiag.tables import table
from auvdiag.text import printable

# Standard deviations in a two-sided 95% interval.
Z = 1.96
GROSS_LABELS = ("no_thrust", "fouled", "reversed")
# A controller that reallocates thrust can live with this error in a thruster's share.
SIZE_TOLERANCE = 0.15
# Misses and false alarms that are listed, so that the tables stay on the screen.
MAX_LISTED = 20


def mission_tables(dives: Sequence[DiveScore]) -> str:
    parts = [table(("MEASURE", "RESULT"), _measures(dives))]
    if rows := [_fault_row(name, outcomes) for name, outcomes in _grouped(dives).items()]:
        titles = ("FAULT", f"NAMED IN {DEADLINE_S:.0f} S", "RIGHT LABEL", "MEDIAN DELAY", "ANY ALARM")
        parts.insert(0, table(titles, rows))
    if mistakes := [printable(f"{dive.file}: {line}", 200) for dive in dives for line in _mistakes(dive)]:
        more = [f"and {len(mistakes) - MAX_LISTED} more, which --json gives"] * (len(mistakes) > MAX_LISTED)
        parts.append("\n".join(mistakes[:MAX_LISTED] + more))
    return "\n\n".join(parts)


def _grouped(dives: Sequence[DiveScore]) -> dict[str, list[Outcome]]:
    groups = defaultdict(list)
    outcomes = [outcome for dive in dives for outcome in dive.outcomes]
    for outcome in outcomes:
        sized = outcome.label == "weak_thrust" and outcome.size is not None
        groups[f"weak_thrust, {outcome.size:.0%} left" if sized else outcome.label].append(outcome)
    gross = [outcome for outcome in outcomes if outcome.label in GROSS_LABELS]
    return ({"dead, fouled or reversed": gross} if gross else {}) | dict(sorted(groups.items()))


def _fault_row(name: str, outcomes: list[Outcome]) -> tuple[object, ...]:
    delays_s = [outcome.delay_s for outcome in outcomes if outcome.delay_s is not None]
    return (
        name,
        _share(len(delays_s), len(outcomes)),
        sum(outcome.named_as == outcome.label for outcome in outcomes),
        f"{median(delays_s):.1f} s" if delays_s else None,
        sum(outcome.noticed for outcome in outcomes),
    )


def _measures(dives: Sequence[DiveScore]) -> Iterator[tuple[str, str]]:
    if several := [dive.outcomes for dive in dives if len(dive.outcomes) > 1]:
        named = sum(all(outcome.delay_s is not None for outcome in outcomes) for outcomes in several)
        yield "several faults in a dive, all named", _share(named, len(several))
    yield "dives in which a sound thruster is named", _share(sum(bool(it.wrong) for it in dives), len(dives))
    if errors := [it.size_error for dive in dives for it in dive.outcomes if it.size_error is not None]:
        close = _share(sum(error <= SIZE_TOLERANCE for error in errors), len(errors))
        yield f"share of thrust within {SIZE_TOLERANCE}", f"{close}; median error {median(errors):.2f}"
    for name, faulty in (("in healthy dives", False), ("before a fault began", True)):
        own = [dive for dive in dives if bool(dive.outcomes) == faulty]
        if hours := sum(dive.healthy_s for dive in own) / 3600:
            severities = [alarm.severity for dive in own for alarm in dive.false_alarms]
            count, critical = len(severities), severities.count("critical")
            # Byar's approximation of the Poisson limit.
            most = (count + 1) * (1 - 1 / (9 * (count + 1)) + Z / (3 * math.sqrt(count + 1))) ** 3
            rate = f"{count / hours:.2g} an hour (at most {most / hours:.3g})"
            yield f"false alarms {name}", f"{count} in {hours:.2f} h, {critical} critical; {rate}"
    under_way = sum(dive.under_way for dive in dives)
    for topic in sorted({topic for dive in dives for topic in dive.judged}):
        yield f"coverage of {topic}", f"{sum(dive.judged.get(topic, 0) for dive in dives) / under_way:.1%}"


def _mistakes(dive: DiveScore) -> Iterator[str]:
    for outcome in dive.outcomes:
        fault = outcome.label + (f" of {outcome.part}" if outcome.part else "")
        if outcome.named_as != outcome.label:
            yield f"{fault} was " + (f"called {outcome.named_as}" if outcome.named_as else "missed")
    for alarm in {alarm.id: alarm for alarm in dive.wrong + dive.false_alarms}.values():
        yield f"at {alarm.at_s:.0f} s, wrongly: {alarm.text}"


def _share(count: int, total: int) -> str:
    """With Wilson's interval."""
    centre = (count + Z * Z / 2) / (total + Z * Z)
    half = Z * math.sqrt(count * (total - count) / total + Z * Z / 4) / (total + Z * Z)
    return f"{count} of {total} ({max(0.0, centre - half) * 100:.0f}-{centre + half:.0%})"
