"""Tells an autopilot's restart from a leap of its clock."""

import math

from auvdiag.decode.ardupilot_steps import Steps
from auvdiag.events import AutopilotReport

# A restart silences the autopilot for longer than this, and its stamps are never so far out of order.
LEAST_S = 1.0
# It is disarmed when it starts, and nothing arms it sooner than this.
ARMS_AFTER_S = 5.0
# It says that it is ready within this long of starting.
READY_S = 30.0
READY_TEXT = "ArduPilot Ready"


class Restarts:
    """Reports each restart once, by whichever sign of it comes first."""

    def __init__(self, steps: Steps) -> None:
        # How many it may have had, those that no heartbeat bore out included.
        self.suspected = 0
        self._steps = steps
        self._t, self._at = -math.inf, -math.inf
        self._disarmed_at = self._reported_at = -math.inf
        self._awaits_heartbeat = False

    def stamp(self, t: float, at: float) -> None:
        """The time since it started must have gone back, to no more than the silence before it."""
        before_t, before_at, self._t, self._at = self._t, self._at, t, at
        if t > before_t - LEAST_S or at - before_at < max(LEAST_S, t - LEAST_S):
            return
        if self._reported_at > at - t - LEAST_S:
            return
        self.suspected += 1
        self._awaits_heartbeat = True
        if self._disarmed_at > before_at or t > ARMS_AFTER_S:
            self._report(at)

    def heartbeat(self, armed: bool, at: float) -> None:
        if not armed:
            self._disarmed_at = at
            if self._awaits_heartbeat:
                self._report(at)
        self._awaits_heartbeat = False

    def text(self, text: str, at: float) -> None:
        """The only sign from an autopilot that streams nothing until it is asked again."""
        if text == READY_TEXT and at - self._reported_at > READY_S:
            self.suspected += not self._awaits_heartbeat
            self._report(at)

    def _report(self, at: float) -> None:
        self._reported_at, self._awaits_heartbeat = at, False
        self._steps.emit(AutopilotReport(at=at, input=self._steps.input, restarted=True))
