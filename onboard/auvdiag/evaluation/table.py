"""The tables of `auvdiag evaluate`, with the counts and an interval beside each figure."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from auvdiag.evaluation.scoring import DiveScore, Outcome, names_part, names_thruster
from auvdiag.evaluation.totals import calibration, delays_s, median_delay, mistakes, shares_judged
from auvdiag.learn.injection import DEADLINE_S
from auvdiag.tables import table
from auvdiag.text import printable

# Standard deviations in a two-sided 95% interval.
Z = 1.96
GROSS_LABELS = ("no_thrust", "fouled", "reversed")
# A controller that reallocates thrust can live with this error in a thruster's share.
SIZE_TOLERANCE = 0.15
# Misses and false alarms that are listed, so that the tables stay on the screen.
MAX_LISTED = 20
FAULT_TITLES = ("FAULT", f"NAMED IN {DEADLINE_S:.0f} S", "RIGHT LABEL", "MEDIAN DELAY", "ANY ALARM")


def mission_tables(dives: Sequence[DiveScore], most_listed: int = MAX_LISTED) -> str:
    parts = [table(("MEASURE", "RESULT"), _measures(dives))]
    if rows := [fault_row(name, outcomes) for name, outcomes in _grouped(dives).items()]:
        parts.insert(0, table(FAULT_TITLES, rows))
    lines = [printable(f"{dive.file}: {line}", 200) for dive in dives for line in mistakes(dive)]
    if lines and most_listed:
        more = [f"and {len(lines) - most_listed} more, which --json gives"] * (len(lines) > most_listed)
        parts.append("\n".join(lines[:most_listed] + more))
    return "\n\n".join(parts)


def fault_row(name: str, outcomes: list[Outcome]) -> tuple[object, ...]:
    return (
        name,
        share(len(delays_s(outcomes)), len(outcomes)),
        sum(outcome.named_as == outcome.label for outcome in outcomes),
        median_delay(outcomes),
        sum(outcome.noticed for outcome in outcomes),
    )


def share(count: int, total: int) -> str:
    """With Wilson's interval."""
    centre = (count + Z * Z / 2) / (total + Z * Z)
    half = Z * math.sqrt(count * (total - count) / total + Z * Z / 4) / (total + Z * Z)
    return f"{count} of {total} ({max(0.0, centre - half) * 100:.0f}-{centre + half:.0%})"


def _grouped(dives: Sequence[DiveScore]) -> dict[str, list[Outcome]]:
    groups = defaultdict(list)
    outcomes = [outcome for dive in dives for outcome in dive.outcomes]
    for outcome in outcomes:
        name = outcome.label
        if outcome.gradual:
            name += ", gradual"
        elif outcome.label == "weak_thrust" and outcome.size is not None:
            name += f", {outcome.size:.0%} left"
        groups[name].append(outcome)
    for each in (each for dive in dives for each in dive.injected):
        groups[f"injected {each.outcome.label}"].append(each.outcome)
    together = {
        "dead, fouled or reversed": [outcome for outcome in outcomes if outcome.label in GROSS_LABELS],
        "there at launch": [outcome for outcome in outcomes if outcome.at_launch],
    }
    return {name: each for name, each in together.items() if each} | dict(sorted(groups.items()))


def _measures(dives: Sequence[DiveScore]) -> Iterator[tuple[str, str]]:
    swaps = [[each for each in dive.outcomes if each.label == "swapped"] for dive in dives]
    others = [[each for each in dive.outcomes if each.label != "swapped"] for dive in dives]
    for name, groups in (
        ("both thrusters of a swap named", swaps),
        ("several faults in a dive, all named", others),
    ):
        if several := [each for each in groups if len(each) > 1]:
            yield name, share(sum(len(delays_s(each)) == len(each) for each in several), len(several))
    for what, runs in (
        ("dives in which a sound", [dive.wrong for dive in dives]),
        ("injections in which another", [each.wrong for dive in dives for each in dive.injected]),
    ):
        if runs:
            yield (
                f"{what} thruster is named",
                share(sum(any(map(names_thruster, it)) for it in runs), len(runs)),
            )
            yield f"{what} part of any kind is named", share(sum(map(bool, runs)), len(runs))
    outcomes = [it for dive in dives for it in (*dive.outcomes, *(each.outcome for each in dive.injected))]
    if paired := sum(outcome.one_of_two for outcome in outcomes):
        yield "faults named only as one of two suspects", share(paired, len(delays_s(outcomes)))
    yield from _sizes(dives)
    yield from _false_alarms(dives)
    free = shares_judged([dive.free_coverage for dive in dives])
    for source, judged in shares_judged([dive.coverage for dive in dives]).items():
        unheld = f"; {free[source]:.1%} in free water" if free.get(source, judged) != judged else ""
        yield f"coverage of {source}", f"{judged:.1%}{unheld}"


def _sizes(dives: Sequence[DiveScore]) -> Iterator[tuple[str, str]]:
    if errors := [it.size_error for dive in dives for it in dive.outcomes if it.size_error is not None]:
        close = share(sum(error <= SIZE_TOLERANCE for error in errors), len(errors))
        yield f"share of thrust within {SIZE_TOLERANCE}", f"{close}; median error {median(errors):.2f}"
    for name, estimates in (("sound", [it.sound for it in dives]), ("failing", [it.failing for it in dives])):
        if found := calibration(estimates):
            result = f"{found[0]:.1%} within two uncertainties, whose median is {found[1]:.2f}"
            yield f"ok estimates of {name} thrusters", result


def _false_alarms(dives: Sequence[DiveScore]) -> Iterator[tuple[str, str]]:
    for name, faulty in (("in healthy dives", False), ("before a fault began", True)):
        own = [dive for dive in dives if bool(dive.outcomes) == faulty]
        if hours := sum(dive.healthy_s for dive in own) / 3600:
            alarms = [alarm for dive in own for alarm in dive.false_alarms]
            count, critical = len(alarms), sum(alarm.severity == "critical" for alarm in alarms)
            # Byar's approximation of the Poisson limit.
            most = (count + 1) * (1 - 1 / (9 * (count + 1)) + Z / (3 * math.sqrt(count + 1))) ** 3
            rate = f"{count / hours:.3g} an hour (at most {most / hours:.3g})"
            kinds = f"{critical} critical, {sum(map(names_part, alarms))} naming a part"
            yield f"false alarms {name}", f"{count} in {hours:.2f} h, {kinds}; {rate}"
