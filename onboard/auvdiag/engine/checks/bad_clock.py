"""A sender stamps its samples in something other than seconds."""

from collections.abc import Iterator

from msgspec import Struct

from auvdiag.engine.checks.view import CheckView
from auvdiag.engine.findings import Finding, Outcome, Recovery

LEAPING = "the sender's clock leaps by seconds with every packet"


class BadClock(Struct):
    def run(self, view: CheckView) -> Iterator[Outcome]:
        if view.leaping:
            yield Finding("sensor.clock", "bad_clock", "warning", LEAPING, "Send `t` in seconds.", "clock")
        elif view.seconds:
            yield from map(Recovery, view.standing("sensor.clock", "bad_clock"))
