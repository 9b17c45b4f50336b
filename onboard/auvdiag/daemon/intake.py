"""A configuration's inputs, polled together into one backlog."""

import time
from collections.abc import Callable

import zmq

from auvdiag.config import Config
from auvdiag.config import Input as Spec
from auvdiag.daemon.backlog import Backlog
from auvdiag.daemon.inputs import Input, Report, open_input
from auvdiag.daemon.rates import wanted_rates
from auvdiag.daemon.uplink import Uplink
from auvdiag.endpoints import Socket
from auvdiag.engine.core import TICK_S
from auvdiag.engine.setup import Setup
from auvdiag.errors import AuvdiagError
from auvdiag.events import Event, Tick

# The engine runs this long before the inputs, the control socket and the clock are looked at again.
SLICE_S = 0.005
# A poll that took this long found nothing waiting.
WAIT_S = 0.002


class Intake:
    def __init__(self, report: Report) -> None:
        self.poller = zmq.Poller()
        self._report = report
        self._inputs: dict[Spec, Input] = {}
        self.uplinks: list[Uplink] = []
        self._thrusters: frozenset[str] = frozenset()
        self._backlog = Backlog()
        self._tick_at = time.monotonic()

    def configure(self, config: Config) -> None:
        """Inputs that are unchanged stay open. If a new one cannot be opened, the old ones return."""
        if not config.input:
            raise AuvdiagError("there is no [[input]] to listen to")
        before = tuple(self._inputs)
        try:
            self._open_only(config.input)
        except Exception:
            self._open_only(before)
            raise
        self._thrusters = frozenset(thruster.name for thruster in config.thruster)

    def request_rates(self, setup: Setup) -> None:
        """On the inputs that are configured to, asks for what these models need."""
        for uplink in self.uplinks:
            uplink.want(wanted_rates(setup))

    def turn(self, handle: Callable[[Event], object]) -> dict[Socket | int, int]:
        """Waits for input or the next tick, and hands on what is due. Returns what the poll found ready."""
        backlog, clock = self._backlog, time.monotonic
        wake_at = self._tick_at
        for each in self._inputs.values():
            wake_at = min(wake_at, each.due_at)
        polled_at = clock()
        ready = dict(self.poller.poll(0 if backlog else max(0, int((wake_at - polled_at) * 1000) + 1)))
        at = clock()
        waited = not backlog and at - polled_at > WAIT_S
        for each in self._inputs.values():
            for source in each.handles:
                if source in ready and not (each.patient and backlog and backlog.holds(each.name)):
                    backlog.add(each.name, each.read(source, at, waited), self._thrusters, at)
            if at >= each.due_at:
                backlog.add(each.name, each.flush(at), self._thrusters, at)
        at = clock()
        until = at + SLICE_S
        while at < until and (event := backlog.take(at)):
            handle(event)
            at = clock()
        if at >= self._tick_at:
            self._tick_at += TICK_S * (1 + (at - self._tick_at) // TICK_S)
            for skipped in backlog.skipped(at):
                handle(skipped)
            handle(Tick(at))
            for each in self._inputs.values():
                each.maintain()
            for uplink in self.uplinks:
                uplink.tick(at)
        return ready

    def close(self) -> None:
        self._open_only(())

    def _open_only(self, specs: tuple[Spec, ...]) -> None:
        for spec in self._inputs.keys() - set(specs):
            self._inputs.pop(spec).close()
        for spec in specs:
            if spec not in self._inputs:
                self._inputs[spec] = open_input(spec, self.poller, self._report)
        self.uplinks = [each.uplink for each in self._inputs.values() if each.uplink]
