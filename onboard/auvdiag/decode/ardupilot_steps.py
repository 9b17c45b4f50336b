"""Gathers the messages that an autopilot sends together into one sample, on the vehicle's clock.

The rules use only the messages and their arrival times, so a log gives the samples that the live link gave.
"""

import math

from auvdiag.events import AutopilotReport, NavSample, Skipped, Utc

Values = dict[str, float | bool | None]
Decoded = NavSample | AutopilotReport | Utc | Skipped

PWM_STOPPED = 1500.0
# Messages stamped this close together are one step. An autopilot spreads a burst over a few 2.5 ms loops.
SPAN_S = 0.015
# A step is over once the link has been quiet for this long. Routers pause up to 22 ms within a burst.
QUIET_S = 0.03
# Readings with no stamp wait this long to join a step that has one: just over the period of ATTITUDE.
UNSTAMPED_S = 0.12
# The first of them wait longer, so that the clock does not begin with a leap.
FIRST_STAMP_S = 1.1
# A doubtful stamp that gains more than this on the receiver's clock is on another, such as Unix time.
AGREE_S = 1.0
# Microsecond stamps are often 32 bits wide, and wrap after 71 minutes.
WRAP_S = 2**32 / 1e6


class Steps:
    def __init__(self, input_name: str) -> None:
        self.input = input_name
        # What is ready, in order. The caller takes it.
        self.events: list[Decoded] = []
        # When the open step must be closed, if nothing more arrives.
        self.due_at = math.inf
        self._values: Values = {}
        self._t: float | None = None
        self._opened_at = self._at = 0.0
        # The latest stamp, and when it arrived.
        self.stamp: float | None = None
        self._stamp_at = 0.0

    def add(self, values: Values, t: float | None, at: float) -> None:
        """Takes over `values`. `t` is the message's own stamp."""
        held, step_t = self._values, self._t
        if held:
            if step_t is None:
                # In a backlog after a stall, the arrival time says nothing: the newer reading replaces it.
                apart = self.stamp is not None and at - self._at > QUIET_S
                over = apart and not held.keys().isdisjoint(values)
            else:
                over = (t is not None and abs(t - step_t) > SPAN_S) or not held.keys().isdisjoint(values)
            if over or at >= self.due_at:
                self.close()
                held, step_t = self._values, None
        if t is not None:
            self.stamp, self._stamp_at = t, at
        if held:
            held.update(values)
        elif values:
            self._values, self._opened_at = values, at
            self.due_at = at + (FIRST_STAMP_S if self.stamp is None else UNSTAMPED_S)
        else:
            return
        self._at = at
        if step_t is None:
            self._t = step_t = t
        if step_t is not None:
            self.due_at = at + QUIET_S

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
        if event.at >= self.due_at:
            self.close()
        self._at = event.at
        self.events.append(event)

    def close(self) -> None:
        if not self._values:
            return
        t = self._t
        if t is None:
            if self.stamp is None:
                self.stamp, self._stamp_at = 0.0, self._opened_at
            t = self.stamp + self._opened_at - self._stamp_at
        self.events.append(
            NavSample(
                values=self._values,
                t=t,
                at=self._at,
                input=self.input,
                pwm_stopped=PWM_STOPPED,
                absolute_pressure=True,
            )
        )
        self._values, self._t, self.due_at = {}, None, math.inf

    def take(self, at: float) -> list[Decoded]:
        """All that is ready by `at`. At the end of a stream, that is infinity."""
        if at >= self.due_at:
            self.close()
        events, self.events = self.events, []
        return events
