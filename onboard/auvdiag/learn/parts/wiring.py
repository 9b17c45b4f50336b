"""Brings logs from before and after a rewiring into one wiring, which the model then remembers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec import structs

from auvdiag.channels import PWMS
from auvdiag.engine.rewiring import Rewiring, completed
from auvdiag.events import AutopilotReport, Event, NavSample
from auvdiag.vehicle.parameters import Wiring


@dataclass(frozen=True)
class _Rewired:
    events: Iterable[Event]
    # What its autopilot first said holds from the start of the log.
    first: Wiring
    common: Wiring

    def __iter__(self) -> Iterator[Event]:
        rewiring = Rewiring(self.first)
        rewiring.route(self.common)
        for event in self.events:
            if type(event) is NavSample and rewiring.routes:
                event = rewiring.present(event)
                for name in rewiring.moved_to() - self.common.motors.keys():
                    event.values.pop(name, None)
            elif type(event) is AutopilotReport and rewiring.hear(event):
                rewiring.heard = completed(rewiring.heard, self.first, PWMS)
                rewiring.route(self.common)
            if type(event) is AutopilotReport:
                event = structs.replace(event, motors=None, directions=None)
            yield event


def in_one_wiring(recordings: Sequence[Iterable[Event]]) -> tuple[Sequence[Iterable[Event]], Wiring]:
    """The wiring is the first that the logs state. A log that states none is taken to have had it."""
    surveys = [_survey(events) for events in recordings]
    unstated = {name for first, outputs in surveys if not first.motors for name in outputs}
    common = Wiring()
    for first, _ in surveys:
        common = completed(common, first, unstated)
    if common == Wiring():
        return recordings, common
    pairs = zip(recordings, surveys, strict=True)
    return [_Rewired(events, first, common) for events, (first, _) in pairs], common


def _survey(events: Iterable[Event]) -> tuple[Wiring, set[str]]:
    """The first word on each motor, and the outputs in use."""
    rewiring, first, channels = Rewiring(), Wiring(), set[str]()
    for event in events:
        if type(event) is NavSample:
            channels.update(event.values)
        elif type(event) is AutopilotReport and rewiring.hear(event) and not rewiring.lone:
            first = completed(first, rewiring.former(), PWMS)
    return completed(first, rewiring.former(), PWMS), channels.intersection(PWMS)
