"""Gathers the messages that an autopilot sends together into one sample, on the vehicle's clock.

The rules use only the messages and their arrival times, so a log gives the samples that the live link gave.
"""

import math

from auvdiag.events import AutopilotReport, NavSample, Skipped, Utc

Values = dict[str, float | bool | None]
Decoded = NavSample | AutopilotReport | Utc | Skipped

PWM_STOPPED = 1500.0
# Keys under which outputs that are no thrusters wait in a step.
SPARE = {"spare7": "pwm7", "spare8": "pwm8"}
# Messages stamped this close together are one step. An autopilot spreads a burst over a few 2.5 ms loops.
SPAN_S = 0.015
# A step is over once the link has been quiet for this long. Routers pause up to 22 ms within a burst.
QUIET_S = 0.03
# A step with no stamp waits this long for the next, which shows whether it was held up on the way.
# It outlasts the period of the default streams, and still passes on a leak within a second.
UNSTAMPED_S = 0.75
# A doubtful stamp that gains more than this on the receiver's clock is on another, such as Unix time.
AGREE_S = 1.0
# Microsecond stamps are often 32 bits wide, and wrap after 71 minutes.
WRAP_S = 2**32 / 1e6


class Steps:
    def __init__(self, input_name: str) -> None:
        self.input = input_name
        # What is ready, in order. The caller takes it.
        self.events: list[Decoded] = []
        # The latest stamp, and when it arrived.
        self.stamp: float | None = None
        self._stamp_at = 0.0
        # The open step: its readings and stamp, when it opened, and when it ends if nothing more arrives.
        self._values: Values = {}
        self._t: float | None = None
        self._opened_at, self._ends_at = 0.0, math.inf
        # Steps that ended with no stamp, each with its arrival, and when they stop waiting for one.
        self._unstamped: list[tuple[Values, float]] = []
        self._gives_up_at = math.inf
        # When anything last arrived.
        self._at = 0.0

    @property
    def due_at(self) -> float:
        """When `take` will have more to give, should nothing arrive."""
        return min(self._ends_at, self._gives_up_at)

    def add(self, values: Values, t: float | None, at: float) -> None:
        """Takes over `values`. `t` is the message's own stamp."""
        if at >= self._ends_at or at >= self._gives_up_at:
            self._expire(at)
        # With no stamp to part them, as in the backlog after a stall, the newer of two readings is kept.
        if self._t is not None and (
            (t is not None and abs(t - self._t) > SPAN_S) or not self._values.keys().isdisjoint(values)
        ):
            self._close()
        if t is not None:
            if self._unstamped:
                self._place(t, at)
            self.stamp, self._stamp_at = t, at
        if self._values:
            self._values.update(values)
        elif values:
            self._values, self._opened_at = values, at
        else:
            return
        if self._t is None:
            self._t = t
        self._at = at
        if self._t is not None or at - self._opened_at < UNSTAMPED_S:
            self._ends_at = at + QUIET_S

    def confirmed(self, t: float, at: float) -> float | None:
        """A doubtful stamp, if it fits the clock: it may be stale, have wrapped, or count from elsewhere."""
        if self.stamp is None:
            return None
        gained_s, waited_s = t - self.stamp, at - self._stamp_at
        if gained_s < -AGREE_S:
            gained_s %= WRAP_S
            t = self.stamp + gained_s
        return t if (-SPAN_S if waited_s < QUIET_S else 0) < gained_s < waited_s + AGREE_S else None

    def emit(self, event: AutopilotReport | Utc | Skipped) -> None:
        """Passes on an event at once, keeping receive times in order."""
        self._expire(event.at)
        self._at = event.at
        self.events.append(event)

    def take(self, at: float) -> list[Decoded]:
        """All that is ready by `at`. At the end of a stream, that is infinity."""
        self._expire(at)
        events, self.events = self.events, []
        return events

    def _expire(self, at: float) -> None:
        if self._gives_up_at <= min(at, self._ends_at):
            self._place()
        if self._ends_at <= at:
            self._close()
            if self._gives_up_at <= at:
                self._place()

    def _close(self) -> None:
        if self._t is not None:
            self._give(self._values, self._t)
        elif self._values:
            self._gives_up_at = min(self._gives_up_at, self._opened_at + UNSTAMPED_S)
            self._unstamped.append((self._values, self._opened_at))
        self._values, self._t, self._ends_at = {}, None, math.inf

    def _place(self, next_t: float = math.inf, next_at: float = 0.0) -> None:
        """Times steps by arrival, from the stamp before or the one after, whichever puts them earlier."""
        for values, arrived_at in self._unstamped:
            t = next_t + arrived_at - next_at
            if self.stamp is None and t == math.inf:
                self.stamp, self._stamp_at = 0.0, arrived_at
            if self.stamp is not None and next_t >= self.stamp:
                t = max(self.stamp, min(t, self.stamp + arrived_at - self._stamp_at))
            self._give(values, t)
        self._unstamped, self._gives_up_at = [], math.inf

    def _give(self, values: Values, t: float) -> None:
        self.events.append(
            NavSample(
                values=values,
                t=t,
                at=self._at,
                input=self.input,
                pwm_stopped=PWM_STOPPED,
                absolute_pressure=True,
                spare_outputs={name: values.pop(key) for key, name in SPARE.items() if key in values} or None,
            )
        )
