"""The user's own `[[limit]]`s, on a channel or on its rate of change."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.channels import ANGLES, wrapped
from auvdiag.engine.alarms.policy import ADVICE_BY_SEVERITY
from auvdiag.engine.checks.view import CheckView, amount
from auvdiag.engine.findings import Finding, Outcome, Recovery
from auvdiag.settings import Limit

# A rate of change is taken over at least this long, so that noise and rounding do not swamp it.
SPAN_S = 1.0
# It must be back within the limit for longer than a swell takes, or each wave would be an alarm.
WITHIN_S = 15.0


class Limits(Struct):
    # By channel: recent times and readings, oldest first.
    recent: dict[str, list[tuple[float, float]]] = {}

    def run(self, view: CheckView) -> Iterator[Outcome]:
        for limit in view.settings.limit:
            name, source = limit.channel, f"limit.{limit.name}"
            value = self._rate(view, name) if limit.rate else view.latest(name)
            if value is None:
                continue
            if limit.above is not None and value > limit.above:
                yield _finding(limit, source, value, limit.above)
            elif limit.below is not None and value < limit.below:
                yield _finding(limit, source, value, limit.below)
            elif name not in view.distrusted:
                yield from (Recovery(alarm, for_s=WITHIN_S) for alarm in view.alarms.of(source))

    def _rate(self, view: CheckView, name: str) -> float | None:
        if (value := view.latest(name)) is None:
            return None
        now_s, recent = view.tracks[name].seen_s, self.recent.setdefault(name, [])
        if recent and recent[-1][0] < view.resumed_s <= now_s:
            recent.clear()
        if not recent or now_s > recent[-1][0]:
            recent.append((now_s, value))
        while len(recent) > 1 and now_s - recent[1][0] >= SPAN_S:
            del recent[0]
        change, seconds = value - recent[0][1], now_s - recent[0][0]
        return (wrapped(change) if name in ANGLES else change) / seconds if seconds >= SPAN_S else None


def _finding(limit: Limit, source: str, value: float, bound: float) -> Finding:
    name, per, side = limit.channel, " a second" * limit.rate, "above" if value > bound else "below"
    verb = "changes by" if limit.rate else "is"
    said = f"{name} {verb} {amount(name, value)}{per}, {side} the limit of {amount(name, bound)}{per}"
    advice = limit.advice or ADVICE_BY_SEVERITY[limit.severity]
    found = Finding(source, limit.name, limit.severity, said, advice, None, (name,), for_s=limit.for_s)
    return found if limit.rate else found._replace(measured={name: value}, expected={name: bound})
