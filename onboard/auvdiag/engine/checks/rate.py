"""A channel has slowed down, or is losing most of its readings."""

import math
from collections.abc import Iterator

from msgspec import Struct

from auvdiag.channels import SWITCHES
from auvdiag.engine.checks.never_seen import may_come_and_go
from auvdiag.engine.checks.view import CheckView, SensorFault
from auvdiag.engine.findings import Outcome, Recovery
from auvdiag.messages import Alarm

SLOW = SensorFault("slow", "advisory", "Check the sender's load and its stream rates.", for_s=5.0)
LOSSY = SensorFault("lossy", "advisory", "Check the link's cable and its bandwidth.", for_s=10.0)
# A channel is slow at this many times the period that it has kept before, for this long and this closely.
SLOWDOWN = 3.0
STEADY_S = 5.0
STEADY_PERIODS = 10
STEADY_RATIO = 1.25
# A slow channel needs this many periods to show that loss lasts.
LOSSY_PERIODS = 20
# Rates are estimated about this often, so while all is well they need no closer watch.
CALM_S = 1.75
# A rate is estimated to within this factor.
TOLERANCE = 1.05
# Loss must fall to this share of its limit to have passed, since it is estimated from few packets.
RECOVERED_LOSS = 0.6


class Pace(Struct):
    # The period kept since `since_s`, and the best that was kept steadily.
    period_s: float = 0.0
    since_s: float = 0.0
    best_hz: float = 0.0


class Rate(Struct):
    paces: dict[str, Pace] = {}
    calm_until_s: float = 0.0

    def run(self, view: CheckView) -> Iterator[Outcome]:
        limits, now_s = view.limits, view.time_s
        # Ground stations change stream rates before arming.
        if view.context.armed is False:
            self.paces.clear()
        if now_s < self.calm_until_s and not view.alarms.standing:
            return
        self.calm_until_s = now_s + CALM_S
        least: dict[str, float] = {}
        for name, track in view.tracks.items():
            rate = track.rate
            if not rate or not rate.estimate_s or name in view.distrusted:
                continue
            # A switch is also sent whenever it changes, so it keeps no rate.
            if name in SWITCHES and name not in limits.min_rate_hz:
                continue
            period_s, pace = rate.period_s, self.paces.get(name) or self.paces.setdefault(name, Pace())
            if not period_s / STEADY_RATIO < pace.period_s < period_s * STEADY_RATIO:
                pace.period_s, pace.since_s = period_s, now_s
            elif pace.best_hz * period_s < 1 and now_s - pace.since_s >= max(
                STEADY_S, STEADY_PERIODS * period_s
            ):
                pace.best_hz = max(pace.best_hz, (1 - rate.loss) / period_s)
            least_hz = least[name] = limits.min_rate_hz.get(name) or pace.best_hz / SLOWDOWN
            if may_come_and_go(name, view.settings):
                continue
            if period_s * least_hz > TOLERANCE:
                said = f"{name} arrives at {1 / period_s:.3g} Hz, below {least_hz:.3g} Hz"
                self.calm_until_s = now_s
                found = SLOW.on(name, said, part="link")
                yield found._replace(measured={"rate_hz": 1 / period_s}, expected={"rate_hz": least_hz})
            elif rate.loss > limits.max_loss:
                self.calm_until_s = now_s
                found = LOSSY.on(name, f"{rate.loss:.0%} of {name} readings are lost", part="link")
                yield found._replace(for_s=max(LOSSY.for_s, LOSSY_PERIODS * period_s))
        if view.alarms.standing:
            yield from _recoveries(view, least)

    def reset(self, alarm: Alarm) -> None:
        if alarm.label == "slow":
            self.paces.clear()


def _recoveries(view: CheckView, least: dict[str, float]) -> Iterator[Recovery]:
    for name, alarm in view.alarmed("slow"):
        if name in least and (period_s := view.tracks[name].period_s or 0.0) * least[name] <= TOLERANCE:
            # After a restart or a disarming the old rate is forgotten, which is no recovery.
            before_hz = (alarm.expected or {}).get("rate_hz", math.inf)
            yield Recovery(alarm, name, latched=period_s * before_hz > TOLERANCE)
    for name, alarm in view.alarmed("lossy"):
        if (
            name in least
            and (rate := view.tracks[name].rate)
            and rate.loss < view.limits.max_loss * RECOVERED_LOSS
        ):
            yield Recovery(alarm, name)
