"""The air in the hull is too hot for its electronics."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.engine.checks.view import CheckView
from auvdiag.engine.findings import Finding, Outcome, Recovery

ADVICE = "Cool it: put the vehicle in the water, or reduce thrust and lights."
# Longer than a glitch; and how far it must cool, so that the alarm does not chatter.
FOR_S = 2.0
COOLED_C = 2.0


class Overheating(Struct):
    def run(self, view: CheckView) -> Iterator[Outcome]:
        name, limit = "hull_temperature", view.settings.vehicle.max_hull_temperature
        if (celsius := view.latest(name)) is None:
            return
        if celsius > limit:
            said = f"it is {celsius:.0f} °C inside, over the limit of {limit:g} °C"
            found = Finding("hull", "overheating", "warning", said, ADVICE, "hull", (name,), for_s=FOR_S)
            yield found._replace(measured={name: celsius}, expected={name: limit})
        elif celsius < limit - COOLED_C and name not in view.distrusted:
            yield from (Recovery(alarm) for alarm in view.standing("hull", "overheating") if alarm.channels)
