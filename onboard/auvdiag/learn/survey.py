"""The one pass over navigation logs that the anomaly model, the parts model and the self-test share."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial

from msgspec import Struct

from auvdiag.channels import is_running
from auvdiag.engine.learning import Reading
from auvdiag.engine.monitors.other_motors import BUSY
from auvdiag.events import Event
from auvdiag.learn.channel_choice import LogSummary, summarise
from auvdiag.learn.logs import MAX_GAP_S
from auvdiag.learn.parts import PartsLearner
from auvdiag.learn.parts.wiring import in_one_wiring

# A log that is briefer than this holds little but its launch.
BRIEF_S = 22.0
MARK_EVERY_S = 5.0


class Diving(Struct):
    """What the vehicle did in one recording."""

    seconds: float = 0.0
    # On the navigation timeline, one for each `MARK_EVERY_S` of diving.
    marks_s: list[float] = []
    # The outputs that may be thrusters: they were seen stopped, or kept changing, as a lamp's does not.
    outputs: set[str] = set()
    # Of each other output, its latest command and how often that has changed.
    changes: dict[str, tuple[float, int]] = {}
    latest_s: float = 0.0

    def hear(self, output: str, pwm: float, stopped: float | None) -> None:
        last, count = self.changes.get(output, (pwm, 0))
        self.changes[output] = pwm, count + (pwm != last)
        if count >= BUSY or not (stopped and is_running(pwm, stopped)):
            self.outputs.add(output)


class Survey:
    def __init__(
        self, recordings: Sequence[Iterable[Event]], names: Sequence[str], ignore: Collection[str]
    ) -> None:
        self.recordings, wiring = in_one_wiring(recordings)
        self.ignore, self.parts = ignore, PartsLearner(ignore, wiring)
        self.summaries: list[LogSummary] = []
        self.diving = [Diving() for _ in recordings]
        for name, events, diving in zip(names, self.recordings, self.diving, strict=True):
            self.parts.begin()
            self.summaries.append(summarise(name, events, listener=partial(self._add, diving)))

    def _add(self, diving: Diving, reading: Reading) -> None:
        context, values, gap_s = reading.context, reading.values, reading.time_s - diving.latest_s
        self.parts.add(reading.time_s, values, context)
        for name in context.pwms:
            if name not in diving.outputs and (pwm := values.get(name)):
                diving.hear(name, pwm, context.pwm_stopped)
        diving.latest_s = max(diving.latest_s, reading.time_s)
        if "depth" in self.ignore:
            is_diving = context.thrusting is not False
        else:
            is_diving = context.under_way and context.diving
        if is_diving and 0 < gap_s <= MAX_GAP_S:
            if diving.seconds >= MARK_EVERY_S * len(diving.marks_s):
                diving.marks_s.append(reading.time_s)
            diving.seconds += gap_s
