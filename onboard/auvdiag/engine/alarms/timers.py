"""How long a condition has held: without a break, or on balance."""

from collections.abc import Callable, Iterable

from auvdiag.engine.findings import Finding, Outcome, Recovery

# Times that should be equal differ by less than this.
ROUNDING_S = 1e-6

# For each finding or recovery that is waiting out its `for_s`, when it was first returned.
Timers = dict[str, float]


def lasting(outcomes: Iterable[Outcome], timers: Timers, clock: Callable[[Outcome], float]) -> list[Outcome]:
    """Those that have lasted their `for_s`. One that is missing from a call starts again."""
    earlier, kept = timers.copy(), []
    timers.clear()
    for outcome in outcomes:
        if isinstance(outcome, Recovery):
            key = f"{outcome.alarm.id} {outcome.channel}"
        else:
            key = f"{outcome.source} {outcome.label} {outcome.part} {outcome.channels}"
        now_s = clock(outcome)
        waited_s = now_s - timers.setdefault(key, earlier.get(key, now_s))
        if waited_s + ROUNDING_S >= outcome.for_s:
            if isinstance(outcome, Finding) and waited_s > outcome.ago_s:
                outcome = outcome._replace(ago_s=waited_s)
            kept.append(outcome)
    return kept


def leaky(held_s: float, change_s: float, most_s: float) -> float:
    """A leaky timer. However long it has run, it drains from `most_s`, and so in a bounded time."""
    return held_s + change_s if change_s >= 0 else max(0.0, min(held_s, most_s) + change_s)
