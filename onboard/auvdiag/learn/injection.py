"""Makes a fault in a healthy log: one command is edited, so that the vehicle did not do as it was told."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from auvdiag.channels import CHANNELS, COMMAND_SUFFIX, FULL_THROTTLE_US, PWM_DEADBAND, PWMS
from auvdiag.events import Event, NavSample
from auvdiag.learn.labels import Span
from auvdiag.learn.logs import Array, Outline, Series
from auvdiag.vehicle.effectors import Thrusters

# An injection lasts this long, and an alarm later than this after any fault's onset is a miss.
DEADLINE_S = 60.0
# Onsets, as shares of the time under water. Each needs this much of that time before its deadline.
ONSETS, UNDER_WATER_S = (0.25, 0.5, 0.75), 30.0
# A thruster is in use this many microseconds from stopped. A first use that is shorter is only a twitch.
IN_USE_US, FIRST_USE_S = 60.0, 1.0
# Commands saturate at full throttle, unless the log shows more. Doubled, they must still grow this much.
DOUBLED = 1.7
# How far a fin's zero slips, in its command's unit.
SLIP = 5.0
# A command with one of these in its name is no fin's. Nor is one that never changes its sign.
PROPELLER_WORDS = ("prop", "thrust", "motor", "rpm")


class Injection(Struct, frozen=True):
    """From `at_s` on, the command's offset from `rest` is multiplied by `gain` and moved by `shift`."""

    at_s: float
    label: str
    part: str
    channel: str
    gain: float = 1.0
    shift: float = 0.0
    rest: float = 0.0
    span: float = math.inf

    def is_within(self, spans: Iterable[Span]) -> bool:
        return any(span.from_s <= self.at_s <= span.to_s - DEADLINE_S for span in spans)

    def edit(self, event: Event) -> Event:
        if type(event) is not NavSample:
            return event
        value = event.values.get(self.channel)
        # An output that is switched off reads zero.
        if value is None or not math.isfinite(value) or (value == 0 and self.channel in PWMS):
            return event
        offset = max(-self.span, min(self.gain * (value - self.rest) + self.shift, self.span))
        return replace(event, values=event.values | {self.channel: self.rest + offset})


def plan(outline: Outline, slip: float = SLIP) -> list[Injection]:
    """It depends on the log alone, so that every method is asked the same questions."""
    found: list[Injection] = []
    for at_s in map(outline.moment_s, ONSETS):
        if outline.under_water_s(at_s, at_s + DEADLINE_S) < UNDER_WATER_S:
            continue
        for channel, series in outline.commands.items():
            if channel in PWMS and outline.pwm_stopped:
                found += of_thruster(channel, series, outline.pwm_stopped, at_s)
            elif _is_fin(channel, series):
                part = channel.removesuffix(COMMAND_SUFFIX)
                found.append(Injection(at_s, "fin_offset", part, channel, shift=slip))
                found.append(Injection(at_s, "fin_weak", part, channel, gain=2.0))
    return found


def first_use_s(outline: Outline, part: str | None) -> float:
    """When a thruster was first driven in earnest. For any other part, when the vehicle first went under."""
    series = next((outline.commands.get(name) for name in PWMS if Thrusters.part(name) == part), None)
    if series and outline.pwm_stopped:
        driven = (series.values != 0) & (np.abs(series.values - outline.pwm_stopped) >= IN_USE_US)
        starts, ends = np.flatnonzero(np.diff(driven, prepend=False, append=False)).reshape(-1, 2).T
        lasting = series.at_s[ends - 1] - series.at_s[starts] >= FIRST_USE_S
        if lasting.any():
            return float(series.at_s[starts[lasting][0]])
    return outline.moment_s(0.0) if outline.under_water_s() else float(outline.at_s[0])


def of_thruster(channel: str, series: Series, stopped: float, at_s: float) -> Iterator[Injection]:
    logged, coming = series.values, series.between(at_s, at_s + DEADLINE_S)
    offsets = np.where(coming == 0, 0.0, coming - stopped)
    # A lamp's output never rests where a thruster's does.
    if _rms(offsets) < IN_USE_US or np.abs(logged - stopped).min() > PWM_DEADBAND:
        return
    span = max(FULL_THROTTLE_US, float(np.abs(logged[logged != 0] - stopped).max()))
    mirrored = Injection(
        at_s, "reversed", Thrusters.part(channel), channel, gain=-1.0, rest=stopped, span=span
    )
    yield mirrored
    if _rms((2 * offsets).clip(-span, span)) >= DOUBLED * _rms(offsets):
        yield replace(mirrored, label="weak_thrust", gain=2.0)


def _is_fin(channel: str, series: Series) -> bool:
    is_ours = channel in CHANNELS or channel.removesuffix(COMMAND_SUFFIX) in CHANNELS
    drives = any(word in channel.lower() for word in PROPELLER_WORDS)
    return not (is_ours or drives) and bool(series.values.min() < 0 < series.values.max())


def _rms(values: Array) -> float:
    return math.sqrt(np.mean(values**2)) if len(values) else 0.0
