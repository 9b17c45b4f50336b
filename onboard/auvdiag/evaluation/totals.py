"""Adds dives' scores up."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import median

from auvdiag.evaluation.scoring import Coverage, DiveScore, Estimates, Outcome
from auvdiag.evaluation.transcript import Raised


def delays_s(outcomes: Iterable[Outcome]) -> list[float]:
    """One for each fault that was named in time."""
    return [outcome.delay_s for outcome in outcomes if outcome.delay_s is not None]


def median_delay(outcomes: Iterable[Outcome]) -> str | None:
    delays = delays_s(outcomes)
    return f"{median(delays):.1f} s" if delays else None


def shares_judged(dives: Sequence[dict[str, Coverage]]) -> dict[str, float]:
    """By source. A dive whose model lacks a source counts against it, for as long as it was under way."""
    shares = {}
    for source in sorted({source for dive in dives for source in dive}):
        own = [
            dive.get(source) or Coverage(max((each.under_way_s for each in dive.values()), default=0.0))
            for dive in dives
        ]
        if under_way_s := sum(each.under_way_s for each in own):
            shares[source] = sum(each.judged_s for each in own) / under_way_s
    return shares


def calibration(estimates: Sequence[Estimates]) -> tuple[float, float] | None:
    """The share within two uncertainties of the truth, and the median uncertainty."""
    if not (count := sum(each.count for each in estimates)):
        return None
    stated = sum((Counter(each.uncertainties) for each in estimates), Counter[float]())
    return sum(each.within for each in estimates) / count, median(stated.elements())


def mistakes(dive: DiveScore) -> Iterator[str]:
    if dive.refusal:
        yield f"no model could be learnt for it: {dive.refusal}"
    alarms = {(alarm.twin, alarm.id): alarm for alarm in dive.wrong + dive.false_alarms}
    yield from map(_wrongly, sorted(alarms.values(), key=lambda alarm: alarm.at_s))
    for outcome in dive.outcomes:
        if outcome.named_as != outcome.label:
            yield f"{_fault(outcome)} was {_fate(outcome)}"
    for each in dive.injected:
        fault = f"{_fault(each.outcome)}, injected at {each.outcome.onset_s:.0f} s,"
        if each.outcome.named_as != each.outcome.label:
            yield f"{fault} was {'masked by a false alarm' if each.masked else _fate(each.outcome)}"
        yield from (f"{fault} gave {_wrongly(alarm)}" for alarm in each.wrong)


def _fault(outcome: Outcome) -> str:
    return outcome.label + (f" of {outcome.part}" if outcome.part else "")


def _fate(outcome: Outcome) -> str:
    return f"called {outcome.named_as}" if outcome.named_as else "missed"


def _wrongly(alarm: Raised) -> str:
    where = f" of {alarm.twin}" if alarm.twin else ""
    return f"at {alarm.at_s:.0f} s{where}, wrongly ({alarm.severity}): {alarm.text}"
