"""The links over which a log is replayed: as it was logged, thinned, and lossy."""

import random
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from auvdiag.channels import describe
from auvdiag.events import AutopilotReport, Event, NavSample

# What ArduSub sends unasked, by channel or else by sensor. Its 10 Hz depth is of no use on a lake.
DEFAULT_RATES_HZ = {
    **dict.fromkeys(("accel_x", "accel_y", "accel_z", "pressure", "thrust", "battery", "hull"), 2.0),
    "imu": 10.0,
    "depth": 3.0,
}
# A reading that is early by this share of a period is on time, since clocks jitter.
EARLY_SHARE = 0.1
LOST_SHARE = 0.4
AS_LOGGED = "as logged"

Condition = Callable[[Iterable[Event]], Iterable[Event]]


def as_logged(events: Iterable[Event]) -> Iterable[Event]:
    return events


def at_default_rates(events: Iterable[Event]) -> Iterator[Event]:
    due: dict[str, float] = {}

    def is_due(name: str, at: float) -> bool:
        rate_hz = DEFAULT_RATES_HZ.get(name) or DEFAULT_RATES_HZ.get(describe(name).sensor)
        if rate_hz is None:
            return True
        late = (at - due.get(name, at)) * rate_hz
        if late >= -EARLY_SHARE:
            due[name] = at + (1 - late * (late < 1)) / rate_hz
        return late >= -EARLY_SHARE

    for event in events:
        if type(event) is not NavSample:
            yield event
        elif values := {name: it for name, it in event.values.items() if is_due(name, event.at)}:
            # A sample that was never sent is no loss.
            yield replace(event, values=values, seq=None)


def with_loss(events: Iterable[Event]) -> Iterator[Event]:
    chance = None
    for event in events:
        if isinstance(event, NavSample | AutopilotReport):
            # Seeded by the log, so that each loses other packets, and the same ones every time.
            chance = chance or random.Random(repr(event))
            if chance.random() < LOST_SHARE:
                continue
        yield event


CONDITIONS: dict[str, Condition] = {
    AS_LOGGED: as_logged,
    "default rates": at_default_rates,
    f"{LOST_SHARE:.0%} lost": with_loss,
}
